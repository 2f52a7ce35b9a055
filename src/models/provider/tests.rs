use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Call, PROVIDERS, ProviderError};
use crate::language::value::{
    Api, Behaviour, Endpoint, Model, Price, Provider, Reasoning, Request, ToolRound,
};
use crate::record::{CallKey, Finish, Reply, Role, ToolCall, Turn};

pub fn endpoint(provider: Provider, url: Option<&str>) -> Endpoint {
    Endpoint {
        provider,
        url: url.map(String::from),
        key_env: None,
        context: None,
        reasoning: None,
        extra: serde_json::Map::new(),
        concurrency: None,
        rpm: None,
        tpm: None,
        timeout: None,
        retries: None,
        patience: None,
        omit: Default::default(),
        headers: Default::default(),
        header_envs: Default::default(),
        id: None,
        api: None,
        tier: Default::default(),
        prompt_cache: None,
    }
}

pub fn model(endpoint: &Endpoint) -> Arc<Model> {
    Arc::new(Model {
        name: "smol".into(),
        behaviour: Behaviour::Remote(endpoint.clone()),
        temperature: None,
        max_tokens: 16,
        price: Some(Price { input: 1.0, output: 2.0, ..Price::default() }),
        tags: Vec::new(),
        replies: Default::default(),
        repair: false,
    })
}

pub fn request(text: &str) -> Request {
    let turns = vec![Turn { role: Role::User, text: text.into() }];
    Request { turns, max_tokens: 16, seed: 7, ..Request::default() }
}

pub fn chat(endpoint: &Endpoint, text: &str) -> Call {
    Call::chat(&model(endpoint), endpoint, &request(text))
}

fn body(call: &Call) -> Value {
    serde_json::from_str(&call.body).unwrap()
}

fn read(provider: Provider, status: u16, response: Value) -> Result<Reply, ProviderError> {
    chat(&endpoint(provider, None), "hi").read(status, &response)
}

#[test]
fn a_key_never_changes_between_releases() {
    let key = chat(&endpoint(Provider::Ollama, None), "hi").key;
    assert_eq!(key.to_string(), "4dc3e8ab2adfcb1e92935421a21b783295fd575c1065d1ae77c5098e9ab3bc24");
    assert_eq!(serde_json::from_value::<CallKey>(json!(key)).unwrap(), key);
}

#[test]
fn the_seed_is_in_the_key_even_when_it_is_not_sent() {
    let endpoint = endpoint(Provider::Anthropic, None);
    let call = |seed| Call::chat(&model(&endpoint), &endpoint, &Request { seed, ..request("hi") });
    assert_eq!(call(1).body, call(2).body);
    assert_ne!(call(1).key, call(2).key);
}

#[test]
fn each_provider_gets_its_own_spelling_of_every_setting() {
    let schema = json!({"type": "object"});
    let request = Request {
        system: Some("be brief".into()),
        schema: Some(Arc::new(schema.clone())),
        temperature: Some(0.5),
        logprobs: Some(99),
        ..request("hi")
    };
    let cases = [
        (
            Provider::Ollama,
            "http://127.0.0.1:11434/api/chat",
            json!({
                "/format": schema, "/think": "low", "/truncate": false, "/shift": false, "/stream": false,
                "/options/temperature": 0.5, "/options/seed": 7, "/top_logprobs": 20,
            }),
        ),
        (
            Provider::OpenAi,
            "https://api.openai.com/v1/chat/completions",
            json!({
                "/response_format/json_schema/schema": schema, "/reasoning_effort": "low",
                "/max_completion_tokens": 16, "/messages/0/role": "system",
            }),
        ),
        (
            Provider::OpenRouter,
            "https://openrouter.ai/api/v1/chat/completions",
            json!({
                "/plugins/0/enabled": false, "/reasoning/effort": "low", "/max_tokens": 16,
            }),
        ),
        (
            Provider::Anthropic,
            "https://api.anthropic.com/v1/messages",
            json!({
                "/output_config/format/schema": schema, "/output_config/effort": "low",
                "/system": "be brief", "/messages/0/role": "user",
            }),
        ),
        (
            Provider::Gemini,
            "https://generativelanguage.googleapis.com/v1beta/models/smol:generateContent",
            json!({
                "/generationConfig/responseJsonSchema": schema, "/generationConfig/logprobs": 20,
                "/systemInstruction/parts/0/text": "be brief",
            }),
        ),
    ];
    for (provider, url, expected) in cases {
        let reasoning = Some(Reasoning::Effort("low".into()));
        let endpoint = Endpoint { reasoning, ..endpoint(provider, None) };
        let call = Call::chat(&model(&endpoint), &endpoint, &request);
        assert_eq!(call.url, url);
        for (path, value) in expected.as_object().unwrap() {
            assert_eq!(body(&call).pointer(path), Some(value), "{provider:?} {path}");
        }
        let plain = chat(&endpoint, "hi");
        assert!(!plain.body.contains("temperature"));
        assert_eq!(call.version_header != plain.version_header, provider == Provider::Anthropic);
    }
}

