//! `cider attribute score`, and the evaluators of `std.attribution`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::project::{Output, Project, shared};
use crate::server::{Request, Response, Server, refusal, reply};

const EVALUATORS: [&str; 5] = ["llm_naive", "llm_logprobs", "llm_echo", "agent_echo", "fine_tuned"];

fn trace(question: &str, steps: usize, mistake: usize) -> String {
    let step =
        |n| json!({ "name": format!("Ann{n}"), "role": "user", "content": format!("SAID{n}.") });
    let history: Vec<_> = (0..steps).map(step).collect();
    let trace = json!({
        "question": question, "history": history, "mistake_step": mistake.to_string(),
        "ground_truth": "SECRET answer", "mistake_reason": "SECRET reason", "mistake_agent": "SECRET",
    });
    format!("{trace}\n")
}

fn score(project: &Project, server: &Server, evaluator: &str, more: &[&str]) -> Output {
    let model = format!(r#"openai("org/judge-1", url: "{}/v1", retries: 0)"#, server.url);
    let command = ["attribute", "score", "t.jsonl", "--model", &model, "--evaluator", evaluator];
    project.run(command.iter().chain(more))
}

fn prompt(request: &Request) -> String {
    let body = request.json();
    body["messages"][0]["content"].as_str().or(body["input"].as_str()).unwrap().into()
}

/// The step that a request is about.
fn step(request: &Request) -> usize {
    let prompt = prompt(request);
    let digits = prompt.rsplit("step ").find(|rest| rest.starts_with(char::is_numeric)).unwrap();
    digits.split(|it: char| !it.is_numeric()).next().unwrap().parse().unwrap()
}

fn tokens(chances: &[(&str, f64)]) -> Response {
    let entry = |(token, chance): &(&str, f64)| json!({ "token": token, "logprob": chance.ln() });
    let mut first = entry(&chances[0]);
    first["top_logprobs"] = chances.iter().map(entry).collect();
    let choice = json!({
        "message": { "content": chances[0].0 }, "logprobs": { "content": [first] }, "finish_reason": "stop",
    });
    Some((200, json!({ "choices": [choice] }).to_string()))
}

fn vector(vector: [f64; 2]) -> Response {
    Some((200, json!({ "data": [{ "embedding": vector }] }).to_string()))
}

/// Something that every evaluator can read.
fn obliging(request: &Request) -> Response {
    match request.json() {
        body if body["input"].is_string() => vector([1.0, 0.0]),
        body if body["logprobs"] == true => tokens(&[("1", 0.6), ("0", 0.4)]),
        _ => reply(r#"{"confidence": 0.7}"#),
    }
}

fn values(line: &Value) -> Vec<f64> {
    line["nodes_logit"].as_array().unwrap().iter().map(|it| it["logit"].as_f64().unwrap()).collect()
}

/// Scores one trace with as many steps as `expected` has values.
#[track_caller]
fn gives(evaluator: &str, server: &Server, expected: &[f64]) -> Output {
    let project = Project::new().file("t.jsonl", trace("Why?", expected.len(), 0));
    let output = score(&project, server, evaluator, &[]).succeeds();
    let found = values(&project.jsonl(output.stdout.trim())[0]);
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9);
    assert!(is_near && found.len() == expected.len(), "{found:?}");
    output
}

#[test]
fn no_evaluator_is_sent_the_right_answer_or_the_label() {
    for (evaluator, calls_per_step) in EVALUATORS.into_iter().zip([1, 1, 3, 4, 1]) {
        let server = Server::start(obliging);
        let project = Project::new().file("t.jsonl", trace("Why {{ 1 + 1 }}?", 3, 1));
        score(&project, &server, evaluator, &[]).succeeds().says("3 steps");
        let requests = server.requests();
        assert_eq!(requests.len(), 3 * calls_per_step, "{evaluator}");
        assert!(requests.iter().all(|request| !request.body.contains("SECRET")), "{evaluator}");
        assert!(requests[0].body.contains("Why {{ 1 + 1 }}?"));
        // Were the label in a request, another label would miss the cache.
        project.write("t.jsonl", trace("Why {{ 1 + 1 }}?", 3, 2));
        score(&project, &server, evaluator, &["--offline"]).succeeds();
    }
}

#[test]
fn the_file_has_the_original_name_and_fields_and_a_softmax() {
    let server = Server::start(|request| reply(["0.2", "0.9"][step(request)]));
    let project = Project::new().file("t.jsonl", trace("Why?", 2, 1));
    let options = ["--temperature", "0.5", "--task", "who-when", "--out", "out"];
    let output = score(&project, &server, "llm_naive", &options).succeeds();
    assert!(!output.stderr.contains("simulated"));
    let line = &project.jsonl("out/node_results-who_when-org_judge-1-llm_naive.jsonl")[0];
    let second = json!({ "node_content": { "name": "Ann1", "content": "SAID1." }, "logit": 0.9 });
    assert_eq!((&line["nodes_logit"][1], &line["true_fail"]), (&second, &json!(1)));
    assert_eq!(
        (&line["answer"], &line["cider"]["source"]),
        (&json!("SECRET answer"), &json!("t.jsonl:1"))
    );
    let expected = 1.0 / (1.0 + (-0.7_f64 / 0.5).exp());
    assert!((line["probability"][1].as_f64().unwrap() - expected).abs() < 1e-12);
    assert!(!line.to_string().contains(&server.url));
}

#[test]
fn llm_naive_reads_what_the_original_misreads() {
    let replies = [
        "0",
        ".7",
        "12.5%",
        "Step 1: 0.2",
        "<think>Is it 1?</think>0.3",
        "Agent 0 erred. 0.9",
        "No idea.",
    ];
    let server = Server::start(move |request| reply(replies[step(request)]));
    gives("llm_naive", &server, &[0.0, 0.7, 0.125, 0.2, 0.3, 0.9, 0.5]).says("on 1 of 7 steps");
    assert_eq!(server.requests()[0].json()["max_tokens"], 80);
}

#[test]
fn log_probabilities_are_weighed_as_each_evaluator_defines() {
    let server = Server::start(|request| match step(request) {
        0 => {
            tokens(&[("1", 0.4), ("0", 0.2), (" 1", 0.1), ("a", 0.08), ("b", 0.06), ("1\n", 0.05)])
        }
        _ => tokens(&[("The", 0.8)]),
    });
    gives("llm_logprobs", &server, &[0.5 + 0.5 * 0.14, 0.4]);
    let body = server.requests()[0].json();
    assert_eq!((&body["max_tokens"], &body["top_logprobs"]), (&json!(1), &json!(20)));
    gives("fine_tuned", &server, &[0.55 / 0.75, 0.5]).says("on 1 of 2 steps");
}

#[test]
fn a_server_without_log_probabilities_costs_one_call() {
    for evaluator in ["llm_logprobs", "fine_tuned"] {
        let (server, project) = (Server::start(|_| reply("1")), Project::new());
        project.write("t.jsonl", trace("Why?", 9, 0));
        let output = score(&project, &server, evaluator, &[]).says("--evaluator llm_naive");
        assert_eq!(output.fails_with("`org/judge-1` gave no log-probabilities").stdout, "");
        assert_eq!(server.count(), 1);
    }
}

#[test]
fn a_probability_is_read_however_it_is_written() {
    let cases = [
        ("1e-3", 0.001),
        ("0,8", 0.8),
        ("On a scale from 0 to 1, 0.35", 0.35),
        ("1. It is unlikely: 0.1", 0.1),
        ("90 percent", 0.9),
        ("7/10", 0.7),
        ("3 out of 4", 0.75),
        ("1. Certainly.", 1.0),
        ("0/0", 0.5),
        ("Step [1]: 0.4", 0.4),
        ("Agent_1 erred at step **1**: 0.8", 0.8),
        ("The 1st step: 0.3", 0.3),
        ("0.9\n\nIt took 20% off twice.", 0.9),
    ];
    let server = Server::start(move |request| reply(cases[step(request)].0));
    gives("llm_naive", &server, &cases.map(|(_, value)| value)).says("on 1 of 13 steps");
}

#[test]
fn partial_scores_keep_complete_ones_and_are_known_later() {
    let project =
        Project::new().file("t.jsonl", ["A?", "B?", "C?"].map(|it| trace(it, 2, 0)).concat());
    let attribute = |line: &str| project.run(["attribute"].into_iter().chain(line.split(' ')));
    attribute("score t.jsonl --dry-run").succeeds().prints("6 calls, about").prints(" tokens, ");
    let whole = attribute("score t.jsonl").succeeds().stdout;
    let part = attribute("score t.jsonl --limit 2").succeeds().stdout;
    let (whole, part) = (whole.trim(), part.trim());
    assert_eq!((project.jsonl(whole).len(), project.jsonl(part).len()), (3, 2));
    attribute(&format!("predict --calibration {part} --save c.json")).says("left out 1 trace");
    attribute(&format!("predict --calibration c.json --traces {whole}"))
        .says("c.json is incomplete");
    attribute(&format!("predict --calibration {whole} --save c.json")).succeeds();
    attribute(&format!("predict --calibration {whole} --save t.jsonl"))
        .exits(1)
        .says("already exists");
    assert_eq!(project.jsonl("t.jsonl").len(), 3);
}

#[test]
fn content_may_be_parts_and_a_folder_gets_advice() {
    let parts = json!([{ "type": "text", "text": "One." }, { "type": "image_url" }, "Two."]);
    let trace = json!({ "question": "Why?", "history": [{ "name": "Ann", "content": parts }] });
    let source = "use std.baselines { single_agent }\nagents one { a { model: simulated() } }\n\
        experiment main { data: load(\"top/inner\"), agents: one, methods: [single_agent] }";
    let project =
        Project::new().file("top/inner/1.json", trace.to_string()).file("a.cider", source);
    let file = project.run(["attribute", "score", "top/inner"]).succeeds().stdout;
    let step = &project.jsonl(file.trim())[0]["nodes_logit"][0];
    assert_eq!(step["node_content"]["content"], "One.\n[image_url]\nTwo.");
    project.run(["attribute", "score", "top"]).fails_with("cider attribute score top/*/");
    project.run(["attribute", "evaluate", "top"]).fails_with("top/*.jsonl");
    project
        .run(["data", "import", "top", "--out", "a.jsonl"])
        .fails_with("cider data import top/*.json");
    project.run(["run", "a.cider"]).fails_with("top/inner/*.json");
}

#[test]
fn the_fine_tuned_scorer_sees_a_window_of_shortened_steps() {
    let server = Server::start(obliging);
    gives("fine_tuned(window: 1, characters: 3)", &server, &[0.6; 5]);
    let middle = prompt(&server.requests().into_iter().find(|it| step(it) == 2).unwrap());
    assert!(
        middle.contains("Why?\n[1] Ann1: SAI\n>>> [2] Ann2: SAID2.\n[3] Ann3: SAI\n\n"),
        "{middle}"
    );
}

#[test]
fn llm_echo_averages_the_confident_analysts() {
    let server = Server::start(|request| {
        let stances = ["conservative", "liberal", "patterns"];
        let analyst = stances.iter().position(|stance| request.body.contains(stance)).unwrap();
        match [[0.9, 0.3, 0.29], [0.1, 0.2, 0.0], [0.8, -1.0, -1.0], [-1.0; 3]][step(request)]
            [analyst]
        {
            -1.0 => reply("I cannot say."),
            confidence => reply(&json!({ "step": 1, "confidence": confidence }).to_string()),
        }
    });
    gives("llm_echo", &server, &[0.6, 0.0, 0.8, 0.0]).says("on 1 of 4 steps");
}

#[test]
fn agent_echo_joins_a_counterfactual_with_a_cosine() {
    let judge = Server::start(|request| match prompt(request).contains("Why it failed: A slip.") {
        true => reply(["0.8", "0.2"][step(request)]),
        false => reply("A slip."),
    });
    let embedder = Server::start(|request| match &*prompt(request) {
        "Ann0: SAID0." => vector([3.0, 4.0]),
        "Ann1: SAID1." => vector([-5.0, 0.0]),
        _ => vector([2.0, 0.0]),
    });
    let evaluator = format!(r#"agent_echo(embedder: openai("small", url: "{}/v1"))"#, embedder.url);
    gives(&evaluator, &judge, &[(0.8 + 0.8) / 2.0, 0.1]);
    let embedded: Vec<_> = embedder.requests().iter().map(prompt).collect();
    let questions = judge.requests().iter().map(prompt).filter(|it| embedded.contains(it)).count();
    assert_eq!((judge.count(), embedded.len(), questions), (4, 4, 2));
}

#[test]
fn scoring_resumes_and_pays_for_nothing_twice() {
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let server = Server::start(move |request| {
        let fails =
            down.load(Ordering::SeqCst) && request.body.contains("Second?") && step(request) == 1;
        if fails { refusal(500, "down") } else { reply("0.4") }
    });
    let traces = ["First?", "Second?", "Third?"].map(|question| trace(question, 2, 0));
    let project = Project::new().file("t.jsonl", traces.concat());
    let ids = |output: Output| {
        let lines = project.jsonl(output.stdout.trim());
        lines.iter().map(|line| line["conversation_id"].as_u64().unwrap()).collect::<Vec<_>>()
    };
    score(&project, &server, "llm_naive", &["--dry-run"]).succeeds().prints("at most 6 calls");
    score(&project, &server, "llm_naive", &["--max-calls", "1"]).exits(3).says("--max-calls");
    assert_eq!(server.count(), 1);
    assert_eq!(ids(score(&project, &server, "llm_naive", &[]).exits(3).says("t.jsonl:2")), [0, 2]);
    is_down.store(false, Ordering::SeqCst);
    assert_eq!(
        ids(score(&project, &server, "llm_naive", &[]).succeeds().says("1 call made")),
        [0, 1, 2]
    );
    project.write("t.jsonl", [&*traces[2], &traces[0]].concat());
    score(&project, &server, "llm_naive", &["--offline"]).succeeds().says("replacing other scores");
    project.run(["attribute", "score", ".", "--dry-run"]).succeeds().prints("2 traces");
}

#[test]
fn a_simulated_judge_finds_errors_as_often_as_planted_and_says_so() {
    let traces: String = (0..40).map(|n| trace(&format!("Task {n}?"), 4, n % 4)).collect();
    let project = Project::new().file("t.jsonl", traces);
    let found = |evaluator: &str, accuracy: f64| {
        let model = format!("simulated(accuracy: {accuracy})");
        let command =
            ["attribute", "score", "t.jsonl", "--evaluator", evaluator, "--model", &model];
        project.run(command).succeeds().says("simulated");
        let lines = project.jsonl(&format!("node_results-t-simulated-{evaluator}.jsonl"));
        let is_found = |(n, line): &(usize, &Value)| {
            values(line).iter().all(|value| *value <= values(line)[n % 4])
        };
        lines.iter().enumerate().filter(is_found).count()
    };
    for evaluator in EVALUATORS {
        assert!(found(evaluator, 1.0) >= 38, "{evaluator}");
    }
    assert!(found("llm_naive", 0.5) < 20);

    let file = "node_results-t-simulated-llm_naive.jsonl";
    let attribute = |line: String| project.run(["attribute"].into_iter().chain(line.split(' ')));
    let options = "--method vanilla --aggregator sum --trials 2 --out out";
    attribute(format!("evaluate {file} {options}")).succeeds().prints("simulated");
    assert_eq!(project.csv("out/tables/summary.csv")[0]["simulated"], "true");
    attribute(format!("predict --calibration {file} --traces {file} --save c.json"))
        .says("also in the calibration");
    attribute(
        "predict --calibration c.json --traces node_results-t-simulated-llm_echo.jsonl".into(),
    )
    .prints("(simulated)")
    .says("the coverage guarantee does not apply: the calibration was scored by llm_naive");
}

#[test]
fn an_evaluator_can_come_from_a_file() {
    let source = "use std.attribution { by_step }\n\
        method latest_first { decide by_step([j / 10 for j in range(len(task.steps))]) }\n\
        method lazy { decide by_step([1]) }";
    let project = Project::new().file("t.jsonl", trace("Why?", 3, 0)).file("lib/e.cider", source);
    let score = |name| {
        project.run(["attribute", "score", "t.jsonl", "--from", "lib/e.cider", "--evaluator", name])
    };
    let output = score("latest_first").succeeds();
    assert_eq!(values(&project.jsonl(output.stdout.trim())[0]), [0.0, 0.1, 0.2]);
    score("lazy").exits(3).says("gave step 1 no score");
}

#[test]
fn bad_traces_and_options_are_refused_before_any_call() {
    let (server, bad) =
        (Server::start(obliging), trace("Why?", 2, 0) + &trace("Why?", 2, 2) + "{}");
    let project = Project::new().file("t.jsonl", bad).file("empty/notes.txt", "");
    score(&project, &server, "llm_naive", &[])
        .fails_with("t.jsonl:2: `mistake_step` is \"2\", but the steps are 0 to 1")
        .says("t.jsonl:3: this trace has no `history`");
    project.write("t.jsonl", trace("Why?", 2, 0));
    score(&project, &server, "llm_niave", &[]).fails_with("did you mean `llm_naive`?");
    score(&project, &server, "llm_naive", &["--temperature", "0"]).exits(2);
    score(&project, &server, "llm_naive", &["empty"]).fails_with("empty holds no traces");
    project.run(["attribute", "score", "t.jsonl", "--model", "gpt-4o"]).exits(2).says("ollama(");
    assert_eq!(server.count(), 0);
}

#[test]
#[ignore = "needs ../shared"]
fn folders_of_who_and_when_files_are_scored() {
    let [short, long] = ["Algorithm-Generated", "Hand-Crafted"]
        .map(|it| shared(&format!("datasets/who-and-when/{it}")));
    let project = Project::new();
    project.run(["attribute", "score", &short, &long]).succeeds().says("30 traces, 536 steps");
    let lines = project.jsonl("node_results-algorithm_generated-simulated-llm_naive.jsonl");
    assert!(lines[0]["cider"]["source"].as_str().unwrap().ends_with("99.json:1"));
    assert_eq!(lines.iter().filter(|line| line["true_fail"].is_u64()).count(), 30);
}

#[test]
#[ignore = "needs ../shared and Ollama"]
fn a_real_model_scores_a_real_trace() {
    let url = std::env::var("CIDER_TEST_OLLAMA").expect("CIDER_TEST_OLLAMA is not set");
    let model =
        format!(r#"ollama("smol", url: "{url}", context: 4096, concurrency: 1, timeout: 600)"#);
    let (project, trace) =
        (Project::new(), shared("datasets/who-and-when/Algorithm-Generated/106.json"));
    for evaluator in ["llm_logprobs", "llm_naive(max_tokens: 16)"] {
        let command = ["attribute", "score", &trace, "--model", &model, "--evaluator", evaluator];
        let file = project.run(command).succeeds().says("6 calls made").stdout;
        let (first, line) = (project.read(file.trim()), &project.jsonl(file.trim())[0]);
        let (values, is_a_chance) = (values(line), |it: &f64| (0.0..=1.0).contains(it));
        assert!(values.len() == 6 && values.iter().all(is_a_chance), "{values:?}");
        assert!(evaluator != "llm_logprobs" || values.iter().any(|it| *it != values[0]));
        assert_eq!(line["cider"]["simulated"], false);
        project.run(command.into_iter().chain(["--offline"])).succeeds();
        assert_eq!(project.read(file.trim()), first);
    }
}

#[test]
fn a_trace_given_twice_is_warned_of() {
    let project = Project::new().file("t.jsonl", trace("A?", 2, 0) + &trace("B?", 2, 0));
    assert!(!project.run(["attribute", "score", "t.jsonl"]).succeeds().stderr.contains("before"));
    project.run(["attribute", "score", "t.jsonl", "./t.jsonl"]).says("2 traces seen before");
}
