//! Says which figures rest on fewer results than their method has.

use super::ReportInput;
use crate::diagnostic::count;
use crate::report::document::in_words;

/// Of more methods than this, a sentence gives only the fewest and the most results.
const MAX_METHODS_NAMED: usize = 3;

/// How many of one method's results have a value for a metric.
struct Coverage {
    method: String,
    with_value: usize,
    results: usize,
}

/// At most one for each listed metric.
pub fn sentences(input: &ReportInput) -> Vec<String> {
    let mut metrics: Vec<_> =
        input.figure_columns().into_iter().map(|column| column.metric).collect();
    metrics.dedup();
    metrics.iter().filter_map(|metric| sentence(metric, &coverages(input, metric))).collect()
}

fn coverages(input: &ReportInput, metric: &str) -> Vec<Coverage> {
    let mut all = Vec::new();
    for (cell, figures) in input.cells() {
        let Some(position) = cell.metric_named(metric) else { continue };
        for row in figures.overall().filter(|row| row.decided > 0) {
            all.push(Coverage {
                method: cell.qualify(&cell.arms[row.arm].name),
                with_value: row.results_with(position),
                results: row.decided,
            });
        }
    }
    all
}

/// A method with no value at all needs no sentence, since its table shows a dash.
fn sentence(metric: &str, all: &[Coverage]) -> Option<String> {
    if !all.is_empty() && all.iter().all(|coverage| coverage.with_value == 0) {
        // Dollars are measured by default, even where no model has a price.
        return (metric != "dollars").then(|| format!("No result has a value for {metric}."));
    }
    let is_partial = |coverage: &&Coverage| (1..coverage.results).contains(&coverage.with_value);
    let partial: Vec<_> = all.iter().filter(is_partial).collect();
    let fewest = partial.iter().map(|coverage| coverage.with_value).min()?;
    let most = partial.iter().map(|coverage| coverage.with_value).max()?;
    if partial.len() <= MAX_METHODS_NAMED {
        let phrases = partial.iter().map(|Coverage { method, with_value, results }| {
            format!("{with_value} of the {results} results of {method}")
        });
        return Some(format!("{metric} has a value for only {}.", in_words(phrases)));
    }
    let how_many =
        if fewest == most { count(most, "result") } else { format!("{fewest} to {most} results") };
    Some(format!(
        "In {} rows, {metric} has a value for only {how_many}. The file tables/metrics.csv has each \
         count.",
        partial.len()
    ))
}
