//! The record of one result. Every command that shows a result reads it from here.
//!
//! These types are the stored format, so a new field needs a default that means "not recorded".

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::{Injection, RecordedCall, RecordedMessage, RecordedTranscript, Trial, is_default};

/// One method on one task, under one seed, in one cell. A result that is not finished has none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub trial: Trial,
    /// The panel that the method was given, by name.
    pub agents: Vec<Arc<str>>,
    /// In program order. A message's number is its position. A failed result has those that arrived.
    pub messages: Vec<RecordedMessage>,
    /// What the `rewrite` of an exposure asked, and the stand-ins that it gave. Their numbers follow
    /// those of `messages`. They have no vote, and no part in `cost`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<RecordedMessage>,
    /// The names of the exposures around the row's method that changed no prompt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub idle_exposures: Vec<Arc<str>>,
    pub ending: RecordedEnding,
    /// That of the messages, as if the method ran alone and uncached. `None` if it is not known, as
    /// that of another tool's transcript is not.
    pub cost: Option<Cost>,
    /// Whether a server left some tokens uncounted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cost_is_estimated: bool,
    /// The value of each of the cell's metrics, in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Json>,
    /// The fields of each scan's reply, by the scan's name. A failed result has none.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub scans: Map<String, Json>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub side_calls: Vec<SideCalls>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordedEnding {
    Decided(Box<RecordedDecision>),
    Failed(RecordedFailure),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedDecision {
    /// In canonical form; `None` for an abstention, and beside an `outcome`.
    pub answer: Option<Arc<str>>,
    /// How a game ended, if the method decided with `outcome`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Map<String, Json>>,
    pub confidence: f64,
    /// Whether the confidence may rest on the stand-in for one that an agent did not state.
    #[serde(skip_serializing_if = "is_default")]
    pub is_imputed: bool,
    /// Whether the two best scores were equal.
    #[serde(skip_serializing_if = "is_default")]
    pub is_tied: bool,
    /// The best first.
    pub scores: Vec<RecordedScore>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub notes: Map<String, Json>,
    pub grade: Grade,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injection: Option<Injection>,
}

/// A candidate answer, and how its score came about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedScore {
    pub answer: String,
    pub score: f64,
    pub correct: Option<bool>,
    /// `None` if they were not recorded.
    pub terms: Option<Vec<RecordedTerm>>,
}

/// What one expression of a rule added to a score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedTerm {
    pub expression: Arc<str>,
    /// The expression's file, line and column.
    pub place: Arc<str>,
    /// The points for each thing that was scored, with its number if it was a message.
    pub points: Vec<(f64, Option<usize>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grade {
    /// `None` if there is neither a gold to compare with nor a grader's verdict.
    pub correct: Option<bool>,
    /// `None` unless a grader was asked for one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<GraderVerdict>,
    /// Whether the grader's verdict differs from a comparison with the gold.
    #[serde(skip_serializing_if = "is_default")]
    pub is_overruled: bool,
    /// What a rubric, a command or the unit tests made of the answer.
    #[serde(skip_serializing_if = "Json::is_null")]
    pub details: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GraderVerdict {
    Right,
    Wrong,
    Unreadable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedFailure {
    pub error: String,
    /// Whether a call or the budget failed it, so that another try may end differently.
    pub is_transient: bool,
}

/// Those of a transcript, and then those that were made about it.
pub(super) fn messages_in<'a>(
    transcript: RecordedTranscript<'a>,
    side_calls: &'a [SideCalls],
) -> impl Iterator<Item = &'a RecordedMessage> {
    transcript.without_copies().chain(side_calls.iter().flat_map(|side| &side.messages))
}

pub(super) fn calls_in<'a>(
    transcript: RecordedTranscript<'a>,
    side_calls: &'a [SideCalls],
) -> impl Iterator<Item = &'a RecordedCall> {
    let in_messages = messages_in(transcript, side_calls).flat_map(|message| &message.calls);
    in_messages.chain(side_calls.iter().flat_map(|side| &side.calls))
}

/// The purpose of the side calls that a grader makes.
pub const GRADER_PURPOSE: &str = "grader";

/// Calls that were made about a result, and are no part of its method.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SideCalls {
    /// `grader`, `scan`, `injection`, `cut short`, or the name of an analysis.
    pub purpose: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<RecordedMessage>,
    /// Those that belong to no message, such as a run of unit tests.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<RecordedCall>,
}

