//! Messages and decisions.

use std::sync::{Arc, OnceLock};

use super::{Agent, FieldNames, Name, Price, Shape, Sources, Value};
use crate::data::ReplyReader;
use crate::diagnostic::Span;
use crate::record::{
    Finish, IMPUTED_CONFIDENCE, MessageSet, Provenance, RecordedCall, Reply, ToolUse,
};

/// A place in the transcript. It exists from the moment it is asked for; its content comes later.
#[derive(Debug, Clone)]
pub struct Message {
    pub id: usize,
    pub agent: Arc<Agent>,
    /// The number in its anonymous label.
    pub speaker: usize,
    pub round: usize,
    pub turn: usize,
    pub kind: Name,
    /// What its prompt asked for. `None` if it had no prompt.
    pub shape: Option<Arc<Shape>>,
    /// Every message given to its prompt, in the order shown.
    pub saw: Vec<usize>,
    /// Those of `saw` of which it got only some fields, in the order of their ids.
    pub saw_fields: Vec<(usize, FieldNames)>,
    pub load: usize,
    /// The record that `knowing` gave its prompt, or `none`.
    pub knew: Value,
    /// The messages from whose replies `knew` was computed.
    pub knew_from: MessageSet,
    /// Whether another agent's reply decided that it was asked, of whom, or with what.
    pub steered: bool,
    /// Whether nothing of another agent reached it, by any way.
    pub independent: bool,
    /// Whether it is not independent, unless only for a choice among its author's own messages.
    pub exposed: bool,
    pub parent: Option<usize>,
    /// `None` unless a `rewrite` made it.
    pub rewrite: Option<RewriteStep>,
    /// The message of the method in whose place readers get this one.
    pub stands_for: Option<usize>,
    /// `None` unless this is a reader's copy that holds only these fields.
    pub shown_fields: Option<FieldNames>,
    /// Whether it is of another tool's transcript, so that its prompt and its cost are not known.
    pub is_recorded: bool,
    /// Whether that transcript does not say what it saw either.
    pub is_exposure_unknown: bool,
    pub content: OnceLock<Content>,
}

/// Where a message stands among those that were made to rewrite one message of the method.
#[derive(Debug, Clone, Copy)]
pub struct RewriteStep {
    pub original: usize,
    pub step: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Content {
    pub answer: Option<Arc<str>>,
    /// The answer with the unit, case or explanation that `answer` leaves out.
    pub in_full: Option<Arc<str>>,
    /// The answer before it was made canonical.
    pub written: Option<Arc<str>>,
    pub stated_confidence: Option<f64>,
    pub rationale: Arc<str>,
    pub text: Arc<str>,
    /// The declared fields; empty for the default shape, whose fields are those above.
    pub fields: Vec<(Name, Value)>,
    pub valid: bool,
    pub finish: Finish,
    pub logprobs: Value,
    /// Whether a model was called for it.
    pub called: bool,
    /// The reply to a follow-up that asked for the answer alone. Its cost is included.
    pub repair: Option<Arc<str>>,
    /// The cost of their rounds is included.
    pub tool_calls: Vec<ToolUse>,
    /// The replies of a real model and its tools that went into it.
    pub recorded_calls: Vec<RecordedCall>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// As it was billed.
    pub usd: Option<f64>,
    /// At the model's list price, if it has a `price`.
    pub list_usd: Option<f64>,
    /// Only a real model's reply has one.
    pub provenance: Option<Arc<Provenance>>,
}

impl Content {
    /// The answer as it is graded: `6 months`, where prompts quote `6`.
    pub fn graded(&self) -> Option<&Arc<str>> {
        self.answer.as_ref().map(|answer| self.in_full.as_ref().unwrap_or(answer))
    }

    /// A gold such as "N/A" reads as no answer, yet a reply that writes it is right. An answer that
    /// could be read, and that the reply then took back, is not.
    pub fn spells(&self, gold: &str, reader: &ReplyReader) -> bool {
        let gold = gold.trim();
        let written = self.written.as_deref().filter(|_| self.answer.is_none());
        written.is_some_and(|written| {
            written.eq_ignore_ascii_case(gold)
                && reader.agree(written, gold)
                && reader.answer_field(written).is_none()
        })
    }

