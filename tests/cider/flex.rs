//! `tier: "flex"`: the cheaper, slower tier.

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Request, Response, Server, ok, project, refusal};

/// A reply of 10 + 5 tokens costs $20 at the standard tier.
const PRICE: &str = "price: { input: 1000000, output: 2000000, batch: 0.5 }";

fn flex_project(server: &Server, provider: &str, settings: &str, more_fields: &str) -> Project {
    let model = format!(r#"{provider}("m", url: "URL", tier: "flex", {PRICE}, {settings})"#);
    project(server, &model, 1, more_fields)
}

fn served_at(tier: Option<&str>, request: &Request) -> Response {
    let mut body: Value = serde_json::from_str(&request.answer()?.1).unwrap();
    body["output"] = json!([{"type": "message", "content": [{"text": "Answer: A"}]}]);
    body["status"] = json!("completed");
    body["service_tier"] = json!(tier);
    ok(body)
}

fn spent(project: &Project) -> f64 {
    let lines = project.jsonl("runs/main/ledger.jsonl");
    lines.iter().filter_map(|line| line["usd"].as_f64()).sum::<f64>().round()
}

#[test]
fn a_reply_is_billed_at_the_tier_that_served_it() {
    let cases = [
        ("openai", "", Some("flex"), 60.0),
        ("openai", r#"api: "responses""#, Some("flex"), 60.0),
        ("openrouter", "", Some("flex"), 60.0),
        ("gemini", "", None, 60.0),
        ("openai", "", Some("default"), 120.0),
        ("openrouter", "", None, 120.0),
    ];
    for (provider, settings, tier, usd) in cases {
        let server = Server::start(move |request| served_at(tier, request));
        let project = flex_project(&server, provider, settings, "");
        let summary = project.run(["run", "a.cider", "--format", "json"]).succeeds().json();
        assert_eq!([summary["usd"].as_f64().unwrap(), spent(&project)], [usd; 2], "{provider}");
        assert_eq!(summary.to_string().contains("count at the full price"), usd == 120.0);
        for request in server.requests() {
            assert_eq!(request.json()["service_tier"], "flex");
            assert_eq!(request.headers.contains_key("x-server-timeout"), provider == "gemini");
        }
    }
}

#[test]
fn refusals_are_waited_out_for_free_and_never_at_another_tier() {
    let in_stream = json!({"type": "error", "error": {"code": "flex_unavailable"}});
    let refusals = [
        refusal(429, "Resource unavailable"),
        refusal(408, "Request timeout"),
        refusal(503, "The system is at capacity"),
        Some((200, format!("data: {in_stream}\n\n"))),
    ];
    for refused in refusals {
        let server = Server::start(move |request| match request.repeats {
            0 => refused.clone(),
            _ => served_at(Some("flex"), request),
        });
        let project = flex_project(&server, "openai", "retries: 0, max_tokens: 3000", "");
        project.run(["run", "a.cider"]).succeeds().says("6 calls made");
        assert_eq!((server.count(), spent(&project)), (12, 60.0));
        assert!(server.requests().iter().all(|request| request.json()["service_tier"] == "flex"));
    }
}

#[test]
fn what_no_wait_can_mend_stops_the_run() {
    let cases = [
        (refusal(429, "Resource unavailable"), "the flex tier has had no capacity"),
        (refusal(400, "Invalid service_tier argument"), "remove `tier`"),
        (refusal(429, "insufficient_quota"), "no credit"),
    ];
    for (refused, message) in cases {
        let server = Server::start(move |_| refused.clone());
        let project = flex_project(&server, "openai", "patience: 0.2", "");
        project.run(["run", "a.cider"]).fails_with(message);
        assert_eq!(spent(&project), 0.0);
    }
}

#[test]
fn a_run_resumes_at_another_tier_and_its_rows_stay_comparable() {
    let server =
        Server::start(|request| served_at(request.json()["service_tier"].as_str(), request));
    let project = flex_project(&server, "openai", "", "budget: { calls: 3 }, metrics: [dollars]");
    project.write("a.cider", format!("use std.metrics {{ dollars }}\n{}", project.read("a.cider")));
    project.run(["run", "a.cider"]).exits(3);
    let source = project.read("a.cider").replace(r#"tier: "flex","#, "");
    project.write("a.cider", source.replace("calls: 3", "calls: 6"));
    project.run(["run", "a.cider"]).succeeds().says("3 calls made");
    assert_eq!(spent(&project), 3.0 * 10.0 + 3.0 * 20.0);
    let rows = project.csv("runs/main/aggregate_metrics.csv");
    let pooled = rows.iter().filter(|row| row["dataset"] == "all");
    let dollars: Vec<f64> = pooled.map(|row| row["dollars"].parse().unwrap()).collect();
    assert_eq!(dollars, [60.0, 120.0]);
    project.run(["pack", "runs/main", "--out", "a.ciderpack"]).succeeds();
    project.run(["verify", "a.ciderpack"]).succeeds();
}

#[test]
fn probe_and_ask_use_the_tier() {
    let server = Server::start(|request| served_at(Some("flex"), request));
    let project = flex_project(&server, "openai", "", "");
    project.run(["probe", "a.cider"]).succeeds().prints("service_tier").prints("$10.000000");
    project.run(["ask", "a.cider", "Why?", "--method", "debate"]).succeeds().prints("$60.000000");
}

#[test]
fn a_batch_asks_for_no_tier_and_no_cache_writes() {
    let server = Server::start(|request| match request.path.as_str() {
        "/v1/files" => refusal(401, "no"),
        _ => ok(json!({"data": []})),
    });
    let project = project(&server, r#"openai("gpt-6.2-sol", url: "URL", tier: "flex")"#, 1, "");
    project.run(["run", "a.cider", "--batch"]).exits(1);
    let upload = server.requests().into_iter().find(|request| request.path == "/v1/files").unwrap();
    assert!(upload.body.contains(r#""prompt_cache_options":{"mode":"explicit"}"#));
    assert!(!upload.body.contains("service_tier"));
}

#[test]
fn settings_that_cannot_work_are_refused_before_any_call() {
    let cases = [
        (r#"anthropic("m", tier: "flex""#, "Anthropic has no flex tier"),
        (r#"ollama("m", tier: "flex""#, "Ollama has no flex tier"),
        (r#"openai("m", tier: "cheap""#, "not `cheap`"),
        (r#"openai("m", tier: "flex", extra: { service_tier: "auto" }"#, "both set the tier"),
        (r#"gemini("m", prompt_cache: true"#, "caches prompts automatically"),
        (r#"openai("m", tpm: 1"#, "no room for one call"),
        (r#"openai("m", tpm: 2050"#, "above its `tpm: 2050`"),
        (r#"openai("m", rpm: 0.000001"#, "`rpm` must be at least"),
    ];
    let server = Server::answering();
    for (model, message) in cases {
        let project = project(&server, &format!(r#"{model}, url: "URL")"#), 1, "");
        project.run(["run", "a.cider"]).fails_with(message);
    }
    assert_eq!(server.count(), 0);
}

#[test]
fn the_report_and_the_table_say_at_which_tier_dollars_are_counted() {
    let server = Server::start(|request| served_at(Some("flex"), request));
    let project = flex_project(&server, "openai", "", "");
    let notice = "the dollars of m are counted at 0.5 times its standard price";
    project.run(["run", "a.cider", "--out", "flex"]).succeeds();
    assert!(project.read("flex/report.md").contains(notice));

    project.write("a.cider", project.read("a.cider").replace(r#"tier: "flex","#, ""));
    project.run(["run", "a.cider", "--out", "standard"]).succeeds();
    let table = project.run(["table", "flex", "standard", "--columns", "run", "--format", "md"]);
    table.succeeds().prints(&format!("In flex: Flex tier: {notice}"));
}
