//! OpenRouter: OpenAI's shapes, with its own reasoning field and a stated charge.

use serde_json::{Value, json};

use super::address::OfficialServer;
use super::batches::inline_requests;
use super::dialect::{ApiDialect, Generation, PostRequest};
use super::finish_reason::is_early_ending;
use super::json::{amount, items, text};
use super::openai::{OpenAi, common_chat};
use super::{BatchDialect, Call, Delivery, ResultsLocation, openai_usage, reasoning_echo};
use crate::language::value::{Endpoint, Price, Reasoning, Request};
use crate::record::Reply;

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
        // A cached reply may hold its reasoning in fragments, which Claude refuses.
        if name.contains("claude") {
            let messages = post.body["messages"].as_array_mut().into_iter().flatten();
            messages.for_each(reasoning_echo::join_details);
        }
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
        if generation.finish_reason == "stop" && is_early_ending(native) {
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
    /// A batch has one host, and for Google's models one schema.
    fn partition(&self, call: &Call) -> Value {
        let is_google = call.model.name.starts_with("google/");
        let schema = is_google.then(|| call.json()["response_format"].clone());
        json!([batch_routing(call), schema])
    }

    /// The requests must come last.
    fn submission(&self, calls: &[&Call], _: &str, _: &str) -> String {
        let first = calls.first();
        let path = json!(first.map(|call| call.batched_path()));
        let model = json!(first.map(|call| &call.model.name));
        let routing = first.and_then(|call| batch_routing(call));
        let routing = routing.map_or(String::new(), |routing| format!(r#""provider":{routing},"#));
        let requests = inline_requests(calls, "body", body_without_routing);
        format!(r#"{{"endpoint":{path},"model":{model},{routing}"requests":{requests}}}"#)
    }

    fn results(&self, batch: &mut Value) -> ResultsLocation {
        match batch.get_mut("results").map(Value::take) {
            Some(Value::Array(results)) => ResultsLocation::Inline(results),
            _ => ResultsLocation::Pages,
        }
    }

    /// The host and the charge are stated for the batch. Each response gets its share of the charge.
    fn complete_results(&self, batch: &Value, results: &mut [Value], price: Option<Price>) {
        let bodies = results.iter_mut().filter_map(|result| result.pointer_mut("/response/body"));
        let bodies: Vec<_> = bodies.filter(|body| body["choices"].is_array()).collect();
        let shares = shares_of_charge(&bodies, price);
        for (body, share) in bodies.into_iter().zip(shares) {
            if body["provider"].is_null() {
                body["provider"] = batch["provider"].clone();
            }
            state_charge(body, &batch["usage"], share, price);
        }
    }
}

/// The model's `provider` preferences, which a batch takes only at its top level. One that batches
/// lack is passed on, so that it is refused and not silently dropped.
fn batch_routing(call: &Call) -> Option<Value> {
    let mut routing = call.endpoint.extra.get("provider")?.as_object()?.clone();
    // Batches have no `order`, but one host without fallbacks is the same as `only` that host.
    let has_one_host = routing.get("order").is_some_and(|order| items(order).len() == 1);
    let has_no_fallback = routing.get("allow_fallbacks").is_some_and(|allows| allows == false);
    if has_one_host && has_no_fallback && !routing.contains_key("only") {
        let host = routing.shift_remove("order")?;
        routing.insert("only".into(), host);
    }
    Some(routing.into())
}

fn body_without_routing(call: &Call) -> String {
    let mut body = call.batched_json();
    if let Some(fields) = body.as_object_mut() {
        fields.shift_remove("provider");
    }
    body.to_string()
}

/// Each response's part of the whole: by its cost at `price`, or else by its tokens.
fn shares_of_charge(bodies: &[&mut Value], price: Option<Price>) -> Vec<f64> {
    let price = price.filter(|price| price.input > 0.0 && price.output > 0.0);
    let price = price.unwrap_or(Price { input: 1.0, output: 1.0, ..Price::default() });
    let weight = |body: &Value| {
        let counts = openai_usage::counted(&body["usage"]);
        price.of(counts.input_tokens.max(1), counts.output_tokens)
    };
    let total: f64 = bodies.iter().map(|body| weight(body)).sum();
    bodies.iter().map(|body| weight(body) / total).collect()
}

/// Writes a `share` of the batch's charge where a direct response states its own.
fn state_charge(body: &mut Value, batch_usage: &Value, share: f64, price: Option<Price>) {
    let Some(cost) = amount(&batch_usage["cost"]) else { return };
    let has_own_key = batch_usage["is_byok"] == true;
    let priced = Reply { is_batched: true, ..openai_usage::counted(&body["usage"]) }.dollars(price);
    let upstream = amount(&batch_usage["cost_details"]["upstream_inference_cost"]);
    let upstream = upstream.filter(|usd| *usd > 0.0).map(|usd| usd * share).or(priced);
    if !body["usage"].is_object() {
        body["usage"] = json!({});
    }
    body["usage"]["cost"] = json!(cost * share);
    body["usage"]["is_byok"] = json!(has_own_key);
    body["usage"]["cost_details"] = json!({"upstream_inference_cost": upstream});
}
