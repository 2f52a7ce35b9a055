//! `cider choose` and `cider calibrate`, on the records of a finished run.

use serde_json::json;

use crate::project::Project;

/// A record for each pair of confidence and correctness.
fn records(method: &str, calls: u32, usd: Option<f64>, results: &[(f64, bool)]) -> String {
    let record = |&(confidence, correct)| {
        let cost = json!({ "calls": calls, "usd": usd });
        json!({ "method": method, "status": "ok", "prediction": "A", "confidence": confidence, "correct": correct, "cost": cost })
            .to_string() + "\n"
    };
    results.iter().map(record).collect()
}

fn finished_run() -> Project {
    let [poor, fair, good] = [1, 2, 3].map(|right| [0, 1, 2].map(|task| (0.5, task < right)));
    let records = [
        records("alone", 1, Some(0.01), &poor),
        records("council", 9, Some(0.2), &fair),
        records("vote", 3, Some(0.1), &fair),
        records("unpriced", 12, None, &good),
        records("wavering", 20, None, &[(0.2, false), (0.4, true), (0.6, false), (0.9, true)]),
        json!({ "method": "vote", "status": "failed", "correct": false }).to_string(),
    ];
    Project::new().file("run/predictions.jsonl", records.concat())
}

#[test]
fn choose_takes_the_most_accurate_that_fits_and_the_cheaper_on_a_tie() {
    let project = finished_run();
    let budgets = [
        ("--usd", "0.05", "alone"),
        ("--usd", "0.1", "vote"),
        ("--usd", "9", "vote"),
        ("--calls", "12", "unpriced"),
    ];
    for (unit, budget, expected) in budgets {
        let choice = project.run(["choose", "run", unit, budget, "--format", "json"]).succeeds();
        assert_eq!(choice.says("left out 1 failed result").json()["method"], expected);
    }
    project.run(["choose", "run", "--usd", "0.001"]).fails_with("no method fits").says("$0.010000");
}

#[test]
fn calibrate_pools_confidences_whose_accuracy_falls() {
    let project = finished_run();
    project.run(["calibrate", "run", "--method", "wavering", "--out", "fit.json"]).succeeds();
    let step = |confidence, accuracy| json!({ "confidence": confidence, "accuracy": accuracy });
    assert_eq!(
        project.json("fit.json")["steps"],
        json!([step(0.2, 0.0), step(0.4, 0.5), step(0.9, 1.0)])
    );
    project.run(["calibrate", "run", "--method", "concil"]).fails_with("did you mean `council`?");
}

#[test]
fn what_is_not_a_run_is_named() {
    let project = Project::new().file("run/predictions.jsonl", "{}\n");
    project.run(["choose", "run"]).fails_with("predictions.jsonl:1:");
    project.run(["choose", "absent"]).fails_with("cannot read absent/predictions.jsonl");
}
