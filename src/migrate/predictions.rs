//! Reads `predictions.jsonl`, which is all that formats 1 and 2 have of a result.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value as Json};

use super::rules::StoredRules;
use crate::answer::{AnswerKind, OpenAnswers};
use crate::data::{ReplyReader, TaskRow};
use crate::diagnostic::{Error, cannot};
use crate::record::{
    Cost, Finish, Grade, GraderVerdict, IMPUTED_CONFIDENCE, Injection, LostReply, PREDICTIONS,
    Params, Provenance, Record, RecordedDecision, RecordedEnding, RecordedFailure, RecordedMessage,
    RecordedReading, RecordedScore, Served, Setup, ToolUse, Trial, damaged,
};

/// With `IgnoredAny` for a message, it is read without its transcript.
#[derive(Deserialize)]
pub struct StoredPrediction<M> {
    pub dataset: String,
    pub id: String,
    pub method: String,
    pub seed: u64,
    pub params: Params,
    pub error: Option<String>,
    pub prediction: Option<Arc<str>>,
    /// The gold.
    pub answer: Option<String>,
    pub correct: Option<bool>,
    confidence: Option<f64>,
    scores: Map<String, Json>,
    transcript: Vec<M>,
    exposure_matrix: Option<Vec<Vec<u8>>>,
    cost: Cost,
    pub metadata: StoredMetadata,
}

pub type PredictionHead = StoredPrediction<IgnoredAny>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredMetadata {
    pub fidelity: Option<String>,
    pub simulated: bool,
    cost_is_estimated: bool,
    confidence_is_imputed: bool,
    notes: Map<String, Json>,
    #[serde(deserialize_with = "verdict")]
    pub grader_verdict: Option<GraderVerdict>,
    grade: Json,
    injection: Option<Injection>,
}

/// Format 1 has the fields down to `reply`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StoredMessage {
    agent: Arc<str>,
    agent_index: Option<usize>,
    round: usize,
    turn: usize,
    kind: Arc<str>,
    answer: Option<Arc<str>>,
    confidence: f64,
    rationale: Arc<str>,
    text: Arc<str>,
    finish: Finish,
    parent: Option<usize>,
    reply: Map<String, Json>,
    saw: Option<Vec<usize>>,
    steered: Option<bool>,
    independent: Option<bool>,
    repair: Option<Arc<str>>,
    tool_calls: Vec<ToolUse>,
    served: Option<Served>,
    reasoning: Option<String>,
    reasoning_tokens: Option<u64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
}

/// `null` is a verdict that could not be read.
fn verdict<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<GraderVerdict>, D::Error> {
    Ok(Some(GraderVerdict::of(Option::deserialize(deserializer)?)))
}

pub fn read_predictions<M: DeserializeOwned>(
    directory: &Path,
) -> Result<impl Iterator<Item = Result<StoredPrediction<M>, Error>> + use<M>, Error> {
    let path = directory.join(PREDICTIONS);
    let lines = BufReader::new(File::open(&path).map_err(cannot("read", &path))?).lines();
    Ok(lines.zip(1..).map(move |(line, number)| {
        let line = line.map_err(|error| damaged(&path, error))?;
        serde_json::from_str(&line)
            .map_err(|error| damaged(&path, format!("in line {number}, {error}")))
    }))
}

impl PredictionHead {
    /// Whether it is the result of this trial.
    pub fn is_of(&self, setup: &Setup, trial: Trial) -> bool {
        let (cell, arm, row) = setup.locate(trial);
        self.method == arm.name
            && self.seed == cell.seeds[trial.seed]
            && self.params == cell.params
            && self.dataset == row.task.dataset
            && self.id == row.task.id
            && self.answer == row.gold.answer
    }

    /// Frees what only its record needs.
    pub fn shrunk(self) -> Self {
        Self { scores: Map::new(), exposure_matrix: None, ..self }
    }
}

impl StoredPrediction<StoredMessage> {
    /// By reading alone, and so with no prompt, score term or value of a metric.
    pub fn into_record(mut self, trial: Trial, row: &TaskRow, rules: &Arc<StoredRules>) -> Record {
        let mut agents = Vec::new();
        let mut messages = Vec::new();
        for (number, stored) in std::mem::take(&mut self.transcript).into_iter().enumerate() {
            if !agents.contains(&stored.agent) {
                agents.push(stored.agent.clone());
            }
            let speaker = agents.iter().take_while(|agent| **agent != stored.agent).count() + 1;
            let saw = stored
                .saw
                .clone()
                .unwrap_or_else(|| sources_in(self.exposure_matrix.as_deref(), number));
            let message = stored.into_message(&row.task.kind, rules);
            messages.push(RecordedMessage {
                speaker,
                saw,
                is_simulated: self.metadata.simulated,
                ..message
            });
        }
        let mut record = Record {
            rewrites: Vec::new(),
            idle_exposures: Vec::new(),
            trial,
            agents,
            messages,
            cost: Some(self.cost),
            cost_is_estimated: self.metadata.cost_is_estimated,
            ending: self.into_ending(),
            metrics: Vec::new(),
            scans: Map::new(),
            side_calls: Vec::new(),
        };
        grade_answers(&mut record, row, &ReplyReader::with_rules(&row.task, rules.clone()));
        record
    }

