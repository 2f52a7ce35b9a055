//! OpenAI's Responses API, against mocks.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Request, Response, Server, ok, refusal, reply};
use crate::tools::{self, message};

const CALCULATOR: &str = "tools: [calculator()]";

fn project(server: &Server, settings: &str, agent: &str) -> Project {
    let url = &server.url;
    tools::project(&format!(r#"openai("m", url: "{url}", api: "responses", {settings})"#), agent)
}

fn bodies(server: &Server) -> Vec<Value> {
    let requests = server.requests();
    requests.iter().filter(|request| request.path == "/v1/responses").map(Request::json).collect()
}

fn said(text: &str) -> Value {
    json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
        "content": [{"type": "output_text", "text": text, "annotations": []}]})
}

fn completed(output: Value) -> Value {
    json!({"id": "resp_a1", "status": "completed", "model": "m-1", "error": null, "output": output,
        "usage": {"input_tokens": 10, "output_tokens": 5}})
}

/// Reasoning, a remark and a call.
fn calling() -> Value {
    let mut remark = said("Let me see.");
    remark["phase"] = json!("commentary");
    json!([
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEALED",
            "content": [{"type": "reasoning_text", "text": "Hm."}]},
        remark,
        {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "calculator",
            "arguments": "{\"expression\": \"6 * 7\"}"},
    ])
}

/// Calls the calculator, and then answers.
pub fn conversation(request: &Value) -> Value {
    let has_result = request["input"].to_string().contains("function_call_output");
    completed(if has_result { json!([said("Answer: 42")]) } else { calling() })
}

/// The items come one by one, and the last event leaves them out.
fn streamed(mut response: Value) -> Response {
    let output = std::mem::replace(&mut response["output"], json!([]));
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let mut events: Vec<_> = output.as_array().unwrap().iter().map(done).collect();
    let last = format!("response.{}", response["status"].as_str().unwrap());
    events.push(json!({"type": last, "response": response}));
    Some((200, events.iter().map(|event| format!("data: {event}\n\n")).collect()))
}

fn as_asked(request: &Request, response: Value) -> Response {
    if request.json()["stream"] == true { streamed(response) } else { ok(response) }
}

