//! Real questions to a real model, through real servers. `.ci/models` starts them.

use serde_json::json;

use crate::project::{Output, Project, repository, shared};
use crate::server::{Server, debate, ok, refusal};
use crate::{responses, tools};

fn answers_real_questions(provider: &str, variable: &str) {
    let url = std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"));
    let model = |name| {
        let settings = "temperature: 0.7, max_tokens: 80, concurrency: 1, timeout: 600";
        format!(r#"{provider}("{name}", url: "{url}", {settings})"#)
    };
    let source = debate(&model("smol"), "").replace("solver[3]", "solver[2]");
    let mixed = std::fs::read(shared("datasets/common/mixed.jsonl")).unwrap();
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", mixed);
    project.run(["run", "a.cider", "--limit", "5"]).succeeds();
    assert_eq!(project.json("runs/main/run_metadata.json")["calls_made"], 20);
    let records = project.predictions_of("runs/main", "debate");
    let messages: Vec<_> =
        records.iter().flat_map(|it| it["transcript"].as_array().unwrap()).collect();
    assert!(messages.iter().all(|message| message["text"] != ""));
    assert!(messages.iter().any(|message| message["answer"].is_string()), "{messages:#?}");
    assert!(records.iter().all(|it| it["cost"]["input_tokens"].as_u64() > Some(100)));
    assert!(records.iter().all(|it| it["metadata"]["simulated"] == false));

    project.run(["run", "a.cider", "--limit", "5", "--offline", "--out", "again"]).succeeds();
    assert_eq!(
        project.read("again/predictions.jsonl"),
        project.read("runs/main/predictions.jsonl")
    );

    // A prompt that does not fit must fail, never be cut.
    let question = json!({ "question": "one two three ".repeat(4000) });
    project.write("tasks.jsonl", question.to_string());
    project.run(["run", "a.cider", "--out", "long"]).exits(3).says("context");
}

#[test]
#[ignore = "needs ../shared and Ollama"]
fn ollama_answers_real_questions() {
    answers_real_questions("ollama", "CIDER_TEST_OLLAMA");
}

#[test]
#[ignore = "needs ../shared and llama.cpp"]
fn llama_cpp_answers_real_questions() {
    answers_real_questions("openai", "CIDER_TEST_LLAMACPP");
}

#[test]
#[ignore = "needs Ollama"]
fn a_real_model_reflects_within_the_plan() {
    let url = std::env::var("CIDER_TEST_OLLAMA").unwrap();
    let train = std::fs::read_to_string(repository("data/splits/train.jsonl")).unwrap();
    let train: Vec<_> = train.lines().take(6).collect();
    let project = Project::new().file("train.jsonl", train.join("\n"));
    let model = format!(r#"model=ollama("smol", url: "{url}", max_tokens: 60, timeout: 600)"#);
    let file = repository("experiments/reflection.cider");
    let command = |name: &str| {
        let settings = ["--set", &model, "--set", "train_data=train.jsonl", "--set", "steps=2"];
        let command = [name, &file, "--limit", "2", "--format", "json"];
        project.run([&command[..], &settings].concat()).succeeds().json()
    };
    let planned = command("plan")["max_calls"].as_u64().unwrap();
    let fit = command("run")["fits"][0].clone();
    assert!(fit["trials"].as_array().unwrap().len() >= 3 && fit["is_simulated"] == false, "{fit}");
    let made = project.json("runs/reflection/run_metadata.json")["calls_made"].as_u64().unwrap();
    assert!(made > 6 && made <= planned, "{made} of {planned}");
    assert_eq!(command("plan")["max_calls"], 0);
}

/// The model is too small to call a tool by itself. So a relay makes up its first reply, and the
/// server is given both requests: the one that offers the tool, and the one with its result.
fn takes_tools_and_their_results(provider: &str, name: &str, variable: &str) {
    let url = std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"));
    let url = url.trim_end_matches("/v1");
    let recorder = tools::calling_once("calculator", json!({ "expression": "6 * 7" }));
    let model =
        |url: &str| format!(r#"{provider}("{name}", url: "{url}", max_tokens: 20, timeout: 600)"#);
    tools::project(&model(&recorder.url), "tools: [calculator()]")
        .run(["run", "a.cider"])
        .succeeds();
    let requests: Vec<_> =
        recorder.requests().into_iter().filter(|request| !request.body.is_empty()).collect();
    assert_eq!(requests.len(), 2);
    let count_tokens = |request: &crate::server::Request| {
        let mut curl = std::process::Command::new("curl");
        curl.args([
            "-sS",
            "--noproxy",
            "*",
            "--json",
            &request.body,
            &format!("{url}{}", request.path),
        ]);
        let response = Output::from(curl.output().unwrap()).succeeds().json();
        let counts = ["/prompt_eval_count", "/usage/prompt_tokens", "/usage/input_tokens"];
        let counted = counts.into_iter().find_map(|count| response.pointer(count)?.as_u64());
        counted.unwrap_or_else(|| panic!("{response}"))
    };
    assert!(count_tokens(&requests[0]) < count_tokens(&requests[1]));
    tools::project(&model(url), "tools: [calculator()]").run(["run", "a.cider"]).succeeds();
}

#[test]
#[ignore = "needs llama.cpp"]
fn llama_cpp_takes_tools_and_their_results() {
    takes_tools_and_their_results("openai", "smol", "CIDER_TEST_LLAMACPP");
}

#[test]
#[ignore = "needs llama.cpp"]
fn llama_cpp_takes_them_in_anthropics_format_too() {
    takes_tools_and_their_results("anthropic", "smol", "CIDER_TEST_LLAMACPP");
}

#[test]
#[ignore = "needs Ollama"]
fn ollama_takes_tools_and_their_results() {
    takes_tools_and_their_results("ollama", "smol-tools", "CIDER_TEST_OLLAMA");
}

fn speaks_the_responses_api(name: &str, variable: &str) {
    let url = std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set"));
    let origin = url.trim_end_matches("/v1");
    let project = |url: &str, settings: &str, agent: &str| {
        let model = format!(r#"openai("{name}", url: "{url}", api: "responses", {settings})"#);
        tools::project(&model, agent)
    };
    let reply = |settings: &str| {
        let project = project(origin, &format!("temperature: 0, {settings}"), "");
        project.run(["run", "a.cider"]).succeeds();
        tools::message(&project)
    };
    // Both servers call a cut-off response completed.
    let cut_off = reply("max_tokens: 3");
    assert_eq!((&cut_off["finish"], &cut_off["output_tokens"]), (&json!("length"), &json!(3)));
    assert_ne!(reply(r#"max_tokens: 20, replies: "json""#)["text"], "");

    // The real server is sent each request of a conversation with a tool, as a stream of at most
    // four tokens. Its stream is the last reply; the first is made up, since the model calls no tool.
    let target = format!("{origin}/v1/responses");
    let relay = Server::start(move |request| {
        if request.path != "/v1/responses" {
            return refusal(404, "no such route");
        }
        let mut body = request.json();
        body["max_output_tokens"] = json!(4);
        let mut curl = std::process::Command::new("curl");
        curl.args([
            "-sS",
            "--fail-with-body",
            "--noproxy",
            "*",
            "--json",
            &body.to_string(),
            &target,
        ]);
        let stream = Output::from(curl.output().unwrap()).succeeds().stdout;
        assert!(stream.contains("response.output_text.delta"), "{stream}");
        if request.body.contains("function_call_output") {
            return Some((200, stream));
        }
        let mut made_up = responses::conversation(&body);
        made_up["model"] = body["model"].take();
        ok(made_up)
    });
    let with_tools = project(&relay.url, "max_tokens: 3000, retries: 0", "tools: [calculator()]");
    with_tools.run(["run", "a.cider"]).succeeds();
    let message = tools::message(&with_tools);
    assert_eq!(message["tool_calls"][0]["result"], "42");
    assert_eq!(message["served"]["model"], name);
    assert_ne!(message["text"], "");

    // A prompt that does not fit must fail, never be cut.
    let long = project(origin, "max_tokens: 3", "");
    long.write("tasks.jsonl", json!({ "question": "one two three ".repeat(800) }).to_string());
    long.run(["run", "a.cider"]).exits(3).says("prompt");
}

#[test]
#[ignore = "needs llama.cpp"]
fn llama_cpp_speaks_the_responses_api() {
    speaks_the_responses_api("smol", "CIDER_TEST_LLAMACPP");
}

#[test]
#[ignore = "needs Ollama"]
fn ollama_speaks_the_responses_api() {
    speaks_the_responses_api("smol-tools", "CIDER_TEST_OLLAMA");
}
