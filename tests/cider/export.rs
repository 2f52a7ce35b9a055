//! `export`, and the parts of an experiment that `run` can take.

use std::fs::File;

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::{Value, json};

use crate::clients::pytest;
use crate::project::{Project, repository};

const STUDY: &str = r#"cider 2
use std.baselines { majority_vote, single_agent, standard_multi_agent_debate }
use std.metrics { accuracy }
param size = 3
agents panel { solver[size] { model: simulated(accuracy: 0.6) } }
experiment main {
  data: load("tasks.jsonl")
  agents: panel
  methods: [single_agent as one, majority_vote as vote, standard_multi_agent_debate as debate]
  metrics: [accuracy]
  sweep: { size: [2, 3] }
  claims: { helps: debate > vote on accuracy, adds: vote > one on accuracy }
}
"#;

fn project() -> Project {
    let task = |n: usize| {
        let metadata = json!({ "level": n % 3, "method": "=cmd", "odd": n % 2 == 1 });
        json!({ "id": format!("t{n}"), "question": format!("{n} + 1,\n\"please\"?"), "answer": n + 1, "metadata": metadata })
    };
    let tasks: String = (0..12).map(|n| format!("{}\n", task(n))).collect();
    Project::new().file("a.cider", STUDY).file("tasks.jsonl", tasks)
}

fn parquet(project: &Project, name: &str) -> Vec<Value> {
    let reader = SerializedFileReader::new(File::open(project.path(name)).unwrap()).unwrap();
    reader.get_row_iter(None).unwrap().map(|row| row.unwrap().to_json_value()).collect()
}

#[test]
fn the_tables_hold_what_the_records_do() {
    let project = project();
    project.run(["run", "a.cider"]).succeeds();
    project.run(["export", "runs/main", "--out", "out"]).succeeds().says("simulated");
    let records = project.jsonl("runs/main/predictions.jsonl");
    let [results, messages, exposures] = ["results", "messages", "exposures"]
        .map(|name| parquet(&project, &format!("out/{name}.parquet")));
    assert_eq!(results.len(), 2 * 3 * 12);
    let (mut messages, mut exposures) = (messages.iter(), exposures.iter());
    for (record, result) in records.iter().zip(&results) {
        for column in ["method", "dataset", "id", "seed", "correct", "prediction", "answer"] {
            assert_eq!(record[column], result[column], "{column}");
        }
        assert_eq!(result["size"], record["params"]["size"]);
        assert_eq!(result["accuracy"] == 1.0, record["correct"] == true);
        assert!(result["level"].is_i64() && result["odd"].is_boolean());
        assert_eq!(result["metadata_method"], "=cmd");
        for (id, entry) in record["transcript"].as_array().unwrap().iter().enumerate() {
            let message = messages.next().unwrap();
            assert_eq!((&message["message"], &message["text"]), (&json!(id), &entry["text"]));
            assert_eq!(message["correct"], entry["answer"] == record["answer"]);
            let prompt = message["prompt"].as_str().unwrap();
            assert!(prompt.contains(result["question"].as_str().unwrap()));
            for saw in entry["saw"].as_array().unwrap() {
                let exposure = exposures.next().unwrap();
                assert_eq!((&exposure["message"], &exposure["saw"]), (&json!(id), saw));
            }
        }
    }
    assert!(messages.next().is_none() && exposures.next().is_none());
}

#[test]
fn csv_has_the_same_rows_and_runs_no_formula() {
    let project = project();
    project.run(["run", "a.cider"]).succeeds();
    project.run(["export", "runs/main", "--out", "out", "--format", "csv"]).succeeds();
    let results = project.csv("out/results.csv");
    for (record, result) in project.jsonl("runs/main/predictions.jsonl").iter().zip(&results) {
        assert_eq!(result["correct"], record["correct"].to_string());
    }
    assert_eq!((results.len(), &*results[0]["metadata_method"]), (72, "'=cmd"));
    assert_eq!(results[0]["question"], "0 + 1,\n\"please\"?");
}

