//! The messages of one run of a method, and the questions behind them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::rewrite::Rewrites;
use super::{Evaluated, Interruption, PromptRecipe, ReplyForm, TaskContext, fault};
use crate::diagnostic::{Code, Diagnostic, Span, count};
use crate::language::compile::Shape;
use crate::language::value::{Agent, Content, Message, Name, Request, RewriteStep, Value};
use crate::record::RecordedRequest;
use crate::stats::Key;

/// The most messages in one run of a method. The exposure matrix grows with its square.
pub const MAX_MESSAGES: usize = 5_000;

#[derive(Default)]
pub struct Transcript {
    pub messages: Vec<Arc<Message>>,
    /// One for each message that takes a call, in order.
    pub questions: Vec<Question>,
    /// How many messages this evaluation has passed. Those beyond it are an earlier evaluation's.
    pub(super) cursor: usize,
    /// The most questions that the plan allows.
    pub(super) planned: Option<usize>,
    /// Each agent in order of appearance, and how often it was asked.
    speakers: Speakers,
    /// What the `rewrite` of an exposure made. It is kept apart, so that it moves no id, turn or label.
    pub rewrites: Rewrites,
    /// The exposures around methods that have changed what a reader got, by their depth from the outermost.
    pub(super) active_exposures: BTreeSet<usize>,
}

pub(super) type Speakers = Vec<(Arc<Agent>, usize)>;

/// What a model is asked. Its reply goes in `message.content`.
#[derive(Clone)]
pub struct Question {
    pub message: Arc<Message>,
    pub shape: Arc<Shape>,
    pub form: ReplyForm,
    /// Without its seed and its schema, which [`Question::sampling_key`] and the form give.
    pub request: Request,
    /// The messages given to the prompt, in the order shown.
    pub shown: Vec<Arc<Message>>,
    /// The prompt's arguments, by name.
    pub arguments: Vec<(Name, Value)>,
    /// 0, or the number of a fresh sample.
    pub draw: u64,
    pub(super) origin: Option<Arc<PromptRecipe>>,
}

impl Question {
    /// A question that no method asked, such as a grader's.
    pub fn aside(agent: Agent, shape: Shape, request: Request) -> Self {
        Self {
            message: Arc::new(Message::blank(Arc::new(agent), "note")),
            shape: Arc::new(shape),
            form: ReplyForm::Declared,
            request,
            shown: Vec::new(),
            arguments: Vec::new(),
            draw: 0,
            origin: None,
        }
    }

    /// The same question, for the next fresh sample.
    pub fn next_draw(&self) -> Self {
        Self { message: Arc::new(self.message.unanswered()), draw: self.draw + 1, ..self.clone() }
    }

    /// Leaves the method out, so that two methods that ask alike get the very same sample.
    pub fn sampling_key(&self, context: &TaskContext) -> Key {
        let key = context.key("sample").text(&self.message.agent.name);
        let key = match self.message.rewrite {
            // Two rows that rewrite one message get the same sample, whichever others they rewrite.
            Some(RewriteStep { original, step }) => {
                key.text("rewrite").number(original as u64).number(step as u64)
            }
            None => key.number(self.message.turn as u64),
        };
        key.number(self.draw)
    }

    pub fn is_in_turn(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.ask.in_turn)
    }

    /// Whether its reply should hold an answer.
    pub fn wants_an_answer(&self) -> bool {
        self.message.is_answer() || self.shape.answer_field().is_some()
    }

    /// Its request as a record keeps it, with the settings that were in effect.
    pub fn recorded_request(&self) -> RecordedRequest {
        let Request { system, turns, temperature, max_tokens, .. } = &self.request;
        let model = &self.message.agent.model;
        RecordedRequest {
            system: system.clone(),
            turns: turns.clone(),
            temperature: model.temperature_in_effect(*temperature),
            max_tokens: model.max_tokens_in_effect(*max_tokens),
        }
    }

    /// The other agents' messages that it shows.
    pub fn seen(&self) -> impl Iterator<Item = &Arc<Message>> {
        self.shown.iter().filter(|message| message.speaker != self.message.speaker)
    }

    pub fn own(&self) -> impl DoubleEndedIterator<Item = &Arc<Message>> {
        self.shown.iter().filter(|message| message.speaker == self.message.speaker)
    }
}

impl Transcript {
    /// The content of the message that gave an answer: the one that this very text was taken from,
    /// or else the last one with an equal answer.
    pub fn source_of(&self, answer: &str) -> Option<&Content> {
        let latest_first =
            || self.messages.iter().rev().filter_map(|message| message.content.get());
        let is_taken_from = |content: &&Content| {
            content.answer.as_deref().is_some_and(|own| std::ptr::eq(own, answer))
        };
        let is_like = |content: &&Content| {
            [&content.answer, &content.in_full].iter().any(|own| own.as_deref() == Some(answer))
        };
        latest_first().find(is_taken_from).or_else(|| latest_first().find(is_like))
    }

    /// An answer as it is graded: with the unit, case or explanation that it was given with.
    pub fn in_full<'a>(&'a self, answer: &'a str) -> &'a str {
        self.source_of(answer).and_then(|content| content.in_full.as_deref()).unwrap_or(answer)
    }

