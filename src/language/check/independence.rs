//! Proves `assert independent`: that nothing of another agent can reach some messages.

use super::inferred::{Inferred, InferredType, MessageOrigin, Taint};
use super::narrowing::path_before;
use super::{Checker, CheckerFrame};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Ask, Expr, Slot};
use crate::language::value::Type;

/// A way in which one agent can influence another's message, and where it is written. Later variants
/// are more direct, and an error names the most direct one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum InfluenceRoute {
    /// The asks that made the messages are not known.
    Untraced(Span),
    /// Replies decide whether a `repeat` goes on.
    Prolonged(Span),
    /// The prompt shows the agent's own earlier messages, which others had influenced.
    Inherited(Span),
    /// Replies decide who is asked, or what.
    Steered(Span),
    /// `knowing` gives the prompt values that come from replies.
    Known(Span),
    /// The prompt shows other agents' messages.
    Shown(Span),
}

impl InfluenceRoute {
    /// The influence that comes from choosing by a value, which is written at `span`.
    pub fn of_choice(inferred: &Inferred, span: Span) -> Option<Self> {
        inferred.deep_taint().reply.then_some(Self::Steered(span))
    }

    /// The influence on the messages of a list.
    pub fn on(messages: &Inferred, span: Span) -> Option<Self> {
        let message = messages.item()?;
        match message.value_type {
            InferredType::Message(origin) => origin.influence,
            _ => (message.value_type == InferredType::Any && message.taint.message)
                .then_some(Self::Untraced(span)),
        }
    }

    fn explain(self) -> (Span, &'static str) {
        match self {
            Self::Untraced(span) => (span, "the checker cannot tell which asks made these"),
            Self::Prolonged(span) => {
                (span, "here, earlier replies decide whether a new prompt is sent")
            }
            Self::Inherited(span) => (
                span,
                "this shows agents their own earlier messages, which other agents had influenced",
            ),
            Self::Steered(span) => (span, "here, earlier replies decide who is asked, or what"),
            Self::Known(span) => (span, "this passes on values that come from replies"),
            Self::Shown(span) => (span, "this ask shows other agents"),
        }
    }
}

/// The path condition: how replies decide whether evaluation gets to a place in a method.
#[derive(Default, Clone)]
pub struct PathCondition {
    /// A condition, or the list of a loop, that reads replies.
    steering: Option<InfluenceRoute>,
    /// An `until` that reads replies.
    stopping: Option<InfluenceRoute>,
    /// The first slot whose value can differ from one pass of a `repeat` to the next.
    varying: Option<Slot>,
    /// The prompts that have been asked on this path, with nothing shown and whatever was replied.
    asked: Vec<String>,
}

impl PathCondition {
    pub fn influence(&self) -> Option<InfluenceRoute> {
        self.steering.max(self.stopping)
    }

    pub fn enter_repeat(&mut self, first_slot: Slot) {
        self.varying.get_or_insert(first_slot);
    }

    pub fn stop_by(&mut self, until: &Inferred, span: Span) {
        self.stopping =
            self.stopping.or(until.taint.reply.then_some(InfluenceRoute::Prolonged(span)));
    }

    pub fn steer(&mut self, choice: Option<InfluenceRoute>) {
        self.steering = self.steering.or(choice);
    }

    /// The influence that this path has on an ask. An `until` has none on a prompt that only repeats
    /// one which was sure to be sent, so sampling until a vote settles stays independent.
    pub fn influence_on_ask(&mut self, ask: &Ask, shows_messages: bool) -> Option<InfluenceRoute> {
        if shows_messages {
            return self.influence();
        }
        let Some(wording) = self.fixed_wording(ask) else {
            return self.influence();
        };
        if self.asked.contains(&wording) {
            return self.steering;
        }
        if self.influence().is_none() {
            self.asked.push(wording);
        }
        self.influence()
    }

    /// A key for an ask's prompt and arguments, unless they can differ between passes or readers.
    fn fixed_wording(&self, ask: &Ask) -> Option<String> {
        if ask.knowing.is_some() {
            return None;
        }
        let first_varying = self.varying.unwrap_or(ask.scope);
        let mut wording = String::new();
        for argument in &ask.arguments {
            let name = argument.name.as_ref().map(|name| &name.text);
            wording += &format!("{name:?}:{}", path_before(&argument.value, first_varying)?);
        }
        Some(wording + &path_before(&ask.prompt, first_varying)?)
    }
}

impl Checker<'_> {
    /// Checks code that runs or not depending on `choice`, which is written at `span`.
    pub fn chosen_by<T>(
        &mut self,
        choice: &Inferred,
        span: Span,
        frame: &mut CheckerFrame,
        check: impl FnOnce(&mut Self, &mut CheckerFrame) -> T,
    ) -> T {
        let outer = frame.path_condition.clone();
        frame.path_condition.steer(InfluenceRoute::of_choice(choice, span));
        let result = check(self, frame);
        frame.path_condition = outer;
        result
    }

    /// Notes that the method being checked makes such messages.
    pub fn note_new_messages(&mut self, origin: MessageOrigin, frame: &CheckerFrame) -> Inferred {
        let messages = Inferred::messages(origin);
        let depends_on_replies = frame.path_condition.influence().is_some();
        self.made_messages.push(if depends_on_replies {
            messages.clone().tainted(Taint::REPLY)
        } else {
            messages.clone()
        });
        messages
    }

    pub fn prove_independent(&mut self, messages: &Expr, frame: &mut CheckerFrame) {
        let found = self.expect(messages, &Type::parse("[Message]"), "independent", frame);
        // An assertion in a standard method is only about that method's own messages. Otherwise
        // `escalate`, which decides by replies to run a method, could run none of them.
        let is_standard = self.program.sources.get(messages.span.file).is_standard;
        let called_under = if frame.is_method && !is_standard { self.called_under } else { None };
        let Some(influence) = InfluenceRoute::on(&found, messages.span).or(called_under) else {
            return;
        };
        let (cause, explanation) = influence.explain();
        let error = Diagnostic::new(
            Code::NotIndependent,
            messages.span,
            "these messages are not independent",
        )
        .related(cause, explanation);
        self.report(match influence {
            InfluenceRoute::Shown(_) => error
                .label("these may depend on another agent's message")
                .help("only a private round is independent: an `ask` without `seeing` or `in turn`, or one `through isolated`"),
            _ => error.label("another agent may have influenced some").help(
                "assert it of a round that comes before any debate, and that is asked no matter \
                 what earlier replies said",
            ),
        });
    }
}

/// A list of messages, of which each may also have been reached by `influence`.
pub fn influenced(messages: &Inferred, influence: Option<InfluenceRoute>) -> Inferred {
    match messages.item().map(|message| message.value_type) {
        Some(InferredType::Message(origin)) if influence.is_some() => {
            Inferred::messages(MessageOrigin {
                influence: origin.influence.max(influence),
                ..origin
            })
            .tainted(messages.taint)
        }
        _ => messages.clone(),
    }
}
