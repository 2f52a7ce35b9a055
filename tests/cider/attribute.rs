//! `cider attribute evaluate` and `predict`.

use serde_json::{Value, json};

use crate::project::{Output, Project, shared};

/// Five-step traces in which the error has the highest probability, each a different one.
fn traces(count: usize) -> String {
    let trace = |number: usize| {
        let peak = 0.4 + 0.5 * number as f64 / count as f64;
        let mut probabilities = [(1.0 - peak) / 4.0; 5];
        probabilities[number % 5] = peak;
        json!({ "probability": probabilities, "true_fail": number % 5 }).to_string() + "\n"
    };
    (0..count).map(trace).collect()
}

fn attribute(project: &Project, arguments: &str) -> Output {
    project.run(["attribute"].into_iter().chain(arguments.split(' ')))
}

#[test]
fn one_combination_is_written_in_the_original_columns() {
    let project = Project::new().file("a.jsonl", traces(100));
    let command = "evaluate a.jsonl --method vanilla --aggregator sum --trials 300 --out out";
    attribute(&project, command).succeeds().prints("vanilla");
    let (accuracy, removal) =
        (project.csv("out/accuracy_results.csv"), project.csv("out/removal_results.csv"));
    assert_eq!((accuracy.len(), removal.len()), (19, 19));
    for (accuracy, removal) in accuracy.iter().zip(&removal) {
        let number = |cell: &String| cell.parse::<f64>().unwrap();
        let coverage = number(&accuracy["accuracy_mean"]);
        assert!((coverage - (1.0 - number(&accuracy["alpha"]))).abs() < 0.04, "{accuracy:?}");
        // A set here is the error alone, or empty.
        assert!((number(&removal["removal_rate_mean"]) - (1.0 - coverage / 5.0)).abs() < 1e-9);
    }
}

#[test]
fn the_grid_gets_a_directory_each_a_summary_and_plots() {
    let project = Project::new().file("node_results-sums-tiny-naive.jsonl", traces(12));
    let evaluate = |out: &str| {
        let command =
            "evaluate node_results-sums-tiny-naive.jsonl --alpha 0.1,0.2 --trials 5 --out";
        attribute(&project, &format!("{command} {out}")).succeeds().says("for alpha up to 0.1");
        project.csv(&format!("{out}/tables/summary.csv"))
    };
    let summary = evaluate("out");
    assert_eq!((summary.len(), summary[0]["alpha"].as_str()), (36, "0.2"));
    assert_eq!(evaluate("again"), summary);
    let rows = project.csv("out/sums-tiny-naive/tree_crsvp-logsumexp_1/accuracy_results.csv");
    assert_eq!(rows[0]["tau_star_mean"], "inf");
    for plot in ["coverage", "removal"] {
        assert!(
            project
                .read(&format!("out/plots/{plot}-max-sums-tiny-naive.svg"))
                .contains("left_filter")
        );
    }
}

#[test]
fn a_saved_calibration_predicts_the_same_range() {
    let new = r#"{"probability": [0.1, 0.1, 0.6, 0.1, 0.1]}"#;
    let project = Project::new().file("old.jsonl", traces(40)).file("new.jsonl", new);
    let command =
        "predict --calibration old.jsonl --traces new.jsonl --method left_filter --save saved.json";
    let direct = attribute(&project, command).succeeds().prints(" to 4 (");
    let command = "predict --calibration saved.json --traces new.jsonl";
    assert_eq!(attribute(&project, command).succeeds().stdout, direct.stdout);
    attribute(&project, &format!("{command} --method vanilla"))
        .fails_with("calibrated for left_filter");
    attribute(&project, "predict --calibration old.jsonl --save old.jsonl").exits(2);
}

#[test]
fn an_empty_set_and_too_few_traces_are_explained() {
    let project = Project::new()
        .file("old.jsonl", traces(9))
        .file("new.jsonl", r#"{"probability": [0.25, 0.25, 0.25, 0.25]}"#);
    let command =
        "predict --calibration old.jsonl --traces new.jsonl --method vanilla --format json";
    let empty = attribute(&project, command).succeeds().says("an empty set means");
    assert_eq!(empty.json()["sets"], json!([[]]));
    let whole = attribute(&project, &format!("{command} --alpha 0.05")).succeeds().says("needs 19");
    assert_eq!(whole.json(), json!({ "threshold": null, "sets": [[0, 1, 2, 3]] }));
}

#[test]
fn bad_traces_and_options_get_their_cause() {
    let project = Project::new()
        .file("bad.jsonl", traces(2) + "{\"probability\": [0.5, 0.5], \"true_fail\": 2}\n[")
        .file("one.jsonl", traces(1) + r#"{"probability": [1]}"#)
        .file("none.jsonl", r#"{"probability": [1]}"#);
    attribute(&project, "evaluate bad.jsonl").fails_with("bad.jsonl:3:").says("bad.jsonl:4:");
    attribute(&project, "evaluate one.jsonl").fails_with("at least 2").says("left out 1 trace");
    attribute(&project, "evaluate none.jsonl").fails_with("no trace is labelled");
    attribute(&project, "evaluate one.jsonl --alpha 1").exits(2).says("between 0 and 1");
    attribute(&project, "evaluate one.jsonl --method filter").exits(2).says("left_filter");
    assert!(!project.path("runs").exists());
}

#[test]
#[ignore = "needs ../shared"]
fn predict_matches_every_golden_case() {
    let golden = std::fs::read(shared("golden/attribution.json")).unwrap();
    let golden: Value = serde_json::from_slice(&golden).unwrap();
    let project = Project::new();
    for case in golden["cases"].as_array().unwrap() {
        let [data, method, aggregator] =
            ["data", "method", "aggregator"].map(|key| case[key].as_str().unwrap());
        for part in ["calibration", "test"] {
            let records = golden["data"][data][part].as_array().unwrap().iter();
            project
                .write(part, records.map(|record| record.to_string() + "\n").collect::<String>());
        }
        let options =
            format!("--method {method} --aggregator {aggregator} --alpha {}", case["alpha"]);
        let command =
            format!("predict --calibration calibration --traces test --format json {options}");
        let found = attribute(&project, &command).succeeds().json();
        assert_eq!(found["sets"], case["sets"], "{data} {options}");
        assert_eq!(found["threshold"].is_null(), case["threshold"].is_null());
    }
}

#[test]
fn evaluate_removes_its_earlier_results_and_nothing_else() {
    let project = Project::new().file("a.jsonl", traces(20)).file("out/plots/mine.svg", "kept");
    let command = "evaluate a.jsonl --aggregator sum --trials 2 --out out --method vanilla";
    attribute(&project, &format!("{command},left_filter")).succeeds();
    assert!(project.path("out/a/left_filter-sum").exists());
    attribute(&project, command).succeeds();
    assert!(!project.path("out/a").exists() && project.path("out/accuracy_results.csv").exists());
    assert_eq!(project.read("out/plots/mine.svg"), "kept");
}
