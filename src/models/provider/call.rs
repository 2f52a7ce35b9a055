//! One HTTP request to a model, and the key under which its reply is cached.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::dialect::{ApiDialect, Generation, PostRequest, dialect_of};
use super::error_message::contains_word;
use super::{
    CacheStyle, Opening, Prefix, ProviderError, base_url, finish_reason, flex, join_url, json,
    keyed_url, prompt_cache,
};
use crate::language::plan::PlannedCost;
use crate::language::value::{
    DEFAULT_MAX_TOKENS, Endpoint, Model, Omitted, OutputLimit, Provider, Request, Tier,
    likely_tokens,
};
use crate::record::{CallKey, Finish, Reply, Served, Usage};
use crate::stats::Key;

/// Room for what a server adds to a prompt: a chat template, or a default system prompt.
const TEMPLATE_TOKENS: u64 = 256;

#[derive(Debug, Clone)]
pub struct Call {
    pub key: CallKey,
    /// The key under which runs and batches of earlier formats hold it, if that is another.
    pub key_without_headers: Option<CallKey>,
    pub model: Arc<Model>,
    pub endpoint: Endpoint,
    pub url: String,
    /// JSON, with fields in the order written: a model fills a schema in that order.
    pub body: String,
    pub version_header: Option<(&'static str, &'static str)>,
    pub is_embedding: bool,
    /// What the provider may cache of its prompt. It is no part of the key.
    pub opening: Opening,
    /// `None` if the provider has no API for this call.
    route: Option<String>,
    output_limit: u64,
    /// The length of the system prompt and the turns.
    prompt_bytes: usize,
}

/// How a call is delivered. It is no part of the key, since it does not change the reply.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Delivery {
    pub streams: bool,
    /// Most servers count a stream's tokens only on request, and some refuse that request.
    pub asks_for_usage: bool,
    /// Whether the output limit goes by its newer name.
    pub renames_limit: bool,
    /// Whether the request says what the provider is to cache.
    pub manages_prompt_cache: bool,
}

impl Delivery {
    /// What a server is assumed to accept until it refuses something.
    pub const USUAL: Self = Self {
        streams: true,
        asks_for_usage: true,
        renames_limit: false,
        manages_prompt_cache: true,
    };

    /// Another way to deliver the call, if the server's `reason` refuses this one.
    pub fn after(self, reason: &str) -> Option<Self> {
        let names_any = |words: &[&str]| words.iter().any(|word| contains_word(reason, word));
        if self.manages_prompt_cache && names_any(&prompt_cache::FIELDS) {
            Some(Self { manages_prompt_cache: false, ..self })
        } else if self.streams
            && self.asks_for_usage
            && names_any(&["stream_options", "include_usage"])
        {
            Some(Self { asks_for_usage: false, ..self })
        } else if self.streams && names_any(&["stream", "streaming", "streamGenerateContent"]) {
            Some(Self { streams: false, ..self })
        } else {
            let wants_new_name = contains_word(reason, "max_tokens")
                && contains_word(reason, "max_completion_tokens");
            (wants_new_name && !self.renames_limit).then_some(Self { renames_limit: true, ..self })
        }
    }
}

fn prompt_bytes(request: &Request) -> usize {
    let turns: usize = request.turns.iter().map(|turn| turn.text.len()).sum();
    turns + request.system.as_deref().map_or(0, str::len)
}

impl Call {
    pub fn chat(model: &Arc<Model>, endpoint: &Endpoint, request: &Request) -> Self {
        let mut sent = Cow::Borrowed(request);
        if !endpoint.sends(Omitted::Temperature) {
            sent.to_mut().temperature = None;
        }
        if !endpoint.sends(Omitted::Schema) {
            sent.to_mut().schema = None;
        }
        // Gateways pass a schema on as it is, so the model's name counts as well as the provider.
        let is_claude = endpoint.provider == Provider::Anthropic || model.name.contains("claude");
        if is_claude && let Some(schema) = &sent.schema {
            sent.to_mut().schema = Some(Arc::new(super::schema::without_ranges(schema)));
        }
        let post = dialect_of(endpoint).chat(&model.name, endpoint, &sent);
        Self::new(model, endpoint, Some(post), Some(request))
    }

    pub fn embedding(model: &Arc<Model>, endpoint: &Endpoint, text: &str) -> Self {
        let post = dialect_of(endpoint).embedding(&model.name, endpoint, text);
        Self::new(model, endpoint, post, None)
    }

