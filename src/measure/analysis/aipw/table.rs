//! The table of effects, with a row for each listing.

use super::metric_index;
use crate::language::plan::Study;
use crate::measure::analysis::{Listing, one_table};
use crate::measure::comparison::compare_arms;
use crate::measure::task_sample::TaskSample;
use crate::record::{Estimate, Findings, LabelledEstimate, TableCell};
use crate::report::SweepTable;
use crate::report::document::changes_sentence;

const EXPLANATION: &str = "Augmented inverse probability weighting, with each task as a stratum. \
    Both methods are run on every task, so it is the paired difference on the tasks that all \
    methods finished. Any other task is left out, since nothing says how the one that failed would have \
    done there: failures are seldom random within a dataset.";

pub fn report(study: &Study, listings: &[Listing<()>]) -> Findings {
    let caption = "The effect is the doubly robust estimate of what the treated method gains over \
        the control.";
    let keys = ["treated", "control", "metric"];
    let columns = ["n", "effect", "standard_error", "error"];
    let mut rows = SweepTable::new(&study.setup, "aipw", caption, &keys, columns);
    let mut effects_by_opening: Vec<(String, Vec<LabelledEstimate>)> = Vec::new();
    for Listing { setting, cell, sheet, .. } in listings {
        let treated_name = setting.get("treated").to_string();
        let control_name = setting.get("control").to_string();
        let Some(treated) = cell.arm_named(&treated_name) else { continue };
        let Some(control) = cell.arm_named(&control_name) else { continue };
        let Some(metric) = metric_index(setting, cell) else { continue };
        let metric_name = &cell.metrics[metric].setup.name;
        let comparison = compare_arms(sheet, &TaskSample::all(sheet), metric, [treated, control]);
        if let Some(comparison) = &comparison {
            let opening = format!(
                "Using {} instead of {} changes {metric_name} by",
                sheet.cell.arms[treated].title(),
                sheet.cell.arms[control].title()
            );
            let effect = LabelledEstimate { label: cell.label(), estimate: comparison.difference };
            match effects_by_opening.iter_mut().find(|(known, _)| *known == opening) {
                Some((_, effects)) => effects.push(effect),
                None => effects_by_opening.push((opening, vec![effect])),
            }
        }
        let values = match comparison {
            Some(comparison) => [
                comparison.results.into(),
                comparison.difference.into(),
                comparison.standard_error().into(),
                comparison.withheld.map(|why| format!("no interval: {}", why.reason())).into(),
            ],
            None => [
                0.into(),
                Estimate::from(f64::NAN).into(),
                TableCell::Empty,
                "no task has a result of both methods".into(),
            ],
        };
        rows.push(&cell.params, [&*treated_name, &control_name, metric_name], values);
    }
    let sentences = effects_by_opening
        .iter()
        .filter_map(|(opening, effects)| changes_sentence(opening, effects));
    one_table("Doubly robust estimate", EXPLANATION, rows.table(), sentences.collect())
}
