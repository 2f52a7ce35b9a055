//! `--batch` through a whole run, against mocks of Anthropic's and OpenRouter's batch APIs.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Request, Server, debate, ok, refusal, tasks};

/// Its batches end only while `is_open`.
fn provider(is_open: Arc<AtomicBool>) -> (Server, Arc<Mutex<Vec<Vec<Value>>>>) {
    let batches = Arc::<Mutex<Vec<Vec<Value>>>>::default();
    let held = batches.clone();
    let server = Server::start(move |request| {
        let (mut batches, parts) = (held.lock().unwrap(), Vec::from_iter(request.path.split('/')));
        let status = if is_open.load(SeqCst) { "ended" } else { "in_progress" };
        let batch = |id: String| json!({ "id": id, "processing_status": status }).to_string();
        let result = |item: &Value| {
            let direct = Request { body: item["params"].to_string(), ..request.clone() }.answer();
            let message: Value = serde_json::from_str(&direct.unwrap().1).unwrap();
            format!(
                "{}\n",
                json!({ "custom_id": item["custom_id"], "result": { "type": "succeeded", "message": message } })
            )
        };
        Some((
            200,
            match parts[2..] {
                ["messages"] => return request.answer(),
                ["messages", "batches"] => {
                    batches.push(request.json()["requests"].as_array().unwrap().clone());
                    batch(batches.len().to_string())
                }
                ["messages", "batches?limit=100"] => json!({ "data": [] }).to_string(),
                ["messages", "batches", id] => batch(id.into()),
                [_, _, id, "results"] => {
                    batches[id.parse::<usize>().unwrap() - 1].iter().rev().map(result).collect()
                }
                _ => panic!("{}", request.path),
            },
        ))
    });
    (server, batches)
}

