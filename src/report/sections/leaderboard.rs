//! The methods side by side, over all seeds.

use super::{FigureColumn, ReportInput, charts};
use crate::record::{
    Block, CellFigures, CellSetup, Estimate, FigureRow, Section, Setup, Table, TableCell,
};
use crate::report::SweepTable;

/// More figures with intervals than this do not fit across a page or a terminal.
const FIGURES_ACROSS: usize = 4;

/// The methods of a cell, the most accurate first.
pub fn ranked_by_accuracy<'a>(cell: &CellSetup, figures: &'a CellFigures) -> Vec<&'a FigureRow> {
    ranked_by(figures, |row| row.accuracy(cell).value)
}

/// The best first, by the experiment's first metric if that says which way is better.
fn standings<'a>(cell: &CellSetup, figures: &'a CellFigures) -> Vec<&'a FigureRow> {
    match cell.metrics.first().and_then(|metric| metric.higher_is_better) {
        Some(higher_is_better) => {
            ranked_by(figures, |row| merit(row.figures[0].element(0), higher_is_better))
        }
        None => ranked_by_accuracy(cell, figures),
    }
}

/// The figure, with a sign that makes more always better.
fn merit(figure: Estimate, higher_is_better: bool) -> f64 {
    if higher_is_better { figure.value } else { -figure.value }
}

fn ranked_by(figures: &CellFigures, merit: impl Fn(&FigureRow) -> f64) -> Vec<&FigureRow> {
    let mut rows: Vec<_> = figures.overall().collect();
    // `max` turns a missing figure into the lowest.
    let score = |row: &FigureRow| merit(row).max(f64::NEG_INFINITY);
    rows.sort_by(|one, other| score(other).total_cmp(&score(one)));
    rows
}

/// A figure without an interval, as of a fixed number of calls, needs no room for one.
fn figure_cells(columns: &[FigureColumn], cell: &CellSetup, row: &FigureRow) -> Vec<TableCell> {
    let show =
        |figure: Estimate| if figure.low.is_none() { figure.value.into() } else { figure.into() };
    columns.iter().flat_map(|column| column.cells(cell, row, show)).collect()
}

/// The first has the counts and the first few metrics, and each other one a few more.
pub fn tables(input: &ReportInput) -> Vec<Table> {
    tables_of(input, input.shown_columns(), Detail::Full)
}

/// The same for a terminal, without the metrics that no result has a value for.
pub fn brief_tables(input: &ReportInput) -> Vec<Table> {
    let has_a_value = |column: &FigureColumn| {
        input.cells().any(|(cell, figures)| {
            figures.overall().any(|row| column.figure(cell, row).value.is_finite())
        })
    };
    let mut columns = input.shown_columns();
    columns.retain(has_a_value);
    let columns = columns.into_iter().map(FigureColumn::without_count).collect();
    tables_of(input, columns, Detail::Brief)
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    /// With each method's fidelity to its source.
    Full,
    Brief,
}

fn tables_of(input: &ReportInput, columns: Vec<FigureColumn>, detail: Detail) -> Vec<Table> {
    let has_intervals = |column: &FigureColumn| {
        input.cells().any(|(cell, figures)| {
            figures.overall().any(|row| column.figure(cell, row).low.is_some())
        })
    };
    let mut wide_to_come = columns.iter().filter(|column| has_intervals(column)).count();
    let mut tables = Vec::new();
    let mut part = Vec::new();
    let mut wide_in_part = 0;
    for column in columns {
        if has_intervals(&column) {
            // One figure is not worth a table of its own.
            if wide_in_part >= FIGURES_ACROSS && wide_to_come > 1 {
                tables.push(part_of_the_leaderboard(input, &part, tables.is_empty(), detail));
                part.clear();
                wide_in_part = 0;
            }
            wide_in_part += 1;
            wide_to_come -= 1;
        }
        part.push(column);
    }
    tables.push(part_of_the_leaderboard(input, &part, tables.is_empty(), detail));
    tables
}

