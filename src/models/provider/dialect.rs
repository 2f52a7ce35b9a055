//! All that differs between providers.

use serde_json::Value;

use super::address::OfficialServer;
use super::{
    BatchDialect, Delivery, anthropic, base_url, gemini, ollama, openai, openrouter, responses,
};
use crate::language::value::{Api, Endpoint, Provider, Request};
use crate::record::Reply;

pub const PROVIDERS: [Provider; 5] = [
    Provider::Ollama,
    Provider::OpenAi,
    Provider::OpenRouter,
    Provider::Anthropic,
    Provider::Gemini,
];

pub fn dialect(provider: Provider) -> &'static dyn ApiDialect {
    match provider {
        Provider::Ollama => &ollama::Ollama,
        Provider::OpenAi => &openai::OpenAi,
        Provider::OpenRouter => &openrouter::OpenRouter,
        Provider::Anthropic => &anthropic::Anthropic,
        Provider::Gemini => &gemini::Gemini,
    }
}

/// The dialect that calls to `endpoint` are written in.
pub fn dialect_of(endpoint: &Endpoint) -> &'static dyn ApiDialect {
    match endpoint.api {
        Some(Api::Responses) => &responses::Responses,
        Some(Api::Chat) | None => dialect(endpoint.provider),
    }
}

pub struct PostRequest {
    /// Under the base URL.
    pub route: String,
    pub body: Value,
}

/// A chat response, before it is known to be a reply.
pub struct Generation {
    /// With the default `finish`.
    pub reply: Reply,
    /// The provider's own finish reason; empty if it gave none.
    pub finish_reason: String,
}

pub trait ApiDialect: Sync {
    fn official_server(&self) -> &'static OfficialServer;

    /// What this gives is hashed into the cache key, so it must never change.
    fn chat(&self, name: &str, endpoint: &Endpoint, request: &Request) -> PostRequest;

    fn embedding(&self, name: &str, endpoint: &Endpoint, text: &str) -> Option<PostRequest>;

    /// Changes how a chat is delivered, and never what it asks.
    fn adapt(&self, post: &mut PostRequest, delivery: Delivery);

    /// The response that the events of a stream add up to, or `None` if they stop short.
    fn join(&self, events: &[Value]) -> Option<Value>;

    /// `None` if the response is malformed.
    fn read(&self, body: &Value) -> Option<Generation>;

    /// The dollars that a response says it cost. `priced` is its cost at the model's `price`.
    fn charge(&self, _body: &Value, _priced: Option<f64>) -> Option<f64> {
        None
    }

    /// A header that says how `body` is to be understood.
    fn version_header(&self, _body: &Value) -> Option<(&'static str, &'static str)> {
        None
    }

    /// A header that tells the server how many seconds a call may wait in the flex tier's queue.
    fn timeout_header(&self) -> Option<&'static str> {
        None
    }

    fn batches(&self) -> Option<&'static dyn BatchDialect> {
        None
    }

    /// The variables that may hold the key, unless `key_env` names one.
    fn key_variables(&self, _url: &str) -> &'static [&'static str] {
        self.official_server().key_variables
    }

    /// Requests in flight, unless the user says.
    fn slots(&self, endpoint: &Endpoint) -> usize {
        if self.official_server().serves(&base_url(endpoint)) { 16 } else { 8 }
    }

    /// A route that gives the server's version. It is read once, for [`Self::server_warning`].
    fn version_route(&self) -> Option<&'static str> {
        None
    }

    /// Says so if the server that sent `body` cuts long prompts. The words follow "the server".
    fn server_warning(&self, _body: &Value) -> Option<String> {
        None
    }

    fn help_if_unreachable(&self) -> &'static str {
        "check that the server is running and reachable"
    }

    fn help_if_unknown(&self, _name: &str) -> String {
        "check the model's name and `url`, which usually ends in `/v1`".into()
    }
}
