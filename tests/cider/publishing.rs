//! A kill at any point of publishing leaves the old run or the new one.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::project::{Project, files_under};
use crate::server::{debate, tasks};

type Files = BTreeMap<String, Vec<u8>>;

const RUN: [&str; 4] = ["run", "a.cider", "--out", "out"];

/// The same experiment, but the old run has tables that the new one lacks, and other figures.
fn sources() -> [String; 2] {
    let old = "claims: { better: debate > majority_vote on accuracy }";
    [old, "metrics: [accuracy]"]
        .map(|fields| format!("use std.metrics {{ accuracy }}\n{}", debate("simulated()", fields)))
}

fn files_of_run(project: &Project) -> Files {
    let mut files = files_under(&project.path("out"));
    files.retain(|name, _| !name.starts_with('.'));
    files
}

fn run_afresh(source: &str) -> Files {
    let project = Project::new().file("tasks.jsonl", tasks(4)).file("a.cider", source);
    project.run(RUN).succeeds();
    files_of_run(&project)
}

/// What a reader finds, which also finishes an interrupted move.
fn opened(project: &Project) -> Files {
    project.run(["explain", "out", "--task", "q0", "--method", "debate"]).succeeds();
    files_of_run(project)
}

#[test]
fn each_state_that_publishing_passes_through_opens_as_one_whole_run() {
    let [old, new] = sources().map(|source| run_afresh(&source));
    let stale: Vec<_> = old.keys().filter(|name| !new.contains_key(*name)).collect();
    assert!(stale.contains(&&"tables/claims.csv".to_owned()));
    let plan = json!({ "new_files": Vec::from_iter(new.keys()), "stale_files": stale }).to_string();
    let staged_in = |folder: &str| {
        let project = Project::new().file(&format!("out/{folder}/publish.json"), &plan);
        old.iter().for_each(|(name, bytes)| project.write(&format!("out/{name}"), bytes));
        new.iter().for_each(|(name, bytes)| project.write(&format!("out/{folder}/{name}"), bytes));
        project
    };
    assert!(opened(&staged_in(".partial")) == old);

    // The old files are removed one by one, and then the new ones are moved in.
    for steps in 0..=old.len() + new.len() {
        let project = staged_in(".publishing");
        for name in old.keys().take(steps) {
            fs::remove_file(project.path(&format!("out/{name}"))).unwrap();
        }
        for (name, bytes) in new.iter().take(steps.saturating_sub(old.len())) {
            fs::remove_file(project.path(&format!("out/.publishing/{name}"))).unwrap();
            project.write(&format!("out/{name}"), bytes);
        }
        assert!(opened(&project) == new, "after {steps} steps");
        assert!(!project.path("out/.publishing").exists());
    }
}

#[test]
fn a_process_that_is_killed_as_it_publishes_leaves_one_whole_run() {
    let [old_source, new_source] = sources();
    let expected = [&old_source, &new_source]
        .map(|source| run_afresh(source)["aggregate_metrics.csv"].clone());
    for sign in [".partial/figures.json", ".partial/publish.json", ".publishing"] {
        let project = Project::new().file("tasks.jsonl", tasks(4)).file("a.cider", &old_source);
        project.run(RUN).succeeds();
        project.write("a.cider", &new_source);
        let mut child =
            project.command(RUN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let sign = project.path(&format!("out/{sign}"));
        while !sign.exists() && child.try_wait().unwrap().is_none() {}
        child.kill().unwrap();
        child.wait().unwrap();

        let found = opened(&project);
        let is_old = found["aggregate_metrics.csv"] == expected[0];
        assert!(is_old || found["aggregate_metrics.csv"] == expected[1]);
        assert_eq!(found.contains_key("tables/claims.csv"), is_old);
        project.run(["pack", "out", "--out", "run.zip"]).succeeds();
        project.run(["verify", "run.zip"]).succeeds();
    }
}
