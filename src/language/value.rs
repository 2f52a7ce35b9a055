//! The values that a program computes, and the types that describe them.

mod agent;
mod bounds;
mod credential;
mod distinct;
mod header;
mod json;
mod message;
mod model;
mod output_limit;
mod program;
mod reply;
mod request;
mod settings_in_effect;
mod shape;
mod shown_fields;
mod size;
mod sources;
mod types;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

pub use agent::{Agent, Panel};
pub use bounds::Bounds;
pub use distinct::DistinctValues;
pub use header::HeaderValue;
pub use message::{Content, Decision, Message, RewriteStep, Term, leaders};
pub use model::{
    AdversaryStyle, Api, Behaviour, DEFAULT_MAX_TOKENS, Endpoint, Model, Omitted, Price, Provider,
    Reasoning, ReplyStyle, Simulated, Tier,
};
pub use output_limit::OutputLimit;
pub use program::{
    ExternalProgram, MAX_TOOL_CALLS, MAX_TOOL_RESULT_BYTES, SANDBOX_TIMEOUT, Tool, ToolFunction,
};
pub use reply::likely_tokens;
pub use request::{Request, ToolRound};
pub use shape::{Shape, USUAL_FIELDS};
pub use shown_fields::FieldNames;
pub use size::{PART_BYTES, Size};
pub use sources::{Contributors, Sources};
pub use types::Type;

use super::plan::AnalysisPlan;
use crate::data::{Task, TaskRow};
use crate::diagnostic::Span;
use crate::record::NO_ANSWER;

/// The most elements in a list.
pub const MAX_LIST: usize = 1_000_000;
/// The most bytes in a text.
pub const MAX_TEXT: usize = 16 << 20;

pub type Name = Arc<str>;

#[derive(Debug, Clone, Default)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Number(f64),
    /// Answers are text too, in canonical form.
    Text(Arc<str>),
    List(Arc<[Value]>),
    Record(Arc<[(Name, Value)]>),
    Message(Arc<Message>),
    Agent(Arc<Agent>),
    Panel(Arc<Panel>),
    Decision(Arc<Decision>),
    Model(Arc<Model>),
    Setting(Arc<Setting>),
    Closure(Arc<Closure>),
    /// What a method may know of a task.
    Task(Arc<Task>),
    /// A task with its gold. Only metrics and fits are given one, and a fit may pass its own on.
    Graded(TaskRow),
}

/// A declaration's place in its program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId(pub usize);

/// A prompt, topology, exposure, rule, method or metric, with the arguments bound so far.
#[derive(Debug, Clone, PartialEq)]
pub struct Closure {
    pub item: ItemId,
    pub name: Name,
    pub arguments: Vec<Option<Value>>,
    /// The exposures around a method, in the order in which messages pass through them.
    pub through: Vec<Value>,
}

/// A dataset, deal, grader, tool or analysis: opaque to expressions, and read by a later stage.
#[derive(Debug, Clone)]
pub struct Setting {
    /// The name of the built-in that made it.
    pub constructor: &'static str,
    pub kind: SettingKind,
    pub arguments: Value,
    pub span: Span,
}

/// What a [`Setting`] describes.
#[derive(Debug, Clone)]
pub enum SettingKind {
    Dataset,
    Deal,
    Judge,
    /// Another tool's transcripts, which stand as a row of an experiment.
    Recorded,
    UnitTests {
        timeout: f64,
    },
    Tool(Tool),
    Analysis(AnalysisPlan),
}

impl Setting {
    /// An argument, or `none` if it was left out.
    pub fn get(&self, name: &str) -> &Value {
        self.arguments.get(name).unwrap_or(&Value::None)
    }
}

