//! The columns of each exported table, and the rows that one result gives.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use super::ExportTable;
use super::file::ColumnType::{Bool, Integer, Number, Text};
use super::file::{ColumnHeading, ColumnType, ExportRow};
use crate::data::TaskRow;
use crate::record::{
    ArmSetup, Cost, Record, RecordedDecision, RecordedMessage, RecordedRequest, RecordedTranscript,
    ScanFieldKind, Setup, ToolUse, Trial, Turn,
};

/// One method on one task.
struct ExportedResult<'a> {
    seed: u64,
    arm: &'a ArmSetup,
    row: &'a TaskRow,
    /// `None` if it is not finished.
    record: Option<&'a Record>,
}

struct ExportedMessage<'a> {
    number: usize,
    message: &'a RecordedMessage,
    transcript: RecordedTranscript<'a>,
}

/// A message in the prompt of another.
struct ExportedExposure<'a> {
    reader: &'a ExportedMessage<'a>,
    source: usize,
    position: usize,
    /// `None` if the reader got it whole.
    fields: Option<&'a [Arc<str>]>,
}

/// A column's name, its type, and how to get its value.
type FixedColumn<Get> = (&'static str, ColumnType, Get);
type OfResult = fn(&ExportedResult) -> Json;
type OfMessage = fn(&ExportedMessage) -> Json;
type OfExposure = fn(&ExportedExposure) -> Json;

/// With the swept values, these name a result in every table.
const KEYS: &[FixedColumn<OfResult>] = &[
    ("method", Text, |result| json!(result.arm.name)),
    ("dataset", Text, |result| json!(result.row.task.dataset)),
    ("id", Text, |result| json!(result.row.task.id)),
    ("seed", Integer, |result| json!(result.seed)),
];

const RESULTS: &[FixedColumn<OfResult>] = &[
    ("status", Text, |result| json!(result.record.map_or("unfinished", Record::status))),
    ("error", Text, |result| {
        json!(result.record.and_then(Record::failure).map(|failure| &failure.error))
    }),
    ("question", Text, |result| json!(result.row.task.question)),
    ("choices", Text, |result| unless_empty(json!(result.row.task.kind.choices()))),
    ("answer", Text, |result| json!(result.row.gold.answer)),
    ("prediction", Text, |result| json!(result.decision().map(|decision| &decision.answer))),
    ("outcome", Text, |result| json!(result.decision().map(|decision| &decision.outcome))),
    ("correct", Bool, |result| json!(result.record.and_then(Record::correct))),
    ("confidence", Number, |result| {
        json!(result.decision().and_then(|decision| decision.known_confidence()))
    }),
    ("calls", Integer, |result| json!(result.cost().map(|cost| cost.calls))),
    ("input_tokens", Integer, |result| json!(result.cost().map(|cost| cost.input_tokens))),
    ("output_tokens", Integer, |result| json!(result.cost().map(|cost| cost.output_tokens))),
    ("usd", Number, |result| json!(result.cost().map(|cost| cost.usd))),
    ("notes", Text, |result| {
        unless_empty(json!(result.decision().map(|decision| &decision.notes)))
    }),
    ("grade", Text, |result| json!(result.decision().map(|decision| &decision.grade.details))),
    ("simulated", Bool, |result| json!(result.arm.is_simulated)),
];

const MESSAGES: &[FixedColumn<OfMessage>] = &[
    ("message", Integer, |row| json!(row.number)),
    ("agent", Text, |row| json!(row.message.agent)),
    ("model", Text, |row| json!(row.message.model)),
    ("round", Integer, |row| json!(row.message.round)),
    ("turn", Integer, |row| json!(row.message.turn)),
    ("kind", Text, |row| json!(row.message.kind)),
    ("parent", Integer, |row| json!(row.message.parent)),
    ("answer", Text, |row| json!(row.message.reading.answer)),
    ("correct", Bool, |row| json!(row.message.correct)),
    ("matches_gold", Bool, |row| json!(row.message.matches_gold)),
    ("confidence", Number, |row| json!(row.message.reading.confidence)),
    ("load", Integer, |row| {
        let load = row.transcript.seen_by(row.message).count();
        json!((!row.message.is_exposure_unknown).then_some(load))
    }),
    ("knew", Text, |row| unless_empty(json!(row.message.knew))),
    ("knew_from", Text, |row| json!(row.message.knew_from)),
    ("steered", Bool, |row| json!(row.message.steered)),
    ("independent", Bool, |row| json!(row.message.independent)),
    ("system", Text, |row| json!(row.message.request.as_ref().map(|request| &request.system))),
    ("prompt", Text, |row| row.message.request.as_ref().map_or(Json::Null, prompt)),
    ("text", Text, |row| json!(row.message.text)),
    ("rationale", Text, |row| json!(row.message.reading.rationale)),
    ("reasoning", Text, |row| json!(row.message.reasoning())),
    ("reply", Text, |row| unless_empty(json!(row.message.reading.fields))),
    ("tool_calls", Text, |row| {
        unless_empty(row.message.tool_calls.iter().map(ToolUse::to_json).collect())
    }),
    ("repair", Text, |row| json!(row.message.repair)),
    ("finish", Text, |row| json!(row.message.finish)),
    ("input_tokens", Integer, |row| json!(row.message.cost.map(|cost| cost.input_tokens))),
    ("output_tokens", Integer, |row| json!(row.message.cost.map(|cost| cost.output_tokens))),
    ("reasoning_tokens", Integer, |row| {
        json!(row.message.provenance.as_ref().map(|real| real.reasoning_tokens))
    }),
    ("usd", Number, |row| {
        json!(row.message.cost.filter(|_| !row.message.is_unasked).map(|cost| cost.usd))
    }),
    ("simulated", Bool, |row| json!(row.message.is_simulated)),
];

/// What the table of rewrites has beside the columns of messages.
const REWRITES: &[FixedColumn<OfMessage>] = &[
    ("rewrite_of", Integer, |row| json!(row.message.rewrite_of)),
    ("stands_for", Integer, |row| json!(row.message.stands_for)),
    ("saw", Text, |row| unless_empty(json!(row.message.saw))),
];

const EXPOSURES: &[FixedColumn<OfExposure>] = &[
    ("message", Integer, |shown| json!(shown.reader.number)),
    ("agent", Text, |shown| json!(shown.reader.message.agent)),
    ("round", Integer, |shown| json!(shown.reader.message.round)),
    ("saw", Integer, |shown| json!(shown.source)),
    ("saw_agent", Text, |shown| json!(shown.message().map(|message| &message.agent))),
    ("position", Integer, |shown| json!(shown.position)),
    ("saw_fields", Text, |shown| json!(shown.fields)),
    ("stands_for", Integer, |shown| json!(shown.message().map(|message| message.stands_for))),
];

/// The columns that depend on the run.
pub struct ExportColumns {
    params: Vec<ColumnHeading>,
    metrics: Vec<ColumnHeading>,
    scans: Vec<ScanColumn>,
    metadata: Vec<ColumnHeading>,
}

struct ScanColumn {
    scan: String,
    field: String,
    holds: ColumnType,
}

impl ExportColumns {
    pub fn new(setup: &Setup) -> Self {
        // Any other metric has no number for a single result.
        let means =
            setup.first_cell().metrics.iter().filter(|metric| metric.is_listed && metric.is_mean);
        Self {
            params: headings_for(setup.cells.iter().map(|cell| &cell.params)),
            metrics: means
                .map(|metric| ColumnHeading { name: metric.name.clone(), holds: Number })
                .collect(),
            scans: scan_columns(setup),
            metadata: headings_for(setup.all_tasks().map(|row| &row.gold.metadata)),
        }
    }

    pub fn headings(&self, table: ExportTable) -> Vec<ColumnHeading> {
        let mut keys = fixed_headings(KEYS);
        let mut results = fixed_headings(RESULTS);
        let messages = fixed_headings(MESSAGES);
        let exposures = fixed_headings(EXPOSURES);
        let rewrites = [fixed_headings(MESSAGES), fixed_headings(REWRITES)].concat();
        let fixed = [&keys, &results, &rewrites, &exposures].into_iter().flatten();
        let mut taken = fixed.map(|heading| heading.name.clone()).collect();
        keys.extend(renamed(&self.params, "param", &mut taken));
        results.extend(renamed(&self.metrics, "metric", &mut taken));
        let scans: Vec<_> = self.scans.iter().map(ScanColumn::heading).collect();
        results.extend(renamed(&scans, "scan", &mut taken));
        results.extend(renamed(&self.metadata, "metadata", &mut taken));
        keys.extend(match table {
            ExportTable::Results => results,
            ExportTable::Messages => messages,
            ExportTable::Exposures => exposures,
            ExportTable::Rewrites => rewrites,
        });
        keys
    }

    fn keys(&self, setup: &Setup, trial: Trial) -> ExportRow {
        let result = ExportedResult::new(setup, trial, None);
        let fixed = KEYS.iter().map(|(.., get)| get(&result));
        fixed.chain(values_under(&self.params, &setup.cells[trial.cell].params)).collect()
    }

    /// `record` is `None` if the result is not finished.
    pub fn result_row(&self, setup: &Setup, trial: Trial, record: Option<&Record>) -> ExportRow {
        let result = ExportedResult::new(setup, trial, record);
        let mut row = self.keys(setup, trial);
        row.extend(RESULTS.iter().map(|(.., get)| get(&result)));
        for heading in &self.metrics {
            let cell = &setup.cells[trial.cell];
            let position = cell
                .metric_named(&heading.name)
                .filter(|position| !cell.metrics[*position].is_unrecorded);
            let value =
                record.zip(position).and_then(|(record, position)| record.metrics.get(position));
            row.push(json!(
                value.and_then(|value| value.as_f64().or(value.as_bool().map(f64::from)))
            ));
        }
        for ScanColumn { scan, field, .. } in &self.scans {
            row.push(json!(record.and_then(|record| record.scan_value(scan, field))));
        }
        row.extend(values_under(&self.metadata, &result.row.gold.metadata));
        row
    }

    /// The rows that one result gives in a table.
    pub fn rows(&self, table: ExportTable, setup: &Setup, record: &Record) -> Vec<ExportRow> {
        let keys = self.keys(setup, record.trial);
        let transcript = record.transcript();
        let numbered = transcript.iter().enumerate();
        let messages =
            numbered.map(|(number, message)| ExportedMessage { number, message, transcript });
        let own_count = record.messages.len();
        match table {
            ExportTable::Results => vec![self.result_row(setup, record.trial, Some(record))],
            ExportTable::Messages => {
                messages.take(own_count).map(|message| message.row(&keys, &[])).collect()
            }
            ExportTable::Exposures => {
                messages.take(own_count).flat_map(|reader| reader.exposure_rows(&keys)).collect()
            }
            ExportTable::Rewrites => {
                messages.skip(own_count).map(|message| message.row(&keys, REWRITES)).collect()
            }
        }
    }
}

impl ExportedMessage<'_> {
    fn row(&self, keys: &[Json], more_columns: &[FixedColumn<OfMessage>]) -> ExportRow {
        let values = MESSAGES.iter().chain(more_columns).map(|(.., get)| get(self));
        keys.iter().cloned().chain(values).collect()
    }

    fn exposure_rows(&self, keys: &[Json]) -> Vec<ExportRow> {
        let fields_by_source = self.message.fields_by_source();
        let mut rows = Vec::new();
        for (position, source) in self.message.saw.iter().copied().enumerate() {
            let fields = fields_by_source.get(&source).copied();
            let exposure = ExportedExposure { reader: self, source, position, fields };
            let values = EXPOSURES.iter().map(|(.., get)| get(&exposure));
            rows.push(keys.iter().cloned().chain(values).collect());
        }
        rows
    }
}

