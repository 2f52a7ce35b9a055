//! A paper's table as text for people, or at full precision for scripts.

use super::entry::{Entry, TestState};
use super::layout::{Layout, labels};
use crate::diagnostic::count;
use crate::record::{ALPHA, Table, TableCell};
use crate::report::document::{DESCRIPTIVE, Grid, GridCell, GridColumn, Rounding, SIMULATED};

const DIFFERS: char = '*';
const UNTESTED: char = '†';

pub fn grid(layout: &Layout, notices: Vec<String>) -> Grid {
    let name = layout.metric.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let mut grid = Grid { name, caption: caption(layout), ..Grid::default() };
    grid.columns.push(GridColumn { title: "method".into(), ..GridColumn::default() });
    for row in &layout.rows {
        grid.rows.push(vec![GridCell::plain(layout.row_title(&row.label, row))]);
    }
    let mut counts = vec![GridCell::plain("n")];
    for (column, values) in layout.columns.iter().enumerate() {
        let mut groups = labels(&layout.column_keys, values);
        let title = groups.pop().unwrap_or_else(|| layout.metric.clone());
        grid.columns.push(GridColumn { groups, title, is_numeric: true });

        let entries = || layout.entries_in(column).map(|(_, entry)| entry);
        let figures: Vec<_> = entries().map(|entry| entry.estimate().value).collect();
        let rounding = Rounding::for_figures(&figures);
        let column_n = entries().map(Entry::n).max().unwrap_or(0);
        let best_rows = layout.best_rows(column);
        for (row, cells) in grid.rows.iter_mut().enumerate() {
            cells.push(match layout.entries.get(&(column, row)) {
                Some(entry) => GridCell {
                    is_bold: best_rows.contains(&row),
                    ..cell(entry, &rounding, column_n)
                },
                None => GridCell::missing(),
            });
        }
        counts.push(GridCell::plain(column_n.to_string()));
    }
    grid.rows.push(counts);
    grid.notes = [legend(layout), notices].concat();
    grid
}

fn cell(entry: &Entry, rounding: &Rounding, column_n: usize) -> GridCell {
    let estimate = entry.estimate();
    let mut cell = GridCell::missing();
    if estimate.value.is_finite() {
        cell.text = rounding.number(estimate.value);
        cell.is_number = true;
        let spread = entry.spread().map(|spread| format!("± {}", rounding.number(spread)));
        cell.details.extend(spread.or_else(|| rounding.interval(estimate)));
        if entry.n() < column_n {
            cell.details.push(format!("(n={})", entry.n()));
        }
    }
    if entry.row.failed > 0 {
        cell.details.push(format!("({} failed)", entry.row.failed));
    }
    cell.mark = match entry.test {
        TestState::Made { holm_p, .. } if holm_p < ALPHA => Some(DIFFERS),
        TestState::Impossible => Some(UNTESTED),
        _ => None,
    };
    cell
}

fn caption(layout: &Layout) -> String {
    let direction = match layout.higher_is_better() {
        Some(true) => " Higher is better, and the best figure of a column is bold.",
        Some(false) => " Lower is better, and the best figure of a column is bold.",
        None => "",
    };
    format!("The {} of each method.{direction}", layout.metric.replace('_', " "))
}

/// Explains what the table uses, and nothing else.
fn legend(layout: &Layout) -> Vec<String> {
    let entries = || layout.entries.values();
    let is_descriptive = entries().any(|entry| entry.run.run.setup.may_stop_early());
    let mut legend = Vec::new();
    if entries().any(|entry| entry.spread().is_some()) {
        legend.push("± is the standard deviation over seeds.".into());
    }
    if entries().any(|entry| entry.spread().is_none() && entry.estimate().low.is_some()) {
        let kind = if is_descriptive { "descriptive" } else { "95%" };
        legend.push(format!("Brackets show {kind} confidence intervals."));
    }
    legend.push("n counts results, over all seeds.".into());
    let tests = entries().filter(|entry| matches!(entry.test, TestState::Made { .. })).count();
    if let Some(baseline) = layout.baseline.as_ref().filter(|_| tests > 0) {
        legend.push(format!(
            "{DIFFERS} differs from {baseline}: p < {ALPHA} in a two-sided paired test, with Holm's \
             correction for {}.",
            count(tests, "test")
        ));
        if is_descriptive {
            legend.push("A run was allowed to stop early, so these tests are descriptive.".into());
        }
    }
    let has_untested = entries().any(|entry| matches!(entry.test, TestState::Impossible));
    if let Some(baseline) = layout.baseline.as_ref().filter(|_| has_untested) {
        legend.push(format!(
            "{UNTESTED} was not tested, since it shares no results with {baseline}."
        ));
    }
    legend
}

/// Each column of the table becomes several, which share its title as their stem.
pub fn table(layout: &Layout) -> Table {
    let mut table = Table::new("", "", ["method".to_owned()].iter().chain(&layout.row_keys));
    for row in &layout.rows {
        let keys = row.values.iter().cloned().map(TableCell::from);
        table.rows.push([row.method.as_str().into()].into_iter().chain(keys).collect());
    }
    let mut suffixes = vec!["", "_sd", "_n", "_failed", "_best"];
    if layout.baseline.is_some() {
        suffixes.extend(["_difference", "_p", "_holm_p"]);
    }
    for (column, values) in layout.columns.iter().enumerate() {
        let keys = layout.column_keys.iter().zip(values);
        let settings = keys.filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?)));
        let stem = settings.chain([layout.metric.clone()]).collect::<Vec<_>>().join("/");
        table.columns.extend(suffixes.iter().map(|suffix| format!("{stem}{suffix}")));
        let best_rows = layout.best_rows(column);
        for (row, cells) in table.rows.iter_mut().enumerate() {
            if let Some(entry) = layout.entries.get(&(column, row)) {
                cells.extend(full_cells(entry, best_rows.contains(&row)));
            }
            cells.resize(table.columns.len(), TableCell::Empty);
        }
    }
    let setups = || layout.entries.values().map(|entry| &entry.run.run.setup);
    let marks = [
        (SIMULATED, setups().any(|setup| setup.is_simulated())),
        (DESCRIPTIVE, setups().any(|setup| setup.may_stop_early())),
    ];
    for (mark, _) in marks.into_iter().filter(|(_, applies)| *applies) {
        table.columns.push(mark.into());
        table.rows.iter_mut().for_each(|cells| cells.push("true".into()));
    }
    table
}

fn full_cells(entry: &Entry, is_best: bool) -> Vec<TableCell> {
    let mut cells = vec![
        entry.estimate().into(),
        entry.spread().into(),
        entry.n().into(),
        entry.row.failed.into(),
        is_best.to_string().into(),
    ];
    if let TestState::Made { difference, p, holm_p } = entry.test {
        cells.extend([difference.into(), TableCell::PValue(p), TableCell::PValue(holm_p)]);
    }
    cells
}
