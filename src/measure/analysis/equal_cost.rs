//! Each method against a plain vote that spends as much.

mod comparison;
mod table;

use super::{Analysis, Listing, refusal};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::Setting;
use crate::measure::Outcome;
use crate::record::Findings;

pub struct EqualCostAnalysis;

impl Analysis for EqualCostAnalysis {
    const NAME: &str = "equal_cost";
    const SIGNATURE: &str = "equal_cost(samples?: Count) -> Analysis";
    const DOC: &str = "Compares each method with a majority vote of its own agents that spends as \
        much, and draws the frontier of accuracy against cost. A vote draws no more answers than \
        it needs, and at most `samples` (32).";
    const EXAMPLE: &str = "analyses: [equal_cost(samples: 48)]";

    const GRADES_MESSAGES: bool = false;
    const NEEDS_VOTES: bool = true;

    /// Whether the result is right.
    type Observation = bool;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        if cell.analyses.iter().filter(|listed| listed.constructor == Self::NAME).count() > 1 {
            return Err(refusal(
                setting,
                "`equal_cost` is listed twice",
                "keep the one with more `samples`",
            ));
        }
        if cell.tasks.iter().all(|row| row.gold.answer.is_none() && !cell.is_up_to_grader(row)) {
            let message = "`equal_cost` compares accuracies, but no task has a right answer";
            return Err(refusal(setting, message, "give the tasks an `answer`"));
        }
        Ok(())
    }

    fn observe(_: &Setting, _: &Study, outcome: &Outcome) -> Option<bool> {
        outcome.decided()?.correct
    }

    fn report(study: &Study, listings: &[Listing<bool>]) -> Findings {
        table::report(study, listings)
    }
}
