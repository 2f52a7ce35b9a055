//! Evaluates metrics: `each` on a result, and `overall` on all values or on a resample of them.

use std::sync::Arc;

use super::{
    EvalError, Evaluated, Evaluator, Frame, Globals, TaskContext, fault, mismatch, settled,
};
use crate::data::Gold;
use crate::language::builtin::Aggregate;
use crate::language::compile::{Body, Expr, Item, Kind, Metric, Slot, Tally};
use crate::language::value::{Closure, Message, Value};

/// Columns kept per metric. A tally whose locals change with every resample would never reuse one.
const MAX_COLUMNS: usize = 256;

/// Each metric's value for one result.
pub fn each<'m>(
    globals: &Globals,
    metrics: impl Iterator<Item = &'m Closure>,
    result: &Value,
    (context, gold): (&TaskContext, &Gold),
    messages: &[Arc<Message>],
) -> Vec<Result<Value, EvalError>> {
    let mut evaluator = Evaluator::new(globals, Some(context));
    (evaluator.gold, evaluator.transcript.messages) = (Some(gold), messages.to_vec());
    let mut value = |closure: &Closure| {
        let (item, metric, mut frame) = evaluator.metric(closure)?;
        frame[item.scope()] = result.clone();
        metric
            .statements
            .iter()
            .try_for_each(|statement| evaluator.statement(statement, &mut frame))?;
        evaluator.value(&metric.each, &mut frame)
    };
    metrics
        .map(|closure| settled(value(closure), globals.program.item(closure.item).name.span))
        .collect()
}

/// A metric over groups of values, each of which a resample takes whole or not at all.
pub struct Overall<'a> {
    evaluator: Evaluator<'a>,
    item: &'a Item,
    metric: &'a Metric,
    frame: Vec<Value>,
    groups: &'a [Arc<[Value]>],
    /// The terms of a metric that has no `overall`.
    mean: Option<Terms>,
}

/// The state of a resample: how often each group was drawn, and the tallies met so far.
pub struct Resample<'a> {
    groups: &'a [Arc<[Value]>],
    values: Slot,
    weights: &'a [f64],
    columns: Vec<(*const Tally, Vec<Value>, Terms)>,
}

/// What each group adds to a tally.
#[derive(Default)]
struct Terms {
    sums: Vec<f64>,
    counts: Vec<f64>,
    /// For `distinct`: each element, and whether each group holds it.
    holders: Vec<(Value, Vec<f64>)>,
}

impl<'a> Overall<'a> {
    pub fn new(
        globals: &'a Globals,
        closure: &Closure,
        groups: &'a [Arc<[Value]>],
    ) -> Result<Self, EvalError> {
        let mut evaluator = Evaluator::new(globals, None);
        let span = globals.program.item(closure.item).name.span;
        let (item, metric, frame) = settled(evaluator.metric(closure), span)?;
        let mean =
            metric.overall.is_none().then(|| Terms::new(groups, Aggregate::Mean, &metric.each));
        Ok(Self { evaluator, item, metric, frame, groups, mean: settled(mean.transpose(), span)? })
    }

    /// The metric when group `g` counts `weights[g]` times.
    pub fn weighted(&mut self, weights: &'a [f64]) -> Result<Value, EvalError> {
        let (Some(overall), values) = (&self.metric.overall, self.item.scope() + 1) else {
            return Ok(self
                .mean
                .as_ref()
                .and_then(|terms| terms.total(Aggregate::Mean, weights))
                .unwrap_or_default());
        };
        if self.metric.is_tallied {
            let fresh = Resample { groups: self.groups, values, weights, columns: Vec::new() };
            self.evaluator.resample.get_or_insert(fresh).weights = weights;
        } else {
            let drawn = self
                .groups
                .iter()
                .zip(weights)
                .flat_map(|(group, weight)| std::iter::repeat_n(group, *weight as usize));
            self.frame[values] = drawn.flat_map(|group| group.iter().cloned()).collect();
        }
        self.evaluator.steps = 0;
        settled(self.evaluator.value(overall, &mut self.frame), overall.span)
    }
}

