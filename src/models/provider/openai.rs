//! OpenAI's chat completions, also spoken by llama.cpp, vLLM and many others.

use serde_json::{Value, json};

use super::address::OfficialServer;
use super::dialect::{ApiDialect, Generation, PostRequest};
use super::json::{extend, items, latest, logprobs, served, text, total_usage};
use super::{
    BatchDialect, Call, Delivery, ResultsLocation, base_url, functions, openai_usage, plain_id,
    reasoning_echo,
};
use crate::language::value::{Endpoint, Omitted, Request};
use crate::record::Reply;

const TAG_FIELD: &str = "cider_batch";
pub const OLLAMA_WARNING: &str = "is Ollama's OpenAI-style API, which cuts long prompts silently; \
    use `ollama(...)` instead of `openai(...)`";

pub struct OpenAi;

impl ApiDialect for OpenAi {
    fn official_server(&self) -> &'static OfficialServer {
        &OfficialServer {
            name: "openai",
            origin: "https://api.openai.com",
            path: "/v1",
            key_variables: &["OPENAI_API_KEY"],
            key_header: "authorization",
        }
    }

    fn chat(&self, name: &str, endpoint: &Endpoint, request: &Request) -> PostRequest {
        // OpenAI's reasoning models refuse the old name, and some compatible servers ignore the new.
        let is_openai = self.official_server().serves(&base_url(endpoint));
        let limit_field = if is_openai { "max_completion_tokens" } else { "max_tokens" };
        let mut post = common_chat(name, endpoint, request, limit_field);
        match &endpoint.reasoning {
            // DeepSeek's efforts do not turn its thinking off.
            Some(reasoning) if reasoning.is_off() && endpoint.is_deepseek(name) => {
                post.body["thinking"] = json!({"type": "disabled"});
            }
            Some(reasoning) => post.body["reasoning_effort"] = json!(reasoning.effort()),
            None => {}
        }
        post
    }

    fn embedding(&self, name: &str, _: &Endpoint, text: &str) -> Option<PostRequest> {
        Some(PostRequest {
            route: "/embeddings".into(),
            body: json!({"model": name, "input": text}),
        })
    }

    fn adapt(&self, PostRequest { body, .. }: &mut PostRequest, delivery: Delivery) {
        if delivery.streams {
            body["stream"] = json!(true);
        }
        if delivery.streams && delivery.asks_for_usage {
            body["stream_options"]["include_usage"] = json!(true);
        }
        if delivery.renames_limit
            && let Some(fields) = body.as_object_mut()
            && let Some(limit) = fields.shift_remove("max_tokens")
        {
            fields.entry("max_completion_tokens").or_insert(limit);
        }
    }

    fn join(&self, events: &[Value]) -> Option<Value> {
        let choices = events.iter().flat_map(|event| items(&event["choices"]));
        let pieces = choices.filter(|choice| choice["index"].as_u64().unwrap_or(0) == 0);
        let mut choice = latest(pieces.clone());
        let mut refusal = String::new();
        let mut logprobs = Value::Null;
        let mut calls = Vec::new();
        let mut deltas = Vec::new();
        for piece in pieces {
            deltas.push(&piece["delta"]);
            functions::join(&mut calls, &piece["delta"]);
            refusal += text(&piece["delta"]["refusal"]);
            extend(&mut logprobs, &piece["logprobs"]);
        }
        choice["message"] = reasoning_echo::joined_message(&deltas);
        choice["message"]["refusal"] = refusal.into();
        choice["message"]["tool_calls"] = calls.into();
        choice["logprobs"] = logprobs;
        let is_whole = choice.get("finish_reason").is_some() || *events.last()? == "[DONE]";
        let mut body = latest(events);
        // Moonshot states it in the choice, and Groq in a field of its own.
        let places = ["/usage", "/choices/0/usage", "/x_groq/usage"];
        let stated = events.iter().flat_map(|event| places.map(|place| event.pointer(place)));
        body["usage"] = total_usage(stated.flatten());
        body["choices"] = json!([choice]);
        is_whole.then_some(body)
    }

    fn read(&self, body: &Value) -> Option<Generation> {
        let choice = &body["choices"][0];
        let message = &choice["message"];
        let finish_reason = text(&choice["finish_reason"]);
        // A filter may leave no message at all.
        if !message.is_object() && finish_reason.is_empty() {
            return None;
        }
        let (content, finish_reason) = match text(&message["refusal"]) {
            "" => (content_of(message), finish_reason),
            refusal => (refusal.into(), "refusal"),
        };
        let tool_calls = functions::calls(message);
        let reply = Reply {
            echo: if tool_calls.is_empty() { Value::Null } else { reasoning_echo::of(message) },
            tool_calls,
            text: content,
            reasoning: reasoning_of(message),
            logprobs: logprobs(&choice["logprobs"]["content"]),
            served: served(&body["model"], &body["provider"]),
            ..openai_usage::counted(&body["usage"])
        };
        Some(Generation { reply, finish_reason: finish_reason.into() })
    }

    fn batches(&self) -> Option<&'static dyn BatchDialect> {
        Some(&Self)
    }

    /// Any server may offer this API, and only OpenAI's own is sent OpenAI's key by default.
    fn key_variables(&self, url: &str) -> &'static [&'static str] {
        if self.official_server().serves(url) { self.official_server().key_variables } else { &[] }
    }

    fn server_warning(&self, body: &Value) -> Option<String> {
        (body["system_fingerprint"] == "fp_ollama").then(|| OLLAMA_WARNING.into())
    }
}

