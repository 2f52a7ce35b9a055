//! What the checker knows of a value: its type, and where it comes from.

use std::fmt;
use std::rc::Rc;

use super::independence::Influence;
use crate::diagnostic::Span;
use crate::language::syntax::ast::Keyword;
use crate::language::value::{ItemId, Name, Type, Value};

/// The most parts in a type. It also bounds how deeply a value can nest.
pub const MAX_TYPE_SIZE: usize = 1_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Fact {
    pub ty: Ty,
    pub optional: bool,
    pub taint: Taint,
    /// Its value and where that was written, if it never varies.
    pub constant: Option<(Value, Span)>,
}

/// What a value depends on that a prompt may not.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Taint {
    pub message: bool,
    /// Whether it depends on what a message says, and not only on its place in the transcript.
    pub reply: bool,
    pub task_id: bool,
}

impl Taint {
    pub const MESSAGE: Self = Self { message: true, reply: false, task_id: false };
    pub const REPLY: Self = Self { reply: true, ..Self::MESSAGE };

    pub fn and(self, other: Self) -> Self {
        Self {
            message: self.message || other.message,
            reply: self.reply || other.reply,
            task_id: self.task_id || other.task_id,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Ty {
    /// Fits everything: a mistake already reported, or data checked only at run time.
    Any,
    /// No value at all: the element of `[]` and, when optional, `none`.
    Never,
    Number,
    Bool,
    Text,
    Answer,
    List(Rc<Fact>),
    Record(Rc<[(Name, Fact)]>),
    Message(Origin),
    Agent {
        is_reader: bool,
    },
    Panel(ItemId),
    Decision {
        notes: Rc<Fact>,
        messages: Rc<Fact>,
    },
    Task {
        has_gold: bool,
    },
    /// A model, dataset, deal, grader or analysis.
    Opaque(Type),
    /// Any of these; with none listed, one that only the caller knows.
    Closure(Keyword, Rc<[Bound]>),
}

/// What is known of the asks that can have made a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Origin {
    /// The fields that their replies declare; `None` if the asks are not known.
    pub fields: Option<Rc<[(Name, Type)]>>,
    /// The plainest way by which another agent may have reached one of them.
    pub influence: Option<Influence>,
    /// One of them, if none can be of kind `"answer"`.
    pub only_notes: Option<Span>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Bound {
    pub item: ItemId,
    pub arguments: Vec<Option<(Fact, Span)>>,
}

const CLOSURES: [(Type, Keyword); 6] = [
    (Type::Prompt, Keyword::Prompt),
    (Type::Topology, Keyword::Topology),
    (Type::Exposure, Keyword::Exposure),
    (Type::Rule, Keyword::Rule),
    (Type::Method, Keyword::Method),
    (Type::Metric, Keyword::Metric),
];

impl From<Ty> for Fact {
    fn from(ty: Ty) -> Self {
        Self { ty, optional: false, taint: Taint::default(), constant: None }
    }
}

impl Fact {
    pub fn any() -> Self {
        Ty::Any.into()
    }

    /// A list's own taint covers its elements', so that no part of it passes for a constant.
    pub fn list(item: Fact) -> Self {
        let taint = item.deep_taint();
        Self::from(Ty::List(Rc::new(Self { constant: None, ..item }))).tainted(taint)
    }

    pub fn messages(origin: Origin) -> Self {
        Self::list(Self::from(Ty::Message(origin)).tainted(Taint::MESSAGE))
    }

    pub fn decision(notes: Fact, messages: Fact) -> Self {
        Ty::Decision { notes: Rc::new(notes), messages: Rc::new(messages) }.into()
    }

    pub fn record(fields: impl IntoIterator<Item = (Name, Fact)>) -> Self {
        Ty::Record(fields.into_iter().collect()).into()
    }

    /// All that follows from a written type.
    pub fn of(kind: &Type) -> Self {
        let from_message = |ty| Self::from(ty).tainted(Taint::MESSAGE);
        match kind {
            Type::Any | Type::Item | Type::Key => Self::any(),
            Type::Number | Type::Count | Type::Positive | Type::Probability => Ty::Number.into(),
            Type::Bool => Ty::Bool.into(),
            Type::Text | Type::Pattern | Type::Path => Ty::Text.into(),
            Type::Answer => Self::from(Ty::Answer).or_none(true),
            Type::List(item) => Self::list(Self::of(item)),
            Type::Record(fields) => {
                Self::record(fields.iter().map(|(name, kind)| (name.clone(), Self::of(kind))))
            }
            Type::Optional(inner) => Self::of(inner).or_none(true),
            Type::Message => from_message(Ty::Message(Origin {
                fields: None,
                influence: None,
                only_notes: None,
            })),
            Type::Agent => Ty::Agent { is_reader: false }.into(),
            Type::Decision => Self::decision(Self::any(), Self::list(Self::of(&Type::Message)))
                .tainted(Taint::MESSAGE),
            Type::Task => Ty::Task { has_gold: true }.into(),
            other => match CLOSURES.iter().find(|(kind, _)| kind == other) {
                Some((_, keyword)) => Ty::Closure(*keyword, Rc::new([])).into(),
                None => Ty::Opaque(other.clone()).into(),
            },
        }
    }

    /// The fact of a literal, or of what a JSON file holds.
    pub fn constant(value: &Value, span: Span) -> Self {
        let fact = match value {
            Value::None => Self::from(Ty::Never).or_none(true),
            Value::Bool(_) => Ty::Bool.into(),
            Value::Number(_) => Ty::Number.into(),
            Value::Text(_) => Ty::Text.into(),
            Value::List(items) => {
                let joined = items
                    .iter()
                    .try_fold(Self::from(Ty::Never), |all, it| all.join(&Self::constant(it, span)));
                Self::list(joined.unwrap_or_else(Self::any))
            }
            Value::Record(fields) => Self::record(
                fields.iter().map(|(name, it)| (name.clone(), Self::constant(it, span))),
            ),
            _ => Self::any(),
        };
        Self { constant: Some((value.clone(), span)), ..fact }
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

    pub fn present(self) -> Self {
        Self {
            optional: false,
            constant: self.constant.filter(|(value, _)| !value.is_none()),
            ..self
        }
    }

    pub fn is_vague(&self) -> bool {
        matches!(self.ty, Ty::Any | Ty::Never)
    }

    /// Whether it is what JSON could hold.
    pub fn is_data(&self) -> bool {
        match &self.ty {
            Ty::List(_) | Ty::Record(_) => self.parts().into_iter().all(Fact::is_data),
            ty => matches!(ty, Ty::Any | Ty::Never | Ty::Number | Ty::Bool | Ty::Text | Ty::Answer),
        }
    }

    /// One element, if this is a list.
    pub fn item(&self) -> Option<Fact> {
        match &self.ty {
            Ty::List(item) => Some((**item).clone().tainted(self.taint)),
            Ty::Panel(_) => Some(Self::of(&Type::Agent).tainted(self.taint)),
            Ty::Any => Some(Self::any().tainted(self.taint)),
            Ty::Never => Some(Ty::Never.into()),
            _ => None,
        }
    }

    fn parts(&self) -> Vec<&Fact> {
        match &self.ty {
            Ty::List(item) => vec![item],
            Ty::Record(fields) => fields.iter().map(|(_, field)| field).collect(),
            Ty::Decision { notes, messages } => vec![notes, messages],
            Ty::Closure(_, bound) => {
                bound.iter().flat_map(|it| it.arguments.iter().flatten()).map(|it| &it.0).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn deep_taint(&self) -> Taint {
        match self.ty {
            Ty::List(_) => self.taint,
            Ty::Decision { .. } if self.taint.message => self
                .parts()
                .into_iter()
                .fold(self.taint.and(Taint::REPLY), |taint, part| taint.and(part.deep_taint())),
            _ => self
                .parts()
                .into_iter()
                .fold(self.taint, |taint, part| taint.and(part.deep_taint())),
        }
    }

    pub fn is_too_large(&self) -> bool {
        let (mut waiting, mut size) = (self.parts(), 0);
        while let Some(part) = waiting.pop().filter(|_| size <= MAX_TYPE_SIZE) {
            size += 1;
            waiting.extend(part.parts());
        }
        size > MAX_TYPE_SIZE
    }

    pub fn fits(&self, wanted: &Type) -> bool {
        match (&self.ty, wanted) {
            (_, Type::Any | Type::Item | Type::Key) | (Ty::Any, _) => true,
            (_, Type::Optional(inner)) => self.clone().present().fits(inner),
            (Ty::Never | Ty::Answer | Ty::Text | Ty::Number, Type::Answer) => true,
            _ if self.optional => false,
            (Ty::Never, _) | (Ty::Bool, Type::Bool) => true,
            (
                Ty::Number | Ty::Bool,
                Type::Number | Type::Count | Type::Positive | Type::Probability,
            ) => true,
            (Ty::Text | Ty::Answer, Type::Text | Type::Pattern | Type::Path) => true,
            (Ty::List(item), Type::Path) => item.fits(&Type::Text),
            (Ty::List(_) | Ty::Panel(_), Type::List(wanted)) => {
                self.item().is_some_and(|item| item.fits(wanted))
            }
            (Ty::Record(fields), Type::Record(wanted)) => wanted.iter().all(|(name, kind)| {
                fields.iter().any(|(own, field)| own == name && field.fits(kind))
            }),
            (Ty::Message(_), Type::Message)
            | (Ty::Agent { .. }, Type::Agent)
            | (Ty::Task { .. }, Type::Task) => true,
            (Ty::Decision { .. }, Type::Decision)
            | (Ty::Closure(Keyword::Topology, _), Type::Exposure) => true,
            (Ty::Closure(keyword, _), _) => {
                CLOSURES.iter().any(|(kind, own)| own == keyword && kind == wanted)
            }
            // Only a `command` is both, which the planner sees to.
            (Ty::Opaque(Type::Model), Type::Grader) => true,
            (Ty::Opaque(kind), _) => kind == wanted,
            _ => false,
        }
    }

    /// This fact where `wanted` was declared: what the declaration says, and what is known besides.
    pub fn seen_as(self, wanted: &Type) -> Self {
        match (&self.ty, wanted) {
            (_, Type::Any | Type::Item | Type::Key) => self,
            (Ty::Never, Type::Optional(_) | Type::Answer) => {
                Self { ty: Self::of(wanted).ty, ..self }
            }
            (Ty::Text | Ty::Number, Type::Answer) => Self { ty: Ty::Answer, ..self },
            (Ty::List(item), Type::List(wanted)) if **wanted == Type::Answer => {
                Self { ty: Ty::List(Rc::new((**item).clone().seen_as(wanted))), ..self }
            }
            _ => self,
        }
    }

    /// What holds of a value that is either this or `other`; `None` if their types differ.
    pub fn join(&self, other: &Self) -> Option<Self> {
        let ty = match (&self.ty, &other.ty) {
            (Ty::Never, ty) | (ty, Ty::Never) => ty.clone(),
            (Ty::Any, _) | (_, Ty::Any) => {
                return Some(Self::any().tainted(self.deep_taint().and(other.deep_taint())));
            }
            (a, b) if a == b => a.clone(),
            (Ty::Number, Ty::Bool) | (Ty::Bool, Ty::Number) => Ty::Number,
            (Ty::Answer, Ty::Text | Ty::Number) | (Ty::Text | Ty::Number, Ty::Answer) => Ty::Answer,
            (Ty::List(a), Ty::List(b)) => Ty::List(Rc::new(a.join(b)?)),
            (Ty::List(_) | Ty::Panel(_), Ty::List(_) | Ty::Panel(_)) => {
                Ty::List(Rc::new(self.item()?.join(&other.item()?)?))
            }
            (Ty::Record(a), Ty::Record(b)) if a.len() == b.len() => {
                let field = |(name, a): &(Name, Fact)| {
                    Some((name.clone(), a.join(&b.iter().find(|b| b.0 == *name)?.1)?))
                };
                Ty::Record(a.iter().map(field).collect::<Option<_>>()?)
            }
            (Ty::Message(a), Ty::Message(b)) => Ty::Message(Origin {
                fields: a.fields.as_ref().zip(b.fields.as_ref()).map(|(a, b)| union(a, b)),
                influence: a.influence.max(b.influence),
                only_notes: a.only_notes.and(b.only_notes),
            }),
            (Ty::Agent { .. }, Ty::Agent { .. }) => Ty::Agent { is_reader: false },
            (Ty::Task { .. }, Ty::Task { .. }) => Ty::Task { has_gold: false },
            (Ty::Decision { notes: a, messages: c }, Ty::Decision { notes: b, messages: d }) => {
                let free = || Self::any().tainted(a.deep_taint().and(b.deep_taint()));
                Self::decision(a.join(b).unwrap_or_else(free), c.join(d)?).ty
            }
            (Ty::Closure(a, first), Ty::Closure(b, second)) => {
                let exposes =
                    |keyword: &Keyword| matches!(keyword, Keyword::Topology | Keyword::Exposure);
                let keyword = if a == b {
                    *a
                } else {
                    (exposes(a) && exposes(b)).then_some(Keyword::Exposure)?
                };
                Ty::Closure(keyword, union(first, second))
            }
            _ => return None,
        };
        Some(Self {
            ty,
            optional: self.optional || other.optional,
            taint: self.taint.and(other.taint),

            constant: None,
        })
    }
}

fn union<T: Clone + PartialEq>(first: &[T], second: &[T]) -> Rc<[T]> {
    first.iter().chain(second.iter().filter(|item| !first.contains(item))).cloned().collect()
}

impl fmt::Display for Fact {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = match &self.ty {
            Ty::Never => return out.write_str(if self.optional { "none" } else { "" }),
            Ty::Answer => return out.write_str("Answer"),
            Ty::List(item) => format!("[{item}]"),
            Ty::Record(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, field)| format!("{name}: {field}")).collect();
                format!("{{ {} }}", fields.join(", "))
            }
            Ty::Message(_) => "Message".into(),
            Ty::Agent { .. } => "Agent".into(),
            Ty::Panel(_) => "[Agent]".into(),
            Ty::Decision { .. } => "Decision".into(),
            Ty::Task { .. } => "Task".into(),
            Ty::Opaque(kind) => kind.to_string(),
            Ty::Closure(keyword, _) => format!("{keyword:?}"),
            simple => format!("{simple:?}"),
        };
        write!(out, "{plain}{}", if self.optional { "?" } else { "" })
    }
}
