//! Google's Gemini API.

use serde_json::{Value, json};

use super::address::OfficialServer;
use super::dialect::{ApiDialect, Generation, PostRequest};
use super::json::{alternative, extend, items, latest, served, text, tokens, total_usage};
use super::{Delivery, ProviderError};
use crate::language::value::{Endpoint, Omitted, Reasoning, Request, ToolFunction, ToolRound};
use crate::record::{Alternative, Reply, Role, TokenLogprob, ToolCall, Turn};

pub struct Gemini;

impl ApiDialect for Gemini {
    fn official_server(&self) -> &'static OfficialServer {
        &OfficialServer {
            name: "gemini",
            origin: "https://generativelanguage.googleapis.com",
            path: "/v1beta",
            key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            key_header: "x-goog-api-key",
        }
    }

    fn chat(&self, name: &str, endpoint: &Endpoint, request: &Request) -> PostRequest {
        let mut config = json!({"maxOutputTokens": request.max_tokens});
        if endpoint.sends(Omitted::Seed) {
            config["seed"] = json!(request.seed);
        }
        if let Some(temperature) = request.temperature {
            config["temperature"] = json!(temperature);
        }
        if let Some(schema) = &request.schema {
            config["responseMimeType"] = json!("application/json");
            config["responseJsonSchema"] = Value::clone(schema);
        }
        if let Some(top) = request.top_logprobs() {
            config["responseLogprobs"] = json!(true);
            config["logprobs"] = json!(top);
        }
        if let Some(reasoning) = &endpoint.reasoning {
            config["thinkingConfig"] = match reasoning {
                Reasoning::Enabled(true) => json!({"thinkingBudget": -1}),
                Reasoning::Enabled(false) => json!({"thinkingBudget": 0}),
                Reasoning::Effort(level) => json!({"thinkingLevel": level}),
                Reasoning::Tokens(budget) => json!({"thinkingBudget": budget}),
            };
        }
        let rounds = request.rounds.iter().flat_map(round_contents);
        let contents: Vec<_> = request.turns.iter().map(content).chain(rounds).collect();
        let mut body = json!({"contents": contents, "generationConfig": config});
        if !request.functions.is_empty() {
            let declare = |function: &ToolFunction| {
                json!({
                    "name": function.name,
                    "description": function.description,
                    "parametersJsonSchema": function.parameters,
                })
            };
            let declarations: Value = request.functions.iter().map(declare).collect();
            body["tools"] = json!([{"functionDeclarations": declarations}]);
            if request.must_answer {
                body["toolConfig"] = json!({"functionCallingConfig": {"mode": "NONE"}});
            }
        }
        if let Some(system) = &request.system {
            body["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        PostRequest { route: route(name, "generateContent"), body }
    }

    fn embedding(&self, name: &str, _: &Endpoint, text: &str) -> Option<PostRequest> {
        let body = json!({"content": {"parts": [{"text": text}]}});
        Some(PostRequest { route: route(name, "embedContent"), body })
    }

    fn adapt(&self, post: &mut PostRequest, delivery: Delivery) {
        if delivery.streams {
            post.route = post.route.replace(":generateContent", ":streamGenerateContent?alt=sse");
        }
    }

    fn join(&self, events: &[Value]) -> Option<Value> {
        let pieces = events.iter().filter_map(|event| event["candidates"].get(0));
        let mut body = latest(events);
        let mut candidate = latest(pieces.clone());
        body["usageMetadata"] = total_usage(events.iter().map(|event| &event["usageMetadata"]));
        if candidate.get("finishReason").is_none() {
            return body["promptFeedback"].get("blockReason").is_some().then_some(body);
        }
        for field in ["content", "logprobsResult"] {
            candidate[field] = Value::Null;
            for piece in pieces.clone() {
                extend(&mut candidate[field], &piece[field]);
            }
        }
        body["candidates"] = json!([candidate]);
        Some(body)
    }

    fn read(&self, body: &Value) -> Option<Generation> {
        let candidate = &body["candidates"][0];
        let usage = &body["usageMetadata"];
        let finish_reason = match candidate {
            // A blocked prompt is a 200 with no candidates.
            Value::Null => body["promptFeedback"].get("blockReason").map(|_| "refusal")?,
            _ => text(&candidate["finishReason"]),
        };
        let text_of_parts = |is_thought| {
            let parts = items(&candidate["content"]["parts"]).iter();
            let parts = parts.filter(|part| (part["thought"] == true) == is_thought);
            parts.map(|part| text(&part["text"])).collect()
        };
        let parts = &candidate["content"]["parts"];
        let call = |call: &Value| ToolCall {
            id: text(&call["id"]).into(),
            name: text(&call["name"]).into(),
            arguments: call.get("args").cloned().unwrap_or(json!({})),
        };
        let tool_calls: Vec<_> =
            items(parts).iter().filter_map(|part| part.get("functionCall")).map(call).collect();
        let input_tokens = tokens(usage, &["promptTokenCount", "toolUsePromptTokenCount"]);
        let beyond_input = tokens(usage, &["totalTokenCount"]).saturating_sub(input_tokens);
        let reply = Reply {
            echo: if tool_calls.is_empty() { Value::Null } else { parts.clone() },
            tool_calls,
            refusal_reason: ProviderError::refusal_reason([
                &body["promptFeedback"]["blockReason"],
                &body["promptFeedback"]["blockReasonMessage"],
            ]),
            text: text_of_parts(false),
            input_tokens,
            output_tokens: tokens(usage, &["candidatesTokenCount", "thoughtsTokenCount"])
                .max(beyond_input),
            cached_tokens: tokens(usage, &["cachedContentTokenCount"]),
            reasoning: text_of_parts(true),
            reasoning_tokens: usage["thoughtsTokenCount"].as_u64(),
            logprobs: logprobs(&candidate["logprobsResult"]),
            served: served(&body["modelVersion"], &Value::Null),
            ..Reply::default()
        };
        Some(Generation { reply, finish_reason: finish_reason.into() })
    }

    fn timeout_header(&self) -> Option<&'static str> {
        Some("x-server-timeout")
    }
}