fn part_of_the_leaderboard(
    input: &ReportInput,
    columns: &[FigureColumn],
    is_first: bool,
    detail: Detail,
) -> Table {
    let shows_fidelity = is_first && detail == Detail::Full;
    let metrics: Vec<_> = columns.iter().map(|column| column.title.as_str()).collect();
    let caption = if !is_first {
        format!("More results: {}.", metrics.join(", "))
    } else if input.setup.may_stop_early() {
        "Results, with 95% confidence intervals that do not allow for early stopping.".into()
    } else {
        "Results, with 95% confidence intervals.".into()
    };
    let mut titles = vec!["failed"];
    titles.extend(columns.iter().flat_map(FigureColumn::titles));
    if is_first {
        titles.insert(0, "n");
    }
    if shows_fidelity {
        titles.push("fidelity");
    }
    let mut table = SweepTable::new(input.setup, "leaderboard", &caption, &["method"], titles);
    for (cell, figures) in input.cells() {
        for row in standings(cell, figures) {
            let arm = &cell.arms[row.arm];
            let mut values = vec![row.failed.into()];
            values.extend(figure_cells(columns, cell, row));
            if is_first {
                values.insert(0, row.decided.into());
            }
            if shows_fidelity {
                values.push(arm.fidelity.as_deref().into());
            }
            table.push(&cell.params, [arm.name.as_str()], values);
            embolden_the_best(&mut table, columns, cell, figures, row);
        }
    }
    table.table()
}

/// In the table's last row, which is that of `row`. Nothing is bold where all methods are level.
fn embolden_the_best(
    table: &mut SweepTable,
    columns: &[FigureColumn],
    cell: &CellSetup,
    figures: &CellFigures,
    row: &FigureRow,
) {
    for column in columns {
        let Some(higher_is_better) = column.higher_is_better(cell) else { continue };
        table.set_direction(&column.title, higher_is_better);
        let merit_of = |row| merit(column.figure(cell, row), higher_is_better);
        let beats_one = figures.overall().any(|other| merit_of(other) < merit_of(row));
        let is_beaten = figures.overall().any(|other| merit_of(other) > merit_of(row));
        if beats_one && !is_beaten && !cell.has_uneven_rows() {
            table.embolden(&[&column.title]);
        }
    }
}

/// The listed metrics alone, with the methods in the experiment's order.
fn for_a_paper(input: &ReportInput) -> Table {
    let columns = input.shown_columns();
    let caption =
        "This table has all metrics, with 95% confidence intervals. The best figure is bold.";
    let titles = columns.iter().flat_map(FigureColumn::titles);
    let mut table = SweepTable::new(input.setup, "results", caption, &["method"], titles);
    for (cell, figures) in input.cells() {
        for row in figures.overall() {
            table.push(
                &cell.params,
                [cell.arms[row.arm].name.as_str()],
                figure_cells(&columns, cell, row),
            );
            embolden_the_best(&mut table, &columns, cell, figures, row);
        }
    }
    table.file()
}

/// What each metric means, in the words of its declaration.
fn definitions(setup: &Setup) -> Vec<String> {
    let mut definitions = Vec::new();
    for cell in &setup.cells {
        let listed = cell.metrics.iter().filter(|metric| metric.is_listed);
        let claimed = cell.claims.iter().map(|claim| &cell.metrics[claim.metric]);
        for metric in listed.chain(claimed) {
            let direction = match metric.higher_is_better {
                // The standard metrics say so themselves.
                _ if metric.description.ends_with(" is better.") => "",
                Some(true) => " Higher is better.",
                Some(false) => " Lower is better.",
                None => "",
            };
            let description = match metric.description.as_str() {
                "" => "To describe this metric here, write a comment starting with ## above it.",
                description => description,
            };
            let definition = format!("{}: {description}{direction}", metric.name);
            if !definitions.contains(&definition) {
                definitions.push(definition);
            }
        }
    }
    definitions
}

