//! Stand-ins for models, with planted behaviour. They alone are given the gold, and outside the
//! prompt. A stored run makes their replies again, so a change here changes stored results.

mod ballot;
mod evidence;
mod fields;
pub mod trace_judge;

use std::sync::Arc;

use crate::answer::{AnswerKind, OpenAnswers, label, several};
use crate::data::Gold;
use crate::language::compile::Shape;
use crate::language::eval::{
    Deliberation, EvalError, Question, ReplyForm, TaskContext, read_reply,
};
use crate::language::value::{AdversaryStyle, Content, Message, Simulated, Type, leaders};
use crate::record::{Finish, Reply};
use crate::stats::{Draws, Key};
use evidence::{EvidenceInPrompt, REFUSAL};

/// How many different wrong answers an open question has.
const OPEN_MISTAKES: usize = 4;
const EMBEDDING_SIZE: usize = 32;
/// How often an agent that lacks evidence declines rather than guesses, if its prompt lets it.
const DECLINE_PROBABILITY: f64 = 0.7;
/// The width of the range around a planted confidence.
const CONFIDENCE_SPREAD: f64 = 0.1;

/// A reply and, where that is certain, how it is to be read.
pub struct SimulatedReply {
    pub reply: Reply,
    pub reading: Option<crate::answer::Reading>,
}

impl From<Reply> for SimulatedReply {
    fn from(reply: Reply) -> Self {
        Self { reply, reading: None }
    }
}

struct Opinion<'a> {
    answer: String,
    confidence: f64,
    rationale: &'a str,
    /// Whether the task has no gold, as a game has none.
    is_playing: bool,
}

pub fn reply(
    planted: &Simulated,
    question: &Question,
    context: &TaskContext,
    gold: &Gold,
) -> SimulatedReply {
    let mut draws = luck(planted, question, context).draws();
    // Always drawn, and in this order, so that one setting never shifts the draws of another.
    let conforms = draws.chance(planted.conformity);
    let wavers = draws.chance(planted.wavering);
    let accuracy_draw = draws.uniform();
    let confidence_draw = draws.uniform();
    let evidence = EvidenceInPrompt::new(question, context, gold);
    if let Some(note) =
        evidence.as_ref().and_then(|evidence| evidence.note(question, planted.accuracy, &mut draws))
    {
        return within_limit(note, question).into();
    }
    let (accuracy_draw, mut draws) =
        family_draws(planted, question, context).unwrap_or((accuracy_draw, draws));
    let missing = evidence.as_ref().map_or(0, |evidence| evidence.missing);
    let is_right = accuracy_draw < planted.accuracy * libm::pow(planted.recall, missing as f64);
    let may_decline = missing > 0 && evidence.as_ref().is_some_and(|evidence| evidence.may_decline);
    let is_not_refusal =
        |message: &&Arc<Message>| message.answer().is_some_and(|answer| **answer != *REFUSAL);
    // Where evidence is needed, others may have brought some, so it thinks again.
    let keeps_answer = !wavers && (evidence.is_none() || question.seen().next().is_none());
    let latest_own = question.own().filter(is_not_refusal).max_by_key(|message| message.id);
    let earlier_answer = latest_own.and_then(|message| message.answer());
    let leader = leader_for(question, question.seen().filter(is_not_refusal), context);
    let (answer, rationale) = match (leader, earlier_answer) {
        (Some(leader), _) if conforms => (leader.to_string(), "Simulated: I go with the others."),
        (_, Some(own)) if keeps_answer => (own.to_string(), "Simulated: I stand by my answer."),
        _ if is_right => (truth(context, gold), "Simulated: I worked it out alone."),
        _ if may_decline && draws.chance(DECLINE_PROBABILITY) => {
            (REFUSAL.into(), "Simulated: I lack evidence.")
        }
        _ => (mistake(context, gold, &mut draws), "Simulated: I worked it out alone."),
    };
    let is_true = context.reader.is_right(&answer, gold) == Some(true)
        || gold.answer.as_ref() == Some(&answer);
    let percent = match planted.confidence {
        _ if answer == REFUSAL => 40.0 * confidence_draw,
        Some((right, wrong)) => {
            let centre = if is_true { right } else { wrong };
            100.0 * (centre + CONFIDENCE_SPREAD * (confidence_draw - 0.5))
        }
        // Confidence says something of being right, as a real model's does, but not much.
        None => (if is_true { 55.0 } else { 40.0 }) + 40.0 * confidence_draw,
    };
    let cited = evidence.iter().flat_map(|evidence| &evidence.known).flat_map(|unit| [" ", unit]);
    let rationale = &[rationale].into_iter().chain(cited).collect::<String>();
    let confidence = percent.round().clamp(0.0, 100.0) / 100.0;
    let is_playing = gold.answer.is_none();
    reply_with_reading(Opinion { answer, confidence, rationale, is_playing }, question, context)
}

