//! `aggregate_metrics.csv`, and the columns that metrics become.

use super::ReportInput;
use crate::record::{CellFigures, CellSetup, Estimate, FigureRow, Setup, Table, TableCell};
use crate::report::SweepTable;
use crate::report::document::{DESCRIPTIVE, SIMULATED};

/// A series with more elements than this is drawn, and tables show only a few of them.
const LONG_SERIES: usize = 8;
const ELEMENTS_SHOWN: usize = 4;

/// A listed metric, or one element of a series.
pub struct FigureColumn {
    pub title: String,
    pub metric: String,
    pub element: usize,
    pub is_series: bool,
    /// How many columns its metric has.
    pub length: usize,
    /// The title of a column for its own number of results, if that is ever less than its row's.
    count_title: Option<String>,
}

impl FigureColumn {
    /// One for each listed metric, or as many as its longest series has.
    pub fn all(setup: &Setup, cells: &[CellFigures]) -> Vec<Self> {
        let mut series_lengths: Vec<(&String, Option<usize>)> = Vec::new();
        for (cell, figures) in setup.cells.iter().zip(cells) {
            for (index, metric) in
                cell.metrics.iter().enumerate().filter(|(_, metric)| metric.is_listed)
            {
                let series = figures
                    .overall()
                    .map(|row| &row.figures[index])
                    .filter(|figure| figure.is_series);
                let length = series.map(|figure| figure.estimates.len()).max();
                match series_lengths.iter_mut().find(|(name, _)| **name == metric.name) {
                    Some((_, longest)) => *longest = length.max(*longest),
                    None => series_lengths.push((&metric.name, length)),
                }
            }
        }
        let mut columns = Vec::new();
        for (name, length) in series_lengths {
            let is_series = length.is_some();
            let has_own_count = has_fewer_results(setup, cells, name);
            let length = length.unwrap_or(1);
            for element in 0..length {
                let count_title =
                    (has_own_count && element + 1 == length).then(|| format!("{name}_n"));
                let title = if is_series { format!("{name}_{element}") } else { name.clone() };
                columns.push(Self {
                    title,
                    metric: name.clone(),
                    element,
                    is_series,
                    length,
                    count_title,
                });
            }
        }
        columns
    }

    /// With no column for its own number of results.
    pub fn without_count(self) -> Self {
        Self { count_title: None, ..self }
    }

    pub fn is_of_long_series(&self) -> bool {
        self.length > LONG_SERIES
    }

    /// Whether a table for people shows it. Of a long series, that has a few evenly spaced elements.
    pub fn is_shown(&self) -> bool {
        let element_at = |sample: usize| sample * (self.length - 1) / (ELEMENTS_SHOWN - 1);
        !self.is_of_long_series()
            || (0..ELEMENTS_SHOWN).map(element_at).any(|at| at == self.element)
    }

    /// Its own, and that of its count if it has one.
    pub fn titles(&self) -> impl Iterator<Item = &str> {
        [&self.title].into_iter().chain(&self.count_title).map(String::as_str)
    }

    /// What stands under [`Self::titles`] in a row. `show` makes a cell of the figure.
    pub fn cells(
        &self,
        cell: &CellSetup,
        row: &FigureRow,
        show: fn(Estimate) -> TableCell,
    ) -> Vec<TableCell> {
        let mut cells = vec![show(self.figure(cell, row))];
        if self.count_title.is_some() {
            let metric = cell.metric_named(&self.metric);
            cells.push(metric.map(|metric| row.results_with(metric)).into());
        }
        cells
    }

    pub fn higher_is_better(&self, cell: &CellSetup) -> Option<bool> {
        cell.metrics[cell.metric_named(&self.metric)?].higher_is_better
    }

    /// Not a number if there is none.
    pub fn figure(&self, cell: &CellSetup, row: &FigureRow) -> Estimate {
        let metric = cell.metric_named(&self.metric);
        metric.map_or(f64::NAN.into(), |metric| row.figures[metric].element(self.element))
    }
}

/// Whether any figure of a metric rests on fewer results than its row has.
fn has_fewer_results(setup: &Setup, cells: &[CellFigures], metric: &str) -> bool {
    setup.cells.iter().zip(cells).any(|(cell, figures)| {
        let Some(metric) = cell.metric_named(metric) else { return false };
        figures.rows.iter().any(|row| (1..row.decided).contains(&row.results_with(metric)))
    })
}

impl ReportInput<'_> {
    pub(super) fn figure_columns(&self) -> Vec<FigureColumn> {
        FigureColumn::all(self.setup, &self.figures.cells)
    }

    pub(super) fn shown_columns(&self) -> Vec<FigureColumn> {
        self.figure_columns().into_iter().filter(FigureColumn::is_shown).collect()
    }
}

pub fn table(input: &ReportInput) -> Table {
    let columns = input.figure_columns();
    let is_simulated = input.setup.is_simulated();
    let mut titles = vec!["n", "failed"];
    titles.extend(columns.iter().flat_map(FigureColumn::titles));
    titles.push("fidelity");
    if is_simulated {
        titles.push(SIMULATED);
    }
    let is_descriptive = input.setup.may_stop_early();
    if is_descriptive {
        titles.push(DESCRIPTIVE);
    }
    let mut table = SweepTable::new(input.setup, "", "", &["method", "dataset", "seed"], titles);
    for (cell, figures) in input.cells() {
        // Episodes are taken together, and their rows name no seed.
        let mut rows: Vec<_> =
            figures.rows.iter().filter(|row| row.seed.is_some() || cell.has_episodes).collect();
        rows.sort_by_key(|row| (row.seed, row.arm, row.dataset.unwrap_or(usize::MAX)));
        for row in rows {
            let arm = &cell.arms[row.arm];
            let seed = row
                .seed
                .map_or(TableCell::Empty, |seed| TableCell::Integer(cell.seeds[seed] as i64));
            let keys = [arm.name.as_str().into(), figures.dataset_name(row).into(), seed];
            let mut values = vec![row.decided.into(), row.failed.into()];
            values
                .extend(columns.iter().flat_map(|column| column.cells(cell, row, TableCell::from)));
            values.push(arm.fidelity.as_deref().into());
            if is_simulated {
                values.push(arm.is_simulated.to_string().into());
            }
            if is_descriptive {
                values.push("true".into());
            }
            table.push(&cell.params, keys, values);
        }
    }
    table.table()
}
