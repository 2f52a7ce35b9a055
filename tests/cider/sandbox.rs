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

#[test]
#[ignore = "needs bubblewrap"]
fn code_that_never_ends_times_out() {
    let project = equipped(graded("tasks.jsonl", &[line("1", 0, 0, "while True: pass")]))
        .file("tasks.jsonl", mbpp(1).to_string());
    project.write("a.cider", project.read("a.cider").replace("timeout: 600", "timeout: 0.5"));
    project.run(RUN).succeeds();
    let record = &project.jsonl("runs/main/predictions.jsonl")[0];
    assert_eq!(record["correct"], false);
    assert_eq!(record["metadata"]["grade"]["status"], "timed out");
}

#[test]
#[ignore = "needs bubblewrap"]
fn tests_of_each_style_are_run_and_those_that_test_nothing_grade_nothing() {
    let case = "import unittest\nclass T(unittest.TestCase):\n  def test(self): self.assertEqual(double(2), 4)";
    let with_main = format!("{case}\nunittest.main()");
    let real = [
        "def test_it(): assert double(2) == 4",
        "def check (candidate): assert candidate(2) == 4",
        "if __name__ == '__main__': assert double(2) == 4",
        case,
        &with_main,
    ];
    let right = "Here: ```python\nfrom dataclasses import dataclass\n@dataclass\nclass P:\n  x: 'int'\n\
        def double(x): return 2 * P(x).x\n```\nDone.";
    let wrong = "def double(x): return 0";
    let graded_ones = real.map(|test| [(test, right, json!(true)), (test, wrong, json!(false))]);
    let idle = ["def verify(): assert double(2) == 4", "# to do"];
    let cases: Vec<_> = graded_ones
        .into_iter()
        .flatten()
        .chain(idle.map(|test| (test, wrong, Value::Null)))
        .collect();
    let (mut tasks, mut script) = (Vec::new(), Vec::new());
    for (id, (test, answer, _)) in cases.iter().enumerate() {
        tasks.push(json!({
            "task_id": id, "prompt": format!("# Double it, {id}."), "canonical_solution": "pass",
            "entry_point": "double", "test": test,
        }));
        script.push(line(&id.to_string(), 0, 0, answer));
    }
    let project = equipped(graded("tasks.jsonl", &script)).file("tasks.jsonl", json_lines(&tasks));
    project.run(RUN).exits(3).says("tests pass without any answer");
    let records = project.jsonl("runs/main/predictions.jsonl");
    assert_eq!(records.len(), cases.len());
    for (record, (test, _, correct)) in records.iter().zip(&cases) {
        assert_eq!(record["correct"], *correct, "{test}: {}", record["metadata"]);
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
#[ignore = "needs bubblewrap"]
fn the_code_experiment_runs_as_it_is() {
    let project = equipped(Project::new());
    project
        .run(["run", &repository("experiments/code.cider"), "--allow-commands"])
        .succeeds()
        .prints("simulated");
    let records = project.jsonl("runs/code/predictions.jsonl");
    let passed =
        records.iter().filter(|record| record["metadata"]["grade"]["status"] == "passed").count();
    assert!(0 < passed && passed < records.len(), "{passed}");
}