#[test]
fn extra_merges_into_options_and_counts_in_the_worst_case() {
    let mut endpoint = endpoint(Provider::Ollama, None);
    endpoint.extra.insert("options".into(), json!({"num_predict": 900, "seed": null, "top_k": 3}));
    endpoint.context = Some(8192);
    let call = chat(&endpoint, "hi");
    assert_eq!(body(&call)["options"], json!({"num_predict": 900, "num_ctx": 8192, "top_k": 3}));
    assert_eq!(call.worst_case().output_tokens, 900);
}

#[test]
fn reasoning_is_billed_but_is_not_the_reply() {
    let anthropic = json!({
        "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "B"}],
        "stop_reason": "max_tokens",
        "usage": {"input_tokens": 3, "cache_read_input_tokens": 4, "output_tokens": 9},
    });
    let gemini = json!({
        "candidates": [{"content": {"parts": [{"text": "hm", "thought": true}, {"text": "B"}]}, "finishReason": "MAX_TOKENS"}],
        "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 1, "thoughtsTokenCount": 8},
    });
    let expected = Reply {
        text: "B".into(),
        finish: Finish::Length,
        input_tokens: 7,
        output_tokens: 9,
        reasoning: "hm".into(),
        served: Some(Default::default()),
        ..Reply::default()
    };
    assert_eq!(
        read(Provider::Anthropic, 200, anthropic),
        Ok(Reply { cached_tokens: 4, finish_reason: "max_tokens".into(), ..expected.clone() })
    );
    assert_eq!(
        read(Provider::Gemini, 200, gemini),
        Ok(Reply { reasoning_tokens: Some(8), finish_reason: "MAX_TOKENS".into(), ..expected })
    );
}

#[test]
fn a_refusal_is_a_reply() {
    let cases = [
        (
            Provider::OpenAi,
            200,
            json!({"choices": [{"message": {"content": null, "refusal": "no"}}]}),
        ),
        (Provider::OpenRouter, 400, json!({"error": {"metadata": {"error_type": "refusal"}}})),
        (Provider::Anthropic, 200, json!({"content": [], "stop_reason": "refusal"})),
        (Provider::Gemini, 200, json!({"promptFeedback": {"blockReason": "SAFETY"}})),
    ];
    for (provider, status, response) in cases {
        assert_eq!(read(provider, status, response).unwrap().finish, Finish::Refusal);
    }
}

#[test]
fn errors_are_sorted_by_what_should_happen_next() {
    let partial = json!({"choices": [{"message": {"content": "par"}, "error": {"code": 502}}]});
    assert!(matches!(read(Provider::OpenRouter, 200, partial), Err(ProviderError::Outage(_))));
    let slow = json!({"error": {"details": [{"retryDelay": "47s"}]}});
    let Err(ProviderError::RateLimited { wait, .. }) = read(Provider::Gemini, 429, slow) else {
        panic!()
    };
    assert_eq!(wait, Some(Duration::from_secs(47)));
    let fatal = [
        (Provider::OpenAi, 429, json!({"type": "insufficient_quota"})),
        (Provider::OpenRouter, 200, json!({"code": 402})),
        (Provider::OpenRouter, 400, json!({"message": "x/y is not a valid model ID"})),
        (
            Provider::Anthropic,
            429,
            json!({"details": {"error_code": "enforced_spend_limit_reached"}}),
        ),
        (Provider::Gemini, 400, json!({"details": [{"reason": "API_KEY_INVALID"}]})),
    ];
    for (provider, status, error) in fatal {
        let failure = read(provider, status, json!({"error": error}));
        assert!(matches!(failure, Err(ProviderError::Fatal { .. })), "{error}");
    }
    for provider in PROVIDERS {
        for nonsense in [json!(null), json!("{\"choices\": [{\"mess"), json!([1]), json!({})] {
            assert_eq!(read(provider, 200, nonsense), Err(ProviderError::incomplete()));
        }
    }
}

#[test]
fn embeddings_are_read_in_each_shape() {
    let cases = [
        (Provider::OpenAi, json!({"data": [{"embedding": [0.5, 1]}]})),
        (Provider::Ollama, json!({"embeddings": [[0.5, 1]]})),
        (Provider::Gemini, json!({"embedding": {"values": [0.5, 1]}})),
    ];
    for (provider, response) in cases {
        let endpoint = endpoint(provider, None);
        let reply = Call::embedding(&model(&endpoint), &endpoint, "hi").read(200, &response);
        assert_eq!(reply.unwrap().embedding, [0.5, 1.0]);
    }
    let endpoint = endpoint(Provider::Anthropic, None);
    assert!(Call::embedding(&model(&endpoint), &endpoint, "hi").unsupported().is_some());
}