/// The name is escaped, so that it cannot lead the key to another route.
fn route(name: &str, action: &str) -> String {
    let escape = |byte: u8| match byte {
        b'-' | b'.' | b'_' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let name: String = name.strip_prefix("models/").unwrap_or(name).bytes().map(escape).collect();
    format!("/models/{name}:{action}")
}

fn content(turn: &Turn) -> Value {
    let role = if turn.role == Role::User { "user" } else { "model" };
    json!({"role": role, "parts": [{"text": turn.text}]})
}

/// The model's parts come back as they were, since they carry the signatures of its thoughts.
fn round_contents(ToolRound { reply, results }: &ToolRound) -> [Value; 2] {
    let answer = |(call, result): (&ToolCall, &String)| {
        let mut response = json!({"name": call.name, "response": {"output": result}});
        if !call.id.is_empty() {
            response["id"] = json!(call.id);
        }
        json!({"functionResponse": response})
    };
    let answers: Vec<_> = reply.tool_calls.iter().zip(results).map(answer).collect();
    [json!({"role": "model", "parts": reply.echo}), json!({"role": "user", "parts": answers})]
}

fn logprobs(result: &Value) -> Vec<TokenLogprob> {
    let read = |entry: &Value| alternative(entry, "logProbability");
    let at_step = |(step, chosen): (usize, &Value)| {
        let Alternative { token, logprob } = read(chosen);
        let top = items(&result["topCandidates"][step]["candidates"]).iter().map(read).collect();
        TokenLogprob { token, logprob, top }
    };
    items(&result["chosenCandidates"]).iter().enumerate().map(at_step).collect()
}
