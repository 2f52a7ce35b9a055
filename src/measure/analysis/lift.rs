//! What deliberating adds to a plain majority of the same agents' private answers.

use super::panel::{check_rows, is_chosen, private_answers};
use super::{Analysis, Listing, leader, one_table};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::Setting;
use crate::measure::Outcome;
use crate::measure::task_sample::TaskSample;
use crate::record::{Estimate, Findings, TableCell};
use crate::report::SweepTable;
use crate::stats::{Difference, Interval, PairedScores};

const EXPLANATION: &str = "Lift is a method's accuracy minus that of a plain majority of its own \
    agents' private answers, paired by task. The test flips the signs of whole tasks or clusters, \
    and is not corrected for the number of methods. A method with no private round has no figures.";

pub struct Lift;

impl Analysis for Lift {
    const NAME: &str = "lift";
    const SIGNATURE: &str = "lift(rows?: [Text]) -> Analysis";
    const DOC: &str = "Each method's accuracy minus that of a plain majority of its own private round, with no further call.";
    const EXAMPLE: &str = "analyses: [lift(rows: [council])]";

    /// Whether the method was right, and whether the majority was.
    type Observation = [bool; 2];

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        check_rows(setting, cell, &["rows"])
    }

    fn observe(_: &Setting, study: &Study, outcome: &Outcome) -> Option<[bool; 2]> {
        let (decided, gold) = (outcome.decided()?, &study.locate(outcome.trial).2.gold);
        private_answers(outcome).next()?;
        let (is_right, majority) = (decided.correct?, leader(private_answers(outcome)));
        // The same answer gets the same grade, which may be a grader's.
        let is_same = majority == decided.decision.answer.as_ref();
        Some([
            is_right,
            if is_same {
                is_right
            } else {
                majority.and_then(|it| outcome.is_right(it, gold)) == Some(true)
            },
        ])
    }

    fn report(study: &Study, listings: &[Listing<[bool; 2]>]) -> Findings {
        let caption = "Lift over a plain majority of the same agents.";
        let mut rows = SweepTable::new(
            &study.setup,
            "lift",
            caption,
            &["method"],
            ["n", "accuracy", "majority_accuracy", "lift", "p_value"],
        );
        for Listing { setting, cell, sheet, observed, .. } in listings {
            let scope = TaskSample::all(sheet);
            for arm in (0..cell.arms.len()).filter(|it| is_chosen(setting, cell, *it)) {
                let results: Vec<_> = observed.iter().filter(|it| it.trial.arm == arm).collect();
                let accuracy = |of: usize| {
                    let hits: Vec<_> = results.iter().map(|it| (it.place, it.value[of])).collect();
                    scope.share(&hits)
                };
                let scores = results.iter().map(|result| {
                    let [first, second] = result.value.map(f64::from);
                    PairedScores { unit: scope.units[result.place], first, second }
                });
                let found = Difference::new(&scores.collect::<Vec<_>>(), Some(Interval::SHARE));
                let p = found.as_ref().map(|found| TableCell::PValue(found.p));
                let lift = found.map_or(f64::NAN.into(), |lift| {
                    Estimate::with_interval(lift.sample.mean, lift.interval.ok())
                });
                let values = [accuracy(0), accuracy(1), lift].map(TableCell::from);
                let values = [results.len().into()].into_iter().chain(values).chain([p.into()]);
                rows.push(&cell.params, [&*cell.arms[arm].name], values);
            }
        }
        one_table("Lift", EXPLANATION, rows.table())
    }
}
