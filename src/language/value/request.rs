//! A prompt and its sampling settings, in no provider's terms.

use std::sync::Arc;

use serde_json::Value;

use super::ToolFunction;
use crate::record::{Reply, Turn, chat_messages};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Request {
    pub system: Option<String>,
    pub turns: Vec<Turn>,
    /// A JSON schema within what every provider accepts.
    pub schema: Option<Arc<Value>>,
    pub temperature: Option<f64>,
    pub max_tokens: u32,
    /// How many alternatives to ask for at each token.
    pub logprobs: Option<u32>,
    /// Below 2^31, the range that every provider takes.
    pub seed: u32,
    pub functions: Vec<ToolFunction>,
    /// They follow the turns.
    pub rounds: Vec<ToolRound>,
    /// Whether the functions may no longer be called.
    pub must_answer: bool,
}

/// A reply that called tools, and the result of each call.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolRound {
    pub reply: Arc<Reply>,
    pub results: Vec<String>,
}

impl Request {
    /// The system prompt and the turns as `{role, content}` objects.
    pub fn messages(&self) -> Vec<Value> {
        chat_messages(self.system.as_deref(), &self.turns)
    }

    /// The providers allow at most 20 alternatives.
    pub fn top_logprobs(&self) -> Option<u32> {
        self.logprobs.map(|count| count.min(20))
    }
}
