//! An experiment with every value known.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Serialize;

use super::datasets::Script;
use super::programs::Fingerprints;
use super::resolve::StudyOrigin;
use super::worst_case::FitBounds;
use super::{Arm, FitPlan, Grader, PlannedCost, Recording, Scan};
use crate::data::{TaskRow, TasksBySeed};
use crate::language::compile::Program;
use crate::language::eval::Globals;
use crate::language::value::{Behaviour, Closure, Model, Name, Setting, Value};
use crate::record::{
    Claim, Dataset, InjectionPosition, MetricSetup, Params, Positions, Setup, Shard, TaskBlocks,
    Trial, TrialGrid, params_label, qualified,
};

pub struct Study {
    pub program: Arc<Program>,
    pub cells: Vec<Cell>,
    /// Those that its cells need, each after those that it uses.
    pub fits: Vec<Arc<FitPlan>>,
    pub(super) origin: StudyOrigin,
    /// The same as plain data, which a run stores. It also lists the trials.
    pub setup: Setup,
    /// Each different `data` of the cells.
    pub datasets: Vec<Dataset>,
    pub budget: StudyBudget,
    /// The replies of each `scripted` model, by path.
    pub scripts: HashMap<String, Script>,
    pub fingerprints: Fingerprints,
    /// The files for its prompts that are hidden or outside the project. Only the disk can tell,
    /// so whoever loads the study fills this in.
    pub private_files: Vec<String>,
}

/// One combination of the swept values.
pub struct Cell {
    pub globals: Arc<Globals>,
    pub params: Params,
    pub fits: Vec<Arc<FitPlan>>,
    /// What is known of the fits that have no value yet. `globals` has a stand-in for each.
    pub(super) fit_bounds: Arc<FitBounds>,
    /// With their options in the file's order.
    pub tasks: Arc<[TaskRow]>,
    pub tasks_by_seed: TasksBySeed,
    pub seeds: Vec<u64>,
    /// Whether it has one scenario, of which each seed is an episode.
    pub has_episodes: bool,
    pub arms: Vec<Arm>,
    pub metrics: Vec<CellMetric>,
    pub grader: Option<Grader>,
    pub scans: Vec<Scan>,
    /// Whether a listed metric, a claim or an analysis needs the grader to see every message's answer.
    pub grades_messages: bool,
    pub cluster: Option<String>,
    /// The metadata that results are broken down by.
    pub by: Vec<String>,
    pub inject: Option<InjectionPosition>,
    /// The experiment's reason for letting its agents get at the right answers.
    pub shows_gold: Option<String>,
    /// The ways by which they were found to, in words.
    pub gold_leaks: Vec<String>,
    /// How a report calls some of the arms, by their names.
    pub labels: Vec<(Name, String)>,
    pub analyses: Vec<Arc<Setting>>,
    pub claims: Vec<Claim>,
    /// Those about a row that `--method` leaves out.
    pub claims_left_out: Vec<String>,
    /// With `stop: "settled"`.
    pub blocks: Option<TaskBlocks>,
    /// What the standard library declares for a built-in, by the built-in's name.
    pub defaults: Vec<(Name, Value)>,
}

