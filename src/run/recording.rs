//! Writes down what became of a trial as a record, which holds nothing of the language.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::data::ReplyReader;
use crate::diagnostic::{Sources, Span};
use crate::language::eval::{Deliberation, Question, is_tied};
use crate::language::plan::{Study, agent_names};
use crate::language::value::{Content, Decision, Message, Name, Value};
use crate::measure::{
    Decided, MetricValues, Outcome, TranscriptGrades, TrialError, values_to_record,
};
use crate::models::SideWork;
use crate::record::{
    Finish, Grade, GraderVerdict, LostReply, Record, RecordedDecision, RecordedEnding,
    RecordedFailure, RecordedMessage, RecordedReading, RecordedScore, RecordedTerm, SideCalls,
};

#[derive(Default)]
pub struct Recorder {
    /// The text and the place of each expression that has scored so far.
    expressions: Vec<(Span, Arc<str>, Arc<str>)>,
}

impl Recorder {
    pub fn record(&mut self, study: &Study, outcome: &Outcome, metrics: &MetricValues) -> Record {
        let (_, arm, _) = study.locate(outcome.trial);
        let deliberation = outcome.deliberation.as_ref();
        let grades = TranscriptGrades::of(study, outcome);
        let ending = match &outcome.result {
            Ok(decided) => RecordedEnding::Decided(Box::new(self.decision(
                &study.program.sources,
                outcome,
                decided,
                grades.as_ref(),
            ))),
            Err(TrialError { error, is_transient, .. }) => {
                RecordedEnding::Failed(RecordedFailure {
                    error: error.clone(),
                    is_transient: *is_transient,
                })
            }
        };
        let (messages, rewrites) = deliberation
            .map(|deliberation| recorded_with_rewrites(deliberation, grades.as_ref()))
            .unwrap_or_default();
        let mut record = Record {
            trial: outcome.trial,
            agents: agent_names(
                deliberation.map_or(&arm.agents, |deliberation| &deliberation.agents),
            ),
            messages,
            rewrites,
            idle_exposures: deliberation.map(Deliberation::idle_exposures).unwrap_or_default(),
            ending,
            cost: arm.recording.is_none().then_some(outcome.cost),
            cost_is_estimated: false,
            metrics: values_to_record(metrics),
            scans: match outcome.decided().map(|decided| &decided.scans) {
                Some(Value::Record(replies)) => json_fields(replies),
                _ => Map::new(),
            },
            side_calls: deliberation
                .map(|deliberation| side_calls(outcome, &deliberation.context.reader))
                .unwrap_or_default(),
        };
        record.cost_is_estimated = record.has_estimated_tokens();
        record
    }

    fn decision(
        &mut self,
        sources: &Sources,
        outcome: &Outcome,
        decided: &Decided,
        grades: Option<&TranscriptGrades>,
    ) -> RecordedDecision {
        let decision = &decided.decision;
        let mut scores = Vec::new();
        for candidate in decision.ranking.iter() {
            let answer = candidate.get("answer").map(Value::to_string);
            let Some((answer, score)) =
                answer.zip(candidate.get("score").and_then(Value::as_number))
            else {
                continue;
            };
            let correct = grades.and_then(|grades| grades.answer(&answer));
            scores.push(RecordedScore {
                terms: Some(self.terms(sources, decision, &answer)),
                answer,
                score,
                correct,
            });
        }
        let verdict = decided.verdict.and_then(GraderVerdict::is_right);
        let is_overruled = match (grades, &decision.answer, verdict) {
            (Some(grades), Some(answer), Some(is_right)) => grades.is_overruled(answer, is_right),
            _ => false,
        };
        RecordedDecision {
            answer: decision.answer.clone(),
            outcome: decision.outcome.as_deref().map(json_fields),
            confidence: decision.confidence,
            is_imputed: outcome.is_imputed(),
            is_tied: is_tied(decision),
            scores,
            notes: json_fields(&decision.notes),
            grade: Grade {
                correct: decided.correct,
                verdict: decided.verdict,
                is_overruled,
                details: decided.grade.to_json(),
            },
            injection: decided.injection,
        }
    }

    fn terms(&mut self, sources: &Sources, decision: &Decision, answer: &str) -> Vec<RecordedTerm> {
        let own: Vec<_> = decision.terms.iter().filter(|term| *term.answer == *answer).collect();
        let mut terms = Vec::new();
        for of_one_expression in own.chunk_by(|term, next| term.span == next.span) {
            let (expression, place) = self.expression_at(sources, of_one_expression[0].span);
            let points = of_one_expression.iter().map(|term| (term.points, term.message)).collect();
            terms.push(RecordedTerm { expression, place, points });
        }
        terms
    }

    fn expression_at(&mut self, sources: &Sources, span: Span) -> (Arc<str>, Arc<str>) {
        if let Some((_, text, place)) = self.expressions.iter().find(|(known, ..)| *known == span) {
            return (text.clone(), place.clone());
        }

        let text: Arc<str> =
            sources.text(span).split_whitespace().collect::<Vec<_>>().join(" ").into();
        let place: Arc<str> = sources.address(span).into();
        self.expressions.push((span, text.clone(), place.clone()));
        (text, place)
    }
}

