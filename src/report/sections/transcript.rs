//! A result whole, as the report's page and the viewer show it. `types.d.ts` has the same names.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::outline::{Mark, marks};
use super::{Event, Listed, Outline};
use crate::language::eval::Question;
use crate::language::plan::Study;
use crate::language::value::{Decision, Message, Term, Value};
use crate::measure::Grading;
use crate::record::ToolUse;
use crate::run::{Cost, Outcome, Troubles};

#[derive(Serialize)]
pub struct Transcript {
    pub row: Listed,
    simulated: bool,
    question: String,
    options: Vec<String>,
    gold: Option<String>,
    metadata: Map<String, Json>,
    messages: Vec<Entry>,
    scores: Vec<Score>,
    prediction: Option<Arc<str>>,
    confidence: Option<f64>,
    by_grader: bool,
    grade: Json,
    notes: Json,
    injected: Option<usize>,
    error: Option<String>,
    cost: Cost,
}

#[derive(Serialize)]
struct Entry {
    id: usize,
    agent: Arc<str>,
    speaker: usize,
    /// `None` if no model was called.
    model: Option<String>,
    round: usize,
    kind: Arc<str>,
    saw: Vec<usize>,
    text: Arc<str>,
    answer: Option<Arc<str>>,
    confidence: Option<f64>,
    correct: Option<bool>,
    tokens: [u64; 2],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    happened: Vec<Event>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    steered: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    prompt: Vec<Json>,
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
struct Score {
    answer: String,
    score: Option<f64>,
    correct: Option<bool>,
    terms: Vec<Points>,
}

#[derive(Serialize)]
struct Points {
    points: f64,
    message: Option<usize>,
    source: String,
    place: String,
}

impl Transcript {
    pub fn of(study: &Study, outcome: &Outcome) -> Self {
        let ((_, arm, row), decided) = (study.locate(outcome.trial), outcome.decided());
        let decision = decided.map(|decided| &decided.decision);
        let questions = outcome.deliberation.iter().flat_map(|begun| &begun.transcript.questions);
        let mut questions = questions.peekable();
        let messages = outcome.messages().iter().zip(marks(study, outcome));
        let messages = messages.filter_map(|(message, mark)| {
            let question = questions.next_if(|question| question.message.id == message.id);
            entry(outcome, message, question, mark)
        });
        let options = row.task.kind.options().map(|(label, text)| format!("{label}. {text}"));
        Self {
            row: Listed::new(study, &Outline::of(study, outcome)),
            simulated: arm.is_simulated(),
            question: row.task.question.clone(),
            options: options.collect(),
            gold: row.gold.answer.clone(),
            metadata: row.gold.metadata.clone(),
            messages: messages.collect(),
            scores: decision.map_or(Vec::new(), |decision| scores(study, outcome, decision)),
            prediction: decision.and_then(|decision| decision.answer.clone()),
            confidence: decision.filter(|_| !outcome.is_imputed()).map(|it| it.confidence),
            by_grader: decided.is_some_and(|decided| decided.verdict.flatten().is_some()),
            grade: decided.map_or(Json::Null, |decided| decided.grade.to_json()),
            notes: (decision.filter(|decision| !decision.notes.is_empty()))
                .map_or(Json::Null, |decision| Value::Record(decision.notes.clone()).to_json()),
            injected: decided.and_then(|decided| Some(decided.injection?.step)),
            error: outcome.result.as_ref().err().map(|failed| failed.error.clone()),
            cost: outcome.spent(),
        }
    }

    /// About the size of its JSON.
    pub(super) fn bytes(&self) -> usize {
        const FIELD_NAMES: usize = 250;
        let turns = self.messages.iter().flat_map(|entry| &entry.prompt);
        let prompts = turns.filter_map(|turn| turn["content"].as_str());
        let texts = self.texts().chain(prompts).chain([&*self.question]).map(str::len);
        let entries = self.messages.iter().map(|entry| FIELD_NAMES + 4 * entry.saw.len());
        let metadata = self.metadata.values().map(|value| value.to_string().len());
        texts.chain(entries).chain(metadata).sum::<usize>() + 3 * FIELD_NAMES
    }

    pub(super) fn drop_prompts(&mut self) {
        self.messages.iter_mut().for_each(|entry| entry.prompt = Vec::new());
    }

    /// All that was said in it.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.messages.iter().flat_map(|entry| {
            let optional =
                [entry.rationale.as_deref(), entry.reasoning.as_deref(), entry.repair.as_deref()];
            let results = entry.tool_calls.iter().map(|call| &*call.result);
            [&*entry.text].into_iter().chain(optional.into_iter().flatten()).chain(results)
        })
    }
}

fn entry(
    outcome: &Outcome,
    message: &Message,
    question: Option<&Question>,
    mark: Mark,
) -> Option<Entry> {
    let content = message.content.get()?;
    let troubles =
        question.map(|question| Troubles::of_reply(question, &outcome.reader)).unwrap_or_default();
    let provenance = content.provenance.as_ref();
    Some(Entry {
        id: message.id,
        agent: message.agent.name.clone(),
        speaker: message.speaker,
        model: content.called.then(|| message.agent.model.name.clone()),
        round: message.round,
        kind: message.kind.clone(),
        saw: message.saw.clone(),
        text: content.text.clone(),
        answer: content.answer.clone(),
        confidence: content.stated_confidence,
        correct: mark.correct,
        tokens: [content.input_tokens, content.output_tokens],
        happened: mark.change.into_iter().chain(Event::among(troubles)).collect(),
        steered: message.steered,
        parent: message.parent,
        prompt: question.map_or(Vec::new(), |question| question.request.messages()),
        rationale: Some(content.rationale.clone())
            .filter(|rationale| !content.text.trim_start().starts_with(&**rationale)),
        written: content.written.clone().filter(|written| Some(written) != content.answer.as_ref()),
        fields: content
            .fields
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_json()))
            .collect(),
        reasoning: provenance.map(|told| told.reasoning.clone()).filter(|text| !text.is_empty()),
        served: provenance
            .filter(|told| told.served.model.is_some())
            .map(|told| told.served.to_string()),
        repair: content.repair.clone(),
        tool_calls: content.tool_calls.clone(),
    })
}

fn scores(study: &Study, outcome: &Outcome, decision: &Decision) -> Vec<Score> {
    let (sources, grading) = (&study.program.sources, Grading::of(study, outcome));
    let points = |term: &Term| Points {
        points: term.points,
        message: term.message,
        source: sources.text(term.span).split_whitespace().collect::<Vec<_>>().join(" "),
        place: sources.address(term.span),
    };
    let score = |candidate: &Value| {
        let answer = candidate.get("answer")?.to_string();
        // The decision's own text knows which message, and so which unit, it was taken from.
        let chosen = decision.answer.as_deref().filter(|chosen| *chosen == answer);
        Some(Score {
            score: candidate.get("score").and_then(Value::as_number),
            correct: grading.answer(chosen.unwrap_or(&answer)),
            terms: decision
                .terms
                .iter()
                .filter(|term| *term.answer == answer)
                .map(points)
                .collect(),
            answer,
        })
    };
    decision.ranking.iter().filter_map(score).collect()
}
