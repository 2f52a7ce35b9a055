//! Reads a reply as its prompt's shape.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::answer::Reading;
use crate::answer::field::{self, LabelledField};
use crate::data::ReplyReader;
use crate::language::compile::Shape;
use crate::language::value::{Bounds, Content, Name, Price, Type, Value};
use crate::record::{Finish, Provenance, Reply};

/// Reads a reply as `shape`. What cannot be read is `none`, never a guess. `planted` is
/// what a simulated agent meant, which needs no reading.
pub fn read_reply(
    reply: &Reply,
    planted: Option<Reading>,
    shape: &Shape,
    reader: &ReplyReader,
    price: Option<Price>,
) -> Content {
    let token = |token: &str, logprob: f64| [("token", token.into()), ("logprob", logprob.into())];
    let logprobs = reply.logprobs.iter().map(|chosen| {
        let top = chosen
            .top
            .iter()
            .map(|other| Value::record(token(&other.token, other.logprob)))
            .collect();
        Value::record(token(&chosen.token, chosen.logprob).into_iter().chain([("top", top)]))
    });
    let mut content = Content {
        text: reply.text.as_str().into(),
        finish: reply.finish,
        logprobs: if reply.logprobs.is_empty() { Value::None } else { logprobs.collect() },
        called: true,
        input_tokens: reply.input_tokens,
        output_tokens: reply.output_tokens,
        usd: reply.dollars(price),
        list_usd: reply.list_dollars(price),
        provenance: reply.served.clone().map(|served| {
            let reasoning = reply.reasoning.clone();
            let reasoning_tokens = reply.reasoning_tokens;
            let refusal_reason = reply.refusal_reason.clone();
            Arc::new(Provenance { served, reasoning, reasoning_tokens, refusal_reason })
        }),
        ..Content::default()
    };
    match shape {
        _ if reply.finish == Finish::Refusal => {}
        Shape::Embedding => {
            content.fields = vec![("vector".into(), reply.embedding.iter().copied().collect())];
            content.valid = !reply.embedding.is_empty();
        }
        _ => {
            let read = || reader.read(&reply.text, reply.finish == Finish::Length);
            read_text(&mut content, planted.unwrap_or_else(read), shape, reader);
        }
    }
    content
}

fn read_text(content: &mut Content, reading: Reading, shape: &Shape, reader: &ReplyReader) {
    content.stated_confidence = reading.confidence;
    content.rationale = reading.rationale.into();
    // Plain text may hold an answer too: an ask `as "answer"` counts it.
    if shape.answer_field().is_some() || *shape == Shape::Text {
        content.answer = reading.answer.map(Arc::from);
        content.written = reading.written.map(Arc::from);
        content.in_full = reading.in_full.map(Arc::from);
    }
    if !shape.fields().is_empty() && !shape.is_plain() {
        read_fields(content, shape, reader);
    }
    let breaks_bounds = |((_, kind), (_, value)): (&(Name, Type), &(Name, Value))| {
        kind.has_bounds() && !matches!(kind, Type::Optional(_)) && value.is_none()
    };
    content.valid = match shape {
        Shape::Text => !reader.is_blank(&content.text),
        _ if shape.fields().iter().zip(&content.fields).any(breaks_bounds) => false,
        _ if shape.answer_field().is_some() => content.answer.is_some(),
        _ => content.fields.iter().any(|(_, value)| !value.is_none()),
    };
}

fn read_fields(content: &mut Content, shape: &Shape, reader: &ReplyReader) {
    let fields = FieldReader { reader, is_rubric: matches!(shape, Shape::Rubric(_)) };
    let object = written_fields(content, shape, reader);
    if let Some(name) = shape.answer_field()
        && &**name != "answer"
        && let Some(written) = object.get(&**name)
    {
        content.written = fields.convert(written, &Type::Text).as_text().map(Arc::from);
        content.answer = fields.convert(written, &Type::Answer).as_text().map(Arc::from);
        let adds_to_answer = |written: &Arc<str>| {
            content
                .answer
                .as_ref()
                .is_some_and(|answer| answer != written && reader.agree(answer, written))
        };
        content.in_full = content.written.clone().filter(adds_to_answer);
    }
    for (name, kind) in shape.fields() {
        let written = object.get(&**name);
        let converted = || written.map_or(Value::None, |json| fields.convert(json, kind));
        let value = match (&**name, kind, kind.bounds()) {
            ("answer", _, Some(bounds)) => bound_answer(content, written, bounds, reader),
            (_, Type::Answer, _) if Some(name) == shape.answer_field() => {
                content.answer.clone().into()
            }
            ("confidence", Type::Number, _) => content.stated_confidence.into(),
            ("confidence", _, Some(Bounds::Range { low, high, .. })) => {
                let bottom = Bounds::no_confidence(*low);
                let value = converted();
                content.stated_confidence =
                    value.as_number().map(|stated| (stated - bottom) / (high - bottom));
                value
            }
            _ => converted(),
        };
        content.fields.push((name.clone(), value));
    }
}

