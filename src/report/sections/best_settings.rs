//! Says which setting of a sweep was best for each method, or that none stands out.

use super::ReportInput;
use super::overview::first_few;
use crate::record::{BestCell, Block, Params, Setup, Table, params_label, qualified};
use crate::report::document::in_words;
use crate::stats::are_close;

const EXPLANATION: &str = "A method's best setting is tested against every other setting that has \
    the same tasks and seeds, paired by task. The best setting was picked after the results were \
    seen, so its figure is optimistic, and the tests are corrected for every pair of settings \
    and every method (Bonferroni). The column ahead_of counts the settings that are \
    significantly worse.";

/// Those whose figures are the ones that the report shows.
fn best_cells<'a>(input: &ReportInput<'a>) -> Vec<&'a BestCell> {
    let metrics = input.setup.cells.iter().flat_map(|cell| &cell.metrics);
    let unrecorded: Vec<_> =
        metrics.filter(|metric| metric.is_unrecorded).map(|metric| &metric.name).collect();
    input.figures.best_cells.iter().filter(|best| !unrecorded.contains(&&best.metric)).collect()
}

pub fn sentences(input: &ReportInput) -> Vec<String> {
    let setup = input.setup;
    let all = best_cells(input);
    if all.is_empty() && setup.cells.len() > 1 {
        return vec![
            "No setting is named as the best: that needs two settings with the same tasks and \
             seeds, and a metric that is a plain mean."
                .into(),
        ];
    }
    let (unchanged, changed): (Vec<_>, Vec<_>) = all.into_iter().partition(|best| is_level(best));
    let (level, mut led): (Vec<_>, Vec<_>) = changed
        .into_iter()
        .partition(|best| best.behind.as_ref().is_some_and(|behind| behind.is_empty()));
    led.sort_by_key(|best| !stands_out(best));

    let mut sentences = first_few(led.iter().map(|best| lead(setup, best)).collect(), "result");
    let subjects = |all: &[&BestCell]| in_words(all.iter().map(|best| subject(setup, best)));
    match level[..] {
        [] => {}
        [only] => sentences.push(format!(
            "No setting stands out for {}. Its {} runs from {} to {}, a gap that could be noise.",
            subject(setup, only),
            only.metric,
            figure_at(setup, only, only.ranking.len() - 1),
            figure_at(setup, only, 0),
        )),
        [first, ..] => sentences.push(format!(
            "No setting stands out for {}: the gaps in {} could be noise.",
            subjects(&level),
            first.metric
        )),
    }
    if let Some(first) = unchanged.first() {
        let methods = subjects(&unchanged);
        sentences.push(format!("For {methods}, {} is the same at every setting.", first.metric));
    }
    sentences
}

fn is_level(best: &BestCell) -> bool {
    best.ranking.iter().all(|(_, figure)| are_close(figure.value, best.ranking[0].1.value))
}

fn stands_out(best: &BestCell) -> bool {
    best.behind.as_ref().is_some_and(|behind| behind.len() + 1 == best.ranking.len())
}

fn lead(setup: &Setup, best: &BestCell) -> String {
    let method = subject(setup, best);
    let extreme = if best.higher_is_better { "highest" } else { "lowest" };
    let opening =
        format!("For {method}, the {extreme} {} is {}", best.metric, figure_at(setup, best, 0));
    let Some(behind) = &best.behind else {
        return format!(
            "{opening}. That lead is not tested, since the run was allowed to stop early."
        );
    };
    if stands_out(best) {
        return format!("{opening}. That setting is clearly ahead of every other.");
    }
    let others = best.ranking[1..].iter().map(|(cell, _)| cell);
    let level = others.filter(|cell| !behind.contains(cell));
    format!(
        "{opening}. That is clearly ahead of {}, but its lead over {} could be noise.",
        in_words(behind.iter().map(|cell| setting(setup, best, *cell))),
        in_words(level.map(|cell| setting(setup, best, *cell)))
    )
}

/// As in `0.750 at rounds=2`.
fn figure_at(setup: &Setup, best: &BestCell, rank: usize) -> String {
    let (cell, figure) = best.ranking[rank];
    format!("{} at {}", figure.value_in_words(), setting(setup, best, cell))
}

/// The swept values of a cell, split into those that all the ranked cells share, and the others.
fn shared_and_own(setup: &Setup, best: &BestCell, cell: usize) -> (Params, Params) {
    setup.cells[cell].params.clone().into_iter().partition(|(name, value)| {
        best.ranking.iter().all(|(other, _)| setup.cells[*other].params.get(name) == Some(value))
    })
}

fn setting(setup: &Setup, best: &BestCell, cell: usize) -> String {
    let (_, own) = shared_and_own(setup, best, cell);
    let label = params_label(&own);
    if own.len() > 1 { format!("({label})") } else { label }
}

/// The method, with the swept values that are the same in all the ranked cells.
fn subject(setup: &Setup, best: &BestCell) -> String {
    let (shared, _) = shared_and_own(setup, best, best.ranking[0].0);
    qualified(setup.first_cell().arms[best.arm].title(), &shared)
}

/// Empty if no cells can be compared.
pub fn blocks(input: &ReportInput) -> Vec<Block> {
    let setup = input.setup;
    let columns = ["method", "metric", "best_setting", "value", "other_settings", "ahead_of"];
    let mut table =
        Table::new("best_settings", "This is the setting at which each method did best.", columns);
    for best in best_cells(input) {
        let (cell, figure) = best.ranking[0];
        table.rows.push(vec![
            setup.first_cell().arms[best.arm].name.as_str().into(),
            best.metric.as_str().into(),
            if is_level(best) { "all alike".into() } else { setup.cells[cell].label().into() },
            figure.into(),
            (best.ranking.len() - 1).into(),
            best.behind.as_ref().map(Vec::len).into(),
        ]);
    }
    if table.rows.is_empty() {
        return Vec::new();
    }
    vec![Block::Paragraph(EXPLANATION.into()), Block::Table(table)]
}
