//! Tools, through each provider's function calling.

use serde_json::{Value, json};

use crate::project::{Project, repository};
use crate::server::{Request, Response, Server, ok, reply};

pub fn project(model: &str, settings: &str) -> Project {
    let source = format!(
        r#"cider 2
use std.baselines {{ single_agent }}
agents panel {{ solver {{ model: {model}, {settings} }} }}
experiment main {{ data: load("tasks.jsonl"), agents: panel, methods: [single_agent] }}
"#
    );
    let task = json!({ "id": "q", "question": "What is 6 times 7?", "answer": "42" });
    let keys = ["OPENROUTER_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"];
    let project = keys.iter().fold(Project::new(), |project, name| project.env(name, "k"));
    project.file("a.cider", source).file("tasks.jsonl", task.to_string())
}

/// A reply that calls a function `times` times, in the shapes of all providers at once.
pub fn calling(name: &str, arguments: &Value, times: usize) -> Response {
    let each = |call: Value| vec![call; times];
    let blocks = each(json!({"type": "tool_use", "id": "c1", "name": name, "input": arguments}));
    let thinking = vec![json!({"type": "thinking", "thinking": "Hm.", "signature": "SIGNED"})];
    ok(json!({
        "choices": [{"finish_reason": "tool_calls", "message": {"content": null, "reasoning_content": "SIGNED", "tool_calls":
            each(json!({"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments.to_string()}}))}}],
        "content": ([thinking, blocks].concat()), "stop_reason": "tool_use",
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "input_tokens": 10, "output_tokens": 5},
        "message": {"content": "", "tool_calls": each(json!({"function": {"name": name, "arguments": arguments}}))},
        "done": true, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5,
        "candidates": [{"finishReason": "STOP", "content": {"parts":
            each(json!({"functionCall": {"name": name, "args": arguments}, "thoughtSignature": "SIGNED"}))}}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
    }))
}

/// Calls one function, and then answers.
pub fn calling_once(name: &'static str, arguments: Value) -> Server {
    Server::start(move |request| {
        let has_result = [r#""role":"tool""#, "tool_result", "functionResponse"]
            .iter()
            .any(|mark| request.body.contains(mark));
        if has_result { reply("Answer: 42") } else { calling(name, &arguments, 1) }
    })
}

pub fn message(project: &Project) -> Value {
    project.jsonl("runs/main/predictions.jsonl")[0]["transcript"][0].take()
}

#[test]
fn each_provider_is_offered_the_tool_and_given_its_result() {
    let shapes = [
        ("openai", "/tools/0/function/name", "/messages/2/content", "/messages/2/tool_call_id"),
        (
            "openrouter",
            "/tools/0/function/name",
            "/messages/2/content",
            "/messages/1/reasoning_content",
        ),
        ("ollama", "/tools/0/function/name", "/messages/2/content", "/messages/2/tool_name"),
        (
            "anthropic",
            "/tools/0/name",
            "/messages/2/content/0/content",
            "/messages/1/content/0/signature",
        ),
        (
            "gemini",
            "/tools/0/functionDeclarations/0/name",
            "/contents/2/parts/0/functionResponse/response/output",
            "/contents/1/parts/0/thoughtSignature",
        ),
    ];
    for (provider, offered, result, echoed) in shapes {
        let arguments = json!({ "expression": "6 * 7" });
        let server = calling_once("calculator", arguments.clone());
        let project =
            project(&format!(r#"{provider}("m", url: "{}")"#, server.url), "tools: [calculator()]");
        project.run(["run", "a.cider"]).succeeds();
        let bodies: Vec<_> = server
            .requests()
            .iter()
            .filter(|request| !request.body.is_empty())
            .map(Request::json)
            .collect();
        assert_eq!(bodies[0].pointer(offered), Some(&json!("calculator")), "{provider}");
        assert_eq!(bodies[1].pointer(result), Some(&json!("42")), "{provider}");
        assert!(bodies[1].pointer(echoed).is_some_and(Value::is_string), "{provider}");
        let used = json!([{ "name": "calculator", "arguments": arguments, "result": "42" }]);
        assert_eq!(message(&project)["tool_calls"], used, "{provider}");
        let cost = &project.jsonl("runs/main/predictions.jsonl")[0]["cost"];
        assert_eq!((&cost["calls"], &cost["input_tokens"]), (&json!(2), &json!(20)), "{provider}");
        project
            .run(["explain", "runs/main", "--task", "q", "--method", "single_agent"])
            .succeeds()
            .prints("tool round 1: calculator(");
    }
}

#[test]
fn a_model_that_never_stops_calling_is_held_to_the_plan() {
    let server = Server::start(|_| calling("calculator", &json!({ "expression": "1 + 1" }), 10));
    let project = project(
        &format!(r#"openai("m", url: "{}")"#, server.url),
        "tools: [calculator()], max_steps: 2",
    );
    project.run(["plan", "a.cider"]).succeeds().prints("In all: 3 calls");
    project.run(["run", "a.cider"]).succeeds();
    let choices: Vec<_> =
        server.requests().iter().map(|request| request.json()["tool_choice"].take()).collect();
    assert_eq!(choices, [Value::Null, Value::Null, json!("none")]);
    let used = message(&project)["tool_calls"].take();
    assert_eq!(used.as_array().unwrap().iter().filter(|call| call["result"] == "2").count(), 16);
}

#[test]
fn calls_are_put_together_from_a_stream() {
    let openai = [
        json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "calculator", "arguments": "{\"expre"}}]}}]}),
        json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "ssion\": \"6*7\"}"}}]}, "finish_reason": "tool_calls"}]}),
    ];
    let piece = |text: &str| json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": text}});
    let anthropic = [
        json!({"type": "message_start", "message": {}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "c1", "name": "calculator", "input": {}}}),
        piece("{\"expre"),
        piece("ssion\": \"6*7\"}"),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ];
    for (provider, events) in [("openai", &openai[..]), ("anthropic", &anthropic[..])] {
        let stream: String = events.iter().map(|event| format!("data: {event}\n\n")).collect();
        let server = Server::start(move |request| {
            if request.number == 0 { Some((200, stream.clone())) } else { reply("Answer: 42") }
        });
        let project = project(
            &format!(r#"{provider}("m", url: "{}", max_tokens: 9000)"#, server.url),
            "tools: [calculator()]",
        );
        project.run(["run", "a.cider"]).succeeds();
        assert_eq!(message(&project)["tool_calls"][0]["result"], "42", "{provider}");
    }
}

