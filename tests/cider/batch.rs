//! `--batch` through a whole run, against a mock of Anthropic's batch API.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Request, Server, debate, tasks};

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
    is_open.store(true, SeqCst);
    batched.run(["run", "a.cider"]).fails_with("collect it with `--batch`");
    batched.run(["run", "a.cider", "--batch"]).succeeds().says("24 calls made, 12 reused");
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
