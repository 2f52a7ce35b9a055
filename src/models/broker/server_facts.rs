//! Asks a self-hosted server what it serves under a model's name. Keeps only facts that stay the
//! same when the server is restarted or moved.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::{Method, Url};
use serde_json::{Value, json};

use super::transport::{MAX_RESPONSE_BYTES, Transport, fetch};
use super::weights_file::sampled_digest;
use crate::language::value::{Endpoint, Provider};
use crate::models::provider::{base_url, dialect, is_loopback, join_url};
use crate::record::ReplyOrigin;
use crate::stats::Key;

const TIMEOUT: Duration = Duration::from_secs(5);
const DIGEST_CHARS: usize = 12;
/// The options of `llama-server` that choose how it samples unless a request does.
const LLAMA_CPP_DEFAULTS: [&str; 5] = ["temperature", "top_k", "top_p", "min_p", "repeat_penalty"];

/// A digest of each fact, by a name that reads well after "its".
pub type Facts = BTreeMap<String, String>;

pub fn is_self_hosted(endpoint: &Endpoint) -> bool {
    match endpoint.provider {
        Provider::Ollama => true,
        Provider::OpenAi | Provider::Anthropic => {
            !dialect(endpoint.provider).official_server().serves(&base_url(endpoint))
        }
        Provider::OpenRouter | Provider::Gemini => false,
    }
}

/// Empty if the server does not say. Unless `is_thorough`, the facts that are slow to get are left out.
pub async fn server_facts(
    name: &str,
    endpoint: &Endpoint,
    transport: &Transport,
    is_thorough: bool,
) -> Facts {
    let server = FactSource { name, base: base_url(endpoint), transport, is_thorough };
    let facts = match endpoint.provider {
        Provider::Ollama => server.of_ollama(&server.base).await,
        _ => server.of_model_list().await,
    };
    // A digest, since a path would tell where the user keeps their files.
    let digest =
        |value: &Value| Key::new("fact").text(&value.to_string()).hex()[..DIGEST_CHARS].to_owned();
    let known = facts.into_iter().flatten().filter(|(_, value)| !value.is_null());
    known.map(|(name, value)| (name.into(), digest(&value))).collect()
}

struct FactSource<'a> {
    name: &'a str,
    base: String,
    transport: &'a Transport,
    is_thorough: bool,
}

impl FactSource<'_> {
    async fn get(&self, base: &str, route: &str) -> Option<Value> {
        let request = self.transport.request(Method::GET, &join_url(base, route), None).ok()?;
        let response = fetch(request.timeout(TIMEOUT), MAX_RESPONSE_BYTES).await.ok()?;
        response.is_success().then(|| self.transport.parse(&response.bytes))
    }

    /// Ollama takes a name in any case, and without its tag `latest`.
    fn is_named_by(&self, listed: &Value) -> bool {
        let listed = listed.as_str().unwrap_or_default();
        [listed, listed.trim_end_matches(":latest")]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(self.name))
    }

    /// Its digest covers the weights, the template and the parameters.
    async fn of_ollama(&self, root: &str) -> Option<Vec<(&'static str, Value)>> {
        let tags = self.get(root, "/api/tags").await?;
        let mut models = tags["models"].as_array()?.iter();
        let model = models
            .find(|model| self.is_named_by(&model["name"]) || self.is_named_by(&model["model"]))?;
        Some(vec![("digest", model["digest"].clone())])
    }

    async fn of_model_list(&self) -> Option<Vec<(&'static str, Value)>> {
        let list = self.get(&self.base, "/models").await?;
        let models = list["data"].as_array()?;
        let named = models.iter().find(|model| self.is_named_by(&model["id"]));
        // A server with one model often answers to any name.
        let model = named.or(models.first().filter(|_| models.len() == 1))?;
        let root = self.base.strip_suffix("/v1").unwrap_or(&self.base);
        // Only Ollama puts a tag after each name.
        if model["id"].as_str().is_some_and(|id| id.contains(':'))
            && let Some(facts) = self.of_ollama(root).await
        {
            return Some(facts);
        }
        let mut facts = vec![
            ("name", model["id"].clone()),
            // vLLM names the model under an adapter.
            ("base model", model["parent"].clone()),
            ("size", model["meta"]["size"].clone()),
            ("number of parameters", model["meta"]["n_params"].clone()),
        ];
        let mut path = model["root"].clone();
        // A `status` shows llama.cpp's router, whose properties are not a model's.
        if model["owned_by"] == "llamacpp"
            && model["status"].is_null()
            && let Some(properties) = self.get(root, "/props").await
        {
            let defaults = &properties["default_generation_settings"]["params"];
            path = properties["model_path"].clone();
            facts.push(("chat template", properties["chat_template"].clone()));
            facts.push(("default sampling", json!(LLAMA_CPP_DEFAULTS.map(|name| &defaults[name]))));
            let adapters =
                if self.is_thorough { self.get(root, "/lora-adapters").await } else { None };
            let listed = adapters.as_ref().and_then(Value::as_array);
            let described = listed.map(|adapters| {
                adapters.iter().map(|adapter| json!([adapter["path"], adapter["scale"]])).collect()
            });
            facts.push(("list of adapters", described.unwrap_or_default()));
        }
        if self.is_thorough && Url::parse(&self.base).is_ok_and(|url| is_loopback(&url)) {
            let content = path.as_str().and_then(|path| sampled_digest(path.as_ref()));
            facts.push((ReplyOrigin::CONTENT, content.into()));
        }
        facts.push((ReplyOrigin::PATH, path));
        Some(facts)
    }
}