impl Value {
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Record(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Bool(flag) => Some(f64::from(*flag)),
            _ => None,
        }
    }

    pub fn as_count(&self) -> Option<usize> {
        self.as_number()
            .filter(|number| *number >= 0.0 && number.fract() == 0.0)
            .map(|number| number as usize)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&Arc<[Value]>> {
        match self {
            Self::List(items) => Some(items),
            Self::Panel(panel) => Some(&panel.agents),
            _ => None,
        }
    }

    /// The elements of a list; anything else counts as a list of itself, and `none` as empty.
    pub fn as_slice(&self) -> &[Value] {
        match self.as_list() {
            Some(items) => items,
            None if self.is_none() => &[],
            None => std::slice::from_ref(self),
        }
    }

    pub fn texts(&self) -> Vec<String> {
        self.as_slice().iter().map(Value::to_string).collect()
    }

    pub fn as_message(&self) -> Option<&Arc<Message>> {
        if let Self::Message(message) = self { Some(message) } else { None }
    }

    pub fn as_agent(&self) -> Option<&Arc<Agent>> {
        if let Self::Agent(agent) = self { Some(agent) } else { None }
    }

    pub fn as_closure(&self) -> Option<&Arc<Closure>> {
        if let Self::Closure(closure) = self { Some(closure) } else { None }
    }

    pub fn as_setting(&self) -> Option<&Arc<Setting>> {
        if let Self::Setting(setting) = self { Some(setting) } else { None }
    }

    pub fn as_recorded(&self) -> Option<&Arc<Setting>> {
        self.as_setting().filter(|setting| matches!(setting.kind, SettingKind::Recorded))
    }

    pub fn as_graded(&self) -> Option<&TaskRow> {
        if let Self::Graded(row) = self { Some(row) } else { None }
    }

    pub fn as_tool(&self) -> Option<&Tool> {
        if let SettingKind::Tool(tool) = &self.as_setting()?.kind { Some(tool) } else { None }
    }

    /// A field of a record.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let Self::Record(fields) = self else { return None };
        fields.iter().find(|(key, _)| **key == *name).map(|(_, value)| value)
    }

    /// Calls `visit` on this value and on all that it holds, the arguments of declarations included.
    pub fn walk(&self, visit: &mut impl FnMut(&Value)) {
        visit(self);
        match self {
            Self::List(items) => items.iter().for_each(|item| item.walk(visit)),
            Self::Record(fields) => fields.iter().for_each(|(_, field)| field.walk(visit)),
            Self::Closure(closure) => {
                let parts = closure.arguments.iter().flatten().chain(&closure.through);
                parts.for_each(|part| part.walk(visit));
            }
            _ => {}
        }
    }

    /// The order of `sort` and `<`: numbers, texts, and lists of them element by element.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => Some(left.cmp(right)),
            (Self::List(left), Self::List(right)) => {
                for (left, right) in left.iter().zip(right.iter()) {
                    let order = left.compare(right)?;
                    if order != Ordering::Equal {
                        return Some(order);
                    }
                }
                Some(left.len().cmp(&right.len()))
            }
            _ => self.as_number()?.partial_cmp(&other.as_number()?),
        }
    }

    /// What kind of value this is, for an error.
    pub fn describe(&self) -> &'static str {
        match self {
            Self::None => "`none`",
            Self::Bool(_) => "a `Bool`",
            Self::Number(_) => "a number",
            Self::Text(_) => "text",
            Self::List(_) | Self::Panel(_) => "a list",
            Self::Record(_) => "a record",
            Self::Message(_) => "a message",
            Self::Agent(_) => "an agent",
            Self::Decision(_) => "a decision",
            Self::Model(_) => "a model",
            _ if self.as_recorded().is_some() => {
                "recorded, and so can only be an entry of its own in `methods`"
            }
            Self::Setting(_) | Self::Closure(_) => "a declaration",
            Self::Task(_) | Self::Graded(_) => "a task",
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::None, Self::None) => true,
            (Self::Number(_) | Self::Bool(_), Self::Number(_) | Self::Bool(_)) => {
                self.as_number() == other.as_number()
            }
            // A number can be an answer, and answers are kept as text.
            (Self::Text(text), number @ Self::Number(_))
            | (number @ Self::Number(_), Self::Text(text)) => **text == number.to_string(),
            (Self::Message(left), Self::Message(right)) => left.id == right.id,
            (Self::Agent(left), Self::Agent(right)) => left.name == right.name,
            (Self::Record(left), Self::Record(right)) => {
                left.len() == right.len()
                    && left.iter().all(|(name, value)| other.get(name) == Some(value))
            }
            (Self::Model(left), Self::Model(right)) => Arc::ptr_eq(left, right) || left == right,
            (Self::Decision(left), Self::Decision(right)) => {
                (&left.answer, left.confidence, &left.ranking, &left.notes)
                    == (&right.answer, right.confidence, &right.ranking, &right.notes)
                    && left.outcome == right.outcome
            }
            (Self::Setting(left), Self::Setting(right)) => {
                (left.constructor, &left.arguments) == (right.constructor, &right.arguments)
            }
            (Self::Closure(left), Self::Closure(right)) => left == right,
            (Self::Task(left), Self::Task(right)) => Arc::ptr_eq(left, right),
            (Self::Graded(left), Self::Graded(right)) => Arc::ptr_eq(&left.task, &right.task),
            _ => self.as_list().zip(other.as_list()).is_some_and(|(left, right)| left == right),
        }
    }
}

/// What `text(x)` gives.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => out.write_str(NO_ANSWER),
            Self::Text(text) => out.write_str(text),
            // Adding zero turns -0 into 0.
            Self::Number(number) => write!(out, "{}", number + 0.0),
            other => match other.to_json() {
                serde_json::Value::String(name) => out.write_str(&name),
                json => write!(out, "{json}"),
            },
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $convert:expr,)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    bool => Value::Bool,
    f64 => Value::Number,
    usize => |count| Value::Number(count as f64),
    Arc<str> => Value::Text,
    &str => |text: &str| Value::Text(text.into()),
    String => |text: String| Value::Text(text.into()),
    &String => |text: &String| Value::Text(text.as_str().into()),
    Vec<Value> => |items: Vec<Value>| Value::List(items.into()),
    &Arc<Message> => |message: &Arc<Message>| Value::Message(message.clone()),
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
