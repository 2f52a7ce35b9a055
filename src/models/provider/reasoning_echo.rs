//! The reasoning in a chat completion's message, which a server wants back as it came with the
//! results of the message's tool calls.

use serde_json::{Map, Value, json};

use super::json::{extend, items, text};

/// DeepSeek and llama.cpp use the first, vLLM the second, and OpenRouter the last two.
const FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];

/// The fields of `message` to send back.
pub fn of(message: &Value) -> Value {
    let mut echo = Map::new();
    for field in FIELDS.into_iter().filter(|field| !message[field].is_null()) {
        echo.insert(field.into(), message[field].clone());
    }
    // Mistral's reasoning is among the parts of the content.
    if items(&message["content"]).iter().any(|part| part["type"] == "thinking") {
        echo.insert("content".into(), message["content"].clone());
    }
    // Gemini signs its reasoning within each call.
    let signatures = items(&message["tool_calls"]).iter().map(|call| &call["extra_content"]);
    if signatures.clone().any(|signature| !signature.is_null()) {
        echo.insert("extra_content".into(), signatures.cloned().collect());
    }
    echo.into()
}

/// Puts what [`of`] kept into the assistant's `message`.
pub fn restore(message: &mut Value, echo: &Value) {
    for (field, value) in echo.as_object().into_iter().flatten() {
        if field != "extra_content" {
            message[field] = value.clone();
        }
    }
    let calls = message["tool_calls"].as_array_mut().into_iter().flatten();
    for (call, signature) in calls.zip(items(&echo["extra_content"])) {
        if !signature.is_null() {
            call["extra_content"] = signature.clone();
        }
    }
}

/// The content and the reasoning that the `deltas` of a stream add up to.
pub fn joined_message(deltas: &[&Value]) -> Value {
    let mut message = json!({});
    let mut parts = Vec::new();
    for delta in deltas {
        for field in FIELDS {
            extend(&mut message[field], &delta[field]);
        }
        match &delta["content"] {
            Value::String(piece) if piece.is_empty() => {}
            Value::String(piece) => add_part(&mut parts, &json!({"type": "text", "text": piece})),
            pieces => items(pieces).iter().for_each(|piece| add_part(&mut parts, piece)),
        }
    }
    message["content"] = parts.into();
    join_details(&mut message);
    message
}

/// Joins the fragments of each block in `reasoning_details`, since a signature is that of a whole block.
pub fn join_details(message: &mut Value) {
    let Some(Value::Array(details)) = message.get_mut("reasoning_details") else { return };
    for fragment in std::mem::take(details) {
        match details.iter_mut().rfind(|block| block["index"] == fragment["index"]) {
            Some(block) if continues(block, &fragment) => absorb(block, &fragment),
            _ => details.push(fragment),
        }
    }
}

/// Adds a piece of content to the last part, or as a new one.
fn add_part(parts: &mut Vec<Value>, piece: &Value) {
    match parts.last_mut() {
        Some(part) if continues(part, piece) => absorb(part, piece),
        _ => parts.push(piece.clone()),
    }
}

fn continues(block: &Value, fragment: &Value) -> bool {
    let comes_in_pieces = matches!(
        text(&block["type"]),
        "text" | "thinking" | "reasoning.text" | "reasoning.summary"
    );
    let has_other_id =
        block["id"].is_string() && fragment["id"].is_string() && block["id"] != fragment["id"];
    // A signature ends its block, though some hosts give the next block the same index.
    let is_signed = !text(&block["signature"]).is_empty();
    let is_ended = is_signed && block["signature"] != fragment["signature"];
    comes_in_pieces && block["type"] == fragment["type"] && !has_other_id && !is_ended
}

/// Texts grow, and any other field takes its latest value.
fn absorb(block: &mut Value, fragment: &Value) {
    for (field, value) in fragment.as_object().into_iter().flatten() {
        match (field.as_str(), &mut block[field]) {
            _ if value.is_null() => {}
            ("text" | "summary", whole) => extend(whole, value),
            ("thinking", Value::Array(parts)) => {
                items(value).iter().for_each(|piece| add_part(parts, piece));
            }
            (_, earlier) => *earlier = value.clone(),
        }
    }
}
