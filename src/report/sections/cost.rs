//! Says what a run cost, and what each method costs per task.

use indicatif::HumanCount;

use super::ReportInput;
use crate::record::{LabelledEstimate, ModelOrigin, RunBill};
use crate::report::document::{dollars, in_words};
use crate::stats::are_close;

pub fn sentences(input: &ReportInput) -> Vec<String> {
    let has_model_of = |origin| input.setup.models.iter().any(|model| model.origin == origin);
    let mut sentences = Vec::from_iter(bill(input.figures.tally.bill));
    if !has_real_model(input) {
        sentences.push(match price_of_the_methods(input) {
            Some(usd) => format!(
                "No real model was called. At the stated prices, the methods would cost {} in all, \
                 each run alone.",
                dollars(usd)
            ),
            None => "This run paid nothing: no real model was called.".into(),
        });
    }
    sentences.extend(per_task(input));
    if has_real_model(input) && input.setup.models.iter().any(|model| !model.origin.is_real()) {
        sentences.push(
            "Simulated and scripted calls are not in this total, but they count towards each \
             method's cost."
                .into(),
        );
    }
    if has_model_of(ModelOrigin::Server) && (input.figures.failed() > 0 || input.is_partial) {
        sentences.push(
            "Calls for failed or unfinished results may be missing here. The file ledger.jsonl \
             has every paid call."
                .into(),
        );
    }
    if has_model_of(ModelOrigin::Program) {
        sentences.push("Calls to programs are not counted.".into());
    }
    sentences.extend(unrecorded(input));
    sentences
}

/// The run's bill in a few words.
pub fn headline(input: &ReportInput) -> String {
    let RunBill { calls, usd, unpriced, .. } = input.figures.tally.bill;
    match unpriced {
        _ if !has_real_model(input) => "no real model called".into(),
        _ if calls == 0 => "no priced call".into(),
        0 => dollars(usd),
        _ if unpriced == calls => format!("{} calls, price unknown", HumanCount(calls as u64)),
        _ => format!("at least {}", dollars(usd)),
    }
}

fn has_real_model(input: &ReportInput) -> bool {
    input.setup.models.iter().any(|model| model.origin.is_real())
}

/// `None` if there was no call.
fn bill(RunBill { calls, input_tokens, output_tokens, usd, unpriced }: RunBill) -> Option<String> {
    if calls == 0 {
        return None;
    }
    let noun = if calls == 1 { "call" } else { "distinct calls" };
    let work = format!(
        "{} {noun}, with {} tokens in and {} out",
        HumanCount(calls as u64),
        HumanCount(input_tokens),
        HumanCount(output_tokens)
    );
    let usd = dollars(usd);
    Some(match unpriced {
        0 => format!("{usd} for {work}, whether made now or cached."),
        _ if unpriced == calls => format!("{work}; no price is known."),
        _ => format!("At least {usd} for {work}; {unpriced} of them have no price."),
    })
}

/// The sum of the rows that have a price. `None` if that is nothing.
fn price_of_the_methods(input: &ReportInput) -> Option<f64> {
    let totals = input.labelled_figures(|cell, row| {
        let results = cell.report_metric("dollars").map_or(0, |metric| row.results_with(metric));
        (row.report_figure(cell, "dollars").value * results as f64).into()
    });
    Some(totals.iter().map(|total| total.estimate.value).sum()).filter(|usd| *usd > 0.0)
}

/// The cheapest and the dearest row: in dollars if every row has a price, and else in tokens.
fn per_task(input: &ReportInput) -> Option<String> {
    let costs_in = |unit| input.labelled_figures(|cell, row| row.report_figure(cell, unit));
    let tokens = costs_in("tokens");
    let prices = costs_in("dollars");
    let is_priced =
        prices.len() == tokens.len() && prices.iter().any(|price| price.estimate.value > 0.0);
    let amount = |row: &LabelledEstimate| match row.estimate.value {
        usd if is_priced => dollars(usd),
        tokens => format!("{} tokens", HumanCount(tokens.round() as u64)),
    };
    let mut costs = if is_priced { prices } else { tokens };
    costs.sort_by(|one, other| one.estimate.value.total_cmp(&other.estimate.value));
    let cheapest = costs.first()?;
    let dearest = costs.last().filter(|dearest| dearest.estimate.value > 0.0)?;
    let case = input.setup.case_noun();
    let basis = if is_priced { ", at list prices" } else { "" };
    if are_close(cheapest.estimate.value / dearest.estimate.value, 1.0) {
        let rows = in_words(costs.iter().map(|row| &row.label));
        let each = if costs.len() > 1 { "each of " } else { "" };
        return Some(format!("One {case} takes {} with {each}{rows}{basis}.", amount(dearest)));
    }
    Some(format!(
        "One {case} takes from {} with {} to {} with {}{basis}.",
        amount(cheapest),
        cheapest.label,
        amount(dearest),
        dearest.label
    ))
}

fn unrecorded(input: &ReportInput) -> Option<String> {
    let arms = input.setup.first_cell().arms.iter();
    let recorded: Vec<_> =
        arms.filter(|arm| arm.recorded_in.is_some()).map(|arm| arm.title()).collect();
    (!recorded.is_empty()).then(|| {
        format!("What it cost to make the transcripts of {} is not known.", in_words(recorded))
    })
}
