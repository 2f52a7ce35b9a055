//! What each release stored still opens. A folder of `tests/released/` is never edited.

use std::fs;

use crate::bundle::rescore;
use crate::project::{Project, repository};

fn releases() -> [Project; 2] {
    [1, 2].map(|format| {
        ["run.zip", "calls.sqlite"].iter().fold(Project::new(), |project, name| {
            let path = repository(&format!("tests/released/{format}/{name}"));
            project.file(name, fs::read(path).unwrap())
        })
    })
}

#[test]
fn a_bundle_verifies_and_its_run_is_reported() {
    for project in releases() {
        project.run(["verify", "run.zip"]).succeeds().prints("identical");
        rescore(&project, || ()).succeeds();
        project.run(["report", "run/runs/original"]).succeeds();
    }
}

#[test]
fn a_cache_answers_every_call_of_its_run() {
    for project in releases() {
        project.run(["unpack", "run.zip"]).succeeds();
        project.run(["run", "run/released.cider", "--offline", "--cache", "."]).succeeds();
        assert!(
            project.read("runs/released/predictions.jsonl")
                == project.read("run/runs/original/predictions.jsonl")
        );
    }
}

#[test]
fn a_calibration_predicts_the_same_steps() {
    let calibration = fs::read(repository("tests/released/1/calibration.json")).unwrap();
    let project = Project::new().file("calibration.json", calibration);
    project.write("new.jsonl", r#"{"probability": [0.1, 0.1, 0.6, 0.1, 0.1]}"#);
    let command = "attribute predict --calibration calibration.json --traces new.jsonl --alpha 0.5 --format json";
    project.run(command.split(' ')).succeeds().prints(r#""threshold":0.17375,"sets":[[2,3,4]]"#);
}

/// A project of release 1, with the `run`, `run.zip` and `cache` that it made.
fn project(name: &str) -> Project {
    Project::copy_of(repository(&format!("tests/released/1/{name}")))
}

fn opens_whole(name: &str, status: i32) {
    let project = project(name);
    let predictions = project.read("run/predictions.jsonl");
    let is_as_released =
        |run: &str| project.read(&format!("{run}/predictions.jsonl")) == predictions;
    let first = &project.jsonl("run/predictions.jsonl")[0];
    let [task, method] = ["id", "method"].map(|field| first[field].as_str().unwrap());
    let grade = if first["correct"] == true { "; right" } else { "; wrong" };

    project.run(["verify", "run.zip"]).succeeds().prints("identical");
    project.run(["explain", "run", "--task", task, "--method", method]).succeeds().prints(grade);
    project.run(["report", "run"]).succeeds();
    project.run(["pack", "run", "--out", "again.zip"]).succeeds();
    project.run(["verify", "again.zip"]).succeeds();

    let reader = Project::new().file("run.zip", fs::read(project.path("run.zip")).unwrap());
    rescore(&reader, || ()).exits(status);
    let rescored = reader.jsonl("run/runs/main/predictions.jsonl").into_iter();
    for (new, old) in rescored.zip(project.jsonl("run/predictions.jsonl")) {
        assert!(new == old || old["status"] == "failed" && new["status"] == "failed", "{new}");
    }

    // Resuming migrates it to this release's format, with the same results and identity.
    let identity = project.json("run/inputs/manifest.json")["identity"].clone();
    let resume = ["run", "study.cider", "--out", "run", "--offline", "--allow-missing"];
    project.run(resume).exits(status).says("cider regrade");
    assert!(status != 0 || is_as_released("run"));
    assert_eq!(project.json("run/inputs/manifest.json")["identity"], identity);
    assert_eq!(project.json("run/inputs/manifest.json")["format_version"], 2);
    project.run(["pack", "run", "--out", "again.zip"]).succeeds();
    project
        .run(["verify", "again.zip"])
        .succeeds()
        .prints("Left unchecked: that the stored readings");
}

macro_rules! open_whole {
    ($($name:ident exits $status:literal,)*) => {$(
        #[test]
        fn $name() {
            opens_whole(stringify!($name), $status);
        }
    )*};
}

open_whole! {
    rounds exits 0,
    grader exits 0,
    counterfactual exits 0,
    injection exits 0,
    evidence exits 0,
    failed exits 3,
    shards exits 0,
    misread exits 0,
}

#[test]
fn shards_of_release_1_merge_as_they_did() {
    let project = project("shards");
    project.run(["merge", "shard-1", "shard-0", "--out", "merged"]).succeeds();
    assert!(project.read("merged/predictions.jsonl") == project.read("run/predictions.jsonl"));
    project.run(["report", "merged"]).succeeds();
}

#[test]
fn a_file_of_release_1_sends_the_requests_that_its_cache_holds() {
    for name in ["rounds", "evidence"] {
        let project = project(name);
        project.run(["run", "study.cider", "--offline", "--cache", "cache"]).succeeds();
        assert!(project.jsonl("runs/main/predictions.jsonl")[0]["transcript"][0]["saw"].is_array());
    }
}

#[test]
fn a_record_of_replies_that_is_cut_short_is_not_packed() {
    let project = project("rounds");
    let replies = project.read("run/replies.jsonl");
    project.write("run/replies.jsonl", &replies[..=replies.trim_end().rfind('\n').unwrap()]);
    project.run(["pack", "run", "--out", "again.zip"]).fails_with("the run did not store");
}

#[test]
fn changed_figures_do_not_pass_as_another_releases_intervals() {
    let project = project("rounds");
    let table = project.read("run/aggregate_metrics.csv");
    let last_row = table.lines().last().unwrap();
    let verified = |column: usize| {
        let mut cells: Vec<_> = last_row.split(',').collect();
        cells[column] = "0.123";
        project.write("run/aggregate_metrics.csv", table.replace(last_row, &cells.join(",")));
        project.run(["pack", "run", "--out", "again.zip"]).succeeds();
        project.run(["verify", "again.zip"])
    };
    let accuracy = table.split(',').position(|title| title == "accuracy").unwrap();
    verified(accuracy).fails_with("in aggregate_metrics.csv");
    verified(accuracy + 1).succeeds().prints("Left unchecked: the stored intervals");
}

#[test]
fn a_run_of_format_2_with_tools_and_programs_opens_and_starts_nothing() {
    let bundle = fs::read(repository("tests/released/2/programs.zip")).unwrap();
    let project = Project::new().file("run.zip", bundle);
    project.run(["verify", "run.zip"]).succeeds().prints("identical");
    rescore(&project, || ()).succeeds();
    let [again, original] = ["released", "original"]
        .map(|run| project.read(&format!("run/runs/{run}/predictions.jsonl")));
    assert!(again == original && original.contains(r#""grade":{"correct":true,"points":1}"#));
}
