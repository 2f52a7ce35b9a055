//! A chat request as a question, and a completion as the reply to it.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::{IntoResponse, Json, Response};
use serde::Deserialize;
use serde_json::{Value, json};

use super::answer_line::AnswerLine;
use super::error::HttpError;
use crate::answer::AnswerKind;
use crate::run::{Completion, Query};

/// Sampling settings are not read: the file sets them for each agent.
#[derive(Deserialize)]
pub struct ChatRequest {
    pub model: String,
    messages: Vec<ChatMessage>,
    stream: Option<bool>,
    #[serde(default)]
    stream_options: Value,
    seed: Option<i64>,
    n: Option<u64>,
    tools: Option<Vec<Value>>,
    #[serde(default)]
    response_format: Value,
}

#[derive(Deserialize)]
struct ChatMessage {
    role: String,
    #[serde(default)]
    content: Value,
}

impl ChatMessage {
    fn text(&self) -> Result<String, HttpError> {
        let parts = match &self.content {
            Value::Array(parts) => parts.iter().map(|part| part["text"].as_str()).collect(),
            content => content.as_str().map(|text| vec![text]),
        };
        let parts: Vec<_> = parts.ok_or(HttpError::invalid("a message's content must be text"))?;
        Ok(parts.join("\n"))
    }
}

/// A client that gives no seed expects a new sample from each request, as from any model.
fn fresh_seed() -> u64 {
    // A program that is told the seed may hold it in a float.
    RandomState::new().hash_one(()) >> 12
}

impl ChatRequest {
    pub fn read(body: &[u8]) -> Result<Self, HttpError> {
        let chat: Self = serde_json::from_slice(body)
            .map_err(|error| HttpError::invalid(format!("this is not a chat request: {error}")))?;
        let unsupported = [
            ("`tools`", chat.tools.as_ref().is_some_and(|tools| !tools.is_empty())),
            ("an `n` other than 1", chat.n.is_some_and(|count| count != 1)),
            (
                "a `response_format`",
                chat.response_format.get("type").is_some_and(|kind| kind != "text"),
            ),
        ];
        match unsupported.into_iter().find(|(_, is_asked)| *is_asked) {
            Some((what, _)) => Err(HttpError::invalid(format!("a method cannot take {what}"))),
            None => Ok(chat),
        }
    }

    /// A lone message is the question; a conversation is written out, turn by turn.
    pub fn query(&self) -> Result<(Query, Option<AnswerLine>), HttpError> {
        let mut texts =
            self.messages.iter().map(ChatMessage::text).collect::<Result<Vec<_>, _>>()?;
        if texts.iter().all(|text| text.trim().is_empty()) {
            return Err(HttpError::invalid("`messages` holds no text"));
        }
        let instructions =
            self.messages.iter().zip(&texts).filter(|(turn, _)| turn.role != "assistant");
        let answer_line = instructions.rev().find_map(|(_, text)| AnswerLine::asked_for_in(text));
        let kind = match (&answer_line, texts.last_mut()) {
            (Some(line), Some(last)) => line.take_options(last),
            _ => AnswerKind::default(),
        };
        let turns =
            self.messages.iter().zip(&texts).map(|(turn, text)| format!("{}: {text}", turn.role));
        let mut question = match &texts[..] {
            [only] => only.clone(),
            _ => turns.collect::<Vec<_>>().join("\n\n"),
        };
        if let Some(line) = &answer_line {
            question = line.in_agents_terms(question);
        }
        let seed = self.seed.map_or_else(fresh_seed, i64::cast_unsigned);
        Ok((Query { question, kind, seed: Some(seed) }, answer_line))
    }

    /// A method has no answer until it decides, so a stream holds all of it in one chunk.
    pub fn respond(&self, content: &str, completion: &Completion) -> Response {
        static SERVED: AtomicU64 = AtomicU64::new(0);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let id =
            format!("chatcmpl-{:x}-{}", now.as_micros(), SERVED.fetch_add(1, Ordering::Relaxed));
        let input_tokens = completion.cost.input_tokens;
        let output_tokens = completion.cost.output_tokens;
        let total = input_tokens.saturating_add(output_tokens);
        let usage = json!({ "prompt_tokens": input_tokens, "completion_tokens": output_tokens, "total_tokens": total });
        let body = |object: &str, choices: Value, usage: &Value| {
            json!({
                "id": id, "object": object, "created": now.as_secs(), "model": self.model,
                "system_fingerprint": completion.simulated.then_some("simulated"),
                "choices": choices, "usage": usage, "cider": completion,
            })
        };
        let message = json!({ "role": "assistant", "content": content });
        if self.stream != Some(true) {
            let choices = json!([{ "index": 0, "message": message, "finish_reason": "stop" }]);
            return Json(body("chat.completion", choices, &usage)).into_response();
        }
        let mut chunks = vec![
            (json!([{ "index": 0, "delta": message, "finish_reason": null }]), Value::Null),
            (json!([{ "index": 0, "delta": {}, "finish_reason": "stop" }]), Value::Null),
        ];
        if self.stream_options["include_usage"] == true {
            chunks.push((json!([]), usage));
        }
        let chunks = chunks
            .into_iter()
            .map(|(choices, usage)| body("chat.completion.chunk", choices, &usage));
        let events: String = chunks.map(|chunk| format!("data: {chunk}\n\n")).collect();
        let headers = [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")];
        (headers, events + "data: [DONE]\n\n").into_response()
    }
}
