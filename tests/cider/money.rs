//! What is billed is counted, and what is no answer is not kept as one.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::project::{Output, Project};
use crate::server::{Server, ok, project, refusal, tasks};

const PRICE: &str = "price: { input: 1000000, output: 2000000, cached_input: 100000 }";

fn spent(project: &Project, field: &str) -> f64 {
    let lines = project.jsonl("runs/main/ledger.jsonl");
    lines.iter().filter_map(|line| line[field].as_f64()).sum()
}

fn chat(usage: Value) -> Value {
    json!({"choices": [{"message": {"content": "Answer: A"}, "finish_reason": "stop"}], "usage": usage})
}

#[test]
fn each_way_of_stating_usage_gives_the_whole_cost() {
    let routed = |fields: Value| {
        let mut body = chat(json!({"prompt_tokens": 10, "completion_tokens": 5}));
        body["usage"].as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        body
    };
    let upstream = json!({"upstream_inference_cost": 3});
    let cases = [
        ("openai", routed(json!({"total_tokens": 115})), 220.0),
        ("openai", routed(json!({"completion_tokens_details": {"reasoning_tokens": 100}})), 220.0),
        (
            "openai",
            routed(
                json!({"total_tokens": 15, "completion_tokens_details": {"reasoning_tokens": 4}}),
            ),
            20.0,
        ),
        ("openai", routed(json!({"prompt_tokens_details": {"cached_tokens": 10}})), 11.0),
        ("openai", routed(json!({"prompt_tokens_details": {"cache_write_tokens": 8}})), 22.0),
        ("openai", routed(json!({"prompt_cache_hit_tokens": 10})), 11.0),
        ("openai", routed(json!({"reasoning_tokens": 100})), 220.0),
        ("openai", chat(json!({"prompt_tokens": 10.0, "completion_tokens": "5"})), 20.0),
        ("openai", chat(json!({"input_tokens": 10, "output_tokens": 5})), 20.0),
        ("openai", chat(json!({"total_tokens": 15, "completion_tokens": 5})), 20.0),
        ("openrouter", routed(json!({"cost": "30"})), 30.0),
        (
            "gemini",
            json!({"candidates": [{"content": {"parts": [{"text": "Answer: A"}]}, "finishReason": "STOP"}], "usageMetadata":
                {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 115}}),
            220.0,
        ),
        (
            "openrouter",
            routed(json!({"cost": 0.5, "is_byok": true, "cost_details": upstream})),
            3.5,
        ),
        ("openrouter", routed(json!({"cost": 3, "is_byok": false, "cost_details": upstream})), 3.0),
        ("openrouter", routed(json!({"cost": 0, "is_byok": true})), 20.0),
        (
            "anthropic",
            json!({"content": [{"type": "text", "text": "Answer: A"}], "stop_reason": "end_turn", "usage": {"input_tokens": 1,
                "cache_read_input_tokens": 10, "cache_creation_input_tokens": 8, "output_tokens": 5}}),
            22.0,
        ),
    ];
    for (provider, body, usd) in cases {
        let sent = body.clone();
        let server = Server::start(move |_| ok(sent.clone()));
        let project = project(&server, &format!(r#"{provider}("m", url: "URL", {PRICE})"#), 1, "");
        project.run(["run", "a.cider"]).succeeds();
        assert_eq!(spent(&project, "usd"), 6.0 * usd, "{body}");
        assert_eq!(project.predictions_of("runs/main", "debate")[0]["cost"]["usd"], 6.0 * usd);
    }
}

fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// A run of one task on a model that streams, whose server always sends this.
fn always(provider: &str, status: u16, body: String) -> Project {
    let server = Server::start(move |_| Some((status, body.clone())));
    let model = format!(r#"{provider}("m", url: "URL", max_tokens: 3000, retries: 0)"#);
    let project = project(&server, &model, 1, "");
    project.run(["run", "a.cider"]);
    project
}

fn first_message(project: &Project) -> Value {
    project.jsonl("runs/main/predictions.jsonl")[0]["transcript"][0].clone()
}

#[test]
fn output_is_counted_wherever_a_stream_states_it_and_else_in_full() {
    let usage = json!({"prompt_tokens": 700, "completion_tokens": 900});
    let piece = json!({"choices": [{"delta": {"content": "Answer: A"}}]});
    let (stop, zeros) =
        (json!([{"finish_reason": "stop"}]), json!({"prompt_tokens": 0, "completion_tokens": 0}));
    let cases = [
        (vec![json!({"choices": stop, "x_groq": {"usage": usage}})], 900),
        (vec![json!({"choices": [{"finish_reason": "stop", "usage": usage}]})], 900),
        (vec![json!({"choices": stop, "usage": usage}), json!({"usage": zeros})], 900),
        (vec![json!({"choices": [{"finish_reason": "length"}]})], 3000),
        (vec![json!({"error": {"code": "content_filter"}})], 3000),
    ];
    for (end, tokens) in cases {
        let body = events(std::slice::from_ref(&piece)) + &events(&end);
        let project = always("openai", 200, body);
        assert_eq!(first_message(&project)["output_tokens"], tokens, "{end:?}");
    }
    let body = events(&[
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 700}}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"},
            "usage": {"input_tokens": 0, "output_tokens": 900}}),
    ]);
    assert_eq!(first_message(&always("anthropic", 200, body))["input_tokens"], 700);
}