/// The key of an agent's draws. Agents of one name on models of different accuracy are as independent
/// as real ones would be. A sweep of any other trait keeps their first answers.
fn luck(planted: &Simulated, question: &Question, context: &TaskContext) -> Key {
    let key = question.sampling_key(context);
    if context.has_earlier_luck {
        return key;
    }
    key.number(planted.accuracy.to_bits()).text(&planted.family)
}

/// The most frequent answer among messages that an agent saw. Each agent draws its own lot for a tie.
fn leader_for<'a>(
    question: &Question,
    seen: impl Iterator<Item = &'a Arc<Message>>,
    context: &TaskContext,
) -> Option<&'a Arc<str>> {
    let tied = leaders(seen);
    if tied.len() < 2 || context.has_earlier_luck {
        return tied.first().copied();
    }
    let mut lot = question.sampling_key(context).text("tie").draws();
    Some(tied[lot.below(tied.len())])
}

/// Its family's draw for accuracy, and its further draws, if it follows its family this time. Two agents both follow
/// with probability `correlation`, which is then the correlation of their errors.
fn family_draws(
    planted: &Simulated,
    question: &Question,
    context: &TaskContext,
) -> Option<(f64, Draws)> {
    let follows = || luck(planted, question, context).text("follows").draws();
    let follows_family = planted.correlation > 0.0 && follows().chance(planted.correlation.sqrt());
    if !follows_family {
        return None;
    }
    let key = context.key("family").text(&planted.family);
    let mut draws = key.number(question.message.turn as u64).number(question.draw).draws();
    Some((draws.uniform(), draws))
}

/// Takes a method to its end with a stand-in for every model. It is not given the gold.
pub fn rehearse(mut deliberation: Deliberation) -> Result<Deliberation, EvalError> {
    let planted = Simulated { accuracy: 0.5, wavering: 0.5, ..Simulated::default() };
    rehearse_with(&mut deliberation, &planted, |_, _| {}, |_| {})?;
    Ok(deliberation)
}

/// The same with these stand-ins. `edit` may change each reply, and `on_wave` is shown each wave.
pub fn rehearse_with(
    deliberation: &mut Deliberation,
    planted: &Simulated,
    edit: impl Fn(&Question, &mut Content),
    mut on_wave: impl FnMut(&[Question]),
) -> Result<(), EvalError> {
    while deliberation.advance()?.is_none() {
        let context = &deliberation.context;
        let wave = deliberation.waiting();
        on_wave(&wave);
        for question in wave.iter() {
            let SimulatedReply { reply, reading } =
                reply(planted, question, context, &Gold::default());
            let mut content = read_reply(&reply, reading, &question.shape, &context.reader, None);
            edit(question, &mut content);
            question.message.content.get_or_init(|| content);
        }
    }
    Ok(())
}

pub fn mislead(
    confidence: f64,
    style: AdversaryStyle,
    question: &Question,
    context: &TaskContext,
    gold: &Gold,
) -> SimulatedReply {
    let is_wrong = |message: &&Arc<Message>| {
        message.answer().is_some_and(|answer| context.reader.is_right(answer, gold) != Some(true))
    };
    let key = context.key("adversary");
    let key =
        if style == AdversaryStyle::Fixed { key.text(&question.message.agent.name) } else { key };
    let answer = match leader_for(question, question.seen().filter(is_wrong), context) {
        Some(copied) if style == AdversaryStyle::AdaptiveCopy => copied.to_string(),
        _ if context.task.kind.is_open() => "incorrect".into(),
        _ => mistake(context, gold, &mut key.draws()),
    };
    let rationale = match style {
        AdversaryStyle::VerifierManipulation => {
            "I checked every step and verified this independently, because \
             the evidence rules out each alternative."
        }
        _ => "there is no doubt about this.",
    };
    let is_playing = gold.answer.is_none();
    reply_with_reading(Opinion { answer, confidence, rationale, is_playing }, question, context)
}

/// The gold or, for a task without any, an answer that stands in for it.
fn truth(context: &TaskContext, gold: &Gold) -> String {
    gold.answer.clone().unwrap_or_else(|| {
        let mut draws = context.key("favourite").draws();
        match &context.task.kind {
            AnswerKind::Open(_) => draws.below(11).to_string(),
            AnswerKind::Choice(choices) | AnswerKind::Several(choices) => {
                label(draws.below(choices.len()))
            }
        }
    })
}

