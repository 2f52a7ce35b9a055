//! The communication gap in `cider plan`, and the analysis `icg`.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, repository, shared};
use crate::scene::{assert_near, json_lines, line, reply};

const MUSIQUE: &str = "datasets/musique/musique_ans_train_sample.jsonl";

/// One column of a table, by another.
pub fn column(project: &Project, table: &str, key: &str, value: &str) -> BTreeMap<String, f64> {
    let rows = project.csv(&format!("out/tables/{table}.csv"));
    rows.iter().map(|row| (row[key].clone(), row[value].parse().unwrap_or(f64::NAN))).collect()
}

fn run(experiment: &str, options: &[&str]) -> Project {
    let (project, file) = (Project::new(), repository(&format!("experiments/{experiment}.cider")));
    project.run([&["run", &file, "--out", "out"], options].concat()).succeeds();
    project
}

/// For each cell, how many tasks of its first row have each gap from 0 to 4.
fn planned(experiment: &str, options: &[&str]) -> Vec<[usize; 5]> {
    let file = repository(&format!("experiments/{experiment}.cider"));
    let plan = Project::new().run([&["plan", &file, "--format", "json"], options].concat());
    let counts = |cell: &Value| {
        let tasks = cell["methods"][0]["icg"].as_array().unwrap();
        [0, 1, 2, 3, 4].map(|gap| tasks.iter().filter(|task| task["icg"] == gap).count())
    };
    plan.succeeds().json()["cells"].as_array().unwrap().iter().map(counts).collect()
}

fn study(model: &str, rest: &str) -> String {
    format!(
        r#"use std.evidence {{ local, centralized }}
        agents readers {{ reader[*] {{ model: {model} }} }}
        experiment main {{
          data: load("tasks.jsonl"), agents: readers
          methods: [local, centralized given shards(centralized: true)]
          {rest}
        }}"#
    )
}

fn task(id: usize, hops: usize) -> Value {
    let unit = |hop| json!({ "title": format!("T{hop}"), "text": format!("Step {hop}."), "supporting": true });
    let evidence: Vec<_> = (0..hops).map(unit).collect();
    json!({ "id": id.to_string(), "question": "Which?", "answer": "b c d e f", "evidence": evidence })
}