/// The part that OpenRouter shares.
pub fn common_chat(
    name: &str,
    endpoint: &Endpoint,
    request: &Request,
    limit_field: &str,
) -> PostRequest {
    let mut messages = request.messages();
    let as_text = |arguments: Value| arguments.to_string().into();
    messages.extend(request.rounds.iter().flat_map(|round| functions::messages(round, as_text)));
    let mut body = json!({"model": name, "messages": messages, limit_field: request.max_tokens});
    if !request.functions.is_empty() {
        body["tools"] = functions::offered(request);
        if request.must_answer {
            body["tool_choice"] = json!("none");
        }
    }
    if endpoint.sends(Omitted::Seed) {
        body["seed"] = json!(request.seed);
    }
    if let Some(temperature) = request.temperature {
        body["temperature"] = json!(temperature);
    }
    if let Some(schema) = &request.schema {
        body["response_format"] = json!({
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": true, "schema": schema},
        });
    }
    if let Some(top) = request.top_logprobs() {
        body["logprobs"] = json!(true);
        body["top_logprobs"] = json!(top);
    }
    PostRequest { route: "/chat/completions".into(), body }
}

fn content_of(message: &Value) -> String {
    match &message["content"] {
        Value::String(content) => content.clone(),
        parts => items(parts).iter().map(|part| text(&part["text"])).collect(),
    }
}

/// OpenRouter and vLLM use the first field, DeepSeek and llama.cpp the second, and Mistral parts.
fn reasoning_of(message: &Value) -> String {
    let fields = ["reasoning", "reasoning_content"].map(|field| text(&message[field]));
    let parts = items(&message["content"]).iter().flat_map(|part| items(&part["thinking"]));
    let stated = fields.into_iter().find(|reasoning| !reasoning.is_empty());
    stated.into_iter().chain(parts.map(|part| text(&part["text"]))).collect()
}

impl BatchDialect for OpenAi {
    fn input_file(&self, calls: &[&Call]) -> Option<String> {
        let line = |call: &Call| {
            let key = call.key;
            let body = call.batched_json();
            let path = call.batched_path();
            format!(r#"{{"custom_id":"{key}","method":"POST","url":"{path}","body":{body}}}"#)
        };
        Some(calls.iter().map(|call| line(call) + "\n").collect())
    }

    fn submission(&self, calls: &[&Call], tag: &str, file_id: &str) -> String {
        let body = json!({
            "input_file_id": file_id,
            "endpoint": calls.first().map(|call| call.batched_path()),
            "completion_window": "24h",
            "metadata": {TAG_FIELD: tag},
        });
        body.to_string()
    }

    fn could_be(&self, batch: &Value, tag: &str, _: usize) -> bool {
        batch["metadata"][TAG_FIELD] == tag
    }

    fn results(&self, batch: &mut Value) -> ResultsLocation {
        let files = ["output_file_id", "error_file_id"];
        ResultsLocation::Files(files.iter().filter_map(|file| plain_id(&batch[file])).collect())
    }
}
