//! Anthropic's messages API. It has no seed, log-probabilities or embeddings.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::address::OfficialServer;
use super::batches::inline_requests;
use super::dialect::{ApiDialect, Generation, PostRequest};
use super::json::{extend, items, served, text, tokens, total_usage};
use super::{BatchDialect, Call, Delivery, ProviderError, ResultsLocation};
use crate::language::value::{Endpoint, Reasoning, Request, ToolFunction, ToolRound};
use crate::record::{Reply, ToolCall, Turn};

pub struct Anthropic;

impl ApiDialect for Anthropic {
    fn official_server(&self) -> &'static OfficialServer {
        &OfficialServer {
            name: "anthropic",
            origin: "https://api.anthropic.com",
            path: "/v1",
            key_variables: &["ANTHROPIC_API_KEY"],
            key_header: "x-api-key",
        }
    }

    fn chat(&self, name: &str, endpoint: &Endpoint, request: &Request) -> PostRequest {
        let rounds = request.rounds.iter().flat_map(round_messages);
        let messages: Vec<_> = request.turns.iter().map(Turn::message).chain(rounds).collect();
        let mut body =
            json!({"model": name, "max_tokens": request.max_tokens, "messages": messages});
        if !request.functions.is_empty() {
            let tool = |function: &ToolFunction| {
                json!({
                    "name": function.name,
                    "description": function.description,
                    "input_schema": function.parameters,
                })
            };
            body["tools"] = request.functions.iter().map(tool).collect();
            if request.must_answer {
                body["tool_choice"] = json!({"type": "none"});
            }
        }
        if let Some(system) = &request.system {
            body["system"] = json!(system);
        }
        if let Some(temperature) = request.temperature {
            body["temperature"] = json!(temperature);
        }
        if let Some(schema) = &request.schema {
            body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
        }
        if let Some(reasoning) = &endpoint.reasoning {
            body["thinking"] = match reasoning {
                Reasoning::Enabled(false) | Reasoning::Tokens(0) => json!({"type": "disabled"}),
                Reasoning::Enabled(true) | Reasoning::Effort(_) => json!({"type": "adaptive"}),
                Reasoning::Tokens(budget) => json!({"type": "enabled", "budget_tokens": budget}),
            };
            if let Reasoning::Effort(effort) = reasoning {
                body["output_config"]["effort"] = json!(effort);
            }
        }
        PostRequest { route: "/messages".into(), body }
    }

    fn embedding(&self, _: &str, _: &Endpoint, _: &str) -> Option<PostRequest> {
        None
    }

    fn adapt(&self, post: &mut PostRequest, delivery: Delivery) {
        if delivery.streams {
            post.body["stream"] = json!(true);
        }
    }

    fn join(&self, events: &[Value]) -> Option<Value> {
        let of_type = |kind| events.iter().filter(move |event| event["type"] == kind);
        let start = &of_type("message_start").next()?["message"];
        let end = of_type("message_delta").next_back()?;
        Some(json!({
            "model": start["model"],
            "content": blocks_of(events),
            "stop_reason": end["delta"]["stop_reason"],
            "stop_details": end["delta"]["stop_details"],
            "usage": total_usage([&start["usage"], &end["usage"]]),
        }))
    }

    fn read(&self, body: &Value) -> Option<Generation> {
        let blocks = body["content"].as_array()?;
        let usage = &body["usage"];
        let concatenated = |field: &str| blocks.iter().map(|block| text(&block[field])).collect();
        let input_fields =
            ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        // Writing the cache costs a quarter more than input, and twice as much if it lasts an hour.
        let written = tokens(usage, &["cache_creation_input_tokens"]);
        let for_an_hour =
            tokens(&usage["cache_creation"], &["ephemeral_1h_input_tokens"]).min(written);
        let uses = blocks.iter().filter(|block| block["type"] == "tool_use");
        let call = |block: &Value| ToolCall {
            id: text(&block["id"]).into(),
            name: text(&block["name"]).into(),
            arguments: block["input"].clone(),
        };
        let tool_calls: Vec<_> = uses.map(call).collect();
        let details = &body["stop_details"];
        let reply = Reply {
            echo: if tool_calls.is_empty() { Value::Null } else { blocks.clone().into() },
            refusal_reason: ProviderError::refusal_reason([
                &details["category"],
                &details["explanation"],
            ]),
            tool_calls,
            text: concatenated("text"),
            input_tokens: tokens(usage, &input_fields),
            output_tokens: tokens(usage, &["output_tokens"]),
            cached_tokens: tokens(usage, &["cache_read_input_tokens"]),
            surcharge_tokens: (written - for_an_hour).div_ceil(4) + for_an_hour,
            reasoning: concatenated("thinking"),
            reasoning_tokens: usage["output_tokens_details"]["thinking_tokens"].as_u64(),
            served: served(&body["model"], &Value::Null),
            ..Reply::default()
        };
        Some(Generation { reply, finish_reason: text(&body["stop_reason"]).into() })
    }

    /// The newer version refuses sampling settings, so a body that has any asks for the older.
    fn version_header(&self, body: &Value) -> Option<(&'static str, &'static str)> {
        let samples =
            ["temperature", "top_p", "top_k"].iter().any(|field| body.get(field).is_some());
        Some(("anthropic-version", if samples { "2023-06-01" } else { "2026-10-21" }))
    }

    fn batches(&self) -> Option<&'static dyn BatchDialect> {
        Some(&Self)
    }
}

