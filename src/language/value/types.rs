//! Types as they are written: in annotations, in the signatures of built-ins and in field lists.

use std::fmt;

use super::{Bounds, Name, Value};
use crate::diagnostic::Code;

#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    /// Checked only when the program runs, as the fields of free metadata are.
    Any,
    Number,
    Bool,
    Text,
    Answer,
    List(Box<Type>),
    Record(Vec<(Name, Type)>),
    Optional(Box<Type>),
    Message,
    Agent,
    Decision,
    Task,
    Model,
    Dataset,
    Deal,
    Grader,
    Tool,
    Analysis,
    Prompt,
    Topology,
    Exposure,
    Rule,
    Method,
    Metric,
    Probability,
    /// Only in the shape of a reply.
    Bounded(Bounds),
    // The rest occur only in the signatures of built-ins.
    /// The element type of the first argument.
    Item,
    Count,
    Positive,
    Pattern,
    /// A path, or a list of them, as the calling file means it.
    Path,
    /// `x => value`, applied to each element of the first argument.
    Key,
}

const WRITTEN: [(&str, Type); 21] = [
    ("Number", Type::Number),
    ("Probability", Type::Probability),
    ("Bool", Type::Bool),
    ("Text", Type::Text),
    ("Answer", Type::Answer),
    ("Message", Type::Message),
    ("Agent", Type::Agent),
    ("Decision", Type::Decision),
    ("Task", Type::Task),
    ("Model", Type::Model),
    ("Dataset", Type::Dataset),
    ("Deal", Type::Deal),
    ("Grader", Type::Grader),
    ("Tool", Type::Tool),
    ("Analysis", Type::Analysis),
    ("Prompt", Type::Prompt),
    ("Topology", Type::Topology),
    ("Exposure", Type::Exposure),
    ("Rule", Type::Rule),
    ("Method", Type::Method),
    ("Metric", Type::Metric),
];

const INTERNAL: [(&str, Type); 7] = [
    ("Any", Type::Any),
    ("T", Type::Item),
    ("Count", Type::Count),
    ("Positive", Type::Positive),
    ("Pattern", Type::Pattern),
    ("Path", Type::Path),
    ("Key", Type::Key),
];

const MESSAGE: &str = "id: Number, agent: Agent, speaker: Text, round: Number, turn: Number, kind: Text, \
    answer: Answer, written: Text?, confidence: Number, stated_confidence: Number?, rationale: Text, text: Text, \
    reply: Any, valid: Bool, repaired: Bool, finish: Text, tokens: Number, \
    input_tokens: Number, usd: Number?, saw: [Message], load: Number, steered: Bool, exposed: Bool, \
    knew: Any, knew_from: [Message], stands_for: Message?, \
    tool_calls: [{name: Text, arguments: Any, result: Text}], \
    logprobs: [{token: Text, logprob: Number, top: [{token: Text, logprob: Number}]}]";
const AGENT: &str = "name: Text, index: Number, model: Model, role: Text, temperature: Number?, weight: Number, tags: [Text]";
const DECISION: &str = "answer: Answer, confidence: Number, notes: Any, outcome: Any, messages: [Message], \
    ranking: [{answer: Answer, score: Number, support: Number}], \
    cost: {calls: Number, input_tokens: Number, output_tokens: Number, tokens: Number, usd: Number?}";
const TASK: &str = "id: Text, dataset: Text, question: Text, choices: [Text], info: Any, \
    options: [{label: Text, text: Text}], steps: [{speaker: Text, text: Text}], has_evidence: Bool";

impl Type {
    /// What a task holds besides its public fields.
    pub const GOLD: &str = "answer: Answer, written: Text?, answer_index: Number?, aliases: [Text], metadata: Any, \
        evidence: [{title: Text, text: Text, supporting: Bool}]";
    /// The type of a metric's `result`, which is written `Result`.
    pub const RESULT: &str = "{task: Task, answer: Answer, written: Text?, confidence: Number, imputed: Bool, correct: Bool, \
        ranking: [{answer: Answer, score: Number, support: Number}], messages: [Message], agents: [Agent], notes: Any, outcome: Any, grade: Any, scans: Any, \
        cost: {calls: Number, input_tokens: Number, output_tokens: Number, tokens: Number, usd: Number?, list_usd: Number?}}";
    pub const EVIDENCE: &str = "[{title: Text, text: Text}]";
    pub const DEFAULT_REPLY: &str = "answer: Answer, confidence: Number, rationale: Text";

