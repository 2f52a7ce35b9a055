//! Each metric's value for each result of a cell.
//!
//! A cell of episodes is laid out as if each episode were a task, and there were one seed. So `seed`
//! is always 0 for it, and whatever is said here of tasks holds for its episodes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{MetricValues, SameCostVote};
use crate::data::{TaskRow, first_askings, joined_units, unit_numbers};
use crate::language::eval::{EvalError, Globals, Overall};
use crate::language::plan::Cell;
use crate::language::value::{Closure, Value};
use crate::record::{CellSetup, EpisodeDigest, Shard, Side, Trial};

/// How many of a metric's different lists or records are shared among the results that have them.
const SHARED_VALUES: usize = 48;

pub struct MetricSheet {
    pub cell: Arc<CellSetup>,
    /// `None` if the values were read from records, so that only plain means can be worked out.
    code: Option<MetricCode>,
    shard: Option<Shard>,
    /// The positions, among the cell's cases, of those that are run. A case's *place* is its index here.
    pub cases: Vec<usize>,
    /// By place, the number of its unit: the tasks of a unit are not independent of each other.
    pub units: Vec<usize>,
    /// For each arm whose episodes called a server, the digest of each one, by place.
    episodes: BTreeMap<usize, Vec<Option<EpisodeDigest>>>,
    /// Like each column, by seed, then arm, then place.
    states: Vec<ResultState>,
    common: OnceLock<Vec<Vec<bool>>>,
    columns: Vec<MetricColumn>,
    /// The vote of the same cost of each result that has one, by arm, seed and place.
    votes: BTreeMap<(usize, usize, usize), Arc<SameCostVote>>,
    /// The first error of each metric that had one, by the metric. Such a result is left out of it.
    pub errors: BTreeMap<usize, EvalError>,
}

struct MetricCode {
    globals: Arc<Globals>,
    closures: Vec<Arc<Closure>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ResultState {
    Unfinished,
    Failed,
    Decided,
}

#[derive(Clone)]
struct MetricColumn {
    values: Vec<Value>,
    shared: Vec<Value>,
}

impl MetricSheet {
    /// With every result unfinished.
    pub fn new(cell: &Arc<CellSetup>, shard: Option<Shard>, cases: Vec<usize>) -> Self {
        let results = cell.repeat_count() * side_count(cell) * cases.len();
        let column = MetricColumn { values: vec![Value::None; results], shared: Vec::new() };
        Self {
            cell: cell.clone(),
            code: None,
            shard,
            units: units_of(cell, &cases),
            cases,
            episodes: BTreeMap::new(),
            states: vec![ResultState::Unfinished; results],
            common: OnceLock::new(),
            columns: vec![column; cell.metrics.len()],
            votes: BTreeMap::new(),
            errors: BTreeMap::new(),
        }
    }

    /// Lets it evaluate the `overall` of the cell's metrics.
    pub fn with_code(self, cell: &Cell) -> Self {
        let closures = cell.metrics.iter().map(|metric| metric.closure.clone()).collect();
        Self { code: Some(MetricCode { globals: cell.globals.clone(), closures }), ..self }
    }

    pub fn seed_count(&self) -> usize {
        self.cell.repeat_count()
    }

    /// The seed and the place under which a result is kept.
    pub fn locate(&self, trial: Trial) -> (usize, usize) {
        (self.cell.repeat_of(trial), Shard::position(self.shard, self.cell.case_of(trial)))
    }

    pub fn add(&mut self, trial: Trial, values: MetricValues) {
        let (seed, place) = self.locate(trial);
        let index = self.range_of(seed, trial.arm).start + place;
        self.common.take();
        let Some(values) = values else {
            self.states[index] = ResultState::Failed;
            return;
        };
        self.states[index] = ResultState::Decided;
        for (metric, (column, value)) in self.columns.iter_mut().zip(values).enumerate() {
            match value {
                Ok(value) => column.values[index] = column.share(value),
                Err(error) => _ = self.errors.entry(metric).or_insert(error),
            }
        }
    }

    pub fn add_vote(&mut self, trial: Trial, vote: Option<Arc<SameCostVote>>) {
        let Some(vote) = vote else { return };
        let (seed, place) = self.locate(trial);
        let index = self.range_of(seed, self.arm_of(Side::SameCostVote(trial.arm))).start + place;
        for (metric, value) in &vote.values {
            self.columns[*metric].values[index] = value.clone();
        }
        self.votes.insert((trial.arm, seed, place), vote);
    }

    pub fn add_episode(&mut self, trial: Trial, digest: Option<EpisodeDigest>) {
        if digest.is_some() {
            let (_, place) = self.locate(trial);
            let places = self.cases.len();
            self.episodes.entry(trial.arm).or_insert_with(|| vec![None; places])[place] = digest;
        }
    }

    /// By place, the number of its unit in a figure about these arms. Episodes that are copies in one
    /// of the arms make one unit.
    pub fn units_for(&self, arms: impl IntoIterator<Item = usize>) -> Cow<'_, [usize]> {
        let mut units = Cow::from(&self.units[..]);
        for arm in arms {
            // A vote goes with its row.
            if let Some(digests) = self.episodes.get(&(arm % self.cell.arms.len())) {
                units = joined_units(&units, &EpisodeDigest::units(digests)).into();
            }
        }
        units
    }

    /// Whether some episodes of these arms are copies of each other.
    pub fn has_copies(&self, arms: [usize; 2]) -> bool {
        let unit_count = self.units_for(arms).iter().max().map_or(0, |last| last + 1);
        self.cell.has_episodes && unit_count < self.cases.len()
    }

