//! An experiment with every value known.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::datasets::Script;
use super::programs::Fingerprints;
use super::{Arm, Claim, Dataset, Grader, PlannedCost, Sequence};
use crate::data::TaskRow;
use crate::language::compile::Program;
use crate::language::eval::Globals;
use crate::language::value::{Closure, Model, Name, Setting, Value};
use crate::record::{InjectionPosition, Shard, StatedClaim, Trial};
use crate::stats::Interval;

pub struct Study {
    pub program: Arc<Program>,
    pub name: Name,
    pub doc: String,
    pub cells: Vec<Cell>,
    /// Each different `data` of the cells.
    pub datasets: Vec<Dataset>,
    pub budget: StudyBudget,
    pub shard: Option<Shard>,
    /// The replies of each `scripted` model, by path.
    pub scripts: HashMap<String, Script>,
    pub fingerprints: Fingerprints,
    /// The blocks that a study with `stop` took, once that is known. It then has only their tasks.
    pub stopped_after: OnceLock<usize>,
    /// Its claims before any result was seen, if a run's directory remembers them.
    pub first_claims: Option<Vec<StatedClaim>>,
}

/// One combination of the swept values.
pub struct Cell {
    pub globals: Arc<Globals>,
    pub params: serde_json::Map<String, serde_json::Value>,
    pub tasks: Arc<[TaskRow]>,
    pub seeds: Vec<u64>,
    pub arms: Vec<Arm>,
    pub metrics: Vec<CellMetric>,
    pub grader: Option<Grader>,
    pub cluster: Option<String>,
    /// The metadata that results are broken down by.
    pub by: Vec<String>,
    pub inject: Option<InjectionPosition>,
    /// The experiment's reason for letting its agents get at the right answers.
    pub shows_gold: Option<String>,
    /// How a report calls some of the arms, by their names.
    pub labels: Vec<(Name, String)>,
    /// The ways by which they were found to, in words.
    pub gold_leaks: Vec<String>,
    pub analyses: Vec<Arc<Setting>>,
    pub claims: Vec<Claim>,
    /// Those about a row that `--method` leaves out.
    pub claims_left_out: Vec<Name>,
    /// With `stop: "settled"`.
    pub sequence: Option<Sequence>,
    /// The private answers that `equal_cost` draws. The trials of the first arm ask for them.
    pub pool: Option<Arm>,
    /// What the standard library declares for a built-in, by the built-in's name.
    pub defaults: Vec<(Name, Value)>,
}

