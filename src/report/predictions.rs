//! A line of `predictions.jsonl`. Scripts rely on these names, and bundles on these very bytes.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value as Json};

use crate::language::value::{Content, Message, Name, Value};
use crate::record::{Injection, Served, ToolUse};
use crate::run::{Cost, Outcome, Runner};

/// Above this, the matrix is left out: it grows with the square, and `saw` says the same.
const MAX_DENSE_MESSAGES: usize = 256;

#[derive(Serialize)]
struct Record<'a> {
    dataset: &'a str,
    id: &'a str,
    method: &'a str,
    seed: u64,
    params: &'a Map<String, Json>,
    status: &'a str,
    error: Option<&'a str>,
    prediction: Option<&'a str>,
    answer: Option<&'a str>,
    correct: Option<bool>,
    confidence: Option<f64>,
    #[serde(serialize_with = "scores")]
    scores: &'a [Value],
    transcript: Vec<Entry<'a>>,
    exposure_matrix: Option<Vec<Vec<u8>>>,
    cost: Cost,
    metadata: Metadata<'a>,
}

#[derive(Serialize)]
struct Entry<'a> {
    agent: &'a str,
    agent_index: Option<usize>,
    round: usize,
    turn: usize,
    kind: &'a str,
    answer: Option<&'a str>,
    confidence: f64,
    rationale: &'a str,
    text: &'a str,
    finish: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "fields")]
    reply: &'a [(Name, Value)],
    /// `None` in a run that release 1 began.
    #[serde(flatten)]
    added: Option<Added<'a>>,
}

/// The fields of a message that format 2 added.
#[derive(Serialize)]
struct Added<'a> {
    saw: &'a [usize],
    steered: bool,
    independent: bool,
    repaired: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    repair: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tool_calls: &'a [ToolUse],
    #[serde(flatten)]
    real: Option<Real<'a>>,
}

/// The fields of a real model's message.
#[derive(Serialize)]
struct Real<'a> {
    served: &'a Served,
    input_tokens: u64,
    output_tokens: u64,
    reasoning_tokens: Option<u64>,
    reasoning: Option<&'a str>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    fidelity: Option<&'a str>,
    simulated: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cost_is_estimated: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    confidence_is_imputed: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty", serialize_with = "fields")]
    notes: &'a [(Name, Value)],
    #[serde(skip_serializing_if = "Option::is_none")]
    grader_verdict: Option<Option<bool>>,
    #[serde(skip_serializing_if = "Json::is_null")]
    grade: Json,
    #[serde(skip_serializing_if = "Option::is_none")]
    injection: Option<Injection>,
}

/// With its line break.
pub fn record(runner: &Runner, outcome: &Outcome) -> Vec<u8> {
    let (study, is_of_release_1) = (&runner.study, runner.stored.is_of_release_1);
    let ((cell, arm, row), messages) = (study.locate(outcome.trial), outcome.messages());
    let decided = outcome.decided();
    let decision = decided.map(|decided| &decided.decision);
    let is_dense = messages.len() <= MAX_DENSE_MESSAGES;
    let record = Record {
        dataset: &row.task.dataset,
        id: &row.task.id,
        method: &arm.name,
        seed: cell.seeds[outcome.trial.seed],
        params: &cell.params,
        status: if decided.is_some() { "ok" } else { "failed" },
        error: outcome.result.as_ref().err().map(|failed| &*failed.error),
        prediction: decision.and_then(|decision| decision.answer.as_deref()),
        answer: row.gold.answer.as_deref(),
        correct: decided.and_then(|decided| decided.correct),
        confidence: decision.map(|decision| decision.confidence),
        scores: decision.map_or(&[], |decision| &decision.ranking),
        transcript: messages.iter().filter_map(|message| entry(message, is_of_release_1)).collect(),
        exposure_matrix: is_dense.then(|| exposure_matrix(messages)),
        cost: outcome.spent(),
        metadata: Metadata {
            fidelity: arm.fidelity(&cell.globals),
            simulated: arm.is_simulated(),
            cost_is_estimated: outcome.has_estimates(),
            confidence_is_imputed: outcome.is_imputed() && !is_of_release_1,
            notes: decision.map_or(&[], |decision| &decision.notes),
            grader_verdict: decided.and_then(|decided| decided.verdict),
            grade: decided.map_or(Json::Null, |decided| decided.grade.to_json()),
            injection: decided.and_then(|decided| decided.injection),
        },
    };
    let mut line = Vec::with_capacity(512 * (1 + messages.len()));
    // Every key is text, and memory does not refuse a write.
    serde_json::to_writer(&mut line, &record).ok();
    line.push(b'\n');
    line
}

fn entry(message: &Message, is_of_release_1: bool) -> Option<Entry<'_>> {
    let content = message.content.get()?;
    Some(Entry {
        agent: &message.agent.name,
        agent_index: message.agent.index,
        round: message.round,
        turn: message.turn,
        kind: &message.kind,
        answer: content.answer.as_deref(),
        confidence: content.confidence(),
        rationale: &content.rationale,
        text: &content.text,
        finish: content.finish,
        parent: message.parent,
        reply: &content.fields,
        added: (!is_of_release_1).then(|| Added {
            saw: &message.saw,
            steered: message.steered,
            independent: message.independent,
            repaired: content.repair.is_some(),
            repair: content.repair.as_deref(),
            tool_calls: &content.tool_calls,
            real: real(content),
        }),
    })
}

fn exposure_matrix(messages: &[Arc<Message>]) -> Vec<Vec<u8>> {
    let mut matrix = vec![vec![0; messages.len()]; messages.len()];
    for reader in messages {
        reader.saw.iter().for_each(|given| matrix[*given][reader.id] = 1);
    }
    matrix
}

fn fields<S: Serializer>(fields: &&[(Name, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, value)| (name, value.to_json())))
}

fn scores<S: Serializer>(ranking: &&[Value], serializer: S) -> Result<S::Ok, S::Error> {
    let score = |it: &Value| Some((it.get("answer")?.to_string(), it.get("score")?.as_number()?));
    serializer.collect_map(ranking.iter().filter_map(score))
}

fn real(content: &Content) -> Option<Real<'_>> {
    let provenance = content.provenance.as_ref()?;
    Some(Real {
        served: &provenance.served,
        input_tokens: content.input_tokens,
        output_tokens: content.output_tokens,
        reasoning_tokens: provenance.reasoning_tokens,
        reasoning: Some(&*provenance.reasoning).filter(|reasoning| !reasoning.is_empty()),
    })
}
