//! Interprets finish reasons. Routers and gateways pass on those of other providers, so one list
//! serves all.

use crate::record::{Finish, Reply};

const STOPPED: &[&str] = &["stop", "end_turn", "stop_sequence", "eos", "eos_token"];
const CALLED_TOOLS: &[&str] = &["tool_calls", "tool_call", "tool_use", "function_call"];
/// This list and the next two hold parts of words, as in `model_length` and `content_filtered`.
const CUT_OFF: &[&str] = &[
    "length",
    "max_tokens",
    "output_tokens",
    "completion_tokens",
    "token_limit",
    "context_window",
    "continuation",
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
    "model_armor",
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

/// `None` if the server is at fault, or the ending is unknown, so that the text is no answer.
/// `reply` has only the tokens that the server counted.
pub fn finish(finish_reason: &str, reply: &Reply, output_limit: u64) -> Option<Finish> {
    let finish_reason = finish_reason.to_lowercase();
    let is_empty = reply.text.trim().is_empty() && reply.tool_calls.is_empty();
    let contains_any = |parts: &[&str]| parts.iter().any(|part| finish_reason.contains(part));
    match &*finish_reason {
        word if STOPPED.contains(&word) => Some(Finish::Stop),
        word if CALLED_TOOLS.contains(&word) && !is_empty => Some(Finish::Stop),
        _ if contains_any(BROKEN) => None,
        _ if contains_any(CUT_OFF) => Some(Finish::Length),
        _ if contains_any(REFUSED) => Some(Finish::Refusal),
        _ if reply.output_tokens >= output_limit => Some(Finish::Length),
        // This comes after the limit, since Ollama and llama.cpp say it of a cut-off response too.
        "completed" => Some(Finish::Stop),
        // Some gateways never give a reason. Their count shows that the reply ended short of its limit.
        "" if reply.output_tokens > 0 && !is_empty => Some(Finish::Stop),
        _ => None,
    }
}

/// Whether it is known to mean that the reply is not whole.
pub fn is_early_ending(finish_reason: &str) -> bool {
    let finish_reason = finish_reason.to_lowercase();
    [BROKEN, CUT_OFF, REFUSED].concat().iter().any(|part| finish_reason.contains(part))
}
