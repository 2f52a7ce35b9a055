//! Puts the figures that a run stored in the place of those that were worked out again.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::tables::{CsvRow, CsvTable, RowsByKey, StoredTables, row_key};
use crate::record::{
    Block, CellFigures, CellSetup, ClaimVerdict, Estimate, Figure, FigureRow, Figures, Findings,
    MetricSetup, Section, Setup, Table, TestedDifference,
};
use crate::report::sections::CLAIM_TABLES;
use crate::stats::are_close;

/// The tables that a report makes by itself from figures and records, but for a number after the name.
const REPORT_TABLES: [&str; 12] = [
    "by_dataset",
    "calibration",
    "differences",
    "error_taxonomy",
    "leaderboard",
    "methods",
    "metrics",
    "paired_tests",
    "results",
    "served",
    "trouble",
    "worst_losses",
];

pub struct FigureRestorer<'a> {
    pub directory: &'a Path,
    pub tables: &'a StoredTables,
    /// Whether every result was evaluated again, with its grader and its analyses.
    pub is_all_rebuilt: bool,
}

impl FigureRestorer<'_> {
    /// Also marks each metric whose rebuilt values do not give the stored figures.
    pub fn restore(&self, setup: &mut Setup, figures: &mut Figures) {
        self.restore_each_seed(setup, figures);
        self.restore_all_seeds(setup, figures);
        self.restore_pairs(setup, figures);
        self.restore_claims(setup, figures);
        self.restore_analyses(setup, figures);
        self.add_remaining_tables(figures);
    }

    fn restore_each_seed(&self, setup: &mut Setup, figures: &mut Figures) {
        let stored_rows = self.tables.aggregate.rows_by_key(setup, &["method", "dataset", "seed"]);
        for (cell, cell_figures) in setup.cells.iter_mut().zip(&mut figures.cells) {
            let cell = Arc::make_mut(cell);
            for metric in &mut cell.metrics {
                metric.is_unrecorded = !self.is_all_rebuilt && !metric.is_listed;
            }
            for index in 0..cell_figures.rows.len() {
                let row = &cell_figures.rows[index];
                let Some(seed) = row.seed else { continue };
                let method = &cell.arms[row.arm].name;
                let dataset = cell_figures.dataset_name(row);
                let key = row_key(cell, &[method, dataset, &cell.seeds[seed].to_string()]);
                let stored_row = stored_rows.get(&key).copied();
                restore_seed_row(&mut cell_figures.rows[index], &mut cell.metrics, stored_row);
            }
            // A result's grade is stored, so a mismatch there is for `verify` to find.
            if let Some(accuracy) = cell.report_metric("accuracy") {
                cell.metrics[accuracy].is_unrecorded = false;
            }
        }
    }

    fn restore_all_seeds(&self, setup: &Setup, figures: &mut Figures) {
        let stored_rows = self.stored_rows("metrics", setup, &["method", "dataset", "metric"]);
        for (cell, cell_figures) in setup.cells.iter().zip(&mut figures.cells) {
            for index in 0..cell_figures.rows.len() {
                let row = &cell_figures.rows[index];
                if row.seed.is_none() {
                    cell_figures.rows[index] =
                        restored_overall_row(row, cell, cell_figures, &stored_rows);
                }
            }
        }
    }

    fn restore_pairs(&self, setup: &Setup, figures: &mut Figures) {
        let stored_rows = self.stored_rows("paired_tests", setup, &["method_a", "method_b"]);
        for (cell, cell_figures) in setup.cells.iter().zip(&mut figures.cells) {
            for pair in &mut cell_figures.pairs {
                let methods = pair.arms.map(|arm| cell.arms[arm].name.as_str());
                let Some(row) = stored_rows.get(&row_key(cell, &methods)) else { continue };
                pair.wins = ["only_a", "only_b"].map(|title| row.count(title).unwrap_or(0));
                pair.tested = stored_test(*row);
            }
        }
    }

    fn restore_claims(&self, setup: &Setup, figures: &mut Figures) {
        let stored_rows = self.stored_rows("claims", setup, &["claim"]);
        figures.claims.retain_mut(|test| {
            let cell = &setup.cells[test.cell];
            let claim = &cell.claims[test.claim];
            let Some(row) = stored_rows.get(&row_key(cell, &[&claim.name])) else {
                return !cell.metrics[claim.metric].is_unrecorded;
            };
            test.verdict = match row.text("verdict") {
                Some("supported") => ClaimVerdict::Supported,
                Some("refuted") => ClaimVerdict::Refuted,
                _ => ClaimVerdict::Inconclusive,
            };
            test.tested = row.number("p_holm").map(|_| stored_test(*row));
            test.tasks_to_settle = row.count("tasks_to_settle");
            true
        });
    }

    /// An analysis that does not come out as it was stored keeps only its stored tables.
    fn restore_analyses(&self, setup: &Setup, figures: &mut Figures) {
        let mut metrics = setup.cells.iter().flat_map(|cell| &cell.metrics);
        let is_trusted = self.is_all_rebuilt && !metrics.any(|metric| metric.is_unrecorded);
        let is_table_as_stored = |table: &Table| {
            let Some(stored) = self.tables.get(&table.name) else {
                // A bundle has no tables to compare with.
                return is_trusted && self.tables.others.is_empty();
            };
            let rebuilt = CsvTable::parse(table.csv().as_bytes());
            rebuilt.is_ok_and(|rebuilt| stored.agrees_with(&rebuilt))
        };
        let is_as_stored = |section: &Section| section.tables().all(is_table_as_stored);
        figures.breakdowns.retain(is_as_stored);
        figures.findings.retain(|findings| findings.sections.iter().all(is_as_stored));
        for (name, text) in figures.findings.iter_mut().flat_map(|findings| &mut findings.files) {
            if let Ok(stored) = fs::read_to_string(self.directory.join(&*name)) {
                *text = stored;
            }
        }
    }

    /// Shows the stored tables that no other part of the report has.
    fn add_remaining_tables(&self, figures: &mut Figures) {
        let of_analyses = figures.findings.iter().flat_map(|findings| &findings.sections);
        let sections = figures.breakdowns.iter().chain(of_analyses);
        let mut shown: Vec<_> =
            sections.flat_map(Section::tables).map(|table| table.name.as_str()).collect();
        if !figures.claims.is_empty() {
            shown.extend(CLAIM_TABLES);
        }

        let mut remaining = Vec::new();
        for (name, table) in &self.tables.others {
            let without_number = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
            let is_made_by_report = REPORT_TABLES.contains(&without_number.trim_end_matches('_'));
            if !is_made_by_report && !shown.contains(&name.as_str()) {
                let caption = format!("{name}, as the run stored it.");
                remaining.push(Block::Table(table.to_table(name, &caption)));
            }
        }
        if !remaining.is_empty() {
            let introduction = "An earlier release made these, and they are shown as they are.";
            let section = Section::new("Stored tables", introduction, remaining);
            figures.findings.push(Findings { sections: vec![section], ..Findings::default() });
        }
    }

    /// Empty if the run has no such table.
    fn stored_rows(&self, table: &str, setup: &Setup, columns: &[&str]) -> RowsByKey<'_> {
        self.tables.get(table).map(|table| table.rows_by_key(setup, columns)).unwrap_or_default()
    }
}

