//! Each metric's value for each result of a cell.

use crate::language::eval::{EvalError, each};
use crate::language::plan::{Cell, Study, first_askings, units};
use crate::language::value::{Closure, Value};
use crate::run::Outcome;

/// How many of a metric's different lists or records are shared among the results that have them.
const SHARED_VALUES: usize = 48;

/// A value for each of the cell's measures; `None` for a failed trial.
pub type MetricValues = Option<Vec<Result<Value, EvalError>>>;

pub fn score(study: &Study, outcome: &Outcome) -> MetricValues {
    let metrics = &study.cells[outcome.trial.cell].metrics;
    evaluate(study, outcome, metrics.iter().map(|measure| &*measure.closure))
}

/// The value of each of these metrics for one result.
pub fn evaluate<'m>(
    study: &Study,
    outcome: &Outcome,
    metrics: impl Iterator<Item = &'m Closure>,
) -> MetricValues {
    let (decided, deliberation) = (outcome.decided()?, outcome.deliberation.as_ref()?);
    let ((cell, _, row), messages) = (study.locate(outcome.trial), outcome.messages());
    let (decision, spent) = (&decided.decision, outcome.spent());
    let count = |count: u64| Value::from(count as f64);
    let cost = Value::record([
        ("calls", count(spent.calls)),
        ("tokens", count(spent.input_tokens.saturating_add(spent.output_tokens))),
        ("usd", spent.usd.into()),
        ("input_tokens", count(spent.input_tokens)),
        ("output_tokens", count(spent.output_tokens)),
    ]);
    // Text metrics score what was written, even if no single answer could be read from it.
    let unreadable = || {
        let last = messages.iter().rfind(|message| message.is_answer())?.content.get()?;
        last.written.clone().filter(|_| last.answer.is_none())
    };
    let written = deliberation.written(decision).or_else(unreadable);
    let result = Value::record([
        ("correct", decided.correct.into()),
        ("messages", messages.iter().collect()),
        ("cost", cost),
        ("confidence", decision.confidence.into()),
        ("imputed", outcome.is_imputed().into()),
        ("answer", decision.answer.clone().into()),
        ("written", written.into()),
        ("task", Value::Graded(row.clone())),
        ("ranking", Value::List(decision.ranking.clone())),
        ("agents", deliberation.agents.as_slice().iter().cloned().collect()),
        ("notes", Value::Record(decision.notes.clone())),
        ("grade", decided.grade.clone()),
    ]);
    Some(each(&cell.globals, metrics, &result, (&deliberation.context, &row.gold), messages))
}

pub struct MetricSheet {
    /// The places, among the cell's tasks, of those that were run.
    pub tasks: Vec<usize>,
    /// For each of them, the number of what is independent of the rest: see [`units`].
    pub units: Vec<usize>,
    arms: usize,
    /// Like each column, by seed, then arm, then task.
    failed: Vec<bool>,
    columns: Vec<MetricColumn>,
    /// The first error of each metric that had one. Such a result is left out of it.
    pub faults: Vec<(usize, EvalError)>,
}

#[derive(Default)]
struct MetricColumn {
    values: Vec<Value>,
    shared: Vec<Value>,
}

impl MetricSheet {
    pub fn new(study: &Study, cell: &Cell) -> Self {
        Self::of(cell, study.tasks(cell).collect())
    }

    pub fn of(cell: &Cell, tasks: Vec<usize>) -> Self {
        Self {
            units: match &cell.sequence {
                Some(sequence) => sequence.units[..tasks.len()].to_vec(),
                None => units(cell, &tasks),
            },
            tasks,
            arms: cell.arms.len(),
            failed: Vec::new(),
            columns: cell.metrics.iter().map(|_| MetricColumn::default()).collect(),
            faults: Vec::new(),
        }
    }

    /// Results come in the study's order.
    pub fn push(&mut self, scored: MetricValues) {
        self.failed.push(scored.is_none());
        let mut values = scored.into_iter().flatten();
        for (measure, column) in self.columns.iter_mut().enumerate() {
            column.push(values.next().unwrap_or(Ok(Value::None)).unwrap_or_else(|fault| {
                if self.faults.iter().all(|(known, _)| *known != measure) {
                    self.faults.push((measure, fault));
                }
                Value::None
            }));
        }
    }

    /// By place in [`Self::tasks`]. A failed result has `none`.
    pub fn values(&self, measure: usize, seed: usize, arm: usize) -> &[Value] {
        self.part(&self.columns[measure].values, seed, arm)
    }

    pub fn failed(&self, seed: usize, arm: usize) -> &[bool] {
        self.part(&self.failed, seed, arm)
    }

    /// By seed, then place: whether every method finished that task. One that finished no task at
    /// all is not waited for.
    pub fn common(&self) -> Vec<Vec<bool>> {
        let seeds = 0..self.failed.len() / (self.arms * self.tasks.len()).max(1);
        let has_results =
            |arm: &usize| seeds.clone().any(|seed| self.failed(seed, *arm).contains(&false));
        let running: Vec<_> = (0..self.arms).filter(has_results).collect();
        let of_seed = |seed| {
            let is_common =
                |place: usize| running.iter().all(|row| !self.failed(seed, *row)[place]);
            (0..self.tasks.len()).map(is_common).collect()
        };
        seeds.clone().map(of_seed).collect()
    }

    /// How many different questions there are at these places.
    pub fn questions(&self, cell: &Cell, places: impl Iterator<Item = usize>) -> usize {
        // Each task is then a unit of its own.
        if self.units.last().is_some_and(|last| last + 1 == self.tasks.len()) {
            return places.count();
        }
        let rows: Vec<_> = places.map(|place| &cell.tasks[self.tasks[place]]).collect();
        first_askings(&rows).into_iter().enumerate().filter(|(place, first)| place == first).count()
    }

    fn part<'a, T>(&self, all: &'a [T], seed: usize, arm: usize) -> &'a [T] {
        let start = (seed * self.arms + arm) * self.tasks.len();
        &all[start..start + self.tasks.len()]
    }
}

impl MetricColumn {
    fn push(&mut self, mut value: Value) {
        if matches!(value, Value::List(_) | Value::Record(_)) {
            match self.shared.iter().find(|known| **known == value) {
                Some(known) => value = known.clone(),
                None if self.shared.len() < SHARED_VALUES => self.shared.push(value.clone()),
                None => {}
            }
        }
        self.values.push(value);
    }
}
