//! Figures that failed tasks, unreadable replies and repeated questions must not distort.

use std::collections::BTreeMap;

use serde_json::json;

use crate::project::Project;
use crate::scene::{json_lines, line};

const RIGHT: &str = "Answer: A\nConfidence: 0.9";
const WRONG: &str = "Answer: B\nConfidence: 0.9";
const CUT_OFF: &str = "Let me think about";

/// Forty tasks, on which agents 0 and 1 say `reply(task, agent, turn)`; `None` fails the call.
fn study(fields: &str, reply: impl Fn(usize, usize, usize) -> Option<&'static str>) -> Project {
    let turns = (0..40).flat_map(|task| [(0, 0), (0, 1), (1, 0), (1, 1)].map(|turn| (task, turn)));
    let script = turns.filter_map(|(task, (agent, turn))| {
        Some(line(&task.to_string(), agent, turn, reply(task, agent, turn)?))
    });
    let source = format!(
        r#"cider 2
use std.metrics {{ accuracy, brier, chs, dissent, ece, pds, switch_rate }}
use std.prompts {{ answer, revise }}
use std.rules {{ majority }}
agents pair {{ member[2] {{ model: scripted("script.jsonl") }} }}
method one(index: Number) {{
  let m = (ask agents[index] with answer)[0]
  decide decision(m.answer, m.confidence)
}}
method vote {{ decide majority(ask agents with answer) }}
method talk {{ decide majority(ask agents with revise seeing ask agents with answer) }}
experiment main {{
  data: load("tasks.jsonl")
  agents: pair
  {fields}
}}"#
    );
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(40));
    project.file("script.jsonl", json_lines(&script.collect::<Vec<_>>()))
}

/// Forty rows of this many questions.
fn tasks(distinct: usize) -> String {
    let task = |id: usize| json!({ "id": id, "question": format!("Q{}?", id % distinct), "choices": ["x", "y"], "answer": "A" });
    json_lines(&(0..40).map(task).collect::<Vec<_>>())
}

fn figure(project: &Project, method: &str, metric: &str) -> BTreeMap<String, String> {
    let mut rows = project.csv("runs/main/tables/metrics.csv").into_iter();
    rows.find(|row| row["method"] == method && row["metric"] == metric).unwrap()
}

fn number(row: &BTreeMap<String, String>, column: &str) -> f64 {
    (row[column].parse::<f64>().unwrap() * 1e6).round() / 1e6
}

#[test]
fn a_method_gains_nothing_by_failing_on_hard_tasks() {
    let fields = "methods: [one(0) as steady, one(1) as failing, one(0) as again]
        claims: { same: steady > again on accuracy }
        analyses: [aipw(failing, steady)]";
    let project = study(fields, |task, agent, _| match (task, agent) {
        (0, 1) => Some(WRONG),
        (0..20, _) => Some(RIGHT),
        (20..36, 1) => None,
        _ => Some(WRONG),
    });
    project.run(["run", "a.cider"]).exits(1).prints("leaves out 32 results");
    let table = |name: &str| project.csv(&format!("runs/main/tables/{name}.csv"));
    let leaderboard = table("leaderboard");
    assert_eq!([&leaderboard[0]["n"], &leaderboard[2]["method"]], ["24", "failing"]);
    assert_eq!(number(&table("aipw")[0], "effect"), -0.041667);
    assert_eq!([&table("verdicts")[0]["failed"], &table("claims")[0]["failed"]], ["0", "0"]);
    assert_eq!(project.csv("runs/main/aggregate_metrics.csv")[0]["n"], "24");
    assert_eq!(table("claims")[0]["tasks"], "24");
    let chosen = project.run(["choose", "runs/main", "--format", "json"]).succeeds().json();
    assert!(chosen["method"] != "failing" && chosen["results"] == 24, "{chosen}");
}

