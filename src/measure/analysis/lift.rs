//! What deliberating adds to a plain majority of the same agents' private answers.

mod table;

use super::panel::{check_rows, private_samples};
use super::{Analysis, Listing};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::Setting;
use crate::measure::Outcome;
use crate::record::Findings;

pub struct LiftAnalysis;

/// The grades of a method's decision and of the majority of its private answers, on one task.
pub struct LiftGrades {
    method_is_right: bool,
    majority_is_right: bool,
}

impl Analysis for LiftAnalysis {
    const NAME: &str = "lift";
    const SIGNATURE: &str = "lift(rows?: [Text]) -> Analysis";
    const DOC: &str = "Each method's accuracy minus that of a plain majority of its own private round, with no further call.";
    const EXAMPLE: &str = "analyses: [lift(rows: [council])]";

    type Observation = LiftGrades;

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        check_rows(setting, cell, &["rows"])
    }

    fn observe(_: &Setting, study: &Study, outcome: &Outcome) -> Option<LiftGrades> {
        let decided = outcome.decided()?;
        let (cell, _, _) = study.locate(outcome.trial);
        // A method with no private round has no majority to be compared with.
        let deliberation = outcome.deliberation.as_ref()?;
        let samples = Some(private_samples(deliberation)).filter(|samples| !samples.is_empty())?;
        let method_is_right = decided.correct?;
        let rule = cell.default_of(Self::NAME, "rule")?.as_closure()?;
        let majority = deliberation.apply_rule(rule, samples).ok()?;
        let majority_is_right = match &majority.answer {
            answer if *answer == decided.decision.answer => method_is_right,
            Some(answer) => outcome.is_right(answer) == Some(true),
            None => false,
        };
        Some(LiftGrades { method_is_right, majority_is_right })
    }

    fn report(study: &Study, listings: &[Listing<LiftGrades>]) -> Findings {
        table::report(study, listings)
    }
}
