//! A setting that is not in effect is neither reported nor relied on.

use crate::server::{Server, project};

const IGNORED: [&str; 5] = [
    r#"gemini("gemini-3.8-flash", url: "URL", temperature: 0)"#,
    r#"gemini("gemini-3.5-flash-lite", url: "URL", temperature: 0)"#,
    r#"openrouter("google/gemini-3.6-flash", url: "URL", temperature: 0)"#,
    r#"openai("deepseek-flash", url: "URL", temperature: 0)"#,
    r#"ollama("m", url: "URL", temperature: 0, extra: { options: { temperature: 1 } })"#,
];
const USED: [&str; 3] = [
    r#"gemini("gemini-3.5-flash", url: "URL", temperature: 0)"#,
    r#"openai("deepseek-flash", url: "URL", temperature: 0, reasoning: false)"#,
    r#"openai("deepseek-ai/DeepSeek-V4-Flash", url: "URL", temperature: 0)"#,
];

#[test]
fn a_temperature_of_zero_counts_only_where_it_is_in_effect() {
    for model in IGNORED.into_iter().chain(USED) {
        let is_used = USED.contains(&model);
        let server = Server::answering();
        let two_seeds = project(&server, model, 1, "seeds: [1, 2]");
        let calls = if is_used { "6 calls made" } else { "12 calls made" };
        let run = two_seeds.run(["run", "a.cider"]).succeeds().says(calls);
        assert_eq!(run.stderr.contains("cold-sampling"), is_used, "{model}");
        assert_eq!(
            two_seeds.read("runs/main/report.html").contains("temperature 0,"),
            is_used,
            "{model}"
        );
        let vote = project(&server, model, 1, "analyses: [equal_cost()]").run(["check", "a.cider"]);
        assert_eq!(vote.stderr.contains("its samples would be copies"), is_used, "{model}");
    }
}

#[test]
fn the_report_gives_the_settings_in_effect() {
    for (model, said, unsaid) in [
        (IGNORED[0], "the service ignores any temperature", "temperature 0,"),
        (IGNORED[4], "temperature 1,", "ignores any temperature"),
        (r#"openai("m", url: "URL", context: 777, reasoning: 4000)"#, "medium", "context 777"),
        (
            r#"openai("m", url: "URL", extra: { max_tokens: 99 })"#,
            "max_tokens 99",
            "max_tokens 2048",
        ),
        (r#"openrouter("m", url: "URL", temperature: 0.5)"#, "host supports it", "ignores any"),
    ] {
        let server = Server::answering();
        let project = project(&server, model, 1, "");
        project.run(["run", "a.cider"]).succeeds();
        let report = project.read("runs/main/report.html");
        assert!(report.contains(said) && !report.contains(unsaid), "{model}");
    }
}

#[test]
fn deepseeks_thinking_is_turned_off_by_its_own_switch() {
    let server = Server::answering();
    project(&server, USED[1], 1, "").run(["run", "a.cider"]).succeeds();
    let body = server.requests().iter().rfind(|request| !request.body.is_empty()).unwrap().json();
    assert_eq!(body["thinking"]["type"], "disabled");
    assert!(body.get("reasoning_effort").is_none());
}

#[test]
fn the_candidates_of_a_fit_do_not_repeat_each_others_prompts() {
    let file = crate::project::repository("experiments/tuning.cider");
    let model = r#"--set=model=openai("m", url: "http://127.0.0.1:1/v1")"#;
    let checked = crate::project::Project::new().run(["plan", &file, model]).succeeds();
    assert!(!checked.stderr.contains("cold-sampling"), "{}", checked.stderr);
}
