//! The metrics that compare an answer's text with the right one's.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use crate::project::{Output, Project, shared};
use crate::scene::{assert_near, json_lines, line, reply};

const METRICS: &str = "exact_match, f1, rouge1, rouge2, rouge_l, bleu1, bleu4";

/// An agent that gives each case's `prediction`. Each case is a dataset, to have its own figures.
fn project(cases: &[Value], metrics: &str) -> Project {
    let (mut tasks, mut script) = (Vec::new(), Vec::new());
    for (at, case) in cases.iter().enumerate() {
        let id = format!("t{at}");
        tasks.push(json!({
            "dataset": id, "id": id, "question": "What?",
            "answer": case["answer"], "aliases": case["aliases"], "choices": case["choices"],
        }));
        script.push(line(&id, 0, 0, &reply(case["prediction"].as_str().unwrap(), 0.9, "")));
    }
    let source = format!(
        r#"use std.baselines {{ single_agent }}
        use std.metrics {{ {METRICS}, bertscore }}
        agents one {{ a {{ model: scripted("script.jsonl") }} }}
        experiment main {{ data: load("tasks.jsonl"), agents: one, methods: [single_agent], metrics: [{metrics}] }}"#
    );
    Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", json_lines(&tasks))
        .file("script.jsonl", json_lines(&script))
}

fn figures(cases: &[Value], metrics: &str) -> Vec<BTreeMap<String, String>> {
    let project = project(cases, metrics);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let rows = project.csv("out/aggregate_metrics.csv");
    let of = |at| rows.iter().find(|row| row["dataset"] == format!("t{at}")).unwrap().clone();
    (0..cases.len()).map(of).collect()
}

fn golden() -> Vec<Value> {
    let text = fs::read_to_string(shared("golden/text-metrics.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn several_options_are_scored_by_their_texts() {
    let case = |prediction| json!({ "prediction": prediction, "choices": ["tin", "oak", "zinc"], "answer": ["A", "C"] });
    let found = figures(&[case("C"), case("C and A")], "exact_match");
    let scores: Vec<f64> = found.iter().map(|row| row["exact_match"].parse().unwrap()).collect();
    assert_eq!(scores, [0.0, 1.0]);
}

#[test]
fn an_answer_is_scored_as_written_against_its_best_reference() {
    let cases = [
        json!({ "prediction": "1/2 cup", "answer": "half", "aliases": ["1/2 pint"] }),
        json!({ "prediction": "(b)", "choices": ["Red Sea", "Black Sea"], "answer": "A" }),
        json!({ "prediction": "", "answer": "Peru" }),
        json!({ "prediction": "Lima" }),
        json!({ "prediction": "1914 or 1915", "answer": "1915" }),
    ];
    let found = figures(&cases, METRICS);
    assert_near(&found[0]["rouge1"].parse().unwrap(), 2.0 / 3.0);
    let f1: Vec<_> = found.iter().map(|row| row["f1"].parse().ok()).collect();
    assert_eq!(f1, [Some(0.5), Some(0.5), Some(0.0), None, Some(0.5)]);
}

#[test]
fn an_encoder_that_cannot_serve_is_refused_before_any_call() {
    let project =
        project(&[json!({ "prediction": "x", "answer": "x" })], r#"bertscore(encoder("bert"))"#);
    project.run(["run", "a.cider"]).fails_with("there is no `config.json`").says("hf download");
    for name in ["config.json", "vocab.txt", "model.safetensors"] {
        project.write(&format!("bert/{name}"), "{}");
    }
    project.run(["run", "a.cider"]).fails_with("DistilBERT");
}

#[test]
#[ignore = "needs ../shared"]
fn a_run_gives_the_figures_of_the_reference_packages() {
    let cases = golden();
    let names = ["em", "f1", "rouge1", "rouge2", "rougeL", "bleu1", "bleu4"];
    for (case, found) in cases.iter().zip(figures(&cases, METRICS)) {
        for (metric, name) in METRICS.split(", ").zip(names) {
            let error = found[metric].parse::<f64>().unwrap() - case[name].as_f64().unwrap();
            assert!(error.abs() < 1e-9, "{metric} is {} for {case}", found[metric]);
        }
    }
}

#[test]
#[ignore = "needs ../shared, CIDER_TEST_ENCODER and CIDER_TEST_BERT_SCORE"]
fn bertscore_is_that_of_the_reference_package() {
    const REFERENCE: &str = "import json, sys, bert_score
cases = json.loads(sys.argv[2])
sides = [[case[side] or '.' for case in cases] for side in ('prediction', 'answer')]
print(bert_score.score(*sides, model_type=sys.argv[1], num_layers=5, batch_size=1)[2].tolist())";
    let (folder, mut cases) = (env::var("CIDER_TEST_ENCODER").unwrap(), golden());
    let odd = [
        "Zürich’s co\u{ad}operative 🙂 naïveté",
        "ΟΔΟΣ Москва 서울",
        &"z".repeat(101),
        &"far away ".repeat(300),
    ];
    cases.extend(odd.map(|text| json!({ "prediction": text, "answer": "a distant Swiss city" })));
    let mut reference = Command::new(env::var("CIDER_TEST_BERT_SCORE").unwrap());
    reference.args(["-c", REFERENCE, &folder, &json!(cases).to_string()]);
    let expected = Output::from(reference.output().unwrap()).succeeds().json();
    let found = figures(&cases, &format!("bertscore(encoder({folder:?}))"));
    for (at, found) in found.iter().enumerate() {
        let error = found["bertscore"].parse::<f64>().unwrap() - expected[at].as_f64().unwrap();
        assert!(error.abs() < 1e-5, "{error} off for {}", cases[at]);
    }
}

#[test]
fn silo_bench_answers_are_compared_by_value() {
    for (prediction, answer, expected) in
        [("-827", "827", 0.0), ("536", "53.6", 0.0), ("53.60", "53.6", 1.0)]
    {
        let project = project(&[json!({ "prediction": prediction })], "exact_match, f1");
        let metadata = json!({ "case_id": "I-01", "paradigm": "I" });
        let task =
            json!({ "id": "t0", "question": "Sum?", "answer": answer, "metadata": metadata });
        project.write("tasks.jsonl", task.to_string());
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        let row = project.csv("out/aggregate_metrics.csv").remove(0);
        for metric in ["exact_match", "f1"] {
            assert_near(&row[metric].parse().unwrap(), expected);
        }
    }
}