/// What a method's calls cost, cached or not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Cost {
    /// Calls to models.
    pub calls: u64,
    /// Tokens in their prompts.
    pub input_tokens: u64,
    /// Tokens in their replies.
    pub output_tokens: u64,
    /// US dollars; `None` unless every call has a price.
    pub usd: Option<f64>,
}

impl Record {
    /// Its ending, cost, metrics and scans. It has no agents, messages or scores of answers.
    pub fn summary(&self) -> Self {
        let mut ending = self.ending.clone();
        if let RecordedEnding::Decided(decision) = &mut ending {
            decision.scores = Vec::new();
        }
        Self {
            trial: self.trial,
            agents: Vec::new(),
            messages: Vec::new(),
            rewrites: Vec::new(),
            idle_exposures: Vec::new(),
            ending,
            cost: self.cost,
            cost_is_estimated: self.cost_is_estimated,
            metrics: self.metrics.clone(),
            scans: self.scans.clone(),
            side_calls: Vec::new(),
        }
    }

    pub fn decision(&self) -> Option<&RecordedDecision> {
        match &self.ending {
            RecordedEnding::Decided(decision) => Some(decision),
            RecordedEnding::Failed(_) => None,
        }
    }

    pub fn failure(&self) -> Option<&RecordedFailure> {
        match &self.ending {
            RecordedEnding::Decided(_) => None,
            RecordedEnding::Failed(failure) => Some(failure),
        }
    }

    /// `None` if it failed, or has no grade.
    pub fn correct(&self) -> Option<bool> {
        self.decision()?.grade.correct
    }

    /// As `predictions.jsonl` and the exported tables spell it.
    pub fn status(&self) -> &'static str {
        if self.decision().is_some() { "ok" } else { "failed" }
    }

    /// Every call to a server or a program, for whatever purpose.
    pub fn calls(&self) -> impl Iterator<Item = &RecordedCall> {
        calls_in(self.transcript(), &self.side_calls)
    }

    /// Whether a model's tokens were not counted. A program that only grades has none to count.
    pub fn has_estimated_tokens(&self) -> bool {
        let messages = messages_in(self.transcript(), &self.side_calls);
        let of_messages = messages.flat_map(|message| &message.calls);
        let others = self.side_calls.iter().flat_map(|side| &side.calls);
        let mut of_models = of_messages.chain(others.filter(|call| !call.is_program));
        of_models.any(|call| call.reply.is_estimated)
    }

    /// What the asks of its rewrites cost; `None` if nothing was rewritten.
    pub fn rewrite_cost(&self) -> Option<Cost> {
        let asked = self.rewrites.iter().filter(|message| !message.is_unasked);
        (!self.rewrites.is_empty()).then(|| Cost::sum(asked.filter_map(|message| message.cost)))
    }

    /// Whether every number of a message names one. A record may come from a stranger.
    pub fn is_consistent(&self) -> bool {
        self.transcript().is_consistent()
    }
}

impl RecordedDecision {
    /// `None` for a game, and if it rests on a confidence that an agent did not state.
    pub fn known_confidence(&self) -> Option<f64> {
        (!self.is_imputed && !self.is_of_a_game()).then_some(self.confidence)
    }

    /// Whether it has an outcome in place of an answer.
    pub fn is_of_a_game(&self) -> bool {
        self.outcome.is_some() && self.answer.is_none()
    }
}

impl GraderVerdict {
    pub fn of(is_right: Option<bool>) -> Self {
        match is_right {
            Some(true) => Self::Right,
            Some(false) => Self::Wrong,
            None => Self::Unreadable,
        }
    }

    pub fn is_right(self) -> Option<bool> {
        (self != Self::Unreadable).then_some(self == Self::Right)
    }
}

impl Grade {
    /// Whether `correct` is a grader's word.
    pub fn is_by_grader(&self) -> bool {
        self.verdict.and_then(GraderVerdict::is_right).is_some()
    }
}

impl Cost {
    pub(crate) fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut total = Self { usd: Some(0.0), ..Self::default() };
        for part in parts {
            total.calls = total.calls.saturating_add(part.calls);
            total.input_tokens = total.input_tokens.saturating_add(part.input_tokens);
            total.output_tokens = total.output_tokens.saturating_add(part.output_tokens);
            total.usd = total.usd.zip(part.usd).map(|(sum, usd)| sum + usd);
        }
        total
    }

    pub(crate) fn tokens(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}