impl<'a> Evaluator<'a> {
    fn metric(&mut self, closure: &Closure) -> Evaluated<(&'a Item, &'a Metric, Vec<Value>)> {
        let (item, frame) = self.enter(closure, self.program.item(closure.item).name.span)?;
        let Body::Metric(metric) = &item.body else {
            return Err(fault(item.name.span, "this is not a metric"));
        };
        Ok((item, metric, frame))
    }

    pub fn tally(&mut self, tally: &Tally, frame: &mut Frame) -> Evaluated {
        let (Kind::Builtin(builtin, arguments), Some(resample)) =
            (&tally.call.kind, &self.resample)
        else {
            return self.value(&tally.call, frame);
        };
        let Some(Some(list)) = arguments.first() else { return self.value(&tally.call, frame) };
        let Some(aggregate) = builtin.aggregate() else { return self.value(&tally.call, frame) };
        let (groups, values, weights) = (resample.groups, resample.values, resample.weights);
        let empty = || fault(tally.call.span, "`mean` of an empty list has no value");
        let is_same = |known: *const Tally, free: &[Value]| {
            std::ptr::eq(known, tally)
                && tally.free.iter().zip(free).all(|(slot, value)| frame[*slot] == *value)
        };
        if let Some((.., terms)) =
            resample.columns.iter().find(|(known, free, _)| is_same(*known, free))
        {
            return terms.total(aggregate, weights).ok_or_else(empty);
        }
        let mut elements = Vec::with_capacity(groups.len());
        for group in groups {
            frame[values] = Value::List(group.clone());
            elements.push(self.list(list, frame)?);
        }
        let terms = Terms::new(&elements, aggregate, list)?;
        let total = terms.total(aggregate, weights).ok_or_else(empty);
        if let Some(resample) =
            self.resample.as_mut().filter(|resample| resample.columns.len() < MAX_COLUMNS)
        {
            resample.columns.push((
                tally,
                tally.free.iter().map(|slot| frame[*slot].clone()).collect(),
                terms,
            ));
        }
        total
    }
}

impl Terms {
    fn new(groups: &[Arc<[Value]>], aggregate: Aggregate, source: &Expr) -> Evaluated<Self> {
        let mut terms = Self {
            counts: groups.iter().map(|group| group.len() as f64).collect(),
            ..Self::default()
        };
        let number = |element: &Value| {
            element.as_number().ok_or_else(|| mismatch(source.span, "a number", element))
        };
        for (position, group) in groups.iter().enumerate() {
            match aggregate {
                Aggregate::Length => {}
                Aggregate::Distinct => {
                    for element in group.iter() {
                        terms.holders_of(element)[position] = 1.0;
                    }
                }
                Aggregate::Sum | Aggregate::Mean => {
                    terms.sums.push(group.iter().map(number).sum::<Evaluated<f64>>()?)
                }
            }
        }
        Ok(terms)
    }

    fn holders_of(&mut self, element: &Value) -> &mut [f64] {
        let place =
            self.holders.iter().position(|(known, _)| known == element).unwrap_or_else(|| {
                self.holders.push((element.clone(), vec![0.0; self.counts.len()]));
                self.holders.len() - 1
            });
        &mut self.holders[place].1
    }

    /// `None` for the mean of nothing.
    fn total(&self, aggregate: Aggregate, weights: &[f64]) -> Option<Value> {
        match aggregate {
            Aggregate::Length => Some(dot(&self.counts, weights).into()),
            Aggregate::Sum => Some(dot(&self.sums, weights).into()),
            Aggregate::Mean => {
                let count = dot(&self.counts, weights);
                (count > 0.0).then(|| (dot(&self.sums, weights) / count).into())
            }
            Aggregate::Distinct => {
                let drawn = self.holders.iter().filter(|(_, held)| dot(held, weights) > 0.0);
                Some(drawn.map(|(element, _)| element.clone()).collect())
            }
        }
    }
}

/// Summed in lanes, which lets the compiler use vector instructions.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    const LANES: usize = 8;
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        lanes = std::array::from_fn(|lane| lanes[lane] + left[lane] * right[lane]);
    }
    lanes.iter().sum::<f64>()
        + left_rest.iter().zip(right_rest).map(|(left, right)| left * right).sum::<f64>()
}
