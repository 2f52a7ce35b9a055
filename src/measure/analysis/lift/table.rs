//! The table of lifts, with a row for each method.

use super::LiftGrades;
use crate::language::plan::Study;
use crate::measure::analysis::panel::chosen_arms;
use crate::measure::analysis::{Listing, one_table};
use crate::measure::task_sample::TaskSample;
use crate::record::{Estimate, Findings, TableCell};
use crate::report::SweepTable;
use crate::report::document::changes_sentence;
use crate::stats::{Difference, Interval, PairedScores};

const EXPLANATION: &str = "Lift is a method's accuracy minus that of a plain majority of its own \
    agents' private answers, paired on the tasks that all methods finished. The test \
    is not corrected for the number of methods. A method with no private round has no figures.";

pub fn report(study: &Study, listings: &[Listing<LiftGrades>]) -> Findings {
    let caption =
        "Each method is compared with a majority vote on its own agents' first, private answers.";
    let columns = ["n", "failed", "accuracy", "majority_accuracy", "lift", "p_value"];
    let mut rows = SweepTable::new(&study.setup, "lift", caption, &["method"], columns);
    let mut lifts = Vec::new();
    for listing in listings {
        let cell = listing.cell;
        let sample = TaskSample::all(listing.sheet);
        for arm in chosen_arms(listing.setting, cell) {
            let (lift, figures) = figures(listing, &sample, arm);
            lifts.push(listing.of_row(arm, lift));
            rows.push(&cell.params, [&*cell.arms[arm].name], figures);
        }
    }
    let opening =
        "Compared with a majority vote on the agents' first, private answers, accuracy changes by";
    let sentence = changes_sentence(opening, &lifts).unwrap_or_else(|| {
        "No lift is measured, since no method has graded private answers.".into()
    });
    one_table("Lift", EXPLANATION, rows.table(), vec![sentence])
}

/// The lift, and its whole row.
fn figures(
    listing: &Listing<LiftGrades>,
    sample: &TaskSample,
    arm: usize,
) -> (Estimate, [TableCell; 6]) {
    let mut method_hits = Vec::new();
    let mut majority_hits = Vec::new();
    let mut scores = Vec::new();
    for result in listing.observed.iter().filter(|result| result.trial.arm == arm) {
        let grades = result.value;
        method_hits.push((result.place, grades.method_is_right));
        majority_hits.push((result.place, grades.majority_is_right));
        scores.push(PairedScores {
            unit: sample.units[result.place],
            first: f64::from(grades.method_is_right),
            second: f64::from(grades.majority_is_right),
        });
    }
    let difference = Difference::new(&scores, Some(Interval::SHARE), sample.kind);
    let p_value = difference.as_ref().map(|difference| TableCell::PValue(difference.p));
    let lift = match difference {
        Some(difference) => {
            Estimate::with_interval(difference.sample.mean, difference.interval.ok())
        }
        None => Estimate::from(f64::NAN),
    };
    let row = [
        scores.len().into(),
        listing.failed(arm).into(),
        sample.share(&method_hits).into(),
        sample.share(&majority_hits).into(),
        lift.into(),
        p_value.into(),
    ];
    (lift, row)
}
