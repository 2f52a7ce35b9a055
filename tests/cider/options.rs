//! The order of a task's options: `shuffle_options`, and prompts that reorder them on their own.

use std::collections::BTreeSet;

use serde_json::json;

use crate::project::Project;
use crate::server::{Request, Response, Server, reply};
use crate::statistics::number;

const RUN: [&str; 4] = ["run", "a.cider", "--out", "out"];

/// Gives the label under which its prompt shows the right option.
fn oracle(request: &Request) -> Response {
    let body = request.json();
    let prompt = body["messages"][0]["content"].as_str().unwrap();
    let line = prompt.lines().find(|line| line.ends_with("right one")).unwrap();
    reply(&format!("Answer: {}", &line[..1]))
}

fn project(server: &Server, loading: &str, prompt: &str) -> Project {
    let task = |number: usize| {
        let last = ["None of the above", "A and B", "a third", "a third"][number % 4];
        let choices = ["the right one", "a wrong one", "another", last];
        json!({ "id": number, "question": format!("Q{number}?"), "choices": choices, "answer": "A" })
    };
    let source = format!(
        r#"use std.baselines {{ single_agent }}
agents panel {{ solver {{ model: openai("m", url: "{}/v1") }} }}
prompt mine(order = shuffle(task.options, "order")) """{{{{ task.question }}}}
{prompt}"""
experiment main {{
  data: load("tasks.jsonl"{loading}), agents: panel, methods: [single_agent(opening: mine)], seeds: [1, 2, 3]
}}"#,
        server.url
    );
    let tasks: String = (0..24).map(|number| format!("{}\n", task(number))).collect();
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks)
}

#[test]
fn each_seed_has_its_own_order_and_the_gold_follows_into_every_output() {
    let server = Server::start(oracle);
    let project = project(&server, ", shuffle_options: true", "{{ problem }}");
    project.run(RUN).succeeds().prints("not shuffled in 6 tasks");
    assert_eq!(number(&project.csv("out/tables/leaderboard.csv")[0], "accuracy"), 1.0);

    project.run(["export", "out", "--out", "tables", "--format", "csv"]).succeeds();
    let mut orders = BTreeSet::new();
    for row in project.csv("tables/results.csv") {
        let choices: Vec<String> = serde_json::from_str(&row["choices"]).unwrap();
        assert_eq!(choices[usize::from(row["answer"].as_bytes()[0] - b'A')], "the right one");
        assert_eq!(row["prediction"], row["answer"]);
        match number(&row, "id") as usize % 4 {
            0 => assert_eq!(choices[3], "None of the above"),
            1 => assert_eq!(choices, ["the right one", "a wrong one", "another", "A and B"]),
            _ => _ = orders.insert((row["id"].clone(), choices)),
        }
    }
    assert!(orders.len() > 30, "12 tasks under 3 seeds have only {} orders", orders.len());

    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds();
    project.write("a.cider", project.read("a.cider").replace(", shuffle_options: true", ""));
    project.run(RUN).fails_with("shuffle_options: true → false");
    project.run(["run", "a.cider", "--out", "plain"]).succeeds();
    let comparison = project.run(["compare", "plain", "out", "--format", "json"]).succeeds().json();
    assert_eq!(comparison["methods"][0]["n"], 24);
}

#[test]
fn a_prompt_may_reorder_the_options_only_with_their_own_labels() {
    let server = Server::start(oracle);
    let list = |options, line| format!("{{% for o in {options} %}}{line}\n{{% endfor %}}");
    for wrong in [
        list("order", r#"{{ "ABCD"[loop.index0] }}. {{ o.text }}"#),
        list("task.choices | reverse", r#"({{ "abcd"[loop.index0] }}) {{ o }}"#),
        list(
            "task.choices | reverse",
            r#"<option id="{{ "ABCD"[loop.index0] }}">{{ o | upper }}</option>"#,
        ),
        list("task.choices | reverse", r#"{{ o }} ({{ "ABCD"[loop.index0] }})"#),
        list("task.choices | sort", "- {{ o }}"),
        list("order", "{{ loop.index }}. {{ o.text }}"),
    ] {
        let refused = project(&server, "", &wrong).run(["check", "a.cider"]);
        refused.fails_with("error[relabelled-options]").says("shuffle_options: true");
    }
    assert_eq!(server.count(), 0);
    for right in [
        list("order", "{{ o.label }}. {{ o.text }}"),
        list("task.choices", r#"{{ "ABCD"[loop.index0] }}) {{ o }}"#),
    ] {
        let project = project(&server, "", &right);
        project.run(RUN).succeeds();
        assert_eq!(number(&project.csv("out/tables/leaderboard.csv")[0], "accuracy"), 1.0);
    }
}

#[test]
fn one_question_in_several_orders_is_one_unit() {
    let mut tasks = String::new();
    for question in ["First?", "Second?"] {
        for turn in 0..4 {
            let mut choices = ["w", "x", "y", "z"];
            choices.rotate_left(turn);
            tasks += &format!(
                "{}\n",
                json!({ "question": question, "choices": choices, "answer": "w" })
            );
        }
    }
    let source = crate::server::debate("simulated()", "");
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks);
    project.run(RUN).succeeds().prints("8 tasks have only 2 distinct questions");
}
