//! `cider export --format chat`.

use serde_json::json;

use crate::server::{Server, project, reply};
use crate::tools;

const EXPORT: [&str; 6] = ["export", "runs/main", "--out", "rows", "--format", "chat"];

#[test]
fn a_row_is_a_request_as_it_was_sent_with_its_reply_and_grade() {
    let server = Server::answering();
    let project = project(&server, r#"openai("m", url: "URL", temperature: 1)"#, 2, "");
    project.write(
        "a.cider",
        project.read("a.cider").replace("model: llm", "model: llm, role: \"Be brief.\""),
    );
    project.run(["run", "a.cider"]).succeeds();
    project.run(EXPORT).succeeds();
    let rows = project.jsonl("rows/chat.jsonl");
    assert_eq!(rows.len(), 2 * (3 + 6));
    for row in &rows {
        let (reply, prompt) = row["messages"].as_array().unwrap().split_last().unwrap();
        let text = reply["content"].as_str().unwrap();
        let mut requests = server.requests().into_iter();
        let sent = requests.find(|sent| text.contains(&format!("{:016x}", sent.hash()))).unwrap();
        assert_eq!(sent.json()["messages"], json!(prompt));
        assert_eq!([&prompt[0]["role"], &reply["role"]], ["system", "assistant"]);
        assert_eq!(row["correct"], row["answer"] == "A");
    }
}

#[test]
fn a_reply_that_needed_a_follow_up_is_not_marked_right() {
    let server =
        Server::start(|request| reply(if request.body.contains("Hmm") { "A" } else { "Hmm" }));
    let project =
        project(&server, r#"openai("m", url: "URL", temperature: 1, repair: true)"#, 1, "");
    project.run(["run", "a.cider", "--method", "majority_vote"]).succeeds();
    project.run(EXPORT).succeeds();
    let row = &project.jsonl("rows/chat.jsonl")[0];
    assert_eq!([&row["repaired"], &row["result_correct"]], [true, true]);
    assert!(row["correct"].is_null() && row["answer"].is_null());
}

#[test]
fn a_row_has_the_calls_of_tools_that_its_reply_rests_on() {
    let server = tools::calling_once("calculator", json!({ "expression": "6 * 7" }));
    let model = format!(r#"openai("m", url: "{}")"#, server.url);
    let project = tools::project(&model, "tools: [calculator()]");
    project.run(["run", "a.cider"]).succeeds();
    project.run(EXPORT).succeeds();
    let turns = project.jsonl("rows/chat.jsonl")[0]["messages"].as_array().unwrap().clone();
    let [.., call, result, _] = &turns[..] else { panic!("{turns:?}") };
    assert_eq!(call["tool_calls"][0]["function"]["arguments"], r#"{"expression":"6 * 7"}"#);
    assert_eq!(result["tool_call_id"], call["tool_calls"][0]["id"]);
    assert_eq!(result["content"], "42");
}

#[test]
fn messages_without_a_prompt_are_counted() {
    let server = Server::answering();
    let line = r#"{"id": "q0", "messages": [{"agent": "ann", "text": "Answer: A"}]}"#;
    let project = project(&server, "simulated()", 1, "").file("theirs.jsonl", line);
    let source = project.read("a.cider").replace("debate]", "recorded(\"theirs.jsonl\")]");
    project.write("a.cider", source);
    project.run(["run", "a.cider"]).succeeds();
    project.run(EXPORT).succeeds().says("left out 1 message without a prompt").says("simulated");
    assert_eq!(project.jsonl("rows/chat.jsonl")[0]["simulated"], true);

    project.run(["run", "a.cider", "--method", "recorded", "--out", "only"]).succeeds();
    let exported = project.run(["export", "only", "--out", "none", "--format", "chat"]);
    exported.fails_with("no message of this run has both");
    assert!(!project.path("none/chat.jsonl").exists());
}