    fn into_ending(self) -> RecordedEnding {
        if let Some(error) = self.error {
            return RecordedEnding::Failed(RecordedFailure { error, is_transient: false });
        }
        let score_of = |(answer, score): (String, Json)| {
            Some(RecordedScore { answer, score: score.as_f64()?, correct: None, terms: None })
        };
        let scores: Vec<_> = self.scores.into_iter().filter_map(score_of).collect();
        let StoredMetadata {
            confidence_is_imputed, notes, grader_verdict, grade, injection, ..
        } = self.metadata;
        RecordedEnding::Decided(Box::new(RecordedDecision {
            outcome: None,
            is_tied: self.prediction.is_some()
                && matches!(&scores[..], [first, second, ..] if are_tied(first.score, second.score)),
            answer: self.prediction,
            confidence: self.confidence.unwrap_or_default(),
            is_imputed: confidence_is_imputed,
            scores,
            notes,
            grade: Grade {
                correct: self.correct,
                verdict: grader_verdict,
                is_overruled: false,
                details: grade,
            },
            injection,
        }))
    }
}

/// Grades its messages and its candidates. A grader saw only the decision's answer.
fn grade_answers(record: &mut Record, row: &TaskRow, reader: &ReplyReader) {
    let is_long = row.task.kind == AnswerKind::Open(OpenAnswers::Long);
    let by_gold = |answer: &str| reader.is_right(answer, &row.gold).filter(|_| !is_long);
    let with_unit = |messages: &[RecordedMessage], answer: &str| {
        let last_giver =
            messages.iter().rfind(|message| message.answer().is_some_and(|own| **own == *answer));
        last_giver.and_then(RecordedMessage::graded_answer).map_or(answer.into(), Arc::clone)
    };
    let decided = record.decision().map(|decision| decision.grade.clone()).unwrap_or_default();
    let chosen = record
        .decision()
        .and_then(|decision| decision.answer.as_ref())
        .map(|answer| with_unit(&record.messages, answer));
    let grade_of = |answer: &str| match chosen.as_deref() {
        Some(chosen) if chosen == answer => decided.correct,
        _ => by_gold(answer).filter(|is_right| *is_right || decided.verdict.is_none()),
    };
    for message in &mut record.messages {
        let if_unreadable =
            (message.is_answer() && row.gold.answer.is_some() && !is_long).then_some(false);
        message.correct = message.graded_answer().map_or(if_unreadable, |answer| grade_of(answer));
        message.matches_gold =
            message.graded_answer().map_or(if_unreadable, |answer| by_gold(answer));
    }
    if let RecordedEnding::Decided(decision) = &mut record.ending {
        for score in &mut decision.scores {
            score.correct = grade_of(&with_unit(&record.messages, &score.answer));
        }
        let against_gold = chosen.as_deref().and_then(|answer| reader.is_right(answer, &row.gold));
        decision.grade.is_overruled =
            decided.is_by_grader() && against_gold.is_some() && against_gold != decided.correct;
    }
}

/// Both formats let the order of a sum break no tie.
fn are_tied(one: f64, other: f64) -> bool {
    (one - other).abs() <= 1e-12 * one.abs()
}

/// The messages that `reader` was shown, in the transcript's order.
fn sources_in(matrix: Option<&[Vec<u8>]>, reader: usize) -> Vec<usize> {
    let rows = matrix.unwrap_or_default().iter().enumerate();
    rows.filter(|(_, readers)| readers.get(reader) == Some(&1)).map(|(source, _)| source).collect()
}

impl StoredMessage {
    fn into_message(self, kind: &AnswerKind, rules: &StoredRules) -> RecordedMessage {
        let is_cut_off = self.finish == Finish::Length;
        let noted = rules.stored_reading(&self.text, kind, is_cut_off).unwrap_or_default();
        let is_as_noted = noted.answer.as_deref() == self.answer.as_deref();
        let is_stated =
            self.confidence != IMPUTED_CONFIDENCE || noted.confidence == Some(IMPUTED_CONFIDENCE);
        let lost = match self.finish {
            _ if &*self.kind != "answer" || self.answer.is_some() => None,
            Finish::Refusal => Some(LostReply::Refused),
            _ => Some(LostReply::Unreadable),
        };
        let reading = RecordedReading {
            answer: self.answer,
            in_full: noted.in_full.filter(|_| is_as_noted).map(Arc::from),
            written: noted.written.filter(|_| is_as_noted).map(Arc::from),
            confidence: is_stated.then_some(self.confidence),
            rationale: self.rationale,
            fields: self.reply,
            lost,
            is_cut_off,
        };
        let provenance = self.served.map(|served| {
            let reasoning = self.reasoning.unwrap_or_default();
            let reasoning_tokens = self.reasoning_tokens;
            Arc::new(Provenance { served, reasoning, reasoning_tokens, refusal_reason: None })
        });
        let cost =
            self.input_tokens.zip(self.output_tokens).map(|(input_tokens, output_tokens)| Cost {
                calls: 1 + u64::from(self.repair.is_some()),
                input_tokens,
                output_tokens,
                usd: None,
            });
        RecordedMessage {
            agent: self.agent,
            agent_index: self.agent_index,
            round: self.round,
            turn: self.turn,
            kind: self.kind,
            is_unasked: self.parent.is_some(),
            parent: self.parent,
            steered: self.steered,
            independent: self.independent,
            text: self.text,
            finish: self.finish,
            repair: self.repair,
            tool_calls: self.tool_calls,
            provenance,
            reading,
            cost,
            ..RecordedMessage::default()
        }
    }
}