    fn new(
        model: &Arc<Model>,
        endpoint: &Endpoint,
        post: Option<PostRequest>,
        request: Option<&Request>,
    ) -> Self {
        let (route, mut body) =
            post.map_or((None, Value::Null), |post| (Some(post.route), post.body));
        json::merge(&mut body, &endpoint.extra);
        let dialect = dialect_of(endpoint);
        let url = join_url(&base_url(endpoint), route.as_deref().unwrap_or(""));
        let output_limit = request.map_or(0, |request| output_limit(&body, request));
        let sent = body.to_string();
        body.sort_all_objects();
        // The seed is hashed on its own, so that samples have distinct keys even where no seed is
        // sent.
        let mut key = Key::new("call")
            .text(dialect.official_server().name)
            .text(&join_url(&keyed_url(endpoint), route.as_deref().unwrap_or("")))
            .text(&body.to_string())
            .number(request.map_or(0, |request| request.seed.into()));
        let key_without_headers =
            endpoint.keyed_headers().next().map(|_| CallKey(key.clone().digest()));
        for (name, value) in endpoint.keyed_headers() {
            key = key.text(name).text(value);
        }
        Self {
            key: CallKey(key.digest()),
            key_without_headers,
            model: Arc::clone(model),
            endpoint: endpoint.clone(),
            url,
            body: sent,
            version_header: dialect.version_header(&body),
            is_embedding: request.is_none(),
            opening: Opening::default(),
            route,
            output_limit,
            prompt_bytes: request.map_or(0, prompt_bytes),
        }
    }

    /// Its part of a plan: the prompt at four bytes to a token, and a reply at its limit.
    pub fn planned_cost(&self) -> PlannedCost {
        PlannedCost::of_call(&self.model, (self.prompt_bytes / 4) as f64, self.output_limit as f64)
    }

