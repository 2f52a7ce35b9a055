//! `cider view`, through its requests and in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::clients::pytest;
use crate::project::{Project, files_under, interrupt, repository, wait_until};
use crate::server::{Server, debate, ok, project, tasks};

struct Viewer {
    process: Child,
    url: String,
}

impl Viewer {
    fn start(project: &Project, path: &str) -> Self {
        let mut command = project.command(["view", path, "--port", "0"]);
        command.env("XDG_STATE_HOME", project.path(".state"));
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self { process, url: url.trim().into() }
    }

    /// Its host with the port, and its token.
    fn address(&self) -> (&str, &str) {
        self.url["http://".len()..].trim_end_matches('/').split_once('/').unwrap()
    }

    /// The whole response.
    fn send(&self, path: &str, headers: &str) -> String {
        self.send_as_it_is(&format!("/{}{path}", self.address().1), headers)
    }

    fn send_as_it_is(&self, path: &str, headers: &str) -> String {
        let mut stream = TcpStream::connect(self.address().0).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    #[track_caller]
    fn ask(&self, path: &str) -> Value {
        let response = self.send(&format!("/api/{path}"), "");
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).expect(&response)
    }

    /// Asks again until all is read and `is_ready` holds.
    #[track_caller]
    fn results_when(&self, query: &str, is_ready: impl Fn(&Value) -> bool) -> Value {
        let mut found = Value::Null;
        wait_until(|| {
            found = self.ask(&format!("results?{query}"));
            found["pending"] == 0 && is_ready(&found)
        });
        found
    }

    #[track_caller]
    fn results(&self, query: &str) -> Value {
        self.results_when(query, |_| true)
    }