#[test]
#[ignore = "needs Python's mcp package"]
fn an_mcp_server_lends_its_tools_and_is_not_needed_for_a_replay() {
    let python = std::env::var("CIDER_TEST_PYTHON").expect("`.ci/clients` sets CIDER_TEST_PYTHON");
    let server = Server::start(|request| match request.number {
        0 => calling("multiply", &json!({ "a": 6, "b": 7 }), 1),
        1 => calling("multiply", &json!({ "a": "six" }), 1),
        _ => reply("Answer: 42"),
    });
    let tools = format!(r#"tools: [mcp(["{python}", "server.py"])]"#);
    let project = project(&format!(r#"openai("m", url: "{}")"#, server.url), &tools)
        .file("server.py", std::fs::read(repository("tests/clients/mcp_server.py")).unwrap());
    project.run(["run", "a.cider"]).fails_with("--allow-commands");
    project.run(["run", "a.cider", "--allow-commands"]).succeeds();
    let offered = &server.requests()[0].json()["tools"][0]["function"];
    assert_eq!(
        (&offered["name"], &offered["parameters"]["required"]),
        (&json!("multiply"), &json!(["a", "b"]))
    );
    let used = message(&project)["tool_calls"].take();
    assert_eq!(used[0]["result"], "42");
    assert!(used[1]["result"].as_str().unwrap().starts_with("error: "), "{used}");
    let predictions = project.read("runs/main/predictions.jsonl");
    project.run(["run", "a.cider"]).succeeds();
    assert_eq!(project.read("runs/main/predictions.jsonl"), predictions);
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds();
}

#[test]
fn the_plan_counts_the_results_that_a_template_shows() {
    let planned_tokens = |shown: &str| {
        let source = format!(
            r#"cider 2
use std.prompts {{ answer }}
use std.rules {{ majority }}
model llm = ollama("m", max_tokens: 100)
agents workers {{ worker {{ model: llm, tools: [calculator()], max_steps: 2 }} }}
agents readers {{ reader {{ model: llm }} }}
prompt review """{{% for m in seen %}}{{% for c in m.tool_calls %}}{{{{ c.{shown} }}}}{{% endfor %}}{{% endfor %}}"""
method checked {{
  let work = ask agents with answer
  decide majority(ask readers with review seeing work)
}}
experiment main {{ data: load("tasks.jsonl"), agents: workers, methods: [checked] }}
"#
        );
        let project =
            Project::new().file("a.cider", source).file("tasks.jsonl", crate::server::tasks(1));
        let plan = project.run(["plan", "a.cider"]).succeeds().stdout.clone();
        let figure = plan.split("In all: 4 calls, about ").nth(1).unwrap().split(' ').next();
        figure.unwrap().parse::<u64>().unwrap()
    };
    // Two rounds of eight results of 2,000 tokens.
    assert!(planned_tokens("result") >= planned_tokens("name") + 32_000);
}
