//! Interprets finish reasons. Routers and gateways pass on those of other providers, so one list
//! serves all.

use crate::record::{Finish, Reply};

const STOPPED: &[&str] = &["stop", "end_turn", "stop_sequence", "eos", "eos_token"];
/// This list and the next two hold parts of words, as in `model_length` and `content_filtered`.
const CUT_OFF: &[&str] = &[
    "length",
    "max_tokens",
    "output_tokens",
    "completion_tokens",
    "token_limit",
    "context_window",
];
const REFUSED: &[&str] = &[
    "refus",
    "filter",
    "guardrail",
    "moderation",
    "safety",
    "recitation",
    "blocklist",
    "prohibited_content",
    "spii",
    "language",
    "escalation",
    "sensitive",
];
const BROKEN: &[&str] = &[
    "error",
    "abort",
    "cancel",
    "fail",
    "insufficient",
    "interrupt",
    "malformed",
    "other",
    "overload",
    "pause",
    "timeout",
    "unexpected",
    "unspecified",
    "disabled",
];

/// `None` if the server is at fault, so that the text is no answer.
pub fn finish(finish_reason: &str, reply: &Reply) -> Option<Finish> {
    let finish_reason = finish_reason.to_lowercase();
    let is_empty = reply.text.trim().is_empty() && reply.tool_calls.is_empty();
    let contains_any = |parts: &[&str]| parts.iter().any(|part| finish_reason.contains(part));
    match &*finish_reason {
        word if STOPPED.contains(&word) => Some(Finish::Stop),
        _ if contains_any(BROKEN) => None,
        _ if contains_any(CUT_OFF) => Some(Finish::Length),
        _ if contains_any(REFUSED) => Some(Finish::Refusal),
        _ if is_empty => None,
        _ => Some(Finish::Stop),
    }
}

pub fn is_broken(finish_reason: &str) -> bool {
    let finish_reason = finish_reason.to_lowercase();
    BROKEN.iter().any(|part| finish_reason.contains(part))
}
