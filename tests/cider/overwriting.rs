//! No command replaces a file of the user's, one of its inputs or another run, without `--force`.

use std::collections::BTreeMap;
use std::fs;

use crate::project::{Output, Project, files_under};
use crate::server::{Server, debate, project, tasks};

const MINE: &str = "a week of my work\n";

fn simulated() -> Project {
    Project::new().file("a.cider", debate("simulated()", "")).file("tasks.jsonl", tasks(6))
}

fn run(project: &Project, command: &str) -> Output {
    project.run(command.split(' '))
}

/// Without the locks, which hold nothing.
fn contents(project: &Project, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let mut files = files_under(&project.path(folder));
    files.retain(|name, _| !name.ends_with(".lock"));
    files
}

/// The command fails, and changes no file under `folder`.
#[track_caller]
fn assert_refused(project: &Project, command: &str, folder: &str, cause: &str) {
    let before = contents(project, folder);
    run(project, command).fails_with(cause).says("--force");
    assert!(contents(project, folder) == before, "`{command}` changed a file");
}

#[test]
fn every_command_leaves_the_user_s_file_and_repeats_over_its_own() {
    let project = simulated().file("traces.jsonl", traces());
    let earlier = [
        "run a.cider",
        "run a.cider --shard=0/2 --out=s0",
        "run a.cider --shard=1/2 --out=s1",
        "attribute score traces.jsonl",
    ];
    for command in earlier {
        run(&project, command).succeeds();
    }
    let scores = "node_results-traces-simulated-llm_naive.jsonl";
    let evaluate =
        format!("attribute evaluate {scores} --trials=2 --method=vanilla --aggregator=sum --out=o");
    let predict = format!("attribute predict --calibration={scores} --save=o/fit.json");
    let commands = [
        ("run a.cider --out=o", "tables/results.tex"),
        ("merge s0 s1 --out=o", "tables/results.tex"),
        ("regrade runs/main --out=o", "tables/results.tex"),
        ("export runs/main --out=o", "exposures.parquet"),
        ("export runs/main --out=o --format=csv", "messages.csv"),
        ("export runs/main --out=o --format=jsonl", "raw/debate.jsonl"),
        ("calibrate runs/main --method=debate --out=o/fit.json", "fit.json"),
        ("pack runs/main --out=o/run.zip", "run.zip"),
        ("data import tasks.jsonl --out=o/rows.jsonl", "rows.jsonl"),
        ("data split tasks.jsonl --out=o", "test.jsonl"),
        ("attribute score traces.jsonl --out=o", scores),
        (&evaluate, "report.md"),
        (&predict, "fit.json"),
    ];
    for (command, name) in commands {
        let path = format!("o/{name}");
        project.write(&path, MINE);
        assert_refused(&project, command, "o", &format!("{path} already exists"));
        run(&project, &format!("{command} --force")).succeeds();
        assert_ne!(fs::read(project.path(&path)).unwrap(), MINE.as_bytes());
        run(&project, command).succeeds();
        project.write(&path, MINE);
        assert_refused(&project, command, "o", &path);
        fs::remove_dir_all(project.path("o")).unwrap();
    }
}

fn traces() -> String {
    let trace = |n| {
        format!(
            r#"{{"question": "Why {n}?", "history": ["a: One.", "b: Two."], "mistake_step": 1}}"#
        )
    };
    (0..12).map(|n| trace(n) + "\n").collect()
}

#[test]
fn a_command_replaces_its_own_output_when_the_run_has_changed_but_not_another_command_s() {
    let project = simulated();
    for limit in [6, 4] {
        run(&project, &format!("run a.cider --limit={limit}")).succeeds();
        run(&project, "export runs/main --out=o --format=csv").succeeds();
        run(&project, "calibrate runs/main --method=debate --out=o/fit.json").succeeds();
        run(&project, "report runs/main").succeeds();
        assert_eq!(project.csv("o/results.csv").len(), 2 * limit);
    }
    let command = "calibrate runs/main --method=debate --out=o/results.csv";
    assert_refused(&project, command, "o", "already exists");
    let command = "calibrate runs/main --method=debate --out=runs/main/predictions.jsonl";
    assert_refused(&project, command, "runs", "already exists");
    run(&project, "pack runs/main.1 --out=o/run.zip").succeeds();
    assert_refused(&project, "pack runs/main --out=o/run.zip", "o", "already exists");
}

