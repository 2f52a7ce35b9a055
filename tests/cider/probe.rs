//! `cider probe`, and what a run says of the models that answered it.

use serde_json::json;

use crate::project::Project;
use crate::server::{Response, Server, ok, project, refusal};

fn served_by(host: &str) -> Response {
    let message = json!({"content": "Answer: B\nConfidence: 0.7", "reasoning": "Let me see."});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 20, "completion_tokens_details": {"reasoning_tokens": 12}});
    ok(
        json!({"model": "m-0613", "provider": host, "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}),
    )
}

#[test]
fn one_call_shows_the_request_the_reply_its_reading_and_the_likely_cost() {
    let server = Server::start(|_| served_by("North"));
    let project =
        project(&server, r#"openai("m", url: "URL", price: { input: 0, output: 1000 })"#, 50, "");
    let output = project.run(["probe", "a.cider"]).succeeds();
    let output =
        output.prints("Question number 0?").prints("from m-0613 on North").prints("Let me see.");
    output.prints("read as: answer B, confidence 0.7").prints("300 calls").prints("$6.0000");
    assert!(server.count() == 1 && !project.path("runs").exists());
    project.run(["run", "a.cider"]).succeeds().says("300 calls made").says("$6.0000");
}

#[test]
fn every_model_is_probed_though_one_fails() {
    let server = Server::start(|request| match request.json()["model"].as_str() {
        Some("m") => refusal(400, "what is a seed?"),
        _ => ok(json!({"choices": [{"message": {"content": ""}, "finish_reason": "length"}]})),
    });
    let grader = format!(r#"grader: judge(openai("judge", url: "{}"))"#, server.url);
    let output =
        project(&server, r#"openai("m", url: "URL")"#, 2, &grader).run(["probe", "a.cider"]);
    output
        .fails_with(r#"omit: ["seed"]"#)
        .says("model `judge` holds no answer")
        .says("raise `max_tokens`");
    assert_eq!(server.count(), 2);
}

#[test]
fn the_record_and_the_report_say_what_answered_and_warn_of_a_change() {
    let server = Server::start(|request| {
        served_by(if request.body.contains("number 0?") { "North" } else { "South" })
    });
    let project = project(&server, r#"openrouter("m", url: "URL")"#, 2, "");
    project
        .run(["run", "a.cider"])
        .succeeds()
        .says("changed during the run: m-0613 on North (9 messages)");
    let message = &project.jsonl("runs/main/predictions.jsonl")[0]["transcript"][0];
    let fields = ["served", "input_tokens", "output_tokens", "reasoning_tokens", "reasoning"]
        .map(|field| &message[field]);
    assert_eq!(
        json!(fields),
        json!([{"model": "m-0613", "host": "North"}, 100, 20, 12, "Let me see."])
    );
    assert_eq!(project.csv("runs/main/tables/served.csv")[1]["host"], "South");
    let steady = project.run(["run", "a.cider", "--limit", "1"]).succeeds();
    assert!(!steady.stderr.contains("changed during"));
}

#[test]
fn a_method_can_read_what_its_calls_cost() {
    let server = Server::start(|_| served_by("North"));
    let project = project(&server, r#"openai("m", url: "URL")"#, 1, "");
    let noting = "let d = majority_vote on agents\n  decide { ..d, notes: { cost: d.cost, first: prior[0].input_tokens } }";
    project.write(
        "a.cider",
        project
            .read("a.cider")
            .replace("decide majority(ask agents with revise seeing prior)", noting),
    );
    project.run(["run", "a.cider"]).succeeds();
    let cost =
        json!({"calls": 3, "input_tokens": 300, "output_tokens": 60, "tokens": 360, "usd": null});
    assert_eq!(
        project.predictions_of("runs/main", "debate")[0]["metadata"]["notes"],
        json!({"cost": cost, "first": 100})
    );
}

#[test]
fn a_command_is_probed_as_a_model_is() {
    let source = r#"cider 2
        use std.baselines { single_agent }
        agents panel { solver { model: command(["/bin/sh", "agent.sh"]) } }
        experiment main { data: load("tasks.jsonl"), agents: panel, methods: [single_agent] }
    "#;
    let project = Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", r#"{"question": "Two and two?", "answer": 4}"#)
        .file("agent.sh", r#"while read -r line; do echo '{"text": "Answer: 4"}'; done"#);
    project.run(["probe", "a.cider"]).exits(1).says("--allow-commands");
    let probed = project.run(["probe", "a.cider", "--allow-commands"]).succeeds();
    probed.prints("Two and two?").prints("read as: answer 4");
}