    pub fn dialect(&self) -> &'static dyn ApiDialect {
        dialect_of(&self.endpoint)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or(Value::Null)
    }

    /// Whether it may run for so long that a silent connection would be cut.
    pub fn is_long(&self) -> bool {
        self.output_limit > DEFAULT_MAX_TOKENS.into()
    }

    pub fn asks_for_flex(&self) -> bool {
        self.endpoint.tier == Tier::Flex && !self.is_embedding
    }

    pub fn cache_style(&self) -> Option<CacheStyle> {
        CacheStyle::of(&self.model, &self.endpoint).filter(|_| !self.is_embedding)
    }

    /// The URL and body that go out. `cached` are the prefixes that the provider is to read or write.
    pub fn delivered(&self, delivery: Delivery, cached: &[Prefix]) -> (String, String) {
        let cache_style = self.cache_style().filter(|_| delivery.manages_prompt_cache);
        let is_changed = delivery.streams
            || delivery.renames_limit
            || cache_style.is_some()
            || self.asks_for_flex();
        let Some(route) = self.route.as_ref().filter(|_| is_changed && !self.is_embedding) else {
            return (self.url.clone(), self.body.clone());
        };
        let mut post = PostRequest { route: route.clone(), body: self.json() };
        self.dialect().adapt(&mut post, delivery);
        if let Some(style) = cache_style {
            style.apply(&mut post.body, self, cached);
        }
        if self.asks_for_flex() {
            flex::ask_for(&mut post.body);
        }
        (join_url(&base_url(&self.endpoint), &post.route), post.body.to_string())
    }

    /// The body in a batch, which has a tier of its own. Its requests run in any order, so none could
    /// count on reading what another wrote to the prompt cache.
    pub(super) fn batched_json(&self) -> Value {
        let mut body = self.json();
        if let Some(style) = self.cache_style() {
            style.apply(&mut body, self, &[]);
        }
        body
    }

    /// The most tokens that the call can use. The prompt's size is bounded by its bytes.
    pub fn worst_case(&self) -> Usage {
        let input_tokens = self.body.len() as u64 + TEMPLATE_TOKENS;
        Usage { input_tokens, output_tokens: self.output_limit }
    }

    /// What providers count against a rate limit: a likely prompt size, and the whole output limit.
    pub fn expected_tokens(&self) -> u64 {
        likely_tokens(&self.body).saturating_add(self.output_limit)
    }

    /// Why this call cannot be sent at all.
    pub fn unsupported(&self) -> Option<ProviderError> {
        self.route.is_none().then(|| ProviderError::Fatal {
            message: format!("`{}` has no embeddings API", self.dialect().official_server().name),
            help: "embed with an `ollama`, `openai`, `openrouter` or `gemini` model".into(),
        })
    }

    /// One response from the events of a stream. An error among them stands for the whole.
    pub fn join(&self, events: &[Value]) -> Value {
        let is_malformed = events.iter().any(|event| !event.is_object() && event != "[DONE]");
        let error = events.iter().find(|event| ProviderError::find(200, event).is_some());
        let whole = || self.dialect().join(events).filter(|_| !is_malformed);
        error.cloned().or_else(whole).unwrap_or(Value::Null)
    }

    /// Reads a response. A body that is not JSON is passed as a JSON string.
    pub fn read(&self, status: u16, body: &Value) -> Result<Reply, ProviderError> {
        let has_begun = (200..300).contains(&status);
        if let Some((status, error)) = ProviderError::find(status, body) {
            if self.is_embedding || !ProviderError::is_refusal(status, error, self) {
                return Err(ProviderError::classify(status, error, self));
            }
            // If the status was a success, the filter stopped a generation that had begun, which is
            // billed.
            let Reply { input_tokens, output_tokens, is_estimated, is_flex, usd, .. } = if has_begun
            {
                self.usage_without_reply(body)
            } else {
                self.with_usage(Reply::default(), body)
            };
            return Ok(Reply {
                finish: Finish::Refusal,
                refusal_reason: ProviderError::refusal_reason([&error["code"], error]),
                served: Some(Served::default()),
                input_tokens,
                output_tokens,
                is_estimated,
                is_flex,
                usd,
                ..Reply::default()
            });
        }
        if self.is_embedding {
            return Ok(
                self.with_usage(read_embedding(body).ok_or_else(ProviderError::incomplete)?, body)
            );
        }
        let Generation { reply, finish_reason } =
            self.dialect().read(body).ok_or_else(ProviderError::incomplete)?;
        let finish = finish_reason::finish(&finish_reason, &reply, self.output_limit);
        let finish_reason = ProviderError::words(&Value::String(finish_reason));
        match finish {
            Some(finish) => Ok(self.with_usage(Reply { finish, finish_reason, ..reply }, body)),
            None if finish_reason.is_empty() => Err(ProviderError::BrokenReply(
                "the server gives no finish reason, and nothing else shows that the reply is whole"
                    .into(),
            )),
            None => Err(ProviderError::BrokenReply(format!(
                "the server broke off the reply with `{finish_reason}`"
            ))),
        }
    }

    /// A stored reply that lacks the server's finish reason may have been taken for whole without
    /// one. It is cut off if it used its whole limit.
    pub fn with_checked_finish(&self, reply: Arc<Reply>) -> Arc<Reply> {
        let is_unconfirmed = reply.finish == Finish::Stop && reply.finish_reason.is_empty();
        let is_at_limit = !reply.is_estimated && reply.output_tokens == self.output_limit;
        if is_unconfirmed && is_at_limit && !self.is_embedding && reply.tool_calls.is_empty() {
            return Arc::new(Reply { finish: Finish::Length, ..Reply::clone(&reply) });
        }
        reply
    }

    /// How a batch names the route of this call.
    pub(super) fn batched_path(&self) -> String {
        format!("/v1{}", self.route.as_deref().unwrap_or_default())
    }

    /// What an attempt that gave no reply may have cost: what its response counts, or else the
    /// prompt and the whole output limit.
    pub fn usage_without_reply(&self, body: &Value) -> Reply {
        let stated = self.dialect().read(body).map(|generation| generation.reply);
        let reply = match stated {
            Some(reply) if reply.input_tokens > 0 => reply,
            _ => Reply { output_tokens: self.output_limit, ..Reply::default() },
        };
        self.with_usage(reply, body)
    }

    /// Whether a server that cuts long prompts could have cut this one. Its reply does not tell: it
    /// names no context, and counts only what it kept.
    pub fn may_be_cut(&self, reply: &Reply) -> bool {
        /// Less than any context in use.
        const SAFE_TOKENS: u64 = 1000;
        likely_tokens(&self.body).max(reply.input_tokens) > SAFE_TOKENS
    }

    /// Estimates the tokens that the server did not count, so that the call still draws on the
    /// budget.
    fn with_usage(&self, mut reply: Reply, body: &Value) -> Reply {
        let calls = reply.tool_calls.iter().map(|call| likely_tokens(&call.arguments.to_string()));
        let visible_tokens =
            likely_tokens(&reply.text) + likely_tokens(&reply.reasoning) + calls.sum::<u64>();
        // A reply that was cut off has used the whole output limit, even if little of it is
        // visible.
        let spent = if reply.finish == Finish::Length { u64::MAX } else { visible_tokens };
        reply.is_estimated = reply.input_tokens == 0 || reply.output_tokens == 0 && spent > 0;
        if reply.input_tokens == 0 {
            reply.input_tokens = likely_tokens(&self.body);
        }
        if reply.output_tokens == 0 {
            reply.output_tokens = spent.min(self.output_limit);
        }
        reply.is_flex = flex::was_served(self, body);
        reply.usd = self.dialect().charge(body, reply.dollars(self.model.price));
        reply
    }
}

/// Read from the finished body, since `extra` may have raised the limit or asked for many replies.
fn output_limit(body: &Value, request: &Request) -> u64 {
    let Some(fields) = body.as_object() else { return request.max_tokens.into() };
    let stated = OutputLimit::stated_in(fields);
    let tokens = stated.tokens.unwrap_or(request.max_tokens.into());
    (tokens * stated.replies) as u64
}

fn read_embedding(body: &Value) -> Option<Reply> {
    let places =
        [&body["data"][0]["embedding"], &body["embeddings"][0], &body["embedding"]["values"]];
    let counts = [&body["usage"]["prompt_tokens"], &body["prompt_eval_count"]];
    Some(Reply {
        embedding: places.into_iter().find_map(json::vector)?,
        input_tokens: counts.into_iter().find_map(json::count).unwrap_or(0),
        served: json::served(&body["model"], &body["provider"]),
        ..Reply::default()
    })
}
