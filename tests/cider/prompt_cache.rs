//! The shared opening of a task's prompts is marked for the provider's cache.

use serde_json::{Value, json};

use crate::clients::pytest;
use crate::project::Project;
use crate::server::{Request, Response, Server, ok, project, refusal};

const MARKS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];

#[test]
#[ignore = "needs the Python clients"]
fn bills_and_plans_agree_with_a_server_that_charges_as_providers_do() {
    pytest("billing", &[]);
}

fn long_project(server: &Server, model: &str, tasks: usize) -> Project {
    let task = |number| {
        let question = format!("Case {number}:{}", " wörd".repeat(1000));
        json!({"question": question, "choices": ["A", "y"], "answer": "A"}).to_string() + "\n"
    };
    project(server, model, 0, "").file("tasks.jsonl", (0..tasks).map(task).collect::<String>())
}

/// A reply in every dialect, which reports this use of the cache.
fn cached_reply(read: u64, written: u64) -> Response {
    let text = "Answer: A";
    ok(json!({
        "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        "content": [{"type": "text", "text": text}], "stop_reason": "end_turn",
        "output": [{"type": "message", "content": [{"text": text}]}], "status": "completed",
        "usage": {
            "input_tokens": 2000, "output_tokens": 5,
            "cache_read_input_tokens": read, "cache_creation_input_tokens": written,
            "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        },
    }))
}

fn is_marked(request: &Request) -> bool {
    MARKS.iter().any(|mark| request.body.contains(mark))
}

fn first_blocks(body: &Value) -> Vec<Value> {
    let messages = body.get("messages").unwrap_or(&body["input"]);
    messages[0]["content"].as_array().unwrap().clone()
}

#[test]
fn each_api_gets_its_own_marks_and_the_cache_key_stays() {
    let cases = [
        (r#"anthropic("m""#, "text", MARKS[0]),
        (r#"openrouter("anthropic/claude-opus-5""#, "text", MARKS[0]),
        (r#"openrouter("openai/gpt-5.6-terra""#, "text", MARKS[1]),
        (r#"openai("gpt-6.2-sol""#, "text", MARKS[1]),
        (r#"openai("gpt-6.2-sol", api: "responses""#, "input_text", MARKS[1]),
    ];
    for (model, block_type, mark) in cases {
        let server = Server::start(|_| cached_reply(1500, 0));
        let project = long_project(&server, &format!(r#"{model}, url: "URL")"#), 1);
        project.run(["run", "a.cider"]).succeeds();
        for body in server.requests().iter().map(Request::json) {
            let opening = &first_blocks(&body)[0];
            assert!(opening["text"].as_str().unwrap().ends_with("wörd\nA. A\nB. y"), "{model}");
            assert!(opening["type"] == block_type && opening[mark].is_object(), "{model}");
            assert_eq!(body["prompt_cache_options"]["mode"] == "explicit", mark == MARKS[1]);
        }
        let source = project.read("a.cider").replace("url:", "prompt_cache: false, url:");
        project.write("a.cider", source);
        project.run(["run", "a.cider", "--offline", "--out", "again"]).succeeds();
    }
}

#[test]
fn a_server_gets_only_the_fields_that_its_model_is_known_to_take() {
    let cases = [
        (r#"openai("llama""#, vec![]),
        (r#"openai("gpt-oss-120b""#, vec![]),
        (r#"openai("claude-opus-5""#, vec![]),
        (r#"openai("gpt-6.2-sol", prompt_cache: false"#, vec![]),
        (r#"openai("gpt-4o-mini""#, vec!["prompt_cache_key"]),
        (r#"openai("gpt-6.2-sol", extra: { prompt_cache_key: "k" }"#, vec!["prompt_cache_key"]),
        (
            r#"openai("my-deployment", prompt_cache: true"#,
            vec!["prompt_cache_key", "prompt_cache_options", MARKS[1]],
        ),
    ];
    for (model, expected) in cases {
        let server = Server::start(|_| cached_reply(1500, 0));
        let project = long_project(&server, &format!(r#"{model}, url: "URL")"#), 1);
        project.run(["run", "a.cider"]).succeeds();
        for request in server.requests() {
            let mut fields = vec!["prompt_cache_key", "prompt_cache_options", MARKS[0], MARKS[1]];
            fields.retain(|field| request.body.contains(field));
            assert_eq!(fields, expected, "{model}");
        }
    }
}

#[test]
fn a_server_that_refuses_the_fields_is_asked_without_them() {
    let server = Server::start(|request| {
        if request.body.contains("prompt_cache") {
            return refusal(400, "Unknown parameter: 'prompt_cache_options'.");
        }
        request.answer()
    });
    let project = long_project(&server, r#"openai("gpt-6.2-sol", url: "URL")"#, 2);
    project.run(["run", "a.cider"]).succeeds().says("12 calls made");
}

#[test]
fn marks_end_where_nothing_is_ever_read_or_written() {
    for written in [0, 1500] {
        let server = Server::start(move |_| cached_reply(0, written));
        let project = long_project(&server, r#"anthropic("m", url: "URL", concurrency: 2)"#, 20);
        project.run(["run", "a.cider"]).succeeds();
        let requests = server.requests();
        assert!(is_marked(&requests[0]));
        assert!(!requests[40..].iter().any(is_marked), "{written}");
    }
}

#[test]
fn another_call_writes_the_opening_if_the_first_fails() {
    let server = Server::start(|request| match request.number {
        0 => refusal(400, "no"),
        _ => cached_reply(1500, 0),
    });
    let project = long_project(&server, r#"anthropic("m", url: "URL")"#, 1);
    project.run(["run", "a.cider"]);
    assert!(server.count() >= 3 && server.requests()[..3].iter().all(is_marked));
}

#[test]
fn the_plan_says_what_a_price_lacks_and_counts_nothing_twice() {
    let server = Server::start(|_| cached_reply(1500, 0));
    let model = r#"anthropic("m", url: "URL", price: { input: 1000, output: 1 })"#;
    let project = long_project(&server, model, 2);
    project.run(["plan", "a.cider"]).prints("add `cached_input` to the `price` of `m`");
    let source = project.read("a.cider").replace("output: 1", "output: 1, cached_input: 100");
    project.write("a.cider", source);
    project.run(["plan", "a.cider"]).prints("The prompt cache should save about $");
    project.run(["run", "a.cider"]).succeeds();
    project.run(["plan", "a.cider"]).prints("The prompt cache saves nothing");
}
