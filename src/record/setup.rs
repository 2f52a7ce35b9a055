//! What a run is about, as plain data: its cells, methods, tasks, metrics, claims and models. It is
//! all that a reader of the run needs to know of the experiment.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::{
    Claim, FitSetup, Positions, ScanSetup, SettingSummary, Shard, StatedClaim, TaskBlocks,
    TrialGrid, is_default,
};
use crate::data::{TaskRow, TasksBySeed, plain_text};
use crate::stats::Interval;

/// One result's place in its run. Results are in the order of these fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Trial {
    pub cell: usize,
    pub seed: usize,
    /// Formats 1 and 2 and their scored traces have the other name.
    #[serde(alias = "entrant")]
    pub arm: usize,
    pub task: usize,
}

/// The value of each swept `param`.
pub type Params = Map<String, Json>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Setup {
    pub name: String,
    pub description: String,
    /// There is at least one, and all have the same methods and swept params.
    pub cells: Vec<Arc<CellSetup>>,
    pub shard: Option<Shard>,
    pub models: Vec<ModelSetup>,
    /// In the order of each cell's claims.
    pub claims: Vec<StatedClaim>,
    /// What a reader must know of the design, such as that agents can get at the gold.
    pub notices: Vec<String>,
    /// Those about its source and its data, a line each.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The user's programs that it starts, in words.
    pub programs: Vec<String>,
    /// Everything else that results depend on, by name, for saying how two runs differ.
    pub settings: BTreeMap<String, SettingSummary>,
    /// A digest of each listed metric, by name, for telling two of one name apart.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metric_digests: BTreeMap<String, SettingSummary>,
    /// Empty until they are worked out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fits: Vec<FitSetup>,
}

/// One combination of the swept values.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CellSetup {
    pub params: Params,
    pub seeds: Vec<u64>,
    /// Those of all shards. They are stored apart, since cells share them.
    #[serde(skip)]
    pub tasks: Arc<[TaskRow]>,
    #[serde(skip)]
    pub tasks_by_seed: TasksBySeed,
    pub arms: Vec<ArmSetup>,
    pub metrics: Vec<MetricSetup>,
    pub claims: Vec<Claim>,
    /// The claims about a method that `--method` left out.
    pub claims_left_out: Vec<String>,
    /// The metadata by which tasks are not independent.
    pub cluster: Option<String>,
    /// The metadata that results are broken down by.
    pub by: Vec<String>,
    pub has_grader: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scans: Vec<ScanSetup>,
    /// Whether it has one scenario, of which each seed is an episode. Its *cases*, which are what is
    /// counted, resampled and dealt to shards, are then its seeds. Otherwise they are its tasks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_episodes: bool,
    /// With `stop`.
    pub blocks: Option<TaskBlocks>,
    /// Whether it is of a run of format 1 or 2. There a row about one seed has all of its method's own
    /// results, and a confidence that was not stated is stored as 0.5.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_of_earlier_format: bool,
}

/// One entry of `methods`: a method with its arguments and its agents.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ArmSetup {
    pub name: String,
    /// How a report calls it, if not by its name.
    pub label: Option<String>,
    /// The method with its arguments.
    pub call: String,
    /// Each parameter of the method with its value, and `through` for each exposure around it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<(String, String)>,
    pub description: String,
    pub fidelity: Option<String>,
    pub source: Option<String>,
    pub deviations: Option<String>,
    pub agents: Vec<Arc<str>>,
    pub is_simulated: bool,
    /// The name of the file, if its transcripts were made by another tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded_in: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct MetricSetup {
    pub name: String,
    pub description: String,
    /// Whether the experiment lists it, rather than only the report or a claim needing it.
    pub is_listed: bool,
    /// Its name among `report_metrics` of `std.metrics`, if it is one of those.
    pub report_name: Option<String>,
    pub higher_is_better: Option<bool>,
    /// Whether it is the plain mean of its values.
    pub is_mean: bool,
    /// Where the metric says that it lies.
    pub range: Option<Interval>,
    /// Whether the records lack its values, so that only its figures are known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_unrecorded: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ModelSetup {
    pub name: String,
    pub origin: ModelOrigin,
    /// What it is, in phrases. Its address is left out, since a report travels.
    pub description: Vec<String>,
    /// How it is asked, in phrases; empty for a model that only grades.
    pub reply_style: Vec<String>,
    /// Its repairs and its price, in phrases.
    pub terms: Vec<String>,
    pub is_grader: bool,
    /// An agent or an ask may depart from these two.
    pub temperature: Option<f64>,
    pub max_tokens: u32,
    /// Whether it always samples at its server's own temperature.
    pub omits_temperature: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelOrigin {
    #[default]
    Server,
    Program,
    Simulated,
    Scripted,
}

