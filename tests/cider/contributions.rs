//! The analyses `shapley`, `lift` and `aipw`.

use std::collections::BTreeMap;

use serde_json::json;

use crate::project::Project;
use crate::scene::{json_lines, line};
use crate::server::{debate, tasks};

/// Each task is its dataset, and the letters that the panel answers in turn. `A` is right.
fn project(members: usize, tasks: &[(&str, &str)], analysis: &str) -> Project {
    let (mut data, mut script) = (Vec::new(), Vec::new());
    for (id, (dataset, letters)) in tasks.iter().enumerate() {
        data.push(json!({ "dataset": dataset, "id": id, "question": "?", "choices": ["x", "y", "z"], "answer": "A" }));
        let replies = letters.chars().enumerate();
        script
            .extend(replies.map(|(at, it)| {
                line(&id.to_string(), at % members, at / members, &it.to_string())
            }));
    }
    let source = debate(r#"scripted("script.jsonl")"#, &format!("analyses: [{analysis}]"));
    let project = Project::new().file("a.cider", source.replace("[3]", &format!("[{members}]")));
    project.file("tasks.jsonl", json_lines(&data)).file("script.jsonl", json_lines(&script))
}

fn table(project: &Project, status: i32, name: &str) -> Vec<BTreeMap<String, String>> {
    project.run(["run", "a.cider"]).exits(status);
    project.csv(&format!("runs/main/tables/{name}.csv"))
}

fn column(rows: &[BTreeMap<String, String>], name: &str, scale: f64) -> Vec<f64> {
    rows.iter().map(|row| (row[name].parse::<f64>().unwrap() * scale * 1e6).round() / 1e6).collect()
}

const FOUR: [(&str, &str); 4] =
    [("d", "AABAAA"), ("d", "ABBAAA"), ("d", "ABCBBB"), ("d", "BAAAAA")];
/// The same without a tie.
const UNTIED: [(&str, &str); 4] = [FOUR[0], FOUR[1], ("d", "AACBBB"), FOUR[3]];

#[test]
fn a_small_panel_has_exact_shapley_values() {
    let rows = table(&project(3, &FOUR, "shapley(rows: [debate])"), 0, "shapley");
    assert_eq!(column(&rows, "shapley", 144.0), [55.0, 28.0, 1.0]);
    assert_eq!([&rows[2]["agent"], &rows[2]["orders"]], ["solver.2", "all"]);
}

#[test]
fn a_large_panel_has_sampled_values_within_their_error() {
    let rows =
        table(&project(8, &[("d", &"A".repeat(16))], "shapley(rows: [debate])"), 0, "shapley");
    let (values, errors) = (column(&rows, "shapley", 1.0), column(&rows, "sampling_error", 1.0));
    assert!((values.iter().sum::<f64>() - 1.0).abs() < 1e-5);
    let covered =
        values.iter().zip(&errors).filter(|(value, error)| (*value - 0.125).abs() < **error);
    assert!(covered.count() >= 7 && errors.iter().all(|error| *error < 0.04), "{rows:?}");
}

#[test]
fn lift_is_over_the_methods_own_private_round() {
    let rows = table(&project(3, &UNTIED, "lift()"), 0, "lift");
    assert_eq!(column(&rows, "majority_accuracy", 1.0), [0.75, 0.75]);
    let rows = table(&project(3, &FOUR[..2], "lift()"), 0, "lift");
    assert_eq!(column(&rows, "lift", 1.0), [0.0, 0.5]);
}

#[test]
fn aipw_is_the_paired_difference_on_the_tasks_that_both_finished() {
    let aipw = "aipw(debate, majority_vote)";
    // The differences are 0, 1, −1 and 0.
    let rows = table(&project(3, &UNTIED, aipw), 0, "aipw");
    assert_eq!(
        [column(&rows, "effect", 1.0), column(&rows, "standard_error", 6f64.sqrt())],
        [[0.0], [1.0]]
    );

    // The debate fails on a hard task. It gains 1 on one of the other three.
    let uneven = [("easy", "AA"), ("easy", "AA"), ("hard", "BA"), ("hard", "B")];
    assert_eq!(column(&table(&project(1, &uneven, aipw), 1, "aipw"), "effect", 3.0), [1.0]);
    let lacking = table(&project(1, &[("hard", "B")], aipw), 1, "aipw");
    assert_eq!(lacking[0]["error"], "no task has a result of both methods");
    project(1, &uneven, r#"aipw(debate, "vote")"#)
        .run(["check", "a.cider"])
        .fails_with("no method `vote`");
}

#[test]
fn a_round_that_opens_in_turn_is_not_private() {
    let source =
        debate("simulated(conformity: 1)", "analyses: [lift(), shapley(), decorrelation()]")
            .replace("[majority_vote, debate]", "[open]")
            + "method open { decide majority(ask agents with revise in turn) }";
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(5));
    project
        .run(["run", "a.cider"])
        .succeeds()
        .says("No method has private answers from two agents");
    assert_eq!(project.csv("runs/main/tables/lift.csv")[0]["n"], "0");
    assert_eq!(project.csv("runs/main/tables/shapley.csv")[0]["shapley"], "");
}

#[test]
fn one_proportion_has_one_interval() {
    let project = project(3, &FOUR, "lift()");
    let source = project.read("a.cider").replace("analyses:", "metrics: [right]\nanalyses:");
    project
        .write("a.cider", source + "metric right { each: result.correct, overall: mean(values) }");
    let lift = table(&project, 0, "lift");
    let metrics = project.csv("runs/main/aggregate_metrics.csv");
    let metric = metrics.iter().find(|row| row["method"] == "debate").unwrap();
    // Wilson's, for 3 of 4.
    for low in [&lift[1]["accuracy_low"], &metric["right_low"]] {
        assert!(low.starts_with("0.3006"), "{low}");
    }
}
