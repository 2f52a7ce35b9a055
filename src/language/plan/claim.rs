//! The form in which a run remembers its claims, so that a later change to one is noticed.

use std::collections::{BTreeSet, HashSet};

use serde_json::json;

use super::{Cell, Study};
use crate::language::value::Value;
use crate::record::{CellSetup, Claim, StatedClaim};
use crate::stats::Key;

impl Study {
    /// In the order of each cell's claims.
    pub(super) fn stated_claims(&self, first_cell: &CellSetup) -> Vec<StatedClaim> {
        let mut stated = Vec::new();
        for (index, claim) in first_cell.claims.iter().enumerate() {
            // A set, because a sweep that gains a cell has not changed its claims.
            let tests: BTreeSet<_> = self
                .cells
                .iter()
                .map(|cell| self.describe_claim(&cell.claims[index], cell))
                .collect();
            stated.push(StatedClaim {
                name: claim.name.to_string(),
                statement: claim.statement(first_cell),
                digest: tests.iter().fold(Key::new("claim"), |key, test| key.text(test)).hex(),
            });
        }
        stated
    }

    fn describe_claim(&self, claim: &Claim, cell: &Cell) -> String {
        let closure = &cell.metrics[claim.metric].closure;
        let mut named = Vec::new();
        let arguments = self.describe(&Value::Closure(closure.clone()), &mut named);
        let mut declarations = Vec::new();
        let mut visited = HashSet::new();
        while let Some(id) = named.pop() {
            // A better standard library is no change of mind.
            let is_standard = self.program.sources.get(self.program.item(id).span.file).is_standard;
            if !is_standard && visited.insert(id) {
                declarations.push(self.describe_declaration(id, cell, &mut named));
            }
        }
        let rows = claim.sides().map(|side| side.named(&cell.arms[side.arm()].name));
        let relation = (claim.relation as u8, claim.margin);
        json!([rows, relation, closure.name, arguments, declarations, cell.cluster]).to_string()
    }
}
