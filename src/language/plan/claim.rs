//! A hypothesis about two rows, and the form in which a run remembers it.

use serde_json::json;

use super::{Cell, Study};
use crate::language::compile::Relation;
use crate::language::value::{Name, Value};
use crate::record::StatedClaim;
use crate::stats::Key;

/// The arm `larger` is claimed to stand in `relation` to `smaller` on a measure.
pub struct Claim {
    pub name: Name,
    pub larger: usize,
    pub smaller: usize,
    pub measure: usize,
    pub relation: Relation,
    /// 0 if it is claimed to exceed.
    pub margin: f64,
}

impl Claim {
    /// As it could be written.
    pub fn statement(&self, cell: &Cell) -> String {
        let [larger, smaller] = [self.larger, self.smaller].map(|row| &cell.arms[row].name);
        let (metric, margin) = (&cell.metrics[self.measure].name, self.margin);
        match self.relation {
            Relation::Exceeds => format!("{larger} > {smaller} on {metric}"),
            Relation::AtLeast => format!("{larger} >= {smaller} on {metric} within {margin}"),
            Relation::Alike => format!("{larger} == {smaller} on {metric} within {margin}"),
        }
    }
}

impl Study {
    /// In the order of each cell's claims.
    pub fn stated_claims(&self) -> Vec<StatedClaim> {
        let Some(first) = self.cells.first() else { return Vec::new() };
        let state = |(index, claim): (usize, &Claim)| {
            let mut tests: Vec<_> = self
                .cells
                .iter()
                .map(|cell| self.describe_claim(&cell.claims[index], cell))
                .collect();
            // A sweep that gains a cell has not changed its claims.
            tests.sort();
            tests.dedup();
            let digest = tests.iter().fold(Key::new("claim"), |key, test| key.text(test)).hex();
            StatedClaim { name: claim.name.to_string(), statement: claim.statement(first), digest }
        };
        first.claims.iter().enumerate().map(state).collect()
    }

    fn describe_claim(&self, claim: &Claim, cell: &Cell) -> String {
        let (closure, mut named) = (&cell.metrics[claim.measure].closure, Vec::new());
        let arguments = self.describe(&Value::Closure(closure.clone()), &mut named);
        let (mut declarations, mut visited) = (Vec::new(), Vec::new());
        while let Some(id) = named.pop() {
            // A better standard library is no change of mind.
            let is_standard = self.program.sources.get(self.program.item(id).span.file).is_standard;
            if !is_standard && !visited.contains(&id) {
                visited.push(id);
                declarations.push(self.describe_declaration(id, cell, &mut named));
            }
        }
        let rows = [claim.larger, claim.smaller].map(|row| &cell.arms[row].name);
        let relation = (claim.relation as u8, claim.margin);
        json!([rows, relation, closure.name, arguments, declarations, cell.cluster]).to_string()
    }
}
