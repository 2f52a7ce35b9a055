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

#[test]
fn a_record_of_replies_without_its_end_is_refused() {
    let project = finished(&Server::answering());
    let replies = project.read("out/replies.jsonl");
    let lines: Vec<_> = replies.split_inclusive('\n').collect();
    let without_one = [&lines[..2], &lines[3..]].concat().concat();
    for damaged in [&replies[..replies.len() / 2], &lines[..5].concat(), &without_one, ""] {
        project.write("out/replies.jsonl", damaged);
        project.run(["pack", "out", "--out", "run.zip"]).fails_with("cut short");
    }
}

/// Makes the run one of another release, whose reader took every reply to the last round for `C`.
fn misread(project: &Project) {
    let mut lines = project.jsonl("out/replies.jsonl");
    for line in lines.iter_mut().filter(|line| line["read"]["reply"].is_object()) {
        line["read"]["reply"]["answer"] = "C".into();
    }
    project.write(
        "out/replies.jsonl",
        lines.iter().map(|line| format!("{line}\n")).collect::<String>(),
    );
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
}

#[test]
fn verify_checks_readings_if_it_has_their_reader_and_says_so_if_not() {
    let server = Server::answering();
    let project = finished(&server);
    misread(&project);
    let verified = || {
        project.run(["pack", "out", "--out", "run.zip"]).succeeds();
        project.run(["verify", "run.zip"])
    };
    verified().exits(1);
    let mut manifest = project.json("out/inputs/manifest.json");
    manifest["reader"] = "another".into();
    project.write("out/inputs/manifest.json", manifest.to_string());
    verified().succeeds().prints("Left unchecked: that the stored readings");
    rescore(&project, || ()).succeeds();
    assert!(
        project.read("run/runs/main/predictions.jsonl") == project.read("out/predictions.jsonl")
    );
}

#[test]
fn regrade_reads_afresh_makes_the_calls_that_follow_and_leaves_the_run_alone() {
    let server = Server::answering();
    let project = finished(&server);
    let right = project.read("out/predictions.jsonl");
    project
        .run(["regrade", "out", "--out", "same", "--offline"])
        .succeeds()
        .prints("No reading or grade changed");
    misread(&project);
    let (before, calls) = (files_under(&project.path("out")), server.count());

    let regrade = |more: &[&str]| {
        project.run([&["regrade", "out", "--out", "new", "--cache", "none"], more].concat())
    };
    regrade(&["--offline"]).fails_with("--allow-missing");
    regrade(&["--offline", "--allow-missing"]).exits(3);
    regrade(&[]).succeeds().prints("#0 answer").prints("became right");
    assert!(server.count() > calls);
    assert!(project.read("new/predictions.jsonl") == right);
    assert!(project.csv("new/regraded.csv").iter().any(|row| row["what"] == "correct"));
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
        project.jsonl("runs/main/raw/debate.jsonl").remove(0)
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
