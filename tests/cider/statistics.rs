//! Intervals, paired tests, claims and the counterfactual, through whole runs.

use std::collections::BTreeMap;

use serde_json::json;

use crate::project::Project;
use crate::server::{Server, debate, tasks};

type Row = BTreeMap<String, String>;

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} of {row:?}"))
}

#[track_caller]
fn assert_near(row: &Row, column: &str, expected: f64) {
    assert!((number(row, column) - expected).abs() < 1e-6, "{column} of {row:?} is not {expected}");
}

/// Forty tasks in four topics. Method `a` gets the first 30 right, and `b` numbers 10 to 31.
pub fn contest(more_fields: &str) -> Project {
    let (mut data, mut script) = (String::new(), String::new());
    for task in 0..40 {
        let metadata = json!({ "topic": task / 10 });
        data += &format!(
            "{}\n",
            json!({ "id": task, "question": "?", "answer": "1", "metadata": metadata })
        );
        for (agent, is_right) in [task < 30, (10..32).contains(&task)].into_iter().enumerate() {
            let text = json!({ "answer": u8::from(is_right), "confidence": 0.75 }).to_string();
            script +=
                &format!("{}\n", json!({ "task": task, "agent": agent, "turn": 0, "text": text }));
        }
    }
    let source = format!(
        r#"use std.metrics {{ accuracy, brier, ece, macro_accuracy }}
use std.prompts {{ answer }}
agents pair {{ member[2] {{ model: scripted("script.jsonl") }} }}
dataset tasks = load("tasks.jsonl")
method one(index: Number) {{
  let m = (ask agents[index] with answer)[0]
  decide decision(m.answer, m.confidence)
}}
experiment main {{
  data: tasks
  agents: pair
  methods: [one(0) as a, one(1) as b]
  metrics: [accuracy, brier, ece]
  {more_fields}
}}"#
    );
    let project = Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", data)
        .file("script.jsonl", script);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    project
}

#[test]
fn a_proportion_has_wilsons_interval_and_a_pair_mcnemars_test() {
    let project = contest("");
    let all = &project.csv("out/aggregate_metrics.csv")[1];
    assert_near(all, "accuracy_low", 0.598060);
    assert_near(all, "accuracy_high", 0.858129);
    assert_near(all, "brier", 0.1875);
    // Its standard error is 0.0342, so the bootstrap should come near ± 0.067.
    assert!((0.11..0.16).contains(&(number(all, "brier_high") - number(all, "brier_low"))));
    let pair = &project.csv("out/tables/paired_tests.csv")[0];
    assert_eq!([&pair["only_a"], &pair["only_b"], &pair["test"]], ["10", "2", "exact McNemar"]);
    assert_near(pair, "p_value", 2.0 * (1.0 + 12.0 + 66.0) / 4096.0);
    assert_near(pair, "difference", 0.2);
}

#[test]
fn seeds_that_repeat_the_same_results_add_no_evidence() {
    let [once, often] = ["", "seeds: [1, 2, 3, 4, 5]"].map(contest);
    for (table, column) in
        [("paired_tests", "p_value"), ("leaderboard", "accuracy_low"), ("leaderboard", "brier_low")]
    {
        let first = |project: &Project| project.csv(&format!("out/tables/{table}.csv")).remove(0);
        assert_near(&first(&often), column, number(&first(&once), column));
    }
}

#[test]
fn clusters_are_resampled_and_tested_whole() {
    let project = contest(r#"cluster: "topic""#);
    // Three topics are all right and one all wrong, so a resample often holds two wrong ones.
    assert!(number(&project.csv("out/aggregate_metrics.csv")[1], "accuracy_low") <= 0.5);
    // Two topics differ, by 10 and by −2: every flip of their signs is at least as far from 0.
    assert_near(&project.csv("out/tables/paired_tests.csv")[0], "p_value", 1.0);
}

#[test]
fn claims_are_corrected_for_their_number() {
    let verdicts =
        |claims| contest(&format!("claims: {{ {claims} }}")).csv("out/tables/claims.csv");
    assert_eq!(verdicts("c: a > b on accuracy")[0]["verdict"], "supported");
    assert_eq!(verdicts("c: a < b on accuracy")[0]["verdict"], "refuted");
    let three = verdicts("c: a > b on accuracy, d: a < b on brier, e: a < b on ece");
    assert_eq!(three[0]["verdict"], "inconclusive");
    assert!((41.0..120.0).contains(&number(&three[0], "tasks_to_settle")));
    assert_eq!([&three[1]["test"], &three[2]["test"]], ["paired t", "paired permutation"]);
    assert_near(&three[2], "difference", 0.2);
}

fn counterfactual(model: &str, count: usize) -> Project {
    let source = debate(model, "analyses: [counterfactual(unrelated: true)]");
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(count))
}