#[test]
fn an_error_of_any_shape_within_a_stream_is_no_answer() {
    let piece = events(&[json!({"choices": [{"delta": {"content": "Answer: A. But"}}]})]);
    for error in [
        r#"data: {"object": "error", "message": "engine dead", "code": 500}"#,
        "event: error\ndata: {\"message\": \"engine dead\"}",
        r#"error: {"message": "engine dead", "code": 500}"#,
    ] {
        let project = always("openai", 200, format!("{piece}{error}\n\ndata: [DONE]\n\n"));
        let record = project.jsonl("runs/main/predictions.jsonl").remove(0);
        assert!(record["error"].to_string().contains("engine dead"), "{error}: {record}");
        assert!(spent(&project, "tokens") > 3000.0);
    }
}

#[test]
fn filters_and_limits_are_known_in_other_words() {
    let ended = |word| json!({"choices": [{"message": {"content": "No."}, "finish_reason": word}]});
    let said = |words| json!({"error": {"message": words}});
    for (status, body, finish) in [
        (200, ended("content_filtered"), "refusal"),
        (200, ended("guardrail_intervened"), "refusal"),
        (200, ended("max_output_tokens"), "length"),
        (400, said("Invalid prompt: your prompt was flagged"), "refusal"),
        (400, said("Output blocked by content filtering policy"), "refusal"),
    ] {
        let project = always("openai", status, body.to_string());
        assert_eq!(first_message(&project)["finish"], finish, "{body}");
    }
    let server = Server::start(move |_| Some((403, said("This account is flagged").to_string())));
    let project = project(&server, r#"openai("m", url: "URL")"#, 1, "");
    project.run(["run", "a.cider"]).fails_with("account is flagged");
}

#[test]
fn a_charge_above_the_stated_price_still_stops_at_the_budget() {
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5, "cost": 0, "is_byok": true,
        "cost_details": {"upstream_inference_cost": 0.03}});
    let server = Server::start(move |_| ok(chat(usage.clone())));
    let model = r#"openrouter("m", url: "URL", concurrency: 1, price: { input: 1, output: 1 })"#;
    project(&server, model, 20, "budget: { usd: 0.1 }")
        .run(["run", "a.cider"])
        .exits(3)
        .says("budget");
    assert_eq!(server.count(), 3);
}

#[test]
fn attempts_that_time_out_are_in_the_ledger_and_the_budget() {
    let server = Server::start(|_| None);
    let model = r#"openai("m", url: "URL", timeout: 0.3, max_tokens: 100)"#;
    let project = project(&server, model, 1, "budget: { calls: 4 }");
    project.run(["run", "a.cider"]).exits(3).says("4 attempts gave no reply but may be billed");
    assert!(server.count() <= 4 && spent(&project, "tokens") > 400.0);
}

#[test]
fn calls_in_flight_at_ctrl_c_are_in_the_ledger_and_the_budget() {
    let server = Server::start(|request| request.answer().filter(|_| request.number < 2));
    let model = r#"openai("m", url: "URL", max_tokens: 10000, concurrency: 3)"#;
    let project = project(&server, model, 8, "budget: { tokens: 40000 }");
    server.interrupt_at(5, project.command(["run", "a.cider"]));
    assert_eq!(spent(&project, "calls"), 5.0);
    assert!((30_000.0..33_000.0).contains(&spent(&project, "tokens")));

    project.run(["run", "a.cider"]).exits(3).says("the budget was reached");
    assert_eq!(server.count(), 5);
}