/// The content blocks that the events of a stream add up to.
fn blocks_of(events: &[Value]) -> Vec<Value> {
    let mut blocks = BTreeMap::<Option<u64>, Value>::new();
    for event in events {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "content_block_start" if event["content_block"].is_object() => {
                drop(blocks.insert(index, event["content_block"].clone()))
            }
            "content_block_delta" => {
                let Some(mut piece) = event["delta"].as_object().cloned() else { continue };
                let kind = piece.shift_remove("type").unwrap_or(Value::Null);
                let unopened = || json!({"type": text(&kind).trim_end_matches("_delta")});
                extend(blocks.entry(index).or_insert_with(unopened), &Value::Object(piece));
            }
            _ => {}
        }
    }
    for block in blocks.values_mut().filter_map(Value::as_object_mut) {
        let pieces = block.shift_remove("partial_json").unwrap_or_default();
        let written = text(&pieces);
        if !written.is_empty() {
            let input = serde_json::from_str(written).unwrap_or_else(|_| json!(written));
            block.insert("input".into(), input);
        }
    }
    blocks.into_values().collect()
}

/// A round of tool calls as two messages.
fn round_messages(ToolRound { reply, results }: &ToolRound) -> [Value; 2] {
    let answer = |(call, result): (&ToolCall, &String)| json!({"type": "tool_result", "tool_use_id": call.id, "content": result});
    let answers: Vec<_> = reply.tool_calls.iter().zip(results).map(answer).collect();
    [
        json!({"role": "assistant", "content": blocks_to_send_back(reply)}),
        json!({"role": "user", "content": answers}),
    ]
}

/// The API needs signed thinking back unchanged, and in its place among the other blocks.
fn blocks_to_send_back(reply: &Reply) -> Vec<Value> {
    let mut blocks = items(&reply.echo).to_vec();
    // A cached reply may hold only its thinking. The key of the next call depends on this order.
    if !blocks.iter().any(|block| block["type"] == "tool_use") {
        blocks.push(json!({"type": "text", "text": reply.text}));
        for call in &reply.tool_calls {
            blocks.push(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}));
        }
    }
    // The API refuses a blank text, and arguments that are no object, though it may have sent them.
    blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
    for block in blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
        if !block["input"].is_object() {
            block["input"] = json!({});
        }
    }
    blocks
}

impl BatchDialect for Anthropic {
    fn route(&self) -> &'static str {
        "/messages/batches"
    }

    fn cursor(&self) -> &'static str {
        "after_id"
    }

    fn submission(&self, calls: &[&Call], _: &str, _: &str) -> String {
        let requests = inline_requests(calls, "params", |call| call.body.clone());
        format!(r#"{{"requests":{requests}}}"#)
    }

    fn has_ended(&self, batch: &Value) -> bool {
        batch["processing_status"] == "ended"
    }

    fn results(&self, batch: &mut Value) -> ResultsLocation {
        ResultsLocation::Lines(batch["results_url"].as_str().map(String::from))
    }

    fn response<'a>(&self, result: &'a Value) -> Option<(u16, &'a Value)> {
        let result = &result["result"];
        match text(&result["type"]) {
            "succeeded" => Some((200, &result["message"])),
            "errored" => {
                let status = ProviderError::status_of(&result["error"]["error"]);
                Some((status, &result["error"]))
            }
            _ => None,
        }
    }
}
