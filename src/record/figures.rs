//! A run's figures. They are stored, because a metric's `overall` and an analysis need the source.
//!
//! These types are the stored format, so a new field needs a default that means "not recorded".

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::estimate::nullable;
use super::tally::RunTally;
use super::{ArmTally, CellSetup, Estimate, Section, Setup, Table, is_default};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    /// By cell and arm, how many tasks or episodes a run with `stop` took.
    pub cases_taken: Option<Vec<Vec<usize>>>,
    pub cells: Vec<CellFigures>,
    /// By cell, then claim.
    pub claims: Vec<ClaimTest>,
    /// The results by each column of `by`.
    pub breakdowns: Vec<Section>,
    /// Those of each analysis.
    pub findings: Vec<Findings>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub best_cells: Vec<BestCell>,
    pub tally: RunTally,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CellFigures {
    /// In the order in which they first appear.
    pub datasets: Vec<String>,
    /// Those about all seeds and datasets come first, in the order of the arms.
    pub rows: Vec<FigureRow>,
    pub pairs: Vec<PairedTest>,
    pub sample: SampleSize,
    /// In the order of the arms.
    pub tallies: Vec<ArmTally>,
}

/// How much independent evidence a cell's tasks hold.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct SampleSize {
    /// A question that is repeated counts once. In a cell of episodes, these are counted.
    pub questions: usize,
    /// Those of them that have a gold, and that every method finished.
    pub graded_questions: usize,
    /// Clusters, or else questions.
    pub units: usize,
    /// How many units of equal size those are worth.
    pub effective_units: f64,
}

/// One method's figures on some of its results. Rows are for comparing methods, so they have only the
/// tasks that all of them finished.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FigureRow {
    pub arm: usize,
    /// `None` for all seeds together.
    pub seed: Option<usize>,
    /// `None` for all datasets together.
    pub dataset: Option<usize>,
    /// The results that its figures are about.
    pub decided: usize,
    pub failed: usize,
    /// Results that were decided, on tasks that another method lacks.
    pub set_aside: usize,
    /// One for each metric. In a row about one seed, those that are not listed are empty.
    pub figures: Vec<Figure>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Figure {
    /// Empty if the metric has no value. A series has one for each element.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub estimates: Vec<Estimate>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_series: bool,
    /// Decided results for which the metric had no value.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: usize,
    /// Why an estimate has no interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_interval: Option<String>,
}

/// One method's figure minus another's, on the results that both have.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestedDifference {
    pub difference: Estimate,
    pub no_interval: Option<String>,
    pub tasks: usize,
    /// The name of the test.
    pub test: String,
    /// Two-sided.
    #[serde(deserialize_with = "nullable")]
    pub p: f64,
    #[serde(deserialize_with = "nullable")]
    pub holm_p: f64,
}

/// A test of accuracy, corrected for the number of pairs in its cell.
#[derive(Clone, Serialize, Deserialize)]
pub struct PairedTest {
    pub arms: [usize; 2],
    /// The results that only the first got right, and those that only the second did.
    pub wins: [usize; 2],
    pub tested: TestedDifference,
}

/// A claim's test in one cell, corrected for all claims and cells.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClaimTest {
    pub cell: usize,
    pub claim: usize,
    pub verdict: ClaimVerdict,
    /// `None` if there was nothing to compare.
    pub tested: Option<TestedDifference>,
    /// Why it was not tested, if not for too few results.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub untested: Option<String>,
    /// Names each side of which no result has a value of the metric.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_values: Option<String>,
    /// The results of its two methods that failed.
    pub failed: usize,
    /// How many tasks would settle an inconclusive claim, if the difference seen is the true one.
    pub tasks_to_settle: Option<usize>,
}

/// Where in a sweep one method did best, among cells that have the same tasks and seeds.
#[derive(Clone, Serialize, Deserialize)]
pub struct BestCell {
    pub arm: usize,
    pub metric: String,
    pub higher_is_better: bool,
    /// At least two cells with their figures, the best first.
    pub ranking: Vec<(usize, Estimate)>,
    /// The cells that a test puts behind the first. `None` if no test would hold.
    pub behind: Option<Vec<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimVerdict {
    Supported,
    Refuted,
    Inconclusive,
}

/// The chance of any false verdict among all claims and cells.
pub const ALPHA: f64 = 0.05;

/// What one analysis adds to the report.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    /// What it found, for the report's first screen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sentences: Vec<String>,
    pub sections: Vec<Section>,
    /// Printed in the terminal, after the results.
    pub headlines: Vec<Table>,
    /// More files for the run's directory: each one's name and text.
    pub files: Vec<(String, String)>,
    /// Why there is less to read than was asked for.
    pub warnings: Vec<String>,
}