#[test]
fn calibration_leaves_out_abstentions_and_imputed_confidences() {
    let fields = "methods: [one(0) as whole, one(1) as broken, vote]
        metrics: [brier, ece]
        claims: { better: broken < whole on brier }";
    let project = study(fields, |task, agent, _| match (task, agent) {
        (0..20, 1) => Some(CUT_OFF),
        (20..30, 1) => Some("Answer: A"),
        _ => Some([RIGHT, WRONG][task % 2]),
    });
    project
        .run(["run", "a.cider"])
        .succeeds()
        .prints("brier has a value for only 10 of the 40 results of broken.")
        .prints("ece has a value for only 10 of the 40 results of broken.");
    for (metric, expected) in [("brier", 0.41), ("ece", 0.4)] {
        let value = |method| number(&figure(&project, method, metric), "value");
        assert_eq!(["whole", "broken"].map(value), [expected; 2]);
    }
    let counts = project.csv("runs/main/tables/calibration.csv");
    assert_eq!(
        ["used", "abstained", "imputed"].map(|column| &counts[1][column]),
        ["10", "20", "10"]
    );
    // A vote's confidence is its share, whatever was stated.
    assert_eq!(counts[2]["used"], "40");
    assert_eq!(project.csv("runs/main/tables/claims.csv")[0]["verdict"], "inconclusive");
    let calibrate = ["calibrate", "runs/main", "--method", "broken", "--out", "fit.json"];
    project.run(calibrate).succeeds().says("20 abstentions and 10 decisions");
}

#[test]
fn a_reply_that_is_cut_off_is_no_change_of_mind() {
    let fields = "methods: [talk], metrics: [chs, switch_rate, pds, dissent]";
    let project = study(fields, |task, agent, turn| {
        Some(if turn == 1 && (task + agent) % 3 == 0 { CUT_OFF } else { RIGHT })
    });
    project.run(["run", "a.cider"]).succeeds();
    for metric in ["chs", "switch_rate", "pds", "dissent"] {
        let row = figure(&project, "talk", metric);
        assert!(number(&row, "value") == 0.0 && number(&row, "value_high") > 0.05, "{row:?}");
    }
    let calls = figure(&project, "talk", "calls");
    assert!(calls["value_low"].is_empty() && calls["no_interval"].contains("never varied"));
}

#[test]
fn a_repeated_question_counts_once() {
    let project = study("methods: [one(0) as a, one(1) as b]", |task, agent, _| {
        Some(if agent == 1 && task % 10 < 3 { WRONG } else { RIGHT })
    });
    project.write("tasks.jsonl", tasks(10));
    project.run(["run", "a.cider"]).succeeds().prints("40 tasks have only 10 distinct");
    assert!(number(&figure(&project, "a", "accuracy"), "value_low") < 0.73);
    assert!(number(&project.csv("runs/main/tables/paired_tests.csv")[0], "p_value") >= 0.25);
    assert!(project.read("runs/main/report.md").contains("Small sample: with 10 tasks"));
}

#[test]
fn the_margin_of_a_small_sample_counts_only_graded_tasks() {
    let project = study("methods: [vote]", |_, _, _| Some(RIGHT));
    project.write("tasks.jsonl", tasks(40).replacen(r#","answer":"A""#, "", 25));
    project.run(["run", "a.cider"]).succeeds();
    assert!(project.read("runs/main/report.md").contains("Small sample: with 15 tasks"));
}

#[test]
fn a_range_is_two_numbers() {
    let project = Project::new().file("a.cider", "metric m { each: 1, range: [1, 0] }");
    project.run(["check", "a.cider"]).fails_with("the lower first");
}

#[test]
fn the_papers_abbreviations_give_the_figures_of_the_plain_names() {
    let plain = ["correction_rate", "harm_rate", "drift_rate", "copy_rate", "wrong_consensus_rate"];
    let short = ["ccs", "chs", "pds", "pci", "wcr"];
    let metrics = [plain, short].concat().join(", ");
    let source = format!(
        r#"use std.baselines {{ private_first_debate }}
use std.metrics {{ {metrics} }}
agents panel {{ solver[4] {{ model: simulated(accuracy: 0.4, conformity: 0.6) }} }}
experiment main {{
  data: load("tasks.jsonl")
  agents: panel
  methods: [private_first_debate as debate]
  metrics: [{metrics}]
}}"#
    );
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(40));
    project.run(["run", "a.cider"]).succeeds();
    for (plain, short) in plain.into_iter().zip(short) {
        let mut expected = figure(&project, "debate", plain);
        assert!(number(&expected, "value") > 0.0, "{expected:?}");
        expected.insert("metric".into(), short.into());
        assert_eq!(figure(&project, "debate", short), expected);
    }
    assert!(!project.read("runs/main/report.md").contains("is better. Higher is better."));
}