/// Also marks each listed metric whose rebuilt figure is not the stored one.
fn restore_seed_row(row: &mut FigureRow, metrics: &mut [MetricSetup], stored_row: Option<CsvRow>) {
    for (metric, figure) in metrics.iter_mut().zip(&mut row.figures) {
        if !metric.is_listed {
            continue;
        }
        let stored = stored_row.map(|row| aggregate_figure(row, &metric.name)).unwrap_or_default();
        if !have_the_same_values(&stored, figure) {
            metric.is_unrecorded = true;
        }
        figure.estimates = stored.estimates;
        figure.is_series = stored.is_series;
    }
}

fn have_the_same_values(one: &Figure, other: &Figure) -> bool {
    let elements = one.estimates.len().max(other.estimates.len());
    (0..elements).all(|index| are_close(one.element(index).value, other.element(index).value))
}

/// A row about all seeds, with the figures of `tables/metrics.csv`. A bundle lacks that table, but
/// a run of one seed has the same figures in that seed's row.
fn restored_overall_row(
    row: &FigureRow,
    cell: &CellSetup,
    cell_figures: &CellFigures,
    stored_rows: &RowsByKey,
) -> FigureRow {
    let is_of_the_same_results = |other: &&FigureRow| {
        cell.seeds.len() == 1
            && other.seed.is_some()
            && other.arm == row.arm
            && other.dataset == row.dataset
            && other.decided == row.decided
    };
    let row_of_only_seed = cell_figures.rows.iter().find(is_of_the_same_results);
    let method = &cell.arms[row.arm].name;
    let dataset = cell_figures.dataset_name(row);
    let stored_row =
        |title: &str| stored_rows.get(&row_key(cell, &[method, dataset, title])).copied();

    let mut restored = row.clone();
    for (index, metric) in cell.metrics.iter().enumerate() {
        let single = stored_row(&metric.name);
        let elements: Vec<_> = match single {
            Some(single) => vec![single],
            None => (0..)
                .map_while(|element| stored_row(&format!("{}_{element}", metric.name)))
                .collect(),
        };
        let figure = &mut restored.figures[index];
        if let Some(first) = elements.first() {
            *figure = overall_figure(&elements, single.is_none());
            restored.decided = first.count("n").unwrap_or(0) + figure.left_out;
        } else if let Some(of_seed) = row_of_only_seed
            && metric.is_listed
        {
            *figure = of_seed.figures[index].clone();
        } else if metric.is_unrecorded {
            *figure = Figure::default();
        }
    }
    restored.set_aside = (row.decided + row.set_aside).saturating_sub(restored.decided);
    restored
}

/// From a row of `aggregate_metrics.csv`, which has a column for each element of a series.
fn aggregate_figure(row: CsvRow, metric: &str) -> Figure {
    if row.has(metric) {
        return figure_of(vec![row.estimate(metric)], false);
    }
    let titles =
        (0..).map(|element| format!("{metric}_{element}")).take_while(|title| row.has(title));
    figure_of(titles.map(|title| row.estimate(&title)).collect(), true)
}

/// From the rows of `tables/metrics.csv`, one for each element.
fn overall_figure(rows: &[CsvRow], is_series: bool) -> Figure {
    Figure {
        left_out: rows[0].count("left_out").unwrap_or(0),
        no_interval: rows[0].text("no_interval").map(String::from),
        ..figure_of(rows.iter().map(|row| row.estimate("value")).collect(), is_series)
    }
}

fn figure_of(mut estimates: Vec<Estimate>, is_series: bool) -> Figure {
    while estimates.pop_if(|last| last.value.is_nan()).is_some() {}
    Figure { is_series: is_series && !estimates.is_empty(), estimates, ..Figure::default() }
}

fn stored_test(row: CsvRow) -> TestedDifference {
    TestedDifference {
        difference: row.estimate("difference"),
        no_interval: row.text("no_interval").map(String::from),
        tasks: row.count("tasks").unwrap_or(0),
        test: row.text("test").unwrap_or_default().into(),
        p: row.number("p_value").unwrap_or(f64::NAN),
        holm_p: row.number("p_holm").unwrap_or(f64::NAN),
    }
}
