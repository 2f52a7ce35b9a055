//! What the checker knows of a value: its type, and where it comes from.

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use super::independence::InfluenceRoute;
use crate::diagnostic::Span;
use crate::language::syntax::ast::Keyword;
use crate::language::value::{ItemId, Name, Type, Value};

/// The most parts in a type. It also bounds how deeply a value can nest.
pub const MAX_TYPE_SIZE: usize = 1_000;

/// What holds of every value that an expression can have.
#[derive(Debug, Clone, PartialEq)]
pub struct Inferred {
    pub value_type: InferredType,
    /// Whether it may be `none`.
    pub optional: bool,
    pub taint: Taint,
    /// Its value and where that was written, if it never varies.
    pub constant: Option<(Value, Span)>,
}

/// The things that a value depends on, of those that must not reach a prompt unrecorded.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Taint {
    pub message: bool,
    /// Whether it depends on what a message says, and not only on its place in the transcript.
    pub reply: bool,
    /// Whether its texts may hold words that another agent chose freely. A number or a `Bool` has none.
    pub free_text: bool,
    /// The same for words that the reader of a `knowing` chose.
    pub own_text: bool,
    pub task_id: bool,
}

impl Taint {
    pub const MESSAGE: Self =
        Self { message: true, reply: false, free_text: false, own_text: false, task_id: false };
    pub const REPLY: Self = Self { reply: true, ..Self::MESSAGE };
    pub const FREE_TEXT: Self = Self { free_text: true, ..Self::REPLY };

