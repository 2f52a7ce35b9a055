//! A user's own program, as a model and as a grader.

use serde_json::{Value, json};

use crate::project::{Project, wait_until};
use crate::server::{Server, tasks};

const RUN: [&str; 3] = ["run", "a.cider", "--allow-commands"];
const PREDICTIONS: &str = "runs/main/predictions.jsonl";

/// A script that runs `body` for each request, which is in `$line`.
fn script(body: &str) -> String {
    format!("echo $$ >> started\nwhile read -r line; do\n{body}\ndone\n")
}

fn project(body: &str, settings: &str, count: usize) -> Project {
    let source = format!(
        r#"cider 2
use std.baselines {{ single_agent }}
agents panel {{ solver {{ model: command(["/bin/sh", "agent.sh"]{settings}) }} }}
experiment main {{ data: load("tasks.jsonl"), agents: panel, methods: [single_agent] }}
"#
    );
    Project::new()
        .file("a.cider", source)
        .file("agent.sh", script(body))
        .file("tasks.jsonl", tasks(count))
}

const ANSWER: &str = r#"echo '{"text": "Answer: A"}'"#;

fn is_running(process: &str) -> bool {
    let state =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", process]).output().unwrap();
    state.stdout.first().is_some_and(|state| *state != b'Z')
}

#[test]
fn a_command_starts_only_with_consent_and_its_replies_are_stored() {
    let project = project(&format!("printf '%s\\n' \"$line\" >> heard\n{ANSWER}"), "", 3);
    project.run(["plan", "a.cider"]).succeeds().prints("this starts `/bin/sh agent.sh`");
    project.run(["run", "a.cider"]).fails_with("--allow-commands");
    assert!(!project.path("started").exists());

    project.run(RUN).succeeds().prints("do not cover these programs");
    assert!(project.jsonl(PREDICTIONS).iter().all(|record| record["correct"] == true));
    assert_eq!(project.read("started").lines().count(), 1);
    let request = &project.jsonl("heard")[0];
    assert_eq!(
        request.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["messages", "seed", "temperature"]
    );
    assert!(request["messages"][0]["content"].as_str().unwrap().contains("Question number"));

    project.run(["run", "a.cider"]).succeeds();
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds();
    project.run(["unpack", "run.zip", "--out", "theirs"]).succeeds();
    let theirs = Project::copy_of(project.path("theirs"));
    theirs.run(["run", "a.cider", "--offline"]).succeeds();
    assert_eq!(theirs.read(PREDICTIONS), project.read(PREDICTIONS));
    assert!(!theirs.path("started").exists());
    assert_eq!(project.jsonl("heard").len(), 3);

    project.write("agent.sh", script(r#"echo '{"text": "Answer: B"}'"#));
    project.run(["run", "a.cider"]).fails_with("--allow-commands");
    project.run(RUN).succeeds();
    assert!(project.jsonl(PREDICTIONS).iter().all(|record| record["prediction"] == "B"));
}

#[test]
fn a_program_that_misbehaves_fails_one_task_and_is_started_again() {
    let faults = [
        // More than a pipe holds, so that some of it has been read before the program ends.
        ("yes 'out of luck' | head -n 30000 >&2; exit 3", "out of luck"),
        ("echo 'Loading weights'", "Loading weights"),
        (r#"echo '{"answer": "A"}'"#, r#"not `{"text": "..."}`"#),
        (r#"echo '{"error": "no such index"}'"#, "no such index"),
    ];
    for (fault, shown) in faults {
        let body = format!("case $line in *'number 1?'*) {fault};; *) {ANSWER};; esac");
        let project = project(&body, "", 4);
        project.run(RUN).exits(3).says(shown);
        let statuses: Vec<_> =
            project.jsonl(PREDICTIONS).iter().map(|record| record["status"].clone()).collect();
        assert_eq!(statuses, ["ok", "failed", "ok", "ok"], "{fault}");
        wait_until(|| !project.read("started").lines().any(is_running));
    }
}

#[test]
fn a_program_that_never_replies_fails_at_its_timeout() {
    let project = project("/bin/sleep 6000", ", timeout: 0.1", 1);
    project.run(RUN).exits(3).says("no reply within its `timeout` of 0.1 s");
}

#[test]
fn a_program_and_its_children_end_when_cider_is_killed() {
    let project = project("/bin/sleep 6000 & echo $! >> started; wait", "", 1);
    let mut cider = project.command(RUN).stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_until(|| project.path("started").exists() && project.read("started").lines().count() == 2);
    assert!(project.read("started").lines().all(is_running));
    cider.kill().unwrap();
    cider.wait().unwrap();
    wait_until(|| !project.read("started").lines().any(is_running));
}

#[test]
fn a_program_gets_no_key_and_cannot_put_one_in_a_record() {
    let body =
        r#"read -r kept < .env; echo "{\"text\": \"[$OPENAI_API_KEY] [$HOUSE] $kept Answer: A\"}""#;
    let project = project(body, "", 1)
        .env("OPENAI_API_KEY", "sk-first-secret")
        .env("HOUSE", "blue")
        .file(".env", "GEMINI_API_KEY=second-secret\n");
    project.run(RUN).succeeds();
    let text = &project.jsonl(PREDICTIONS)[0]["transcript"][0]["text"];
    assert_eq!(text, "[] [blue] GEMINI_API_KEY=[redacted] Answer: A");
}

#[test]
fn a_command_grades_the_answer_as_written_and_metrics_read_its_grade() {
    let server = Server::start(|_| crate::server::reply("Answer: The Blue Whale"));
    let source = format!(
        r#"cider 2
use std.baselines {{ single_agent }}
use std.metrics {{ accuracy }}
agents panel {{ solver {{ model: openai("m", url: "{}/v1") }} }}
metric points {{ each: result.grade.points }}
experiment main {{
  data: load("tasks.jsonl"), agents: panel, methods: [single_agent]
  grader: command(["/bin/sh", "grade.sh"]), metrics: [accuracy, points]
}}
"#,
        server.url
    );
    let task = json!({ "id": "q", "question": "Largest?", "answer": "cetacean", "metadata": { "level": 2 } });
    let grade = r#"printf '%s\n' "$line" >> heard; echo '{"correct": true, "points": 7}'"#;
    let project = Project::new()
        .file("a.cider", source)
        .file("grade.sh", script(grade))
        .file("tasks.jsonl", task.to_string());
    project.run(["run", "a.cider"]).fails_with("--allow-commands");
    assert_eq!(server.count(), 0);
    assert!(!project.run(RUN).succeeds().stdout.contains("did not count its tokens"));
    let task = json!({ "id": "q", "question": "Largest?", "answer": "cetacean", "aliases": [], "metadata": { "level": 2 } });
    assert_eq!(project.jsonl("heard"), [json!({ "task": task, "answer": "The Blue Whale" })]);
    let record: Value = project.jsonl(PREDICTIONS).remove(0);
    assert_eq!(
        (&record["correct"], &record["metadata"]["grade"]["points"]),
        (&json!(true), &json!(7))
    );
    assert_eq!(project.csv("runs/main/aggregate_metrics.csv")[0]["points"].parse(), Ok(7.0));
}
