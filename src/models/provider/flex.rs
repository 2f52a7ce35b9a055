//! The flex tier: how a request asks for it, and how a response shows that it was served or refused.

use serde_json::{Value, json};

use super::error_message::contains_word;
use super::{Call, ProviderError};
use crate::language::value::Provider;

/// Where responses name their tier: OpenAI's and OpenRouter's, and Gemini's.
const SERVED_TIER: [&str; 2] = ["/service_tier", "/usageMetadata/serviceTier"];
const NO_CAPACITY: &[&str] = &["unavailable", "capacity", "insufficient resources"];
/// The words by which a 429 says that the account's own limit was reached.
const RATE_LIMIT: &[&str] = &["rate limit", "quotaid", "retrydelay"];
const TIER: &[&str] = &["service_tier", "serviceTier", "flex"];

pub fn ask_for(body: &mut Value) {
    body["service_tier"] = json!("flex");
}

/// Whether `response` is billed at the flex tier.
pub fn was_served(call: &Call, response: &Value) -> bool {
    match SERVED_TIER.iter().find_map(|place| response.pointer(place)?.as_str()) {
        Some(tier) => tier.to_lowercase().ends_with("flex"),
        // Gemini does not promise to name the tier, and never moves a call to another one.
        None => call.asks_for_flex() && call.endpoint.provider == Provider::Gemini,
    }
}

/// What an error means for a call that asked for the flex tier. `None` if it means the usual.
pub fn refusal(status: u16, error: &Value, reason: &str) -> Option<ProviderError> {
    let everything = error.to_string().to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| everything.contains(phrase));
    let names_the_tier =
        TIER.iter().any(|word| contains_word(reason, word) || error["param"] == *word);
    match status {
        429 if mentions(RATE_LIMIT) && !mentions(NO_CAPACITY) => None,
        408 | 429 | 503 => Some(ProviderError::NoFlexCapacity(reason.into())),
        400 | 422 if names_the_tier => Some(ProviderError::Fatal {
            message: format!("the model has no flex tier ({reason})"),
            help: "remove `tier`, or use another model".into(),
        }),
        _ => None,
    }
}
