//! Compatible services: their settings, headers, errors and streams.

use serde_json::{Value, json};

use crate::manual::blocks;
use crate::project::repository;
use crate::server::{Request, Response, Server, project, refusal};

const KEY: &str = "secret-0123456789";

/// Refuses what the service of that name is documented to refuse.
fn strict(service: &str, request: &Request) -> Response {
    let (body, header) =
        (request.json(), |name| request.headers.get(name).map(|value| value.to_str().unwrap()));
    let has = |field| body.get(field).is_some();
    let has_key = match service {
        "azure" => header("api-key") == Some(KEY),
        "vllm" | "patient" | "claude" => true,
        _ => header("authorization") == Some(&format!("Bearer {KEY}")),
    };
    match service {
        _ if !has_key => refusal(401, "no key"),
        "azure" if has("max_tokens") => {
            refusal(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        }
        "azure" if has("temperature") => refusal(400, "'temperature' does not support 0.7"),
        "mistral"
            if let Some(field) =
                ["seed", "stream_options"].into_iter().find(|field| has(*field)) =>
        {
            let detail = json!([{"loc": ["body", field], "msg": "Extra inputs are not permitted"}]);
            Some((422, json!({"object": "error", "message": {"detail": detail}}).to_string()))
        }
        "deepseek" if has("response_format") => {
            refusal(400, "This response_format type is unavailable now")
        }
        _ => request.answer(),
    }
}

#[test]
fn each_recipe_of_the_manual_runs_on_a_server_as_strict_as_its_service() {
    let read = |name| std::fs::read_to_string(repository(&format!("docs/reference/{name}.md")));
    let page = read("costs").unwrap() + &read("providers").unwrap();
    let recipes = blocks(&page).into_iter().filter(|(info, _)| info == "cider");
    let (origin, mut tried) = (regex::Regex::new("https?://[^/]+").unwrap(), Vec::new());
    for (_, recipe) in recipes {
        let (service, model) = recipe.strip_prefix("model ").unwrap().split_once(" = ").unwrap();

        let name = service.to_owned();
        let server = Server::start(move |request| strict(&name, request));
        let model = match origin.is_match(model) {
            true => origin.replace(model, "URL").into_owned(),
            false => model.replacen(", ", r#", url: "URL", "#, 1),
        };
        let project = project(&server, &model, 2, "");
        project.write(
            "a.cider",
            project.read("a.cider").replace("{ model: llm }", "{ model: llm, temperature: 0.7 }"),
        );
        let keys = ["AZURE_OPENAI_API_KEY", "MISTRAL_API_KEY", "DEEPSEEK_API_KEY"];
        project.write(".env", keys.map(|name| format!("{name}={KEY}\n")).concat());
        project.run(["run", "a.cider"]).succeeds().says("12 calls made");
        tried.push(service.to_owned());
    }
    assert_eq!(tried, ["patient", "claude", "azure", "vllm", "mistral", "deepseek"]);
}

#[test]
fn every_shipped_experiment_with_a_temperature_runs_on_a_model_that_refuses_one() {
    let server = Server::start(|request| match request.json().get("temperature") {
        Some(_) => refusal(400, "no temperature, please"),
        None => request.answer(),
    });
    let model = format!(r#"openai("m", url: "{}", omit: ["temperature"])"#, server.url);
    for (file, param) in [("main", "model"), ("council", "member")] {
        let (file, set) =
            (repository(&format!("experiments/{file}.cider")), format!("--set={param}={model}"));
        let before = server.count();
        crate::project::Project::new().run(["run", &file, &set, "--limit", "1"]).succeeds();
        assert!(server.count() > before);
    }
}

#[test]
fn omitted_settings_are_never_sent_and_samples_stay_distinct() {
    for provider in ["openai", "openrouter", "anthropic", "gemini", "ollama"] {
        let server = Server::answering();
        let model = format!(
            r#"{provider}("m", url: "URL", temperature: 0.5, omit: ["seed", "temperature", "schema"])"#
        );
        let project = project(&server, &model, 1, "");
        project.run(["run", "a.cider"]).succeeds().says("6 calls made");
        for word in ["seed", "temperature", "properties"] {
            assert!(
                server.requests().iter().all(|request| !request.body.contains(word)),
                "{provider} {word}"
            );
        }
        project.write("a.cider", project.read("a.cider").replace(r#""seed", "#, ""));
        project.run(["run", "a.cider", "--out", "runs/main"]).exits(1);
    }
}

#[test]
fn a_refusal_of_every_call_stops_the_run_in_the_servers_words() {
    let google = json!([{"error": {"code": 400, "message": "Unknown name \"seed\""}}]);
    let raw = json!({"error": {"message": "temperature? Never heard of it"}}).to_string();
    let router = json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}});
    let mistral = json!({"message": {"detail": [{"loc": ["body", "seed"], "msg": "Not permitted", "input": "temperature"}]}});
    let cases = [
        (google, "Unknown name", r#"omit: ["seed"]"#),
        (router, "Never heard of it", r#"omit: ["temperature"]"#),
        (mistral, "Not permitted (`seed`)", r#"omit: ["seed"]"#),
        (json!({"fault": "nein"}), "nein", "cider probe"),
    ];
    for (body, words, advice) in cases {
        let server = Server::start(move |_| Some((400, body.to_string())));
        project(&server, r#"openai("m", url: "URL")"#, 200, "")
            .run(["run", "a.cider"])
            .fails_with(words)
            .says(advice);
        assert!(server.count() < 100, "{}", server.count());
    }
}

#[test]
fn headers_are_sent_and_are_in_the_cache_key_but_not_in_the_files() {
    let server = Server::start(|request| {
        let token = request.headers["x-token"].to_str().unwrap().trim_start_matches("Token ");
        crate::server::reply(&format!("I was given {token}. Answer: A"))
    });
    let model = r#"openai("m", url: "URL", headers: { "X-Team": "red" }, header_envs: { "x-token": "TOKEN" })"#;
    let project = project(&server, model, 1, "").env("TOKEN", &format!("Token {KEY}"));
    project.run(["run", "a.cider"]).succeeds();
    assert_eq!(server.requests()[0].headers["x-team"], "red");
    assert!(project.read("runs/main/predictions.jsonl").contains("given [redacted]"));
    project.write("a.cider", project.read("a.cider").replace("red", "blue"));
    project.run(["run", "a.cider", "--out", "again", "--offline"]).fails_with("not in the cache");
    project.write("a.cider", project.read("a.cider").replace("X-Team", "X Team"));
    project.run(["check", "a.cider"]).fails_with("not the name of a header");
}

/// "Answer: B" after the thought "hm", in 7 + 9 tokens, as each provider streams it.
fn events(provider: &str) -> Vec<String> {
    let sse = |events: Vec<Value>| {
        events.iter().map(|event| format!("event: x\r\ndata: {event}\r\n\r\n")).collect()
    };
    let delta = |delta: Value| json!({"model": "m-1", "choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
    let block = |delta: Value| json!({"type": "content_block_delta", "index": 0, "delta": delta});
    let part = |part: Value| json!({"modelVersion": "m-1", "candidates": [{"content": {"parts": [part]}}]});
    let line = |message: Value| json!({"model": "m-1", "message": message, "done": false});
    match provider {
        "anthropic" => sse(vec![
            json!({"type": "message_start", "message": {"model": "m-1", "usage": {"input_tokens": 7, "output_tokens": 1}}}),
            block(json!({"type": "thinking_delta", "thinking": "hm"})),
            block(json!({"type": "text_delta", "text": "Answer"})),
            block(json!({"type": "text_delta", "text": ": B"})),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": null, "output_tokens": 9}}),
        ]),
        "gemini" => sse(vec![
            part(json!({"text": "hm", "thought": true})),
            part(json!({"text": "Answer"})),
            part(json!({"text": ": B"})),
            json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 9}}),
        ]),
        "ollama" => [
            line(json!({"content": "", "thinking": "hm"})),
            line(json!({"content": "Answer"})),
            line(json!({"content": ": B"})),
            json!({"message": {"content": ""}, "done": true, "done_reason": "stop", "prompt_eval_count": 7, "eval_count": 9}),
        ].map(|event| format!("{event}\n")).into(),
        _ => sse(vec![
            delta(json!({"content": null, "reasoning_content": "hm"})),
            delta(json!({"content": "Answer"})),
            delta(json!({"content": ": B"})),
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}),
            json!({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 9}}),
        ]),
    }
}

#[test]
fn a_long_generation_is_streamed_and_a_torn_stream_is_no_reply() {
    for provider in ["openai", "openrouter", "anthropic", "gemini", "ollama"] {
        let server = Server::start(move |request| {
            let is_streamed =
                request.path.ends_with("alt=sse") || request.body.contains(r#""stream":true"#);
            let whole = events(provider);
            Some((
                if is_streamed { 200 } else { 400 },
                whole[..if request.repeats == 0 { 3 } else { whole.len() }].concat(),
            ))
        });
        let project =
            project(&server, &format!(r#"{provider}("m", url: "URL", max_tokens: 30000)"#), 1, "");
        project.run(["run", "a.cider"]).succeeds().says("attempts gave no reply");
        let record = &project.jsonl("runs/main/predictions.jsonl")[0];
        assert_eq!(record["transcript"][0]["text"], "Answer: B", "{provider}");
        assert_eq!(
            [&record["cost"]["input_tokens"], &record["cost"]["output_tokens"]],
            [21, 27],
            "{provider}"
        );
    }
}

#[test]
fn a_server_that_will_not_stream_is_asked_plainly() {
    let server = Server::start(|request| match request.json().get("stream") {
        Some(_) => refusal(400, "Your organization must be verified to stream this model."),
        None => request.answer(),
    });
    let model = r#"openai("m", url: "URL", max_tokens: 30000, concurrency: 1)"#;
    project(&server, model, 1, "").run(["run", "a.cider"]).succeeds();
    assert_eq!(server.count(), 7);
}
