//! Runs against a server: sharing, the cache, failures, budgets and interruptions.

use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::project::Project;
use crate::server::{Request, Server, debate, refusal, reply, tasks};

const TASKS: usize = 10;
const CALLS: usize = 6 * TASKS;

fn project(server: &Server, more_fields: &str) -> Project {
    let model = format!(r#"openai("m", url: "{}/v1", temperature: 0.7, retries: 20)"#, server.url);
    Project::new().file("a.cider", debate(&model, more_fields)).file("tasks.jsonl", tasks(TASKS))
}

fn predictions(project: &Project, more: &[&str]) -> String {
    project.run([&["run", "a.cider"], more].concat()).succeeds();
    project.read("runs/main/predictions.jsonl")
}

fn planned(project: &Project) -> usize {
    let plan = project.run(["plan", "a.cider", "--format", "json"]).succeeds().json();
    plan["max_calls"].as_u64().unwrap() as usize
}

fn clean_predictions() -> String {
    predictions(&project(&Server::answering(), ""), &["--concurrency", "1"])
}

#[test]
fn a_request_is_paid_for_once_across_methods_and_runs() {
    let server = Server::answering();
    let project = project(&server, "");
    assert_eq!(planned(&project), CALLS);
    project.run(["run", "a.cider", "--offline"]).fails_with("not in the cache");
    let first = predictions(&project, &[]);
    let metadata = project.json("runs/main/run_metadata.json");
    assert_eq!([&metadata["calls_made"], &metadata["calls_reused"]], [CALLS, 3 * TASKS]);
    assert_eq!(planned(&project), 0);
    project.run(["run", "a.cider", "--out", "again", "--offline"]).succeeds();
    assert_eq!(project.read("again/predictions.jsonl"), first);
    assert_eq!(server.count(), CALLS);
}

#[test]
fn concurrency_and_failing_requests_do_not_change_a_byte() {
    let flaky = Server::start(|request| match (request.hash() + request.repeats as u64) % 15 {
        0 => refusal(429, "slow down"),
        5 => refusal(500, "oops"),
        10 => request.answer().map(|(status, body)| (status, body[..body.len() / 2].into())),
        _ => request.answer(),
    });
    assert_eq!(predictions(&project(&flaky, ""), &["--concurrency", "64"]), clean_predictions());
    assert!(flaky.count() > CALLS);
}

#[test]
fn a_killed_or_interrupted_run_repeats_only_the_calls_in_flight() {
    const ANSWERED: usize = 25;
    for (signal, status) in [("-KILL", None), ("-INT", Some(130))] {
        let in_flight = ANSWERED..ANSWERED + 4;
        let server =
            Server::start(move |it| it.answer().filter(|_| !in_flight.contains(&it.number)));
        let project = project(&server, "");
        let mut command = project.command(["run", "a.cider", "--concurrency", "4"]);
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        server.wait_for(ANSWERED + 4);
        project.run(["run", "a.cider"]).fails_with("another run is writing");
        let kill = format!("kill {signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().code(), status);
        assert!(planned(&project) >= CALLS - ANSWERED);
        assert_eq!(predictions(&project, &[]), clean_predictions());
        assert_eq!(server.count(), CALLS + 4);
    }
}

#[test]
fn two_runs_share_one_cache_at_once() {
    // Each reply differs, so the two agree only if both use the one that was stored first.
    let server = Server::start(|it| reply(&format!("Reply {}. The answer is A.", it.number)));
    let project = &project(&server, "");
    std::thread::scope(|scope| {
        for out in ["one", "two"] {
            scope.spawn(move || project.run(["run", "a.cider", "--out", out]).succeeds());
        }
    });
    assert_eq!(project.read("one/predictions.jsonl"), project.read("two/predictions.jsonl"));
    assert_eq!(server.count(), CALLS);
}

#[test]
fn a_failed_task_is_counted_never_graded_and_tried_again() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let mended = is_mended.clone();
    let server =
        Server::start(move |it| match it.body.contains("number 3?") && !mended.load(SeqCst) {
            true => refusal(400, "This model's maximum context length is 8 tokens"),
            false => it.answer(),
        });
    let project = project(&server, "");
    project.run(["run", "a.cider"]).exits(3).says("2 of 20 results failed").prints("Incomplete");
    let failed = &project.jsonl("runs/main/predictions.jsonl")[3];
    assert!(failed["status"] == "failed" && failed["correct"].is_null(), "{failed}");
    assert!(failed["error"].as_str().unwrap().contains("context length"));
    let row = &project.csv("runs/main/aggregate_metrics.csv")[1];
    assert_eq!([&row["n"], &row["failed"]], ["9", "1"]);
    project.run(["report", "runs/main"]).succeeds();
    project.run(["explain", "runs/main", "--task", "q3", "--method", "debate"]).prints("Failed: ");

    is_mended.store(true, SeqCst);
    let before = server.count();
    assert_eq!(predictions(&project, &[]), clean_predictions());
    assert_eq!(server.count() - before, 6);
}

#[test]
fn a_budget_holds_over_resumes_and_can_be_raised() {
    let server = Server::answering();
    let project = project(&server, "budget: { calls: 25 }");
    for _ in 0..2 {
        project.run(["run", "a.cider"]).exits(3).says("budget");
        assert_eq!(server.count(), 25);
    }
    project.write("a.cider", project.read("a.cider").replace("calls: 25", "calls: 60"));
    assert_eq!(predictions(&project, &[]), clean_predictions());
    assert_eq!(server.count(), CALLS);
}

#[test]
fn a_dead_server_a_wrong_key_or_an_unknown_model_stops_the_run() {
    for (status, message, advice) in [(401, "bad key", "key"), (404, "model not found", "model")] {
        let server =
            Server::start(move |request| refusal(status, message).filter(|_| request.number == 0));
        let project = project(&server, "");
        project.run(["run", "a.cider", "--concurrency", "2"]).fails_with("help:").says(advice);
        // Another thread may take the slot of the refused call before the run has stopped.
        assert!(server.count() <= 3 && !project.path("runs/main/predictions.jsonl").exists());
    }
    // Bound but not listening, so the port is ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let model = format!(r#"ollama("m", url: "http://{}")"#, socket.local_addr().unwrap());
    let project = Project::new().file("a.cider", debate(&model, "")).file("tasks.jsonl", tasks(2));
    project.run(["run", "a.cider"]).fails_with("ollama serve");
}

#[test]
fn a_server_that_fails_every_request_stops_the_run_with_its_cause() {
    let server = Server::start(|_| refusal(503, "out of memory"));
    let project = project(&server, "").file("tasks.jsonl", tasks(100));
    project.run(["run", "a.cider"]).fails_with("every request fails (HTTP 503: out of memory)");
}

#[test]
fn an_unreadable_env_file_is_named_but_not_quoted() {
    let server = Server::answering();
    let source = debate(&format!(r#"openai("m", url: "{}/v1", key_env: "KEY")"#, server.url), "");
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1));
    project.write(".env", "NOTE=it's\nKEY=secret-0123456789\n");
    let output = project.run(["run", "a.cider"]).fails_with("part of `.env` cannot be read");
    assert!(!output.stderr.contains("secret"));
}

#[test]
fn every_provider_runs_with_its_key_and_no_file_holds_it() {
    const KEY: &str = "secret-0123456789";
    let providers = [
        ("openai", "/chat/completions", "authorization"),
        ("openrouter", "/chat/completions", "authorization"),
        ("anthropic", "/messages", "x-api-key"),
        ("gemini", "/models/m:generateContent", "x-goog-api-key"),
        ("ollama", "/api/chat", "authorization"),
    ];
    for (provider, path, header) in providers {
        let server = Server::start(|_| reply(&format!("I was told {KEY}. The answer is (B).")));
        let model = format!(r#"{provider}("m", url: "{}", key_env: "MY_KEY")"#, server.url);
        let project =
            Project::new().file("a.cider", debate(&model, "")).file("tasks.jsonl", tasks(1));
        project.run(["run", "a.cider"]).fails_with("MY_KEY");
        project.write(".env", format!("MY_KEY={KEY}\n"));
        let output = project.run(["run", "a.cider"]).succeeds();
        assert_eq!(project.jsonl("runs/main/predictions.jsonl")[1]["prediction"], "B");
        let request = server.requests().pop().unwrap();
        assert!(request.path.ends_with(path), "{}", request.path);
        assert!(request.headers[header].to_str().unwrap().ends_with(KEY));
        let mut search = Command::new("grep");
        search.args(["-rl", KEY]).args(["runs", ".cider-cache"].map(|name| project.path(name)));
        assert_eq!(search.status().unwrap().code(), Some(1));
        assert!(!(output.stdout + &output.stderr).contains(KEY));
    }
}

#[test]
fn a_grader_sees_the_gold_that_no_agent_does() {
    let is_grading = |request: &Request| request.json()["model"] == "judge";
    let server = Server::start(move |it| match is_grading(it) {
        true => reply(&format!(r#"{{"correct": {}}}"#, it.body.contains("Lutetia"))),
        false => reply(r#"{"answer": "Paris"}"#),
    });
    let judge = format!(r#"grader: judge(openai("judge", url: "{}/v1"))"#, server.url);
    let project = project(&server, &judge);
    let task = |gold| format!("{{\"question\": \"Where?\", \"answer\": \"{gold}\"}}\n");
    project.write("tasks.jsonl", ["Lutetia", "Rome", "paris"].map(task).concat());
    let bound = planned(&project);
    predictions(&project, &[]);
    let records = project.predictions_of("runs/main", "debate");
    assert_eq!(records.iter().map(|it| &it["correct"]).collect::<Vec<_>>(), [true, false, true]);
    let (graded, asked): (Vec<_>, Vec<_>) = server.requests().into_iter().partition(is_grading);
    assert_eq!(graded.iter().map(|it| &it.body).collect::<HashSet<_>>().len(), 2);
    assert!(asked.iter().all(|it| !it.body.contains("Lutetia")) && server.count() <= bound);
}

#[test]
fn tokens_that_a_server_did_not_count_are_called_estimates() {
    let body = r#"{"choices": [{"message": {"content": "A"}, "finish_reason": "stop"}]}"#;
    let server = Server::start(|_| Some((200, body.into())));
    let project = project(&server, "");
    project.run(["run", "a.cider"]).succeeds().prints("tokens and dollars are estimates");
    assert_eq!(
        project.jsonl("runs/main/predictions.jsonl")[0]["metadata"]["cost_is_estimated"],
        true
    );
}