impl ModelOrigin {
    /// Whether its replies come from outside, and so are cached and stored.
    pub fn is_real(self) -> bool {
        matches!(self, Self::Server | Self::Program)
    }
}

impl Setup {
    /// What is the same in all cells can be read from this one.
    pub fn first_cell(&self) -> &CellSetup {
        &self.cells[0]
    }

    /// The trials of this shard, in order.
    pub fn trials(&self) -> impl Iterator<Item = Trial> {
        self.trials_on(|_, cell| self.cases(cell)).filter(|trial| {
            let cell = &self.cells[trial.cell];
            cell.case_of(*trial) < cell.cases_of_arm(trial.arm)
        })
    }

    /// The trials of every arm on some of each cell's cases, in order. `cases_of` is given the cell
    /// with its position.
    pub fn trials_on(
        &self,
        cases_of: impl Fn(usize, &CellSetup) -> Positions,
    ) -> impl Iterator<Item = Trial> {
        self.cells.iter().enumerate().flat_map(move |(cell, setup)| {
            let grid = TrialGrid::of(cases_of(cell, setup), setup.has_episodes, setup.seeds.len());
            let arms = 0..setup.arms.len();
            let groups = grid.seeds.flat_map(move |seed| arms.clone().map(move |arm| (seed, arm)));
            groups.flat_map(move |(seed, arm)| {
                grid.tasks.clone().map(move |task| Trial { cell, seed, arm, task })
            })
        })
    }

    /// The positions of a cell's cases that any of its arms is run on.
    pub fn cases(&self, cell: &CellSetup) -> Positions {
        let longest = (0..cell.arms.len()).map(|arm| cell.cases_of_arm(arm)).max();
        Shard::positions(self.shard, longest.unwrap_or(0))
    }

    /// The positions of a cell's tasks that are run.
    pub fn tasks(&self, cell: &CellSetup) -> Positions {
        TrialGrid::of(self.cases(cell), cell.has_episodes, cell.seeds.len()).tasks
    }

    pub fn trial_count(&self) -> usize {
        let mut trials = 0;
        for cell in &self.cells {
            for arm in 0..cell.arms.len() {
                let cases = Shard::positions(self.shard, cell.cases_of_arm(arm));
                trials += cell.repeat_count() * cases.len();
            }
        }
        trials
    }

    pub fn has_trial(&self, trial: Trial) -> bool {
        let Some(cell) = self.cells.get(trial.cell) else { return false };
        let case = cell.case_of(trial);
        trial.seed < cell.seeds.len()
            && trial.arm < cell.arms.len()
            && trial.task < cell.tasks.len()
            && case < cell.cases_of_arm(trial.arm)
            && self.shard.is_none_or(|shard| case % shard.count == shard.index)
    }

    /// What its figures count: `episode` if every cell has those, or else `task`.
    pub fn case_noun(&self) -> &'static str {
        if self.cells.iter().all(|cell| cell.has_episodes) { "episode" } else { "task" }
    }

    pub fn locate(&self, trial: Trial) -> (&CellSetup, &ArmSetup, &TaskRow) {
        let cell = &self.cells[trial.cell];
        (cell, &cell.arms[trial.arm], cell.row(trial.seed, trial.task))
    }

    /// As in "debate (rounds=2) on task q1 of gsm8k, seed 42".
    pub fn result_name(&self, trial: Trial) -> String {
        let (cell, arm, row) = self.locate(trial);
        let method = cell.qualify(&arm.name);
        let seed = cell.seeds[trial.seed];
        if cell.has_episodes {
            return format!("{method} in the episode of seed {seed}");
        }
        format!("{method} on task {} of {}, seed {seed}", row.task.id, row.task.dataset)
    }

    /// Each different list of tasks that its cells have.
    pub fn task_lists(&self) -> Vec<&Arc<[TaskRow]>> {
        let mut known = HashSet::new();
        let lists = self.cells.iter().map(|cell| &cell.tasks);
        lists.filter(|tasks| known.insert(tasks.as_ptr())).collect()
    }

    pub fn all_tasks(&self) -> impl Iterator<Item = &TaskRow> {
        self.task_lists().into_iter().flat_map(|tasks| tasks.iter())
    }

    pub fn may_stop_early(&self) -> bool {
        self.cells.iter().any(|cell| cell.blocks.is_some())
    }

    /// By cell and arm, the cases that a run with `stop` took. `None` until that is known.
    pub fn cases_taken(&self) -> Option<Vec<Vec<usize>>> {
        self.cells.iter().map(|cell| cell.blocks.as_ref()?.taken.get().cloned()).collect()
    }

    /// From now on it has only the trials on these cases.
    pub fn stop_after(&self, cases_taken: Vec<Vec<usize>>) {
        for (cell, taken) in self.cells.iter().zip(cases_taken) {
            if let Some(blocks) = &cell.blocks {
                blocks.taken.get_or_init(|| taken);
            }
        }
    }

    /// Whether `stop` ended its rows at different points. Their figures then cannot be ranked, since
    /// one row may have had easier tasks.
    pub fn has_uneven_rows(&self) -> bool {
        let taken = self.cases_taken().unwrap_or_default().concat();
        self.has_stopped_early() && taken.windows(2).any(|pair| pair[0] != pair[1])
    }

    /// Whether a row ended before its cases ran out.
    pub fn has_stopped_early(&self) -> bool {
        self.cells
            .iter()
            .any(|cell| (0..cell.arms.len()).any(|arm| cell.cases_of_arm(arm) < cell.case_count()))
    }

    pub fn is_simulated(&self) -> bool {
        self.models.iter().any(|model| model.origin == ModelOrigin::Simulated)
    }

    /// Whether every position in it names something. A set-up may come from a stranger.
    pub fn is_consistent(&self) -> bool {
        let Some(first) = self.cells.first() else { return false };
        let is_like_first = |cell: &CellSetup| {
            cell.arms.len() == first.arms.len()
                && cell.claims.len() == self.claims.len()
                && cell.params.keys().eq(first.params.keys())
        };
        let mut fitted_cells = self.fits.iter().flat_map(|fit| &fit.cells);
        self.shard.is_none_or(|shard| shard.index < shard.count)
            && fitted_cells.all(|cell| *cell < self.cells.len())
            && self.cells.iter().all(|cell| is_like_first(cell) && cell.is_consistent())
    }
}

