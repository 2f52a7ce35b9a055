//! The table of effects, with a row for each listing.

use super::metric_index;
use crate::language::plan::Study;
use crate::measure::analysis::{Listing, one_table};
use crate::measure::comparison::compare_arms;
use crate::measure::task_sample::TaskSample;
use crate::record::{Estimate, Findings, TableCell};
use crate::report::SweepTable;

const EXPLANATION: &str = "Augmented inverse probability weighting, with each task as a stratum. \
    Both methods are run on every task, so it is the paired difference on the tasks that all \
    methods finished. Any other task is left out, since nothing says how the one that failed would have \
    done there: failures are seldom random within a dataset.";

pub fn report(study: &Study, listings: &[Listing<()>]) -> Findings {
    let caption = "The doubly robust effect of the treated method over the control.";
    let keys = ["treated", "control", "metric"];
    let columns = ["n", "effect", "standard_error", "error"];
    let mut rows = SweepTable::new(&study.setup, "aipw", caption, &keys, columns);
    for Listing { setting, cell, sheet, .. } in listings {
        let treated_name = setting.get("treated").to_string();
        let control_name = setting.get("control").to_string();
        let Some(treated) = cell.arm_named(&treated_name) else { continue };
        let Some(control) = cell.arm_named(&control_name) else { continue };
        let Some(metric) = metric_index(setting, cell) else { continue };
        let values = match compare_arms(sheet, &TaskSample::all(sheet), metric, [treated, control])
        {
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
        let metric_name = &cell.metrics[metric].setup.name;
        rows.push(&cell.params, [&*treated_name, &control_name, metric_name], values);
    }
    one_table("Doubly robust estimate", EXPLANATION, rows.table())
}