impl ScanColumn {
    fn heading(&self) -> ColumnHeading {
        ColumnHeading { name: format!("{}_{}", self.scan, self.field), holds: self.holds }
    }
}

/// A sweep may give a scan another prompt, and so other fields, in each cell.
fn scan_columns(setup: &Setup) -> Vec<ScanColumn> {
    let mut columns = Vec::<ScanColumn>::new();
    for (scan, field) in setup.cells.iter().flat_map(|cell| cell.scan_fields()) {
        let holds = match field.kind {
            ScanFieldKind::Bool => Bool,
            ScanFieldKind::Number => Number,
            ScanFieldKind::Choice | ScanFieldKind::Text | ScanFieldKind::Nested => Text,
        };
        match columns.iter_mut().find(|known| known.scan == scan.name && known.field == field.name)
        {
            Some(known) if known.holds != holds => known.holds = Text,
            Some(_) => {}
            None => columns.push(ScanColumn {
                scan: scan.name.clone(),
                field: field.name.clone(),
                holds,
            }),
        }
    }
    columns
}

impl ExportedExposure<'_> {
    fn message(&self) -> Option<&RecordedMessage> {
        self.reader.transcript.get(self.source)
    }
}

impl<'a> ExportedResult<'a> {
    fn new(setup: &'a Setup, trial: Trial, record: Option<&'a Record>) -> Self {
        let (cell, arm, row) = setup.locate(trial);
        Self { seed: cell.seeds[trial.seed], arm, row, record }
    }

