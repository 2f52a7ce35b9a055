//! Why a generation ended. Routers and gateways pass on each other's words, so one list serves all.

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
pub fn finish(ending: &str, reply: &Reply) -> Option<Finish> {
    let ending = ending.to_lowercase();
    let is_empty = reply.text.trim().is_empty() && reply.tool_calls.is_empty();
    let holds = |parts: &[&str]| parts.iter().any(|part| ending.contains(part));
    match &*ending {
        word if STOPPED.contains(&word) => Some(Finish::Stop),
        _ if holds(BROKEN) => None,
        _ if holds(CUT_OFF) => Some(Finish::Length),
        _ if holds(REFUSED) => Some(Finish::Refusal),
        _ if is_empty => None,
        _ => Some(Finish::Stop),
    }
}

pub fn is_broken(ending: &str) -> bool {
    let ending = ending.to_lowercase();
    BROKEN.iter().any(|part| ending.contains(part))
}
