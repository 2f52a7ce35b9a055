//! A record as a line of `predictions.jsonl`. Scripts rely on these names.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value as Json};

use super::{
    Cost, Finish, GraderVerdict, IMPUTED_CONFIDENCE, Injection, MessageSet, Params, Record,
    RecordedDecision, RecordedMessage, RecordedScore, RecordedTranscript, Served, Setup, ToolUse,
    is_default,
};

pub const PREDICTIONS: &str = "predictions.jsonl";
/// Above this the matrix is left out: it grows with the square, and `saw` says the same.
const MAX_MESSAGES_IN_A_MATRIX: usize = 256;

#[derive(Serialize)]
pub struct Prediction<'a> {
    dataset: &'a str,
    id: &'a str,
    method: &'a str,
    seed: u64,
    params: &'a Params,
    status: &'a str,
    error: Option<&'a str>,
    prediction: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<&'a Map<String, Json>>,
    answer: Option<&'a str>,
    correct: Option<bool>,
    confidence: Option<f64>,
    #[serde(serialize_with = "scores_by_answer")]
    scores: &'a [RecordedScore],
    transcript: Vec<PredictionMessage<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rewrites: Vec<PredictionMessage<'a>>,
    exposure_matrix: Option<Vec<Vec<u8>>>,
    /// `None` for another tool's transcript.
    cost: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rewrite_cost: Option<Cost>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    scans: &'a Map<String, Json>,
    metadata: PredictionMetadata<'a>,
}

#[derive(Serialize)]
struct PredictionMessage<'a> {
    agent: &'a str,
    agent_index: Option<usize>,
    round: usize,
    turn: usize,
    kind: &'a str,
    answer: Option<&'a str>,
    confidence: Option<f64>,
    rationale: &'a str,
    text: &'a str,
    finish: Finish,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    reply: &'a Map<String, Json>,
    saw: Option<&'a [usize]>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    saw_fields: BTreeMap<usize, &'a [Arc<str>]>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    knew: &'a Map<String, Json>,
    #[serde(skip_serializing_if = "MessageSet::is_empty")]
    knew_from: &'a MessageSet,
    #[serde(skip_serializing_if = "Option::is_none")]
    rewrite_of: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stands_for: Option<usize>,
    steered: Option<bool>,
    independent: Option<bool>,
    repaired: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    repair: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Json>,
    #[serde(flatten)]
    real: Option<RealModelFields<'a>>,
}

#[derive(Serialize)]
struct RealModelFields<'a> {
    served: &'a Served,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal_reason: Option<&'a str>,
}

#[derive(Serialize)]
struct PredictionMetadata<'a> {
    fidelity: Option<&'a str>,
    simulated: bool,
    #[serde(skip_serializing_if = "is_default")]
    cost_is_estimated: bool,
    #[serde(skip_serializing_if = "is_default")]
    confidence_is_imputed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<&'a Map<String, Json>>,
    /// Present if a grader was asked, and `null` if its verdict was unreadable.
    #[serde(skip_serializing_if = "Option::is_none")]
    grader_verdict: Option<Option<bool>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grade: Option<&'a Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    injection: Option<Injection>,
}

