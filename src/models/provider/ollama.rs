//! Ollama's own API, which unlike its OpenAI-style one can be told not to cut prompts.

use serde_json::{Value, json};

use super::address::OfficialServer;
use super::dialect::{ApiDialect, Generation, PostRequest};
use super::json::{extend, latest, logprobs, served, text, tokens};
use super::{Delivery, functions};
use crate::language::value::{Endpoint, Omitted, Request, likely_tokens};
use crate::record::Reply;

/// The first version that can be told not to cut prompts.
const FIRST_SAFE_VERSION: [u32; 3] = [0, 12, 6];
/// Ollama stops a reply after some thirty equal tokens, without marking it done. A stream that ends
/// in this many equal tokens is taken for such a reply, and not for a lost connection.
const LOOP_TOKENS: usize = 10;

pub struct Ollama;

impl ApiDialect for Ollama {
    fn official_server(&self) -> &'static OfficialServer {
        &OfficialServer {
            name: "ollama",
            origin: "http://127.0.0.1:11434",
            path: "",
            key_variables: &[],
            key_header: "authorization",
        }
    }

    fn chat(&self, name: &str, endpoint: &Endpoint, request: &Request) -> PostRequest {
        let mut messages = request.messages();
        for round in &request.rounds {
            let mut round_messages: Vec<_> =
                functions::messages(round, |arguments| arguments).collect();
            for (result, call) in round_messages.iter_mut().skip(1).zip(&round.reply.tool_calls) {
                result["tool_name"] = json!(call.name);
            }
            messages.append(&mut round_messages);
        }
        // By default Ollama drops the start of a long prompt and still answers 200.
        let mut body = json!({
            "model": name,
            "messages": messages,
            "stream": false,
            "truncate": false,
            "shift": false,
            "options": {"num_predict": request.max_tokens},
        });
        // Ollama cannot forbid tool calls, so no tools are offered when the model must answer.
        if !request.functions.is_empty() && !request.must_answer {
            body["tools"] = functions::offered(request);
        }
        if endpoint.sends(Omitted::Seed) {
            body["options"]["seed"] = json!(request.seed);
        }
        if let Some(temperature) = request.temperature {
            body["options"]["temperature"] = json!(temperature);
        }
        if let Some(context) = endpoint.context {
            body["options"]["num_ctx"] = json!(context);
        }
        if let Some(schema) = &request.schema {
            body["format"] = Value::clone(schema);
        }
        if let Some(top) = request.top_logprobs() {
            body["logprobs"] = json!(true);
            body["top_logprobs"] = json!(top);
        }
        if let Some(reasoning) = endpoint.reasoning_in_effect() {
            body["think"] = json!(reasoning);
        }
        PostRequest { route: "/api/chat".into(), body }
    }

    fn embedding(&self, name: &str, endpoint: &Endpoint, text: &str) -> Option<PostRequest> {
        let mut body = json!({"model": name, "input": text, "truncate": false});
        if let Some(context) = endpoint.context {
            body["options"] = json!({"num_ctx": context});
        }
        Some(PostRequest { route: "/api/embed".into(), body })
    }

    fn adapt(&self, post: &mut PostRequest, delivery: Delivery) {
        post.body["stream"] = json!(delivery.streams);
    }

    fn join(&self, events: &[Value]) -> Option<Value> {
        let mut body = latest(events);
        for field in ["message", "logprobs"] {
            body[field] = Value::Null;
            for event in events {
                extend(&mut body[field], &event[field]);
            }
        }
        let token = |event| ["content", "thinking"].map(|field| token_in(event, field));
        let has_looped = events
            .last_chunk::<LOOP_TOKENS>()
            .is_some_and(|tail| tail.iter().all(|event| token(event) == token(&tail[0])));
        (body["done"] == true || has_looped).then_some(body)
    }

    fn read(&self, body: &Value) -> Option<Generation> {
        let mut reply = Reply {
            text: body["message"]["content"].as_str()?.into(),
            input_tokens: tokens(body, &["prompt_eval_count"]),
            output_tokens: tokens(body, &["eval_count"]),
            reasoning: text(&body["message"]["thinking"]).into(),
            tool_calls: functions::calls(&body["message"]),
            logprobs: logprobs(&body["logprobs"]),
            served: served(&body["model"], &Value::Null),
            ..Reply::default()
        };
        if !reply.tool_calls.is_empty() && !reply.reasoning.is_empty() {
            reply.echo = json!({"thinking": reply.reasoning});
        }
        let has_said_something = !reply.text.is_empty() || !reply.reasoning.is_empty();
        let finish_reason = match text(&body["done_reason"]) {
            "load" | "unload" => return None,
            // Ollama stopped a reply that repeated itself. A retry would too, so this counts as cut
            // off.
            _ if body["done"] == false && has_said_something => {
                let shown = likely_tokens(&reply.text) + likely_tokens(&reply.reasoning);
                reply.output_tokens = reply.output_tokens.max(shown);
                "length"
            }
            finish_reason => finish_reason,
        };
        Some(Generation { reply, finish_reason: finish_reason.into() })
    }

    /// Few, since Ollama queues the requests that it cannot run, and that time counts toward the
    /// timeout.
    fn slots(&self, _: &Endpoint) -> usize {
        4
    }

    fn version_route(&self) -> Option<&'static str> {
        Some("/api/version")
    }

    fn server_warning(&self, body: &Value) -> Option<String> {
        let parts = body["version"].as_str()?.split(['.', '-']);
        let version: Vec<u32> = parts.map_while(|part| part.parse().ok()).take(3).collect();
        let [major, minor, patch] = version[..] else { return None };
        // A build from source calls itself 0.0.0.
        ([0, 0, 1]..FIRST_SAFE_VERSION).contains(&[major, minor, patch]).then(|| {
            format!("is Ollama {major}.{minor}.{patch}, which cuts long prompts silently; upgrade to 0.12.6 or later")
        })
    }

    fn help_if_unreachable(&self) -> &'static str {
        "start Ollama with `ollama serve`"
    }

    fn help_if_unknown(&self, name: &str) -> String {
        format!("download it with `ollama pull {name}`, or check the model's name and `url`")
    }
}

fn token_in<'a>(event: &'a Value, field: &str) -> &'a str {
    text(&event["message"][field]).trim()
}
