//! The interface of a batch API. Its defaults are OpenAI's shapes, which others copy.

use serde_json::Value;

use super::{Call, ProviderError, json};
use crate::language::value::Price;

pub trait BatchDialect: Sync {
    fn route(&self) -> &'static str {
        "/batches"
    }

    /// The query parameter that continues the list of batches.
    fn cursor(&self) -> &'static str {
        "after"
    }

    /// What the calls of one batch must have in common, besides their model and server.
    fn partition(&self, _call: &Call) -> Value {
        Value::Null
    }

    /// The file to upload first, unless the requests go inline.
    fn input_file(&self, _calls: &[&Call]) -> Option<String> {
        None
    }

    /// The body that creates a batch. `file_id` is empty if no file was uploaded.
    fn submission(&self, calls: &[&Call], tag: &str, file_id: &str) -> String;

    /// Whether a listed batch could be the one submitted.
    fn could_be(&self, batch: &Value, _tag: &str, size: usize) -> bool {
        let counts = &batch["request_counts"];
        let by_state =
            counts.as_object().into_iter().flatten().filter_map(|(_, count)| count.as_u64());
        let total =
            counts["total"].as_u64().unwrap_or_else(|| by_state.fold(0, u64::saturating_add));
        // A batch that is still being validated has no count yet.
        total == 0 || total == size as u64
    }

    fn has_ended(&self, batch: &Value) -> bool {
        matches!(json::text(&batch["status"]), "completed" | "failed" | "expired" | "cancelled")
    }

    /// Takes inline results out of `batch`.
    fn results(&self, batch: &mut Value) -> ResultsLocation;

    /// Writes into each result what the provider states only for the whole batch.
    fn complete_results(&self, _batch: &Value, _results: &mut [Value], _price: Option<Price>) {}

    /// The status and body of one result.
    fn response<'a>(&self, result: &'a Value) -> Option<(u16, &'a Value)> {
        if result["response"].is_null() && !result["error"].is_null() {
            return Some((ProviderError::status_of(&result["error"]), result));
        }
        let status = result["response"]["status_code"].as_u64()?.try_into().ok()?;
        Some((status, &result["response"]["body"]))
    }
}

/// Where the results of a batch are.
pub enum ResultsLocation {
    Inline(Vec<Value>),
    /// JSON lines in the files with these ids.
    Files(Vec<String>),
    /// JSON lines at this URL, or else under the batch's own.
    Lines(Option<String>),
    /// In pages under the batch's URL.
    Pages,
}

/// The list of requests in a submission, each with its body in `field`.
pub(super) fn inline_requests(
    calls: &[&Call],
    field: &str,
    body_of: fn(&Call) -> String,
) -> String {
    let request =
        |call: &Call| format!(r#"{{"custom_id":"{}","{field}":{}}}"#, call.key, body_of(call));
    let requests: Vec<_> = calls.iter().map(|call| request(call)).collect();
    format!("[{}]", requests.join(","))
}

/// An id that is safe to put in a URL's path.
pub fn plain_id(value: &Value) -> Option<String> {
    let is_plain = |id: &&str| {
        id.starts_with(|first: char| first.is_ascii_alphanumeric())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:=".contains(&byte))
    };
    value.as_str().filter(is_plain).map(String::from)
}
