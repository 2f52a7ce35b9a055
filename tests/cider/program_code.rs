//! A program's results are reused only while the code that it runs is the same.

use std::fs;

use crate::project::Project;
use crate::server::tasks;

const UNKNOWN: &str = "Not all of its code can be found";

fn source(grader: &str) -> String {
    format!(
        r#"use std.baselines {{ single_agent }}
agents panel {{ solver {{ model: simulated(accuracy: 1) }} }}
experiment main {{
  data: load("tasks.jsonl"), agents: panel, methods: [single_agent], grader: command({grader})
}}
"#
    )
}

/// Grades by `VERDICT`, which `imports` must define, and notes each request.
fn grader(imports: &str) -> String {
    format!(
        "import json, sys\n{imports}\nfor line in sys.stdin:\n    open('graded', 'a').write('x')\n    print(json.dumps({{'correct': VERDICT}}))\n"
    )
}

fn project(words: &str) -> Project {
    Project::new().file("a.cider", source(words)).file("tasks.jsonl", tasks(2))
}

#[test]
fn plan_says_when_a_programs_code_cannot_be_known() {
    let cases = [
        (r#"["python3", "g.py"]"#, "from lib.rules import VERDICT", true),
        (r#"["python3.12", "-um", "g"]"#, "from lib import (\n  rules,  # (the marks)\n)", true),
        (r#"["python3", "-c", "import g"]"#, "if True: import os.path as p, lib.rules", true),
        (r#"["python3", "g.py"]"#, "import numpy", false),
        (r#"["python3", "g.py"]"#, "import lib.uses_torch", false),
        (r#"["python3", "g.py"]"#, "import importlib", false),
        (r#"["python3", "g.py"]"#, "exec(open('x').read())", false),
        (r#"["python3", "-m", "installed"]"#, "", false),
        (r#"["uv", "run", "g.py"]"#, "", false),
        (r#"["sh", "g.sh"]"#, "", false),
        (r#"["python3", "-m", "lib"]"#, "", true),
        (r#"["python3", "g.py", "lib"]"#, "", false),
        (r#"["python3", "marked.py"]"#, "", false),
        (r#"["python3", "g.py"]"#, "from listed import *", false),
    ];
    for (words, imports, is_known) in cases {
        let project = project(words)
            .file("g.py", grader(imports))
            .file("lib/rules.py", "from . import base\nfrom .base import VERDICT")
            .file("lib/base.py", "VERDICT = True")
            .file("lib/uses_torch.py", "def f():\n    from torch import nn")
            .file("lib/__main__.py", "")
            .file("marked.py", "\u{feff}import numpy")
            .file("listed/__init__.py", "__all__ = ['arrays']")
            .file("listed/arrays.py", "import numpy")
            .file("g.sh", "");
        let plan = project.run(["plan", "a.cider"]).succeeds();
        assert_eq!(plan.stdout.contains(UNKNOWN), !is_known, "{words} {imports}");
    }
}

fn accuracy(project: &Project, run: &str) -> f64 {
    project.csv(&format!("{run}/aggregate_metrics.csv"))[0]["accuracy"].parse().unwrap()
}

fn run(project: &Project, words: &str) -> usize {
    project.write("graded", "");
    project.run(words.split(' ').chain(["--allow-commands"])).succeeds();
    project.read("graded").len()
}

#[test]
fn the_results_of_unknown_code_last_for_one_run_and_its_unpacked_bundle() {
    let script = r#"while read -r line; do printf x >> graded; echo "{\"correct\": $(/bin/cat verdict)}"; done"#;
    let project = project(r#"["/bin/sh", "g.sh"]"#).file("g.sh", script).file("verdict", "true");
    assert_eq!(run(&project, "run a.cider"), 2);
    assert_eq!(run(&project, "run a.cider"), 0);
    project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
    project.run(["unpack", "run.zip", "--out", "theirs"]).succeeds();
    Project::copy_of(project.path("theirs")).run(["run", "a.cider"]).succeeds();

    project.write("verdict", "false");
    assert_eq!(run(&project, "run a.cider --out other"), 2);
    project.run(["regrade", "runs/main", "--out", "again"]).fails_with("--allow-commands");
    assert_eq!(run(&project, "regrade runs/main --out again"), 2);
    project.run(["regrade", "runs/main", "--out", "offline", "--offline"]).succeeds();
    assert_eq!(["other", "again", "offline"].map(|run| accuracy(&project, run)), [0.0, 0.0, 1.0]);
}

#[test]
fn a_change_in_a_file_that_a_script_reads_in_is_noticed() {
    let script = r#". ./lib/verdict.sh; while read -r line; do echo "{\"correct\": $V}"; done"#;
    let project = project(r#"["/bin/sh", "g.sh"]"#).file("g.sh", script);
    for (verdict, expected) in [("V=true", 1.0), ("V=false", 0.0)] {
        project.write("lib/verdict.sh", verdict);
        run(&project, "run a.cider");
        assert_eq!(accuracy(&project, "runs/main"), expected);
    }
}

#[test]
fn a_program_and_its_settings_outside_the_project_are_keyed_and_still_verify() {
    let script = r#"while read -r line; do echo "{\"correct\": $(/bin/cat "$1")}"; done"#;
    let outside = Project::new().file("g.sh", script);
    let folder = outside.path("").to_str().unwrap().to_owned();
    let name = outside.path("").file_name().unwrap().to_str().unwrap().to_owned();
    for folder in [folder, format!("../{name}/")] {
        let project = project(&format!(r#"["/bin/sh", "{folder}g.sh", "{folder}verdict.json"]"#));
        for (verdict, expected) in [("false", 0.0), ("true", 1.0)] {
            outside.write("verdict.json", verdict);
            run(&project, "run a.cider");
            assert_eq!(accuracy(&project, "runs/main"), expected);
        }
        project.run(["regrade", "runs/main", "--out", "again", "--offline"]).succeeds();
        project.run(["pack", "runs/main", "--out", "run.zip"]).succeeds();
        project.run(["verify", "run.zip"]).succeeds();
        project.run(["unpack", "run.zip", "--out", "theirs"]).succeeds();
        fs::remove_file(outside.path("verdict.json")).unwrap();
        Project::copy_of(project.path("theirs")).run(["run", "a.cider", "--offline"]).succeeds();
    }
}

#[test]
fn copies_of_one_script_in_a_study_share_no_replies() {
    let script = r#"while read -r line; do /bin/cat "${0%/*}/reply"; done"#;
    let source = r#"use std.baselines { single_agent }
param script = "right/a.sh"
agents panel { solver { model: command(["/bin/sh", script]) } }
experiment main {
  data: load("tasks.jsonl"), agents: panel, methods: [single_agent]
  sweep: { script: ["right/a.sh", "wrong/a.sh"] }
}"#;
    let project = project("").file("a.cider", source);
    for (folder, answer) in [("right", "A"), ("wrong", "B")] {
        project.write(&format!("{folder}/a.sh"), script);
        project.write(&format!("{folder}/reply"), format!("{{\"text\": \"Answer: {answer}\"}}\n"));
    }
    run(&project, "run a.cider");
    let results = project.jsonl("runs/main/predictions.jsonl");
    let answers: Vec<_> = results.iter().map(|result| &result["prediction"]).collect();
    assert_eq!(answers, ["A", "A", "B", "B"]);
}

#[test]
#[ignore = "needs Python"]
fn a_mended_python_grader_grades_afresh_wherever_the_change_is() {
    let python = std::env::var("CIDER_TEST_PYTHON").expect("`.ci/clients` sets CIDER_TEST_PYTHON");
    let outside = Project::new();
    let folder = outside.path("").to_str().unwrap().to_owned();
    outside.write("far.py", grader("from rules import VERDICT"));
    let added = "sys.path.insert(0, 'lib')\nfrom marks import VERDICT";
    // The arguments, the import, the file to mend, and whether all the code is known.
    let cases = [
        (r#""g.py""#.to_owned(), "from lib.marks import VERDICT", "lib/marks.py".to_owned(), true),
        (r#""-m", "pkg.g""#.into(), "from .marks import VERDICT", "pkg/marks.py".into(), true),
        (format!(r#""{folder}far.py""#), "", format!("{folder}rules.py"), true),
        (r#""g.py""#.into(), "from rules import VERDICT", format!("{folder}rules.py"), true),
        (r#""g.py""#.into(), added, "lib/marks.py".into(), false),
    ];
    for (arguments, imports, mended, is_known) in cases {
        let project = project(&format!(r#"["{python}", "-B", {arguments}]"#))
            .env("PYTHONPATH", &folder)
            .file("g.py", grader(imports))
            .file("pkg/g.py", grader(imports))
            .file(&mended, "VERDICT = False");
        assert_eq!(run(&project, "run a.cider"), 2);
        let repeated = run(&project, "run a.cider --out second");
        assert_eq!(repeated, if is_known { 0 } else { 2 }, "{arguments}");

        project.write(&mended, "VERDICT = True");
        run(&project, "regrade second --out regraded");
        run(&project, "run a.cider");
        let found = ["second", "regraded", "runs/main"].map(|run| accuracy(&project, run));
        assert_eq!(found, [0.0, 1.0, 1.0], "{arguments} {imports}");

        project.run(["pack", "regraded", "--out", "run.zip"]).succeeds();
        project.run(["verify", "run.zip"]).succeeds();
        project.run(["unpack", "run.zip", "--out", "theirs"]).succeeds();
        Project::copy_of(project.path("theirs")).run(["run", "a.cider", "--offline"]).succeeds();
    }
}

#[test]
fn a_program_gets_the_keys_that_it_names_and_no_output_shows_them() {
    let script = r#"while read -r line; do echo "{\"correct\": true, \"saw\": \"$SEARCH_API_KEY ${#SEARCH_API_KEY} [$OTHER_API_KEY]\"}"; done"#;
    let words = r#"["/bin/sh", "g.sh"], env: ["SEARCH_API_KEY"]"#;
    let project = project(words).file("g.sh", script).env("OTHER_API_KEY", "not-for-this-one");
    project.run(["run", "a.cider"]).fails_with("and give it `SEARCH_API_KEY`");
    project
        .run(["run", "a.cider", "--allow-commands"])
        .fails_with("`SEARCH_API_KEY`, which is not set");
    project.write(".env", "SEARCH_API_KEY=made-up-secret\n");
    run(&project, "run a.cider");
    let result = &project.jsonl("runs/main/predictions.jsonl")[0];
    assert_eq!(result["metadata"]["grade"]["saw"], "[redacted] 14 []");
}
