//! What a run keeps, reading it while it runs, and `cider regrade`.

use std::process::Stdio;

use serde_json::json;

use crate::bundle::rescore;
use crate::project::{Project, files_under, interrupt, wait_until};
use crate::server::{Server, debate, tasks};

fn project(server: &Server, count: usize) -> Project {
    let source = debate(&format!(r#"openai("m", url: "{}/v1")"#, server.url), "");
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(count))
}

fn finished(server: &Server) -> Project {
    let project = project(server, 3);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    project
}

#[test]
fn a_run_is_read_while_it_runs_and_after_ctrl_c() {
    // The very first task is the one that never ends.
    let server =
        Server::start(|request| request.answer().filter(|_| !request.body.contains("number 0?")));
    let project = project(&server, 4);
    let mut child =
        project.command(["run", "a.cider", "--out", "out"]).stderr(Stdio::null()).spawn().unwrap();
    server.wait_for(3 + 3 * 6);
    let explain = |task| project.run(["explain", "out", "--task", task, "--method", "debate"]);
    wait_until(|| explain("q3").stdout.contains("partial: 6 of 8 results are finished"));
    for is_running in [true, false] {
        explain("q3").succeeds().prints("This run is partial").prints("Decision: ");
        explain("q0").succeeds().prints("has not finished this task yet");
        project.run(["report", "out"]).succeeds().prints("partial: 6 of 8");
        assert!(project.read("out/report.html").contains("partial: 6 of 8"));
        project.run(["pack", "out", "--out", "run.zip"]).fails_with("is not finished");
        assert!(!is_running || interrupt(&mut child) == Some(130));
    }

    // The journal alone holds what was paid for.
    let resume =
        ["run", "a.cider", "--out", "out", "--offline", "--allow-missing", "--cache", "none"];
    project.run(resume).exits(3).says("2 of 8 results failed");
    assert!(!project.read("out/report.html").contains("partial"));
    assert!(!project.path("out/.partial").exists());
}

#[test]
fn another_experiment_is_refused_with_what_differs() {
    let project = finished(&Server::answering());
    let source = project.read("a.cider").replace("/v1\")", "/v1\", temperature: 0.2)");
    project.write("a.cider", source.replace("debate]", "debate]\nseeds: [7]"));
    let refusal = project.run(["run", "a.cider", "--out", "out", "--limit", "2"]);
    let refusal = refusal.fails_with("data: 3 tasks → 2 tasks").says("seeds: [42] → [7]");
    refusal.says("solver's temperature: none → 0.2");
}

const READING_COMMANDS: [&str; 7] = [
    "report out",
    "explain out --task q0 --method debate",
    "export out --out tables",
    "compare out out",
    "choose out",
    "calibrate out --method debate",
    "pack out --out run.zip",
];

#[test]
fn every_reader_notices_a_file_that_is_cut_short_changed_or_missing() {
    let server = Server::answering();
    let project = finished(&server);
    for name in ["records.jsonl.zst", "index.jsonl", "figures.json", "predictions.jsonl"] {
        let path = format!("out/{name}");
        let whole = std::fs::read(project.path(&path)).unwrap();
        let mut changed = whole.clone();
        changed[whole.len() / 2] ^= 1;
        for damaged in [&whole[..whole.len() - 1], &changed, &[]] {
            project.write(&path, damaged);
            for command in READING_COMMANDS {
                project.run(command.split(' ')).fails_with(&format!("{name} is damaged"));
            }
        }
        std::fs::remove_file(project.path(&path)).unwrap();
        project.run(["report", "out"]).fails_with("it is missing");
        project.run(["run", "a.cider", "--out", "out", "--offline"]).succeeds();
        assert!(std::fs::read(project.path(&path)).unwrap() == whole, "{name}");
    }
}

#[test]
fn no_reader_needs_a_source_that_can_be_evaluated() {
    let project = finished(&Server::answering());
    let shown = || {
        READING_COMMANDS[..6]
            .iter()
            .map(|command| project.run(command.split(' ')).succeeds().stdout)
            .collect::<Vec<_>>()
    };
    let before = shown();
    project.edit_input("out", "a.cider", |_| "This is no program.".into());
    project.edit_manifest("out", |manifest| manifest["standard"] = json!({}));
    assert_eq!(shown(), before);
    project.run(READING_COMMANDS[6].split(' ')).succeeds();
}

#[test]
fn a_record_holds_each_request_and_call_and_marks_those_of_graders_and_analyses() {
    let server = Server::start(|request| {
        if request.body.contains("references") {
            crate::server::reply("true")
        } else {
            request.answer()
        }
    });
    let more = "analyses: [counterfactual()]\n grader: judge(llm, always: true)";
    let project = crate::server::project(&server, r#"openai("m", url: "URL/v1")"#, 1, more);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let records = project.records("out");
    let sent: Vec<_> = server
        .requests()
        .iter()
        .map(|request| request.json()["messages"][0]["content"].clone())
        .collect();
    let mut keys = std::collections::HashSet::new();
    for record in &records {
        let side_messages =
            record["side_calls"].as_array().unwrap().iter().map(|side| &side["messages"]);
        for message in side_messages
            .chain([&record["messages"]])
            .flat_map(|messages| messages.as_array().unwrap())
        {
            assert!(sent.contains(&message["request"]["turns"][0]["text"]), "{message}");
            assert_eq!(message["calls"][0]["reply"]["text"], message["text"]);
            keys.insert(message["calls"][0]["key"].to_string());
        }
    }
    assert_eq!(keys.len(), server.count());
    let debate = &records[1];
    let purposes: Vec<_> =
        debate["side_calls"].as_array().unwrap().iter().map(|side| &side["purpose"]).collect();
    assert_eq!(purposes, ["grader", "counterfactual"]);
    assert_eq!(debate["cost"]["calls"], 6);
    assert!(debate["ending"]["decided"]["scores"][0]["terms"][0]["points"].is_array());
}

#[test]
fn another_release_s_run_is_replaced_only_by_the_same_experiment() {
    let server = Server::answering();
    let project = finished(&server);
    let as_another_release = || {
        project.edit_manifest("out", |manifest| {
            manifest["release"] = "0.2.9".into();
            manifest["identity"] = "spelled otherwise".into();
        });
    };
    let run = ["run", "a.cider", "--out", "out", "--cache", "none"];
    as_another_release();
    let calls = server.count();
    project.run(run).succeeds();
    assert_eq!(project.json("out/inputs/manifest.json")["release"], env!("CARGO_PKG_VERSION"));

    as_another_release();
    let before = files_under(&project.path("out"));
    let other_rule = "decide majority(take(ask agents with revise seeing prior, 1))";
    project.write(
        "a.cider",
        project
            .read("a.cider")
            .replace("decide majority(ask agents with revise seeing prior)", other_rule),
    );
    project.run(run).fails_with("`debate` changed");
    assert!(files_under(&project.path("out")) == before);
    assert_eq!(server.count(), calls);
}

#[test]
fn regrade_decides_afresh_makes_the_calls_that_follow_and_leaves_the_run_alone() {
    let server = Server::answering();
    let project = finished(&server);
    project
        .run(["regrade", "out", "--out", "same", "--offline"])
        .succeeds()
        .prints("No reading or grade changed");
    // It stands for a release whose rules lead to other prompts.
    project.edit_input("out", "a.cider", |source| {
        source.replace("seeing prior", "seeing take(prior, 1)")
    });
    let before = files_under(&project.path("out"));
    let calls = server.count();

    let regrade = |more: &[&str]| {
        project.run([&["regrade", "out", "--out", "new", "--cache", "none"], more].concat())
    };
    regrade(&["--offline"]).fails_with("--allow-missing");
    regrade(&["--offline", "--allow-missing"]).exits(3);
    regrade(&[]).succeeds().prints("#3 text").prints("became right");
    assert_eq!(server.count(), calls + 9);
    assert!(project.csv("new/regraded.csv").iter().all(|row| row["method"] == "debate"));
    project.run(["regrade", "out", "--out", "out/new"]).exits(2);
    project.run(["regrade", "new", "--out", "out"]).fails_with("holds a run");
    assert!(files_under(&project.path("out")) == before);
}

#[test]
fn a_record_says_what_each_message_saw_and_drops_a_large_matrix() {
    let record = |agents: &str| {
        let source = debate("simulated()", "").replace("solver[3]", agents);
        let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1));
        project.run(["run", "a.cider"]).succeeds();
        project.predictions_of("runs/main", "debate").remove(0)
    };
    let small = record("solver[2]");
    assert_eq!(small["transcript"][3]["saw"], json!([0, 1]));
    assert_eq!(small["exposure_matrix"][0], json!([0, 0, 1, 1]));
    assert!(record("solver[129]")["exposure_matrix"].is_null());
}

#[test]
fn of_a_large_data_file_a_run_keeps_only_its_tasks() {
    let source = debate("simulated()", "").replace(r#"jsonl")"#, r#"jsonl", limit: 3)"#);
    let project = Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", tasks(3) + &"\n".repeat(5 << 20));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    assert!(files_under(&project.path("out/inputs")).values().all(|file| file.len() < 1 << 20));
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds();
    rescore(&project, || ()).succeeds();
    assert!(
        project.read("run/runs/main/predictions.jsonl") == project.read("out/predictions.jsonl")
    );
}