impl Figures {
    pub fn failed(&self) -> usize {
        self.cells.iter().flat_map(CellFigures::overall).map(|row| row.failed).sum()
    }

    /// Whether every position in them names something of `setup`. They may come from a stranger.
    pub fn fit(&self, setup: &Setup) -> bool {
        let names_a_claim =
            |test: &ClaimTest| test.cell < setup.cells.len() && test.claim < setup.claims.len();
        let ranks_cells = |best: &BestCell| {
            let ranked = best.ranking.iter().map(|(cell, _)| cell);
            let mut cells = ranked.chain(best.behind.iter().flatten());
            best.arm < setup.first_cell().arms.len()
                && best.ranking.len() > 1
                && cells.all(|cell| *cell < setup.cells.len())
        };
        let is_plain_name = |name: &str| {
            !name.starts_with('.') && Path::new(name).file_name().is_some_and(|own| own == name)
        };
        let mut files = self.findings.iter().flat_map(|findings| &findings.files);
        self.cells.len() == setup.cells.len()
            && self.cells.iter().zip(&setup.cells).all(|(figures, cell)| figures.fit(cell))
            && self.claims.iter().all(names_a_claim)
            && self.best_cells.iter().all(ranks_cells)
            && files.all(|(name, _)| is_plain_name(name))
    }
}

impl CellFigures {
    /// Each method over all seeds and datasets, in the experiment's order.
    pub fn overall(&self) -> impl Iterator<Item = &FigureRow> + Clone {
        self.rows.iter().take_while(|row| row.seed.is_none() && row.dataset.is_none())
    }

    /// The exposures around an arm's method that changed nothing in any of its decided results.
    pub fn idle_exposures(&self, arm: usize) -> Vec<&str> {
        let Some(row) = self.overall().find(|row| row.arm == arm) else { return Vec::new() };
        let Some(tally) = self.tallies.get(arm) else { return Vec::new() };
        let decided = row.decided.saturating_add(row.set_aside);
        let always_idle = tally.idle_exposures.iter().filter(|(_, results)| **results == decided);
        always_idle.map(|(name, _)| &**name).collect()
    }

    /// As the tables call it. `all` stands for all datasets together.
    pub fn dataset_name(&self, row: &FigureRow) -> &str {
        match row.dataset.map(|dataset| self.datasets[dataset].as_str()) {
            None => "all",
            Some("all") => "all (the dataset)",
            Some(name) => name,
        }
    }

    fn fit(&self, cell: &CellSetup) -> bool {
        let arms = cell.arms.len();
        let row_fits = |row: &FigureRow| {
            row.arm < arms
                && row.seed.is_none_or(|seed| seed < cell.seeds.len())
                && row.dataset.is_none_or(|dataset| dataset < self.datasets.len())
                && row.figures.len() == cell.metrics.len()
        };
        self.tallies.len() == arms
            && self.rows.iter().all(row_fits)
            && self.pairs.iter().flat_map(|pair| pair.arms).all(|arm| arm < arms)
    }
}

impl FigureRow {
    /// The figure of one of the metrics that every report has. Not a number if there is none.
    pub fn report_figure(&self, cell: &CellSetup, name: &str) -> Estimate {
        cell.report_metric(name).map_or(f64::NAN.into(), |metric| self.figures[metric].element(0))
    }

    /// How many of its results have a value of a metric.
    pub fn results_with(&self, metric: usize) -> usize {
        self.decided.saturating_sub(self.figures[metric].left_out)
    }

    pub fn accuracy(&self, cell: &CellSetup) -> Estimate {
        self.report_figure(cell, "accuracy")
    }
}

impl Figure {
    /// Not a number if there is none.
    pub fn element(&self, index: usize) -> Estimate {
        self.estimates.get(index).copied().unwrap_or(f64::NAN.into())
    }
}

impl ClaimVerdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Supported => "supported",
            Self::Refuted => "refuted",
            Self::Inconclusive => "inconclusive",
        }
    }
}
