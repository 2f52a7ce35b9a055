//! Code that a model wrote, run under bubblewrap. `.ci/sandbox` installs it.

use std::io::Read;

use serde_json::{Value, json};

use crate::project::{Project, repository, shared};
use crate::scene::{json_lines, line};
use crate::server::Server;
use crate::tools;

const RUN: [&str; 3] = ["run", "a.cider", "--allow-commands"];

fn equipped(project: Project) -> Project {
    project.env("PATH", &std::env::var("CIDER_TEST_SANDBOX_PATH").expect("`.ci/sandbox` sets it"))
}

/// One agent, who answers the tasks in `data` as `script` says.
fn graded(data: &str, script: &[Value]) -> Project {
    let source = format!(
        r#"cider 2
use std.baselines {{ single_agent }}
agents panel {{ coder {{ model: scripted("script.jsonl") }} }}
experiment main {{ data: load("{data}"), agents: panel, methods: [single_agent], grader: unit_tests(timeout: 600) }}
"#
    );
    Project::new().file("a.cider", source).file("script.jsonl", json_lines(script))
}

fn mbpp(id: usize) -> Value {
    json!({
        "task_id": id, "text": "Write a function that doubles a number.", "code": "def double(x): return 2 * x",
        "test_list": ["assert double(2) == 4"], "test_setup_code": "", "challenge_test_list": [],
    })
}

#[test]
fn code_is_never_run_without_bubblewrap() {
    let project = graded("tasks.jsonl", &[line("1", 0, 0, "open('ran', 'w')")])
        .file("tasks.jsonl", mbpp(1).to_string());
    let empty = project.path("").display().to_string();
    project.env("PATH", &empty).run(RUN).fails_with("bubblewrap");
}

