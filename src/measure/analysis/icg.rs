//! The irreducible communication gap: what isolated agents lose against one that holds all the
//! evidence, and how much of that each protocol wins back. The scores are those of `std.evidence`.

mod correlation;
mod files;
mod gap;
mod protocols;
mod recovery;
mod setting;
mod trend;

use std::collections::HashMap;

use super::{Analysis, Listing, refusal};
use crate::data::{TaskRow, icg};
use crate::diagnostic::one_of;
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::{Setting, Value};
use crate::measure::Outcome;
use crate::measure::metrics::evaluate_metrics;
use crate::record::Findings;

pub struct IcgAnalysis;

/// One result that did not fail, on a task with a right answer.
pub struct DealtResult {
    /// What each agent held.
    shards: Vec<Vec<usize>>,
    icg: usize,
    /// The share of the supporting units that some agent held.
    present: Option<f64>,
    /// Input and output tokens of all its calls.
    tokens: f64,
    /// The record that `icg_profile` of `std.evidence` gives.
    profile: Value,
}

impl DealtResult {
    fn get(&self, field: &str) -> &Value {
        self.profile.get(field).unwrap_or(&Value::None)
    }

    fn number(&self, field: &str) -> Option<f64> {
        self.get(field).as_number()
    }

    fn score(&self) -> Option<f64> {
        self.number("score")
    }
}

/// The results of one cell, by seed, row and place in the sheet.
struct DealtResults<'a> {
    listing: &'a Listing<'a, DealtResult>,
    by_trial: HashMap<(usize, usize, usize), &'a DealtResult>,
}

impl<'a> DealtResults<'a> {
    fn new(listing: &'a Listing<'a, DealtResult>) -> Self {
        let mut by_trial = HashMap::new();
        for result in &listing.observed {
            by_trial.insert((result.seed, result.trial.arm, result.place), result.value);
        }
        Self { listing, by_trial }
    }

    fn get(&self, seed: usize, row: usize, place: usize) -> Option<&'a DealtResult> {
        self.by_trial.get(&(seed, row, place)).copied()
    }

    fn task(&self, place: usize) -> &'a TaskRow {
        &self.listing.cell.tasks[self.listing.sheet.task_at(place)]
    }

    /// The gap that a row's deal leaves, which a failed result does not tell.
    fn dealt_gap(&self, seed: usize, row: usize, place: usize) -> Option<usize> {
        let cell = self.listing.cell;
        let task = self.task(place);
        let seed = cell.seeds[self.listing.sheet.seed_at(seed, place)];
        let begun = cell.arms[row].begin(&cell.globals, task, seed).ok()?;
        let shards: Vec<_> = begun.context.shards.iter().map(|(_, shard)| shard.clone()).collect();
        Some(icg(&task.gold.supporting, &shards))
    }

    /// Whether a result that could have been scored is missing.
    fn has_failed(&self, seed: usize, row: usize, place: usize) -> bool {
        self.task(place).gold.answer.is_some() && self.get(seed, row, place).is_none()
    }

    /// The row that has a role, such as `"isolated"`.
    fn row(&self, role: &str) -> Option<usize> {
        self.listing.cell.arm_named(row_name(self.listing.setting, self.listing.cell, role))
    }
}

fn row_name<'a>(setting: &'a Setting, cell: &'a Cell, role: &str) -> &'a str {
    if let Some(name) = setting.get(role).as_text() {
        return name;
    }
    cell.default_of(setting.constructor, role).and_then(Value::as_text).unwrap_or("")
}

/// The position of a row that must be there.
fn row_named(setting: &Setting, cell: &Cell, name: &str) -> Result<usize, EvalError> {
    cell.arm_named(name).ok_or_else(|| {
        let message = format!("`{}` needs a row named `{name}`", setting.constructor);
        let known = one_of(name, cell.arms.iter().map(|arm| &*arm.name));
        refusal(setting, message, &format!("add one, or name another in its arguments; {known}"))
    })
}

impl Analysis for IcgAnalysis {
    const NAME: &str = "icg";
    const SIGNATURE: &str = "icg(isolated?: Text, centralized?: Text, floor?: Text, ceiling?: Text, ablation?: [Text]) \
         -> Analysis";
    const DOC: &str = "Relates each task's communication gap to what the row `centralized` gains \
        over the row `isolated` (`local`). Every other row is a protocol, whose recovery runs \
        from `floor` (`single_local`) to `ceiling` (`full_sharing`); without such rows, from the \
        first two. `ablation` lists rows to compare with the first of them. Rows that are given \
        a `board` make the bottleneck table.";
    const EXAMPLE: &str = "analyses: [icg(isolated: alone, ablation: [relay, relay_random])]";

    const COMPARES_ROWS: bool = false;

    type Observation = DealtResult;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        cell.refuse_recorded_rows("`icg`", "each method's evidence and tokens", setting.span)?;
        let isolated = row_named(setting, cell, row_name(setting, cell, "isolated"))?;
        row_named(setting, cell, row_name(setting, cell, "centralized"))?;
        for name in ["floor", "ceiling", "ablation"]
            .iter()
            .flat_map(|argument| setting.get(argument).texts())
        {
            row_named(setting, cell, &name)?;
        }
        if cell.tasks.iter().all(|row| row.gold.answer.is_none()) {
            let message = "`icg` scores answers, but no task has a right one";
            return Err(refusal(setting, message, "give the tasks an `answer`"));
        }
        let isolated = &cell.arms[isolated];
        if !isolated.is_dealt() {
            let message =
                format!("`icg` needs evidence, but none is assigned to `{}`", isolated.name);
            let help = "write `reader[*]` in the panel, or `evidence: shards(agents: N)`";
            return Err(refusal(setting, message, help));
        }
        Ok(())
    }

    fn observe(setting: &Setting, study: &Study, outcome: &Outcome) -> Option<DealtResult> {
        let (cell, _, row) = study.locate(outcome.trial);
        let metric = cell.default_of(setting.constructor, "profile")?.as_closure()?;
        let profile = evaluate_metrics(study, outcome, [&**metric].into_iter())?.pop()?;
        let shards = outcome.deliberation.as_ref()?.context.shards.iter();
        let shards: Vec<_> = shards.map(|(_, shard)| shard.clone()).collect();
        let needed = &row.gold.supporting;
        let absent = icg(needed, &[shards.concat()]);
        Some(DealtResult {
            icg: icg(needed, &shards),
            present: (!needed.is_empty()).then(|| 1.0 - absent as f64 / needed.len() as f64),
            tokens: outcome.cost.input_tokens as f64 + outcome.cost.output_tokens as f64,
            profile: profile.ok().filter(|profile| !profile.is_none())?,
            shards,
        })
    }

    fn report(study: &Study, listings: &[Listing<DealtResult>]) -> Findings {
        let cells: Vec<_> = listings.iter().map(DealtResults::new).collect();
        let settings = setting::all(&cells);
        let files = files::write(&settings, study.is_simulated());
        let mut findings = Findings { files, ..Findings::default() };
        gap::report(&settings, &mut findings);
        protocols::report(study, &cells, &mut findings);
        findings
    }
}