/// The messages of the method that arrived, and those of its rewrites. Without `grades` they have none.
pub fn recorded_with_rewrites(
    deliberation: &Deliberation,
    grades: Option<&TranscriptGrades>,
) -> (Vec<RecordedMessage>, Vec<RecordedMessage>) {
    let transcript = &deliberation.transcript;
    let rewrites = &transcript.rewrites;
    let mut questions = transcript.questions.iter().chain(&rewrites.questions).peekable();
    let mut recorded = Vec::with_capacity(transcript.messages.len());
    let mut arrived = Vec::with_capacity(transcript.messages.len());
    for message in transcript.messages.iter().chain(&rewrites.messages) {
        let question = questions.next_if(|question| question.message.id == message.id);
        let Some(mut written) = recorded_message(message, question, &deliberation.context.reader)
        else {
            continue;
        };
        if let Some(grades) = grades.filter(|_| message.rewrite.is_none()) {
            written.correct = grades.message(message);
            written.matches_gold = grades.matches_gold(message);
        }
        recorded.push(written);
        arrived.push(message.id);
    }
    if arrived.last().is_some_and(|last| last + 1 != arrived.len()) {
        renumber(&mut recorded, &arrived);
    }
    let of_method = recorded.partition_point(|message| message.rewrite_of.is_none());
    let mut of_rewrites = recorded.split_off(of_method);
    relabel_speakers(&mut of_rewrites, &recorded);
    (recorded, of_rewrites)
}

/// A message's number is its position, so those after one that never arrived move up, and those of
/// rewrites follow the method's.
fn renumber(messages: &mut [RecordedMessage], ids: &[usize]) {
    let number_of = |id: &usize| ids.binary_search(id).ok();
    for message in messages {
        message.saw = message.saw.iter().filter_map(number_of).collect();
        for (id, _) in &mut message.saw_fields {
            *id = number_of(id).unwrap_or_default();
        }
        let last_source = message.knew_from.runs().last().map(|[_, last]| *last);
        if last_source.is_some_and(|last| number_of(&last) != Some(last)) {
            message.knew_from = message.knew_from.iter().filter_map(|id| number_of(&id)).collect();
        }
        message.parent = message.parent.as_ref().and_then(number_of);
        message.rewrite_of = message.rewrite_of.as_ref().and_then(number_of);
        message.stands_for = message.stands_for.as_ref().and_then(number_of);
    }
}

/// Gives the agents that speak only in rewrites the labels after those of the method's speakers.
fn relabel_speakers(of_rewrites: &mut [RecordedMessage], of_method: &[RecordedMessage]) {
    let last_label = of_method.iter().map(|message| message.speaker).max().unwrap_or(0);
    let mut newcomers = Vec::new();
    for message in of_rewrites.iter_mut().filter(|message| message.speaker > last_label) {
        if !newcomers.contains(&message.speaker) {
            newcomers.push(message.speaker);
        }
        let before = newcomers.iter().take_while(|known| **known != message.speaker).count();
        message.speaker = last_label + 1 + before;
    }
}

pub fn side_calls(outcome: &Outcome, reader: &ReplyReader) -> Vec<SideCalls> {
    let recorded =
        |question: &Question| recorded_message(&question.message, Some(question), reader);
    let of_work = |work: &SideWork| SideCalls {
        purpose: work.purpose.into(),
        messages: work.questions.iter().filter_map(recorded).collect(),
        calls: work.calls.clone(),
    };
    outcome.side_work.iter().map(of_work).collect()
}

/// `None` if it has not arrived. `question` is `None` if no model was asked for it.
fn recorded_message(
    message: &Message,
    question: Option<&Question>,
    reader: &ReplyReader,
) -> Option<RecordedMessage> {
    let content = message.content.get()?;
    let model = &message.agent.model;
    let wants_an_answer =
        question.map(Question::wants_an_answer).or(message.is_recorded.then_some(true));
    let reading = RecordedReading {
        answer: content.answer.clone(),
        in_full: content.in_full.clone(),
        written: content.written.clone(),
        confidence: content.stated_confidence,
        rationale: content.rationale.clone(),
        fields: json_fields(&content.fields),
        lost: wants_an_answer.and_then(|wants| lost_reply(wants, content, reader)),
        // A reply of one token is wanted for its probabilities.
        is_cut_off: content.finish == Finish::Length
            && question.is_some_and(|question| question.request.logprobs.is_none()),
    };
    Some(RecordedMessage {
        agent: message.agent.name.clone(),
        agent_index: message.agent.index,
        speaker: message.speaker,
        model: (!message.is_recorded).then(|| model.name.clone()),
        is_simulated: model.is_simulated(),
        round: message.round,
        turn: message.turn,
        kind: message.kind.clone(),
        parent: message.parent,
        saw: message.saw.clone(),
        is_exposure_unknown: message.is_exposure_unknown,
        saw_fields: message.saw_fields.clone(),
        knew: if let Value::Record(knew) = &message.knew { json_fields(knew) } else { Map::new() },
        knew_from: message.knew_from.clone(),
        rewrite_of: message.rewrite.map(|step| step.original),
        stands_for: message.stands_for,
        steered: (!message.is_exposure_unknown).then_some(message.steered),
        independent: (!message.is_exposure_unknown).then_some(message.independent),
        is_unasked: question.is_none() && !message.is_recorded,
        request: question.map(Question::recorded_request),
        calls: content.recorded_calls.clone(),
        text: content.text.clone(),
        finish: content.finish,
        repair: content.repair.clone(),
        tool_calls: content.tool_calls.clone(),
        provenance: content.provenance.clone(),
        reading,
        correct: None,
        matches_gold: None,
        cost: (!message.is_recorded).then(|| content.cost()),
    })
}

fn lost_reply(wants_an_answer: bool, content: &Content, reader: &ReplyReader) -> Option<LostReply> {
    let is_lost = if wants_an_answer { content.answer.is_none() } else { !content.valid };
    if !is_lost {
        return None;
    }
    Some(if crate::models::repair::is_refusal(content, reader) {
        LostReply::Refused
    } else {
        LostReply::Unreadable
    })
}

fn json_fields(fields: &[(Name, Value)]) -> Map<String, Json> {
    fields.iter().map(|(name, value)| (name.to_string(), value.to_json())).collect()
}
