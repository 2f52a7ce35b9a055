//! What a model answered, in no provider's terms.

use std::sync::Arc;

use serde_json::json;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{ReplyOrigin, is_default};

/// Opens the result of a tool that did not do what it was asked.
pub const TOOL_ERROR: &str = "error: ";

/// Many tools give an error as an ordinary result, as in "Error: no such page".
pub fn is_tool_error(result: &str) -> bool {
    result.get(..TOOL_ERROR.len()).is_some_and(|start| start.eq_ignore_ascii_case(TOOL_ERROR))
}

/// The cache stores this as JSON, so a field may be added only if its default says "unknown".
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    pub finish: Finish,
    /// The server's own word for `finish`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub finish_reason: String,
    /// Why the service refused, if it says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal_reason: Option<String>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Whether the server left out a count, which was then estimated.
    #[serde(skip_serializing_if = "is_default")]
    pub is_estimated: bool,
    /// Only a charge that the provider states.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usd: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub logprobs: Vec<TokenLogprob>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub embedding: Vec<f64>,
    /// `None` for a stand-in's reply, and where it is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served: Option<Served>,
    /// `None` for a stand-in's reply, and where it is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Arc<ReplyOrigin>>,
    /// What is wrong with the server that gave it. It is kept here so that a cached run says it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_warning: Option<String>,
    /// What the server showed of the model's thinking, apart from the text.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// Among the output tokens, if the server says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<u64>,
    /// Among the input tokens.
    #[serde(skip_serializing_if = "is_default")]
    pub cached_tokens: u64,
    /// What writing the provider's prompt cache cost on top, in input tokens.
    #[serde(skip_serializing_if = "is_default")]
    pub surcharge_tokens: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub is_batched: bool,
    /// Whether the provider served it at its flex tier.
    #[serde(skip_serializing_if = "is_default")]
    pub is_flex: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// What the provider wants back with the results of those calls, such as signed thinking.
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub echo: serde_json::Value,
}

/// Who answered, in the response's own words.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Served {
    pub model: Option<String>,
    /// Where a router sent the call.
    pub host: Option<String>,
}

impl std::fmt::Display for Served {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.model.as_deref().unwrap_or("(not named)"))?;
        self.host.iter().try_for_each(|host| write!(out, " on {host}"))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Finish {
    #[default]
    Stop,
    Length,
    Refusal,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TokenLogprob {
    pub token: String,
    pub logprob: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub top: Vec<Alternative>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    pub token: String,
    pub logprob: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Reply {
    /// `None` unless its origin says something that could be compared with another's.
    pub fn origin_with_facts(&self) -> Option<&Arc<ReplyOrigin>> {
        self.origin.as_ref().filter(|origin| !origin.facts.is_empty())
    }

    pub fn usage(&self) -> Usage {
        Usage { input_tokens: self.input_tokens, output_tokens: self.output_tokens }
    }
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// A model's request to call a function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Empty if the provider gave none.
    pub id: String,
    pub name: String,
    /// An object, or the text that the model wrote if that is none.
    pub arguments: Json,
}

/// A call that was carried out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub name: String,
    pub arguments: Json,
    pub result: String,
    /// Among the rounds of its message, from 0.
    #[serde(default)]
    pub round: usize,
}

impl ToolCall {
    /// Its arguments, as they can be sent back: servers refuse anything but an object.
    pub fn object(&self) -> Json {
        if self.arguments.is_object() { self.arguments.clone() } else { serde_json::json!({}) }
    }
}

impl ToolUse {
    pub fn is_error(&self) -> bool {
        is_tool_error(&self.result)
    }

    /// As `predictions.jsonl` and the exported tables have it.
    pub fn to_json(&self) -> Json {
        json!({ "name": self.name, "arguments": self.arguments, "result": self.result })
    }
}

impl Finish {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stop => "stop",
            Self::Length => "length",
            Self::Refusal => "refusal",
        }
    }
}
