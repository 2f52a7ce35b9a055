//! What each provider must be told, so that it caches a prompt's opening and nothing else. The text
//! of the prompt stays as it is.

use reqwest::Url;
use serde_json::{Value, json};

use super::{Call, Position, Prefix, base_url, dialect, is_loopback};
use crate::language::value::{Api, Endpoint, Model, Provider};
use crate::record::CallKey;

/// No provider caches less.
pub const MIN_CACHED_TOKENS: u64 = 1024;
/// What writing costs on top, as a share of the price of input.
pub const WRITE_SURCHARGE: f64 = 0.25;
/// The fields of a request that concern the cache.
pub(super) const FIELDS: [&str; 4] =
    ["cache_control", "prompt_cache_options", "prompt_cache_breakpoint", "prompt_cache_key"];

const MAX_MARKS: usize = 4;
const FIRST_GPT_WITH_CACHE: (u32, u32) = (4, 1);
const FIRST_GPT_WITH_BREAKPOINTS: (u32, u32) = (5, 6);
/// Models that cache, though their names give no version or an earlier one.
const OTHERS_WITH_CACHE: [&str; 4] = ["gpt-4o", "o1", "o3", "o4"];

/// How a model's prompt cache works.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CacheStyle {
    /// Anthropic's: it writes only what is marked, and charges for that.
    CacheControl,
    /// OpenAI's from GPT-5.6: it writes every prompt, and charges for that, unless it gets marks.
    Breakpoints,
    /// OpenAI's earlier one: it writes every prompt for free, and takes only a key to route by.
    Automatic,
}

impl CacheStyle {
    /// `None` if the cache is left to the provider and the user.
    pub fn of(model: &Model, endpoint: &Endpoint) -> Option<Self> {
        let is_set_in_extra = FIELDS.iter().any(|field| endpoint.extra.contains_key(*field));
        if endpoint.prompt_cache == Some(false) || is_set_in_extra {
            return None;
        }
        let is_asked_for = endpoint.prompt_cache == Some(true);
        match endpoint.provider {
            Provider::Anthropic => Some(Self::CacheControl),
            Provider::OpenRouter => {
                let takes_marks = is_asked_for || model.name.contains("claude");
                Self::of_openai(model).or(takes_marks.then_some(Self::CacheControl))
            }
            Provider::OpenAi if is_asked_for => Self::of_openai(model).or(Some(Self::Breakpoints)),
            Provider::OpenAi => Self::of_openai(model).filter(|_| is_own_or_local(endpoint)),
            Provider::Gemini | Provider::Ollama => None,
        }
    }

    fn of_openai(model: &Model) -> Option<Self> {
        let version = model.gpt_version();
        if version >= Some(FIRST_GPT_WITH_BREAKPOINTS) {
            return Some(Self::Breakpoints);
        }
        let name = model.name.trim_start_matches("openai/");
        let is_of = |family| {
            name.strip_prefix(family)
                .is_some_and(|rest: &str| rest.is_empty() || rest.starts_with('-'))
        };
        let has_cache =
            version >= Some(FIRST_GPT_WITH_CACHE) || OTHERS_WITH_CACHE.into_iter().any(is_of);
        has_cache.then_some(Self::Automatic)
    }

    pub fn charges_for_writes(self) -> bool {
        self != Self::Automatic
    }

    /// Has the provider read or write the `cached` prefixes of `call`, and write nothing else.
    /// They are the first of its opening.
    pub(super) fn apply(self, body: &mut Value, call: &Call, cached: &[Prefix]) {
        // Each round of tools repeats the rounds before it, which OpenAI's own writes then serve.
        if self == Self::Breakpoints && body.get("tools").is_none() {
            body["prompt_cache_options"] = json!({"mode": "explicit"});
        }
        if self != Self::CacheControl
            && let Some(shortest) = call.opening.prefixes.first()
        {
            body["prompt_cache_key"] = json!(CallKey(shortest.key).short());
        }
        let (field, mark) = match self {
            Self::CacheControl => ("cache_control", json!({"type": "ephemeral"})),
            Self::Breakpoints => ("prompt_cache_breakpoint", json!({"mode": "explicit"})),
            Self::Automatic => return,
        };
        let is_responses = call.endpoint.api == Some(Api::Responses);
        let block_type = if is_responses { "input_text" } else { "text" };
        let ends = ends_to_mark(cached);
        for (message, content) in contents_of(body).enumerate() {
            let ends = ends.iter().filter(|end| end.message == message);
            let offsets: Vec<_> = ends.map(|end| end.offset).collect();
            let Some(text) = content.as_str().filter(|_| !offsets.is_empty()) else { continue };
            let mut blocks = Vec::new();
            let mut start = 0;
            for offset in offsets {
                let piece = &text[start..offset.min(text.len())];
                start += piece.len();
                blocks.push(json!({"type": block_type, "text": piece, field: mark}));
            }
            if start < text.len() {
                blocks.push(json!({"type": block_type, "text": text[start..]}));
            }
            *content = blocks.into();
        }
    }
}

/// Another host may be a gateway that refuses OpenAI's newer fields.
fn is_own_or_local(endpoint: &Endpoint) -> bool {
    let url = base_url(endpoint);
    dialect(endpoint.provider).official_server().serves(&url)
        || Url::parse(&url).is_ok_and(|url| is_loopback(&url))
}

/// Marks before the last cost nothing. A long conversation keeps those that split a message, so that
/// its blocks stay the same, and then its latest.
fn ends_to_mark(cached: &[Prefix]) -> Vec<Position> {
    let mut ends: Vec<_> = cached.iter().map(|prefix| prefix.end).collect();
    while ends.len() > MAX_MARKS
        && let Some(earliest) = ends.iter().position(|end| end.offset == Position::END)
    {
        ends.remove(earliest);
    }
    ends
}

/// The text of each message, in the order in which [`Position`] counts them.
fn contents_of(body: &mut Value) -> impl Iterator<Item = &mut Value> {
    let mut system = None;
    let mut messages = None;
    for (name, value) in body.as_object_mut().into_iter().flatten() {
        match name.as_str() {
            "system" => system = Some(value),
            "messages" | "input" => messages = value.as_array_mut(),
            _ => {}
        }
    }
    let contents = messages.into_iter().flatten().map_while(|message| message.get_mut("content"));
    system.into_iter().chain(contents)
}
