//! The doubly robust estimate of what one method gains over another.

mod table;

use super::panel::check_rows;
use super::{Analysis, Listing};
use crate::diagnostic::{Code, Diagnostic, one_of};
use crate::language::eval::EvalError;
use crate::language::plan::{Cell, Study};
use crate::language::value::Setting;
use crate::measure::Outcome;
use crate::record::Findings;

pub struct AipwAnalysis;

impl Analysis for AipwAnalysis {
    const NAME: &str = "aipw";
    const SIGNATURE: &str = "aipw(treated: Text, control: Text, metric?: Text) -> Analysis";
    const DOC: &str = "The doubly robust estimate of what the row `treated` gains over the row `control`, with each task \
         as a stratum. `metric` names one of the experiment's metrics that is a plain mean (`\"accuracy\"`).";
    const EXAMPLE: &str = "analyses: [aipw(council, majority_vote)]";

    const GRADES_MESSAGES: bool = false;

    type Observation = ();

    fn check(setting: &Setting, cell: &Cell) -> Result<(), EvalError> {
        let is_mean =
            metric_index(setting, cell).is_some_and(|index| cell.metrics[index].setup.is_mean);
        if !is_mean {
            let name = setting.get("metric").to_string();
            let message =
                format!("`{name}` is not one of this experiment's metrics that are plain means");
            let means = cell.metrics.iter().filter(|metric| metric.setup.is_mean);
            let help = one_of(&name, means.map(|metric| &metric.setup.name));
            let error = Diagnostic::new(Code::UnknownName, setting.span, message);
            return Err(Box::new(error.help(help)));
        }
        check_rows(setting, cell, &["treated", "control"])
    }

    fn observe(_: &Setting, _: &Study, _: &Outcome) -> Option<()> {
        None
    }

    fn report(study: &Study, listings: &[Listing<()>]) -> Findings {
        table::report(study, listings)
    }
}

/// The metric that the setting names, or accuracy if it names none.
fn metric_index(setting: &Setting, cell: &Cell) -> Option<usize> {
    let mut metrics = cell.metrics.iter();
    match setting.get("metric").as_text() {
        Some(name) => metrics.position(|metric| metric.setup.name == name),
        None => metrics.position(|metric| metric.setup.report_name.as_deref() == Some("accuracy")),
    }
}
