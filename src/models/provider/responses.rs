//! OpenAI's Responses API. Nothing is stored at the provider: each request holds the whole
//! conversation. It has no seed.

use serde_json::{Value, json};

use super::address::OfficialServer;
use super::dialect::{ApiDialect, Generation, PostRequest};
use super::json::{items, logprobs, served, text};
use super::openai::{OLLAMA_WARNING, OpenAi};
use super::{BatchDialect, Delivery, base_url, functions, openai_usage};
use crate::language::value::{Endpoint, Provider, Request, ToolFunction, ToolRound};
use crate::record::{Reply, ToolCall};

/// The events that end a stream. Each holds the response.
const LAST_EVENTS: [&str; 3] = ["response.completed", "response.incomplete", "response.failed"];

pub struct Responses;

/// Whether an agent with tools uses this API though its model does not say so. OpenAI's reasoning
/// models take tools through no other.
pub fn is_default_for_tools(endpoint: &Endpoint) -> bool {
    endpoint.provider == Provider::OpenAi
        && endpoint.api.is_none()
        && OpenAi.official_server().serves(&base_url(endpoint))
}

impl ApiDialect for Responses {
    fn official_server(&self) -> &'static OfficialServer {
        OpenAi.official_server()
    }

    fn chat(&self, name: &str, endpoint: &Endpoint, request: &Request) -> PostRequest {
        let mut input = request.messages();
        // OpenAI infers the type, but llama.cpp does not.
        for message in &mut input {
            message["type"] = json!("message");
        }
        input.extend(request.rounds.iter().flat_map(round_items));
        let mut body = json!({
            "model": name,
            "input": input,
            "max_output_tokens": request.max_tokens,
            "store": false,
        });
        let mut included = Vec::new();
        if !request.functions.is_empty() {
            body["tools"] = request.functions.iter().map(tool).collect();
            if request.must_answer {
                body["tool_choice"] = json!("none");
            }
            // Unstored reasoning can only be sent back encrypted. The GPT-4 models have none.
            if !name.starts_with("gpt-4") {
                included.push("reasoning.encrypted_content");
            }
        }
        if let Some(temperature) = request.temperature {
            body["temperature"] = json!(temperature);
        }
        if let Some(schema) = &request.schema {
            body["text"]["format"] =
                json!({"type": "json_schema", "name": "reply", "strict": true, "schema": schema});
        }
        if let Some(top) = request.top_logprobs() {
            body["top_logprobs"] = json!(top);
            included.push("message.output_text.logprobs");
        }
        if let Some(reasoning) = &endpoint.reasoning {
            body["reasoning"] = json!({"effort": reasoning.effort()});
        }
        if !included.is_empty() {
            body["include"] = json!(included);
        }
        PostRequest { route: "/responses".into(), body }
    }

    fn embedding(&self, name: &str, endpoint: &Endpoint, text: &str) -> Option<PostRequest> {
        OpenAi.embedding(name, endpoint, text)
    }

    fn adapt(&self, post: &mut PostRequest, delivery: Delivery) {
        if delivery.streams {
            post.body["stream"] = json!(true);
        }
    }

    fn join(&self, events: &[Value]) -> Option<Value> {
        let last = events.iter().rfind(|event| LAST_EVENTS.contains(&text(&event["type"])))?;
        let mut response = last["response"].as_object()?.clone();
        // Some servers leave the output out of the last event.
        if response.get("output").is_none_or(|output| items(output).is_empty()) {
            let done = events.iter().filter(|event| event["type"] == "response.output_item.done");
            response.insert("output".into(), done.map(|event| event["item"].clone()).collect());
        }
        Some(response.into())
    }

    fn read(&self, body: &Value) -> Option<Generation> {
        let output = body["output"].as_array()?;
        let of_type = |kind| output.iter().filter(move |item| item["type"] == kind);
        // Commentary is what a model says on its way to the answer.
        let has_final_answer = of_type("message").any(|item| item["phase"] == "final_answer");
        let messages =
            of_type("message").filter(|item| !has_final_answer || item["phase"] != "commentary");
        let parts: Vec<_> = messages.flat_map(|message| items(&message["content"])).collect();
        let concatenated =
            |field: &str| parts.iter().map(|part| text(&part[field])).collect::<String>();
        let (content, finish_reason) = match concatenated("refusal") {
            refusal if refusal.is_empty() => (concatenated("text"), finish_reason(body)),
            refusal => (refusal, "refusal"),
        };
        let read_call = |item: &Value| functions::read_call(&item["call_id"], item);
        let tool_calls: Vec<_> = of_type("function_call").map(read_call).collect();
        let reply = Reply {
            echo: if tool_calls.is_empty() { Value::Null } else { output.clone().into() },
            tool_calls,
            text: content,
            reasoning: of_type("reasoning")
                .flat_map(shown_reasoning)
                .collect::<Vec<_>>()
                .join("\n\n"),
            logprobs: parts.iter().flat_map(|part| logprobs(&part["logprobs"])).collect(),
            served: served(&body["model"], &Value::Null),
            ..openai_usage::counted(&body["usage"])
        };
        Some(Generation { reply, finish_reason: finish_reason.into() })
    }

    fn batches(&self) -> Option<&'static dyn BatchDialect> {
        OpenAi.batches()
    }

    fn key_variables(&self, url: &str) -> &'static [&'static str] {
        OpenAi.key_variables(url)
    }

    /// Ollama does not name itself here. It is known by its short, numeric ids, together with a
    /// field that OpenAI's own description of the API lacks.
    fn server_warning(&self, body: &Value) -> Option<String> {
        let number: u32 = text(&body["id"]).strip_prefix("resp_")?.parse().ok()?;
        let is_ollama = number < 1_000_000 && body["presence_penalty"].is_number();
        is_ollama.then(|| OLLAMA_WARNING.into())
    }

    fn help_if_unknown(&self, name: &str) -> String {
        let usual = OpenAi.help_if_unknown(name);
        format!("{usual}; a server without the Responses API needs `api: \"chat\"`")
    }
}

fn tool(function: &ToolFunction) -> Value {
    // Under this API's default of strict, every optional parameter would become required.
    json!({
        "type": "function",
        "name": function.name,
        "description": function.description,
        "parameters": function.parameters,
        "strict": false,
    })
}

/// The model's items as they came, with its encrypted reasoning, and then the result of each call.
fn round_items(ToolRound { reply, results }: &ToolRound) -> Vec<Value> {
    let answer = |(call, result): (&ToolCall, &String)| json!({"type": "function_call_output", "call_id": call.id, "output": result});
    let mut round = items(&reply.echo).to_vec();
    round.extend(reply.tool_calls.iter().zip(results).map(answer));
    round
}

fn finish_reason(body: &Value) -> &str {
    match text(&body["incomplete_details"]["reason"]) {
        "" => text(&body["status"]),
        reason => reason,
    }
}

/// Open models show their reasoning, and OpenAI's at most a summary.
fn shown_reasoning(item: &Value) -> impl Iterator<Item = &str> {
    let field = if items(&item["content"]).is_empty() { "summary" } else { "content" };
    items(&item[field]).iter().map(|part| text(&part["text"]))
}
