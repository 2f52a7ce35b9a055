//! How replies end: whole, cut off, refused, or in a way that nobody knows.

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Server, ok, project};
use crate::tools::{self, message};

const APIS: [&str; 6] = ["openai", "responses", "openrouter", "anthropic", "gemini", "ollama"];
/// Cut from "Answer: 1250".
const TEXT: &str = "Answer: 12";

/// The response of each API that ends for `reason`, after so many tokens.
fn response(api: &str, reason: &Value, tokens: u64) -> Value {
    let usage = json!({"input_tokens": 10, "output_tokens": tokens});
    match api {
        "responses" => json!({"status": reason, "usage": usage,
            "output": [{"type": "message", "content": [{"type": "output_text", "text": TEXT}]}]}),
        "anthropic" => {
            json!({"content": [{"type": "text", "text": TEXT}], "stop_reason": reason, "usage": usage})
        }
        "gemini" => {
            json!({"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": tokens},
            "candidates": [{"content": {"parts": [{"text": TEXT}]}, "finishReason": reason}]})
        }
        "ollama" => json!({"message": {"content": TEXT}, "done": true, "done_reason": reason,
            "prompt_eval_count": 10, "eval_count": tokens}),
        _ => {
            json!({"choices": [{"message": {"content": TEXT}, "finish_reason": reason}], "usage": usage})
        }
    }
}

/// The same as a stream.
fn stream(api: &str, reason: &Value, tokens: u64) -> String {
    let whole = response(api, reason, tokens);
    let events = match api {
        "responses" => vec![json!({"type": "response.completed", "response": whole})],
        "anthropic" => vec![
            json!({"type": "message_start", "message": {}}),
            json!({"type": "content_block_start", "index": 0, "content_block": whole["content"][0]}),
            json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": whole["usage"]}),
        ],
        "gemini" | "ollama" => vec![whole],
        _ => vec![
            json!({"choices": [{"delta": {"content": TEXT}, "finish_reason": reason}], "usage": whole["usage"]}),
        ],
    };
    events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>() + "data: [DONE]\n\n"
}