#[test]
fn every_setting_has_its_place_and_nothing_is_stored() {
    let server = Server::start(|_| ok(completed(json!([said(r#"{"answer": "42"}"#)]))));
    let settings = r#"temperature: 0.5, reasoning: 4000, replies: "json", extra: { text: { verbosity: "low" } }"#;
    let plain = project(&server, settings, r#"role: "Be brief.""#);
    plain.run(["run", "a.cider"]).succeeds();
    assert_eq!(message(&plain)["answer"], "42");
    assert_eq!(message(&plain)["served"]["model"], "m-1");
    let mut body = bodies(&server).remove(0);
    assert_eq!(
        body["input"][0],
        json!({"role": "system", "content": "Be brief.", "type": "message"})
    );
    assert_eq!(body["text"]["format"]["schema"]["type"], "object");
    body["input"].take();
    body["text"]["format"]["schema"].take();
    let format = json!({"type": "json_schema", "name": "reply", "strict": true, "schema": null});
    let expected = json!({"model": "m", "input": null, "max_output_tokens": 2048, "store": false,
        "temperature": 0.5, "reasoning": {"effort": "medium"}, "text": {"format": format, "verbosity": "low"}});
    assert_eq!(body, expected);

    let omitting = format!(r#"{settings}, omit: ["temperature", "schema"]"#);
    project(&server, &omitting, "").run(["run", "a.cider"]).succeeds();
    let body = bodies(&server).remove(1);
    assert_eq!((&body["temperature"], &body["text"]), (&Value::Null, &json!({"verbosity": "low"})));
}

#[test]
fn items_go_back_as_they_came_streamed_or_not() {
    for settings in ["", "max_tokens: 3000"] {
        let server = Server::start(|request| as_asked(request, conversation(&request.json())));
        let project = project(&server, settings, &format!("{CALCULATOR}, max_steps: 1"));
        project.run(["run", "a.cider"]).succeeds();
        assert_eq!(message(&project)["answer"], "42");
        let [first, second] = &bodies(&server)[..] else { panic!() };
        assert_eq!(first["stream"] == true, !settings.is_empty());
        assert_eq!(first["tools"][0]["name"], "calculator");
        assert_eq!(first["include"], json!(["reasoning.encrypted_content"]));
        assert_eq!(second["tool_choice"], "none");
        let input = second["input"].as_array().unwrap();
        assert_eq!(json!(input[1..4]), calling());
        assert_eq!(
            input[4],
            json!({"type": "function_call_output", "call_id": "c1", "output": "42"})
        );
    }
}

#[test]
fn cache_writes_and_reads_are_priced() {
    let server = Server::start(|_| {
        let mut response = completed(json!([said("Answer: 42")]));
        response["usage"] = json!({"input_tokens": 100, "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 3},
            "input_tokens_details": {"cached_tokens": 20, "cache_write_tokens": 50,
                "cache_write_tokens_details": {"ttl_30m_tokens": 40, "ttl_12h_tokens": 10}}});
        ok(response)
    });
    let project =
        project(&server, "price: { input: 1000000, cached_input: 100000, output: 2000000 }", "");
    project.run(["run", "a.cider"]).succeeds();
    let usd = 30.0 + 20.0 * 0.1 + 40.0 * 1.25 + 10.0 * 2.5 + 5.0 * 2.0;
    assert_eq!(project.jsonl("runs/main/predictions.jsonl")[0]["cost"]["usd"], usd);
    assert_eq!(message(&project)["reasoning_tokens"], 3);
}

#[test]
fn an_output_limit_in_extra_counts_against_the_budget() {
    let server = Server::start(|_| ok(completed(json!([said("Answer: 42")]))));
    let project = project(&server, "extra: { max_output_tokens: 90000 }", "");
    let source = project.read("a.cider");
    project.write(
        "a.cider",
        source.replace("agents: panel,", "agents: panel, budget: { tokens: 50000 },"),
    );
    project.run(["run", "a.cider"]).says("budget");
    assert!(bodies(&server).is_empty());
}

#[test]
fn incomplete_refused_and_failed_responses_are_told_apart() {
    let ended = |status: &str, field: &str, value: Value| {
        let mut response = completed(json!([said("Answer: 4")]));
        response["status"] = json!(status);
        response[field] = value;
        response
    };
    let incomplete =
        |reason: &str| ended("incomplete", "incomplete_details", json!({"reason": reason}));
    let declined = json!([{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]);
    let cases = [
        (incomplete("max_output_tokens"), Ok("length")),
        (incomplete("content_filter"), Ok("refusal")),
        (completed(declined), Ok("refusal")),
        (incomplete("reasoning_deadline_exceeded"), Err("reasoning_deadline_exceeded")),
        (ended("incomplete", "incomplete_details", Value::Null), Err("`incomplete`")),
        (
            ended("failed", "error", json!({"code": "server_error", "message": "It broke."})),
            Err("It broke."),
        ),
    ];
    for (response, expected) in cases {
        for settings in ["retries: 0", "retries: 0, max_tokens: 3000"] {
            let sent = response.clone();
            let server = Server::start(move |request| as_asked(request, sent.clone()));
            let project = project(&server, settings, "");
            let run = project.run(["run", "a.cider"]);
            match expected {
                Ok(finish) => assert_eq!(message(&project)["finish"], finish, "{response}"),
                Err(words) => drop(run.exits(3).says(words)),
            }
        }
    }
}

#[test]
fn a_batch_names_the_route_of_its_calls() {
    let uploaded = Mutex::new(Value::Null);
    let server = Server::start(move |request| {
        let mut line = uploaded.lock().unwrap();
        match request.path.as_str() {
            "/v1/files" => {
                *line =
                    request.body.lines().find_map(|line| serde_json::from_str(line).ok()).unwrap();
                assert_eq!(line["url"], "/v1/responses");
                ok(json!({"id": "in"}))
            }
            "/v1/batches" if request.json()["endpoint"] == "/v1/responses" => {
                ok(json!({"id": "b"}))
            }
            "/v1/batches/b" => ok(json!({"status": "completed", "output_file_id": "out"})),
            "/v1/files/out/content" => ok(json!({"custom_id": line["custom_id"],
                "response": {"status_code": 200, "body": conversation(&line["body"])}})),
            _ => refusal(404, "no such route"),
        }
    });
    let project = project(&server, "", CALCULATOR);
    project.run(["run", "a.cider", "--batch"]).succeeds();
    assert_eq!(message(&project)["answer"], "42");
    assert!(bodies(&server).is_empty());
}

/// Answers through either API.
fn speaking_both() -> Server {
    Server::start(|request| match request.path.as_str() {
        "/v1/responses" => ok(conversation(&request.json())),
        _ if request.body.contains(r#""role":"tool""#) => reply("Answer: 42"),
        _ => tools::calling("calculator", &json!({"expression": "6 * 7"}), 1),
    })
}

/// A model whose replies are cached as those of OpenAI's own host.
fn as_openai(server: &Server, api: &str) -> String {
    let renamed = "extra: { max_tokens: none, max_completion_tokens: 2048 }";
    let extra = if api == "chat" { renamed } else { "" };
    let url = &server.url;
    format!(r#"openai("m", url: "{url}", id: "https://api.openai.com/v1", api: "{api}", {extra})"#)
}

#[test]
fn it_is_the_default_only_for_tools_on_openais_own_host() {
    let server = speaking_both();
    for (cached_by, agent, model, is_found) in [
        ("responses", CALCULATOR, r#"openai("m")"#, true),
        ("responses", "", r#"openai("m")"#, false),
        ("chat", "", r#"openai("m")"#, true),
        ("chat", CALCULATOR, r#"openai("m")"#, false),
        ("chat", CALCULATOR, r#"openai("m", api: "chat")"#, true),
    ] {
        let mock = as_openai(&server, cached_by);
        let project = tools::project(&mock, agent);
        project.run(["run", "a.cider"]).succeeds();
        project.write("a.cider", project.read("a.cider").replace(&mock, model));
        let offline = project.run(["run", "a.cider", "--offline", "--out", "again"]);
        if is_found {
            offline.succeeds()
        } else {
            offline.fails_with("not in the cache")
        };
    }
}

#[test]
fn a_run_that_used_tools_through_the_chat_api_keeps_its_replies() {
    let server = speaking_both();
    let mock = as_openai(&server, "chat");
    let project = tools::project(&mock, CALCULATOR);
    project.run(["run", "a.cider"]).succeeds();
    project.edit_input("runs/main", "a.cider", |source| source.replace(&mock, r#"openai("m")"#));
    project.run(["regrade", "runs/main", "--offline", "--out", "again"]).succeeds();
    assert_eq!(project.jsonl("again/predictions.jsonl")[0]["prediction"], "42");
}

#[test]
fn a_server_that_wants_it_for_tools_gets_advice_that_works() {
    let server = Server::start(|request| match request.path.as_str() {
        "/v1/responses" => ok(conversation(&request.json())),
        _ => refusal(400, "Tools cannot go with reasoning_effort here: use /v1/responses."),
    });
    let by_chat = tools::project(&format!(r#"openai("m", url: "{}")"#, server.url), CALCULATOR);
    by_chat.run(["run", "a.cider"]).fails_with(r#"give the model `api: "responses"`"#);
    project(&server, "", CALCULATOR).run(["run", "a.cider"]).succeeds();
}
