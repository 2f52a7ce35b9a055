//! `cider doc`, and the examples in the manual.

use std::fs;

use crate::check::{cider_files, codes};
use crate::project::{Project, repository};

/// The info string and the content of each fenced block.
pub fn blocks(page: &str) -> Vec<(String, String)> {
    let fenced = page.split("\n```").skip(1).step_by(2);
    let blocks = fenced.map(|block| block.split_once('\n').unwrap());
    blocks.map(|(info, content)| (info.into(), format!("{content}\n"))).collect()
}

/// The plain `cider` blocks, and a project with a dataset and each block that names its file.
fn examples(page: &str) -> (Vec<String>, Project) {
    let tasks = fs::read(repository("tests/cases/lib/tasks.jsonl")).unwrap();
    let (mut programs, project) = (Vec::new(), Project::new().file("tasks.jsonl", tasks));
    for (info, content) in blocks(page) {
        match info.split_once(' ') {
            Some((_, name)) => project.write(name, content),
            None if info == "cider" => programs.push(content),
            None => {}
        }
    }
    (programs, project)
}

fn diagnostic_codes() -> Vec<String> {
    let index = Project::new().run(["doc"]).succeeds().stdout;
    let codes = index.split_once("\ndiagnostics\n").unwrap().1.split_whitespace();
    codes.map(String::from).collect()
}

#[test]
fn each_diagnostic_has_a_wrong_example_that_raises_it_and_a_right_one_that_checks() {
    for code in diagnostic_codes() {
        let (programs, project) = examples(&Project::new().run(["doc", &code]).succeeds().stdout);
        let [wrong, right] = &programs[..] else { panic!("{code} needs two examples") };
        project.write("main.cider", wrong);
        assert_eq!(codes(&project, "main.cider"), [&*code]);
        project.write("main.cider", right);
        assert_eq!(project.run(["check", "main.cider"]).succeeds().stderr, "", "{code}");
    }
}

#[test]
fn each_diagnostic_has_a_case() {
    let cases = cider_files("tests/cases");
    for code in diagnostic_codes() {
        assert!(cases.iter().any(|case| case.contains(&format!("/{code}."))), "{code} has no case");
    }
}

#[test]
fn the_examples_of_the_language_reference_check_and_are_formatted() {
    let (programs, project) =
        examples(&fs::read_to_string(repository("docs/reference/language.md")).unwrap());
    assert!(programs.len() >= 10);
    for program in programs {
        project.write("main.cider", &program);
        assert_eq!(project.run(["check", "main.cider"]).succeeds().stderr, "");
        project.run(["fmt", "main.cider"]).succeeds();
        assert_eq!(project.read("main.cider"), program);
    }
}

#[test]
fn the_library_reference_is_current() {
    let generated = Project::new().run(["doc", "--library"]).succeeds().stdout;
    let is_current =
        generated == fs::read_to_string(repository("docs/reference/library.md")).unwrap();
    assert!(is_current, "run `cargo run -- doc --library > docs/reference/library.md`");
}

#[test]
fn doc_explains_built_ins_declarations_and_modules() {
    let project = Project::new();
    project.run(["doc", "take"]).succeeds().prints("take([1, 2, 3], 2) == [1, 2]");
    let method = project.run(["doc", "majority_vote"]).succeeds();
    method.prints("use std.baselines { majority_vote }").prints("decide majority(prior)");
    project.run(["doc", "std.metrics.ece"]).succeeds().prints("Expected calibration error");
    project.run(["doc", "std.topologies"]).succeeds().prints("topology ring");
    project.run(["doc", "cider_ful"]).fails_with("did you mean `cider_full`?");
}

#[test]
fn doc_explains_every_type_and_keyword() {
    let project = Project::new();
    let doc = |name: &str| project.run(["doc", name]).succeeds();
    doc("Message").prints("  usd: Number?\n");
    doc("Decision").prints("  messages: [Message]\n");
    doc("fidelity").prints("## Methods");
    doc("ask").prints("ask AGENTS with PROMPT");
    for word in ["carrying", "knowing", "fields", "rewrite"] {
        doc(word).prints(&format!("`{word}"));
    }
    assert!(!doc("method").prints("ends with `decide`").stdout.contains("## Metrics"));
    let index = project.run(["doc"]).succeeds().stdout;
    let listed = index.split_once("\ntypes\n").unwrap().1.split_once("\ndiagnostics\n").unwrap().0;
    for name in listed.split_whitespace().filter(|name| *name != "keywords") {
        doc(name).prints("## ");
    }
}
