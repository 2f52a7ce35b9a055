//! `cider init`, `plan`, `run` and `explain` on agents that need no server.

use serde_json::json;

use crate::project::Project;
use crate::server::{debate, tasks};

fn simulated(more_fields: &str) -> Project {
    let source =
        "param skill = 0.6\n".to_owned() + &debate("simulated(accuracy: skill)", more_fields);
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(6))
}

#[test]
fn the_starter_runs_and_every_output_says_simulated() {
    let project = Project::new();
    project.run(["init", "study"]).succeeds().prints("cider run study/experiment.cider");
    project.run(["init", "study"]).fails_with("already exists");
    let run = project.run(["run", "study/experiment.cider", "--out", "out", "--limit", "12"]);
    run.succeeds().prints("cider_full").prints("simulated");
    for output in project.json("out/run_metadata.json")["outputs"].as_array().unwrap() {
        let name = output.as_str().unwrap();
        if !["inputs/", "records.jsonl.zst", "index.jsonl", "figures.json", ".pdf"]
            .iter()
            .any(|it| name.contains(it))
        {
            assert!(project.read(&format!("out/{name}")).contains("simulated"), "{name}");
        }
    }
}

#[test]
fn results_come_by_cell_seed_method_and_task() {
    let project = simulated("seeds: [7, 3]\nsweep: { skill: [1, 0] }");
    project.run(["run", "a.cider", "--limit", "2"]).succeeds();
    let records = project.jsonl("runs/main/predictions.jsonl");
    let mut expected = Vec::new();
    for (skill, seed) in [(1, 7), (1, 3), (0, 7), (0, 3)] {
        for (method, calls) in [("majority_vote", 3), ("debate", 6)] {
            let record =
                |id| json!([{ "skill": skill }, seed, method, id, skill == 1, calls, null]);
            expected.extend(["q0", "q1"].map(record));
        }
    }
    let found = records.iter().map(|it| {
        let cost = &it["cost"];
        json!([
            it["params"],
            it["seed"],
            it["method"],
            it["id"],
            it["correct"],
            cost["calls"],
            cost["usd"]
        ])
    });
    assert_eq!(found.collect::<Vec<_>>(), expected);
    let debates: Vec<_> = records.iter().filter(|it| it["method"] == "debate").cloned().collect();
    project.run(["export", "runs/main", "--out", "x", "--format", "jsonl"]).succeeds();
    assert_eq!(project.jsonl("x/raw/debate.jsonl"), debates);
    assert_eq!(debates[0]["exposure_matrix"][1], json!([0, 0, 0, 1, 1, 1]));
    let aggregate = project.read("runs/main/aggregate_metrics.csv");
    assert!(aggregate.starts_with(
        "method,dataset,seed,skill,n,failed,accuracy,accuracy_low,accuracy_high,calls,"
    ));
    let rows = project.csv("runs/main/aggregate_metrics.csv");
    assert_eq!(rows.len(), 2 * 2 * 2 * 2);
    assert_eq!(
        [&rows[1]["dataset"], &rows[1]["accuracy"], &rows[1]["dollars"]],
        ["all", "1.0", ""]
    );
}

#[test]
fn another_experiments_results_are_never_mixed_or_destroyed() {
    let project = simulated("");
    project.run(["run", "a.cider"]).succeeds();
    let first = project.read("runs/main/predictions.jsonl");
    let other = ["run", "a.cider", "--set", "skill=0.1"];
    project.run([&other[..], &["--out", "runs/main"]].concat()).fails_with("different experiment");
    project.run(other).succeeds().says("runs/main.1");
    assert_eq!(project.read("runs/main.1/predictions.jsonl"), first);

    project.write("mine/predictions.jsonl", "not ours");
    project.run(["run", "a.cider", "--out", "mine"]).fails_with("different experiment");
    assert_eq!(project.read("mine/predictions.jsonl"), "not ours");
}

#[test]
fn comments_metrics_and_budgets_do_not_make_another_experiment() {
    let project = simulated("budget: { calls: 20 }");
    project.run(["run", "a.cider", "--out", "out"]).exits(3).says("raise the `budget`");
    assert_eq!(project.json("out/run_metadata.json")["calls_made"], 20);
    let source =
        project.read("a.cider").replace("calls: 20 }", "calls: 54 }\nmetrics: [ece] # new");
    project.write("a.cider", source + "use std.metrics { ece }");
    project.run(["run", "a.cider", "--out", "out"]).succeeds().prints("ece");
}

#[test]
fn plan_gives_the_worst_case_of_each_method() {
    let project = simulated("seeds: [1, 2]");
    let plan = project.run(["plan", "a.cider", "--format", "json"]).succeeds().json();
    assert_eq!(plan["max_calls"], 2 * 6 * (3 + 6));
    assert_eq!(plan["cells"][0]["methods"][1]["calls_per_task"], 6);
    project.run(["plan", "a.cider", "--shard", "1/4"]).succeeds().prints("In all: 36 calls");
    assert!(!project.path("runs").exists() && !project.path(".cider-cache").exists());
}