    /// Each match as its method's initial and its task.
    #[track_caller]
    fn matches(&self, query: &str) -> String {
        let name = |row: &Value| {
            format!("{}:{}", &row["method"].as_str().unwrap()[..1], row["id"].as_str().unwrap())
        };
        let found = self.results(query);
        found["rows"].as_array().unwrap().iter().map(name).collect::<Vec<_>>().join(" ")
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

/// A vote on the first three replies of each task, and a debate that the last three decide.
fn planted() -> Project {
    let replies = [
        ["Titan", "titan", "Io", "Io", "Io", "Io"],
        ["Io", "Io", "TITAN", "Titan", "Titan", "Titan"],
        ["Io", "Io", "Io", "Io", "Io", ""],
    ];
    let (mut script, mut data) = (String::new(), String::new());
    for (task, replies) in replies.iter().enumerate() {
        let (id, size) = (format!("q/{task}"), if task == 0 { "small" } else { "large" });
        let row = json!({ "id": id, "dataset": "a/b", "question": format!("Which moon, {task}?"),
            "answer": "Titan", "metadata": { "size": size } });
        data += &format!("{row}\n");
        for (place, answer) in replies.iter().enumerate() {
            let text = format!("A \"Clue\" {task}{place}.\nAnswer: {answer}");
            let text = if answer.is_empty() { "" } else { &text };
            let line = json!({ "task": id, "agent": place % 3, "turn": place / 3, "text": text });
            script += &format!("{line}\n");
        }
    }
    let project = Project::new().file("script.jsonl", script).file("tasks.jsonl", data);
    project.write("a.cider", debate(r#"scripted("script.jsonl")"#, ""));
    project.run(["run", "a.cider"]).succeeds();
    project
}

#[test]
fn a_stopped_run_has_only_the_results_that_it_took() {
    let project = crate::stopping::stopped();
    let taken = project.jsonl("out/predictions.jsonl").len();
    let found = Viewer::start(&project, ".").results("run=out");
    assert!(taken < 600 && found["planned"] == taken && found["matches"] == taken, "{found}");
}

#[test]
fn each_filter_finds_what_was_planted() {
    let project = planted();
    project.run(["pack", "runs/main", "--out", "runs/main.zip"]).succeeds();
    project.run(["run", "a.cider", "--out", "runs/deeper/again"]).succeeds();
    let viewer = Viewer::start(&project, "runs");
    assert_eq!(viewer.ask("runs").as_array().unwrap().len(), 3);
    for run in ["main", "main.zip", "deeper/again"] {
        for (filter, expected) in [
            ("happened=right", "m:q/0 d:q/1"),
            ("happened=right_to_wrong", "d:q/0"),
            ("happened=wrong_to_right", "d:q/1"),
            ("happened=outvoted", "m:q/1"),
            ("happened=unreadable", "d:q/2"),
            ("method=debate&happened=wrong", "d:q/0 d:q/2"),
            ("loses_to=majority_vote", "d:q/0"),
            ("field=size&value=small", "m:q/0 d:q/0"),
            ("dataset=other", ""),
            ("text=%22clue%22+14", "d:q/1"),
            ("text=MOON,+2", "m:q/2 d:q/2"),
            ("text=++MOON,+2++", "m:q/2 d:q/2"),
            // It is a key of every record, and nobody said it.
            ("text=rationale", ""),
        ] {
            assert_eq!(viewer.matches(&format!("run={run}&{filter}")), expected, "{run} {filter}");
        }
    }
}

#[test]
fn the_list_has_each_runs_winner_and_a_bundle_that_was_cut_short() {
    let project = planted();
    project.run(["pack", "runs/main", "--out", "whole.zip"]).succeeds();
    let bundle = std::fs::read(project.path("whole.zip")).unwrap();
    project.write("runs/cut.zip", &bundle[..bundle.len() / 2]);
    let viewer = Viewer::start(&project, "runs");
    let runs = viewer.ask("runs");
    let run = |name: &str| runs.as_array().unwrap().iter().find(|run| run["name"] == name).unwrap();
    let headline = "Highest accuracy: majority_vote and debate, 0.333 · no real model called";
    assert_eq!(run("main")["headline"], headline);
    assert_eq!(viewer.results("run=main")["overview"]["headline"], headline);
    assert_eq!(run("cut.zip")["status"], "cut short, or not a bundle");
    assert!(viewer.send("/api/results?run=cut.zip", "").contains("its end is damaged"));
}

#[test]
fn a_run_that_stopped_early_is_listed_as_far_as_it_went() {
    let claim =
        "claims: { alike: debate == majority_vote on accuracy within 0.5 }\n stop: \"settled\"";
    let project = Project::new()
        .file("a.cider", debate("simulated()", claim) + "use std.metrics { accuracy }");
    project.write("tasks.jsonl", tasks(600));
    project.run(["run", "a.cider"]).succeeds();

    let found = Viewer::start(&project, "runs").results("run=main&text=number");
    let records = project.jsonl("runs/main/predictions.jsonl").len();
    assert!(records < 1200 && found["matches"] == records && found["planned"] == records);
}

#[test]
fn a_result_is_shown_whole_and_nothing_is_written() {
    let project = planted();
    let before = files_under(&project.path("runs"));
    let viewer = Viewer::start(&project, "runs");
    let result = viewer.ask("result?run=main&result=1/42/debate/a%252Fb/q/0");
    let of_each = |field: &str| -> Value {
        result["messages"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
    };
    assert_eq!(of_each("correct"), json!([true, true, false, false, false, false]));
    let turned = &result["messages"][3];
    assert_eq!(turned["happened"], json!(["right_to_wrong"]));
    assert_eq!(turned["text"], "A \"Clue\" 03.\nAnswer: Io");
    assert_eq!(
        turned["saw"],
        project.jsonl("runs/main/predictions.jsonl")[3]["transcript"][3]["saw"]
    );
    assert!(turned["prompt"].to_string().contains("02."), "{turned}");
    let terms = result["scores"][0]["terms"].as_array().unwrap();
    assert_eq!(terms.iter().map(|term| &term["message"]).collect::<Vec<_>>(), [3, 4, 5]);
    assert_eq!(viewer.ask("alike?run=main&dataset=a/b&id=q/1").as_array().unwrap().len(), 2);
    assert!(files_under(&project.path("runs")) == before);
}

#[test]
fn a_run_is_followed_to_its_end() {
    let is_held = Arc::new(AtomicBool::new(true));
    let held = is_held.clone();
    let server = Server::start_async(move |request| {
        let held = held.clone();
        async move {
            while request.body.contains("number 3?") && held.load(Ordering::Relaxed) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            request.answer().unwrap().1.into_response()
        }
    });
    let project = project(&server, r#"openai("m", url: "URL/v1", concurrency: 16)"#, 4, "");
    let mut run = project.command(["run", "a.cider"]);
    let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    server.wait_for(1);
    let viewer = Viewer::start(&project, "runs");
    let found = viewer.results_when("run=main", |found| found["done"] == 6);
    assert_eq!((&found["planned"], &found["state"]), (&json!(8), &json!("running")));
    assert_eq!(viewer.ask("runs")[0]["status"], "running");
    assert_eq!(viewer.matches("run=main&text=because&method=debate"), "d:q0 d:q1 d:q2");
    let last = "result?run=main&result=1/42/debate/tasks/q3";
    assert!(viewer.send(&format!("/api/{last}"), "").contains("not finished this result"));

    is_held.store(false, Ordering::Relaxed);
    assert!(run.wait().unwrap().success());
    assert_eq!(viewer.results("run=main&text=because")["matches"], 8);
    assert_eq!(viewer.ask(last)["messages"].as_array().unwrap().len(), 6);
}

#[test]
fn every_run_and_bundle_of_release_1_is_shown_as_it_was_recorded() {
    let project = Project::copy_of(repository("tests/released/1"));
    let viewer = Viewer::start(&project, ".");
    let runs = viewer.ask("runs");
    let names = runs.as_array().unwrap().iter().map(|run| run["name"].as_str().unwrap());
    let names: Vec<_> = names.filter(|name| *name != "run.zip").collect();
    assert!(names.len() >= 18, "{names:?}");
    for name in names {
        let records = project.jsonl(&format!("{}/predictions.jsonl", name.replace(".zip", "")));
        let found = viewer.results(&format!("run={name}"));
        assert_eq!(found["matches"], records.len(), "{name}");
        for (row, record) in found["rows"].as_array().unwrap().iter().zip(&records) {
            let happened = row["happened"].as_array().unwrap();
            assert_eq!(happened.contains(&json!("right")), record["correct"] == true, "{name}");
            assert_eq!(happened.contains(&json!("failed")), record["status"] == "failed");
            let address = row["address"].as_str().unwrap();
            let result = viewer.ask(&format!("result?run={name}&result={address}"));
            let said = |messages: &Value| -> Vec<_> {
                let messages = messages.as_array().unwrap().iter();
                messages.map(|it| (it["text"].clone(), it["answer"].clone())).collect()
            };
            assert_eq!(said(&result["messages"]), said(&record["transcript"]), "{name} {address}");
        }
    }
}

#[test]
fn only_this_machine_is_answered_and_only_about_the_runs_that_were_named() {
    let project = planted();
    project.run(["run", "a.cider", "--out", "private"]).succeeds();
    project.run(["run", "a.cider", "--out", "runs/hollow"]).succeeds();
    project.write("runs/hollow/predictions.jsonl", "");

    let viewer = Viewer::start(&project, "runs");
    for headers in ["Host: example.org\r\n", "Origin: https://example.org\r\n", "Origin: null\r\n"]
    {
        assert!(viewer.send("/api/runs", headers).starts_with("HTTP/1.0 403"), "{headers}");
    }
    for (query, complaint) in [
        ("results?run=../private", "holds no run"),
        ("results?run=hollow", "predictions.jsonl is damaged"),
        ("results", "lacks its `run`"),
        ("results?run=main&happened=nothing", "`happened` cannot be `nothing`"),
        ("result?run=main&result=0/42/debate/x/y", "no result"),
    ] {
        assert!(viewer.send(&format!("/api/{query}"), "").contains(complaint), "{query}");
    }
    assert_eq!(viewer.results("run=main&page=18446744073709551615")["first"], 0);
    let report = viewer.send("/report?run=main", "Host: localhost\r\n");
    assert!(report.contains("content-security-policy: sandbox "), "{}", &report[..400]);

    project.run(["view", "nowhere"]).fails_with("cannot read nowhere");
    project.run(["view", "a.cider"]).fails_with("is not a bundle");
    let port = viewer.address().0.rsplit(':').next().unwrap();
    project.run(["view", "--port", port]).fails_with("cannot serve on");
}

#[test]
fn the_viewer_needs_its_token_which_only_its_user_can_read_and_which_outlives_a_restart() {
    use std::os::unix::fs::PermissionsExt;

    let project = planted();
    let viewer = Viewer::start(&project, "runs");
    let token = viewer.address().1.to_owned();
    let almost = format!("/{}/api/runs", &token[1..]);
    for path in ["/", "/api/runs", "/report?run=main", "//api/runs", &almost] {
        assert!(viewer.send_as_it_is(path, "").starts_with("HTTP/1.0 401"), "{path}");
    }
    assert!(viewer.send("/", "").contains("<title>cider</title>"));
    assert!(viewer.send("", "").contains(&format!("location: /{token}/")));
    drop(viewer);

    assert_eq!(Viewer::start(&project, "runs").address().1, token);
    assert_ne!(Viewer::start(&planted(), "runs").address().1, token);
    let file = project.path(".state/cider/viewer-token").metadata().unwrap();
    assert_eq!(file.permissions().mode() & 0o077, 0);
}

#[test]
fn an_opened_bundle_leaves_nothing_behind() {
    let project = planted().file("scratch/kept", "");
    let scratch = project.path("scratch");
    let project = project.env("TMPDIR", scratch.to_str().unwrap());
    project.run(["pack", "runs/main", "--out", "main.zip"]).succeeds();
    let mut viewer = Viewer::start(&project, "main.zip");
    assert_eq!(viewer.results("run=main.zip")["matches"], 6);
    assert!(files_under(&scratch).len() > 1);
    assert_eq!(interrupt(&mut viewer.process), Some(130));
    assert_eq!(files_under(&scratch).len(), 1);
}

#[test]
#[ignore = "needs a browser"]
fn the_viewer_and_the_report_work_in_a_browser_and_hostile_text_stays_text() {
    const HOSTILE: &str = "</script><img src=x onerror=\"document.title='owned'\"> {{ 7 * 7 }}";
    let server = Server::start(|request| {
        let has_seen = request.body.contains("onerror");
        let answer = if has_seen && request.body.contains("Needle") { "B" } else { "A" };
        let reasons = "Each option must be held against the question in turn. ".repeat(40);
        let text = format!("{HOSTILE}\n{reasons}{}\nThe end.\nAnswer: {answer}", "w".repeat(300));
        let message = json!({ "content": text, "reasoning_content": "A private thought." });
        ok(json!({ "choices": [{ "message": message, "finish_reason": "stop" }] }))
    });
    let source = debate(&format!(r#"openai("m", url: "{}/v1")"#, server.url), "");
    let data = tasks(30).replace("Question number 7", "<b>Needle</b>");
    let project = Project::new().file("a.cider", format!("cider 2\n{source}"));
    project.write("tasks.jsonl", data);
    project.run(["run", "a.cider"]).succeeds();
    project.run(["pack", "runs/main", "--out", "runs/shared.zip"]).succeeds();
    // Alone, as it would be in an email.
    project.write("alone.html", project.read("runs/main/report.html"));
    let swept =
        debate("simulated(accuracy: p)", "sweep: { p: [0.5, 0.25, 1] }\n metrics: [accuracy]");
    project.write("swept.cider", format!("use std.metrics {{ accuracy }}\nparam p = 1\n{swept}"));
    project.run(["run", "swept.cider", "--out", "runs/swept", "--limit", "3"]).succeeds();
    let (viewer, page) = (Viewer::start(&project, "runs"), project.path("alone.html"));
    let variables = [("VIEWER", &*viewer.url), ("PAGE", page.to_str().unwrap()), ("TEXT", HOSTILE)];
    pytest("browser", &variables);
}

#[test]
#[ignore = "needs a browser"]
fn the_viewer_tells_the_truth_and_is_good_to_read_in() {
    pytest("reading", &[]);
}