/// One call, with a limit of 3,000 tokens.
fn asking(api: &str, server: &Server) -> Project {
    let (provider, setting) =
        if api == "responses" { ("openai", r#"api: "responses","#) } else { (api, "") };
    let url = &server.url;
    tools::project(
        &format!(r#"{provider}("m", url: "{url}", {setting} max_tokens: 3000, retries: 0)"#),
        "",
    )
}

#[test]
fn an_unknown_ending_is_no_reply_and_is_not_cached() {
    for api in APIS {
        for (reason, tokens) in [(Value::Null, 0), (json!("NEW_REASON"), 5)] {
            let bodies = [response(api, &reason, tokens).to_string(), stream(api, &reason, tokens)];
            for body in bodies {
                let sent = body.clone();
                let server = Server::start(move |_| Some((200, sent.clone())));
                let project = asking(api, &server);
                for _ in 0..2 {
                    project.run(["run", "a.cider"]).exits(3);
                }
                let requests = server.requests();
                let calls = requests.iter().filter(|request| request.body.contains("6 times 7"));
                assert_eq!(calls.count(), 2, "{body}");
            }
        }
    }
}

#[test]
fn an_unknown_ending_at_the_limit_is_cut_off() {
    for api in APIS {
        let unknown = json!("NEW_REASON");
        for body in [response(api, &Value::Null, 3000).to_string(), stream(api, &unknown, 3000)] {
            let server = Server::start(move |_| Some((200, body.clone())));
            let project = asking(api, &server);
            project.run(["run", "a.cider"]).succeeds();
            assert_eq!(message(&project)["finish"], "length", "{api}");
            assert_eq!(message(&project)["answer"], Value::Null, "{api}");
        }
    }
}

#[test]
fn each_known_ending_has_its_meaning() {
    let mut routed = response("openrouter", &json!("stop"), 5);
    routed["choices"][0]["native_finish_reason"] = json!("CONTINUATION");
    for (api, body, finish) in [
        ("gemini", response("gemini", &json!("CONTINUATION"), 5), "length"),
        ("gemini", response("gemini", &json!("MODEL_ARMOR"), 5), "refusal"),
        ("openrouter", routed, "length"),
        ("openai", response("openai", &json!("stop"), 3000), "stop"),
        ("openai", response("openai", &Value::Null, 2999), "stop"),
        ("responses", response("responses", &json!("completed"), 5), "stop"),
        ("responses", response("responses", &json!("completed"), 3000), "length"),
    ] {
        let sent = body.clone();
        let server = Server::start(move |_| ok(sent.clone()));
        let project = asking(api, &server);
        project.run(["run", "a.cider"]).succeeds();
        assert_eq!(message(&project)["finish"], finish, "{body}");
    }
}

#[test]
fn a_cut_off_reply_that_a_cache_holds_as_whole_is_read_as_cut_off() {
    for (tokens, finish) in [(3000, "length"), (2999, "stop")] {
        let server = Server::start(move |_| ok(response("openai", &json!("stop"), tokens)));
        let project = asking("openai", &server);
        project.run(["run", "a.cider", "--out", "first"]).succeeds();
        let cache = rusqlite::Connection::open(project.path(".cider-cache/calls.sqlite")).unwrap();
        let forget = "UPDATE replies SET reply = json_remove(reply, '$.finish_reason')";
        assert_eq!(cache.execute(forget, []), Ok(1));
        project.run(["run", "a.cider", "--offline"]).succeeds();
        assert_eq!(message(&project)["finish"], finish);
    }
}

#[test]
fn a_blocked_prompt_is_a_refusal_that_is_asked_once() {
    for code in ["invalid_prompt", "bio_policy", "cyber_policy"] {
        let error = json!({"code": code, "message": "Access is limited."});
        let failed = json!({"status": "failed", "output": [], "error": error});
        for (api, status, body) in
            [("openai", 400, json!({"error": error})), ("responses", 200, failed)]
        {
            let server = Server::start(move |_| Some((status, body.to_string())));
            let project = asking(api, &server);
            project.run(["run", "a.cider"]).succeeds();
            project.run(["run", "a.cider", "--offline", "--out", "again"]).succeeds();
            assert_eq!(message(&project)["finish"], "refusal");
            assert_eq!(message(&project)["refusal_reason"], format!("{code}; Access is limited."));
        }
    }
    let overflow =
        json!({"error": {"code": "invalid_prompt", "message": "Over the context length."}});
    let server = Server::start(move |_| Some((400, overflow.to_string())));
    asking("openai", &server).run(["run", "a.cider"]).exits(3).says("does not fit");
}

#[test]
fn anthropics_reason_for_a_refusal_is_kept_and_shown() {
    let details =
        json!({"type": "refusal", "category": "reasoning_extraction", "explanation": "Not that."});
    let plain = json!({"content": [], "stop_reason": "refusal", "stop_details": details});
    let events = json!([{"type": "message_start", "message": {}}, {"type": "message_delta", "delta": plain}]);
    for body in [plain, events] {
        let server = Server::start(move |_| ok(body.clone()));
        let project = asking("anthropic", &server);
        project.run(["run", "a.cider"]).succeeds();
        assert_eq!(message(&project)["refusal_reason"], "reasoning_extraction; Not that.");
        project
            .run(["explain", "runs/main", "--task", "q", "--method", "single_agent"])
            .prints("Not that.");
        project
            .run(["probe", "a.cider"])
            .fails_with("reasoning_extraction")
            .says("short explanation");
    }
}

#[test]
fn only_the_claude_models_that_would_refuse_are_not_asked_for_their_reasoning() {
    for (name, is_asked) in [("claude-sonnet-5-6", false), ("claude-sonnet-4-5", true), ("m", true)]
    {
        let server = Server::answering();
        let model = format!(r#"anthropic("{name}", url: "URL", replies: "json")"#);
        project(&server, &model, 1, "").run(["run", "a.cider"]).succeeds();
        for request in server.requests().iter().filter(|request| !request.body.is_empty()) {
            assert_eq!(request.body.contains("step by step"), is_asked, "{name}");
            assert_eq!(request.body.contains("a short explanation"), !is_asked, "{name}");
        }
    }
}
