//! `cider choose` and `cider calibrate`, on the records of a finished run.

use serde_json::json;

use crate::project::Project;

const STUDY: &str = r#"
prompt question """{{ task.question }}"""
agents free { a { model: scripted("replies.jsonl") } }
agents priced { a { model: scripted("replies.jsonl", price: { input: 0, output: 1000 }) } }
# Right on the first `right` tasks, for so many calls.
method planted(right: Number, calls: Number) {
  let asked = [ask agents with question for call in range(calls)]
  decide decision(if (number(task.question) ?? 0) < right { "1" } else { "2" }, 0.5)
}
method wavering {
  let asked = [ask agents with question for call in range(20)]
  let n = number(task.question) ?? 0
  decide decision(if n % 2 == 1 { "1" } else { "2" }, [0.2, 0.4, 0.6, 0.9, 1][n])
}
experiment main {
  data: load("tasks.jsonl")
  agents: priced
  methods: [
    planted(1, 1) as alone,
    planted(2, 9) as council,
    planted(2, 3) as vote,
    planted(3, 12) on free as unpriced,
    wavering on free
  ]
}
"#;

/// Each priced call costs a cent. No script has the last task, so it fails for every method.
fn finished_run() -> Project {
    let task = |number: usize| {
        json!({ "id": number, "question": number.to_string(), "answer": "1" }).to_string() + "\n"
    };
    let reply = |line: usize| {
        json!({ "task": (line / 20).to_string(), "agent": 0, "turn": line % 20, "text": "x".repeat(40) }).to_string() + "\n"
    };
    let project = Project::new()
        .file("a.cider", STUDY)
        .file("tasks.jsonl", (0..5).map(task).collect::<String>())
        .file("replies.jsonl", (0..80).map(reply).collect::<String>());
    project.run(["run", "a.cider", "--out", "run"]).fails_with("5 of 25 results failed");
    project
}

#[test]
fn choose_takes_the_most_accurate_that_fits_and_the_cheaper_on_a_tie() {
    let project = finished_run();
    let budgets = [
        ("--usd", "0.02", "alone"),
        ("--usd", "0.1", "vote"),
        ("--usd", "9", "vote"),
        ("--calls", "12", "unpriced"),
    ];
    for (unit, budget, expected) in budgets {
        let choice = project.run(["choose", "run", unit, budget, "--format", "json"]).succeeds();
        assert_eq!(choice.says("left out 5 failed results").json()["method"], expected);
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
    Project::new().run(["choose", "absent"]).fails_with("cannot read absent/inputs/manifest.json");
}
