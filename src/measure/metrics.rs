//! Each metric's value for one result.

use std::sync::Arc;

use serde_json::Value as Json;

use super::outcome::cost_of;
use super::{Decided, Outcome};
use crate::data::TaskRow;
use crate::language::eval::{Deliberation, EvalError, each};
use crate::language::plan::{CellMetric, Study};
use crate::language::value::{Closure, Message, Value};
use crate::record::Record;

/// A value for each of the cell's metrics; `None` for a failed trial.
pub type MetricValues = Option<Vec<Result<Value, EvalError>>>;

pub fn metric_values(study: &Study, outcome: &Outcome) -> MetricValues {
    let metrics = &study.cells[outcome.trial.cell].metrics;
    let covers_messages = outcome.decided()?.grades.covers_messages();
    // Exact matching is no stand-in for a grader, so a metric of ungraded messages has no value.
    let has_value = |metric: &&CellMetric| !metric.grades_messages || covers_messages;
    let closures = metrics.iter().filter(has_value).map(|metric| &*metric.closure);
    let mut values = evaluate_metrics(study, outcome, closures)?;
    for (position, metric) in metrics.iter().enumerate() {
        if !has_value(&metric) {
            values.insert(position, Ok(Value::None));
        }
    }
    Some(values)
}

pub fn evaluate_metrics<'m>(
    study: &Study,
    outcome: &Outcome,
    metrics: impl Iterator<Item = &'m Closure>,
) -> MetricValues {
    let decided = outcome.decided()?;
    let deliberation = outcome.deliberation.as_ref()?;
    let (cell, _, row) = study.locate(outcome.trial);
    let result = result_value(row, deliberation, decided);
    Some(each(
        &cell.globals,
        metrics,
        &result,
        &deliberation.context,
        &decided.grades,
        &deliberation.transcript,
    ))
}

/// What a metric or a scan reads as `result`.
pub fn result_value(row: &TaskRow, deliberation: &Deliberation, decided: &Decided) -> Value {
    let messages = &deliberation.transcript.messages;
    let cost = (!deliberation.is_recorded()).then(|| cost_value(messages));
    let decision = &decided.decision;
    // Text metrics score what was written, even if no single answer could be read from it.
    let unreadable = || {
        let last = messages.iter().rfind(|message| message.is_answer())?.content.get()?;
        last.written.clone().filter(|_| last.answer.is_none())
    };
    let written = decision.answer.as_ref().map(|answer| deliberation.written(answer));
    Value::record([
        ("correct", decided.correct.into()),
        ("messages", messages.iter().collect()),
        ("cost", cost.into()),
        ("confidence", decision.confidence.into()),
        ("imputed", deliberation.has_imputed.into()),
        ("answer", decision.answer.clone().into()),
        ("written", written.or_else(unreadable).into()),
        ("task", Value::Graded(row.clone())),
        ("ranking", Value::List(decision.ranking.clone())),
        ("agents", deliberation.agents.as_slice().iter().cloned().collect()),
        ("notes", Value::Record(decision.notes.clone())),
        // As with notes, a row that has none leaves a metric of its fields without a value.
        ("outcome", Value::Record(decision.outcome.clone().unwrap_or_default())),
        ("grade", decided.grade.clone()),
        ("scans", decided.scans.clone()),
    ])
}

fn cost_value(messages: &[Arc<Message>]) -> Value {
    let cost = cost_of(messages);
    let contents = messages.iter().filter_map(|message| message.content.get());
    // A model without a `price` has only what its provider charged.
    let list_usd = contents
        .filter(|content| content.called)
        .try_fold(0.0, |sum, content| Some(sum + content.list_usd.or(content.usd)?));
    let number = |count: u64| Value::from(count as f64);
    Value::record([
        ("calls", number(cost.calls)),
        ("tokens", number(cost.tokens())),
        ("usd", cost.usd.into()),
        ("list_usd", list_usd.into()),
        ("input_tokens", number(cost.input_tokens)),
        ("output_tokens", number(cost.output_tokens)),
    ])
}

/// The values as a record keeps them. A metric that failed has none.
pub fn values_to_record(values: &MetricValues) -> Vec<Json> {
    let values = values.iter().flatten();
    values.map(|value| value.as_ref().map_or(Json::Null, Value::to_json)).collect()
}

pub fn recorded_values(record: &Record) -> MetricValues {
    record.decision()?;
    Some(record.metrics.iter().map(|value| Ok(Value::from_json(value))).collect())
}
