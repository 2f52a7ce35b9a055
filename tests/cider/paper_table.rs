//! `cider table`.

use std::collections::BTreeMap;

use crate::project::{Project, repository};
use crate::server::{self, Server, refusal};

type Rows = Vec<BTreeMap<String, String>>;

const STUDY: &str = r#"use std.baselines { majority_vote, single_agent }
use std.metrics { accuracy, accuracy_by_round, calls, ece }
param skill = 0.5
param strong = 0.95
agents panel { solver[3] { model: simulated(accuracy: skill) } }
agents experts { expert[3] { model: simulated(accuracy: strong) } }
experiment main {
  data: load("data.jsonl")
  agents: panel
  methods: [single_agent as one, majority_vote on experts as best]
  metrics: [accuracy, calls, ece, accuracy_by_round]
  labels: { best: "Experts (β & co)" }
  seeds: [1, 2, 3]
  sweep: { skill: [0.3, 0.95] }
}
"#;

pub fn study() -> Project {
    let data = std::fs::read(repository("data/sample.jsonl")).unwrap();
    Project::new().file("a.cider", STUDY).file("data.jsonl", data)
}

fn table(project: &Project, arguments: &str) -> Rows {
    let words = ["table", "--format=csv"].into_iter().chain(arguments.split(' '));
    project.write("table.csv", project.run(words).succeeds().stdout);
    project.csv("table.csv")
}

fn number(text: &str) -> f64 {
    text.parse().unwrap()
}

#[test]
fn its_figures_spreads_and_tests_are_those_of_the_run() {
    let project = study();
    project.run(["run", "a.cider"]).succeeds();
    let rows = table(&project, "runs/main --against one");
    let of_method = |method: &str| rows.iter().find(|row| row["method"] == method).unwrap();
    let mut compared = 0;
    for stored in project.csv("runs/main/tables/metrics.csv") {
        if stored["metric"] != "accuracy" {
            continue;
        }
        let stem = format!("skill={}/dataset={}/accuracy", stored["skill"], stored["dataset"]);
        let ours = |suffix| &of_method(&stored["method"])[&format!("{stem}{suffix}")];
        let theirs = ["value", "value_low", "value_high", "n"].map(|name| &stored[name]);
        assert_eq!(["", "_low", "_high", "_n"].map(ours), theirs);
        compared += 1;
    }
    assert_eq!(compared, 2 * 2 * 5);
    assert_eq!(rows[0]["simulated"], "true");

    let mut by_seed = project.csv("runs/main/aggregate_metrics.csv");
    by_seed.retain(|row| [&row["method"], &row["dataset"], &row["skill"]] == ["one", "all", "0.3"]);
    let figures: Vec<_> = by_seed.iter().map(|row| number(&row["accuracy"])).collect();
    let mean = figures.iter().sum::<f64>() / 3.0;
    let variance = figures.iter().map(|figure| (figure - mean).powi(2)).sum::<f64>() / 2.0;
    let spread = number(&rows[0]["skill=0.3/dataset=all/accuracy_sd"]);
    assert!((spread - variance.sqrt()).abs() < 1e-12);

    let rows = table(&project, "runs/main --against one --columns skill");
    let pairs = project.csv("runs/main/tables/paired_tests.csv");
    let p =
        |skill: &str, suffix: &str| number(&rows[1][&format!("skill={skill}/accuracy_{suffix}")]);
    for pair in &pairs {
        assert!((p(&pair["skill"], "p") / number(&pair["p_value"]) - 1.0).abs() < 1e-9);
    }
    assert_eq!(pairs.len(), 2);
    assert_eq!(p("0.3", "holm_p"), 2.0 * p("0.3", "p"));
}

#[test]
fn it_is_set_with_groups_bold_marks_and_notices() {
    let project = study();
    project.run(["run", "a.cider"]).succeeds();
    let tex = project.run(["table", "runs/main", "--against", "one"]).succeeds();
    tex.prints(r"\multicolumn{5}{c}{skill=0.3} \\")
        .prints(r"\multicolumn{5}{c}{skill=0.95} \\")
        .prints(r"Experts ($\beta$ \& co) & \textbf{")
        .prints(r"}\textsuperscript{{*}} {\scriptsize $\pm$ ")
        .prints("correction for 10 tests")
        .prints("These agents are simulated");
    let arguments = ["table", "runs/main", "--format=md", "--columns=", "--metric=calls"];
    let markdown = project.run(arguments).succeeds();
    markdown
        .prints("| one (skill=0.3) | **1.000**")
        .prints("| n | 216 |")
        .prints("Lower is better");
}

