//! Evaluates metrics: `each` on a result, and `overall` on all values or on a resample of them.

use std::sync::Arc;

use super::{
    AnswerGrades, EvalError, Evaluated, Evaluator, Globals, Locals, TaskContext, Transcript, fault,
    mismatch, settled, too_large,
};
use crate::language::builtin::Aggregate;
use crate::language::compile::{AggregateCall, Body, Expr, ExprNode, Item, Metric, Slot};
use crate::language::value::{Closure, DistinctValues, Size, Value};
use crate::stats::dot;

/// The most aggregates whose terms are kept for one metric. One that reads a local which changes with
/// every resample would otherwise add terms without end.
const MAX_CACHED_AGGREGATES: usize = 256;
/// The most elements in a series. Each has a value in every resample.
const MAX_SERIES: usize = 10_000;

/// Each metric's value for one result.
pub fn each<'m>(
    globals: &Globals,
    metrics: impl Iterator<Item = &'m Closure>,
    result: &Value,
    context: &TaskContext,
    grades: &AnswerGrades,
    transcript: &Transcript,
) -> Vec<Result<Value, EvalError>> {
    let mut evaluator = Evaluator::new(globals, Some(context));
    evaluator.grades = Some(grades);
    evaluator.transcript = transcript.messages_only();
    let value = |evaluator: &mut Evaluator, closure: &Closure| {
        let (item, metric, mut frame) = evaluator.metric(closure)?;
        frame[item.scope()] = result.clone();
        for statement in &metric.statements {
            evaluator.statement(statement, &mut frame)?;
        }
        let value = evaluator.value(&metric.each, &mut frame)?;
        let within_limit = Size::of(&value).check_kept("a metric's `each`");
        within_limit.map_err(|cause| too_large(metric.each.span, cause))?;
        Ok(value)
    };
    let known_value = |closure: &Closure| {
        let value = value(&mut evaluator, closure);
        // What rests on an unknown cost or exposure has no value, rather than that of a zero.
        if evaluator.has_read_unknown.take() {
            return Ok(Value::None);
        }
        settled(value, globals.program.item(closure.item).name.span)
    };
    metrics.map(known_value).collect()
}

/// A metric over groups of values, each of which a resample takes whole or not at all.
pub struct Overall<'a> {
    evaluator: Evaluator<'a>,
    item: &'a Item,
    metric: &'a Metric,
    frame: Vec<Value>,
    groups: &'a [Arc<[Value]>],
    /// The terms of a metric that has no `overall`.
    mean: Option<GroupTerms>,
}

/// The state of a resample: how often each group was drawn, and the aggregates met so far.
pub struct ResampleState<'a> {
    groups: &'a [Arc<[Value]>],
    values: Slot,
    weights: &'a [f64],
    cached: Vec<CachedAggregate>,
}

/// The terms of one aggregate, for one value of each other local that it reads.
struct CachedAggregate {
    /// Only compared, to know the call again.
    call: *const AggregateCall,
    locals: Vec<Value>,
    terms: GroupTerms,
}

/// What each group adds to an aggregate.
#[derive(Default)]
struct GroupTerms {
    sums: Vec<f64>,
    counts: Vec<f64>,
    /// For `distinct`: each element, and the groups that hold it.
    holders: Vec<(Value, Vec<usize>)>,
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
        let mean = match metric.overall {
            Some(_) => None,
            None => Some(settled(GroupTerms::new(groups, Aggregate::Mean, &metric.each), span)?),
        };
        Ok(Self { evaluator, item, metric, frame, groups, mean })
    }

    /// The metric when group `g` counts `weights[g]` times.
    pub fn weighted(&mut self, weights: &'a [f64]) -> Result<Value, EvalError> {
        let Some(overall) = &self.metric.overall else {
            let mean = self.mean.as_ref().and_then(|terms| terms.total(Aggregate::Mean, weights));
            return Ok(mean.unwrap_or_default());
        };
        let values = self.item.scope() + 1;
        if self.metric.reads_only_aggregates {
            let fresh = ResampleState { groups: self.groups, values, weights, cached: Vec::new() };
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
        let figure = self.evaluator.value(overall, &mut self.frame).and_then(|figure| {
            if Size::of(&figure).parts <= MAX_SERIES {
                return Ok(figure);
            }
            Err(too_large(overall.span, format!("a series may hold at most {MAX_SERIES} elements")))
        });
        settled(figure, overall.span)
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

    /// An aggregate over `values`. In a resample its terms are computed once, and then only weighted.
    pub fn aggregate(&mut self, node: &AggregateCall, frame: &mut Locals) -> Evaluated {
        if let Some(resample) = &self.resample
            && let ExprNode::Builtin(builtin, arguments) = &node.call.kind
            && let Some(aggregate) = builtin.aggregate()
            && let Some(Some(list)) = arguments.first()
        {
            let ResampleState { groups, values, weights, .. } = *resample;
            let total = |terms: &GroupTerms| {
                terms.total(aggregate, weights).ok_or_else(|| {
                    fault(
                        node.call.span,
                        format!("`{}` of an empty list has no value", builtin.name),
                    )
                })
            };
            let is_same = |cached: &&CachedAggregate| {
                std::ptr::eq(cached.call, node)
                    && node
                        .free
                        .iter()
                        .zip(&cached.locals)
                        .all(|(slot, value)| frame[*slot] == *value)
            };
            if let Some(cached) = resample.cached.iter().find(is_same) {
                return total(&cached.terms);
            }

            let mut elements = Vec::with_capacity(groups.len());
            for group in groups {
                frame[values] = Value::List(group.clone());
                elements.push(self.list(list, frame)?);
            }
            let terms = GroupTerms::new(&elements, aggregate, list)?;
            let result = total(&terms);
            if let Some(resample) = &mut self.resample
                && resample.cached.len() < MAX_CACHED_AGGREGATES
            {
                let locals = node.free.iter().map(|slot| frame[*slot].clone()).collect();
                resample.cached.push(CachedAggregate { call: node, locals, terms });
            }
            return result;
        }
        self.value(&node.call, frame)
    }
}

impl GroupTerms {
    fn new(groups: &[Arc<[Value]>], aggregate: Aggregate, source: &Expr) -> Evaluated<Self> {
        let mut terms = Self {
            counts: groups.iter().map(|group| group.len() as f64).collect(),
            ..Self::default()
        };
        let number = |element: &Value| {
            element.as_number().ok_or_else(|| mismatch(source.span, "a number", element))
        };
        let mut distinct = DistinctValues::default();
        for (position, group) in groups.iter().enumerate() {
            match aggregate {
                Aggregate::Length => {}
                Aggregate::Distinct => {
                    for element in group.iter() {
                        match terms.holders.get_mut(distinct.add(element)) {
                            Some((_, holders)) if holders.last() == Some(&position) => {}
                            Some((_, holders)) => holders.push(position),
                            None => terms.holders.push((element.clone(), vec![position])),
                        }
                    }
                }
                Aggregate::Sum | Aggregate::Mean => {
                    terms.sums.push(group.iter().map(number).sum::<Evaluated<f64>>()?)
                }
            }
        }
        Ok(terms)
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
                let is_drawn = |group: &usize| weights[*group] > 0.0;
                let drawn = self.holders.iter().filter(|(_, holders)| holders.iter().any(is_drawn));
                Some(drawn.map(|(element, _)| element.clone()).collect())
            }
        }
    }
}
