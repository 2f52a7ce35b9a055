//! `compare`.

use serde_json::{Value, json};

use crate::project::Project;

const STUDY: &str = r#"cider 2
use std.baselines { majority_vote, single_agent }
param skill = 0.4
param seeds = [1]
param data = "tasks.jsonl"
agents panel { solver[3] { model: simulated(accuracy: skill) } }
experiment main {
  data: load(data), agents: panel, methods: [single_agent, majority_vote], seeds: seeds
}
"#;

fn tasks(numbers: impl Iterator<Item = usize>) -> String {
    let task =
        |(id, n)| json!({ "id": format!("t{id}"), "question": format!("{n} + 0?"), "answer": n });
    numbers.enumerate().map(|numbered| format!("{}\n", task(numbered))).collect()
}

/// With a run `a` of the defaults, and a run `b` with these options.
fn project(options: &str) -> Project {
    let project = Project::new().file("a.cider", STUDY).file("tasks.jsonl", tasks(0..80));
    project.write("other.jsonl", tasks((0..80).map(|n| if n < 30 { n } else { n + 100 })));
    project.run(["run", "a.cider", "--out", "a"]).succeeds();
    project.run(format!("run a.cider --out b {options}").split_whitespace()).succeeds();
    project
}

fn compared(project: &Project) -> Value {
    project.run(["compare", "a", "b", "--format", "json"]).succeeds().json()
}

#[test]
fn a_better_model_gains_the_tasks_that_the_records_show() {
    let project = project("--set skill=0.9");
    let comparison = compared(&project);
    assert!(comparison["changes"].to_string().contains("accuracy: 0.4 → 0.9"), "{comparison}");
    let [a, b] = ["a", "b"].map(|run| project.jsonl(&format!("{run}/predictions.jsonl")));
    let changed = |now: bool| -> Vec<_> {
        let pairs = a.iter().zip(&b).take(80);
        let flipped = pairs.filter(|(a, b)| a["correct"] == !now && b["correct"] == now);
        flipped.map(|(a, _)| a["id"].clone()).collect()
    };
    let (gained, lost, single) = (changed(true), changed(false), &comparison["methods"][0]);
    assert_eq!((&single["gained"], &single["lost"]), (&json!(gained), &json!(lost)));
    let figure = |name: &str| single[name].as_f64().unwrap();
    let expected = (gained.len() as f64 - lost.len() as f64) / 80.0;
    assert!((figure("difference") - expected).abs() < 1e-12);
    assert!(0.0 < figure("low") && figure("high") > expected && figure("p") < 0.001);
    project.run(["compare", "a", "b"]).succeeds().prints("B − A").prints("simulated");
}

#[test]
fn seeds_do_not_count_as_tasks() {
    let comparison = compared(&project("--set seeds=[2,3,4]"));
    assert_eq!(comparison["methods"][0]["n"], 80);
}

#[test]
fn a_task_that_failed_under_one_seed_is_left_out() {
    let project = Project::new().file("a.cider", STUDY).file("tasks.jsonl", tasks(0..80));
    let run = |out| {
        project.run(["run", "a.cider", "--method=single_agent", "--set=seeds=[1,2]", "--out", out])
    };
    run("a").succeeds();
    project.write("a.cider", STUDY.replace("seeds: seeds", "seeds: seeds, budget: { calls: 110 }"));
    run("b").exits(3);

    let single = &compared(&project)["methods"][0];
    assert_eq!((&single["n"], &single["left_out"]), (&json!(30), &json!(50)));
    assert_eq!((&single["gained"], &single["lost"]), (&json!([]), &json!([])));
}

#[test]
fn many_seeds_show_a_small_gain_near_the_ceiling() {
    let project = Project::new().file("a.cider", STUDY).file("tasks.jsonl", tasks(0..60));
    let seeds = format!("seeds={:?}", Vec::from_iter(1..=20));
    for (out, skill) in [("a", "skill=0.97"), ("b", "skill=0.995")] {
        project.run(["run", "a.cider", "--out", out, "--set", skill, "--set", &seeds]).succeeds();
    }
    let single = &compared(&project)["methods"][0];
    let figure = |name: &str| single[name].as_f64().unwrap();
    assert!(figure("low") > 0.0 && figure("high") < 0.05, "{single}");
}

#[test]
fn what_has_no_twin_is_left_out_and_counted() {
    let comparison = compared(&project("--set data=other.jsonl --method majority_vote"));
    let vote = &comparison["methods"][0];
    assert_eq!((&vote["n"], &vote["left_out"]), (&json!(30), &json!(100)));
    assert_eq!(comparison["unpaired"], json!(["single_agent"]));
}

#[test]
fn runs_with_nothing_in_common_are_refused() {
    let project = project("--set data=other.jsonl --task t50");
    project.run(["compare", "a", "b"]).exits(1).says("share no method");
    project.run(["compare", "a", "nowhere"]).exits(1).says("nowhere");
}
