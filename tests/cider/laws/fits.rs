//! Holds fits to the laws One figure and Cache, on every design of the table: a trial of a method
//! has the figures of that method's row on the same tasks, and needs no call that the row did not.

use rayon::prelude::*;

use super::features::{Design, designs};
use super::source::{GRADER, Source, data};
use super::world::{TROUBLED, World};
use super::{figure, row_of};
use crate::project::Project;

const METRICS: [&str; 3] = ["accuracy", "oracle_accuracy", "tokens"];

#[test]
fn a_trial_has_the_figures_and_the_calls_of_a_row() {
    let designs = designs();
    assert!(designs.len() >= 20);
    designs.par_iter().for_each(check);
}

fn check(design: &Design) {
    let world = World::start(design);
    let source = Source::of(design, &world.server.url).only(|name| name == "twin");
    let (_, call) = &source.rows[0];
    let text = source.text().replace("seeds: [1, 2]", "seeds: [2]");
    let project = Project::new()
        .env("PATH", "/usr/bin:/bin")
        .file("grader.sh", GRADER)
        .file("tasks.jsonl", data(1..TROUBLED, design))
        .file("other.jsonl", data(0..1, design));
    let run = |command: &[&str]| {
        let output = project.run([command, &["a.cider", "--allow-commands"]].concat());
        assert_eq!(output.status, Some(0), "{design}\n{}", output.stderr);
        output
    };
    project.write("a.cider", &text);
    run(&["run", "--out", "row"]);
    let calls = world.server.count();

    let dataset = text.lines().find_map(|line| line.strip_prefix("  data: ")).unwrap();
    let fit = format!(
        "fit figures on {} {{
           let results = trial({call}, panel, tasks)
           [{}]
         }}
         metric fitted {{ each: len(figures) }}",
        dataset.replace("load(data", "load(\"tasks.jsonl\""),
        METRICS.map(|metric| format!("figure({metric}, results)")).join(", ")
    );
    let with_fit =
        text.replace("metrics: [", "metrics: [fitted, ").replace("tasks.jsonl", "other.jsonl");
    project.write("a.cider", with_fit + &fit);
    run(&["fit"]);
    assert_eq!(world.server.count(), calls, "{design}");

    let summary = run(&["run", "--format", "json"]).json();
    let table = project.csv("row/aggregate_metrics.csv");
    let row = row_of(&table, &[("dataset", "all")]);
    for (metric, fitted) in METRICS.iter().zip(summary["fits"][0]["value"].as_array().unwrap()) {
        let difference = fitted.as_f64().unwrap() - figure(row, metric);
        assert!(difference.abs() < 1e-9, "{metric} of {call} in {design}");
    }
}