#[test]
#[ignore = "needs ../shared"]
fn recorded_responses_of_real_servers_are_understood() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/golden/wire");
    let mut seen = 0;
    for path in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let file = path.file_name().unwrap().to_str().unwrap();
        let [name, status, "json"] = file.split('.').collect::<Vec<_>>()[..] else { continue };
        let is_native = name.starts_with("ollama") && !name.contains("v1");
        let provider = if is_native { Provider::Ollama } else { Provider::OpenAi };
        let response = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let is_right = match read(provider, status.parse().unwrap(), response) {
            Ok(reply) if name.ends_with("logprobs") => reply.logprobs[0].top.len() == 2,
            Ok(reply) if name.ends_with("length") => reply.finish == Finish::Length,
            Ok(reply) => status == "200" && !reply.text.is_empty(),
            Err(ProviderError::Transient(_)) => name.ends_with("no-messages"),
            Err(ProviderError::NoFlexCapacity(_)) => false,
            Err(ProviderError::Outage(_)) => name.ends_with("loading"),
            Err(ProviderError::RateLimited { .. } | ProviderError::BrokenReply(_)) => false,
            Err(ProviderError::Rejected(reason)) => {
                name.contains("-bad-") != reason.contains("raise `context`")
            }
            Err(ProviderError::Fatal { .. }) => status == "404" || name.ends_with("unsupported"),
        };
        assert!(is_right, "{file}");
        seen += 1;
    }
    assert!(seen > 20);
}

#[test]
fn the_responses_api_asks_for_log_probabilities_and_reads_the_final_answer() {
    let endpoint = Endpoint { api: Some(Api::Responses), ..endpoint(Provider::OpenAi, None) };
    let request = Request { logprobs: Some(2), ..request("hi") };
    let call = Call::chat(&model(&endpoint), &endpoint, &request);
    assert_eq!(body(&call)["top_logprobs"], 2);
    assert_eq!(body(&call)["include"], json!(["message.output_text.logprobs"]));
    let token =
        json!({"token": "B", "logprob": -0.5, "top_logprobs": [{"token": "A", "logprob": -1}]});
    let response = json!({"status": "completed", "output": [
        {"type": "reasoning", "summary": [{"text": "One."}, {"text": "Two."}]},
        {"type": "message", "phase": "commentary", "content": [{"text": "Well."}]},
        {"type": "message", "phase": "final_answer", "content": [{"text": "B", "logprobs": [token]}]},
    ]});
    let reply = call.read(200, &response).unwrap();
    assert_eq!((&*reply.text, &*reply.reasoning), ("B", "One.\n\nTwo."));
    assert_eq!((reply.logprobs[0].logprob, &*reply.logprobs[0].top[0].token), (-0.5, "A"));

    let error = json!({"type": "error", "code": "rate_limit_exceeded", "message": "Slow down."});
    let limited = call.read(200, &call.join(&[json!({"type": "response.created"}), error]));
    assert!(matches!(limited, Err(ProviderError::RateLimited { .. })));
    assert_eq!(call.join(&[json!({"type": "response.output_text.delta"})]), Value::Null);
}

/// The assistant's message in the request that follows a cached reply with this `echo`.
fn sent_after(provider: Provider, name: &str, echo: Value) -> String {
    let call = ToolCall { id: "c".into(), name: "f".into(), arguments: json!("broken") };
    let reply = Reply { text: "So.".into(), tool_calls: vec![call], echo, ..Reply::default() };
    let rounds = vec![ToolRound { reply: reply.into(), results: vec!["1".into()] }];
    let endpoint = endpoint(provider, None);
    let model = Arc::new(Model { name: name.into(), ..Model::clone(&model(&endpoint)) });
    body(&Call::chat(&model, &endpoint, &Request { rounds, ..request("hi") }))["messages"][1]
        .to_string()
}

#[test]
fn a_cached_round_of_tools_keeps_its_next_request_unless_that_was_refused() {
    assert_eq!(
        sent_after(Provider::Anthropic, "claude", json!([{"type": "thinking"}])),
        r#"{"role":"assistant","content":[{"type":"thinking"},{"type":"text","text":"So."},{"type":"tool_use","id":"c","name":"f","input":{}}]}"#
    );
    let fragments =
        ["a", "b"].map(|text| json!({"type": "reasoning.text", "index": 0, "text": text}));
    let echo = json!({"reasoning_details": fragments});
    assert!(
        sent_after(Provider::OpenRouter, "qwen", echo.clone())
            .contains(&json!(fragments).to_string())
    );
    assert!(sent_after(Provider::OpenRouter, "anthropic/claude", echo).contains(r#""text":"ab""#));
}