#[test]
fn plan_shows_prompts_and_draws_who_sees_whom() {
    let project = simulated("");
    let ring = project.read("a.cider").replace("seeing prior", "seeing prior through ring");
    project.write("a.cider", ring + "use std.topologies { ring }");
    let prompts = project.run(["plan", "a.cider", "--prompts", "--task", "q3"]).succeeds();
    prompts.prints("Question number 3?").prints("Agent 3 answered");
    let graph = project.run(["plan", "a.cider", "--graph", "--method", "debate"]).succeeds().stdout;
    let arrows: Vec<_> = graph.lines().filter(|line| line.contains("-->")).map(str::trim).collect();
    let expected = [(0, 1), (1, 2), (2, 0)].map(|(a, b)| format!("m0a{a} -->|round 1| m0a{b}"));
    assert_eq!(arrows, expected);
}

#[test]
fn explain_replays_a_result_without_its_source() {
    let project = simulated("");
    project.run(["run", "a.cider", "--set", "skill=1", "--out", "out"]).succeeds();
    std::fs::remove_file(project.path("a.cider")).unwrap();
    let explain =
        |task, method| project.run(["explain", "out", "--task", task, "--method", method]);
    explain("q2", "debate")
        .succeeds()
        .prints("saw: #0 solver.0, #1 solver.1, #2 solver.2")
        .prints("│ Question: Question number 2?")
        .prints("+1.0000  #5 solver.2")
        .prints("Correct answer: A; the decision is right");
    explain("q2", "debat").fails_with("did you mean `debate`?");
    explain("q9", "debate").fails_with("no task `q9`");
    project
        .run(["explain", ".", "--task", "q", "--method", "m"])
        .fails_with("`cider run` has written");
}

#[test]
fn a_bad_row_or_option_is_named_before_anything_runs() {
    let project = simulated("");
    for wrong in [["--shard", "2/2"], ["--limit", "0"], ["--set", "skill"], ["--experiment", "x"]] {
        project.run([&["run", "a.cider"], &wrong[..]].concat()).exits(2);
    }
    project.run(["run", "a.cider", "--set", "skil=1"]).fails_with("did you mean `skill`?");
    project.run(["run", "a.cider", "--set", "skill=2"]).exits(1);
    project.write("tasks.jsonl", tasks(2) + "{\"id\": \"q9\"}\n");
    project.run(["run", "a.cider"]).fails_with("tasks.jsonl:3");
    assert!(!project.path("runs").exists());
}

#[test]
fn a_newer_run_is_refused_by_its_version() {
    let project = simulated("");
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    project.write("out/inputs/manifest.json", r#"{"format_version": 4}"#);
    project.run(["report", "out"]).fails_with("format version 4");
    project.run(["run", "a.cider", "--out", "out"]).fails_with("upgrade cider");
}

#[test]
fn a_swept_value_sees_the_other_swept_values_in_whatever_order() {
    let declarations =
        "param team = lone\nagents lone { s { model: llm } }\nagents duo { s[2] { model: llm } }";
    for (sweep, expected) in [
        ("team: [lone, duo], skill: [0, 1]", json!([[1, false], [1, true], [2, false], [2, true]])),
        ("skill: [0, 1], team: [lone, duo]", json!([[1, false], [2, false], [1, true], [2, true]])),
    ] {
        let project = simulated(&format!("sweep: {{ {sweep} }}"));
        project.write(
            "a.cider",
            project.read("a.cider").replace("agents: panel", "agents: team") + declarations,
        );
        project.run(["run", "a.cider", "--limit", "1"]).succeeds();
        let records = project.predictions_of("runs/main", "majority_vote");
        let found = records.iter().map(|it| json!([it["cost"]["calls"], it["correct"]]));
        assert_eq!(found.collect::<serde_json::Value>(), expected);
    }
    let project = simulated("sweep: { skill: [other], other: [skill] }");
    project.write("a.cider", project.read("a.cider") + "param other = 0.5");
    project.run(["check", "a.cider"]).fails_with("depend on each other");
}

#[test]
fn no_table_has_two_columns_of_one_name() {
    let project = simulated(
        "sweep: { tasks: [0.2, 0.8] }\nclaims: { c: debate > majority_vote on accuracy }",
    );
    project.write(
        "a.cider",
        project.read("a.cider").replace("skill", "tasks") + "use std.metrics { accuracy }",
    );
    project.run(["run", "a.cider"]).succeeds();
    let claim = &project.csv("runs/main/tables/claims.csv")[0];
    assert_eq!([&claim["param_tasks"], &claim["tasks"]], ["0.2", "6"]);
}

#[test]
fn a_missing_scripted_line_is_an_error_that_every_table_shows() {
    let line = |at: usize| crate::scene::line(&format!("q{}", at / 6), at % 3, at / 3 % 2, "A");
    let script = crate::scene::json_lines(&(0..11).map(line).collect::<Vec<_>>());
    let source = debate(r#"scripted("script.jsonl")"#, "analyses: [lift()]");
    let project = Project::new()
        .file("a.cider", source)
        .file("script.jsonl", script)
        .file("tasks.jsonl", tasks(2));
    project.run(["run", "a.cider"]).fails_with("no line for task `q1`, agent `solver.2`, turn 1");
    let failed = |table| {
        project
            .csv(&format!("runs/main/tables/{table}.csv"))
            .into_iter()
            .map(|row| row["failed"].clone())
    };
    assert!(failed("lift").eq(["0", "1"]) && failed("differences").eq(["1"]));
}
