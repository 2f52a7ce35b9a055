//! Puts the figures that a run stored in the place of those that were worked out again.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::tables::{CsvRow, CsvTable, StoredTables, row_key};
use crate::record::{
    Block, ClaimVerdict, Estimate, Figure, FigureRow, Figures, Findings, Section, Setup,
    TestedDifference,
};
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
const CLAIM_TABLES: [&str; 2] = ["claims", "verdicts"];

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
                let key = row_key(
                    cell,
                    &[
                        &cell.arms[row.arm].name,
                        cell_figures.dataset_name(row),
                        &cell.seeds[seed].to_string(),
                    ],
                );
                let of_metrics = cell.metrics.iter_mut().zip(&mut cell_figures.rows[index].figures);
                for (metric, figure) in of_metrics.filter(|(metric, _)| metric.is_listed) {
                    let stored = stored_rows
                        .get(&key)
                        .map(|row| aggregate_figure(*row, &metric.name))
                        .unwrap_or_default();
                    let elements = 0..stored.estimates.len().max(figure.estimates.len());
                    metric.is_unrecorded |= !elements
                        .into_iter()
                        .all(|at| are_close(stored.element(at).value, figure.element(at).value));
                    *figure = Figure {
                        estimates: stored.estimates,
                        is_series: stored.is_series,
                        ..figure.clone()
                    };
                }
            }
            // A result's grade is stored, so a mismatch there is for `verify` to find.
            if let Some(accuracy) = cell.report_metric("accuracy") {
                cell.metrics[accuracy].is_unrecorded = false;
            }
        }
    }

    fn restore_all_seeds(&self, setup: &Setup, figures: &mut Figures) {
        let stored_rows = self
            .tables
            .get("metrics")
            .map(|table| table.rows_by_key(setup, &["method", "dataset", "metric"]));
        for (cell, cell_figures) in setup.cells.iter().zip(&mut figures.cells) {
            let before = cell_figures.clone();
            for row in cell_figures.rows.iter_mut().filter(|row| row.seed.is_none()) {
                let is_alike = |other: &&FigureRow| {
                    other.seed.is_some()
                        && (other.arm, other.dataset, other.decided)
                            == (row.arm, row.dataset, row.decided)
                };
                let of_only_seed =
                    before.rows.iter().find(is_alike).filter(|_| cell.seeds.len() == 1);
                let key = |title: &str| {
                    row_key(cell, &[&cell.arms[row.arm].name, before.dataset_name(row), title])
                };
                let mut restored = row.clone();
                for (index, metric) in cell.metrics.iter().enumerate() {
                    let stored_row = |title: &str| stored_rows.as_ref()?.get(&key(title)).copied();
                    let series = (0..)
                        .map_while(|element| stored_row(&format!("{}_{element}", metric.name)));
                    let elements: Vec<_> = stored_row(&metric.name)
                        .map_or_else(|| series.collect(), |only| vec![only]);
                    let figure = &mut restored.figures[index];
                    if let Some(first) = elements.first() {
                        *figure =
                            every_figure(&elements, first.text("metric") != Some(&metric.name));
                        restored.decided = first.count("n").unwrap_or(0) + figure.left_out;
                    } else if let Some(of_seed) = of_only_seed.filter(|_| metric.is_listed) {
                        *figure = of_seed.figures[index].clone();
                    } else if metric.is_unrecorded {
                        *figure = Figure::default();
                    }
                }
                restored.set_aside = (row.decided + row.set_aside).saturating_sub(restored.decided);
                *row = restored;
            }
        }
    }

    fn restore_pairs(&self, setup: &Setup, figures: &mut Figures) {
        let Some(table) = self.tables.get("paired_tests") else { return };
        let stored_rows = table.rows_by_key(setup, &["method_a", "method_b"]);
        for (cell, cell_figures) in setup.cells.iter().zip(&mut figures.cells) {
            for pair in &mut cell_figures.pairs {
                if let Some(row) = stored_rows
                    .get(&row_key(cell, &pair.arms.map(|arm| cell.arms[arm].name.as_str())))
                {
                    pair.wins = ["only_a", "only_b"].map(|title| row.count(title).unwrap_or(0));
                    pair.tested = stored_test(*row);
                }
            }
        }
    }

    fn restore_claims(&self, setup: &Setup, figures: &mut Figures) {
        let stored_rows = self
            .tables
            .get("claims")
            .map(|table| table.rows_by_key(setup, &["claim"]))
            .unwrap_or_default();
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
        let is_trusted = self.is_all_rebuilt
            && !setup
                .cells
                .iter()
                .flat_map(|cell| &cell.metrics)
                .any(|metric| metric.is_unrecorded);
        let is_as_stored = |section: &Section| {
            section.tables().all(|table| match self.tables.get(&table.name) {
                Some(stored) => CsvTable::parse(table.csv().as_bytes())
                    .is_ok_and(|rebuilt| stored.agrees_with(&rebuilt)),
                None => is_trusted && self.tables.others.is_empty(),
            })
        };
        figures.breakdowns.retain(is_as_stored);
        figures.findings.retain(|findings| findings.sections.iter().all(is_as_stored));
        for (name, text) in figures.findings.iter_mut().flat_map(|findings| &mut findings.files) {
            if let Ok(stored) = fs::read_to_string(self.directory.join(&*name)) {
                *text = stored;
            }
        }

        let sections = figures
            .breakdowns
            .iter()
            .chain(figures.findings.iter().flat_map(|findings| &findings.sections));
        let mut shown: Vec<_> =
            sections.flat_map(Section::tables).map(|table| table.name.clone()).collect();
        shown.extend(REPORT_TABLES.map(String::from));
        if !figures.claims.is_empty() {
            shown.extend(CLAIM_TABLES.map(String::from));
        }
        let mut others = Vec::new();
        for (name, table) in &self.tables.others {
            let stem =
                name.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('_');
            if !shown.contains(name) && !REPORT_TABLES.contains(&stem) {
                others.push(Block::Table(
                    table.to_table(name, &format!("{name}, as the run stored it.")),
                ));
            }
        }
        if !others.is_empty() {
            let section = Section::new(
                "Stored tables",
                "An earlier release made these, and they are shown as they are.",
                others,
            );
            figures.findings.push(Findings { sections: vec![section], ..Findings::default() });
        }
    }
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
fn every_figure(rows: &[CsvRow], is_series: bool) -> Figure {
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
