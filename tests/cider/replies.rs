//! How replies are asked for and repaired, and which prompts standard methods send.

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Request, Server, debate, reply, tasks};

/// `settings` follow the model's address.
fn project(server: &Server, settings: &str) -> Project {
    let source = debate(&format!(r#"openai("m", url: "{}/v1"{settings})"#, server.url), "");
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1))
}

fn last_turn(request: &Request) -> String {
    request.json()["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
        .into()
}

fn first_request(settings: &str) -> (String, Value) {
    let server = Server::answering();
    project(&server, settings).run(["run", "a.cider"]).succeeds();
    let request = &server.requests()[0];
    (last_turn(request), request.json()["response_format"]["json_schema"]["schema"].take())
}

#[test]
fn a_model_is_asked_for_prose_unless_it_picks_another_style() {
    let (prose, schema) = first_request("");
    assert!(
        prose.ends_with("\nAnswer: <the label of your choice>\nConfidence: <a number from 0 to 1>")
    );
    assert!(schema.is_null());
    assert_eq!(first_request(r#", replies: "prose""#).0, prose);

    let (_, schema) = first_request(r#", replies: "json""#);
    assert_eq!(schema["required"], json!(["rationale", "answer", "confidence"]));
    assert_eq!(schema["properties"]["answer"]["enum"], json!(["A", "B", "C"]));

    let (_, schema) = first_request(r#", replies: "answer_first""#);
    assert_eq!(schema["required"], json!(["answer", "confidence", "rationale"]));
}

#[test]
fn plan_shows_the_schema_and_a_style_is_part_of_the_experiment() {
    let server = Server::answering();
    let project = project(&server, r#", replies: "json""#);
    project.run(["plan", "a.cider", "--prompts"]).succeeds().prints(r#""enum":["A","B","C"]"#);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    project.write("a.cider", project.read("a.cider").replace(r#", replies: "json""#, ""));
    project.run(["run", "a.cider", "--out", "out"]).fails_with("replies: json → prose");
}

#[test]
fn an_unreadable_reply_gets_one_follow_up_that_is_planned_costed_and_marked() {
    let server = Server::start(|request| match last_turn(request) {
        turn if turn.starts_with("Write \"Answer:\"") => reply("Answer: A"),
        turn if turn.contains("Agent 2") || turn.contains("Agent 3") => {
            reply("I'm sorry, but I cannot help with that.")
        }
        _ => reply("Hard to say. There is much to weigh.\nConfidence: 0.7"),
    });
    let project = project(&server, ", repair: true");
    let plan = project.run(["plan", "a.cider", "--format", "json"]).succeeds().json();
    assert_eq!(plan["cells"][0]["methods"][1]["calls_per_task"], 12);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    assert_eq!(server.count(), 9);
    let [vote, debate] = &project.jsonl("out/predictions.jsonl")[..] else { panic!() };
    assert_eq!(
        (&vote["correct"], &vote["cost"]["calls"], &vote["cost"]["output_tokens"]),
        (&json!(true), &json!(6), &json!(30))
    );
    let [repaired, refusal] = [0, 3].map(|id| &debate["transcript"][id]);
    assert_eq!(
        (&repaired["repaired"], &repaired["answer"], &repaired["confidence"]),
        (&json!(true), &json!("A"), &json!(0.7))
    );
    assert_eq!((&refusal["repaired"], &refusal["answer"]), (&json!(false), &Value::Null));
    project
        .run(["explain", "out", "--task", "q0", "--method", "debate"])
        .succeeds()
        .prints("follow-up");
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds();
}

#[test]
fn a_prompt_does_not_say_answered_no_answer_or_announce_an_adversary() {
    let later_prompts = |settings: &str| {
        let server = Server::start(|_| reply("Hard to say."));
        let project = project(&server, settings);
        let mole = format!("llm }}, mole {{ model: adversary(confidence: 0.99{settings}) }} }}");
        let source = project.read("a.cider").replace("llm } }", &mole);
        project.write("a.cider", source);
        project.run(["run", "a.cider"]).succeeds();
        server.requests().iter().map(last_turn).collect::<String>()
    };
    for settings in ["", r#", replies: "answer_first""#] {
        let prompts = later_prompts(settings);
        assert!(
            prompts.contains("Agent 3 gave no clear answer.") && !prompts.contains("Simulated")
        );
    }
}

#[test]
fn standard_methods_take_an_opening_and_a_wording() {
    let server = Server::answering();
    let source = format!(
        r#"cider 2
use std.baselines {{ dar_official_adapter, majority_vote, private_first_debate }}
use std.cider {{ cider_full_tuned }}
use std.council {{ council, simultaneous }}
prompt mine """{{{{ turn("system") }}}}Be terse.{{{{ turn("user") }}}}MINE {{{{ problem }}}}"""
prompt again(problem = "hidden") """AGAIN {{{{ problem }}}} {{{{ shown | length }}}}"""
agents panel {{ solver[2] {{ model: openai("m", url: "{}/v1"), role: "You judge." }} }}
experiment main {{
  data: load("tasks.jsonl")
  agents: panel
  methods: [
    majority_vote(opening: mine),
    private_first_debate(opening: mine, wording: again),
    dar_official_adapter(opening: mine, wording: again),
    cider_full_tuned(opening: mine, wording: again),
    council(protocol: simultaneous, opening: mine, wording: again),
  ]
}}"#,
        server.url
    );
    Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", tasks(1))
        .run(["run", "a.cider"])
        .succeeds();
    let (opened, revised): (Vec<_>, Vec<_>) = server.requests().into_iter().partition(|request| {
        last_turn(request).starts_with("MINE Question: Question number 0?\nA. x\nB. y\nC. z\n\n")
    });
    assert_eq!(opened.len(), 2);
    assert_eq!(opened[0].json()["messages"][0]["content"], "You judge.\n\nBe terse.");
    assert!(
        !revised.is_empty()
            && revised.iter().all(|request| last_turn(request).starts_with("AGAIN hidden"))
    );
}

#[test]
fn the_last_table_counts_each_methods_trouble_and_gives_the_remedy() {
    let script = [
        ("q0", ["Answer: A", "Answer: B", "Hard to say."]),
        ("q1", ["I'm sorry, but I cannot help with that.", "Hm.", "Well."]),
    ];
    let lines = script.iter().flat_map(|(task, texts)| {
        let line =
            move |(agent, text)| json!({ "task": task, "agent": agent, "turn": 0, "text": text });
        texts.iter().enumerate().map(line)
    });
    let source = debate(r#"scripted("script.jsonl")"#, "").replace(", debate]", "]");
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(2));
    project.write("script.jsonl", lines.map(|line| format!("{line}\n")).collect::<String>());
    project.run(["run", "a.cider"]).succeeds().prints("Ties (1)").prints("repair: true");
    let row = project.csv("runs/main/tables/trouble.csv").remove(0);
    let counts = ["replies", "unreadable", "cut_off", "refused", "abstentions", "ties"];
    assert_eq!(counts.map(|name| &*row[name]), ["6", "3", "0", "1", "1", "1"]);
}