/// A metric with its arguments.
pub struct CellMetric {
    pub closure: Arc<Closure>,
    /// Whether it asks if the answers of single messages are right.
    pub grades_messages: bool,
    pub setup: MetricSetup,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct StudyBudget {
    pub calls: Option<u64>,
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

impl Study {
    /// The positions of a cell's tasks that fall to this shard, if the run does not stop early.
    pub fn planned_tasks(&self, cell: &Cell) -> Positions {
        cell.grid(self.setup.shard).tasks
    }

    /// The same for its seeds.
    pub fn planned_seeds(&self, cell: &Cell) -> Positions {
        cell.grid(self.setup.shard).seeds
    }

    pub fn locate(&self, trial: Trial) -> (&Cell, &Arm, &TaskRow) {
        let cell = &self.cells[trial.cell];
        (cell, &cell.arms[trial.arm], cell.row(trial.seed, trial.task))
    }

    /// Those of all cells.
    pub fn arms(&self) -> impl Iterator<Item = &Arm> {
        self.cells.iter().flat_map(|cell| &cell.arms)
    }

    /// Those of its recorded rows.
    pub fn recordings(&self) -> impl Iterator<Item = &Recording> {
        self.arms().filter_map(|arm| arm.recording.as_deref())
    }

    /// Its cells, and those that its fits run in.
    pub fn cells_and_fits(&self) -> impl Iterator<Item = &Cell> + Clone {
        self.cells.iter().chain(self.fits.iter().map(|fit| &fit.cell))
    }

    /// Whether it has fits that are yet to be worked out.
    pub fn awaits_fits(&self) -> bool {
        !self.fits.is_empty() && self.setup.fits.is_empty()
    }

    /// The most that working out its fits can cost. A shard takes them from the cache.
    pub fn worst_case_of_fits(&self) -> PlannedCost {
        let fits = self.fits.iter().filter(|_| self.setup.shard.is_none());
        fits.fold(PlannedCost::default(), |sum, fit| sum + fit.worst())
    }

    /// Each model once.
    pub fn models(&self) -> Vec<&Arc<Model>> {
        let mut addresses = HashSet::new();
        let mut descriptions = HashSet::new();
        let mut models = Vec::new();
        for cell in self.cells_and_fits() {
            for model in cell.arms.iter().flat_map(|arm| &arm.models).chain(cell.judging_models()) {
                // A model holds floats, so it is hashed as text. A sweep may have thousands.
                if addresses.insert(Arc::as_ptr(model)) && descriptions.insert(format!("{model:?}"))
                {
                    models.push(model);
                }
            }
        }
        models
    }

    /// Whether two of its models have one name and address, but other headers.
    pub fn has_models_told_apart_by_headers(&self) -> bool {
        let mut headers_by_model = HashMap::new();
        self.models().into_iter().any(|model| {
            let Behaviour::Remote(endpoint) = &model.behaviour else { return false };
            let first =
                headers_by_model.entry((&model.name, &endpoint.url)).or_insert(&endpoint.headers);
            **first != endpoint.headers
        })
    }

    /// The most that the study can cost if nothing is shared or cached.
    pub fn worst_case(&self) -> PlannedCost {
        self.arms().fold(self.worst_case_of_fits(), |sum, arm| sum + (arm.worst + arm.worst_extra))
    }

    /// This shard's part of the budget, by its number of trials. The parts add up to what the fits
    /// have left of the whole.
    pub fn share_of_budget(&self) -> StudyBudget {
        let Some(Shard { index, count }) = self.setup.shard else { return self.budget };
        let trials_before = |shard: usize| {
            let mut trials = 0;
            for cell in &self.setup.cells {
                let all_cases = cell.case_count();
                let cases = all_cases / count * shard + shard.min(all_cases % count);
                trials += cell.repeat_count() * cell.arms.len() * cases;
            }
            trials as u128
        };
        let start = trials_before(index);
        let end = trials_before(index + 1);
        let all = trials_before(count);
        let part =
            |whole: u64| (u128::from(whole) * end / all - u128::from(whole) * start / all) as u64;
        let fits = self.setup.bill_of_fits();
        let tokens = fits.input_tokens.saturating_add(fits.output_tokens);
        let part_of_usd = |left: f64| left.max(0.0) * (end - start) as f64 / all as f64;
        StudyBudget {
            calls: self.budget.calls.map(|whole| part(whole.saturating_sub(fits.calls as u64))),
            tokens: self.budget.tokens.map(|whole| part(whole.saturating_sub(tokens))),
            usd: self.budget.usd.map(|whole| part_of_usd(whole - fits.usd)),
        }
    }

    /// Tokens and dollars are only estimated, so a limit on either may always be reached.
    pub fn may_reach_budget(&self) -> bool {
        let StudyBudget { calls, tokens, usd } = self.budget;
        tokens.is_some()
            || usd.is_some()
            || calls.is_some_and(|most| self.worst_case().calls > most as f64)
    }

    /// Whether any trial may call a real model or a program.
    pub fn calls_out(&self) -> bool {
        self.cells_and_fits().any(|cell| cell.arms.iter().any(|arm| cell.calls_out(arm)))
    }

    pub fn is_simulated(&self) -> bool {
        self.setup.is_simulated()
    }
}

impl Cell {
    /// With no rows, and no setting.
    pub(super) fn new(globals: Arc<Globals>, tasks: Arc<[TaskRow]>, seeds: Vec<u64>) -> Self {
        Self {
            globals,
            params: Params::new(),
            fits: Vec::new(),
            fit_bounds: Arc::default(),
            tasks,
            tasks_by_seed: TasksBySeed::default(),
            seeds,
            has_episodes: false,
            arms: Vec::new(),
            metrics: Vec::new(),
            grader: None,
            scans: Default::default(),
            grades_messages: false,
            cluster: None,
            by: Vec::new(),
            inject: None,
            shows_gold: None,
            gold_leaks: Vec::new(),
            labels: Vec::new(),
            analyses: Vec::new(),
            claims: Vec::new(),
            claims_left_out: Vec::new(),
            blocks: None,
            defaults: Vec::new(),
        }
    }

    /// The seeds and tasks that fall to a shard, if the run does not stop early.
    pub fn grid(&self, shard: Option<Shard>) -> TrialGrid {
        let cases = if self.has_episodes { self.seeds.len() } else { self.tasks.len() };
        TrialGrid::of(Shard::positions(shard, cases), self.has_episodes, self.seeds.len())
    }

    pub fn has_gold(&self) -> bool {
        self.tasks.iter().any(|row| row.gold.answer.is_some())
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

    pub fn grading_model(&self) -> Option<&Arc<Model>> {
        self.grader.as_ref()?.model()
    }

    /// Those of its grader and its scans.
    pub fn judging_models(&self) -> impl Iterator<Item = &Arc<Model>> {
        self.grading_model().into_iter().chain(self.scans.iter().map(|scan| &scan.model))
    }

    /// Whether its grader, and not the gold alone, says which answers to a task are right.
    pub fn is_up_to_grader(&self, row: &TaskRow) -> bool {
        let program = &self.globals.program;
        self.grader
            .as_ref()
            .is_some_and(|grader| grader.applies_to(row) && grader.gives_verdicts(program))
    }

    /// Whether a trial of `arm` may call a real model or a program.
    pub fn calls_out(&self, arm: &Arm) -> bool {
        arm.models.iter().chain(self.judging_models()).any(|model| model.is_real())
            || matches!(self.grader, Some(Grader::UnitTests { .. }))
    }

    /// A field of the standard library's `NAME_defaults`.
    pub fn default_of(&self, name: &str, field: &str) -> Option<&Value> {
        let (_, defaults) = self.defaults.iter().find(|(known, _)| **known == *name)?;
        defaults.get(field)
    }

    pub fn arm_named(&self, name: &str) -> Option<usize> {
        self.arms.iter().position(|arm| *arm.name == *name)
    }
}
