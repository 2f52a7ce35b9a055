//! Sorts a provider's errors by what should happen next.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::dialect::ApiDialect;
use super::error_message::{contains_word, message_of};
use super::openrouter::OpenRouter;
use super::{Call, flex, json};
use crate::language::value::{Api, Provider};

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "_spend_limit_exceeded",
    "_usage_limit_exceeded",
    "enforced_spend_limit_reached",
    "credit balance is too low",
    "perday",
    "billing_error",
    "billing_hard_limit_reached",
    "reached your specified",
    "spending limit",
    "spending cap",
];
const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid", "invalid_api_key"];
const UNKNOWN_MODEL: &[&str] = &["model_not_found", "not a valid model", "invalid model"];
const OVERFLOW: &[&str] = &[
    "context length",
    "context_length",
    "context size",
    "context window",
    "prompt is too long",
    "exceeds the maximum number of tokens",
];
const BAD_SETTING: &[&str] = &["does not support", "unsupported_parameter", "unsupported_value"];
/// Local servers answer 500 to some bad requests.
const BAD_REQUEST: &[&str] = &["invalid json schema", "json.exception"];

/// The codes with which a content filter turns a prompt away.
const FILTERED: &[&str] = &[
    "content_filter",
    "content_policy_violation",
    "ResponsibleAIPolicyViolation",
    "data_inspection_failed",
    "bio_policy",
    "cyber_policy",
    "misalignment_policy_violation",
];
/// The messages of content filters that give no code.
const FILTER_WORDS: &[&str] = &[
    "prompt was flagged",
    "input was flagged",
    "content was flagged",
    "requires moderation",
    "content filtering policy",
    "content management policy",
    "content exists risk",
];
/// The HTTP status that an error's code or type stands for, where it comes without one.
const STATUS_BY_NAME: &[(&[&str], u16)] = &[
    (&["insufficient_quota", "billing_error", "payment_required"], 402),
    (&["rate_limit_exceeded", "rate_limit_error", "flex_unavailable", "resource_unavailable"], 429),
    (
        &["invalid_request", "invalid_request_error", "invalid_prompt", "context_length_exceeded"],
        400,
    ),
    (FILTERED, 400),
];
/// A request's fields, and what to change if a server objects to one of them.
const ADVICE_BY_FIELD: &[(&[&str], &str)] = &[
    (&["temperature"], "give the model `omit: [\"temperature\"]`"),
    (&["tools"], "remove the agent's `tools`, or use a model that can call tools"),
    (&["seed"], "give the model `omit: [\"seed\"]`"),
    (
        &["response_format", "json_schema", "responseJsonSchema", "schema", "format"],
        "give the model `omit: [\"schema\"]`",
    ),
    (&["logprobs", "top_logprobs"], "remove `logprobs` from the ask, or use another model"),
    (
        &["reasoning_effort", "reasoning", "thinking", "think"],
        "remove or change the model's `reasoning`",
    ),
    (
        &["max_tokens", "max_completion_tokens", "maxOutputTokens", "max_output_tokens"],
        "change the model's `max_tokens`",
    ),
];

#[derive(Debug, Clone, PartialEq)]
pub enum ProviderError {
    /// A fault of this request or of the whole server, which the next attempt may not meet.
    Transient(String),
    /// The server generated something, and reports that the generation failed.
    BrokenReply(String),
    /// The server, or what lies behind it, is down or overloaded.
    Outage(String),
    /// The server wants less traffic, perhaps for a stated time.
    RateLimited { reason: String, wait: Option<Duration> },
    /// The flex tier has no room for now. That is not charged, and says nothing of the server's health.
    NoFlexCapacity(String),
    /// This request will never succeed, though others may.
    Rejected(String),
    /// No request to this model will succeed until the user acts.
    Fatal { message: String, help: String },
}

impl ProviderError {
    pub fn incomplete() -> Self {
        Self::Transient("the response was incomplete or malformed".into())
    }

    pub fn reason(&self) -> &str {
        match self {
            Self::Transient(reason) | Self::BrokenReply(reason) | Self::Outage(reason) => reason,
            Self::Rejected(reason) | Self::RateLimited { reason, .. } => reason,
            Self::NoFlexCapacity(reason) => reason,
            Self::Fatal { message, .. } => message,
        }
    }

