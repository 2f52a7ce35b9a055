//! Claims with a margin, their power, and what a run's directory remembers of them.

use crate::project::Project;
use crate::server::{self, Server, tasks};
use crate::statistics::{contest, number};

fn debate(model: &str, fields: &str) -> String {
    server::debate(model, fields) + "use std.metrics { accuracy }"
}

#[test]
fn a_margin_is_held_against_the_ends_of_the_interval() {
    // `a` leads by 0.2, and the interval is from 0.04 to 0.36.
    let cases = [
        ("a >= b on accuracy within 0.01", "supported"),
        ("b <= a on accuracy within 0.01", "supported"),
        ("b >= a on accuracy within 0.4", "supported"),
        ("b >= a on accuracy within 0.3", "inconclusive"),
        ("b >= a on accuracy within 0.01", "refuted"),
        ("a == b on accuracy within 0.4", "supported"),
        ("b == a on accuracy within 0.3", "inconclusive"),
        ("a == b on accuracy within 0.01", "refuted"),
        ("b == a on accuracy within 0.01", "refuted"),
    ];
    for (claim, verdict) in cases {
        let row = &contest(&format!("claims: {{ c: {claim} }}")).csv("out/tables/claims.csv")[0];
        assert_eq!(row["verdict"], verdict, "{claim}");
        assert_eq!(row["test"], "t and score, at the margin");
        assert!(verdict != "inconclusive" || number(row, "tasks_to_settle") > 40.0);
    }
}

#[test]
fn claims_of_every_kind_share_one_correction() {
    let claims = "claims: { c: a > b on accuracy, d: a == b on accuracy within 0.38 }";
    let rows = contest(claims).csv("out/tables/claims.csv");
    let least = rows.iter().map(|row| number(row, "p_value")).fold(1.0, f64::min);
    assert!(rows.iter().any(|row| (number(row, "p_holm") - 2.0 * least).abs() < 1e-5), "{rows:?}");
}

#[test]
fn no_difference_on_a_few_tasks_shows_no_equivalence() {
    let verdict = |count| {
        let claim = "claims: { c: debate == majority_vote on accuracy within 0.05 }";
        let source = debate("simulated(accuracy: 1)", claim);
        let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(count));
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        project.csv("out/tables/claims.csv")[0]["verdict"].clone()
    };
    assert_eq!([20, 100].map(verdict), ["inconclusive", "supported"]);
}

#[test]
fn a_plan_says_what_each_claim_can_detect() {
    let plan = |count, claims: &str, format| {
        let source = debate("simulated()", &format!("claims: {{ {claims} }}"));
        let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(count));
        project.run(["plan", "a.cider", "--format", format]).succeeds()
    };
    let ahead = "c: debate > majority_vote on accuracy";
    let both = &format!("{ahead}, d: debate == majority_vote on accuracy within 0.02");
    let detectable = |count, claims| plan(count, claims, "json").json()["claims"][0].take();
    // (1.96 + 0.8416) × √(0.25 / 400), and one task more.
    assert!((detectable(400, ahead)["detectable"].as_f64().unwrap() - 0.0725).abs() < 1e-4);
    assert!(detectable(400, both)["detectable"].as_f64().unwrap() > 0.079);
    plan(400, both, "text").prints("its margin is too small");
    plan(10, ahead, "text").prints("too few tasks");
}

const FIRST: &str = "kept: debate > majority_vote on accuracy
    moved: debate >= majority_vote on accuracy within 0.01
    dropped: debate < majority_vote on accuracy";
const LATER: &str = "kept: majority_vote < debate on accuracy
    moved: debate >= majority_vote on accuracy within 0.3
    new: debate == majority_vote on accuracy within 0.3";

/// When each claim is said to have been stated.
fn run(project: &Project, model: &str, claims: &str, limit: &str) -> Vec<String> {
    project.write("a.cider", debate(model, &format!("claims: {{ {claims} }}")));
    project.run(["run", "a.cider", "--limit", limit]).succeeds();
    stated(project)
}

fn stated(project: &Project) -> Vec<String> {
    let rows = project.csv("runs/main/tables/claims.csv");
    rows.iter().map(|row| row["stated"].split(' ').next().unwrap().into()).collect()
}

#[test]
fn claims_made_after_the_results_are_marked_for_good() {
    let project = Project::new().file("tasks.jsonl", tasks(8));
    assert_eq!(run(&project, "simulated()", FIRST, "4"), ["before"; 3]);
    // Neither running again nor taking more tasks makes them early.
    for limit in ["4", "4", "8"] {
        assert_eq!(run(&project, "simulated()", LATER, limit), ["before", "changed", "added"]);
    }
    project.run(["report", "runs/main"]).succeeds();
    assert_eq!(stated(&project), ["before", "changed", "added"]);
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds().prints("dropped was withdrawn");
    assert_eq!(run(&project, "simulated()", FIRST, "8"), ["before"; 3]);
}

#[test]
fn a_rehearsal_on_simulated_agents_binds_no_claim() {
    let (server, project) = (Server::answering(), Project::new().file("tasks.jsonl", tasks(2)));
    run(&project, "simulated()", FIRST, "2");
    let real = format!(r#"openai("m", url: "{}/v1")"#, server.url);
    assert_eq!(run(&project, &real, LATER, "2"), ["before"; 3]);
}