    pub fn and(self, other: Self) -> Self {
        Self {
            message: self.message || other.message,
            reply: self.reply || other.reply,
            free_text: self.free_text || other.free_text,
            own_text: self.own_text || other.own_text,
            task_id: self.task_id || other.task_id,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum InferredType {
    /// Fits everything: a mistake already reported, or data checked only at run time.
    Any,
    /// No value at all: the element of `[]` and, when optional, `none`.
    Never,
    Number,
    Bool,
    Text,
    Answer,
    List(Rc<Inferred>),
    Record(Rc<[(Name, Inferred)]>),
    Message(MessageOrigin),
    /// A field of a reply that the exposure named here takes out.
    Hidden(Span),
    Agent {
        is_reader: bool,
    },
    Panel(ItemId),
    Decision {
        notes: Rc<Inferred>,
        outcome: Rc<Inferred>,
        messages: Rc<Inferred>,
    },
    Task {
        has_gold: bool,
    },
    /// A model, dataset, deal, grader or analysis.
    Opaque(Type),
    /// Any of these; with none listed, one that only the caller knows.
    Closure(Keyword, Rc<[InferredClosure]>),
}

/// What is known of the asks that can have made a message.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct MessageOrigin {
    /// The fields that their replies declare; `None` if the asks are not known.
    pub fields: Option<Rc<[(Name, Type)]>>,
    /// The most direct way by which another agent may have reached one of them.
    pub influence: Option<InfluenceRoute>,
    /// Whether each of them asks just one agent.
    pub is_asked_alone: bool,
    /// Where one of the asks is written, if none of their messages can be of kind `"answer"`.
    pub only_notes: Option<Span>,
    /// The asks for plain text that have no label, so that only its use can tell if it is an answer.
    pub plain_texts: BTreeSet<Span>,
    /// Whether one of them asks for plain text, in which any answer can be read.
    pub may_be_plain_text: bool,
    /// Whether a filter has left only those of the reader of a `knowing`.
    pub is_readers_own: bool,
    /// `None` unless an ask's exposure shows only some of their fields.
    pub shown_fields: Option<ShownFields>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ShownFields {
    pub names: Rc<[Name]>,
    /// Where the ask names the exposure.
    pub exposure: Span,
}

/// A declaration, and the arguments that it has been given so far.
#[derive(Debug, Clone, PartialEq)]
pub struct InferredClosure {
    pub item: ItemId,
    pub arguments: Vec<Option<(Inferred, Span)>>,
}

const CLOSURES: [(Type, Keyword); 6] = [
    (Type::Prompt, Keyword::Prompt),
    (Type::Topology, Keyword::Topology),
    (Type::Exposure, Keyword::Exposure),
    (Type::Rule, Keyword::Rule),
    (Type::Method, Keyword::Method),
    (Type::Metric, Keyword::Metric),
];

impl From<InferredType> for Inferred {
    fn from(value_type: InferredType) -> Self {
        Self { value_type, optional: false, taint: Taint::default(), constant: None }
    }
}

impl Inferred {
    pub fn any() -> Self {
        InferredType::Any.into()
    }

    /// A list's own taint covers its elements', so that no part of it passes for a constant.
    pub fn list(item: Inferred) -> Self {
        let taint = item.deep_taint();
        Self::from(InferredType::List(Rc::new(Self { constant: None, ..item }))).tainted(taint)
    }

    pub fn messages(origin: MessageOrigin) -> Self {
        Self::list(Self::from(InferredType::Message(origin)).tainted(Taint::MESSAGE))
    }

    pub fn decision(notes: Inferred, messages: Inferred) -> Self {
        Self::decision_with(notes, Self::from(InferredType::Never).or_none(true), messages)
    }

    pub fn decision_with(notes: Inferred, outcome: Inferred, messages: Inferred) -> Self {
        let [notes, outcome, messages] = [notes, outcome, messages].map(Rc::new);
        InferredType::Decision { notes, outcome, messages }.into()
    }

    pub fn record(fields: impl IntoIterator<Item = (Name, Inferred)>) -> Self {
        InferredType::Record(fields.into_iter().collect()).into()
    }

    /// All that follows from a written type.
    pub fn of(kind: &Type) -> Self {
        let from_message = |value_type| Self::from(value_type).tainted(Taint::MESSAGE);
        match kind {
            Type::Any | Type::Item | Type::Key => Self::any(),
            Type::Number | Type::Count | Type::Positive | Type::Probability => {
                InferredType::Number.into()
            }
            Type::Bool => InferredType::Bool.into(),
            Type::Bounded(bounds) => Self::of(&bounds.base_type()),
            Type::Text | Type::Pattern | Type::Path => InferredType::Text.into(),
            Type::Answer => Self::from(InferredType::Answer).or_none(true),
            Type::List(item) => Self::list(Self::of(item)),
            Type::Record(fields) => {
                Self::record(fields.iter().map(|(name, kind)| (name.clone(), Self::of(kind))))
            }
            Type::Optional(inner) => Self::of(inner).or_none(true),
            Type::Message => from_message(InferredType::Message(MessageOrigin::default())),
            Type::Agent => InferredType::Agent { is_reader: false }.into(),
            Type::Decision => {
                Self::decision_with(Self::any(), Self::any(), Self::list(Self::of(&Type::Message)))
                    .tainted(Taint::MESSAGE)
            }
            Type::Task => InferredType::Task { has_gold: true }.into(),
            other => match CLOSURES.iter().find(|(kind, _)| kind == other) {
                Some((_, keyword)) => InferredType::Closure(*keyword, Rc::new([])).into(),
                None => InferredType::Opaque(other.clone()).into(),
            },
        }
    }

    /// What is known of a literal, or of what a JSON file holds.
    pub fn constant(value: &Value, span: Span) -> Self {
        let inferred = match value {
            Value::None => Self::from(InferredType::Never).or_none(true),
            Value::Bool(_) => InferredType::Bool.into(),
            Value::Number(_) => InferredType::Number.into(),
            Value::Text(_) => InferredType::Text.into(),
            Value::List(items) => {
                let joined = items.iter().try_fold(Self::from(InferredType::Never), |all, part| {
                    all.join(&Self::constant(part, span))
                });
                Self::list(joined.unwrap_or_else(Self::any))
            }
            Value::Record(fields) => Self::record(
                fields.iter().map(|(name, part)| (name.clone(), Self::constant(part, span))),
            ),
            _ => Self::any(),
        };
        Self { constant: Some((value.clone(), span)), ..inferred }
    }

    pub fn value(&self) -> Option<&Value> {
        self.constant.as_ref().map(|(value, _)| value)
    }

    pub fn tainted(self, taint: Taint) -> Self {
        Self { taint: self.taint.and(taint), ..self }
    }

    pub fn or_none(self, optional: bool) -> Self {
        Self { optional: self.optional || optional, ..self }
    }

    /// The same, once it is known not to be `none`.
    pub fn present(self) -> Self {
        Self {
            optional: false,
            constant: self.constant.filter(|(value, _)| !value.is_none()),
            ..self
        }
    }

    /// Whether its type says nothing, so that no mismatch can be reported.
    pub fn is_vague(&self) -> bool {
        matches!(self.value_type, InferredType::Any | InferredType::Never)
    }

    /// Whether it is what JSON could hold.
    pub fn is_data(&self) -> bool {
        match &self.value_type {
            InferredType::List(_) | InferredType::Record(_) => {
                self.parts().into_iter().all(Inferred::is_data)
            }
            value_type => matches!(
                value_type,
                InferredType::Any
                    | InferredType::Never
                    | InferredType::Number
                    | InferredType::Bool
                    | InferredType::Text
                    | InferredType::Answer
            ),
        }
    }

    /// One element, if this is a list.
    pub fn item(&self) -> Option<Inferred> {
        match &self.value_type {
            InferredType::List(item) => Some((**item).clone().tainted(self.taint)),
            InferredType::Panel(_) => Some(Self::of(&Type::Agent).tainted(self.taint)),
            InferredType::Any => Some(Self::any().tainted(self.taint)),
            InferredType::Never => Some(InferredType::Never.into()),
            _ => None,
        }
    }

    pub fn parts(&self) -> Vec<&Inferred> {
        match &self.value_type {
            InferredType::List(item) => vec![item],
            InferredType::Record(fields) => fields.iter().map(|(_, field)| field).collect(),
            InferredType::Decision { notes, outcome, messages } => vec![notes, outcome, messages],
            InferredType::Closure(_, bound) => {
                let arguments = bound.iter().flat_map(|closure| closure.arguments.iter().flatten());
                arguments.map(|(argument, _)| argument).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Its own taint together with that of all its parts.
    pub fn deep_taint(&self) -> Taint {
        let mut taint = match self.value_type {
            // `Self::list` has already added the taint of the elements.
            InferredType::List(_) => return self.taint,
            InferredType::Decision { .. } if self.taint.message => self.taint.and(Taint::REPLY),
            _ => self.taint,
        };
        for part in self.parts() {
            taint = taint.and(part.deep_taint());
        }
        taint
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value_type, InferredType::List(_) | InferredType::Panel(_))
    }

    pub fn is_too_large(&self) -> bool {
        let mut waiting = self.parts();
        let mut size = 0;
        while size <= MAX_TYPE_SIZE
            && let Some(part) = waiting.pop()
        {
            size += 1;
            waiting.extend(part.parts());
        }
        size > MAX_TYPE_SIZE
    }

    pub fn fits(&self, wanted: &Type) -> bool {
        match (&self.value_type, wanted) {
            (_, Type::Any | Type::Item | Type::Key) | (InferredType::Any, _) => true,
            (_, Type::Optional(inner)) => self.clone().present().fits(inner),
            (
                InferredType::Never
                | InferredType::Answer
                | InferredType::Text
                | InferredType::Number,
                Type::Answer,
            ) => true,
            _ if self.optional => false,
            (InferredType::Never, _) | (InferredType::Bool, Type::Bool) => true,
            (
                InferredType::Number | InferredType::Bool,
                Type::Number | Type::Count | Type::Positive | Type::Probability,
            ) => true,
            (
                InferredType::Text | InferredType::Answer,
                Type::Text | Type::Pattern | Type::Path,
            ) => true,
            (InferredType::List(item), Type::Path) => item.fits(&Type::Text),
            (InferredType::List(_) | InferredType::Panel(_), Type::List(wanted)) => {
                self.item().is_some_and(|item| item.fits(wanted))
            }
            (InferredType::Record(fields), Type::Record(wanted)) => {
                wanted.iter().all(|(name, kind)| {
                    fields.iter().any(|(own, field)| own == name && field.fits(kind))
                })
            }
            (InferredType::Message(_), Type::Message)
            | (InferredType::Agent { .. }, Type::Agent)
            | (InferredType::Task { .. }, Type::Task) => true,
            (InferredType::Decision { .. }, Type::Decision)
            | (InferredType::Closure(Keyword::Topology, _), Type::Exposure) => true,
            (InferredType::Closure(keyword, _), _) => {
                CLOSURES.iter().any(|(kind, own)| own == keyword && kind == wanted)
            }
            // Only a `command` is both a model and a grader. The planner refuses any other model.
            (InferredType::Opaque(Type::Model), Type::Grader) => true,
            (InferredType::Opaque(kind), _) => kind == wanted,
            _ => false,
        }
    }

    /// This value in a place of type `wanted`: what that type says, and what is known besides.
    pub fn seen_as(self, wanted: &Type) -> Self {
        match (&self.value_type, wanted) {
            (_, Type::Any | Type::Item | Type::Key) => self,
            (InferredType::Never, Type::Optional(_) | Type::Answer) => {
                Self { value_type: Self::of(wanted).value_type, ..self }
            }
            (InferredType::Text | InferredType::Number, Type::Answer) => {
                Self { value_type: InferredType::Answer, ..self }
            }
            (InferredType::List(item), Type::List(wanted)) if **wanted == Type::Answer => Self {
                value_type: InferredType::List(Rc::new((**item).clone().seen_as(wanted))),
                ..self
            },
            _ => self,
        }
    }

    /// What holds of a value that is either this or `other`; `None` if their types differ.
    pub fn join(&self, other: &Self) -> Option<Self> {
        let value_type = match (&self.value_type, &other.value_type) {
            (InferredType::Never, value_type) | (value_type, InferredType::Never) => {
                value_type.clone()
            }
            (InferredType::Any, _) | (_, InferredType::Any) => {
                return Some(Self::any().tainted(self.deep_taint().and(other.deep_taint())));
            }
            (left, right) if left == right => left.clone(),
            (InferredType::Number, InferredType::Bool)
            | (InferredType::Bool, InferredType::Number) => InferredType::Number,
            (InferredType::Answer, InferredType::Text | InferredType::Number)
            | (InferredType::Text | InferredType::Number, InferredType::Answer) => {
                InferredType::Answer
            }
            (InferredType::List(left), InferredType::List(right)) => {
                InferredType::List(Rc::new(left.join(right)?))
            }
            (
                InferredType::List(_) | InferredType::Panel(_),
                InferredType::List(_) | InferredType::Panel(_),
            ) => InferredType::List(Rc::new(self.item()?.join(&other.item()?)?)),
            (InferredType::Record(left), InferredType::Record(right))
                if left.len() == right.len() =>
            {
                let field = |(name, own): &(Name, Inferred)| {
                    let (_, counterpart) =
                        right.iter().find(|(other_name, _)| other_name == name)?;
                    Some((name.clone(), own.join(counterpart)?))
                };
                InferredType::Record(left.iter().map(field).collect::<Option<_>>()?)
            }
            (InferredType::Message(left), InferredType::Message(right)) => {
                InferredType::Message(MessageOrigin {
                    fields: left
                        .fields
                        .as_ref()
                        .zip(right.fields.as_ref())
                        .map(|(left, right)| union(left, right)),
                    influence: left.influence.max(right.influence),
                    is_asked_alone: left.is_asked_alone && right.is_asked_alone,
                    only_notes: left.only_notes.and(right.only_notes),
                    plain_texts: &left.plain_texts | &right.plain_texts,
                    may_be_plain_text: left.may_be_plain_text || right.may_be_plain_text,
                    is_readers_own: left.is_readers_own && right.is_readers_own,
                    shown_fields: left.shown_fields.clone().or(right.shown_fields.clone()),
                })
            }
            (InferredType::Agent { .. }, InferredType::Agent { .. }) => {
                InferredType::Agent { is_reader: false }
            }
            (InferredType::Task { .. }, InferredType::Task { .. }) => {
                InferredType::Task { has_gold: false }
            }
            (
                InferredType::Decision { notes, outcome, messages },
                InferredType::Decision {
                    notes: other_notes,
                    outcome: other_outcome,
                    messages: other_messages,
                },
            ) => {
                let join_records = |one: &Self, other: &Self| {
                    let untyped = || Self::any().tainted(one.deep_taint().and(other.deep_taint()));
                    one.join(other).unwrap_or_else(untyped)
                };
                let notes = join_records(notes, other_notes);
                let outcome = join_records(outcome, other_outcome);
                Self::decision_with(notes, outcome, messages.join(other_messages)?).value_type
            }
            (InferredType::Closure(left, first), InferredType::Closure(right, second)) => {
                let exposes =
                    |keyword: &Keyword| matches!(keyword, Keyword::Topology | Keyword::Exposure);
                let keyword = if left == right {
                    *left
                } else {
                    (exposes(left) && exposes(right)).then_some(Keyword::Exposure)?
                };
                InferredType::Closure(keyword, union(first, second))
            }
            _ => return None,
        };
        Some(Self {
            value_type,
            optional: self.optional || other.optional,
            taint: self.taint.and(other.taint),

            constant: None,
        })
    }
}

fn union<T: Clone + PartialEq>(first: &[T], second: &[T]) -> Rc<[T]> {
    first.iter().chain(second.iter().filter(|item| !first.contains(item))).cloned().collect()
}

impl fmt::Display for Inferred {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = match &self.value_type {
            InferredType::Never => return out.write_str(if self.optional { "none" } else { "" }),
            InferredType::Answer => return out.write_str("Answer"),
            InferredType::List(item) => format!("[{item}]"),
            InferredType::Record(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, field)| format!("{name}: {field}")).collect();
                format!("{{ {} }}", fields.join(", "))
            }
            InferredType::Message(_) => "Message".into(),
            InferredType::Hidden(_) => "hidden".into(),
            InferredType::Agent { .. } => "Agent".into(),
            InferredType::Panel(_) => "[Agent]".into(),
            InferredType::Decision { .. } => "Decision".into(),
            InferredType::Task { .. } => "Task".into(),
            InferredType::Opaque(kind) => kind.to_string(),
            InferredType::Closure(keyword, _) => format!("{keyword:?}"),
            simple => format!("{simple:?}"),
        };
        write!(out, "{plain}{}", if self.optional { "?" } else { "" })
    }
}