    /// What to change, if `reason` names a setting.
    pub fn advice(reason: &str) -> Option<&'static str> {
        let is_named = |fields: &[&str]| fields.iter().any(|field| contains_word(reason, field));
        ADVICE_BY_FIELD.iter().find(|(fields, _)| is_named(fields)).map(|(_, advice)| *advice)
    }

    /// The message in an error of any shape.
    pub fn words(error: &Value) -> String {
        message_of(error)
    }

    /// What a service says about a refusal, in any of `parts`.
    pub(super) fn refusal_reason(parts: [&Value; 2]) -> Option<String> {
        let reason = message_of(&parts.into_iter().cloned().collect());
        (!reason.is_empty()).then_some(reason)
    }

    /// Whether a content filter answered in the model's place.
    pub(super) fn is_refusal(status: u16, error: &Value, call: &Call) -> bool {
        let codes =
            [&error["code"], &error["type"], &error["error_type"], &error["innererror"]["code"]];
        let description = format!(
            "{} {}",
            codes.map(json::text).join(" "),
            json::text(&error["metadata"]["raw"])
        );
        let description = format!("{description} {}", message_of(error));
        let is_filtered = FILTERED.iter().any(|code| contains_word(&description, code))
            || FILTER_WORDS.iter().any(|words| description.to_lowercase().contains(words));
        // A flagged account is for the user to fix, and must not be cached as a refusal by the
        // model.
        let is_flagged =
            ["flagged", "moderation"].iter().any(|word| contains_word(&description, word))
                && !["account", "key", "organization"]
                    .iter()
                    .any(|word| contains_word(&description, word));
        // OpenAI's filter uses this code, but OpenRouter gives it to any bad request.
        let is_blocked_prompt = error["code"] == "invalid_prompt"
            && !OpenRouter.official_server().serves(&call.url)
            && !OVERFLOW.iter().any(|words| description.to_lowercase().contains(words));
        error["metadata"]["error_type"] == "refusal"
            || error["error_type"] == "refusal"
            || status == 400 && is_blocked_prompt
            || matches!(status, 400 | 403 | 422 | 451) && is_filtered
            || status == 403 && is_flagged
            || codes.iter().any(|code| *code == "content_filter")
    }

    /// The error in a response and the status that it stands for: some come inside a 200.
    pub(super) fn find(status: u16, body: &Value) -> Option<(u16, &Value)> {
        let places = [&body["error"], &body["choices"][0]["error"], &body[0]["error"]];
        let error = places.into_iter().find(|error| !error.is_null());
        let error =
            error.or((body["object"] == "error" || body["type"] == "error").then_some(body));
        if !(200..300).contains(&status) {
            return Some((status, error.unwrap_or(body)));
        }
        error.map(|error| (Self::status_of(error), error))
    }

    /// The status for an error that came inside a 200, a stream or a batch.
    pub(super) fn status_of(error: &Value) -> u16 {
        let number = json::count(&error["code"]).and_then(|code| u16::try_from(code).ok());
        let by_name = |field: &str| {
            let name = json::text(&error[field]);
            STATUS_BY_NAME
                .iter()
                .find(|(names, _)| names.contains(&name))
                .map(|(_, status)| *status)
        };
        number
            .filter(|code| (400..600).contains(code))
            .or_else(|| ["code", "error_type", "type"].into_iter().find_map(by_name))
            .unwrap_or(502)
    }

    pub(super) fn classify(status: u16, error: &Value, call: &Call) -> Self {
        let everything = error.to_string().to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| everything.contains(phrase));
        let reason = match message_of(error) {
            words if words.is_empty() => format!("HTTP {status}"),
            words => format!("HTTP {status}: {words}"),
        };
        let fatal = |problem: &str, help: &str| Self::Fatal {
            message: format!("{problem} ({reason})"),
            help: help.into(),
        };
        let can_switch_api =
            call.endpoint.provider == Provider::OpenAi && call.endpoint.api != Some(Api::Responses);
        let cannot_wait = mentions(NO_CREDIT) || exceeds_the_limit(&reason);
        if call.asks_for_flex()
            && !cannot_wait
            && let Some(refusal) = flex::refusal(status, error, &reason)
        {
            return refusal;
        }
        match status {
            300..=399 => fatal(
                "the server answered with a redirect",
                "redirects are never followed; set `url` to the final address",
            ),

            400 | 402 | 403 | 429 if status == 402 || mentions(NO_CREDIT) => fatal(
                "the account has no credit or quota left",
                "add credit or raise the provider's limit, then run the same command to resume",
            ),
            400 | 401 | 403 if status != 400 || mentions(BAD_KEY) => fatal(
                "the server refused the API key",
                &format!("check the key in {}", key_source(call)),
            ),
            400 | 404 if can_switch_api && mentions(&["v1/responses"]) => fatal(
                "the model takes this request only through the Responses API",
                "give the model `api: \"responses\"`",
            ),
            400 | 404 | 405 if status != 400 || mentions(UNKNOWN_MODEL) => {
                let help = call.dialect().help_if_unknown(&call.model.name);
                fatal("the server does not know this model or address", &help)
            }
            413 | 429 if exceeds_the_limit(&reason) => Self::Rejected(format!(
                "one request is above the account's whole limit ({reason}); lower `max_tokens`, \
                 or show the agent fewer messages"
            )),
            400 | 413 | 422 | 500 if mentions(OVERFLOW) => Self::Rejected(format!(
                "the prompt does not fit the model's context window ({reason}); raise `context` \
                 (or the server's own context size), or show the agent fewer messages"
            )),
            400 if mentions(BAD_SETTING) => fatal(
                "the model does not accept one of its settings",
                Self::advice(&reason)
                    .unwrap_or("remove or change the setting that the server names"),
            ),
            500 if mentions(BAD_REQUEST) => Self::Rejected(reason),
            429 => Self::RateLimited { reason, wait: retry_delay(error) },
            408 | 409 | 500 => Self::Transient(reason),
            502.. => Self::Outage(reason),
            _ => Self::Rejected(reason),
        }
    }
}

fn key_source(call: &Call) -> String {
    let standard = call.dialect().key_variables(&call.url).first().copied();
    let in_header = call.endpoint.header_envs.values().next().map(String::as_str);
    match call.endpoint.key_env.as_deref().or(in_header).or(standard) {
        Some(variable) => format!("`{variable}` (in the environment or `.env`)"),
        None => "a variable, and name that variable with `key_env`: no key was sent".into(),
    }
}

/// Whether this one request is larger than the whole rate limit, so that waiting cannot help.
fn exceeds_the_limit(reason: &str) -> bool {
    static FIGURES: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)limit:? (\d+).*requested:? ~?(\d+)").ok());
    let figures = FIGURES.as_ref().and_then(|figures| figures.captures(reason));
    let figure = |place| figures.as_ref()?.get(place)?.as_str().parse::<u64>().ok();
    figure(2) > figure(1) || reason.to_lowercase().contains("too large")
}

/// Gemini puts its wait in the body, as `"47s"`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay =
        json::items(&error["details"]).iter().find_map(|item| item["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
