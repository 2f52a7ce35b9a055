//! Token counts in the `usage` of OpenAI's two APIs, and of the servers that copy them.

use serde_json::Value;

use super::json::count;
use crate::record::Reply;

/// Where in `usage` servers put each count.
const INPUT: &[&str] = &["/prompt_tokens", "/input_tokens"];
const OUTPUT: &[&str] = &["/completion_tokens", "/output_tokens"];
const CACHED: &[&str] = &[
    "/prompt_tokens_details/cached_tokens",
    "/input_tokens_details/cached_tokens",
    "/prompt_cache_hit_tokens",
];
const WRITTEN: &[&str] =
    &["/prompt_tokens_details/cache_write_tokens", "/input_tokens_details/cache_write_tokens"];
const WRITTEN_FOR_12_HOURS: &[&str] = &[
    "/prompt_tokens_details/cache_write_tokens_details/ttl_12h_tokens",
    "/input_tokens_details/cache_write_tokens_details/ttl_12h_tokens",
];
const REASONING: &[&str] = &[
    "/completion_tokens_details/reasoning_tokens",
    "/output_tokens_details/reasoning_tokens",
    "/reasoning_tokens",
];

/// A reply that holds only its counts.
pub fn counted(usage: &Value) -> Reply {
    let (input_tokens, output_tokens) = billed_tokens(usage);
    Reply {
        input_tokens,
        output_tokens,
        cached_tokens: stated(usage, CACHED).unwrap_or(0),
        surcharge_tokens: surcharge_tokens(usage),
        reasoning_tokens: stated(usage, REASONING),
        ..Reply::default()
    }
}

/// Writing the prompt cache costs 1.25 times input, or 2.5 times if it lasts twelve hours.
fn surcharge_tokens(usage: &Value) -> u64 {
    let written = stated(usage, WRITTEN).unwrap_or(0);
    let lasting = stated(usage, WRITTEN_FOR_12_HOURS).unwrap_or(0).min(written);
    let brief = written - lasting;
    brief.div_ceil(4).saturating_add(lasting.saturating_mul(3).div_ceil(2))
}

fn stated(usage: &Value, places: &[&str]) -> Option<u64> {
    places.iter().filter_map(|place| count(usage.pointer(place)?)).max()
}

/// The input and output tokens. Some servers, such as xAI's, leave reasoning out of the output, and
/// bill it. Tokens that only the total includes count as output, which costs more.
fn billed_tokens(usage: &Value) -> (u64, u64) {
    let input = stated(usage, INPUT).unwrap_or(0);
    let output = stated(usage, OUTPUT).unwrap_or(0);
    let reasoning = stated(usage, REASONING).unwrap_or(0);
    let total = stated(usage, &["/total_tokens"]).unwrap_or(0);
    let billed_output = if reasoning > output { output.saturating_add(reasoning) } else { output };
    match input {
        0 if billed_output > 0 => (total.saturating_sub(billed_output), billed_output),
        _ => (input, billed_output.max(total.saturating_sub(input))),
    }
}
