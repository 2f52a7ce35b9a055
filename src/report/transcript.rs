//! A record as the report's page and the viewer are sent it. `types.d.ts` has the same fields.

mod formatted;
mod formulas;
mod markdown;
mod mathml;
mod node;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::listed::ListedResult;
use crate::record::{
    Cost, Event, MessageSet, Outline, Record, RecordedMessage, RecordedScore, RecordedTerm, Served,
    Setup, ToolUse, changes_of_grade, chat_messages, is_default,
};

#[derive(Serialize)]
pub struct ShownTranscript {
    pub row: ListedResult,
    simulated: bool,
    question: String,
    options: Vec<String>,
    gold: Option<String>,
    metadata: Map<String, Json>,
    /// The method's, and then those that rewrites made.
    messages: Vec<ShownMessage>,
    scores: Vec<ShownScore>,
    prediction: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Map<String, Json>>,
    confidence: Option<f64>,
    by_grader: bool,
    grade: Json,
    notes: Option<Map<String, Json>>,
    injected: Option<usize>,
    error: Option<String>,
    cost: Option<Cost>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rewrite_cost: Option<Cost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scans: Vec<ShownScan>,
}

#[derive(Serialize)]
struct ShownScan {
    name: String,
    model: String,
    simulated: bool,
    fields: Json,
}

#[derive(Serialize)]
struct ShownMessage {
    id: usize,
    agent: Arc<str>,
    speaker: usize,
    /// `None` if no model was called.
    model: Option<String>,
    round: usize,
    kind: Arc<str>,
    saw: Vec<usize>,
    #[serde(skip_serializing_if = "is_default")]
    saw_is_unrecorded: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    saw_fields: BTreeMap<usize, Arc<[Arc<str>]>>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    knew: Map<String, Json>,
    #[serde(skip_serializing_if = "MessageSet::is_empty")]
    knew_from: MessageSet,
    #[serde(skip_serializing_if = "Option::is_none")]
    rewrite_of: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stands_for: Option<usize>,
    text: Arc<str>,
    answer: Option<Arc<str>>,
    confidence: Option<f64>,
    correct: Option<bool>,
    tokens: Option<[u64; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    happened: Vec<Event>,
    #[serde(skip_serializing_if = "is_default")]
    steered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    prompt: Vec<Json>,
    #[serde(skip_serializing_if = "is_default")]
    prompt_is_unrecorded: bool,
    /// Only if the reply does not begin with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    rationale: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    written: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    fields: Map<String, Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    served: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repair: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolUse>,
}

#[derive(Serialize)]
struct ShownScore {
    answer: String,
    score: f64,
    correct: Option<bool>,
    /// `None` if they were not recorded.
    terms: Option<Vec<ShownTerm>>,
}

#[derive(Serialize)]
struct ShownTerm {
    points: f64,
    message: Option<usize>,
    source: Arc<str>,
    place: Arc<str>,
}

impl ShownTranscript {
    pub fn of(setup: &Setup, record: &Record) -> Self {
        let (cell, arm, row) = setup.locate(record.trial);
        let decision = record.decision();
        let changes = changes_of_grade(&record.messages).into_iter().chain(std::iter::repeat(None));
        let messages = record.transcript().iter().zip(changes).enumerate();
        let options = row.task.kind.options().map(|(label, text)| format!("{label}. {text}"));
        let scans = cell.scans.iter().filter_map(|scan| {
            Some(ShownScan {
                name: scan.name.clone(),
                model: scan.model.clone(),
                simulated: scan.is_simulated,
                fields: record.scans.get(&scan.name)?.clone(),
            })
        });
        Self {
            row: ListedResult::new(setup, &Outline::of(record)),
            simulated: arm.is_simulated,
            question: row.task.question.clone(),
            options: options.collect(),
            gold: row.gold.answer.clone(),
            metadata: row.gold.metadata.clone(),
            messages: messages
                .map(|(id, (message, change))| ShownMessage::of(id, message, change))
                .collect(),
            scores: decision
                .iter()
                .flat_map(|decision| &decision.scores)
                .map(ShownScore::of)
                .collect(),
            prediction: decision.and_then(|decision| decision.answer.clone()),
            outcome: decision.and_then(|decision| decision.outcome.clone()),
            confidence: decision.and_then(|decision| decision.known_confidence()),
            by_grader: decision.is_some_and(|decision| decision.grade.is_by_grader()),
            grade: decision.map_or(Json::Null, |decision| decision.grade.details.clone()),
            notes: decision
                .map(|decision| decision.notes.clone())
                .filter(|notes| !notes.is_empty()),
            injected: decision
                .and_then(|decision| decision.injection)
                .map(|injection| injection.step),
            error: record.failure().map(|failure| failure.error.clone()),
            cost: record.cost,
            rewrite_cost: record.rewrite_cost(),
            scans: scans.collect(),
        }
    }

