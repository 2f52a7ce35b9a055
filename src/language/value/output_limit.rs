//! How much a request's JSON lets a model write, under the names that the providers use.

use serde_json::{Map, Value as Json};

const TOKEN_FIELDS: [&str; 5] =
    ["max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict", "maxOutputTokens"];
const REPLY_FIELDS: [&str; 2] = ["n", "candidateCount"];
/// Ollama and Gemini keep their settings within these.
const NESTED_SETTINGS: [&str; 2] = ["options", "generationConfig"];

pub struct OutputLimit {
    /// For each reply. `None` if no limit is stated.
    pub tokens: Option<f64>,
    pub replies: f64,
}

impl OutputLimit {
    /// `fields` are those of a request's body, or of a model's `extra`.
    pub fn stated_in(fields: &Map<String, Json>) -> Self {
        Self {
            tokens: largest(fields, &TOKEN_FIELDS),
            replies: largest(fields, &REPLY_FIELDS).unwrap_or(1.0).max(1.0),
        }
    }
}

fn largest(fields: &Map<String, Json>, names: &[&str]) -> Option<f64> {
    let amount = |(name, value): (&String, &Json)| match value {
        Json::Object(inner) if NESTED_SETTINGS.contains(&name.as_str()) => largest(inner, names),
        _ if names.contains(&name.as_str()) => value.as_f64().filter(|amount| *amount >= 0.0),
        _ => None,
    };
    fields.iter().filter_map(amount).reduce(f64::max)
}