#[test]
fn a_table_that_the_user_has_edited_outlives_report_and_run() {
    let project = simulated();
    run(&project, "run a.cider").succeeds();
    project.write("runs/main/tables/leaderboard.tex", MINE);
    for command in ["report runs/main", "run a.cider"] {
        assert_refused(
            &project,
            command,
            "runs",
            "leaderboard.tex was changed after cider wrote it",
        );
    }
    run(&project, "report runs/main --force").succeeds();
    run(&project, "run a.cider").succeeds();
    // Damage is mended without force.
    for name in ["predictions.jsonl", "run_metadata.json"] {
        project.write(&format!("runs/main/{name}"), "{");
        run(&project, "run a.cider").succeeds();
        run(&project, "report runs/main").succeeds();
    }
}

#[test]
fn an_edited_table_of_an_earlier_release_is_kept_as_a_copy() {
    let project = crate::released::fixture("2/simulated").file("run/tables/results.tex", MINE);
    run(&project, "report run").succeeds().says("a copy is kept in run/replaced");
    assert_eq!(project.read("run/replaced/tables/results.tex"), MINE);
    // From now on the table has a checksum.
    run(&project, "report run").succeeds();
    assert!(!project.path("run/replaced.1").exists());
    project.write("run/tables/results.tex", MINE);
    assert_refused(&project, "report run", "run", "was changed after cider wrote it");
}

#[test]
fn run_keeps_a_copy_of_an_edited_table_that_has_no_checksum() {
    let project = simulated();
    run(&project, "run a.cider --out=o").succeeds();
    let mut metadata = project.json("o/run_metadata.json");
    metadata["checksums"].as_object_mut().unwrap().retain(|name, _| !name.starts_with("tables/"));
    // So the run looks like a copy, whose files' times say nothing.
    metadata["finished"] = "2020-01-01T00:00:00Z".into();
    project.write("o/tables/results.tex", MINE);
    project.write("o/run_metadata.json", metadata.to_string());
    run(&project, "run a.cider --out=o").succeeds().says("a copy is kept in o/replaced");
    let copies = contents(&project, "o/replaced");
    assert_eq!(copies, [("tables/results.tex".into(), MINE.into())].into());
}

#[test]
fn only_the_files_that_are_newer_than_an_earlier_release_s_run_are_copied() {
    let project = crate::released::fixture("2/simulated");
    let metadata = project.json("run/run_metadata.json");
    let finished = humantime::parse_rfc3339(metadata["finished"].as_str().unwrap()).unwrap();
    let set_time = |name: &str, time| {
        fs::File::open(project.path(&format!("run/{name}"))).unwrap().set_modified(time).unwrap();
    };
    for name in contents(&project, "run").keys() {
        set_time(name, finished);
    }
    project.write("run/tables/results.tex", MINE);
    set_time("tables/results.tex", finished + std::time::Duration::from_secs(1));
    run(&project, "report run").succeeds();
    let copies = contents(&project, "run/replaced");
    assert_eq!(copies, [("tables/results.tex".into(), MINE.into())].into());
}