    /// A message of the method or of a rewrite.
    pub fn message(&self, id: usize) -> Option<&Arc<Message>> {
        self.messages.get(id).or_else(|| self.rewrites.message(id))
    }

    /// The messages that `reader` was shown, as it got them.
    pub fn seen_by(&self, reader: &Message) -> impl Iterator<Item = Arc<Message>> {
        reader.saw.iter().filter_map(|id| {
            let whole = self.message(*id)?;
            match reader.saw_fields.binary_search_by_key(id, |(id, _)| *id) {
                Ok(position) => whole.with_only(&reader.saw_fields[position].1).map(Arc::new),
                Err(_) => Some(whole.clone()),
            }
        })
    }

    /// A field of a message that tells what reached it, and that no other agent's prompt may read.
    pub(super) fn link(&self, message: &Message, name: &str) -> Option<Value> {
        Some(match name {
            "saw" => self.seen_by(message).map(Value::Message).collect(),
            "knew" => message.knew.clone(),
            "knew_from" => message.knew_from.iter().filter_map(|id| self.message(id)).collect(),
            "stands_for" => message.stands_for.and_then(|id| self.message(id)).into(),
            _ => return None,
        })
    }

    /// Its messages without their questions, for those who read a finished result.
    pub(super) fn messages_only(&self) -> Self {
        let mut copy = Self { messages: self.messages.clone(), ..Self::default() };
        copy.rewrites.messages.clone_from(&self.rewrites.messages);
        copy
    }

    pub(super) fn is_rewriting(&self) -> bool {
        self.rewrites.current.is_some()
    }

    /// The messages that this evaluation has passed: the method's, or those of the rewrite under way.
    pub(super) fn made_so_far(&self) -> &[Arc<Message>] {
        match &self.rewrites.current {
            Some(rewrite) => &rewrite.made[..rewrite.cursor],
            None => &self.messages[..self.cursor],
        }
    }

    /// The next message, if an earlier evaluation already made it.
    pub(super) fn replayed(&mut self) -> Option<Arc<Message>> {
        let (made, cursor) = match &mut self.rewrites.current {
            Some(rewrite) => (&rewrite.made, &mut rewrite.cursor),
            None => (&self.messages, &mut self.cursor),
        };
        let message = made.get(*cursor)?.clone();
        *cursor += 1;
        Some(message)
    }

    /// A message by `agent` that has seen nothing, for the caller to fill in and [`Self::add`].
    pub(super) fn draft(
        &mut self,
        agent: &Arc<Agent>,
        kind: &Arc<str>,
        span: Span,
    ) -> Evaluated<Message> {
        if self.is_rewriting() {
            return self.rewrites.draft(agent, kind, span);
        }
        if self.messages.len() == MAX_MESSAGES {
            return Err(fault(
                span,
                format!("a method may make at most {MAX_MESSAGES} messages for one task"),
            ));
        }
        let place = speaker_position(&mut self.speakers, agent, span)?;
        Ok(Message {
            id: self.messages.len(),
            speaker: place + 1,
            turn: self.speakers[place].1,
            ..Message::blank(agent.clone(), kind.clone())
        })
    }

    pub(super) fn add(&mut self, message: Arc<Message>) -> Arc<Message> {
        if self.is_rewriting() {
            return self.rewrites.add(message);
        }
        self.messages.push(message.clone());
        self.cursor += 1;
        message
    }

    /// Refuses one more question if the plan has no room for it.
    pub(super) fn keep_to_plan(&self, span: Span) -> Evaluated<()> {
        let asked = self.questions.len() + self.rewrites.questions.len();
        match self.planned.filter(|planned| asked >= *planned) {
            Some(planned) => {
                let message =
                    format!("this would exceed the plan of {} for the task", count(planned, "ask"));
                let error = Diagnostic::new(Code::Unbounded, span, message);
                Err(Interruption::Fault(Box::new(
                    error.help("nothing more was sent; please report this as a bug in `cider`"),
                )))
            }
            None => Ok(()),
        }
    }

    pub(super) fn add_question(&mut self, question: Question) -> Arc<Message> {
        if self.is_rewriting() {
            return self.rewrites.add_question(question);
        }
        self.speakers[question.message.speaker - 1].1 += 1;
        let message = self.add(question.message.clone());
        self.questions.push(question);
        message
    }

    /// Gives the panel the first labels, so that a label does not depend on who speaks first.
    pub(super) fn seat_all(&mut self, panel: &[Value], span: Span) -> Evaluated<()> {
        for agent in panel.iter().filter_map(Value::as_agent) {
            speaker_position(&mut self.speakers, agent, span)?;
        }
        Ok(())
    }
}

/// An agent's position among the speakers, to which it is added if it is new.
pub(super) fn speaker_position(
    speakers: &mut Speakers,
    agent: &Arc<Agent>,
    span: Span,
) -> Evaluated<usize> {
    let Some(place) = speakers.iter().position(|(known, _)| known.name == agent.name) else {
        speakers.push((agent.clone(), 0));
        return Ok(speakers.len() - 1);
    };
    let known = &speakers[place].0;
    if Arc::ptr_eq(known, agent) || known == agent {
        return Ok(place);
    }
    Err(fault(span, format!("two different agents are both named `{}`; rename one", agent.name)))
}
