//! Proves `assert independent`: that nothing of another agent can reach some messages.

use super::fact::{Fact, Origin, Ty};
use super::narrowing::path_before;
use super::{Checker, Frame};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Ask, Expr, Slot};
use crate::language::value::Type;

/// A way for one agent to reach another, and where. The later ones are the plainer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Influence {
    Untraced(Span),
    Prolonged(Span),
    Inherited(Span),
    Steered(Span),
    Shown(Span),
}

impl Influence {
    /// That of a choice by `fact`, which is written at `span`.
    pub fn of_choice(fact: &Fact, span: Span) -> Option<Self> {
        fact.deep_taint().reply.then_some(Self::Steered(span))
    }

    /// That on the messages of a list.
    pub fn on(messages: &Fact, span: Span) -> Option<Self> {
        let message = messages.item()?;
        match message.ty {
            Ty::Message(origin) => origin.influence,
            _ => (message.ty == Ty::Any && message.taint.message).then_some(Self::Untraced(span)),
        }
    }

    fn explain(self) -> (Span, &'static str) {
        match self {
            Self::Untraced(span) => (span, "the checker cannot tell which asks made these"),
            Self::Prolonged(span) => (span, "replies decide here whether a new prompt is sent"),
            Self::Inherited(span) => {
                (span, "this shows agents their own earlier messages, which others had reached")
            }
            Self::Steered(span) => (span, "replies decide here who is asked, or what"),
            Self::Shown(span) => (span, "this ask shows other agents"),
        }
    }
}

/// How replies bear on whether evaluation gets to a place in a method.
#[derive(Default, Clone)]
pub struct Way {
    steering: Option<Influence>,
    /// An `until` that reads replies.
    stopping: Option<Influence>,
    /// The first slot whose value can differ from one pass of a `repeat` to the next.
    varying: Option<Slot>,
    /// The prompts that have been asked on this way, with nothing shown and whatever was replied.
    asked: Vec<String>,
}

impl Way {
    pub fn influence(&self) -> Option<Influence> {
        self.steering.max(self.stopping)
    }

    pub fn enter_repeat(&mut self, first_slot: Slot) {
        self.varying.get_or_insert(first_slot);
    }

    pub fn stop_by(&mut self, until: &Fact, span: Span) {
        self.stopping = self.stopping.or(until.taint.reply.then_some(Influence::Prolonged(span)));
    }

    pub fn steer(&mut self, choice: Option<Influence>) {
        self.steering = self.steering.or(choice);
    }

    /// What the way adds to an ask. Going on with a `repeat` adds nothing to a prompt that is only repeated.
    pub fn pass(&mut self, ask: &Ask, shows_messages: bool) -> Option<Influence> {
        let fixed = |expression| path_before(expression, self.varying.unwrap_or(ask.scope));
        let arguments = ask.arguments.iter().map(|argument| {
            Some(format!(
                "{:?}:{}",
                argument.name.as_ref().map(|name| &name.text),
                fixed(&argument.value)?
            ))
        });
        let wording: Option<String> = arguments.chain([fixed(&ask.prompt)]).collect();
        let Some(wording) = wording.filter(|_| !shows_messages) else { return self.influence() };
        if self.asked.contains(&wording) {
            return self.steering;
        }
        self.asked.extend(self.influence().is_none().then_some(wording));
        self.influence()
    }
}

impl Checker<'_> {
    /// Checks code that runs only if `choice`, written at `span`, has it so.
    pub fn chosen_by<T>(
        &mut self,
        choice: &Fact,
        span: Span,
        frame: &mut Frame,
        check: impl FnOnce(&mut Self, &mut Frame) -> T,
    ) -> T {
        let outer = frame.way.clone();
        frame.way.steer(Influence::of_choice(choice, span));
        let result = check(self, frame);
        frame.way = outer;
        result
    }

    /// Notes that the method being checked makes such messages.
    pub fn made(&mut self, origin: Origin, frame: &Frame) -> Fact {
        let messages = Fact::messages(origin);
        let is_shaped = frame.way.influence().is_some();
        self.made.push(if is_shaped {
            messages.clone().tainted(super::fact::Taint::REPLY)
        } else {
            messages.clone()
        });
        messages
    }

    pub fn prove_independent(&mut self, messages: &Expr, frame: &mut Frame) {
        let found = self.expect(messages, &Type::parse("[Message]"), "independent", frame);
        // A standard method speaks of its own run, so that `escalate` can choose to run it.
        let is_standard = self.program.sources.get(messages.span.file).is_standard;
        let called_under = self.called_under.filter(|_| !is_standard && frame.is_method);
        let Some(influence) = Influence::on(&found, messages.span).or(called_under) else { return };
        let (cause, way) = influence.explain();
        let error = Diagnostic::new(
            Code::NotIndependent,
            messages.span,
            "these messages are not independent",
        )
        .related(cause, way);
        self.report(match influence {
            Influence::Shown(_) => error
                .label("some may have seen another agent's")
                .help("assert it of a private round: an ask without `seeing` or `in turn`"),
            _ => error.label("another agent may have influenced some").help(
                "assert it of a round that is asked whatever was replied, and before any debate",
            ),
        });
    }
}

/// A list of messages, of which each may also have been reached by `influence`.
pub fn influenced(messages: &Fact, influence: Option<Influence>) -> Fact {
    match messages.item().map(|message| message.ty) {
        Some(Ty::Message(origin)) if influence.is_some() => {
            Fact::messages(Origin { influence: origin.influence.max(influence), ..origin })
                .tainted(messages.taint)
        }
        _ => messages.clone(),
    }
}