    /// Calls of its model: one for each round of tools, the reply, and a follow-up.
    pub fn calls(&self) -> usize {
        let rounds = self.tool_calls.last().map_or(0, |last| last.round + 1);
        rounds + usize::from(self.called) + usize::from(self.repair.is_some())
    }

    /// Adds the cost of another call that went into it.
    pub fn add_cost(&mut self, reply: &Reply, price: Option<Price>) {
        let sum = |own: Option<f64>, added: Option<f64>| Some(own? + added?);
        self.input_tokens = self.input_tokens.saturating_add(reply.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(reply.output_tokens);
        self.usd = sum(self.usd, reply.dollars(price));
        self.list_usd = sum(self.list_usd, reply.list_dollars(price));
    }

    pub fn confidence(&self) -> f64 {
        self.stated_confidence.unwrap_or(IMPUTED_CONFIDENCE)
    }

    /// What it counts for in an exposure budget.
    pub fn exposure_tokens(&self) -> usize {
        (self.text.chars().count() / 4).max(1)
    }

    pub fn field(&self, name: &str) -> Option<Value> {
        Some(match name {
            "answer" => self.answer.clone().into(),
            "confidence" => self.confidence().into(),
            "rationale" => self.rationale.clone().into(),
            "text" => self.text.clone().into(),
            "written" => self.written.clone().into(),
            "stated_confidence" => self.stated_confidence.into(),
            "valid" => self.valid.into(),
            "repaired" => self.repair.is_some().into(),
            "finish" => self.finish.name().into(),
            "tool_calls" => self.tool_calls.iter().collect(),
            "logprobs" => self.logprobs.as_slice().iter().cloned().collect(),
            "tokens" => (self.output_tokens as f64).into(),
            "input_tokens" => (self.input_tokens as f64).into(),
            "usd" => self.usd.into(),
            "reply" if self.fields.is_empty() && (self.called || self.answer.is_some()) => {
                Value::record([
                    ("answer", self.answer.clone().into()),
                    ("confidence", self.stated_confidence.into()),
                    ("rationale", self.rationale.clone().into()),
                ])
            }
            "reply" => Value::Record(self.fields.iter().cloned().collect()),
            _ => return None,
        })
    }
}

/// Kept for the usual panels, since a prompt writes one for each message that it shows.
pub fn speaker_label(number: usize) -> Name {
    fn written(number: usize) -> Name {
        format!("Agent {number}").into()
    }
    thread_local!(static USUAL: [Name; 32] = std::array::from_fn(written));
    USUAL.with(|usual| usual.get(number).cloned()).unwrap_or_else(|| written(number))
}

impl Message {
    /// The fields that say nothing of any reply.
    pub const PLACE: [&str; 6] = ["agent", "id", "speaker", "round", "turn", "kind"];

    /// The first message of a transcript, with nothing seen or said.
    pub fn blank(agent: Arc<Agent>, kind: impl Into<Arc<str>>) -> Self {
        Self {
            id: 0,
            agent,
            speaker: 0,
            round: 0,
            turn: 0,
            kind: kind.into(),
            shape: None,
            saw: Vec::new(),
            saw_fields: Vec::new(),
            load: 0,
            knew: Value::None,
            knew_from: MessageSet::default(),
            steered: false,
            independent: true,
            exposed: false,
            parent: None,
            rewrite: None,
            stands_for: None,
            shown_fields: None,
            is_recorded: false,
            is_exposure_unknown: false,
            content: OnceLock::new(),
        }
    }

    /// A field that is known before the reply is. Those that name other messages need the transcript,
    /// so they are not here.
    pub fn header(&self, name: &str) -> Option<Value> {
        Some(match name {
            "agent" => Value::Agent(self.agent.clone()),
            "id" => self.place().into(),
            "speaker" => speaker_label(self.speaker).into(),
            "round" => self.round.into(),
            "turn" => self.turn.into(),
            "kind" => self.kind.clone().into(),
            "load" => self.load.into(),
            "steered" => self.steered.into(),
            "exposed" => self.exposed.into(),
            _ => return None,
        })
    }

