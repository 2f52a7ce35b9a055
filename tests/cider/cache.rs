//! Whatever can change a model's reply misses the cache, and nothing else does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use serde_json::{Value, json};

use crate::project::{Project, sha256};
use crate::server::{Request, Response, Server, debate, ok, project, refusal};

const RUN: [&str; 2] = ["run", "a.cider"];
const MODEL: &str = r#"openai("m", url: "URL")"#;
/// The calls of [`debate`] on one task.
const CALLS: usize = 6;

fn set_model(project: &Project, server: &Server, model: &str) {
    project.write("a.cider", debate(&model.replace("URL", &server.url), ""));
}

fn named_reply(name: &str) -> Value {
    json!({ "model": name, "choices": [{ "message": { "content": "Answer: A" }, "finish_reason": "stop" }] })
}

#[test]
fn a_header_misses_unless_it_is_only_for_billing() {
    let server = Server::answering();
    let project = project(&server, MODEL, 1, "");
    let cases = [
        ("{}", CALLS),
        (r#"{ "OpenAI-Project": "p1", "X-Title": "mine" }"#, 0),
        (r#"{ "x-route": "small" }"#, CALLS),
        (r#"{ "x-route": "large" }"#, CALLS),
        (r#"{ "X-Route": "small", "anthropic-workspace-id": "w" }"#, 0),
    ];
    for (headers, calls) in cases {
        set_model(&project, &server, &format!(r#"openai("m", url: "URL", headers: {headers})"#));
        let before = server.count();
        project.run(RUN).succeeds();
        assert_eq!(server.count() - before, calls, "{headers}");
    }
}

#[test]
fn two_models_that_differ_only_in_a_header_never_share_replies() {
    let server = Server::answering();
    let run = |settings: &str| {
        let source = format!(
            r#"use std.baselines {{ single_agent }}
param route = "A"
agents panel {{ solver {{ model: openai("m", url: "{}", {settings}) }} }}
experiment main {{
  data: load("tasks.jsonl"), agents: panel, methods: [single_agent], sweep: {{ route: ["A", "B"] }}
}}"#,
            server.url
        );
        project(&server, MODEL, 1, "").env("A", "a").env("B", "b").file("a.cider", source).run(RUN)
    };
    run(r#"headers: { "x-route": route }"#).succeeds();
    assert_eq!(server.count(), 2);
    run(r#"header_envs: { "x-route": route }"#).fails_with("give each its own `id`");
    let before = server.count();
    run(r#"header_envs: { "x-route": route }, id: route"#).succeeds();
    assert_eq!(server.count() - before, 2);
}

#[test]
fn a_server_that_moves_keeps_its_replies_and_its_run() {
    let (first, second) = (Server::answering(), Server::answering());
    let project = project(&first, MODEL, 1, "");
    project.run(RUN).succeeds();
    set_model(&project, &second, &format!(r#"openai("m", url: "URL", id: "{}")"#, first.url));
    project.run(["run", "a.cider", "--out", "runs/main"]).succeeds();
    project.run(["run", "a.cider", "--out", "fresh"]).succeeds();
    assert_eq!(second.count(), 0);

    for (server, calls) in [(&second, CALLS), (&first, CALLS)] {
        set_model(&project, server, r#"openai("m", url: "URL", id: "lab")"#);
        project.run(RUN).succeeds();
        assert_eq!(server.count(), calls);
    }
}

/// What each kind of server says of its first and second weights.
fn descriptions() -> [(&'static str, &'static str, [Value; 2]); 4] {
    let both = |describe: fn(&str) -> Value| ["first", "second"].map(describe);
    [
        (
            "ollama",
            "/api/tags",
            both(|it| json!({ "models": [{ "name": "m:latest", "digest": it }] })),
        ),
        ("openai", "/models", both(|it| json!({ "data": [{ "id": "m", "root": it }] }))),
        ("openai", "/models", both(|it| json!({ "data": [{ "id": it }] }))),
        ("openai", "/props", both(|it| json!({ "model_path": it }))),
    ]
}

#[test]
fn new_weights_stop_the_run_and_each_remedy_works() {
    for (provider, route, [first, second]) in descriptions() {
        let server = Server::answering();
        let model = format!(r#"{provider}("m", url: "URL")"#);
        let project = project(&server, &model, 1, "");
        let calls = || server.requests().iter().filter(|it| !it.body.is_empty()).count();
        server.describe("/models", json!({ "data": [{ "id": "m", "owned_by": "llamacpp" }] }));
        server.describe(route, first);
        project.run(RUN).succeeds();
        project.run(RUN).succeeds();
        let predictions = project.read("runs/main/predictions.jsonl");

        server.describe(route, second);
        for out in ["runs/main", "fresh"] {
            let stopped = project.run(["run", "a.cider", "--out", out]);
            stopped
                .fails_with("on the server has changed")
                .says("`id`")
                .says("cache clear --model m");
        }
        project.run(["run", "a.cider", "--offline", "--out", "offline"]).succeeds();
        assert_eq!(calls(), CALLS, "{route}");

        set_model(&project, &server, &model.replace(')', r#", id: "second")"#));
        project.run(["run", "a.cider", "--out", "second"]).succeeds();
        assert_eq!(calls(), 2 * CALLS);

        set_model(&project, &server, &model);
        project.run(["cache", "clear", "--model", "m"]).succeeds();
        project.run(["run", "a.cider", "--out", "runs/main"]).fails_with("on its server changed");
        project.run(RUN).succeeds().says("runs/main.1");
        project.run(RUN).succeeds();
        assert_eq!(calls(), 3 * CALLS);
        assert_eq!(project.read("runs/main.1/predictions.jsonl"), predictions);
    }
}

#[test]
fn replies_are_reused_if_either_side_says_nothing_of_the_weights() {
    let tags = json!({ "models": [{ "name": "m", "digest": "1" }] });
    for (before, after) in [(&tags, &Value::Null), (&Value::Null, &tags)] {
        let server = Server::answering();
        let project = project(&server, r#"ollama("m", url: "URL")"#, 1, "");
        server.describe("/api/tags", before.clone());
        project.run(RUN).succeeds();
        server.describe("/api/tags", after.clone());
        project.run(["run", "a.cider", "--out", "again"]).succeeds().says("0 calls made");
    }
}

fn weights(path: &str) -> Value {
    json!({ "data": [{ "id": "m", "root": path }] })
}

/// It takes the weights at `path` when the request of that `number` comes.
fn loading(number: usize, path: &'static str, respond: fn(&Request) -> Response) -> Arc<Server> {
    Arc::new_cyclic(|itself: &Weak<Server>| {
        let itself = itself.clone();
        Server::start(move |request| {
            if request.number == number {
                itself.upgrade()?.describe("/models", weights(path));
            }
            respond(request)
        })
    })
}

#[test]
fn a_server_that_is_still_loading_is_asked_again_what_it_serves() {
    let server = loading(0, "first", |request| match request.number {
        0 => refusal(503, "Loading model"),
        _ => request.answer(),
    });
    let project = project(&server, r#"openai("m", url: "URL", concurrency: 1)"#, 1, "");
    project.run(RUN).succeeds();
    server.describe("/models", weights("second"));
    project.run(RUN).fails_with("on the server has changed");
}

#[test]
fn weights_that_change_during_a_run_stop_it_and_leave_no_doubtful_reply() {
    let server = loading(CALLS - 1, "second", Request::answer);
    server.describe("/models", weights("first"));
    let project = project(&server, r#"openai("m", url: "URL", concurrency: 1)"#, 1, "");
    project.run(RUN).fails_with("changed during the run");
    server.describe("/models", weights("first"));
    project.run(RUN).succeeds().says("1 call made");

    server.describe("/models", weights("third"));
    project.run(["regrade", "runs/main", "--out", "again"]).succeeds().says("0 calls made");
}

#[test]
fn replies_that_name_two_models_stop_the_run_unless_a_router_was_asked() {
    let server = Server::start(|request| ok(named_reply(["m-may", "m-june"][request.number % 2])));
    let project = project(&server, MODEL, 2, "");
    project.run(RUN).fails_with("both `m-june` and `m-may`");
    set_model(&project, &server, r#"openrouter("openrouter/auto", url: "URL")"#);
    project.run(RUN).succeeds().says("changed during the run");
}

#[test]
fn shards_of_two_models_are_not_merged() {
    let is_replaced = Arc::new(AtomicBool::new(false));
    let seen = is_replaced.clone();
    let server = Server::start(move |_| {
        ok(named_reply(if seen.load(Ordering::Relaxed) { "new" } else { "old" }))
    });
    let project = project(&server, MODEL, 2, "");
    project.run(["run", "a.cider", "--shard", "0/2", "--out", "s0"]).succeeds();
    is_replaced.store(true, Ordering::Relaxed);
    project.run(["run", "a.cider", "--shard", "1/2", "--out", "s1"]).succeeds();
    project.run(["merge", "s0", "s1", "--out", "whole"]).fails_with("two models");
}

#[test]
fn shards_read_the_main_cache_and_merge_adds_to_it() {
    let server = Server::answering();
    let project = project(&server, MODEL, 4, "");
    project.run(["run", "a.cider", "--limit", "2"]).succeeds();
    let plan =
        project.run(["plan", "a.cider", "--limit", "2", "--shard", "0/2", "--format", "json"]);
    assert_eq!(plan.json()["max_calls"], 0);
    project.run(["run", "a.cider", "--shard", "0/2", "--out", "s0"]).succeeds();
    project.run(["run", "a.cider", "--shard", "1/2", "--out", "s1"]).succeeds();
    assert_eq!(server.count(), 4 * CALLS);
    project.run(["merge", "s0", "s1", "--out", "whole"]).succeeds();
    project.run(["run", "a.cider", "--offline", "--out", "after"]).succeeds();
    assert_eq!(project.read("after/predictions.jsonl"), project.read("whole/predictions.jsonl"));
}

#[test]
fn the_cache_is_listed_and_cleared_by_model_with_those_of_its_shards() {
    let server = Server::start(|request| match request.json()["model"].as_str() {
        Some("m" | "other") => ok(named_reply("dated")),
        _ => refusal(404, "no such model"),
    });
    let project = project(&server, MODEL, 2, "");
    project.run(["cache", "list"]).succeeds().prints("holds no replies");
    assert!(!project.path(".cider-cache").exists());
    project.run(["run", "a.cider", "--limit", "1"]).succeeds();
    project.run(["run", "a.cider", "--shard", "1/2"]).succeeds();
    set_model(&project, &server, r#"openai("other", url: "URL", id: "lab")"#);
    project.run(RUN).succeeds();
    let held = || {
        let listed = project.run(["cache", "list", "--format", "json"]).succeeds().json();
        let row = |it: &Value| format!("{} {}", it["model"].as_str().unwrap(), it["replies"]);
        listed.as_array().unwrap().iter().map(row).collect::<Vec<_>>()
    };
    assert_eq!(held(), ["m 6", "other 12", "m 6"]);
    project.run(["cache", "list"]).succeeds().prints("lab").prints("shard-1-of-2");
    project.run(["cache", "clear", "--model", "othr"]).fails_with("`other`");
    project.run(["cache", "clear", "--model", "m"]).succeeds().prints("Removed 12 replies");
    assert_eq!(held(), ["other 12"]);
    project.run(["cache", "clear"]).succeeds();
    assert!(held().is_empty());
}

#[test]
fn a_released_cache_is_listed_by_the_names_in_its_responses() {
    let project = Project::copy_of(crate::project::repository("tests/released/2/unversioned"));
    let listed = project.run(["cache", "list", "--cache", "cache", "--format", "json"]).json();
    let removed = format!("Removed {} replies", listed[0]["replies"]);
    project.run(["cache", "clear", "--cache", "cache"]).succeeds().prints(&removed);
}

#[test]
fn a_released_run_with_a_header_keeps_its_own_replies_until_the_header_changes() {
    // Its keys hold no headers, so it is what that release would have stored with one.
    let project = Project::copy_of(crate::project::repository("tests/released/2/ties"));
    let plain = project.read("study.cider");
    let with = |team: &str| {
        plain.replace("url: url", &format!(r#"url: url, headers: {{ "x-team": "{team}" }}"#))
    };
    let digest = sha256(with("red").as_bytes());
    project.write(&format!("run/inputs/{digest}"), with("red"));
    let manifest = project.read("run/inputs/manifest.json");
    project.write("run/inputs/manifest.json", manifest.replace(&sha256(plain.as_bytes()), &digest));

    project.run(["regrade", "run", "--out", "again", "--offline"]).succeeds();
    project.run(["pack", "again", "--out", "again.zip"]).succeeds();
    project.run(["verify", "again.zip"]).succeeds();
    let calls_to_make = |team: &str| {
        project.write("study.cider", with(team));
        project.run(["plan", "study.cider", "--out", "run", "--format", "json"]).json()["max_calls"]
            .take()
    };
    assert_eq!(calls_to_make("red"), 0);
    assert_ne!(calls_to_make("blue"), 0);
}