pub fn section(input: &ReportInput, tables: &[Table]) -> Section {
    let mut blocks: Vec<_> = tables.iter().cloned().map(Block::Table).collect();
    let counting = if input.setup.cells.iter().all(|cell| cell.has_episodes) {
        "The column n counts the episodes that all methods finished. If a metric has a value for \
         fewer episodes, the column beside it gives that count."
    } else {
        "The column n counts a method's results on the tasks that all methods finished, over all \
         seeds. If a metric has a value for fewer results, the column beside it gives that \
         count. Seeds are repeats of the same tasks, so they never count as more tasks in a \
         confidence interval or a test. Fidelity says how closely a method follows its published \
         source; the section Methods has the details."
    };
    blocks.push(Block::Paragraph(format!(
        "The best figure is bold, whether or not its lead is statistically significant. {counting}"
    )));
    blocks.push(Block::List(definitions(input.setup)));
    blocks.extend(charts::accuracies(input));
    blocks.extend(charts::long_series(input));
    blocks.push(Block::Table(for_a_paper(input)));
    blocks.push(Block::Table(every_figure(input)));
    Section::new("Leaderboard", "", blocks)
}

fn every_figure(input: &ReportInput) -> Table {
    let caption =
        "This table has every figure over all seeds, and how many results each one left out.";
    let titles = ["value", "n", "left_out", "failed", "better", "fidelity", "no_interval"];
    let mut table =
        SweepTable::new(input.setup, "metrics", caption, &["method", "dataset", "metric"], titles);
    for (cell, figures) in input.cells() {
        for row in figures.rows.iter().filter(|row| row.seed.is_none()) {
            let arm = &cell.arms[row.arm];
            for (index, (metric, figure)) in cell.metrics.iter().zip(&row.figures).enumerate() {
                // Every report measures accuracy, which a game does not have.
                if cell.has_episodes && !metric.is_listed && figure.estimates.is_empty() {
                    continue;
                }
                let better = metric
                    .higher_is_better
                    .map(|is_higher| if is_higher { "higher" } else { "lower" });
                for element in 0..figure.estimates.len().max(1) {
                    let title = if figure.is_series {
                        format!("{}_{element}", metric.name)
                    } else {
                        metric.name.clone()
                    };
                    let values = [
                        figure.element(element).into(),
                        row.results_with(index).into(),
                        figure.left_out.into(),
                        row.failed.into(),
                        better.into(),
                        arm.fidelity.as_deref().into(),
                        figure.no_interval.as_deref().into(),
                    ];
                    table.push(
                        &cell.params,
                        [&arm.name, figures.dataset_name(row), &title],
                        values,
                    );
                }
            }
        }
    }
    table.file()
}

pub fn by_dataset(input: &ReportInput) -> Section {
    let mut datasets: Vec<&str> = Vec::new();
    for dataset in input.figures.cells.iter().flat_map(|figures| &figures.datasets) {
        if !datasets.contains(&dataset.as_str()) {
            datasets.push(dataset);
        }
    }
    let mut blocks = Vec::new();
    if datasets.len() > 1 {
        for some in datasets.chunks(FIGURES_ACROSS) {
            blocks.push(Block::Table(accuracy_on(input, some)));
        }
    }
    Section::new("By dataset", "", blocks)
}

fn accuracy_on(input: &ReportInput, datasets: &[&str]) -> Table {
    let titles = datasets.iter().chain(&["failed"]);
    let mut table = SweepTable::new(
        input.setup,
        "by_dataset",
        "This is the accuracy on each dataset.",
        &["method"],
        titles,
    );
    for (cell, figures) in input.cells() {
        for arm in ranked_by_accuracy(cell, figures).into_iter().map(|row| row.arm) {
            let row_about = |name: &&str| {
                let dataset = figures.datasets.iter().position(|known| known == name)?;
                let mut own = figures.rows.iter().filter(|row| row.arm == arm);
                own.find(|row| row.seed.is_none() && row.dataset == Some(dataset))
            };
            let rows: Vec<_> = datasets.iter().map(row_about).collect();
            let mut values: Vec<TableCell> =
                rows.iter().map(|row| row.map(|row| row.accuracy(cell)).into()).collect();
            let failed: usize = rows.iter().flatten().map(|row| row.failed).sum();
            values.push(failed.into());
            table.push(&cell.params, [cell.arms[arm].name.as_str()], values);
        }
    }
    table.table()
}