#[test]
fn runs_and_bundles_join_and_are_paired_by_task() {
    let project = study().file("a.cider", STUDY.replace("sweep: { skill: [0.3, 0.95] }", ""));
    project.run(["run", "a.cider", "--out", "first"]).succeeds();
    project.run(["run", "a.cider", "--out", "second", "--set", "strong=0.1"]).succeeds();
    project.run(["pack", "second", "--out", "weak.zip"]).succeeds();
    let rows = table(&project, "first weak.zip");
    assert_eq!(rows[1]["run=first/dataset=all/accuracy_best"], "true");
    assert_eq!(rows[1]["run=weak/dataset=all/accuracy_best"], "false");

    let arguments = ["table", "first", "weak.zip", "--columns=", "--format=csv"];
    let joined = project.run(arguments.into_iter().chain(["--against=one (first)"])).succeeds();
    project.write("table.csv", joined.stdout);
    let rows = project.csv("table.csv");
    assert_eq!([&rows[1]["method"], &rows[1]["run"]], ["one", "weak"]);
    assert_eq!([&rows[1]["accuracy_difference"], &rows[1]["accuracy_p"]], ["0.0", "1.0"]);
    let gap = number(&rows[3]["accuracy"]) - number(&rows[0]["accuracy"]);
    assert!((number(&rows[3]["accuracy_difference"]) - gap).abs() < 1e-12);

    project.run(["run", "a.cider", "--out", "short", "--limit", "8"]).succeeds();
    let unlike = project.run(["table", "first", "short", "--columns=", "--format=md"]).succeeds();
    unlike.prints("(n=24)").prints("about different tasks").prints("In short: A limit kept only");
}

#[test]
fn runs_that_were_measured_differently_share_no_column() {
    let project = study();
    let run = |out: &str, row: &str, each: &str, more: &str| {
        let source = format!(
            "use std.baselines {{ single_agent }}
             metric sure {{ each: {each} }}
             agents panel {{ solver {{ model: simulated(accuracy: {}) }} }}
             experiment main {{
               data: load(\"data.jsonl\", limit: 8), agents: panel, metrics: [sure]
               methods: [single_agent as {row}]
               {more}
             }}",
            if out == "stronger" { 0.9 } else { 0.5 }
        );
        project.write("a.cider", source);
        project.run(["run", "a.cider", "--out", out]).succeeds();
    };
    run("first", "a", "result.confidence", "");
    run("inverted", "b", "1 - result.confidence", "");
    run("judged", "c", "result.confidence", "grader: judge(simulated())");
    run("stronger", "d", "result.confidence", "");
    project.run(["table", "first", "inverted"]).fails_with("define `sure` differently");
    project.run(["table", "first", "judged"]).fails_with("have different graders");
    project.run(["table", "first", "judged", "--columns=run"]).succeeds();
    project
        .run(["table", "first", "stronger", "--format=md"])
        .succeeds()
        .prints("and stronger on simulated(0.9");
}

#[test]
fn a_failed_result_is_counted_and_leaves_every_row() {
    let server = Server::start(|request| {
        let is_refused = request.body.contains("number 1?") && request.body.contains("Because of");
        if is_refused { refusal(400, "no") } else { request.answer() }
    });
    let project = server::project(&server, r#"openai("m", url: "URL", temperature: 1)"#, 8, "");
    project.run(["run", "a.cider"]).exits(3);
    let markdown = project.run(["table", "runs/main", "--format=md"]).succeeds();
    markdown.prints("(1 failed)").prints("| n | 7 |").prints("Incomplete: 1 of 16");
    let ours = &table(&project, "runs/main --against debate")[0];
    assert_eq!(ours["accuracy_p"], project.csv("runs/main/tables/paired_tests.csv")[0]["p_value"]);
}

#[test]
fn episodes_are_paired_by_seed() {
    let source = r#"agents panel { player { model: simulated() } }
method roll(bonus = 0) { decide outcome({ points: random("die") + bonus }) }
metric points { each: result.outcome.points, better: higher }
experiment main { seeds: range(40), agents: panel, methods: [roll, roll(bonus: 0.01) as loaded], metrics: [points] }
"#;
    let project = Project::new().file("a.cider", source);
    project.run(["run", "a.cider"]).succeeds();
    let loaded = &table(&project, "runs/main --against roll")[1];
    assert_eq!([&loaded["points_n"], &loaded["points_sd"]], ["40", ""]);
    assert!((number(&loaded["points_difference"]) - 0.01).abs() < 1e-12);
    assert!(number(&loaded["points_holm_p"]) < 1e-6);
}

#[test]
fn what_it_cannot_show_is_refused() {
    let project = study();
    project.run(["run", "a.cider", "--limit", "4"]).succeeds();
    for (arguments, complaint) in [
        ("--metric=acuracy", "did you mean `accuracy`?"),
        ("--metric=accuracy_by_round", "`--metric accuracy_by_round_0`"),
        ("--columns=skil", "did you mean `skill`?"),
        ("--against=two", "names no method"),
        ("--metric=ece --against=one", "`ece` has an `overall`"),
        ("runs/main", "name each run once"),
        ("a.cider", "is not a bundle"),
    ] {
        project
            .run(["table", "runs/main"].into_iter().chain(arguments.split(' ')))
            .fails_with(complaint);
    }
    let rows = table(&project, "runs/main --metric=accuracy_by_round_0 --columns=skill");
    assert_eq!(rows[0]["skill=0.3/accuracy_by_round_0_n"], "12");
}