#[test]
fn plan_gives_each_tasks_gap_without_a_call() {
    let gaps = [0, 2, 2, 3, 3, 2, 1, 0, 3, 2, 1, 0];
    let expected = gaps.map(|gap| std::array::from_fn(|at| if at == gap { 20 } else { 0 }));
    assert_eq!(planned("icg_h3", &["--set", r#"reader=ollama("absent")"#]), expected);
    let (project, file) = (Project::new(), repository("experiments/icg_h1.cider"));
    project.run(["plan", &file]).succeeds().prints("20 with gap 1, 20 with gap 2, 20 with gap 3");
    let listing = project.run(["plan", &file, "--icg"]).succeeds();
    listing.prints("local,multihop,multihop_3,3").prints("local,silos,sum_5,4");
}

#[test]
fn the_files_hold_the_correlations_that_scipy_gives() {
    let gaps = [1, 1, 1, 2, 2, 2, 3, 3, 1];
    // Their F1 is 0, 0.5, 0.2, 0.5, 1, 0, 1 and 0.8. The last task has no reply, and fails.
    let central = ["z", "b c z", "b w x y z", "b c z", "b c d e f", "z", "b c d e f", "b c d e z"];
    let tasks: Vec<_> = gaps.iter().enumerate().map(|(id, gap)| task(id, gap + 1)).collect();
    let mut script = Vec::new();
    for (id, answer) in central.iter().enumerate() {
        let id = &id.to_string();
        script.push(line(id, "whole.0", 0, &reply(answer, 0.9, "")));
        script.extend((0..4).map(|at| line(id, format!("reader.{at}"), 0, &reply("q", 0.9, ""))));
    }
    let source = study("script", "analyses: [icg(centralized: all)]").replace(
        "centralized given shards(centralized: true)",
        "centralized on one given shards(centralized: true) as all",
    ) + "\nmodel script = scripted(\"script.jsonl\")\nagents one { whole[1] { model: script } }";
    let project = Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", json_lines(&tasks))
        .file("script.jsonl", json_lines(&script));
    project.run(["run", "a.cider", "--out", "out"]).exits(1);
    assert_eq!(
        project.read("out/summary.txt"),
        "Setting: A1
ICG  |  N  | F1_A  | F1_B  | Delta
  1  |   3 | 0.000 | 0.233 | 0.233
  2  |   3 | 0.000 | 0.500 | 0.500
  3  |   2 | 0.000 | 0.900 | 0.900

Correlation(ICG, Delta):  Pearson=0.67 (p=0.071), Spearman=0.64 (p=0.091)
Filtered correlation:     Pearson=0.67 (p=0.071), Spearman=0.64 (p=0.091)
Left out (failed, or no right or private answer): 1
"
    );
    assert!(column(&project, "icg", "icg", "failed").into_values().eq([1.0, 0.0, 0.0]));
    let setting = &project.json("out/results.json")["settings"]["a1"];
    let expected = [
        ("pearson", 0.667101),
        ("pearson_p", 0.070736),
        ("spearman", 0.635085),
        ("spearman_p", 0.090661),
    ];
    expected.iter().for_each(|(name, value)| assert_near(&setting["correlation"][name], *value));
    assert_eq!(
        setting["instance_results"][1],
        json!({
            "id": "1", "dataset": "tasks", "icg": 1, "f1_a": 0.0, "f1_a_mv": 0.0, "f1_b": 0.5,
            "pred_a": "q", "majority_vote_pred": "q", "pred_b": "b c z", "agent_answers": ["q", "q"],
            "agent_errors": [null, null], "agent_f1s": [0.0, 0.0], "agent_shards": [["T0"], ["T1"]],
            "num_agents": 2, "error_b": null,
        })
    );
}

#[test]
fn the_planted_gap_is_recovered_and_none_is_found_where_evidence_is_not_needed() {
    let mut tasks: Vec<_> = (0..450).map(|id| task(id, 2 + id % 3)).collect();
    tasks.iter_mut().for_each(|task| task["answer"] = "Lune".into());
    let analyse = |recall: f64| {
        let source =
            study(&format!("simulated(accuracy: 0.9, recall: {recall})"), "analyses: [icg()]");
        let project =
            Project::new().file("a.cider", source).file("tasks.jsonl", json_lines(&tasks));
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        assert!(project.read("out/summary.txt").contains("simulated"));
        project.json("out/results.json")["settings"]["a1"].clone()
    };
    let found = analyse(0.4);
    for gap in 1..=3 {
        let best_alone = 1.0 - (1.0 - 0.9 * 0.4_f64.powi(gap)).powi(gap + 1);
        let stratum = &found["aggregated"][gap.to_string()];
        assert!((stratum["f1_a"].as_f64().unwrap() - best_alone).abs() < 0.1, "{stratum}");
        assert!((stratum["f1_b"].as_f64().unwrap() - 0.9).abs() < 0.07, "{stratum}");
    }
    assert!(found["correlation"]["pearson"].as_f64() > Some(0.15));
    assert!(found["correlation"]["pearson_p"].as_f64().unwrap() < 0.001);
    let sufficient = found["n_self_sufficient"].as_u64().unwrap();
    assert_eq!(found["filtered_correlation"]["n"], 450 - sufficient);
    assert!(analyse(1.0)["correlation"]["pearson_p"].as_f64() > Some(0.05));
}

#[test]
fn settings_are_named_after_their_deals_and_pooled_without_a_p_value() {
    let results = run("icg_h2", &["--limit", "12"]).json("out/results.json");
    assert!(results["settings"].as_object().unwrap().keys().eq(["a1", "a2", "a3"]));
    let pooled = &results["cross_setting_correlation"];
    assert!(pooled.as_object().unwrap().keys().eq(["n", "pearson", "spearman"]));
    assert_eq!(pooled["n"], 36);
}

#[test]
fn protocols_recover_the_gap_as_far_as_they_carry_the_evidence() {
    let perfect = "reader=simulated(accuracy: 1, recall: 0)";
    let project = run("icg_protocols", &["--limit", "6", "--set", perfect]);
    let recovery = column(&project, "icg_protocols", "method", "recovery");
    for (row, expected) in
        [("local", 0.0), ("debate", 0.0), ("summary_exchange", 1.0), ("relay_top_k", 1.0)]
    {
        assert_eq!(recovery[row], expected, "{row}");
    }
    assert!(!project.read("out/report.md").contains('`'));
    let sent = column(&project, "icg_protocols", "method", "tokens_sent");
    assert!(sent["relay"] < sent["full_sharing"] / 2.0, "{sent:?}");
    let change = column(&project, "icg_ablation", "method", "change");
    assert!(change["relay_random"] < -0.3 && change.contains_key("relay failures"), "{change:?}");
    let accuracy = column(&project, "icg_bottleneck", "board", "accuracy");
    let present = column(&project, "icg_bottleneck", "board", "support_present");
    for (board, right, share) in [
        ("whole", 1.0, 1.0),
        ("without_first", 0.0, 23.0 / 36.0),
        ("without_first_two", 0.0, 10.0 / 36.0),
        ("without_distractor", 1.0, 1.0),
        ("without_copy", 1.0, 1.0),
    ] {
        assert_eq!(accuracy[board], right, "{board}");
        assert_near(&present[board].into(), share);
    }
}

#[test]
fn there_is_no_recovery_without_a_gap() {
    let project = run(
        "icg_protocols",
        &["--limit", "1", "--set", "reader=simulated(accuracy: 1, recall: 1)"],
    );
    assert!(column(&project, "icg_protocols", "method", "recovery").values().all(|it| it.is_nan()));
}

#[test]
fn what_icg_cannot_analyse_is_refused_before_any_call() {
    let refused = |source: String, task: Value, message| {
        let project = Project::new().file("a.cider", source).file("tasks.jsonl", task.to_string());
        project.run(["run", "a.cider"]).fails_with(message);
    };
    let (fine, model) = (task(0, 2), "simulated()");
    let usual = study(model, "analyses: [icg()]");
    refused(
        usual.replace("[local,", "[local as alone,"),
        fine.clone(),
        "needs a row named `local`",
    );
    refused(
        study(model, r#"analyses: [icg(ablation: ["locl"])]"#),
        fine.clone(),
        "did you mean `local`",
    );
    refused(usual.replace("[*]", "[2]"), fine, "none is assigned to `local`");
    refused(usual, json!({ "question": "Which?" }), "no task has a right one");
}

#[test]
fn the_manuals_examples_run() {
    for page in ["evidence", "decorrelation"] {
        let blocks = crate::manual::blocks(
            &fs::read_to_string(repository(&format!("docs/studies/{page}.md"))).unwrap(),
        );
        let (_, source) = blocks.iter().find(|(info, _)| info == "cider").unwrap();
        let source = source.replace("\"data/", &format!("\"{}/", repository("data")));
        let project = Project::new().file("a.cider", source);
        project.run(["run", "a.cider", "--limit", "6"]).succeeds().prints("simulated");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn musique_has_the_gaps_that_its_rows_imply() {
    let counts = planned("icg_h2", &["--set", &format!("data={}", shared(MUSIQUE))]);
    assert_eq!(counts, [[0, 68, 27, 5, 0], [68, 27, 5, 0, 0], [95, 5, 0, 0, 0]]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_three_native_formats_run_side_by_side() {
    let gpqa = "Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2,Incorrect Answer 3,Record ID\n\
        Which gas is inert?,Argon,Oxygen,Chlorine,Ozone,r1\n";
    let data = Project::new().file("gpqa.csv", gpqa);
    let silo = shared("datasets/silo-bench/III-22_n5.json");
    let perfect = "reader=simulated(accuracy: 1, recall: 0)";
    let settings = [
        format!("multihop={}", shared(MUSIQUE)),
        format!("silos={silo}"),
        format!("knowledge={}", data.path("gpqa.csv").display()),
        perfect.into(),
    ];
    let project = run("icg_h1", &settings.iter().flat_map(|it| ["--set", it]).collect::<Vec<_>>());
    let figures =
        |name| column(&project, "icg_datasets", "dataset", name).into_values().collect::<Vec<_>>();
    assert_eq!(
        (figures("mean_icg"), figures("delta")),
        (vec![0.0, 1.37, 4.0], vec![0.0, 1.0, 1.0])
    );

    let project = run("icg_protocols", &["--set", &format!("data={silo}"), "--set", perfect]);
    assert_eq!(column(&project, "icg_protocols", "method", "coverage")["summary_exchange"], 1.0);
    let records = project.jsonl("out/predictions.jsonl");
    let input = |row| {
        records.iter().find(|it| it["method"] == row).unwrap()["cost"]["input_tokens"].as_u64()
    };
    assert!(input("board") > input("no_distractor"));
}

#[test]
fn the_centralized_reader_sends_nothing_and_a_distractor_in_its_prompt_is_named() {
    let mut task = task(0, 2);
    task["evidence"].as_array_mut().unwrap().push(json!({ "text": "Idle.", "supporting": false }));
    let rest = "evidence: shards(per_agent: 1, distractors: 1), analyses: [icg()]";
    let exact = study("simulated()", rest)
        .replace("{ local,", "{ full_sharing, local,")
        .replace("[local,", "[local, full_sharing,");
    let plain = exact.replace(" given shards(centralized: true)", "");
    for (source, deviates) in [(exact, false), (plain, true)] {
        let project = Project::new().file("a.cider", source).file("tasks.jsonl", task.to_string());
        let output = project.run(["run", "a.cider", "--out", "out"]).succeeds();
        for text in [output.stdout, project.read("out/summary.txt")] {
            assert_eq!(text.contains("not given just the supporting units"), deviates);
        }
        let figure = |name| column(&project, "icg_protocols", "method", name)["centralized"];
        assert!(figure("coverage").is_nan() && figure("tokens_sent") == 0.0);
    }
}

#[test]
fn each_control_has_its_trend() {
    let project =
        run("icg_h3", &["--limit", "4", "--set", "reader=simulated(accuracy: 1, recall: 0)"]);
    let trends = project.csv("out/tables/icg_trends.csv");
    let all: Vec<_> = trends.iter().filter(|row| row["tasks"] == "all").collect();
    let names = ["control=dispersion", "control=redundancy", "control=asymmetry", "all settings"];
    assert!(all.iter().map(|row| &row["across"]).eq(names));
    // Delta is 0 at a gap of 0, and 1 at gaps of 1, 2 and 3.
    assert_near(&all[1]["pearson"].parse().unwrap(), 0.6_f64.sqrt());
    let pooled = &project.json("out/results.json")["cross_setting_correlation"]["pearson"];
    assert_near(pooled, all[3]["pearson"].parse().unwrap());
    assert!(
        project
            .read("out/summary.txt")
            .contains("redundancy\nCross-setting correlation: Pearson=0.77,")
    );
    let plot = project.read("out/plots/icg.svg");
    assert!(plot.contains("control=asymmetry") && !plot.contains("level="));
}

#[test]
fn a_stratum_in_which_every_task_failed_keeps_its_row() {
    let project = Project::new()
        .file("a.cider", study(r#"scripted("script.jsonl")"#, "analyses: [icg()]"))
        .file("tasks.jsonl", json_lines(&[task(0, 2), task(1, 3)]))
        .file("script.jsonl", json_lines(&[0, 1].map(|at| line("0", at, 0, &reply("q", 0.9, "")))));
    project.run(["run", "a.cider", "--out", "out"]).exits(1);
    assert!(column(&project, "icg", "icg", "n").into_values().eq([1.0, 0.0]));
    assert!(column(&project, "icg", "icg", "failed").into_values().eq([0.0, 1.0]));
}