    /// Whether another tool's transcript leaves this field unknown.
    pub fn lacks(&self, name: &str) -> bool {
        match name {
            "saw" | "load" | "exposed" | "steered" => self.is_exposure_unknown,
            "tokens" | "input_tokens" => self.is_recorded,
            _ => false,
        }
    }

    /// The same place in the transcript, with nothing said yet.
    pub fn unanswered(&self) -> Self {
        Self {
            agent: self.agent.clone(),
            kind: self.kind.clone(),
            shape: self.shape.clone(),
            saw: self.saw.clone(),
            saw_fields: self.saw_fields.clone(),
            knew: self.knew.clone(),
            knew_from: self.knew_from.clone(),
            shown_fields: self.shown_fields.clone(),
            content: OnceLock::new(),
            ..*self
        }
    }

    /// Its place among the method's messages. A stand-in takes that of its original.
    pub fn place(&self) -> usize {
        self.stands_for.unwrap_or(self.id)
    }

    pub fn is_answer(&self) -> bool {
        &*self.kind == "answer"
    }

    pub fn answer(&self) -> Option<&Arc<str>> {
        self.content.get()?.answer.as_ref()
    }
}

#[derive(Debug, Clone, Default)]
pub struct Decision {
    pub answer: Option<Arc<str>>,
    pub confidence: f64,
    /// Records of `answer`, `score` and `support`, best first.
    pub ranking: Arc<[Value]>,
    pub notes: Arc<[(Name, Value)]>,
    /// How a game ended. A decision that has one has no answer, and is no abstention.
    pub outcome: Option<Arc<[(Name, Value)]>>,
    pub messages: Arc<[Value]>,
    /// How the scores came about.
    pub terms: Vec<Term>,
    /// Whose replies the method read to make it.
    pub sources: Sources,
}

/// One contribution to an answer's score.
#[derive(Debug, Clone)]
pub struct Term {
    /// The expression that gave it.
    pub span: Span,
    pub answer: Arc<str>,
    pub points: f64,
    pub message: Option<usize>,
}

impl Decision {
    pub fn field(&self, name: &str) -> Option<Value> {
        Some(match name {
            "answer" => self.answer.clone().into(),
            "confidence" => self.confidence.into(),
            "ranking" => Value::List(self.ranking.clone()),
            "notes" => Value::Record(self.notes.clone()),
            "outcome" => self.outcome.clone().map(Value::Record).into(),
            "messages" => Value::List(self.messages.clone()),
            "cost" => self.cost(),
            _ => return None,
        })
    }

    /// That of the calls among its `messages`.
    fn cost(&self) -> Value {
        let content = self.messages.iter().filter_map(|message| match message {
            Value::Message(message) => message.content.get().filter(|content| content.called),
            _ => None,
        });
        let sum = |amount: fn(&Content) -> u64| {
            content.clone().fold(0.0, |sum, content| sum + amount(content) as f64)
        };
        let (input, output) =
            (sum(|content| content.input_tokens), sum(|content| content.output_tokens));
        Value::record([
            ("calls", content.clone().map(Content::calls).sum::<usize>().into()),
            ("input_tokens", input.into()),
            ("output_tokens", output.into()),
            ("tokens", (input + output).into()),
            ("usd", content.clone().try_fold(0.0, |usd, content| Some(usd + content.usd?)).into()),
        ])
    }
}

/// The answers that no other is more frequent than, in alphabetical order.
pub fn leaders<'a>(messages: impl IntoIterator<Item = &'a Arc<Message>>) -> Vec<&'a Arc<str>> {
    let mut answers: Vec<_> = messages.into_iter().filter_map(|message| message.answer()).collect();
    answers.sort_unstable();
    let groups = answers.chunk_by(|one, other| one == other);
    let most = groups.clone().map(<[_]>::len).max();
    groups.filter(|group| Some(group.len()) == most).map(|group| group[0]).collect()
}