fn project(provider: &str, server: &Server) -> Project {
    let source = debate(&format!(r#"{provider}("m", url: "{}")"#, server.url), "");
    let source =
        source.replace("solver[3] { model: llm", "solver[3] { role: text(index), model: llm");
    Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", tasks(4))
        .env("ANTHROPIC_API_KEY", "k")
}

#[test]
fn a_debate_goes_wave_by_wave_and_survives_a_restart() {
    let is_open = Arc::new(AtomicBool::new(false));
    let (server, batches) = provider(is_open.clone());
    let batched = project("anthropic", &server);
    let mut child =
        batched.command(["run", "a.cider", "--batch"]).stderr(Stdio::null()).spawn().unwrap();
    // Earlier batches are listed, this one is submitted, and then it is asked after.
    server.wait_for(3);
    child.kill().and_then(|()| child.wait()).unwrap();
    let counted_calls = || {
        let lines = batched.jsonl("runs/main/ledger.jsonl");
        lines.iter().filter_map(|line| line["calls"].as_i64()).sum::<i64>()
    };
    assert_eq!(counted_calls(), 12);
    is_open.store(true, SeqCst);
    batched.run(["run", "a.cider"]).fails_with("collect it with `--batch`");
    batched.run(["run", "a.cider", "--batch"]).succeeds().says("24 calls made, 12 reused");
    assert_eq!(counted_calls(), 24);
    assert_eq!(batches.lock().unwrap().iter().map(Vec::len).collect::<Vec<_>>(), [12, 12]);
    assert!(server.requests().iter().all(|request| request.path != "/v1/messages"));

    let direct = project("anthropic", &server);
    direct.run(["run", "a.cider"]).succeeds();
    assert_eq!(
        batched.read("runs/main/predictions.jsonl"),
        direct.read("runs/main/predictions.jsonl")
    );
}

#[test]
fn a_model_without_batches_is_called_directly() {
    let server = Server::answering();
    project("ollama", &server)
        .run(["run", "a.cider", "--batch"])
        .succeeds()
        .says("called directly");
    assert_eq!(server.requests().iter().filter(|it| it.path == "/api/chat").count(), 24);
}

/// OpenRouter's batch API, which charges $0.20 for each batch. `result` gives the `response` or the
/// `error` for a request's body.
fn router(result: fn(&Value) -> Value) -> Server {
    let submitted = Mutex::new(Value::Null);
    Server::start(move |request| {
        let mut batch = submitted.lock().unwrap();
        match request.path.as_str() {
            "/api/v1/batches" => {
                *batch = request.json();
                ok(json!({"id": "b"}))
            }
            "/api/v1/batches/b" => {
                let row = |item: &Value| {
                    let mut row = result(&item["body"]);
                    row["custom_id"] = item["custom_id"].clone();
                    row
                };
                let results: Vec<_> =
                    batch["requests"].as_array().unwrap().iter().map(row).collect();
                let usage = json!({"cost": 0.2, "is_byok": false});
                ok(
                    json!({"status": "completed", "provider": "Host", "usage": usage, "results": results}),
                )
            }
            _ => refusal(404, "no such route"),
        }
    })
}

fn routed_reply(finish_reason: &str, completion_tokens: u64) -> Value {
    let choice = json!({"message": {"content": "Answer: A"}, "finish_reason": finish_reason});
    let usage = json!({"prompt_tokens": 10, "completion_tokens": completion_tokens});
    json!({"response": {"status_code": 200, "body": {"choices": [choice], "usage": usage}}, "error": null})
}

/// A vote of three on each of two tasks.
fn routed_vote(server: &Server, settings: &str) -> Project {
    let project = crate::server::project(
        server,
        &format!(r#"openrouter("m", url: "URL", {settings})"#),
        2,
        "",
    );
    project.write(
        "a.cider",
        project.read("a.cider").replace("[majority_vote, debate]", "[majority_vote]"),
    );
    project
}

#[test]
fn a_routed_batch_has_its_host_at_the_top_and_shares_its_charge() {
    for pin in [r#"only: ["host"]"#, r#"order: ["host"], allow_fallbacks: false"#] {
        let server = router(|body| {
            routed_reply("stop", if body.to_string().contains("number 0?") { 10 } else { 50 })
        });
        let project = routed_vote(&server, &format!("extra: {{ provider: {{ {pin} }} }}"));
        project.run(["run", "a.cider", "--batch"]).succeeds();
        let requests = server.requests();
        let batch =
            requests.iter().find(|request| request.path == "/api/v1/batches").unwrap().json();
        let fields: Vec<_> = batch.as_object().unwrap().keys().collect();
        assert_eq!(fields, ["endpoint", "model", "provider", "requests"]);
        assert_eq!(
            (&batch["provider"]["only"], &batch["provider"]["order"]),
            (&json!(["host"]), &Value::Null)
        );
        assert!(!batch["requests"].to_string().contains("provider"));
        let results = project.jsonl("runs/main/predictions.jsonl");
        assert_eq!(results.len(), 2);
        for (result, usd) in results.iter().zip([0.05, 0.15]) {
            assert!((result["cost"]["usd"].as_f64().unwrap() - usd).abs() < 1e-9, "{result}");
            assert_eq!(result["transcript"][0]["served"]["host"], "Host");
        }
    }
}

#[test]
fn a_rows_error_or_unknown_ending_reaches_its_task() {
    let submissions = |server: &Server| {
        server.requests().iter().filter(|request| request.path == "/api/v1/batches").count()
    };
    let invalid = router(
        |_| json!({"response": null, "error": {"type": "invalid_request_error", "message": "Too odd."}}),
    );
    routed_vote(&invalid, "").run(["run", "a.cider", "--batch"]).exits(3).says("Too odd.");
    assert_eq!(submissions(&invalid), 1);

    let unknown = router(|_| routed_reply("new_reason", 5));
    routed_vote(&unknown, "").run(["run", "a.cider", "--batch"]).exits(3).says("`new_reason`");
    assert_eq!(submissions(&unknown), 3);

    let refused =
        router(|_| json!({"response": null, "error": {"error_type": "refusal", "message": "No."}}));
    let project = routed_vote(&refused, "");
    project.run(["run", "a.cider", "--batch"]).succeeds();
    assert_eq!(
        project.jsonl("runs/main/predictions.jsonl")[0]["transcript"][0]["finish"],
        "refusal"
    );
}

#[test]
fn a_batch_that_no_host_will_take_is_not_sent_at_the_full_price() {
    let server = Server::start(|_| refusal(404, "No allowed providers are available."));
    routed_vote(&server, "").run(["run", "a.cider", "--batch"]).fails_with("No allowed providers");
    assert!(server.requests().iter().all(|request| !request.path.contains("completions")));
}