/// The reply's JSON object. Scores and choices may also stand in lines such as `Score: 4`.
fn written_fields(content: &Content, shape: &Shape, reader: &ReplyReader) -> Map<String, Json> {
    let names: Vec<&str> = shape.fields().iter().map(|(name, _)| &**name).collect();
    if let Some(object) = reader.fields(&content.text, &names) {
        return object;
    }
    let takes_lines = matches!(shape, Shape::Rubric(_)) || shape.has_bounds();
    // A reply that was cut off at `Score: 1` may have meant 10.
    if !takes_lines || content.finish == Finish::Length {
        return Map::new();
    }
    let mut labels = Vec::new();
    for (name, kind) in shape.fields() {
        let kind = if let Type::Optional(inner) = kind { inner } else { kind };
        if !matches!(kind, Type::List(_) | Type::Record(_)) {
            labels.push(LabelledField { name, is_text: *kind == Type::Text });
        }
    }
    field::labelled(&content.text, &labels)
}

/// The value of a bounded field `answer`. The message's answer is that value, or else unreadable.
pub fn bound_answer(
    content: &mut Content,
    written: Option<&Json>,
    bounds: &Bounds,
    reader: &ReplyReader,
) -> Value {
    let in_prose = content.written.as_deref().map(Json::from);
    let value = written.or(in_prose.as_ref()).map_or(Value::None, |json| within(json, bounds));
    content.answer =
        if value.is_none() { None } else { reader.canonical(&value.to_string()).map(Arc::from) };
    content.in_full = None;
    value
}

/// The value, or `none` if it is outside the bounds.
fn within(json: &Json, bounds: &Bounds) -> Value {
    match bounds {
        Bounds::Range { high, .. } => {
            score(json, Some(*high)).filter(|number| bounds.admits_number(*number)).into()
        }
        Bounds::Alternatives(texts) => field::alternative(&as_text(json), texts).cloned().into(),
    }
}

fn score(json: &Json, top: Option<f64>) -> Option<f64> {
    json.as_f64().or_else(|| field::score(json.as_str()?, top))
}

fn as_text(json: &Json) -> String {
    json.as_str().map_or_else(|| json.to_string(), str::to_owned)
}

struct FieldReader<'a> {
    reader: &'a ReplyReader,
    is_rubric: bool,
}

impl FieldReader<'_> {
    fn convert(&self, json: &Json, kind: &Type) -> Value {
        let reader = self.reader;
        match (kind, json) {
            (_, Json::Null) => Value::None,
            (Type::Optional(inner), _) => self.convert(json, inner),
            (Type::Bounded(bounds), _) => within(json, bounds),
            (Type::Answer, _) => reader.canonical(&as_text(json)).into(),
            (Type::Number, _) if self.is_rubric => score(json, None).into(),
            (Type::Number, _) => json.as_f64().or_else(|| reader.number(json.as_str()?)).into(),
            (Type::Bool, _) => reader.truth(&as_text(json)).or(json.as_bool()).into(),
            (Type::List(item), _) => self.list(json, item),
            (Type::Record(fields), Json::Object(_)) => self.record(json, fields),
            (Type::Record(_), _) => Value::None,
            _ => as_text(json).into(),
        }
    }

    fn list(&self, json: &Json, item: &Type) -> Value {
        let mut values = Vec::new();
        for written in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
            let value = self.convert(written, item);
            if self.is_lost_score(written, item, &value) {
                return Value::None;
            }
            if !value.is_none() {
                values.push(value);
            }
        }
        values.into()
    }

    fn record(&self, json: &Json, fields: &[(Name, Type)]) -> Value {
        let mut values = Vec::new();
        for (name, kind) in fields {
            let written = &json[&**name];
            let value = self.convert(written, kind);
            if self.is_lost_score(written, kind, &value) {
                return Value::None;
            }
            values.push((&**name, value));
        }
        Value::record(values)
    }

    /// Whether a bounded value or a rubric's number could not be read. The list or record that holds
    /// it is then unreadable too: without it, the rest would give another mean or shift their places.
    fn is_lost_score(&self, written: &Json, kind: &Type, value: &Value) -> bool {
        let is_left_out = written.is_null() && matches!(kind, Type::Optional(_));
        let is_score = kind.has_bounds() || self.is_rubric && has_numbers(kind);
        is_score && value.is_none() && !is_left_out
    }
}

fn has_numbers(kind: &Type) -> bool {
    match kind {
        Type::List(inner) | Type::Optional(inner) => has_numbers(inner),
        Type::Record(fields) => fields.iter().any(|(_, kind)| has_numbers(kind)),
        other => *other == Type::Number,
    }
}
