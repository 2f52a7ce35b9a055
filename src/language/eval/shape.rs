//! Reads a reply as its prompt's shape.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::answer::Reading;
use crate::data::ReplyReader;
use crate::language::compile::Shape;
use crate::language::value::{Content, Name, Price, Type, Value};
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
        provenance: reply.served.clone().map(|served| {
            let reasoning = reply.reasoning.clone();
            let reasoning_tokens = reply.reasoning_tokens;
            Arc::new(Provenance { served, reasoning, reasoning_tokens })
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
    let names: Vec<&str> = shape.fields().iter().map(|(name, _)| &**name).collect();
    if !names.is_empty() && !shape.is_plain() {
        let object = reader.fields(&content.text, &names).unwrap_or_default();
        if let Some(name) = shape.answer_field()
            && &**name != "answer"
            && let Some(written) = object.get(&**name)
        {
            content.written = convert(written, &Type::Text, reader).as_text().map(Arc::from);
            content.answer = convert(written, &Type::Answer, reader).as_text().map(Arc::from);
            let adds_to_answer = |written: &Arc<str>| {
                content
                    .answer
                    .as_ref()
                    .is_some_and(|answer| answer != written && reader.agree(answer, written))
            };
            content.in_full = content.written.clone().filter(adds_to_answer);
        }
        let field = |name: &Name, kind: &Type| match (&**name, kind) {
            (_, Type::Answer) if Some(name) == shape.answer_field() => {
                content.answer.clone().into()
            }
            ("confidence", Type::Number) => content.stated_confidence.into(),
            _ => object.get(&**name).map_or(Value::None, |json| convert(json, kind, reader)),
        };
        content.fields =
            shape.fields().iter().map(|(name, kind)| (name.clone(), field(name, kind))).collect();
    }
    content.valid = match shape {
        Shape::Text => !reader.is_blank(&content.text),
        _ if shape.answer_field().is_some() => content.answer.is_some(),
        _ => content.fields.iter().any(|(_, value)| !value.is_none()),
    };
}

fn convert(json: &Json, kind: &Type, reader: &ReplyReader) -> Value {
    let text = || json.as_str().map_or_else(|| json.to_string(), str::to_owned);
    match (kind, json) {
        (_, Json::Null) => Value::None,
        (Type::Optional(inner), _) => convert(json, inner, reader),
        (Type::Answer, _) => reader.canonical(&text()).into(),
        (Type::Number, _) => json.as_f64().or_else(|| reader.number(json.as_str()?)).into(),
        (Type::Bool, _) => reader.truth(&text()).or(json.as_bool()).into(),
        (Type::List(item), _) => {
            let items = json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice);
            items
                .iter()
                .map(|json| convert(json, item, reader))
                .filter(|item| !item.is_none())
                .collect()
        }
        (Type::Record(fields), Json::Object(_)) => Value::record(
            fields.iter().map(|(name, kind)| (&**name, convert(&json[&**name], kind, reader))),
        ),
        (Type::Record(_), _) => Value::None,
        _ => text().into(),
    }
}
