//! Bounded fields of a reply, and the scores of a rubric.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Server, reply, tasks};

/// An experiment whose method notes what one agent replied in `shape`.
fn noting(model: &str, shape: &str) -> String {
    format!(
        r#"agents panel {{ solver {{ model: {model} }} }}
prompt move -> {shape} """<{{{{ task.question }}}}>"""
method play {{
  let m = first(ask agents with move)
  let notes = {{ reply: m.reply, valid: m.valid, stated: m.stated_confidence }}
  decide {{ ..decision(m.answer, 1), notes: notes }}
}}
experiment main {{ data: load("tasks.jsonl"), agents: panel, methods: [play] }}
"#
    )
}

/// A server that gives the reply with the number that the prompt holds as `<3>`.
fn server_of(replies: &[&str]) -> Server {
    let replies: Vec<String> = replies.iter().map(|text| text.to_string()).collect();
    Server::start(move |request| {
        let asked = (0..replies.len()).find(|number| request.body.contains(&format!("<{number}>")));
        reply(&replies[asked.unwrap()])
    })
}

fn numbered_tasks(count: usize) -> String {
    let task = |number: usize| json!({ "question": number.to_string(), "answer": "4" });
    (0..count).map(|number| format!("{}\n", task(number))).collect()
}

fn results(shape: &str, replies: &[&str]) -> Vec<Value> {
    let server = server_of(replies);
    let model = format!(r#"openai("m", url: "{}/v1", repair: false)"#, server.url);
    let project = Project::new()
        .file("a.cider", noting(&model, shape))
        .file("tasks.jsonl", numbered_tasks(replies.len()));
    project.run(["run", "a.cider"]).succeeds();
    project.jsonl("runs/main/predictions.jsonl")
}

fn notes(result: &Value) -> &Value {
    &result["metadata"]["notes"]
}

#[track_caller]
fn assert_reads(kind: &str, cases: &[(Value, Value)]) {
    let replies: Vec<_> =
        cases.iter().map(|(given, _)| json!({ "x": given, "why": "So." }).to_string()).collect();
    let replies: Vec<_> = replies.iter().map(String::as_str).collect();
    let results = results(&format!("{{ x: {kind}, why: Text }}"), &replies);
    assert_eq!(results.len(), cases.len());
    for (result, (given, wanted)) in results.iter().zip(cases) {
        assert_eq!(&notes(result)["reply"]["x"], wanted, "{given} as {kind}: {result}");
        assert_eq!(notes(result)["valid"], !wanted.is_null(), "{given} as {kind}");
    }
}

#[test]
fn a_value_outside_its_bounds_is_unreadable() {
    let read = |given: Value, wanted: Value| (given, wanted);
    let unreadable = |given: Value| (given, Value::Null);
    assert_reads(
        "Count(1, 5)",
        &[
            read(json!(1), json!(1)),
            read(json!(5.0), json!(5)),
            read(json!("4/5"), json!(4)),
            read(json!("3 out of 5"), json!(3)),
            unreadable(json!("4/10")),
            unreadable(json!("4/2")),
            unreadable(json!("3%")),
            unreadable(json!(4.5)),
            unreadable(json!(0)),
            unreadable(json!(9)),
        ],
    );
    assert_reads(
        "Number(-1, 2.5)",
        &[read(json!(-1), json!(-1)), read(json!("0.25"), json!(0.25)), unreadable(json!(2.6))],
    );
    assert_reads(
        r#""cooperate" | "defect""#,
        &[
            read(json!("Defect."), json!("defect")),
            unreadable(json!("not defect")),
            unreadable(json!("cooperate or defect")),
        ],
    );
    assert_reads(
        "[{ stars: Count(1, 5) }]",
        &[
            read(json!([{ "stars": "2/5" }]), json!([{ "stars": 2 }])),
            unreadable(json!([{ "stars": 2 }, { "stars": 7 }])),
        ],
    );
}

#[test]
fn a_bounded_answer_and_confidence_are_the_messages_own() {
    let results = results(
        "{ answer: Count(1, 5), confidence: Number(0, 100), rationale: Text }",
        &[r#"{"answer": "4/5", "confidence": 1}"#, r#"{"answer": 9, "confidence": 101}"#],
    );
    assert_eq!(results[0]["correct"], true);
    assert_eq!(notes(&results[0])["stated"], 0.01);
    assert_eq!(notes(&results[1])["reply"]["answer"], Value::Null);
    assert_eq!(notes(&results[1])["stated"], Value::Null);
}

const SHAPE: &str = r#"{ move: "stay" | "go", bid: Number(-1, 2.5), stars: [Count(1, 3)] }"#;

#[test]
fn the_bounds_are_in_the_instruction_and_in_a_schema_that_the_provider_accepts() {
    let request_to = |model: &str| {
        let server = Server::start(|_| reply("{}"));
        let project = Project::new()
            .env("ANTHROPIC_API_KEY", "k")
            .file("a.cider", noting(&model.replace("URL", &server.url), SHAPE))
            .file("tasks.jsonl", tasks(1));
        project.run(["run", "a.cider"]);
        server.requests()[0].json()
    };
    let request = request_to(r#"openai("m", url: "URL/v1")"#);
    let instruction = r#"{"move": <one of "stay" | "go">, "bid": <a number from -1 to 2.5>, "stars": [<a whole number from 1 to 3>, ...]}"#;
    assert!(request["messages"][0]["content"].as_str().unwrap().ends_with(instruction));
    assert_eq!(
        request["response_format"]["json_schema"]["schema"]["properties"],
        json!({
            "move": { "type": "string", "enum": ["stay", "go"] },
            "bid": { "type": "number", "minimum": -1, "maximum": 2.5 },
            "stars": { "type": "array", "items": { "type": "integer", "minimum": 1, "maximum": 3 } },
        })
    );
    let request = request_to(r#"anthropic("m", url: "URL")"#);
    let fields = &request["output_config"]["format"]["schema"]["properties"];
    assert_eq!(fields["bid"], json!({ "type": "number", "description": "From -1 to 2.5." }));
    assert_eq!(fields["stars"]["items"]["enum"], json!([1, 2, 3]));
    assert!(!request.to_string().contains("minimum"));
}

#[test]
fn simulated_agents_draw_all_over_the_bounds_and_never_outside() {
    let project =
        Project::new().file("a.cider", noting("simulated()", SHAPE)).file("tasks.jsonl", tasks(60));
    project.run(["run", "a.cider"]);
    let results = project.jsonl("runs/main/predictions.jsonl");
    let drawn = |field: &str| -> BTreeSet<String> {
        results.iter().map(|result| notes(result)["reply"][field].to_string()).collect()
    };
    assert!(results.iter().all(|result| notes(result)["valid"] == true));
    assert_eq!(Vec::from_iter(drawn("move")), [r#""go""#, r#""stay""#]);
    let stars = drawn("stars").into_iter().collect::<String>().replace(['[', ',', ']'], "");
    assert_eq!(BTreeSet::from_iter(stars.chars()), ['1', '2', '3'].into());
    assert!(drawn("bid").len() > 20);
}

/// The mean score, and how many results it is over.
fn mean_score(kind: &str, replies: &[&str]) -> (f64, usize) {
    let server = server_of(replies);
    let source = format!(
        r#"use std.baselines {{ single_agent }}
agents panel {{ solver {{ model: simulated() }} }}
prompt rubric -> {{ score: {kind} }} """<{{{{ task.question }}}}> Rate {{{{ candidate }}}}."""
metric score {{ each: result.grade.score }}
metric scored {{ each: result.grade.score, overall: len(values) }}
experiment main {{
  data: load("tasks.jsonl"), agents: panel, methods: [single_agent], metrics: [score, scored]
  grader: judge(openai("m", url: "{}/v1"), with: rubric, always: true)
}}
"#,
        server.url
    );
    let project =
        Project::new().file("a.cider", source).file("tasks.jsonl", numbered_tasks(replies.len()));
    project.run(["run", "a.cider"]);
    let row = &project.csv("runs/main/aggregate_metrics.csv")[0];
    (row["score"].parse().unwrap(), row["scored"].parse::<f64>().unwrap() as usize)
}

#[test]
fn a_rubrics_scores_are_all_on_one_scale() {
    let scores = [
        r#"{"score": 4}"#,
        r#"{"score": "4/5"}"#,
        r#"{"score": "5/5"}"#,
        r#"{"score": 5}"#,
        r#"{"score": "80%"}"#,
    ];
    assert_eq!(mean_score("Count(1, 5)", &scores), (4.5, 4));
    assert_eq!(mean_score("Number", &scores), (4.5, 2));
}

#[test]
fn a_rubric_may_give_its_score_in_a_line() {
    let lines = [
        "Score: 4",
        "It is clear.\n\n**Score:** 2",
        "It is clear. Final score: 3. Well done.",
        "Score: 1\nScore: 5",
        "Grade: 5",
    ];
    assert_eq!(mean_score("Number", &lines), (3.0, 3));
}

#[test]
fn bounds_are_formatted_and_documented() {
    let project =
        Project::new().file("a.cider", r#"prompt p -> {a:Number ( - 1,2 )?,b:["x"|"y"]} "Go.""#);
    project.run(["fmt", "a.cider"]).succeeds();
    assert_eq!(
        project.read("a.cider").trim_end(),
        r#"prompt p -> { a: Number(-1, 2)?, b: ["x" | "y"] } "Go.""#
    );
    project.run(["doc", "Count"]).succeeds().prints("Count(1, 5)");
}
