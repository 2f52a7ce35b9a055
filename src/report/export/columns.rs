//! The columns of each exported table, and the rows that one result gives.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value as Json, json};

use super::file::Kind::{Bool, Integer, Number, Text};
use super::file::{Head, Kind, Row};
use crate::language::eval::Question;
use crate::language::plan::{Arm, Cell, Study};
use crate::language::value::{Content, Message, Value};
use crate::measure::{Grading, score};
use crate::run::{Cost, Outcome};

/// One method on one task.
struct Trial<'a> {
    cell: &'a Cell,
    arm: &'a Arm,
    row: &'a crate::data::TaskRow,
    outcome: &'a Outcome,
    grading: Grading<'a>,
}

struct Spoken<'a> {
    trial: &'a Trial<'a>,
    message: &'a Message,
    content: &'a Content,
    /// `None` if no model was asked.
    question: Option<&'a Question>,
}

/// A message in the prompt of another.
struct Shown<'a> {
    reader: &'a Message,
    source: &'a Message,
    position: usize,
}

type Column<Get> = (&'static str, Kind, Get);
type OfTrial = fn(&Trial) -> Json;
type OfSpoken = fn(&Spoken) -> Json;
type OfShown = fn(&Shown) -> Json;

/// With the swept values, these name a result in all three tables.
const KEYS: &[Column<OfTrial>] = &[
    ("method", Text, |trial| json!(trial.arm.name)),
    ("dataset", Text, |trial| json!(trial.row.task.dataset)),
    ("id", Text, |trial| json!(trial.row.task.id)),
    ("seed", Integer, |trial| json!(trial.cell.seeds[trial.outcome.trial.seed])),
];

const RESULTS: &[Column<OfTrial>] = &[
    ("status", Text, |trial| json!(if trial.outcome.result.is_ok() { "ok" } else { "failed" })),
    ("error", Text, |trial| json!(trial.outcome.result.as_ref().err().map(|failed| &failed.error))),
    ("question", Text, |trial| json!(trial.row.task.question)),
    ("choices", Text, |trial| present(json!(trial.row.task.kind.choices()))),
    ("answer", Text, |trial| json!(trial.row.gold.answer)),
    ("prediction", Text, |trial| json!(trial.outcome.decided().map(|own| &own.decision.answer))),
    ("correct", Bool, |trial| json!(trial.outcome.decided().map(|own| own.correct))),
    ("confidence", Number, |trial| {
        json!(trial.outcome.decided().map(|own| own.decision.confidence))
    }),
    ("calls", Integer, |trial| json!(trial.spent().map(|spent| spent.calls))),
    ("input_tokens", Integer, |trial| json!(trial.spent().map(|spent| spent.input_tokens))),
    ("output_tokens", Integer, |trial| json!(trial.spent().map(|spent| spent.output_tokens))),
    ("usd", Number, |trial| json!(trial.outcome.spent().usd)),
    ("notes", Text, |trial| {
        let notes = trial.outcome.decided().map(|own| Value::Record(own.decision.notes.clone()));
        present(notes.unwrap_or_default().to_json())
    }),
    ("grade", Text, |trial| json!(trial.outcome.decided().map(|own| own.grade.to_json()))),
    ("simulated", Bool, |trial| json!(trial.arm.is_simulated())),
];

const MESSAGES: &[Column<OfSpoken>] = &[
    ("message", Integer, |own| json!(own.message.id)),
    ("agent", Text, |own| json!(own.message.agent.name)),
    ("model", Text, |own| json!(own.message.agent.model.name)),
    ("round", Integer, |own| json!(own.message.round)),
    ("turn", Integer, |own| json!(own.message.turn)),
    ("kind", Text, |own| json!(own.message.kind)),
    ("parent", Integer, |own| json!(own.message.parent)),
    ("answer", Text, |own| json!(own.content.answer)),
    ("correct", Bool, |own| json!(own.trial.grading.message(own.message))),
    ("matches_gold", Bool, |own| json!(own.trial.grading.matches_gold(own.message))),
    ("confidence", Number, |own| json!(own.content.stated_confidence)),
    ("load", Integer, |own| json!(own.message.load)),
    ("steered", Bool, |own| json!(own.message.steered)),
    ("independent", Bool, |own| json!(own.message.independent)),
    ("system", Text, |own| json!(own.question.map(|question| &question.request.system))),
    ("prompt", Text, |own| json!(own.question.map(prompt))),
    ("text", Text, |own| json!(own.content.text)),
    ("rationale", Text, |own| json!(own.content.rationale)),
    ("reasoning", Text, |own| {
        present(json!(own.content.provenance.as_ref().map(|real| &real.reasoning)))
    }),
    ("reply", Text, |own| present(Value::Record(own.content.fields.clone().into()).to_json())),
    ("tool_calls", Text, |own| present(json!(own.content.tool_calls))),
    ("repair", Text, |own| json!(own.content.repair)),
    ("finish", Text, |own| json!(own.content.finish)),
    ("input_tokens", Integer, |own| json!(own.content.input_tokens)),
    ("output_tokens", Integer, |own| json!(own.content.output_tokens)),
    ("reasoning_tokens", Integer, |own| {
        json!(own.content.provenance.as_ref().map(|real| real.reasoning_tokens))
    }),
    ("usd", Number, |own| json!(own.content.usd)),
    ("simulated", Bool, |own| json!(own.message.agent.model.is_simulated())),
];

const EXPOSURES: &[Column<OfShown>] = &[
    ("message", Integer, |shown| json!(shown.reader.id)),
    ("agent", Text, |shown| json!(shown.reader.agent.name)),
    ("round", Integer, |shown| json!(shown.reader.round)),
    ("saw", Integer, |shown| json!(shown.source.id)),
    ("saw_agent", Text, |shown| json!(shown.source.agent.name)),
    ("position", Integer, |shown| json!(shown.position)),
];

/// The columns that depend on the study.
pub struct Columns {
    params: Vec<Head>,
    metrics: Vec<Head>,
    metadata: Vec<Head>,
}

impl Columns {
    /// `example` shows which metrics give a number for a result.
    pub fn new(study: &Study, example: Option<&Outcome>) -> Self {
        let rows = study.datasets.iter().flat_map(|dataset| dataset.rows.iter());
        let scored = example.into_iter().flat_map(|outcome| {
            let metrics = &study.cells[outcome.trial.cell].metrics;
            metrics.iter().zip(score(study, outcome).into_iter().flatten())
        });
        let numeric = scored.filter(|(measure, value)| {
            let is_compound = matches!(value, Ok(Value::List(_) | Value::Record(_)));
            measure.is_listed && measure.is_mean && !is_compound
        });
        Self {
            params: fitting(study.cells.iter().map(|cell| &cell.params)),
            metrics: numeric
                .map(|(own, _)| Head { name: own.name.clone(), kind: Number })
                .collect(),
            metadata: fitting(rows.map(|row| &row.gold.metadata)),
        }
    }

    /// Of results, messages and exposures.
    pub fn heads(&self) -> [Vec<Head>; 3] {
        fn heads<Get>(columns: &[Column<Get>]) -> Vec<Head> {
            columns
                .iter()
                .map(|(name, kind, _)| Head { name: (*name).into(), kind: *kind })
                .collect()
        }
        let (keys, own) = (heads(KEYS), [heads(RESULTS), heads(MESSAGES), heads(EXPOSURES)]);
        let mut taken =
            keys.iter().chain(own.iter().flatten()).map(|head| head.name.clone()).collect();
        let keys = [keys, renamed(&self.params, "param", &mut taken)].concat();
        let metrics = renamed(&self.metrics, "metric", &mut taken);
        let metadata = renamed(&self.metadata, "metadata", &mut taken);
        let [results, messages, exposures] = own;
        [[results, metrics, metadata].concat(), messages, exposures]
            .map(|own| [keys.clone(), own].concat())
    }

    pub fn rows(&self, study: &Study, outcome: &Outcome) -> [Vec<Row>; 3] {
        let (cell, arm, row) = study.locate(outcome.trial);
        let trial = Trial { cell, arm, row, outcome, grading: Grading::of(study, outcome) };
        let mut keys: Row = KEYS.iter().map(|(.., get)| get(&trial)).collect();
        keys.extend(picked(&self.params, &cell.params));

        let mut result = keys.clone();
        result.extend(RESULTS.iter().map(|(.., get)| get(&trial)));
        let scores = score(study, outcome).unwrap_or_default();
        result.extend(self.metrics.iter().map(|head| {
            let place = cell.metrics.iter().position(|measure| measure.name == head.name);
            json!(place.and_then(|place| scores.get(place)?.as_ref().ok()?.as_number()))
        }));
        result.extend(picked(&self.metadata, &row.gold.metadata));

        let (mut messages, mut exposures) = (Vec::new(), Vec::new());
        let mut questions =
            outcome.deliberation.iter().flat_map(|own| &own.transcript.questions).peekable();
        for message in outcome.messages() {
            let question = questions.next_if(|question| question.message.id == message.id);
            let Some(content) = message.content.get() else { continue };
            let spoken = Spoken { trial: &trial, message, content, question };
            messages.push(
                keys.iter().cloned().chain(MESSAGES.iter().map(|(.., get)| get(&spoken))).collect(),
            );
            for (position, source) in message.saw.iter().enumerate() {
                let shown =
                    Shown { reader: message, source: &outcome.messages()[*source], position };
                exposures.push(
                    keys.iter()
                        .cloned()
                        .chain(EXPOSURES.iter().map(|(.., get)| get(&shown)))
                        .collect(),
                );
            }
        }
        [vec![result], messages, exposures]
    }
}

impl Trial<'_> {
    /// After a failed call it is not known, which is not to say that it was nothing.
    fn spent(&self) -> Option<Cost> {
        self.outcome.deliberation.is_some().then(|| self.outcome.spent())
    }
}