#[test]
fn direct_calls_of_a_batch_run_are_counted_at_ctrl_c() {
    let server = Server::start(|_| None);
    let project = project(&server, r#"gemini("m", url: "URL")"#, 1, "");
    server.interrupt_at(3, project.command(["run", "a.cider", "--batch"]));
    assert_eq!(spent(&project, "calls"), 3.0);
}

#[test]
fn one_refused_request_does_not_hide_those_in_flight() {
    for status in [429, 500] {
        let server =
            Server::start(move |request| refusal(status, "busy").filter(|_| request.number == 0));
        let project = project(&server, r#"openai("m", url: "URL")"#, 1, "");
        server.interrupt_at(4, project.command(["run", "a.cider"]));
        assert_eq!(spent(&project, "calls"), 3.0, "{status}");
    }
}

#[test]
fn a_wrong_key_costs_nothing() {
    let server = Server::start(|request| refusal(401, "no").filter(|_| request.number == 2));
    let project = project(&server, r#"openai("m", url: "URL")"#, 1, "");
    project.run(["run", "a.cider"]).exits(1);
    assert_eq!((server.count(), spent(&project, "tokens")), (3, 0.0));
}

#[test]
fn first_calls_that_another_models_fault_cuts_short_are_counted() {
    let slow = Arc::new(Server::start(|_| None));
    let watched = slow.clone();
    let refusing = Server::start(move |_| {
        watched.wait_for(1);
        refusal(401, "no")
    });
    let source = format!(
        r#"use std.baselines {{ majority_vote }}
agents panel {{
  one {{ model: openai("m", url: "{}", max_tokens: 900) }}
  other {{ model: openai("m", url: "{}") }}
}}
experiment main {{ data: load("tasks.jsonl"), agents: panel, methods: [majority_vote] }}
"#,
        slow.url, refusing.url
    );
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1));
    project.run(["run", "a.cider"]).exits(1).says("1 attempt gave no reply but may be billed");
    assert!(spent(&project, "tokens") > 900.0);
}

#[test]
fn a_servers_fault_is_paid_for_but_never_cached() {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 5});
    let ended = |text, ending: Value| json!({"choices": [{"message": {"content": text}, "finish_reason": ending}], "usage": usage});
    let faults = [
        ("openai", ended("Answer: Z", json!("abort"))),
        ("openai", ended("Answer: Z", json!("insufficient_system_resource"))),
        ("openrouter", ended("", Value::Null)),
        (
            "gemini",
            json!({"candidates": [{"finishReason": "OTHER"}], "usageMetadata": {"promptTokenCount": 1005}}),
        ),
    ];
    for (provider, fault) in faults {
        let server = Server::start(move |request| match request.repeats {
            0 => ok(fault.clone()),
            _ => request.answer(),
        });
        let project = project(&server, &format!(r#"{provider}("m", url: "URL")"#), 1, "");
        project.run(["run", "a.cider"]).succeeds();
        assert_eq!(spent(&project, "tokens"), 6.0 * 1020.0);
        let record = &project.predictions_of("runs/main", "debate")[0];
        assert!(
            record["transcript"]
                .as_array()
                .unwrap()
                .iter()
                .all(|message| message["confidence"] == 0.8)
        );
    }
}

#[test]
fn a_content_filter_and_a_broken_off_loop_are_replies() {
    let filtered =
        json!({"error": {"code": "content_filter", "message": "The response was filtered."}});
    let looped = json!({"model": "m", "message": {"content": "no no no"}, "done": false});
    for (provider, status, body, finish) in
        [("openai", 400, filtered, "refusal"), ("ollama", 200, looped, "length")]
    {
        let server = Server::start(move |_| Some((status, body.to_string())));
        let project = project(&server, &format!(r#"{provider}("m", url: "URL")"#), 1, "");
        project.run(["run", "a.cider"]).succeeds();
        project.run(["run", "a.cider", "--offline", "--out", "again"]).succeeds();
        assert_eq!(project.jsonl("again/predictions.jsonl")[0]["transcript"][0]["finish"], finish);
    }
}

#[test]
fn a_damaged_ledger_does_not_renew_a_budget() {
    let server = Server::answering();
    let project = project(&server, r#"openai("m", url: "URL")"#, 5, "budget: { calls: 10 }");
    project.run(["run", "a.cider"]).exits(3);
    let ledger = project.read("runs/main/ledger.jsonl");
    project.write("runs/main/ledger.jsonl", &ledger[..ledger.len() - 9]);
    project.run(["run", "a.cider"]).exits(3);
    project.write("runs/main/ledger.jsonl", ledger.replace("calls", "c?lls"));
    project.run(["run", "a.cider"]).fails_with("line 2 of the ledger");
    assert_eq!(server.count(), 10);
}

#[test]
fn a_read_only_cache_serves_an_offline_run() {
    let server = Server::answering();
    let project = project(&server, r#"openai("m", url: "URL")"#, 2, "");
    project.run(["run", "a.cider"]).succeeds();
    let set_mode = |name, mode| {
        std::fs::set_permissions(project.path(name), PermissionsExt::from_mode(mode)).unwrap()
    };
    // Root may write anything, so it runs a copy of the program as nobody.
    std::fs::copy(env!("CARGO_BIN_EXE_cider"), project.path("cider")).unwrap();
    let run = |arguments: &[&str]| {
        let mut command = std::process::Command::new(project.path("cider"));
        command.args(arguments).current_dir(project.path("")).env_clear();
        if project.path("cider").metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        Output::from(command.output().unwrap())
    };
    set_mode("", 0o777);
    set_mode(".cider-cache", 0o555);
    set_mode(".cider-cache/calls.sqlite", 0o444);
    run(&["run", "a.cider", "--out", "again", "--offline"]).succeeds();
    run(&["run", "a.cider", "--out", "online"]).fails_with("read-only");
    set_mode(".cider-cache", 0o755);
    assert_eq!(
        project.read("again/predictions.jsonl"),
        project.read("runs/main/predictions.jsonl")
    );
}

/// The tokens and the dollars that `plan` says are left to pay.
fn left_to_pay(project: &Project, options: &[&str]) -> [f64; 2] {
    let command = [&["plan", "a.cider", "--format", "json"], options].concat();
    let plan = project.run(command).succeeds().json();
    ["tokens", "usd"].map(|field| plan[field].as_f64().unwrap())
}

#[test]
fn a_plan_takes_off_shared_and_cached_calls_at_their_own_cost() {
    let server = Server::answering();
    let model = r#"openai("m", url: "URL/v1", max_tokens: 600, price: { input: 1, output: 2 })"#;
    let project = project(&server, model, 5, "");
    let vote = left_to_pay(&project, &["--method", "majority_vote"]);
    let debate = left_to_pay(&project, &["--method", "debate"]);
    let assert_near = |planned: [f64; 2], expected: [f64; 2]| {
        for (planned, expected) in planned.into_iter().zip(expected) {
            assert!((0.999..1.03).contains(&(planned / expected)), "{planned} for {expected}");
        }
    };

    // The vote is the debate's first round, whose prompts are far shorter than those of its second.
    assert_near(left_to_pay(&project, &[]), debate);
    project.run(["run", "a.cider", "--method", "majority_vote", "--out", "vote"]).succeeds();
    assert_near(left_to_pay(&project, &[]), [debate[0] - vote[0], debate[1] - vote[1]]);
}

#[test]
fn the_cached_calls_of_a_cheap_model_do_not_lower_the_plan_for_an_expensive_one() {
    let server = Server::answering();
    let cheap = r#"openai("m", url: "URL/v1", price: { input: 0.01, output: 0.01 })"#;
    let project = project(&server, cheap, 5, "");
    project.run(["run", "a.cider"]).succeeds();
    let expensive = format!(
        r#"agents best {{ expert {{ model: openai("big", url: "{}/v1", price: {{ input: 50, output: 50 }}) }} }}"#,
        server.url
    );
    let source =
        project.read("a.cider").replace("debate]", "debate, majority_vote on best as expert]");
    project.write("a.cider", source + &expensive);
    assert_eq!(left_to_pay(&project, &[]), left_to_pay(&project, &["--method", "expert"]));
}
