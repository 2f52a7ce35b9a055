//! The doubly robust estimate of what one method gains over another.

use super::panel::check_rows;
use super::{Analysis, Listing, one_table};
use crate::diagnostic::{Code, Diagnostic, one_of};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::Setting;
use crate::measure::Outcome;
use crate::measure::comparison::compare_arms;
use crate::measure::task_sample::TaskSample;
use crate::record::{Estimate, Findings, TableCell};
use crate::report::SweepTable;

const EXPLANATION: &str = "Augmented inverse probability weighting, with each task as a stratum. \
    Both methods are run on every task, so it is the paired difference on the results that both \
    have. A task that only one finished is left out, since nothing says how the other would have \
    done there: failures are seldom random within a dataset.";

pub struct Aipw;

fn measure(setting: &Setting, cell: &Cell) -> Option<usize> {
    match setting.get("metric").as_text() {
        Some(name) => cell.metrics.iter().position(|metric| metric.setup.name == name),
        None => cell
            .metrics
            .iter()
            .position(|metric| metric.setup.report_name.as_deref() == Some("accuracy")),
    }
}

impl Analysis for Aipw {
    const NAME: &str = "aipw";
    const SIGNATURE: &str = "aipw(treated: Text, control: Text, metric?: Text) -> Analysis";
    const DOC: &str = "The doubly robust estimate of what the row `treated` gains over the row `control`, with each dataset \
         as a stratum. `metric` names one of the experiment's metrics that is a plain mean (`\"accuracy\"`).";
    const EXAMPLE: &str = "analyses: [aipw(council, majority_vote)]";

    type Observation = ();

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        let is_mean = |at: &usize| cell.metrics[*at].setup.is_mean;
        if measure(setting, cell).filter(is_mean).is_none() {
            let name = setting.get("metric").to_string();
            let message =
                format!("`{name}` is not one of this experiment's metrics that are plain means");
            let means =
                (0..cell.metrics.len()).filter(is_mean).map(|at| &cell.metrics[at].setup.name);
            let error = Diagnostic::new(Code::UnknownName, setting.span, message);
            return Err(Box::new(error.help(one_of(&name, means))));
        }
        check_rows(setting, cell, &["treated", "control"])
    }

    fn observe(_: &Setting, _: &Study, _: &Outcome) -> Option<()> {
        None
    }

    fn report(study: &Study, listings: &[Listing<()>]) -> Findings {
        let caption = "The doubly robust effect of the treated method over the control.";
        let titles = ["n", "effect", "standard_error", "error"];
        let mut rows = SweepTable::new(
            &study.setup,
            "aipw",
            caption,
            &["treated", "control", "metric"],
            titles,
        );
        for Listing { setting, cell, sheet, .. } in listings {
            let names = ["treated", "control"].map(|arm| setting.get(arm).to_string());
            let (Some(measure), [Some(treated), Some(control)]) =
                (measure(setting, cell), names.each_ref().map(|name| cell.arm_named(name)))
            else {
                continue;
            };
            let found = compare_arms(sheet, &TaskSample::all(sheet), measure, [treated, control]);
            let values = match found {
                Some(found) => [
                    (2 * found.results).into(),
                    found.difference.into(),
                    found.standard_error().into(),
                    found.withheld.map(|why| format!("no interval: {}", why.reason())).into(),
                ],
                None => [
                    0.into(),
                    Estimate::from(f64::NAN).into(),
                    TableCell::Empty,
                    "no task has a result of both methods".into(),
                ],
            };
            rows.push(
                &cell.params,
                [&*names[0], &names[1], &cell.metrics[measure].setup.name],
                values,
            );
        }
        one_table("Doubly robust estimate", EXPLANATION, rows.table())
    }
}