    pub fn without_terms(mut self) -> Self {
        for score in &mut self.scores {
            score.terms = Some(Vec::new());
        }
        self
    }

    pub fn drop_prompts(&mut self) {
        for message in &mut self.messages {
            message.prompt = Vec::new();
        }
    }

    /// The bytes by which its replies are longer than a short one.
    pub fn long_reply_bytes(&self) -> usize {
        const SHORT_REPLY_BYTES: usize = 200;
        self.messages
            .iter()
            .map(|message| message.text.len().saturating_sub(SHORT_REPLY_BYTES))
            .sum()
    }

    /// About the size of its JSON.
    pub fn bytes(&self) -> usize {
        let messages: usize = self.messages.iter().map(ShownMessage::bytes).sum();
        let metadata: usize = self.metadata.values().map(|value| value.to_string().len()).sum();
        let scans: usize = self.scans.iter().map(|scan| scan.fields.to_string().len()).sum();
        3 * BYTES_OF_FIELD_NAMES + self.question.len() + messages + metadata + scans
    }
}

const BYTES_OF_FIELD_NAMES: usize = 250;

impl ShownMessage {
    fn of(id: usize, message: &RecordedMessage, change_of_grade: Option<Event>) -> Self {
        let reading = &message.reading;
        let request = message.request.as_ref();
        let served = message.provenance.as_ref().map(|provenance| &provenance.served);
        let opens_with_rationale = message.text.trim_start().starts_with(&*reading.rationale);
        Self {
            id,
            agent: message.agent.clone(),
            speaker: message.speaker,
            model: (!message.is_unasked).then(|| message.model_name().to_owned()),
            round: message.round,
            kind: message.kind.clone(),
            saw: message.saw.clone(),
            saw_is_unrecorded: message.is_exposure_unknown,
            saw_fields: message.saw_fields.iter().cloned().collect(),
            knew: message.knew.clone(),
            knew_from: message.knew_from.clone(),
            rewrite_of: message.rewrite_of,
            stands_for: message.stands_for,
            text: message.text.clone(),
            answer: reading.answer.clone(),
            confidence: reading.confidence,
            correct: message.correct.filter(|_| reading.answer.is_some()),
            tokens: message.cost.map(|cost| [cost.input_tokens, cost.output_tokens]),
            happened: change_of_grade.into_iter().chain(message.troubles()).collect(),
            steered: message.steered == Some(true),
            parent: message.parent,
            prompt: request.map_or(Vec::new(), |request| {
                chat_messages(request.system.as_deref(), &request.turns)
            }),
            prompt_is_unrecorded: !message.is_unasked && request.is_none(),
            rationale: (!opens_with_rationale).then(|| reading.rationale.clone()),
            written: reading
                .written
                .clone()
                .filter(|written| Some(written) != reading.answer.as_ref()),
            fields: reading.fields.clone(),
            reasoning: message.reasoning().map(String::from),
            served: served.filter(|served| served.model.is_some()).map(Served::to_string),
            repair: message.repair.clone(),
            tool_calls: message.tool_calls.clone(),
        }
    }

    fn bytes(&self) -> usize {
        let optional =
            [self.rationale.as_deref(), self.reasoning.as_deref(), self.repair.as_deref()];
        let prompt = self.prompt.iter().filter_map(|turn| turn["content"].as_str());
        let tool_results = self.tool_calls.iter().map(|used| used.result.as_str());
        let texts: usize =
            optional.into_iter().flatten().chain(prompt).chain(tool_results).map(str::len).sum();
        let knew: usize = self.knew.values().map(|value| value.to_string().len()).sum();
        let sources =
            4 * self.saw.len() + 24 * self.saw_fields.len() + 12 * self.knew_from.runs().len();
        BYTES_OF_FIELD_NAMES + sources + knew + self.text.len() + texts
    }
}

impl ShownScore {
    fn of(score: &RecordedScore) -> Self {
        let shown_terms = |terms: &Vec<RecordedTerm>| {
            let mut shown = Vec::new();
            for RecordedTerm { expression, place, points } in terms {
                for (points, message) in points.iter().copied() {
                    shown.push(ShownTerm {
                        points,
                        message,
                        source: expression.clone(),
                        place: place.clone(),
                    });
                }
            }
            shown
        };
        Self {
            answer: score.answer.clone(),
            score: score.score,
            correct: score.correct,
            terms: score.terms.as_ref().map(shown_terms),
        }
    }
}