impl CellSetup {
    pub fn case_count(&self) -> usize {
        if self.has_episodes { self.seeds.len() } else { self.tasks.len() }
    }

    /// An arm is run on the first so many cases. Only `stop` makes them fewer than all.
    pub fn cases_of_arm(&self, arm: usize) -> usize {
        let taken = self.blocks.as_ref().and_then(|blocks| blocks.taken.get()?.get(arm));
        taken.map_or(self.case_count(), |taken| self.case_count().min(*taken))
    }

    /// As [`Setup::has_uneven_rows`], within this cell.
    pub fn has_uneven_rows(&self) -> bool {
        (1..self.arms.len()).any(|arm| self.cases_of_arm(arm) != self.cases_of_arm(0))
    }

    /// How often each method is run on each case.
    pub fn repeat_count(&self) -> usize {
        if self.has_episodes { 1 } else { self.seeds.len() }
    }

    pub fn case_of(&self, trial: Trial) -> usize {
        if self.has_episodes { trial.seed } else { trial.task }
    }

    pub fn repeat_of(&self, trial: Trial) -> usize {
        if self.has_episodes { 0 } else { trial.seed }
    }

    /// A task as it is asked under the seed at `seed`.
    pub fn row(&self, seed: usize, task: usize) -> &TaskRow {
        self.tasks_by_seed.get(seed).map_or(&self.tasks[task], |shuffled| &shuffled[task])
    }

    /// The swept values as `p=0.2, model=small`; empty if nothing is swept.
    pub fn label(&self) -> String {
        params_label(&self.params)
    }

    /// `text`, followed by the swept values if there are any.
    pub fn qualify(&self, text: &str) -> String {
        qualified(text, &self.params)
    }

    pub fn arm_named(&self, name: &str) -> Option<usize> {
        self.arms.iter().position(|arm| arm.name == name)
    }

    pub fn metric_named(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.name == name)
    }

    /// The position of one of the metrics that every report has.
    pub fn report_metric(&self, name: &str) -> Option<usize> {
        self.metrics.iter().position(|metric| metric.report_name.as_deref() == Some(name))
    }

    fn is_consistent(&self) -> bool {
        let names_something = |claim: &Claim| {
            claim.larger.arm().max(claim.smaller.arm()) < self.arms.len()
                && claim.metric < self.metrics.len()
        };
        !self.seeds.is_empty()
            && (!self.has_episodes || self.tasks.len() == 1)
            && !self.arms.is_empty()
            && self.claims.iter().all(names_something)
            && self.blocks.as_ref().is_none_or(|blocks| blocks.covers(self.case_count()))
    }
}

pub fn params_label(params: &Params) -> String {
    let pairs = params.iter().map(|(name, value)| format!("{name}={}", plain_text(value)));
    pairs.collect::<Vec<_>>().join(", ")
}

/// `text`, followed by the swept values if there are any.
pub fn qualified(text: &str, params: &Params) -> String {
    if params.is_empty() { text.into() } else { format!("{text} ({})", params_label(params)) }
}