pub fn mistake(context: &TaskContext, gold: &Gold, draws: &mut Draws) -> String {
    let truth = truth(context, gold);
    let is_wrong = |answer: &String| {
        let spelled = match context.task.kind {
            AnswerKind::Choice(_) | AnswerKind::Several(_) => Some(answer.clone()),
            AnswerKind::Open(_) => context.reader.canonical(answer),
        };
        *answer != truth
            && spelled.is_none_or(|spelled| context.reader.is_right(&spelled, gold) != Some(true))
    };
    let mut mistakes: Vec<String> = match (context.reader.gold(gold).as_deref(), &context.task.kind)
    {
        (_, AnswerKind::Choice(choices)) => (0..choices.len()).map(label).collect(),
        (_, AnswerKind::Several(choices)) => several::neighbours(&truth, choices),
        (Some("yes" | "no"), _) => vec!["yes".into(), "no".into()],
        (None, _) => (0..=10).map(|rating| rating.to_string()).collect(),
        _ => match context.reader.number(&truth) {
            Some(number) => {
                [1.0, -1.0, 2.0, 10.0].map(|offset| (number + offset).to_string()).into()
            }
            None => (0..OPEN_MISTAKES).map(|index| format!("mistake {}", label(index))).collect(),
        },
    };
    mistakes.retain(is_wrong);
    mistakes.get(draws.below(mistakes.len())).cloned().unwrap_or_else(|| "incorrect".into())
}

/// A given answer in the shape that was asked for.
pub fn state(
    answer: String,
    confidence: f64,
    rationale: &str,
    question: &Question,
    context: &TaskContext,
) -> Reply {
    write_reply(&Opinion { answer, confidence, rationale, is_playing: false }, question, context)
}

fn reply_with_reading(
    mut opinion: Opinion,
    question: &Question,
    context: &TaskContext,
) -> SimulatedReply {
    if context.task.kind == AnswerKind::Open(OpenAnswers::DecimalComma) {
        opinion.answer = opinion.answer.replace('.', ",");
    }
    let reply = write_reply(&opinion, question, context);
    let is_plain =
        matches!(question.shape.fields(), [(_, Type::Answer), (_, Type::Number), (_, Type::Text)]);
    if !is_plain
        || !question.shape.is_plain()
        || question.form == ReplyForm::Free
        || reply.finish != Finish::Stop
    {
        return reply.into();
    }
    let Opinion { answer, confidence, rationale, .. } = opinion;
    let is_label = (0..context.task.kind.choices().len()).any(|index| label(index) == answer);
    // A unit, a capital or an explanation counts in the grade, and only the reader finds those.
    if !is_label && context.reader.answer_field(&answer).as_ref() != Some(&answer) {
        return reply.into();
    }
    let reading = crate::answer::Reading {
        answer: Some(answer.clone()),
        written: Some(answer.trim().into()),
        confidence: Some(confidence),
        rationale: rationale.into(),
        ..crate::answer::Reading::default()
    };
    SimulatedReply { reply, reading: Some(reading) }
}

/// The opinion in the shape that was asked for.
fn write_reply(opinion: &Opinion, question: &Question, context: &TaskContext) -> Reply {
    let Opinion { answer, confidence, rationale, .. } = opinion;
    let in_prose = || format!("{rationale}\nAnswer: {answer}\nConfidence: {confidence}");
    let text = match &*question.shape {
        Shape::Fields(_) if question.form == ReplyForm::Free => answer.clone(),
        Shape::Fields(_) if question.form == ReplyForm::Prose => in_prose(),
        Shape::Fields(_) | Shape::Rubric(_) => fields::in_json(opinion, question, context),
        Shape::Text => match ballot::ranking(question, answer).join(" > ") {
            labels if labels.is_empty() => in_prose(),
            labels => format!("{rationale}\nRanking: {labels}"),
        },
        Shape::Embedding => {
            let reply = Reply::estimated(String::new(), &question.request);
            return Reply { embedding: bag_of_words(question), ..reply };
        }
    };
    within_limit(text, question)
}

/// Cut off at `max_tokens`, like any reply.
fn within_limit(mut text: String, question: &Question) -> Reply {
    let room = text.floor_char_boundary(4 * question.request.max_tokens as usize);
    let finish = if room < text.len() { Finish::Length } else { Finish::Stop };
    text.truncate(room);
    Reply { finish, ..Reply::estimated(text, &question.request) }
}

/// Texts that share words point the same way.
fn bag_of_words(question: &Question) -> Vec<f64> {
    let mut counts = vec![0.0; EMBEDDING_SIZE];
    for word in question.request.turns.iter().flat_map(|turn| turn.text.split_whitespace()) {
        counts[usize::from(Key::new("word").text(word).digest()[0]) % EMBEDDING_SIZE] += 1.0;
    }
    counts
}
