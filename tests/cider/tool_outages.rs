//! Tools that fail, on a server written with the official MCP package.

use serde_json::json;

use crate::project::{Project, repository};
use crate::server::{Server, refusal, reply, tasks};
use crate::tools::{self, calling, message};

const RUN: [&str; 3] = ["run", "a.cider", "--allow-commands"];

/// Refuses a dotted name as OpenAI does. Answers rightly only with the tool's structured result.
fn searching_model() -> Server {
    Server::start(|request| {
        let body = request.json();
        let name = body["tools"][0]["function"]["name"].as_str().unwrap();
        match body["messages"][2]["content"].as_str() {
            _ if name.contains('.') => refusal(400, "Invalid 'tools[0].function.name'"),
            None if request.body.contains("number 0?") => {
                calling(name, &json!({ "query": "Question number 0" }), 1)
            }
            None => {
                calling(name, &json!({ "query": format!("Unauthorized {}", request.hash()) }), 1)
            }
            Some(result) if result.contains("pages") => reply("Answer: A"),
            Some(_) => reply("Answer: B"),
        }
    })
}

fn project(server: &Server, task_count: usize, backend: &str) -> Project {
    let python = std::env::var("CIDER_TEST_PYTHON").expect("`.ci/clients` sets CIDER_TEST_PYTHON");
    let settings = format!(r#"tools: [mcp(["{python}", "search.py"], env: ["SEARCH_API_KEY"])]"#);
    tools::project(&format!(r#"openai("m", url: "{}")"#, server.url), &settings)
        .file("search.py", std::fs::read(repository("tests/clients/mcp_search.py")).unwrap())
        .file("tasks.jsonl", tasks(task_count))
        .file(".env", "SEARCH_API_KEY=made-up-secret")
        .file("backend", backend)
}

fn assert_recovers(project: &Project) {
    project.write("backend", "up");
    project.run(RUN).succeeds();
    let results = project.jsonl("runs/main/predictions.jsonl");
    assert!(results.iter().all(|result| result["correct"] == true));
    assert_eq!(project.csv("runs/main/tables/trouble.csv")[0]["tool_errors"], "0");
    assert_eq!(message(project)["tool_calls"][0]["name"], "web.search");
}

#[test]
#[ignore = "needs Python's mcp package"]
fn an_outage_fails_its_tasks_and_ends_with_the_outage() {
    for backend in ["crash", "Client error '403 Forbidden'", "Error: connection refused"] {
        let server = searching_model();
        let project = project(&server, 3, backend);
        project.run(RUN).exits(3).says("could not run its tool `web.search`");
        let results = project.jsonl("runs/main/predictions.jsonl");
        assert!(results.iter().all(|result| result["status"] == "failed"), "{backend}");
        assert_recovers(&project);
        assert_eq!(server.count(), 6);
    }
}

#[test]
#[ignore = "needs Python's mcp package"]
fn a_tool_that_always_fails_in_unknown_words_stops_the_run() {
    let server = searching_model();
    let project = project(&server, 40, "Der Index schläft");
    project.run(RUN).fails_with("seems to be down: 8 calls in a row failed");
    assert!(!project.path("runs/main/predictions.jsonl").exists());
    assert_recovers(&project);
}

#[test]
#[ignore = "needs Python's mcp package"]
fn other_errors_reach_the_model_are_counted_and_are_tried_again() {
    let server = searching_model();
    let project = project(&server, 3, "no such page");
    project.run(RUN).succeeds().says("Tools gave 3 errors");
    assert_eq!(project.csv("runs/main/tables/trouble.csv")[0]["tool_errors"], "3");
    project.run(["run", "a.cider"]).succeeds().says("Tools gave 3 errors");
    project.run(RUN).succeeds().says("0 calls made");
    assert_recovers(&project);
}

#[test]
#[ignore = "needs Python's mcp package"]
fn retries_of_honest_errors_neither_stop_a_run_nor_fail_its_results() {
    let server = searching_model();
    let project = project(&server, 36, "sparse");
    project.run(RUN.into_iter().chain(["--keep-going"])).succeeds().says("Tools gave 35 errors");
    let predictions = project.read("runs/main/predictions.jsonl");
    for backend in ["sparse", "HTTP 503"] {
        project.write("backend", backend);
        project.run(RUN).succeeds().says("0 calls made");
        assert_eq!(project.read("runs/main/predictions.jsonl"), predictions);
    }
}