    pub fn named(name: &str) -> Option<Self> {
        if name == "Result" {
            return Some(Self::parse(Self::RESULT));
        }
        WRITTEN.iter().find(|(written, _)| *written == name).map(|(_, named)| named.clone())
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        WRITTEN.iter().map(|(name, _)| *name).chain(["Result"])
    }

    /// Reads a type from this crate's own tables.
    pub fn parse(text: &str) -> Self {
        let inside =
            |open, close| text.strip_prefix(open).and_then(|rest: &str| rest.strip_suffix(close));
        if let Some(base) = text.strip_suffix('?') {
            Self::Optional(Box::new(Self::parse(base)))
        } else if let Some(item) = inside('[', ']') {
            Self::List(Box::new(Self::parse(item)))
        } else if let Some(fields) = inside('{', '}') {
            Self::Record(Self::parse_fields(fields))
        } else {
            let known =
                INTERNAL.iter().find(|(name, _)| *name == text).map(|(_, named)| named.clone());
            let known = known.or_else(|| Self::named(text));
            debug_assert!(known.is_some(), "unknown type {text}");
            known.unwrap_or(Self::Any)
        }
    }

    /// Reads `name: Type, ...` from this crate's own tables.
    pub fn parse_fields(text: &str) -> Vec<(Name, Type)> {
        let mut depth = 0;
        let fields = text.split(|letter| {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            letter == ',' && depth == 0
        });
        let fields = fields.filter_map(|field| field.split_once(':'));
        fields.map(|(name, kind)| (name.trim().into(), Self::parse(kind.trim()))).collect()
    }

    /// The fields of a built-in type.
    pub fn fields(&self) -> &'static [(Name, Type)] {
        static TABLES: std::sync::LazyLock<[Vec<(Name, Type)>; 5]> =
            std::sync::LazyLock::new(|| {
                [MESSAGE, AGENT, DECISION, TASK, "name: Text, tags: [Text]"].map(Type::parse_fields)
            });
        let owners = [Self::Message, Self::Agent, Self::Decision, Self::Task, Self::Model];
        owners.iter().position(|owner| owner == self).map_or(&[], |position| &TABLES[position])
    }

    /// Whether this type, or a part of it, is bounded.
    pub fn has_bounds(&self) -> bool {
        match self {
            Self::List(inner) | Self::Optional(inner) => inner.has_bounds(),
            Self::Record(fields) => fields.iter().any(|(_, kind)| kind.has_bounds()),
            other => matches!(other, Self::Bounded(_)),
        }
    }

    /// The bounds of this type itself, whether or not it is optional.
    pub fn bounds(&self) -> Option<&Bounds> {
        match self {
            Self::Bounded(bounds) => Some(bounds),
            Self::Optional(inner) => inner.bounds(),
            _ => None,
        }
    }

    /// Why `value` is out of this type's range, if it is. `what` names the setting.
    pub fn refuses(&self, what: &str, value: &Value) -> Option<(Code, String)> {
        let (code, wanted) = match (self, value.as_number()) {
            (Self::Optional(inner), _) => return inner.refuses(what, value),
            (Self::Probability, Some(probability)) if !(0.0..=1.0).contains(&probability) => {
                (Code::Probability, "a probability from 0 to 1")
            }
            (Self::Count, Some(_)) if value.as_count().is_none() => {
                (Code::Value, "a whole number, 0 or more")
            }
            (Self::Positive, Some(number)) if number <= 0.0 => (Code::Value, "a number above 0"),
            _ => return None,
        };
        let what = if what.contains('`') { what.to_owned() } else { format!("`{what}`") };
        Some((code, format!("{what} is {wanted}, but this is {value}")))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(item) => write!(out, "[{item}]"),
            Self::Optional(inner) => write!(out, "{inner}?"),
            Self::Bounded(bounds) => write!(out, "{bounds}"),
            Self::Record(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, kind)| format!("{name}: {kind}")).collect();
                write!(out, "{{ {} }}", fields.join(", "))
            }
            Self::Count | Self::Positive | Self::Probability => out.write_str("Number"),
            Self::Pattern | Self::Path => out.write_str("Text"),
            plain => {
                let name = WRITTEN
                    .iter()
                    .chain(&INTERNAL)
                    .find(|(_, named)| named == plain)
                    .map(|(name, _)| *name);
                out.write_str(name.unwrap_or_default())
            }
        }
    }
}
