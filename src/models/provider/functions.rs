//! Function calling in OpenAI's shapes, which Ollama nearly shares.

use serde_json::{Value, json};

use super::json::{extend, items, text};
use super::reasoning_echo;
use crate::language::value::{Request, ToolRound};
use crate::record::ToolCall;

pub fn offered(request: &Request) -> Value {
    request
        .functions
        .iter()
        .map(|function| json!({"type": "function", "function": function}))
        .collect()
}

/// The calls in an assistant's message.
pub fn calls(message: &Value) -> Vec<ToolCall> {
    let read = |call: &Value| read_call(&call["id"], &call["function"]);
    items(&message["tool_calls"]).iter().map(read).collect()
}

/// `function` has the name and the arguments.
pub fn read_call(id: &Value, function: &Value) -> ToolCall {
    let arguments = match &function["arguments"] {
        Value::Null => json!({}),
        Value::String(written) if written.trim().is_empty() => json!({}),
        Value::String(written) => serde_json::from_str(written).unwrap_or_else(|_| json!(written)),
        parsed => parsed.clone(),
    };
    ToolCall { id: text(id).into(), name: text(&function["name"]).into(), arguments }
}

/// Adds the pieces of calls in one event of a stream.
pub fn join(calls: &mut Vec<Value>, delta: &Value) {
    for piece in items(&delta["tool_calls"]).iter().filter(|piece| piece.is_object()) {
        let is_same = |call: &&mut Value| {
            call["index"] == piece["index"]
                && (text(&piece["id"]).is_empty() || call["id"] == piece["id"])
        };
        match calls.iter_mut().rfind(is_same) {
            Some(call) => {
                extend(call, &json!({"function": {"arguments": piece["function"]["arguments"]}}));
                if let Some(signature) = piece.get("extra_content").filter(|value| !value.is_null())
                {
                    call["extra_content"] = signature.clone();
                }
            }
            None => calls.push(piece.clone()),
        }
    }
}

/// A round as messages. OpenAI wants arguments as text, and Ollama as an object.
pub fn messages(
    round: &ToolRound,
    encode_arguments: fn(Value) -> Value,
) -> impl Iterator<Item = Value> {
    let id = |index: usize, call: &ToolCall| match &*call.id {
        "" => format!("call{index:05}"),
        id => id.to_owned(),
    };
    let calls = round.reply.tool_calls.iter().enumerate();
    let asked = calls.clone().map(|(index, call)| {
        let function = json!({"name": call.name, "arguments": encode_arguments(call.object())});
        json!({"id": id(index, call), "type": "function", "function": function})
    });
    let mut message = json!({"role": "assistant", "content": round.reply.text, "tool_calls": Value::from_iter(asked)});
    reasoning_echo::restore(&mut message, &round.reply.echo);
    let results = calls.zip(&round.results).map(move |((index, call), result)| {
        json!({"role": "tool", "tool_call_id": id(index, call), "content": result})
    });
    [message].into_iter().chain(results)
}
