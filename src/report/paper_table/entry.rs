//! One figure of a paper's table, and the stored rows that it comes from.

use super::NamedRun;
use crate::data::{TaskRow, plain_text};
use crate::diagnostic::{Error, one_of};
use crate::record::{ArmSetup, CellFigures, CellSetup, Estimate, FigureRow, MetricSetup};
use crate::stats::sd;

pub const DATASET: &str = "dataset";
pub const RUN: &str = "run";

pub struct Entry<'a> {
    pub run: &'a NamedRun,
    pub cell_index: usize,
    pub cell: &'a CellSetup,
    figures: &'a CellFigures,
    /// Over all seeds.
    pub row: &'a FigureRow,
    /// A position among the cell's metrics.
    pub metric: usize,
    /// A position in the metric's series, or 0.
    element: usize,
    pub test: TestState,
}

#[derive(Clone, Copy)]
pub enum TestState {
    /// No test was asked for, or this is the row that others are tested against.
    Unasked,
    /// It shares too few results with that row.
    Impossible,
    Made {
        difference: Estimate,
        p: f64,
        holm_p: f64,
    },
}

impl<'a> Entry<'a> {
    /// One for each method and cell. If `by_dataset`, each dataset has its own too.
    pub fn all_of(run: &'a NamedRun, metric: &str, by_dataset: bool) -> Result<Vec<Self>, Error> {
        let mut entries = Vec::new();
        let cells = run.run.setup.cells.iter().zip(&run.run.finished_figures()?.cells);
        for (cell_index, (cell, figures)) in cells.enumerate() {
            let (metric, element) = find_metric(metric, cell, figures).map_err(|help| {
                Error::wrong(format!("{} has no figure `{metric}`", run.name)).help(help)
            })?;
            let has_row_of_all = !by_dataset || figures.datasets.len() != 1;
            let is_shown = |row: &&FigureRow| {
                row.seed.is_none()
                    && if row.dataset.is_some() { by_dataset } else { has_row_of_all }
            };
            let mut rows: Vec<_> = figures.rows.iter().filter(is_shown).collect();
            rows.sort_by_key(|row| (row.dataset.unwrap_or(usize::MAX), row.arm));
            for row in rows {
                let test = TestState::Unasked;
                entries.push(Self { run, cell_index, cell, figures, row, metric, element, test });
            }
        }
        Ok(entries)
    }

    pub fn arm(&self) -> &'a ArmSetup {
        &self.cell.arms[self.row.arm]
    }

    pub fn metric_setup(&self) -> &'a MetricSetup {
        &self.cell.metrics[self.metric]
    }

    /// Not a number if there is none.
    pub fn estimate(&self) -> Estimate {
        self.row.figures[self.metric].element(self.element)
    }

    pub fn n(&self) -> usize {
        self.row.results_with(self.metric)
    }

    /// The standard deviation of the seeds' figures. Recorded transcripts are the same under all seeds.
    pub fn spread(&self) -> Option<f64> {
        let is_of_a_seed = |row: &&FigureRow| {
            row.seed.is_some() && row.arm == self.row.arm && row.dataset == self.row.dataset
        };
        let rows = self.figures.rows.iter().filter(is_of_a_seed);
        let figures = rows.map(|row| row.figures[self.metric].element(self.element).value);
        let figures: Vec<_> = figures.filter(|figure| figure.is_finite()).collect();
        sd(&figures).filter(|_| self.arm().recorded_in.is_none())
    }

    /// Its value of a swept param, its dataset or its run; `None` for a param that its run does not sweep.
    pub fn value_of(&self, key: &str) -> Option<String> {
        match self.cell.params.get(key) {
            Some(value) => Some(plain_text(value)),
            None if key == DATASET => Some(self.figures.dataset_name(self.row).into()),
            None => (key == RUN).then(|| self.run.name.clone()),
        }
    }

    /// Whether its figure is about this task's dataset.
    pub fn covers(&self, row: &TaskRow) -> bool {
        self.row.dataset.is_none_or(|dataset| self.figures.datasets[dataset] == row.task.dataset)
    }
}

/// The metric's position and the element, as `NAME_2` names one of a series; or else what there is.
fn find_metric(
    name: &str,
    cell: &CellSetup,
    figures: &CellFigures,
) -> Result<(usize, usize), String> {
    let is_series = |metric: usize| figures.overall().any(|row| row.figures[metric].is_series);
    match cell.metric_named(name) {
        Some(metric) if is_series(metric) => {
            Err(format!("it is a series; name one element, as in `--metric {name}_0`"))
        }
        Some(metric) => Ok((metric, 0)),
        None => {
            let in_series = name.rsplit_once('_').and_then(|(series, element)| {
                let metric = cell.metric_named(series).filter(|metric| is_series(*metric))?;
                Some((metric, element.parse().ok()?))
            });
            in_series.ok_or_else(|| one_of(name, cell.metrics.iter().map(|metric| &metric.name)))
        }
    }
}
