//! `aggregate_metrics.csv`, and the columns that metrics become.

use super::results::Results;
use crate::language::plan::Cell;
use crate::measure::{Line, Summary};
use crate::record::{Estimate, Table, TableCell};
use crate::report::SweepTable;

/// A listed metric, or one element of a series.
pub struct Column {
    pub title: String,
    name: String,
    element: usize,
    pub is_series: bool,
}

impl Column {
    pub fn higher_is_better(&self, cell: &Cell) -> Option<bool> {
        cell.metrics.iter().find(|measure| measure.name == self.name)?.higher_is_better
    }

    pub fn of(&self, cell: &Cell, line: &Line) -> Estimate {
        let measure = cell.metrics.iter().position(|measure| measure.name == self.name);
        measure.map_or(f64::NAN.into(), |measure| line.figures[measure].element(self.element))
    }
}

pub fn columns(results: &Results) -> Vec<Column> {
    let mut lengths: Vec<(&String, Option<usize>)> = Vec::new();
    for (cell, summary) in results.summaries() {
        for (index, measure) in cell.metrics.iter().enumerate().filter(|(_, it)| it.is_listed) {
            let series = summary.overall().map(|it| &it.figures[index]).filter(|it| it.is_series);
            let length = series.map(|figure| figure.estimates.len()).max();
            match lengths.iter_mut().find(|(name, _)| **name == measure.name) {
                Some((_, longest)) => *longest = length.max(*longest),
                None => lengths.push((&measure.name, length)),
            }
        }
    }
    let elements = lengths.into_iter().flat_map(|(name, length)| {
        (0..length.unwrap_or(1)).map(move |element| Column {
            title: if length.is_some() { format!("{name}_{element}") } else { name.clone() },
            name: name.clone(),
            element,
            is_series: length.is_some(),
        })
    });
    elements.collect()
}

pub fn dataset_name<'a>(summary: &'a Summary, line: &Line) -> &'a str {
    match line.dataset.map(|dataset| &*summary.datasets[dataset]) {
        Some("all") => "all (the dataset)",
        name => name.unwrap_or("all"),
    }
}

pub fn table(results: &Results) -> Table {
    let (columns, is_simulated) = (columns(results), results.study.is_simulated());
    let titles = ["n", "failed"].into_iter().chain(columns.iter().map(|column| &*column.title));
    let titles = titles.chain(["fidelity"]).chain(is_simulated.then_some("simulated"));
    let mut rows = SweepTable::new(results.study, ("", ""), &["method", "dataset", "seed"], titles);
    for (cell, summary) in results.summaries() {
        let mut lines: Vec<_> =
            summary.lines.iter().filter_map(|it| Some((it.seed?, it))).collect();
        lines.sort_by_key(|(seed, it)| (*seed, it.arm, it.dataset.unwrap_or(usize::MAX)));
        for (seed, line) in lines {
            let (arm, seed) = (&cell.arms[line.arm], cell.seeds[seed] as i64);
            let keys =
                [(&*arm.name).into(), dataset_name(summary, line).into(), TableCell::Integer(seed)];
            let mut values = vec![line.decided.into(), line.failed.into()];
            values.extend(columns.iter().map(|column| TableCell::from(column.of(cell, line))));
            values.push(arm.fidelity(&cell.globals).into());
            values.extend(is_simulated.then(|| arm.is_simulated().to_string().into()));
            rows.push(cell, keys, values);
        }
    }
    rows.table()
}
