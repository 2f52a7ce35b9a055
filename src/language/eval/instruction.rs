//! How a reply is asked for. The wording here is part of every cache key, so changing it would
//! orphan every stored reply.

use serde_json::{Value as Json, json};

use crate::answer::{AnswerKind, OpenAnswers, Reading};
use crate::data::ReplyReader;
use crate::language::compile::Shape;
use crate::language::value::{Bounds, Model, Name, ReplyStyle, Request, Type, Value};
use crate::record::{Finish, Reply, Role, Turn};

const EXPLANATION: &str = "<a short explanation>";

/// The form in which one question wants its reply.
#[derive(Clone, Copy, PartialEq)]
pub enum ReplyForm {
    /// JSON with the shape's fields in their order, or no instruction if it has none.
    Declared,
    ReasonsFirst,
    /// The same JSON, for a model that refuses to write out its reasoning in a field.
    ExplanationFirst,
    Prose,
    /// The whole reply is the answer.
    Free,
}

/// Prose or code is usually the whole reply, but a prompt that declares a field for it gets that field.
fn long_answer_in_fields(reply: &Reply, shape: &Shape, reader: &ReplyReader) -> Option<Reading> {
    let name = shape.answer_field()?;
    let fields = reader.fields(&reply.text, &[name])?;
    let text_of = |name: &str| fields.get(name).and_then(Json::as_str);
    let confidence = fields.get("confidence").and_then(Json::as_f64);
    let mut reading = reader.read(text_of(name).unwrap_or_default(), false);
    reading.confidence = confidence.filter(|confidence| (0.0..=1.0).contains(confidence));
    reading.rationale = text_of("rationale").unwrap_or(&reply.text).into();
    Some(reading)
}

impl ReplyForm {
    /// For a prompt that declares no shape.
    pub fn usual(style: ReplyStyle, kind: &AnswerKind) -> Self {
        match style {
            _ if *kind == AnswerKind::Open(OpenAnswers::Long) => Self::Free,
            ReplyStyle::Prose => Self::Prose,
            ReplyStyle::Json => Self::ReasonsFirst,
            ReplyStyle::AnswerFirst => Self::Declared,
        }
    }

    /// The nearest form that `model` does not refuse.
    pub fn accepted_by(self, model: &Model) -> Self {
        if self == Self::ReasonsFirst && model.refuses_to_write_reasoning() {
            return Self::ExplanationFirst;
        }
        self
    }

    /// The reading of a reply that was asked for in prose, whose rationale is what precedes its
    /// closing lines. Under any other form, a reply in prose is its own rationale. `None` leaves the
    /// reply to be read as usual.
    pub fn reading(self, reply: &Reply, shape: &Shape, reader: &ReplyReader) -> Option<Reading> {
        if self == Self::Declared && reader.takes_long_answers() {
            return long_answer_in_fields(reply, shape, reader);
        }
        let is_prose = self == Self::Prose && reply.finish != Finish::Refusal;
        if !is_prose {
            return None;
        }
        let mut reading = reader.read(&reply.text, reply.finish == Finish::Length);
        if let Some(reasons) = reading.closing_at.and_then(|end| reading.rationale.get(..end)) {
            reading.rationale = reasons.trim_end().to_owned();
        }
        Some(reading)
    }

    /// The fields of the JSON that it asks for, in order.
    pub fn fields(self, shape: &Shape) -> Vec<(Name, Type)> {
        let mut fields = shape.fields().to_vec();
        match self {
            Self::Declared => {}
            Self::ReasonsFirst | Self::ExplanationFirst => {
                fields.sort_by_key(|(name, _)| &**name != "rationale")
            }
            Self::Prose | Self::Free => fields.clear(),
        }
        fields
    }

    /// Appends its instruction to a prompt.
    pub fn instruct(self, shape: &Shape, kind: &AnswerKind, turns: &mut Vec<Turn>) {
        if self == Self::Free || shape.fields().is_empty() {
            return;
        }
        if turns.last().is_none_or(|last| last.role != Role::User) {
            turns.push(Turn { role: Role::User, text: String::new() });
        }
        let Some(Turn { text, .. }) = turns.last_mut() else { return };
        text.truncate(text.trim_end().len());
        if !text.is_empty() {
            text.push_str("\n\n");
        }
        let answer = answer_sketch(kind);
        let json = "Reply with one JSON object and nothing else: ";
        match self {
            Self::Declared => {
                text.push_str(json);
                sketch_fields(shape.fields(), kind, text);
            }
            Self::ReasonsFirst | Self::ExplanationFirst => text.extend([
                json,
                r#"{"rationale": ""#,
                if self == Self::ReasonsFirst {
                    "<your reasoning, step by step>"
                } else {
                    EXPLANATION
                },
                r#"", "answer": ""#,
                answer,
                r#"", "confidence": <a number from 0 to 1>}"#,
            ]),
            Self::Prose | Self::Free => text.extend([
                "First reason step by step. Then end your reply with these two lines:\nAnswer: ",
                answer,
                "\nConfidence: <a number from 0 to 1>",
            ]),
        }
    }