    fn decision(&self) -> Option<&RecordedDecision> {
        self.record?.decision()
    }

    fn cost(&self) -> Option<Cost> {
        self.record?.cost
    }
}

/// The one turn as it is, or several as JSON.
fn prompt(request: &RecordedRequest) -> Json {
    match &request.turns[..] {
        [only] => json!(only.text),
        turns => turns.iter().map(Turn::message).collect(),
    }
}

/// Nothing in place of an empty list or record.
fn unless_empty(value: Json) -> Json {
    if value == json!([]) || value == json!({}) { Json::Null } else { value }
}

fn values_under<'a>(
    headings: &'a [ColumnHeading],
    values: &'a Map<String, Json>,
) -> impl Iterator<Item = Json> {
    headings.iter().map(|heading| values.get(&heading.name).cloned().unwrap_or_default())
}

fn fixed_headings<Get>(columns: &[FixedColumn<Get>]) -> Vec<ColumnHeading> {
    columns
        .iter()
        .map(|(name, holds, _)| ColumnHeading { name: (*name).into(), holds: *holds })
        .collect()
}

/// A column for each field, of the narrowest type that holds all its values.
fn headings_for<'a>(records: impl Iterator<Item = &'a Map<String, Json>>) -> Vec<ColumnHeading> {
    let mut types = BTreeMap::new();
    for (name, value) in records.flatten().filter(|(_, value)| !value.is_null()) {
        let found = match value {
            Json::Bool(_) => Bool,
            Json::Number(number) if number.is_i64() => Integer,
            Json::Number(number) if number.is_f64() => Number,
            _ => Text,
        };
        let known = types.entry(name).or_insert(found);
        *known = match (*known, found) {
            (Integer, Number) | (Number, Integer) => Number,
            _ if *known == found => found,
            _ => Text,
        };
    }
    types.into_iter().map(|(name, holds)| ColumnHeading { name: name.clone(), holds }).collect()
}

/// A name that is taken gets `prefix`. Letter case does not count, as in SQL.
fn renamed(
    headings: &[ColumnHeading],
    prefix: &str,
    taken: &mut HashSet<String>,
) -> Vec<ColumnHeading> {
    let mut renamed = headings.to_vec();
    for heading in &mut renamed {
        while !taken.insert(heading.name.to_lowercase()) {
            heading.name = format!("{prefix}_{}", heading.name);
        }
    }
    renamed
}