/// The one turn as it is, or several as JSON.
fn prompt(question: &Question) -> Json {
    match &question.request.turns[..] {
        [only] => json!(only.text),
        turns => turns.iter().map(|turn| turn.message()).collect(),
    }
}

/// Nothing in place of an empty text, list or record.
fn present(value: Json) -> Json {
    if [json!(""), json!([]), json!({})].contains(&value) { Json::Null } else { value }
}

fn picked<'a>(heads: &'a [Head], values: &'a Map<String, Json>) -> impl Iterator<Item = Json> + 'a {
    heads.iter().map(|head| values.get(&head.name).cloned().unwrap_or_default())
}

/// A column for each field, of the narrowest kind that holds all its values.
fn fitting<'a>(records: impl Iterator<Item = &'a Map<String, Json>>) -> Vec<Head> {
    let mut kinds = BTreeMap::new();
    for (name, value) in records.flatten().filter(|(_, value)| !value.is_null()) {
        let kind = match value {
            Json::Bool(_) => Bool,
            Json::Number(number) if number.is_i64() => Integer,
            Json::Number(number) if number.is_f64() => Number,
            _ => Text,
        };
        let known = kinds.entry(name).or_insert(kind);
        *known = match (*known, kind) {
            (Integer, Number) | (Number, Integer) => Number,
            (known, kind) if known == kind => kind,
            _ => Text,
        };
    }
    kinds.into_iter().map(|(name, kind)| Head { name: name.clone(), kind }).collect()
}

/// A name that is taken gets `prefix`. Letter case does not count, as in SQL.
fn renamed(heads: &[Head], prefix: &str, taken: &mut HashSet<String>) -> Vec<Head> {
    let rename = |head: &Head| {
        let mut name = head.name.clone();
        while !taken.insert(name.to_lowercase()) {
            name = format!("{prefix}_{name}");
        }
        Head { name, kind: head.kind }
    };
    heads.iter().map(rename).collect()
}
