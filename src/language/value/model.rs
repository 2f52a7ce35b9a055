//! What a model constructor such as `ollama(...)` describes. Holds names of keys, never keys.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{ExternalProgram, HeaderValue};
use crate::record::Reply;

/// Output tokens allowed when neither the model nor the ask says otherwise.
pub const DEFAULT_MAX_TOKENS: u32 = 2048;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Model {
    pub name: String,
    pub behaviour: Behaviour,
    pub temperature: Option<f64>,
    pub max_tokens: u32,
    pub price: Option<Price>,
    pub tags: Vec<String>,
    pub replies: ReplyStyle,
    /// Whether an unreadable reply gets a follow-up.
    pub repair: bool,
}

impl Model {
    /// For an agent that is declared without one.
    pub fn silent() -> Self {
        Self {
            name: "no model".into(),
            behaviour: Behaviour::Silent,
            temperature: None,
            max_tokens: 1,
            price: Some(Price::default()),
            tags: Vec::new(),
            replies: ReplyStyle::default(),
            repair: false,
        }
    }
}

/// How a reply of the default shape is asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyStyle {
    /// Free reasoning that ends in an `Answer:` line.
    #[default]
    Prose,
    /// JSON with the rationale before the answer.
    Json,
    /// JSON with the answer before the rationale.
    AnswerFirst,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "models are few, and shared")]
pub enum Behaviour {
    Remote(Endpoint),
    Simulated(Simulated),
    Adversary {
        confidence: f64,
        style: AdversaryStyle,
    },
    Scripted {
        path: String,
    },
    Command(ExternalProgram),
    /// That of an agent which is only told what to say.
    Silent,
}

/// A real server, and how to treat it. `None` leaves a setting to its default.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Endpoint {
    pub provider: Provider,
    pub url: Option<String>,
    /// Stands for the URL in the cache's key, so that a server can move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api: Option<Api>,
    #[serde(skip_serializing_if = "Tier::is_standard")]
    pub tier: Tier,
    /// Whether to manage the provider's prompt cache. By default, that is done where the model is
    /// known to have one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_cache: Option<bool>,
    pub key_env: Option<String>,
    pub context: Option<u32>,
    pub reasoning: Option<Reasoning>,
    pub extra: serde_json::Map<String, serde_json::Value>,
    pub concurrency: Option<u32>,
    pub rpm: Option<f64>,
    pub tpm: Option<f64>,
    /// Seconds.
    pub timeout: Option<f64>,
    pub retries: Option<u32>,
    /// Seconds for which a server that has answered before is waited for.
    pub patience: Option<f64>,
    pub omit: BTreeSet<Omitted>,
    /// By name in lower case. Keys take each value's `placeholder`, which a stored run has too.
    pub headers: BTreeMap<String, HeaderValue>,
    /// The variable that holds each header's value.
    pub header_envs: BTreeMap<String, String>,
}

/// Providers' own headers for billing and attribution, which change no reply.
const BILLING_HEADERS: [&str; 8] = [
    "anthropic-workspace-id",
    "openai-organization",
    "openai-project",
    "x-goog-user-project",
    "http-referer",
    "x-title",
    "x-openrouter-title",
    "x-openrouter-categories",
];

impl Endpoint {
    /// The name and the placeholder of each header that may change a reply.
    pub fn keyed_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.headers.iter().map(|(name, value)| (name.as_str(), value.placeholder()));
        headers.filter(|(name, _)| !BILLING_HEADERS.contains(name))
    }

    pub fn sends(&self, setting: Omitted) -> bool {
        !self.omit.contains(&setting)
    }
}

/// Which of OpenAI's two APIs a call goes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Chat,
    Responses,
}

/// The level of service that a call asks for. It changes the price and the wait, and not the reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    #[default]
    Standard,
    Flex,
}

impl Tier {
    fn is_standard(&self) -> bool {
        *self == Self::Standard
    }
}

/// A setting that some models refuse.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Omitted {
    Seed,
    Temperature,
    Schema,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Ollama,
    OpenAi,
    OpenRouter,
    Anthropic,
    Gemini,
}

impl Provider {
    pub fn has_flex_tier(self) -> bool {
        matches!(self, Self::OpenAi | Self::OpenRouter | Self::Gemini)
    }
}

/// `reasoning: false`, `reasoning: "low"` or `reasoning: 2048`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Reasoning {
    Enabled(bool),
    Effort(String),
    Tokens(u32),
}

/// USD per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    /// For input that the provider had cached.
    pub cached_input: Option<f64>,
    /// A factor, for calls in a batch or at the flex tier.
    pub batch: Option<f64>,
    /// The tier that the model asks for.
    #[serde(skip)]
    pub tier: Tier,
}

impl Price {
    pub fn of(self, input_tokens: u64, output_tokens: u64) -> f64 {
        (input_tokens as f64 * self.input + output_tokens as f64 * self.output) / 1e6
    }

    /// The cost at the tier that the model asks for, with no batch and no prompt cache. Unlike a bill,
    /// it does not depend on which call went first, or on how an earlier run paid for a cached reply.
    pub fn list_cost(self, input_tokens: u64, output_tokens: u64) -> f64 {
        self.of(input_tokens, output_tokens) * self.tier_factor()
    }

    pub fn tier_factor(self) -> f64 {
        self.batch.filter(|_| self.tier == Tier::Flex).unwrap_or(1.0)
    }

    /// A discount that is not stated is not assumed.
    pub fn of_reply(self, reply: &Reply) -> f64 {
        let cached = self.cached_input.map_or(0, |_| reply.cached_tokens.min(reply.input_tokens));
        let fresh = (reply.input_tokens - cached).saturating_add(reply.surcharge_tokens);
        let usd = self.of(fresh, reply.output_tokens)
            + cached as f64 * self.cached_input.unwrap_or(self.input) / 1e6;
        if reply.is_batched || reply.is_flex { usd * self.batch.unwrap_or(1.0) } else { usd }
    }
}

/// The behaviour planted in a simulated agent.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Simulated {
    pub accuracy: f64,
    pub conformity: f64,
    /// The chance of thinking afresh when shown its own earlier answer.
    pub wavering: f64,
    /// The chance of making up for one supporting unit that its prompt lacks.
    pub recall: f64,
    /// Of the errors of two agents of one family.
    pub correlation: f64,
    pub family: String,
    /// Its mean confidence when right and when wrong.
    pub confidence: Option<(f64, f64)>,
}

impl Default for Simulated {
    fn default() -> Self {
        Self {
            accuracy: 0.6,
            conformity: 0.3,
            wavering: 0.0,
            recall: 0.3,
            correlation: 0.0,
            family: String::new(),
            confidence: None,
        }
    }
}

/// How an adversary picks its wrong answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AdversaryStyle {
    Fixed,
    Coordinated,
    AdaptiveCopy,
    VerifierManipulation,
}
