//! The warnings that a run's results give rise to. They follow from its figures alone, so a cached run
//! has the same.

use super::{ReportInput, fits, limitations, served, trouble};
use crate::diagnostic::count;
use crate::record::Event;

/// A share of unreadable replies that is worth a warning.
const ALARMING_RATE: f64 = 0.1;
const MAX_PACKAGES_NAMED: usize = 10;

pub fn of_results(input: &ReportInput) -> Vec<String> {
    let mut warnings = Vec::from_iter(unreadable_replies(input));
    warnings.extend(fits::warnings_of_fits(input.setup));
    warnings.extend(input.idle_exposure_warnings());
    warnings.extend(served::changes(input));
    warnings.extend(unstated_confidences(input));
    warnings.extend(missing_packages(input));
    warnings.extend(tool_errors(input));
    warnings.extend(unreadable_scans(input));
    for (name, model) in &input.figures.tally.models {
        let of_servers = model.server_warnings.iter();
        warnings.extend(of_servers.map(|warning| format!("The server of `{name}` {warning}.")));
    }
    warnings.extend(input.figures.findings.iter().flat_map(|findings| findings.warnings.clone()));
    warnings
}

fn unreadable_replies(input: &ReportInput) -> Option<String> {
    // The limit falls on some methods more than on others, so even a few such replies tilt a result.
    let (tolerated, advice) = if trouble::total(input).times(Event::CutOff) > 0 {
        (0.0, "Some replies were cut off, so raise `max_tokens`")
    } else {
        (ALARMING_RATE, "`cider explain` shows them, and `repair: true` asks again")
    };
    Some(format!("{} {advice}.", limitations::unreadable_rate(input, tolerated)?))
}

fn tool_errors(input: &ReportInput) -> Option<String> {
    let errors = trouble::total(input).times(Event::ToolError);
    (errors > 0).then(|| {
        format!(
            "Tools gave {}, and the models answered without those results. `cider explain` shows them.",
            count(errors, "error")
        )
    })
}

fn unreadable_scans(input: &ReportInput) -> Option<String> {
    let results = input.figures.tally.unscanned;
    (results > 0).then(|| {
        format!(
            "The reply to a scan could not be read for {}. The scans' metrics leave those out, and so \
             may be biased. `cider explain` shows the replies; try `replies: \"json\"` or more `max_tokens`.",
            count(results, "result")
        )
    })
}

fn missing_packages(input: &ReportInput) -> Option<String> {
    let packages = &input.figures.tally.missing_packages;
    if packages.is_empty() {
        return None;
    }
    let named = packages.keys().take(MAX_PACKAGES_NAMED).map(|name| format!("`{name}`"));
    Some(format!(
        "Code was graded wrong in {} because it imports a package that the sandbox lacks: {}. To \
         allow a package, install it for the first `python3` on the PATH, and run again.",
        count(packages.values().sum::<usize>(), "result"),
        named.collect::<Vec<_>>().join(", ")
    ))
}

/// Names the methods that weigh several replies by confidences which were often not stated.
fn unstated_confidences(input: &ReportInput) -> Option<String> {
    let mut methods = Vec::new();
    for (cell, figures) in input.cells() {
        for (arm, tally) in cell.arms.iter().zip(&figures.tallies) {
            let weighs_replies = tally.troubles.replies > tally.troubles.results;
            let is_often = tally.imputed as f64 > ALARMING_RATE * tally.troubles.results as f64;
            if weighs_replies && is_often && !methods.contains(&arm.name.as_str()) {
                methods.push(&arm.name);
            }
        }
    }
    (!methods.is_empty()).then(|| {
        format!(
            "Unstated confidences were taken as 0.5 in {}. Where no agent states one, a vote that \
             is weighted by confidence is a majority vote.",
            methods.join(", ")
        )
    })
}