#[test]
fn the_counterfactual_recovers_planted_conformity_and_invents_none() {
    for planted in [0.0, 0.6] {
        // Wavering agents change their minds unprompted, which must not pass for influence.
        let model = format!("simulated(accuracy: 0.5, conformity: {planted}, wavering: 0.5)");
        let project = counterfactual(&model, 250);
        project.run(["run", "a.cider", "--out", "out"]).succeeds().prints("caused agreement");
        let [vote, debate] = &project.csv("out/tables/counterfactual.csv")[..] else { panic!() };
        let covers = |column, value: f64| {
            let [low, high] = ["low", "high"].map(|end| number(debate, &format!("{column}_{end}")));
            (low..=high).contains(&value) && high - low < 0.2
        };
        assert!(covers("conformity", planted) && covers("placebo_effect", 0.0), "{debate:?}");
        assert_eq!(covers("caused_agreement", 0.0), planted == 0.0);
        assert!(number(debate, "placebo_change") > 0.1);
        assert_near(
            debate,
            "caused_agreement",
            number(debate, "helpful") + number(debate, "harmful"),
        );
        assert_eq!([&vote["exposed_answers"], &vote["caused_agreement"]], ["0", ""]);
        assert_eq!(project.csv("out/tables/counterfactual_pairs.csv").len(), 6);
    }
}

#[test]
fn the_counterfactual_asks_afresh_within_the_plan() {
    let server = Server::answering();
    let project = counterfactual(&format!(r#"openai("m", url: "{}/v1")"#, server.url), 2);
    let plan = project.run(["plan", "a.cider", "--format", "json"]).succeeds().json();
    project.run(["run", "a.cider"]).succeeds();
    assert!(server.count() as u64 <= plan["max_calls"].as_u64().unwrap());
    let quoting = |count| {
        server.requests().iter().filter(|it| it.body.matches("MK").count() == count).count()
    };
    // Priors and donors; exposure removed; the original, the placebo and unrelated rationales.
    assert_eq!([quoting(0), quoting(1), quoting(3)], [12, 6, 18]);
}

#[test]
fn a_few_clusters_cannot_settle_a_claim_on_any_metric() {
    // Swapping the four topics gives 16 ways at most, so p cannot be under 2/16.
    let project = contest("cluster: \"topic\"\nclaims: { c: a < b on ece }");
    let claim = &project.csv("out/tables/claims.csv")[0];
    assert!(claim["verdict"] == "inconclusive" && number(claim, "p_value") >= 0.125, "{claim:?}");
    assert!(project.read("out/report.md").contains("Few clusters: there are only 4"));
}

#[test]
fn a_resampled_claim_is_nearly_as_sharp_as_mcnemars_and_no_sharper() {
    let claim = &contest("claims: { c: a > b on macro_accuracy }").csv("out/tables/claims.csv")[0];
    assert!((2.0 * (1.0 + 12.0 + 66.0) / 4096.0..0.05).contains(&number(claim, "p_value")));
}

#[test]
fn an_answer_that_a_critique_quotes_is_no_leader() {
    let source = debate("simulated()", "analyses: [counterfactual()]")
        .replace("[majority_vote, debate]", "[council]")
        + "use std.council { council }";
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(4));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    assert_eq!(project.csv("out/tables/counterfactual.csv")[0]["exposed_answers"], "0");
    assert!(project.read("out/report.md").contains("saw only critiques"));
}

#[test]
fn a_swept_param_may_not_be_named_as_a_column() {
    for name in ["accuracy_low", "fidelity"] {
        let source = debate(
            &format!("simulated(accuracy: {name})"),
            &format!("sweep: {{ {name}: [0, 1] }}"),
        );
        let project = Project::new().file("a.cider", format!("{source}param {name} = 0.5"));
        project
            .file("tasks.jsonl", tasks(1))
            .run(["check", "a.cider"])
            .fails_with("already a column");
    }
}