#[test]
fn a_part_has_the_results_that_the_whole_has() {
    let project = project();
    project.run(["run", "a.cider", "--out", "whole"]).succeeds();
    let part =
        "run a.cider --out part --method vote --method one --task t7 --task t2 --format json";
    let summary =
        project.run(part.split(' ')).succeeds().says("the claim `helps` is left out").json();
    let mut expected = project.jsonl("whole/predictions.jsonl");
    expected.retain(|record| {
        record["method"] != "debate" && ["t2", "t7"].iter().any(|id| record["id"] == *id)
    });
    assert_eq!(project.jsonl("part/predictions.jsonl"), expected);
    assert_eq!((&summary["status"], &summary["results"]), (&json!("complete"), &json!(8)));
    assert_eq!(
        (&summary["claims"][0]["claim"], &summary["claims"][0]["larger"]),
        (&json!("adds"), &json!("vote"))
    );
    assert_eq!(summary["metrics"][0]["simulated"], true);
    let reported = &project.csv("part/aggregate_metrics.csv")[0];
    assert_eq!(
        summary["metrics"][0]["accuracy_low"],
        reported["accuracy_low"].parse::<f64>().unwrap()
    );

    project.run(["pack", "part", "--out", "part.zip"]).succeeds();
    project.run(["export", "part.zip", "--out", "x"]).exits(1).says("`cider unpack`");
    project.run(["verify", "part.zip"]).succeeds();
    let unpacked = project.run(["unpack", "part.zip", "--out", "copy"]).succeeds();
    assert!((unpacked.stdout + &unpacked.stderr).contains("'--method=one' '--task=t7'"));
}

#[test]
fn an_unknown_part_is_refused_in_json_too() {
    for command in ["run", "plan"] {
        let refused = project().run([command, "a.cider", "--method", "vot", "--format", "json"]);
        assert_eq!(refused.exits(1).json()["diagnostics"][0]["help"], "did you mean `vote`?");
    }
    project().run(["run", "a.cider", "--task", "t99"]).exits(1).says("`--task t99` names none");
}

#[test]
#[ignore = "needs the wheel that `.ci/wheel` installs"]
fn the_python_package_works_outside_the_checkout() {
    pytest("package", &[]);
}

#[test]
fn a_part_neither_adds_nor_withdraws_a_claim() {
    let project = project();
    for part in ["--method vote", "", "--method vote --method one"] {
        let run = project.run(format!("run a.cider {part}").split_whitespace()).succeeds();
        assert!(!run.stdout.contains("After results were seen"), "{}", run.stdout);
    }
}

#[test]
fn a_failed_call_leaves_the_cost_unknown() {
    let project = Project::copy_of(repository("tests/released/1/failed"));
    let mut archive = zip::ZipArchive::new(File::open(project.path("run.zip")).unwrap()).unwrap();
    archive.extract(project.path("run")).unwrap();
    project.run(["export", "run", "--out", "out"]).succeeds();
    let results = parquet(&project, "out/results.parquet");
    assert!(results.iter().any(|row| row["status"] == "failed"));
    for row in results {
        assert_eq!(row["calls"].is_null(), row["status"] == "failed");
    }
}

/// The index holds a summary of each long result, from which `results` alone is written.
#[test]
fn one_table_alone_is_the_same_as_among_the_others() {
    let task = |n: usize| {
        let question = format!("{}{n} + 1?", "Read on. ".repeat(n % 2 * 2000));
        format!("{}\n", json!({ "id": format!("t{n}"), "question": question, "answer": n + 1 }))
    };
    for (tasks, summaries) in [([0, 2, 4], 0), ([1, 2, 3], 12), ([1, 3, 5], 18)] {
        let project = project().file("tasks.jsonl", tasks.map(task).concat());
        project.run(["run", "a.cider"]).succeeds();
        let index = project.read("runs/main/index.jsonl");
        assert!(index.matches("\"summary\"").count() >= summaries);
        project.run(["export", "runs/main", "--out=all", "--format=csv"]).succeeds();
        for table in ["results", "messages", "exposures"] {
            let export = ["export", "runs/main", "--format=csv", "--table", table, "--out", table];
            let exported = project.run(export).succeeds();
            assert_eq!(exported.stderr.matches("wrote ").count(), 1);
            let [alone, among] =
                [table, "all"].map(|folder| project.read(&format!("{folder}/{table}.csv")));
            assert_eq!(alone, among);
        }
        project.run(["pack", "runs/main", "--out=a.zip"]).succeeds();
        project.run(["verify", "a.zip"]).succeeds();
        project
            .run(["export", "runs/main", "--out=chat", "--format=chat", "--table=results"])
            .exits(2)
            .says("`--table` needs");
    }
}
