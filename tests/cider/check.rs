//! `cider check`. A file `cases/CODE[.variant].cider` is a test of that diagnostic's rendering.

use std::fs;

use serde_json::json;

use crate::project::{Output, Project, repository};

/// The paths of the `.cider` files in a folder of the repository.
pub fn cider_files(folder: &str) -> Vec<String> {
    let paths = fs::read_dir(repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.map(|path| path.to_str().unwrap().to_owned()).collect();
    paths.retain(|path| path.ends_with(".cider"));
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no .cider files");
    paths
}

/// The code of each diagnostic of a file.
pub fn codes(project: &Project, file: &str) -> Vec<String> {
    let found = project.run(["check", "--format", "json", file]).json();
    found.as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap().into()).collect()
}

#[test]
fn each_case_renders_as_its_snapshot() {
    insta::glob!("../cases", "*.cider", |path| {
        let name = path.file_name().unwrap().to_str().unwrap();
        let project = Project::new();
        let mut command = project.command(["check", name]);
        let output = Output::from(command.current_dir(path.parent().unwrap()).output().unwrap());
        let status = i32::from(output.stderr.contains("error["));
        let output = output.exits(status).says(&format!("[{}]", name.split('.').next().unwrap()));
        insta::with_settings!({ snapshot_path => "../cases/snapshots", prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!("case", output.stderr);
        });
    });
}

#[test]
fn every_declaration_of_the_standard_library_checks_without_a_warning() {
    for file in cider_files("stdlib") {
        assert_eq!(Project::new().run(["check", &file]).succeeds().stderr, "");
    }
}

#[test]
fn json_is_one_array_over_all_files_with_columns_in_characters() {
    const ALONE: &str = r#"prompt p "{{ own }}"
        method m { decide decision((ask agents with p seeing (ask agents with p))[0].answer, 1) }"#;
    let project =
        Project::new().file("a.cider", "\nlet größe = [\"é\", grösse]").file("b.cider", ALONE);
    let found = project.run(["check", "--format", "json", "a.cider", "b.cider"]).exits(1).json();
    assert_eq!(
        found[0],
        json!({
            "code": "unknown-name", "severity": "error", "message": "unknown name `grösse`",
            "file": "a.cider", "line": 2, "column": 19, "help": "did you mean `größe`?",
        })
    );
    assert_eq!((&found[1]["file"], &found[1]["severity"]), (&json!("b.cider"), &json!("warning")));
}

#[test]
fn a_file_saved_on_windows_checks() {
    let text = "\u{feff}cider 2\r\nprompt p \"\"\"\r\n\t{{ task.question }}\r\n\"\"\"\r\n";
    Project::new().file("a.cider", text).run(["check", "a.cider"]).succeeds().prints("a.cider: ok");
}

#[test]
fn a_missing_file_a_folder_and_other_encodings_are_named() {
    let project = Project::new().file("folder/latin.cider", b"\n# caf\xe9");
    project.run(["check", "absent.cider"]).fails_with("there is no such file");
    project.run(["check", "folder"]).fails_with("not a regular file");
    project.run(["check", "folder/latin.cider"]).fails_with("folder/latin.cider:2");
}

#[test]
fn an_import_is_relative_to_the_file_that_names_it() {
    Project::new()
        .file("studies/a.cider", "use \"../lib/b.cider\" { b as size }\nlet a = size + 1")
        .file("lib/b.cider", "use \"c.cider\" { c }\nlet b = c")
        .file("lib/c.cider", "let c = 1")
        .run(["check", "studies/a.cider"])
        .succeeds();
}

#[test]
fn extreme_programs_are_refused_and_do_not_crash_or_hang() {
    let chain = |n: usize, link: &dyn Fn(usize) -> String| (1..n).map(link).collect::<String>();
    let programs = [
        format!("let a = {}1", "-".repeat(50_000)),
        format!("let a = 1{}", " + 1".repeat(50_000)),
        format!("let a = 1{}", " ?? 1".repeat(50_000)),
        format!("let a = b{}", ".c".repeat(50_000)),
        format!("let a = {}", "[".repeat(50_000)),
        format!("let a = {}", "{ a: (".repeat(49)),
        format!("let a = {} {{ 1 }}", "if true { 1 } else ".repeat(20_000)),
        format!("let a = {}", "ask ".repeat(50_000)),
        format!("prompt p \"{{{{ {}1 }}}}\"", "-".repeat(50_000)),
        format!("prompt p \"{}\"", "{% if true %}".repeat(20_000)),
        "let a0 = 1\n".to_owned()
            + &chain(60, &|i| format!("let a{i} = {{ x: a{0}, y: a{0} }}\n", i - 1)),
        "fn f0() = 1\n".to_owned() + &chain(300, &|i| format!("fn f{i}() = f{}(1)\n", i % 299 + 1)),
    ];
    for program in programs {
        let output = Project::new().file("a.cider", &program).run(["check", "a.cider"]);
        assert_eq!(output.status, Some(1), "{program:.60}\n{}", output.stderr);
    }
}

#[test]
fn a_long_chain_of_constants_does_not_overflow_the_stack() {
    let chain: String = (0..10_000).map(|i| format!("let a{i} = a{} + 1\n", i + 1)).collect();
    Project::new().file("a.cider", chain + "let a10000 = 0").run(["check", "a.cider"]).succeeds();
}