/// A metric with its arguments.
pub struct CellMetric {
    pub name: String,
    pub closure: Arc<Closure>,
    /// Whether the experiment lists it, rather than only the report or a claim needing it.
    pub is_listed: bool,
    pub is_for_report: bool,
    pub higher_is_better: Option<bool>,
    /// Whether it is the plain mean of its values.
    pub is_mean: bool,
    /// Where the metric says that it lies.
    pub range: Option<Interval>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct StudyBudget {
    pub calls: Option<u64>,
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

impl Study {
    /// The trials of this shard, in order.
    pub fn trials(&self) -> impl Iterator<Item = Trial> {
        self.trials_on(|cell| self.tasks(cell))
    }

    fn trials_on<T: Iterator<Item = usize>>(
        &self,
        tasks: impl Fn(&Cell) -> T,
    ) -> impl Iterator<Item = Trial> {
        let groups = self.cells.iter().enumerate().flat_map(|(index, cell)| {
            let rows = move |seed| (0..cell.arms.len()).map(move |row| (index, seed, row));
            (0..cell.seeds.len()).flat_map(rows)
        });
        groups.flat_map(move |(cell, seed, arm)| {
            tasks(&self.cells[cell]).map(move |task| Trial { cell, seed, arm, task })
        })
    }

    /// The positions of a cell's tasks that fall to this shard.
    pub fn tasks(&self, cell: &Cell) -> impl ExactSizeIterator<Item = usize> + use<> {
        let stop = cell.sequence.as_ref().zip(self.stopped_after.get());
        let used = stop.map_or(cell.tasks.len(), |(sequence, blocks)| sequence.tasks_in(*blocks));
        Shard::positions(self.shard, used)
    }

    /// How many those are if the study does not stop early.
    pub fn planned_tasks(&self, cell: &Cell) -> usize {
        Shard::positions(self.shard, cell.tasks.len()).len()
    }

    /// 0 unless it stops once its claims are settled.
    pub fn blocks(&self) -> usize {
        let sequences = self.cells.iter().filter_map(|cell| cell.sequence.as_ref());
        sequences.map(Sequence::blocks).max().unwrap_or(0)
    }

    /// The trials of these blocks, in the study's order.
    pub fn trials_in(&self, blocks: Range<usize>) -> impl Iterator<Item = Trial> {
        self.trials_on(move |cell| {
            let end = |blocks| cell.sequence.as_ref().map_or(0, |order| order.tasks_in(blocks));
            end(blocks.start)..end(blocks.end)
        })
    }

    pub fn locate(&self, trial: Trial) -> (&Cell, &Arm, &TaskRow) {
        let cell = &self.cells[trial.cell];
        (cell, &cell.arms[trial.arm], &cell.tasks[trial.task])
    }

    pub fn trial_count(&self) -> usize {
        self.cells
            .iter()
            .map(|cell| cell.seeds.len() * cell.arms.len() * self.tasks(cell).len())
            .sum()
    }

    /// Each model once.
    pub fn models(&self) -> Vec<&Arc<Model>> {
        let (mut held, mut described) = (HashSet::new(), HashSet::new());
        let all = self
            .cells
            .iter()
            .flat_map(|cell| cell.arms.iter().flat_map(|arm| &arm.models).chain(cell.helpers()));
        // A model holds floats, so it is hashed as text. A sweep may have thousands.
        all.filter(|model| {
            held.insert(Arc::as_ptr(model)) && described.insert(format!("{model:?}"))
        })
        .collect()
    }

    /// The most that the study can cost if nothing is shared or cached.
    pub fn worst_case(&self) -> PlannedCost {
        self.cells
            .iter()
            .flat_map(|cell| &cell.arms)
            .map(|it| it.worst + it.worst_extra)
            .fold(PlannedCost::default(), |a, b| a + b)
    }

    /// This shard's part of the budget, by its number of trials. The parts add up to the whole.
    pub fn share_of_budget(&self) -> StudyBudget {
        let Some(Shard { index, count }) = self.shard else { return self.budget };
        let trials_before = |shard: usize| {
            let tasks = |all: usize| all / count * shard + shard.min(all % count);
            let trials =
                self.cells.iter().map(|it| it.seeds.len() * it.arms.len() * tasks(it.tasks.len()));
            trials.sum::<usize>() as u128
        };
        let [start, end, all] = [index, index + 1, count].map(trials_before);
        let part =
            |whole: u64| (u128::from(whole) * end / all - u128::from(whole) * start / all) as u64;
        let StudyBudget { calls, tokens, usd } = self.budget;
        let usd = usd.map(|whole| whole * (end - start) as f64 / all as f64);
        StudyBudget { calls: calls.map(part), tokens: tokens.map(part), usd }
    }

    /// Tokens and dollars are only estimated, so a limit on either may always be reached.
    pub fn may_reach_budget(&self) -> bool {
        let StudyBudget { calls, tokens, usd } = self.budget;
        tokens.is_some()
            || usd.is_some()
            || calls.is_some_and(|it| self.worst_case().calls > it as f64)
    }

    /// Whether any trial may call a real model or a program.
    pub fn calls_out(&self) -> bool {
        self.cells.iter().any(|cell| cell.arms.iter().any(|arm| cell.calls_out(arm)))
    }

    /// Says so if agents can get at the right answers.
    pub fn gold_notice(&self) -> Option<String> {
        let doors: BTreeSet<_> = self.cells.iter().flat_map(|cell| &cell.gold_leaks).collect();
        let ways: String =
            doors.iter().map(|door| format!("; {}", door.replace('`', ""))).collect();
        match self.cells.iter().find_map(|cell| cell.shows_gold.as_ref()) {
            Some(reason) => Some(format!("This study shows gold on purpose ({reason}){ways}.")),
            None => (!doors.is_empty()).then(|| format!("Gold can reach the agents{ways}.")),
        }
    }

    pub fn is_simulated(&self) -> bool {
        self.models().iter().any(|model| model.is_simulated())
    }
}

impl Cell {
    /// A task's value in a column of `by`.
    pub fn group_of(row: &TaskRow, column: &str) -> String {
        let value =
            row.gold.metadata.get(column).filter(|value| !value.is_null()).map(Self::param_text);
        value.filter(|value| !value.is_empty()).unwrap_or_else(|| "(none)".into())
    }

    /// The swept values as `p=0.2, model=small`; empty if nothing is swept.
    pub fn label(&self) -> String {
        let pairs =
            self.params.iter().map(|(name, value)| format!("{name}={}", Self::param_text(value)));
        pairs.collect::<Vec<_>>().join(", ")
    }

    /// `text`, followed by the swept values if there are any.
    pub fn qualify(&self, text: &str) -> String {
        if self.params.is_empty() { text.into() } else { format!("{text} ({})", self.label()) }
    }

    pub fn param_text(value: &serde_json::Value) -> String {
        value.as_str().map_or_else(|| value.to_string(), str::to_owned)
    }

    pub fn grading_model(&self) -> Option<&Arc<Model>> {
        self.grader.as_ref()?.model()
    }

    /// Whether a trial of `arm` may call a real model or a program.
    pub fn calls_out(&self, arm: &Arm) -> bool {
        arm.models.iter().chain(self.helpers()).any(|model| model.is_real())
            || matches!(self.grader, Some(Grader::UnitTests { .. }))
    }

    /// The models of its grader and its analyses.
    fn helpers(&self) -> impl Iterator<Item = &Arc<Model>> {
        self.grading_model().into_iter().chain(self.pool.iter().flat_map(|pool| &pool.models))
    }

    pub fn analysis(&self, constructor: &str) -> Option<&Setting> {
        self.analyses
            .iter()
            .find(|analysis| analysis.constructor == constructor)
            .map(|analysis| &**analysis)
    }

    /// A field of the standard library's `NAME_defaults`, for the built-in that made `setting`.
    pub fn default_of(&self, setting: &Setting, field: &str) -> Option<&Value> {
        self.defaults.iter().find(|(name, _)| **name == *setting.constructor)?.1.get(field)
    }

    /// The position of one of `std.metrics`' `report_metrics`.
    pub fn report_metric(&self, name: &str) -> Option<usize> {
        self.metrics
            .iter()
            .position(|measure| measure.is_for_report && *measure.closure.name == *name)
    }

    pub fn arm_named(&self, name: &str) -> Option<usize> {
        self.arms.iter().position(|arm| *arm.name == *name)
    }
}
