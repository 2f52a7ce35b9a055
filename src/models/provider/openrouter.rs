//! OpenRouter: OpenAI's shapes, with its own reasoning field and a stated charge.

use serde_json::{Value, json};

use super::address::OfficialServer;
use super::batches::inline_requests;
use super::dialect::{ApiDialect, Generation, PostRequest};
use super::finish_reason::is_broken;
use super::json::{amount, text};
use super::openai::{BATCHED_PATH, OpenAi, common_chat};
use super::{BatchDialect, Call, Delivery, ResultsLocation};
use crate::language::value::{Endpoint, Reasoning, Request};

pub struct OpenRouter;

impl ApiDialect for OpenRouter {
    fn official_server(&self) -> &'static OfficialServer {
        &OfficialServer {
            name: "openrouter",
            origin: "https://openrouter.ai",
            path: "/api/v1",
            key_variables: &["OPENROUTER_API_KEY"],
            key_header: "authorization",
        }
    }

    fn chat(&self, name: &str, endpoint: &Endpoint, request: &Request) -> PostRequest {
        let mut post = common_chat(name, endpoint, request, "max_tokens");
        // By default the middle of a long prompt is dropped for models with a small context.
        post.body["plugins"] = json!([{"id": "context-compression", "enabled": false}]);
        if let Some(reasoning) = &endpoint.reasoning {
            post.body["reasoning"] = match reasoning {
                Reasoning::Enabled(false) | Reasoning::Tokens(0) => json!({"effort": "none"}),
                Reasoning::Enabled(true) => json!({"effort": "medium"}),
                Reasoning::Effort(effort) => json!({"effort": effort}),
                Reasoning::Tokens(budget) => json!({"max_tokens": budget}),
            };
        }
        post
    }

    fn embedding(&self, name: &str, endpoint: &Endpoint, text: &str) -> Option<PostRequest> {
        OpenAi.embedding(name, endpoint, text)
    }

    fn adapt(&self, post: &mut PostRequest, delivery: Delivery) {
        OpenAi.adapt(post, delivery);
    }

    fn join(&self, events: &[Value]) -> Option<Value> {
        OpenAi.join(events)
    }

    fn read(&self, body: &Value) -> Option<Generation> {
        let mut generation = OpenAi.read(body)?;
        // The router may report `stop` for a finish reason that it does not know.
        let native = text(&body["choices"][0]["native_finish_reason"]);
        if generation.finish_reason == "stop" && is_broken(native) {
            generation.finish_reason = native.into();
        }
        Some(generation)
    }

    /// With one's own key, `cost` is only the router's fee, and the host bills the rest.
    fn charge(&self, body: &Value, priced: Option<f64>) -> Option<f64> {
        let usage = &body["usage"];
        let upstream = amount(&usage["cost_details"]["upstream_inference_cost"]);
        let upstream = upstream.filter(|usd| *usd > 0.0);
        let cost = amount(&usage["cost"]);
        let has_own_key = usage["is_byok"].as_bool().or(body["is_byok"].as_bool());
        if has_own_key.unwrap_or(upstream > cost) {
            Some(cost.unwrap_or(0.0) + upstream.or(priced)?)
        } else {
            cost
        }
    }

    fn batches(&self) -> Option<&'static dyn BatchDialect> {
        Some(&Self)
    }
}

impl BatchDialect for OpenRouter {
    /// Google's models allow one schema per batch.
    fn partition(&self, call: &Call) -> Value {
        if call.model.name.starts_with("google/") {
            call.json()["response_format"].clone()
        } else {
            Value::Null
        }
    }

    /// The requests must come last.
    fn submission(&self, calls: &[&Call], _: &str, _: &str) -> String {
        let model = json!(calls.first().map(|call| &call.model.name));
        let requests = inline_requests(calls, "body");
        format!(r#"{{"endpoint":"{BATCHED_PATH}","model":{model},"requests":{requests}}}"#)
    }

    fn results(&self, mut batch: Value) -> ResultsLocation {
        match batch.get_mut("results").map(Value::take) {
            Some(Value::Array(results)) => ResultsLocation::Inline(results),
            _ => ResultsLocation::Pages,
        }
    }
}
