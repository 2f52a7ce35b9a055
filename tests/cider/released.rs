//! What each release stored still opens. A folder of `tests/released/` is never edited.

use std::fs;

use crate::bundle::rescore;
use crate::project::{Project, repository};

fn releases() -> Vec<Project> {
    let copy = |folder: fs::DirEntry| {
        let names = ["run.zip", "calls.sqlite", "calibration.json"];
        names.iter().fold(Project::new(), |project, name| {
            project.file(name, fs::read(folder.path().join(name)).unwrap())
        })
    };
    fs::read_dir(repository("tests/released")).unwrap().map(Result::unwrap).map(copy).collect()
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
    for project in releases() {
        project.write("new.jsonl", r#"{"probability": [0.1, 0.1, 0.6, 0.1, 0.1]}"#);
        let command = "attribute predict --calibration calibration.json --traces new.jsonl --alpha 0.5 --format json";
        project
            .run(command.split(' '))
            .succeeds()
            .prints(r#""threshold":0.17375,"sets":[[2,3,4]]"#);
    }
}