#[test]
fn a_run_shares_a_folder_with_the_user_s_files_and_pays_once_if_one_is_in_the_way() {
    let server = Server::answering();
    let project = project(&server, r#"openai("m", url: "URL")"#, 2, "");
    for name in ["tables/results.tex", "ledger.jsonl", "index.jsonl"] {
        project.write(&format!("paper/{name}"), MINE);
        assert_refused(&project, "run a.cider --out=paper", "paper", name);
        fs::remove_file(project.path(&format!("paper/{name}"))).unwrap();
    }
    assert_eq!(server.count(), 0);

    // Whether the report has this plot is known only at the end.
    let own = ["plots/accuracy.svg", "tables/mine.tex", "main.tex", ".lock"];
    for name in own {
        project.write(&format!("paper/{name}"), MINE);
    }
    run(&project, "run a.cider --out=paper").fails_with("accuracy.svg already exists");
    assert!(!project.path("paper/predictions.jsonl").exists());
    fs::remove_file(project.path("paper/plots/accuracy.svg")).unwrap();
    run(&project, "run a.cider --out=paper").succeeds();
    assert_eq!(server.count(), 12);
    for name in &own[1..] {
        assert_eq!(project.read(&format!("paper/{name}")), MINE);
    }
}

#[test]
fn no_input_is_replaced() {
    let line =
        |agent| format!(r#"{{"task": "q0", "agent": {agent}, "turn": 0, "text": "Answer: A"}}"#);
    let script = [0, 1, 2].map(line).join("\n");
    let source = debate(r#"scripted("replies.jsonl")"#, "").replace(", debate]", "]");
    let project = simulated().file("a.cider", &source).file("replies.jsonl", &script);
    for _ in 0..2 {
        run(&project, "run a.cider --limit=1 --out=.").succeeds();
        assert_eq!(project.read("replies.jsonl"), script);
    }
    project.write(
        "b/a.cider",
        source.replace("replies.jsonl", "index.jsonl").replace("tasks.j", "../tasks.j"),
    );
    project.write("b/index.jsonl", &script);
    run(&project, "run b/a.cider --limit=1 --out=b").exits(2).says("both an input and an output");

    run(&project, "data import tasks.jsonl --out=rows.jsonl").succeeds();
    run(&project, "data import rows.jsonl --out=./rows.jsonl").exits(2).says("both an input");
}

#[test]
fn merge_and_regrade_replace_no_other_run() {
    let project = simulated();
    for options in ["--out=whole", "--shard=0/2 --out=s0", "--shard=1/2 --out=s1", "--out=twin"] {
        run(&project, &format!("run a.cider {options}")).succeeds();
    }
    assert_refused(&project, "merge s0 s1 --out=whole", "whole", "a finished run");
    assert_refused(&project, "merge s0 s1 --out=s0", "s0", "s0 holds");
    assert_refused(&project, "submit a.cider --out=whole", "whole", "a finished run");
    run(&project, "merge s0 s1 --out=whole --force").succeeds();
    run(&project, "merge ./s1 s0 --out=whole").succeeds();
    run(&project, "regrade whole --out=again").succeeds();
    assert_refused(&project, "regrade twin --out=again", "again", "holds a run");
    assert_refused(&project, "run a.cider --out=again", "again", "made by `cider regrade`");
    assert_refused(&project, "run a.cider --limit=2 --out=whole", "whole", "6 tasks → 2 tasks");
    run(&project, "run a.cider --limit=2 --out=whole --force").succeeds();
    assert_eq!(project.jsonl("whole/predictions.jsonl").len(), 4);
}

#[test]
fn a_slip_of_limit_loses_no_unfinished_run() {
    let server =
        Server::start(|request| request.answer().filter(|_| !request.body.contains("number 2?")));
    let project = project(&server, r#"openai("m", url: "URL")"#, 3, "");
    let mut unfinished = project.command(["run", "a.cider", "--out=o"]);
    let mut child = unfinished.stderr(std::process::Stdio::null()).spawn().unwrap();
    // All calls of the first two tasks, and the first round of the third.
    server.wait_for(6 + 6 + 3);
    assert_eq!(crate::project::interrupt(&mut child), Some(130));

    assert_refused(&project, "run a.cider --limit=1 --out=o", "o", "an unfinished run");
    for shard in 0..2 {
        run(&project, &format!("run a.cider --limit=2 --shard={shard}/2 --out=s{shard}"))
            .succeeds();
    }
    assert_refused(&project, "merge s0 s1 --out=o", "o", "o holds");
    run(&project, "run a.cider --limit=1 --out=o --force").succeeds();
}

#[test]
fn init_and_unpack_write_over_a_project_only_by_force() {
    let project = simulated().file("o/data/sample.jsonl", MINE).file("o/a.cider", MINE);
    run(&project, "run a.cider").succeeds();
    run(&project, "pack runs/main --out=run.zip").succeeds();
    assert_refused(&project, "init o", "o", "sample.jsonl already exists");
    assert_refused(&project, "unpack run.zip --out=o", "o", "not an empty directory");
    for _ in 0..2 {
        run(&project, "unpack run.zip --out=o --force").succeeds();
    }
    assert_eq!(project.read("o/a.cider"), project.read("a.cider"));
    assert_eq!(project.read("o/data/sample.jsonl"), MINE);
    run(&project, "init o --force").succeeds();
    run(&project, "check o/experiment.cider").succeeds();
}