impl<'a> Prediction<'a> {
    pub fn of(setup: &'a Setup, record: &'a Record) -> Self {
        let (cell, arm, row) = setup.locate(record.trial);
        let decision = record.decision();
        let grade = decision.map(|decision| &decision.grade);
        let has_matrix = record.messages.len() <= MAX_MESSAGES_IN_A_MATRIX
            && record.messages.iter().all(|message| !message.is_exposure_unknown);
        // What an earlier format stored comes over as it is.
        let unstated = cell.is_of_earlier_format.then_some(IMPUTED_CONFIDENCE);
        let message_of = |message| PredictionMessage::of(message, unstated);
        // Any other confidence that rests on the stand-in is marked in the metadata.
        let confidence_of = |decision: &RecordedDecision| {
            let is_stand_in = decision.is_imputed && decision.confidence == IMPUTED_CONFIDENCE;
            if is_stand_in { unstated } else { Some(decision.confidence) }
        };
        let metadata = PredictionMetadata {
            fidelity: arm.fidelity.as_deref(),
            simulated: arm.is_simulated,
            cost_is_estimated: record.cost_is_estimated,
            confidence_is_imputed: decision.is_some_and(|decision| decision.is_imputed),
            notes: decision.map(|decision| &decision.notes).filter(|notes| !notes.is_empty()),
            grader_verdict: grade.and_then(|grade| grade.verdict).map(GraderVerdict::is_right),
            grade: grade.map(|grade| &grade.details).filter(|details| !details.is_null()),
            injection: decision.and_then(|decision| decision.injection),
        };
        Self {
            dataset: &row.task.dataset,
            id: &row.task.id,
            method: &arm.name,
            seed: cell.seeds[record.trial.seed],
            params: &cell.params,
            status: record.status(),
            error: record.failure().map(|failure| failure.error.as_str()),
            prediction: decision.and_then(|decision| decision.answer.as_deref()),
            outcome: decision.and_then(|decision| decision.outcome.as_ref()),
            answer: row.gold.answer.as_deref(),
            correct: record.correct(),
            confidence: decision
                .filter(|decision| !decision.is_of_a_game())
                .and_then(confidence_of),
            scores: decision.map_or(&[], |decision| &decision.scores),
            transcript: record.messages.iter().map(message_of).collect(),
            rewrites: record.rewrites.iter().map(message_of).collect(),
            exposure_matrix: has_matrix.then(|| exposure_matrix(record.transcript())),
            cost: arm.recorded_in.is_none().then(|| record.cost.unwrap_or_default()),
            rewrite_cost: record.rewrite_cost(),
            scans: &record.scans,
            metadata,
        }
    }
}

impl<'a> PredictionMessage<'a> {
    fn of(message: &'a RecordedMessage, unstated_confidence: Option<f64>) -> Self {
        let real = message.provenance.as_ref().map(|provenance| RealModelFields {
            served: &provenance.served,
            input_tokens: message.cost.map(|cost| cost.input_tokens),
            output_tokens: message.cost.map(|cost| cost.output_tokens),
            reasoning_tokens: provenance.reasoning_tokens,
            reasoning: message.reasoning(),
            refusal_reason: provenance.refusal_reason.as_deref(),
        });
        Self {
            agent: &message.agent,
            agent_index: message.agent_index,
            round: message.round,
            turn: message.turn,
            kind: &message.kind,
            answer: message.reading.answer.as_deref(),
            confidence: message.reading.confidence.or(unstated_confidence),
            rationale: &message.reading.rationale,
            text: &message.text,
            finish: message.finish,
            parent: message.parent,
            reply: &message.reading.fields,
            saw: (!message.is_exposure_unknown).then_some(&message.saw),
            saw_fields: message.fields_by_source(),
            knew: &message.knew,
            knew_from: &message.knew_from,
            rewrite_of: message.rewrite_of,
            stands_for: message.stands_for,
            steered: message.steered,
            independent: message.independent,
            repaired: message.repair.is_some(),
            repair: message.repair.as_deref(),
            tool_calls: message.tool_calls.iter().map(ToolUse::to_json).collect(),
            real,
        }
    }
}

/// `[source][reader]` is 1 if the one was given to the prompt of the other, or a stand-in for it was.
fn exposure_matrix(transcript: RecordedTranscript) -> Vec<Vec<u8>> {
    let messages = transcript.messages;
    let mut matrix = vec![vec![0; messages.len()]; messages.len()];
    for (reader, message) in messages.iter().enumerate() {
        for source in &message.saw {
            if let Some(readers) = matrix.get_mut(transcript.original_of(*source)) {
                readers[reader] = 1;
            }
        }
    }
    matrix
}

fn scores_by_answer<S: Serializer>(
    scores: &&[RecordedScore],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(scores.iter().map(|score| (&score.answer, score.score)))
}
