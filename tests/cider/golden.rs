//! The standard methods and metrics, against cases that were run on the original CIDeR.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::project::{Project, shared};
use crate::scene::{Record, assert_near, json_lines, line, reply};

fn cases() -> Vec<Value> {
    let text = fs::read_to_string(shared("golden/deliberation.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// One run in which each case is a task, which gets that case's method and panel.
fn run(cases: &[Value], metrics: &str) -> Project {
    let (mut tasks, mut script, mut branches) = (Vec::new(), Vec::new(), String::new());
    let mut imports = BTreeMap::new();
    for case in cases {
        let (id, method) = (text(&case["case"]), text(&case["method"]));
        let mut task = case["task"].clone();
        task["id"] = id.into();
        tasks.push(task);
        script.extend(items(&case["script"]).iter().map(|it| {
            let confidence = it["confidence"].as_f64().unwrap();
            let said = reply(text(&it["answer"]), confidence, text(&it["rationale"]));
            line(id, it["agent"].clone(), it["turn"].as_u64().unwrap() as usize, &said)
        }));
        let module = if method.starts_with("cider_") { "cider" } else { "baselines" };
        imports.insert(method, format!("use std.{module} {{ {method} }}\n"));
        let arguments = case["params"].as_object().unwrap().iter();
        let arguments: String =
            arguments.map(|(name, value)| format!("{name}: {value},")).collect();
        let size = &case["agents"];
        branches += &format!(
            "if task.id == {id:?} {{ {method}({arguments}) on take(agents, {size}) }} else "
        );
    }
    let imports: String = imports.into_values().collect();
    let source = format!(
        "{imports}use std.metrics {{ {metrics} }}
        agents panel {{ member[9] {{ model: scripted(\"script.jsonl\") }} }}
        method golden {{ decide {branches} {{ decision(none, 0) }} }}
        experiment main {{
          data: load(\"tasks.jsonl\"), agents: panel, methods: [golden], metrics: [{metrics}]
        }}"
    );
    let project = Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", json_lines(&tasks))
        .file("script.jsonl", json_lines(&script));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    project
}

#[test]
#[ignore = "needs ../shared"]
fn every_method_reproduces_its_cases() {
    let cases = cases();
    let by_method: Vec<_> = cases.chunk_by(|a, b| a["method"] == b["method"]).collect();
    assert_eq!(by_method.len(), 18);
    for cases in by_method {
        let records = run(cases, "accuracy").jsonl("out/predictions.jsonl");
        assert_eq!(records.len(), cases.len());
        for (case, record) in cases.iter().zip(records) {
            println!("{}", case["case"]);
            assert_reproduces(Record(record), case);
        }
    }
}

/// What the method ranks an answer by.
fn score_of(record: &Record, case: &Value, answer: &Value) -> Option<f64> {
    if case["method"] != "dar_style_diversity_aware_retention" {
        return record.0["scores"][answer.as_str()?].as_f64();
    }
    let given = items(&case["script"]).iter().filter(|said| said["answer"] == *answer);
    given.filter_map(|said| said["confidence"].as_f64()).reduce(f64::max)
}

fn assert_reproduces(record: Record, case: &Value) {
    // The original gave a final tie to the first answer, and here it goes by lot.
    let expect = &case["expect"];
    let [ours, theirs] = [&record.0["prediction"], &expect["answer"]];
    let scores = score_of(&record, case, ours).zip(score_of(&record, case, theirs));
    let is_tie = scores.is_some_and(|(ours, theirs)| (ours - theirs).abs() < 1e-9);
    let answer = if is_tie { ours } else { theirs }.clone();
    let record = record
        .decides(answer, expect["confidence"].as_f64().unwrap())
        .calls(expect["calls"].as_u64().unwrap() as usize);
    if let Some(expected) = expect["scores"].as_object() {
        let found = record.0["scores"].as_object().unwrap();
        for answer in expected.keys().chain(found.keys()) {
            let score = expected.get(answer).map_or(0.0, |score| score.as_f64().unwrap());
            assert_near(found.get(answer).unwrap_or(&0.into()), score);
        }
    }
    let authors = record.each("agent");
    for (source, row) in expect["exposure_matrix"].as_array().into_iter().flatten().enumerate() {
        for (reader, expected) in items(row).iter().enumerate() {
            let saw =
                authors[source] != authors[reader] && record.given_to(reader).contains(&source);
            assert_eq!(saw, expected == 1, "whether {reader} saw {source}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_metric_reproduces_its_sets_and_their_results() {
    let sets = fs::read_to_string(shared("golden/deliberation-metrics.json")).unwrap();
    let (sets, cases): (Value, _) = (serde_json::from_str(&sets).unwrap(), cases());
    for set in items(&sets["sets"]) {
        let results = items(&set["results"]);
        let case = |result: &Value| cases.iter().find(|it| it["case"] == result["case"]).cloned();
        let mut chosen: Vec<_> = results.iter().map(|result| case(result).unwrap()).collect();
        let metrics: Vec<_> = set["expect"].as_object().unwrap().keys().cloned().collect();
        assert_measures(&run(&chosen, &metrics.join(", ")), "all", &set["expect"]);

        chosen.iter_mut().for_each(|case| case["task"]["dataset"] = case["case"].clone());
        let apart = run(&chosen, &metrics.join(", "));
        for result in results {
            assert_measures(&apart, text(&result["case"]), &result["expect"]);
        }
    }
}

fn assert_measures(project: &Project, dataset: &str, expect: &Value) {
    let rows = project.csv("out/aggregate_metrics.csv");
    let row = rows.iter().find(|row| row["dataset"] == dataset).unwrap();
    for (name, expected) in expect.as_object().unwrap() {
        let (name, expected) = match expected {
            Value::Bool(correct) => ("accuracy", Some(f64::from(*correct))),
            Value::Array(pooled) => {
                let [hits, cases] = [0, 1].map(|at| pooled[at].as_f64().unwrap());
                (&**name, (cases > 0.0).then(|| hits / cases))
            }
            _ => (&**name, expected.as_f64()),
        };
        println!("{name} of {dataset}");
        match expected {
            Some(expected) => assert_near(&row[name].parse().unwrap(), expected),
            None => assert_eq!(row[name], ""),
        }
    }
}