    /// Whether a side has decided results, and none of them has a value of the metric.
    pub fn lacks_values(&self, metric: usize, side: Side) -> bool {
        let mut has_decided = false;
        for seed in 0..self.seed_count() {
            if self.values(metric, seed, self.arm_of(side)).iter().any(|value| !value.is_none()) {
                return false;
            }
            has_decided |= self.states(seed, side.arm()).contains(&ResultState::Decided);
        }
        has_decided
    }

    /// The votes of an arm's results, each with its seed and place.
    pub fn votes(&self, arm: usize) -> impl Iterator<Item = (usize, usize, &SameCostVote)> {
        let of_arm = self.votes.range((arm, 0, 0)..(arm + 1, 0, 0));
        of_arm.map(|((_, seed, place), vote)| (*seed, *place, &**vote))
    }

    /// The arm under which the values of a claim's side are kept. The votes come after the rows.
    pub fn arm_of(&self, side: Side) -> usize {
        side.arm() + if side.is_vote() { self.cell.arms.len() } else { 0 }
    }

    /// By place. A result that was not decided has `none`.
    pub fn values(&self, metric: usize, seed: usize, arm: usize) -> &[Value] {
        &self.columns[metric].values[self.range_of(seed, arm)]
    }

    /// By place.
    pub fn states(&self, seed: usize, arm: usize) -> &[ResultState] {
        &self.states[self.range_of(seed, arm)]
    }

    pub fn row(&self, place: usize) -> &TaskRow {
        &self.cell.tasks[self.task_at(place)]
    }

    /// The position of its task among the cell's.
    pub fn task_at(&self, place: usize) -> usize {
        if self.cell.has_episodes { 0 } else { self.cases[place] }
    }

    /// The position among the cell's seeds of the one that a result was run under.
    pub fn seed_at(&self, seed: usize, place: usize) -> usize {
        if self.cell.has_episodes { self.cases[place] } else { seed }
    }

    /// A metric over groups of its values; `None` if its code is not at hand.
    pub fn overall<'a>(
        &'a self,
        metric: usize,
        groups: &'a [Arc<[Value]>],
    ) -> Option<Result<Overall<'a>, EvalError>> {
        let code = self.code.as_ref()?;
        Some(Overall::new(&code.globals, &code.closures[metric], groups))
    }

    /// By seed, then place: whether every method decided that task. One that decided no task at all
    /// is not waited for, and nor is one that `stop` has ended.
    pub fn common(&self) -> &[Vec<bool>] {
        self.common.get_or_init(|| self.find_common())
    }

    fn find_common(&self) -> Vec<Vec<bool>> {
        let seeds = 0..self.seed_count();
        let mut common = vec![vec![true; self.cases.len()]; seeds.len()];
        for arm in 0..self.cell.arms.len() {
            if !seeds.clone().any(|seed| self.states(seed, arm).contains(&ResultState::Decided)) {
                continue;
            }
            let places = self.places_due(arm);
            for (seed, of_seed) in common.iter_mut().enumerate() {
                let states = self.states(seed, arm).iter().take(places);
                for (is_common, state) in of_seed.iter_mut().zip(states) {
                    *is_common &= *state == ResultState::Decided;
                }
            }
        }
        common
    }

    /// How many of the first places an arm is to finish. Under `stop`, those of the blocks that it
    /// has begun, which can also be told of a run that is still under way.
    fn places_due(&self, arm: usize) -> usize {
        let Some(blocks) = &self.cell.blocks else { return self.cases.len() };
        let last_ended = |seed| {
            self.states(seed, arm).iter().rposition(|state| *state != ResultState::Unfinished)
        };
        let last_place = (0..self.seed_count()).filter_map(last_ended).max();
        last_place.map_or(0, |place| blocks.cases_through(place))
    }

    /// How many different questions there are at these places.
    pub fn questions(&self, places: impl Iterator<Item = usize>) -> usize {
        let is_each_a_unit = self.units.last().is_some_and(|last| last + 1 == self.cases.len());
        if is_each_a_unit {
            return places.count();
        }
        let rows: Vec<_> = places.map(|place| self.row(place)).collect();
        first_askings(&rows).into_iter().enumerate().filter(|(place, first)| place == first).count()
    }

    fn range_of(&self, seed: usize, arm: usize) -> Range<usize> {
        let start = (seed * side_count(&self.cell) + arm) * self.cases.len();
        start..start + self.cases.len()
    }
}

/// How many arms have values: the rows, and their votes too if a claim names any.
fn side_count(cell: &CellSetup) -> usize {
    let has_votes =
        cell.claims.iter().any(|claim| claim.larger.is_vote() || claim.smaller.is_vote());
    cell.arms.len() * if has_votes { 2 } else { 1 }
}

/// For each of these tasks, the number of its unit, as far as that is known before the run.
pub fn units_of(cell: &CellSetup, tasks: &[usize]) -> Vec<usize> {
    if cell.has_episodes {
        return (0..tasks.len()).collect();
    }
    if let Some(blocks) = &cell.blocks {
        return tasks.iter().map(|task| blocks.units[*task]).collect();
    }
    let rows: Vec<_> = tasks.iter().map(|task| &cell.tasks[*task]).collect();
    unit_numbers(&rows, cell.cluster.as_deref())
}

impl MetricColumn {
    /// An equal value that is already in memory, if there is one.
    fn share(&mut self, value: Value) -> Value {
        if !matches!(value, Value::List(_) | Value::Record(_)) {
            return value;
        }
        if let Some(known) = self.shared.iter().find(|known| **known == value) {
            return known.clone();
        }
        if self.shared.len() < SHARED_VALUES {
            self.shared.push(value.clone());
        }
        value
    }
}
