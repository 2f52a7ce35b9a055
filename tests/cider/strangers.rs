//! A stranger's file cannot send the user's other files away unnoticed.

use serde_json::json;

use crate::project::{Output, Project};
use crate::server::{Server, debate, tasks};

/// It reaches the test's own server, but does not count as loopback.
const HOST: &str = "0.0.0.0";

/// The project is the folder `study`. Its model is at `url`, and it loads `data`.
fn project(url: &str, data: &str) -> Project {
    let source = debate(&format!(r#"openai("m", url: "{url}")"#), "").replace("tasks.jsonl", data);
    let project = Project::new().file("study/a.cider", source);
    for name in ["study/tasks.jsonl", "study/.hidden/tasks.jsonl", "outside.jsonl"] {
        project.write(name, tasks(1));
    }
    std::os::unix::fs::symlink("../outside.jsonl", project.path("study/link.jsonl")).unwrap();
    project
}

fn run(project: &Project, command: &str) -> Output {
    project.command(command.split(' ')).current_dir(project.path("study")).output().unwrap().into()
}

#[test]
fn a_hidden_or_outside_file_goes_to_an_unknown_host_only_with_consent() {
    for data in ["../outside.jsonl", ".hidden/tasks.jsonl", "link.jsonl"] {
        let server = Server::answering();
        let project = project(&server.url.replace("127.0.0.1", HOST), data);
        for command in ["run", "probe", "submit"] {
            run(&project, &format!("{command} a.cider"))
                .fails_with(&format!("would send text from `{data}`"))
                .says("--trust-host 0.0.0.0");
        }
        run(&project, "run a.cider --offline --allow-missing --out=empty").exits(3);
        assert_eq!(server.count(), 0);
        run(&project, "run a.cider --trust-host 0.0.0.0").succeeds();

        // A stored run remembers where its text came from.
        let calls = server.count();
        project.edit_input("study/runs/main", "a.cider", |source| source.replace("[3]", "[4]"));
        run(&project, "regrade runs/main --out=again").fails_with("would send text from");
        assert_eq!(server.count(), calls);
    }
}

#[test]
fn a_file_that_fills_a_prompt_is_guarded_as_data_is() {
    let server = Server::answering();
    let project = project(&server.url.replace("127.0.0.1", HOST), "tasks.jsonl");
    let source = project.read("study/a.cider");
    project.write("role.json", r#""A private role""#);
    project.write("role.cider", r#"let role = "A private role""#);
    for declaration in [r#"let role = json("../role.json")"#, r#"use "../role.cider" { role }"#] {
        project.write("study/a.cider", source.replace("llm }", "llm, role: role }") + declaration);
        for command in ["run a.cider", "ask a.cider Why?", "serve a.cider --port=0"] {
            run(&project, command).fails_with("would send text from `../role.");
        }
    }
    project.write("traces.jsonl", r#"{"question": "Why?", "history": ["a: One.", "b: Two."]}"#);
    let judge = format!(r#"--model=openai("m",url:"{}")"#, server.url.replace("127.0.0.1", HOST));
    run(&project, &format!("attribute score ../traces.jsonl {judge}"))
        .fails_with("would send text");
    assert_eq!(server.count(), 0);
}

#[test]
fn the_project_s_own_files_go_anywhere_and_any_file_goes_to_loopback() {
    let server = Server::answering();
    run(&project(&server.url.replace("127.0.0.1", HOST), "tasks.jsonl"), "run a.cider").succeeds();
    run(&project(&server.url, "../outside.jsonl"), "run a.cider").succeeds();
    // From the folder above, the same file is within the project.
    let project = project(&server.url.replace("127.0.0.1", HOST), "../outside.jsonl");
    project.run(["run", "study/a.cider"]).succeeds();
}

#[test]
fn plan_lists_each_file_and_each_host() {
    let project = project("https://models.invalid/v1?v=1", "../outside.jsonl");
    let more =
        "own { model: command([\"sh\", \"agent.sh\"]) }\n hosted { model: anthropic(\"c\") } }";
    let source = project.read("study/a.cider").replace("llm } }", &format!("llm }}\n {more}"));
    project.write("study/a.cider", source + "let settings = json(\"b.json\")");
    project.write("study/agent.sh", "exit");
    project.write("study/b.json", "1");
    run(&project, "plan a.cider").succeeds().prints(
        "Reads ../outside.jsonl, which is hidden or outside the project\n\
         Reads a.cider\nReads agent.sh\nReads b.json\n\
         Calls https://api.anthropic.com\n\
         Calls https://models.invalid, only with `--trust-host models.invalid`\n",
    );
    let plan = run(&project, "plan a.cider --format=json").succeeds().json();
    assert_eq!(plan["files"], json!(["../outside.jsonl", "a.cider", "agent.sh", "b.json"]));
    assert_eq!(plan["private_files"], json!(["../outside.jsonl"]));
    assert_eq!(plan["hosts"], json!(["https://api.anthropic.com", "https://models.invalid"]));
}
