//! Prose that a judge scores by a rubric.

use serde_json::json;

use crate::project::Project;
use crate::server::{Server, reply, tasks};

const ESSAY: &str = "Tides follow the Moon.\n\nAnswer: gravity, mostly.";

fn project(server: &Server, opening: &str) -> Project {
    let source = format!(
        r#"cider 2
use std.baselines {{ single_agent }}
use std.prompts {{ answer }}
model llm = openai("m", url: "{}/v1")
agents panel {{ solver {{ model: llm }} }}
prompt rubric(aspect: Text) -> {{ score: Number }} """Rate the {{{{ aspect }}}} of <{{{{ candidate }}}}> against <{{{{ gold }}}}>."""
metric score {{ each: result.grade.score }}
experiment main {{
  data: load("tasks.jsonl", answers: "long"), agents: panel
  methods: [single_agent(opening: {opening})]
  grader: judge(llm, with: rubric("clarity"), always: true), metrics: [score]
}}
"#,
        server.url
    );
    let task = json!({ "question": "Why tides?", "answer": "The Moon pulls." });
    Project::new().file("a.cider", source).file("tasks.jsonl", task.to_string())
}

#[test]
fn a_rubric_alone_reads_the_gold_and_metrics_read_its_reply() {
    let server = Server::start(|request| {
        reply(if request.body.contains("Rate the") { r#"{"score": 4}"# } else { ESSAY })
    });
    let project = project(&server, "answer");
    project.run(["plan", "a.cider"]).succeeds().prints("In all: 2 calls");
    project.run(["run", "a.cider"]).succeeds();
    let prompts: Vec<_> = server
        .requests()
        .iter()
        .map(|request| request.json()["messages"][0]["content"].take())
        .collect();
    assert!(!prompts[0].as_str().unwrap().contains("pulls"));
    assert!(
        prompts[1]
            .as_str()
            .unwrap()
            .starts_with(&format!("Rate the clarity of <{ESSAY}> against <The Moon pulls.>."))
    );
    assert_eq!(project.csv("runs/main/aggregate_metrics.csv")[0]["score"].parse(), Ok(4.0));
    assert!(project.jsonl("runs/main/predictions.jsonl")[0]["correct"].is_null());

    self::project(&server, r#"rubric("x")"#).run(["check", "a.cider"]).fails_with("gold-leak");
}

#[test]
fn the_plan_counts_the_repair_of_a_rubrics_answer() {
    let server = Server::start(|_| reply("Well, well."));
    let source = format!(
        r#"cider 2
use std.baselines {{ single_agent }}
agents panel {{ solver {{ model: simulated() }} }}
prompt rubric -> {{ answer: Answer }} """Which is best? One says {{{{ candidate }}}}."""
experiment main {{
  data: load("tasks.jsonl"), agents: panel, methods: [single_agent]
  grader: judge(openai("m", url: "{}/v1", repair: true), with: rubric)
}}
"#,
        server.url
    );
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1));
    project.run(["plan", "a.cider"]).succeeds().prints("For grading: 2 calls");
    project.run(["run", "a.cider"]).exits(3).says("could not be read as a grade");
    assert_eq!(server.count(), 2);
}