    /// The JSON schema of the reply, with only the features that every provider accepts. The one
    /// exception is the range of a number, which is restated for the models that refuse it.
    pub fn schema(self, shape: &Shape, kind: &AnswerKind) -> Option<Json> {
        let fields = self.fields(shape);
        if fields.is_empty() {
            return None;
        }
        let mut schema = object_schema(&fields);
        let is_usual_json = matches!(self, Self::ReasonsFirst | Self::ExplanationFirst);
        if is_usual_json && matches!(kind, AnswerKind::Choice(_)) {
            schema["properties"]["answer"]["enum"] =
                kind.options().map(|(label, _)| label).collect();
        }
        Some(schema)
    }
}

/// The request that asks once more, after `reply`, for the answer alone.
pub fn follow_up(request: &Request, reply: &str, kind: &AnswerKind) -> Request {
    let wanted = match kind {
        AnswerKind::Open(_) => "your final answer",
        AnswerKind::Choice(_) => "the label of your choice",
        AnswerKind::Several(_) => "the label of every option that is right",
    };
    // Some providers refuse an empty turn.
    let reply = if reply.trim().is_empty() { "(no reply)" } else { reply.trim() };
    let mut request = Request { schema: None, logprobs: None, ..request.clone() };
    request.turns.extend([
        Turn { role: Role::Assistant, text: reply.into() },
        Turn {
            role: Role::User,
            text: format!("Write \"Answer:\" and then {wanted}, and nothing else."),
        },
    ]);
    request
}

fn answer_sketch(kind: &AnswerKind) -> &'static str {
    match kind {
        AnswerKind::Open(_) => "<the final answer alone>",
        AnswerKind::Choice(_) => "<the label of your choice>",
        AnswerKind::Several(_) => {
            "<the label of every right option, one or more, separated by commas>"
        }
    }
}

fn sketch_fields(fields: &[(Name, Type)], task: &AnswerKind, text: &mut String) {
    for (position, (name, kind)) in fields.iter().enumerate() {
        text.extend([if position == 0 { "{\"" } else { ", \"" }, name, "\": "]);
        sketch(name, kind, task, text);
    }
    text.push('}');
}

fn sketch(name: &str, kind: &Type, task: &AnswerKind, text: &mut String) {
    match kind {
        Type::Record(fields) => sketch_fields(fields, task, text),
        Type::Optional(inner) => {
            sketch(name, inner, task, text);
            text.push_str(" or null");
        }
        Type::List(item) => {
            text.push('[');
            sketch(name, item, task, text);
            text.push_str(", ...]");
        }
        Type::Answer => text.extend(["\"", answer_sketch(task), "\""]),
        Type::Bounded(Bounds::Range { low, high, is_whole }) => {
            let number = if *is_whole { "a whole number" } else { "a number" };
            text.push_str(&format!("<{number} from {low} to {high}>"));
        }
        Type::Bounded(alternatives) => text.push_str(&format!("<one of {alternatives}>")),
        Type::Number if name == "confidence" => text.push_str("<a number from 0 to 1>"),
        Type::Number => text.push_str("<a number>"),
        Type::Bool => text.push_str("<true or false>"),
        _ if name == "rationale" => text.extend(["\"", EXPLANATION, "\""]),
        _ => text.push_str("\"<text>\""),
    }
}

fn object_schema(fields: &[(Name, Type)]) -> Json {
    let properties: serde_json::Map<_, _> =
        fields.iter().map(|(name, kind)| (name.to_string(), type_schema(kind))).collect();
    let required: Vec<_> = properties.keys().collect();
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn type_schema(kind: &Type) -> Json {
    match kind {
        Type::Record(fields) => object_schema(fields),
        Type::List(item) => json!({ "type": "array", "items": type_schema(item) }),
        Type::Optional(inner) => json!({ "anyOf": [type_schema(inner), { "type": "null" }] }),
        Type::Number => json!({ "type": "number" }),
        Type::Bool => json!({ "type": "boolean" }),
        Type::Bounded(Bounds::Range { low, high, is_whole }) => json!({
            "type": if *is_whole { "integer" } else { "number" },
            "minimum": Value::from(*low).to_json(),
            "maximum": Value::from(*high).to_json(),
        }),
        Type::Bounded(Bounds::Alternatives(texts)) => {
            let texts: Vec<&str> = texts.iter().map(|text| &**text).collect();
            json!({ "type": "string", "enum": texts })
        }
        _ => json!({ "type": "string" }),
    }
}