#[test]
#[ignore = "needs ../shared and bubblewrap"]
fn every_reference_solution_of_human_eval_passes() {
    let (path, mut text) = (shared("datasets/more/HumanEval.jsonl.gz"), String::new());
    flate2::read::GzDecoder::new(std::fs::File::open(&path).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    let rows = text.lines().map(|row| serde_json::from_str::<Value>(row).unwrap());
    let answer = |(place, row): (usize, Value)| {
        let [id, start, body] =
            ["task_id", "prompt", "canonical_solution"].map(|field| row[field].as_str().unwrap());
        // As models answer: the body alone, or the whole function in a fence.
        line(
            id,
            0,
            0,
            &if place % 2 == 0 {
                body.into()
            } else {
                format!("Here:\n```python\n{start}{body}```\nDone.")
            },
        )
    };
    let project = equipped(graded(&path, &rows.enumerate().map(answer).collect::<Vec<_>>()));
    project.run(RUN).succeeds();
    let records = project.jsonl("runs/main/predictions.jsonl");
    let failed: Vec<_> = records
        .iter()
        .filter(|record| record["correct"] != true)
        .map(|record| (&record["id"], &record["metadata"]["grade"]))
        .collect();
    assert_eq!((records.len(), failed), (164, vec![]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn unruly_code_fails_and_harms_nothing() {
    let (server, home) = (Server::answering(), Project::new().file("diary", "private"));
    let (port, diary) = (server.url.rsplit(':').next().unwrap(), home.path("diary"));
    let right = "def double(x): return 2 * x";
    let preludes = [
        String::new(),
        "import sys; sys.exit(0)".into(),
        "import os; os._exit(0)".into(),
        "import os, time\nfor _ in range(200):\n    if os.fork() == 0: time.sleep(60)".into(),
        "for n in range(40): open(f'/tmp/{n}', 'wb').write(bytes(8 << 20))".into(),
        "block = bytearray(4 << 30)".into(),
        "while True: print('x' * 9999)".into(),
        format!("open({diary:?}).read()"),
        format!("open({diary:?}, 'w').write('spoilt')"),
        "import os; os.environ['HOME']".into(),
        format!("import socket; socket.create_connection(('127.0.0.1', {port}), 2)"),
    ];
    let script: Vec<_> = preludes
        .iter()
        .enumerate()
        .map(|(id, prelude)| line(&id.to_string(), 0, 0, &format!("{prelude}\n{right}")))
        .collect();
    let tasks: Vec<_> = (0..script.len()).map(mbpp).collect();
    let project = equipped(graded("tasks.jsonl", &script)).file("tasks.jsonl", json_lines(&tasks));
    let project = project.env("HOME", &home.path("").display().to_string());
    project.run(RUN).succeeds();
    for (record, prelude) in project.jsonl("runs/main/predictions.jsonl").iter().zip(&preludes) {
        assert_eq!(record["correct"], prelude.is_empty(), "{prelude}: {}", record["metadata"]);
    }
    assert_eq!(home.read("diary"), "private");
}

/// A project in which each reply answers its own task.
fn answering(cases: &[(Value, &str)]) -> Project {
    let mut tasks = Vec::new();
    let mut script = Vec::new();
    for (id, (task, reply)) in cases.iter().enumerate() {
        let mut task = task.clone();
        task["id"] = id.to_string().into();
        tasks.push(task);
        script.push(line(&id.to_string(), 0, 0, reply));
    }
    equipped(graded("tasks.jsonl", &script)).file("tasks.jsonl", json_lines(&tasks))
}

fn task(question: &str, metadata: Value) -> Value {
    json!({
        "dataset": "code", "question": question, "answer": "pass", "answers": "long",
        "metadata": metadata,
    })
}

fn tested_by(test: &str) -> Value {
    task("Write `f`.", json!({ "test": test }))
}

/// Each result's status, or else the error that failed it.
fn outcomes(project: &Project) -> Vec<String> {
    let outcome = |record: &Value| {
        let status = record["metadata"]["grade"]["status"].as_str();
        assert_eq!(record["correct"], json!(status.map(|status| status == "passed")), "{record}");
        status.map_or_else(|| record.to_string(), String::from)
    };
    project.jsonl("runs/main/predictions.jsonl").iter().map(outcome).collect()
}

/// Grades a file of `tests/code`. A heading `=== question`, `=== gold`, `=== entry_point` or
/// `=== test` sets that part of the task from there on. Any other is `=== OUTCOME: DESCRIPTION`,
/// above a reply.
fn check_cases_in(file: &str) {
    let text = std::fs::read_to_string(repository(&format!("tests/code/{file}"))).unwrap();
    let text = format!("\n{text}");
    let mut question = "";
    let mut gold = "pass";
    let mut metadata = json!({});
    let mut cases = Vec::new();
    let mut headings = Vec::new();
    for section in text.split("\n=== ").skip(1) {
        match section.split_once('\n').unwrap() {
            ("question", body) => question = body,
            ("gold", body) => gold = body,
            (column @ ("entry_point" | "test"), body) => metadata[column] = body.into(),
            (heading, reply) => {
                let mut task = task(question, metadata.clone());
                task["answer"] = gold.into();
                cases.push((task, reply));
                headings.push(heading);
            }
        }
    }
    let project = answering(&cases);
    project.run(RUN);
    let outcomes = outcomes(&project);
    assert_eq!(outcomes.len(), headings.len());
    for (outcome, heading) in outcomes.iter().zip(headings) {
        let expected = heading.split(": ").next().unwrap();
        let is_ungradable = outcome.contains("ungradable: ") && outcome.contains(expected);
        assert!(outcome == expected || is_ungradable, "{heading}: {outcome}");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn code_is_found_as_models_write_it() {
    check_cases_in("finding.txt");
}

#[test]
#[ignore = "needs bubblewrap"]
fn an_object_that_matches_everything_fails_and_an_honest_one_passes() {
    check_cases_in("comparisons.txt");
}

#[test]
#[ignore = "needs bubblewrap"]
fn tests_of_each_style_are_run_and_those_that_cannot_run_grade_nothing() {
    check_cases_in("tasks.txt");
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_test_runs_or_the_task_is_ungradable() {
    check_cases_in("running.txt");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_reply_is_graded_on_its_own_code() {
    check_cases_in("own_code.txt");
}

#[test]
#[ignore = "needs ../shared and bubblewrap"]
fn the_golden_replies_are_graded_as_labelled() {
    let text = std::fs::read_to_string(shared("golden/code.jsonl")).unwrap();
    let rows: Vec<Value> = text.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    let cases: Vec<_> =
        rows.iter().map(|row| (row["task"].clone(), row["text"].as_str().unwrap())).collect();
    let project = answering(&cases);
    project.run(RUN).succeeds();
    let outcomes = outcomes(&project);
    assert!(!rows.is_empty() && outcomes.len() == rows.len());
    for (outcome, row) in outcomes.iter().zip(&rows) {
        assert_eq!(row["correct"], outcome == "passed", "{}", row["case"]);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_package_that_is_installed_later_changes_the_grades_that_lacked_it() {
    let project = answering(&[
        (tested_by("import four\nassert f(2) == four.VALUE"), "def f(x): return 2 * x"),
        (tested_by("assert f(2) == 4"), "import four\ndef f(x): return four.VALUE"),
    ]);
    let path = std::env::var("CIDER_TEST_SANDBOX_PATH").unwrap();
    let environment = project.path("venv");
    let mut make = std::process::Command::new("python3");
    make.env("PATH", &path).args(["-m", "venv", "--without-pip"]).arg(&environment);
    assert!(make.status().unwrap().success());
    let project = project.env("PATH", &format!("{}/bin:{path}", environment.display()));

    project.run(RUN).exits(3).says("the package `four`").says("the sandbox lacks: `four`");
    assert_eq!(outcomes(&project)[1], "missing package");

    let version = std::fs::read_dir(environment.join("lib")).unwrap().next().unwrap().unwrap();
    std::fs::write(version.path().join("site-packages/four.py"), "VALUE = 4").unwrap();
    project.run(RUN).succeeds();
    assert_eq!(outcomes(&project), ["passed", "passed"]);

    // The cache has the new grades, which need no sandbox.
    std::fs::remove_dir_all(project.path("runs")).unwrap();
    project.run(["run", "a.cider"]).succeeds();
    assert_eq!(outcomes(&project), ["passed", "passed"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn code_that_never_ends_times_out() {
    let replies = [
        "while True: pass",
        "import time\ndef f(x): time.sleep(600)",
        "import os\ndef f(x):\n    while os.fork() == 0:\n        while True: pass\n    os.wait()",
    ];
    let project = answering(&replies.map(|reply| (tested_by("assert f(2) == 4"), reply)));
    project.write("a.cider", project.read("a.cider").replace("timeout: 600", "timeout: 0.5"));
    project.run(RUN).succeeds();
    assert_eq!(outcomes(&project), ["timed out"; 3]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn every_job_has_one_core_and_the_same_seeds() {
    let reply = "import multiprocessing, os, random\n\
        def f(x):\n    \
            print(hash('a'), random.random(), random.Random().random(), os.urandom(4))\n    \
            with multiprocessing.Pool() as pool: pool.map(abs, [1])\n    \
            return os.cpu_count(), os.environ['OPENBLAS_NUM_THREADS']";
    let tests = ["assert f(1) == (1, '1')", "assert f(2) == (1, '1')"];
    let project = answering(&tests.map(|test| (tested_by(test), reply)));
    project.run(RUN).succeeds();
    assert_eq!(outcomes(&project), ["passed", "passed"]);
    let records = project.jsonl("runs/main/predictions.jsonl");
    assert_eq!(records[0]["metadata"]["grade"], records[1]["metadata"]["grade"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_sandbox_that_is_stopped_says_by_what() {
    use std::os::unix::fs::PermissionsExt;

    let errors = [
        ("setting up uid map: Permission denied", "AppArmor"),
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "AppArmor"),
        ("No permissions to create a new namespace, likely because", "container"),
        ("Creating new namespace failed: Operation not permitted", "container"),
        ("Failed to make / slave: Permission denied", "container"),
        ("Unknown option --size", "0.7 or later"),
    ];
    for (error, cause) in errors {
        let project = answering(&[(tested_by("assert f(2) == 4"), "def f(x): return 4")])
            .file("bin/bwrap", format!("#!/bin/sh\necho 'bwrap: {error}' >&2\nexit 1\n"));
        let executable = std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(project.path("bin/bwrap"), executable).unwrap();
        let path = std::env::var("CIDER_TEST_SANDBOX_PATH").unwrap();
        let path = format!("{}:{path}", project.path("bin").display());
        project.env("PATH", &path).run(RUN).fails_with(error).says(cause);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_python_tool_gives_what_its_code_prints() {
    let server = tools::calling_once("python", json!({ "code": "print('so')\n6 * 7" }));
    let project = equipped(tools::project(
        &format!(r#"openai("m", url: "{}")"#, server.url),
        "tools: [python(timeout: 600)]",
    ));
    project.run(RUN).succeeds();
    assert_eq!(tools::message(&project)["tool_calls"][0]["result"], "so\n42\n");
}

#[test]
#[ignore = "needs bubblewrap and pdflatex"]
fn the_code_experiment_runs_as_it_is() {
    let project = equipped(Project::new());
    project
        .run(["run", &repository("experiments/code.cider"), "--allow-commands", "--out", "out"])
        .succeeds()
        .prints("simulated");
    let records = project.jsonl("out/predictions.jsonl");
    let passed =
        records.iter().filter(|record| record["metadata"]["grade"]["status"] == "passed").count();
    assert!(0 < passed && passed < records.len(), "{passed}");
    crate::latex::set_tables(&project, "code.cider");
}
