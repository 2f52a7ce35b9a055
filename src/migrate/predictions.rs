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
        let reader = ReplyReader::with_rules(&row.task, rules.clone());
        let is_long = row.task.kind == AnswerKind::Open(OpenAnswers::Long);
        let by_gold = |answer: &str| reader.is_right(answer, &row.gold).filter(|_| !is_long);
        let has_grader = self.metadata.grader_verdict.is_some();
        // A grader saw only the decision's answer.
        let grade_of = |answer: &str| match self.prediction.as_deref() {
            Some(chosen) if chosen == answer => self.correct,
            _ => by_gold(answer).filter(|is_right| *is_right || !has_grader),
        };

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
            let mut message = stored.into_message(&row.task.kind, rules);
            let unreadable =
                (message.is_answer() && row.gold.answer.is_some() && !is_long).then_some(false);
            message.correct = message.answer().map_or(unreadable, |answer| grade_of(answer));
            message.matches_gold =
                message.graded_answer().map_or(unreadable, |answer| by_gold(answer));
            messages.push(RecordedMessage {
                speaker,
                saw,
                is_simulated: self.metadata.simulated,
                ..message
            });
        }

        let score_of = |(answer, score): (&String, &Json)| {
            Some(RecordedScore {
                answer: answer.clone(),
                score: score.as_f64()?,
                correct: grade_of(answer),
                terms: None,
            })
        };
        let scores: Vec<_> = self.scores.iter().filter_map(score_of).collect();
        let verdict = self.metadata.grader_verdict;
        let against_gold =
            self.prediction.as_deref().and_then(|answer| reader.is_right(answer, &row.gold));
        let is_overruled = verdict
            .and_then(GraderVerdict::is_right)
            .zip(against_gold)
            .is_some_and(|(grader, gold)| grader != gold);
        let ending = match self.error {
            Some(error) => RecordedEnding::Failed(RecordedFailure { error, is_transient: false }),
            None => RecordedEnding::Decided(Box::new(RecordedDecision {
                is_tied: self.prediction.is_some()
                    && matches!(&scores[..], [first, second, ..] if are_tied(first.score, second.score)),
                answer: self.prediction,
                confidence: self.confidence.unwrap_or_default(),
                is_imputed: self.metadata.confidence_is_imputed,
                scores,
                notes: self.metadata.notes,
                grade: Grade {
                    correct: self.correct,
                    verdict,
                    is_overruled,
                    details: self.metadata.grade,
                },
                injection: self.metadata.injection,
            })),
        };
        Record {
            trial,
            agents,
            messages,
            ending,
            cost: Some(self.cost),
            cost_is_estimated: self.metadata.cost_is_estimated,
            metrics: Vec::new(),
            side_calls: Vec::new(),
        }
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
            Arc::new(Provenance { served, reasoning, reasoning_tokens: self.reasoning_tokens })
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
