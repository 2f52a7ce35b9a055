//! The studies in `experiments/`, and one that uses most of the language at once.

use std::fs;

use crate::check::cider_files;
use crate::project::{Project, repository};

#[test]
fn every_experiment_runs_as_it_is() {
    // These need a sandbox and TextArena, and run in `sandbox.rs` and `games.rs`.
    let needs_more =
        |file: &str| file.ends_with("/code.cider") || file.ends_with("/textarena.cider");
    for file in cider_files("experiments").into_iter().filter(|file| !needs_more(file)) {
        let (project, limit) =
            (Project::new(), if file.ends_with("campaign.cider") { "1" } else { "4" });
        let output = project.run(["run", &file, "--limit", limit, "--out", "out"]).succeeds();
        if !fs::read_to_string(&file).unwrap().contains("scripted(") {
            output.prints("simulated");
        }
        let records = project.jsonl("out/predictions.jsonl");
        assert!(records.iter().all(|record| record["status"] == "ok"), "{file}");
    }
}

#[test]
fn the_study_takes_real_models_and_other_data_by_set() {
    let project = Project::new().file("mine.jsonl", r#"{"question": "Why?", "answer": "So."}"#);
    let real = r#"model=ollama("mistral:latest", max_tokens: max_tokens)"#;
    let plan = |name: &str, models: &str| {
        let file = repository(&format!("experiments/{name}.cider"));
        project.run(["plan", &file, "--set", models, "--set", "data=mine.jsonl"])
    };
    // The calls of all rows for the one task, times the cells and seeds.
    let studies = [
        ("main", real, 116),
        ("exposure", real, 22 * 5),
        ("ablations", real, 140),
        ("adversaries", real, 51 * 4),
        ("tokens", real, 40 * 3),
        ("campaign", "models=published", 348 * 4 * 5),
    ];
    for (name, models, calls) in studies {
        let plan = plan(name, models).succeeds().prints(&format!("In all: {calls} calls"));
        assert_eq!(plan.stderr, "", "{name}");
    }
    plan("tokens", r#"model=ollama("mistral:latest")"#)
        .fails_with("this replaces a value that used it");
}

#[test]
fn a_study_of_its_own_parts_checks_without_a_warning_and_runs() {
    let project = Project::new()
        .file("studies/tour.cider", fs::read(repository("tests/studies/tour.cider")).unwrap())
        .file("data/sample.jsonl", fs::read(repository("data/sample.jsonl")).unwrap())
        .file("data/multihop.jsonl", fs::read(repository("data/multihop.jsonl")).unwrap());
    assert_eq!(project.run(["check", "studies/tour.cider"]).succeeds().stderr, "");

    project.run(["run", "studies/tour.cider", "--limit", "4", "--out", "swept"]).succeeds();
    let cells_seeds_rows_tasks = 2 * 2 * 4 * 4;
    assert_eq!(project.jsonl("swept/predictions.jsonl").len(), cells_seeds_rows_tasks);

    project
        .run(["run", "studies/tour.cider", "--experiment", "pooled", "--out", "pooled"])
        .succeeds();
    assert_eq!(project.jsonl("pooled/predictions.jsonl").len(), 2);
}
