//! What the language's constructs do at run time.

use serde_json::{Value, json};

use crate::project::Project;
use crate::scene::{Record, Scene, json_lines, reply};

const LIBRARY: &str = "use std.prompts { answer, revise }
use std.rules { answers, majority }
use std.topologies { ring }
";

/// A scene whose method `m` has this body.
fn scene(declarations: &str, body: &str) -> Scene {
    Scene::new(&format!("{LIBRARY}{declarations}\nmethod m {{\n{body}\n}}"))
}

#[test]
fn until_is_tested_before_each_pass() {
    let body = |most: usize| {
        format!(
            "let all = repeat {most} from ask agents with answer as history {{
              ask agents[pass] with revise seeing history
            }} until len(answers(latest(history))) == 1
            decide majority(latest(all))"
        )
    };
    let play = |most, turns: &[&[&str]]| scene("", &body(most)).turns(turns).play("m");
    play(3, &[&["A", "A", "A"]]).calls(3);
    play(0, &[&["A", "B", "C"]]).calls(3);
    let record = play(3, &[&["A", "B", "C"], &["C", "C"]]).calls(5).decides("C", 1.0);
    assert_eq!(record.each("round"), json!([0, 0, 0, 1, 2]));
    assert_eq!(record.each("turn"), json!([0, 0, 0, 1, 1]));
}

#[test]
fn in_turn_offers_what_earlier_speakers_said_through_the_exposure() {
    let given = |clauses: &str| {
        let body = format!("decide majority(ask agents with revise seeing [] {clauses})");
        let record = scene("", &body).turn(&["A", "B", "C"]).play("m");
        json!([0, 1, 2].map(|message| record.given_to(message)))
    };
    assert_eq!(given(""), json!([[], [], []]));
    assert_eq!(given("in turn"), json!([[], [0], [0, 1]]));
    assert_eq!(given("through ring in turn"), json!([[], [0], [1]]));
}

#[test]
fn exposure_fields_pick_among_the_others_and_never_hold_back_ones_own() {
    let cases = [
        ("topology: ring", vec![0, 3]),
        ("where: message.answer != last(own).answer", vec![0, 2, 3]),
        ("prefer: message.confidence, max_messages: 2", vec![0, 2, 3]),
        ("prefer: -message.id, where: message.answer not in answers(admitted)", vec![0, 1, 2]),
        ("where: message.confidence == max([m.confidence for m in offered])", vec![0, 3]),
        ("chance: 0", vec![0]),
        ("chance: 1, shuffled: true", vec![0, 1, 2, 3]),
        ("max_messages: 0", vec![0]),
        // Each reply is 46 characters, so 11 tokens.
        ("prefer: -message.id, max_tokens: 21", vec![0, 1]),
        ("prefer: -message.id, max_tokens: 22", vec![0, 1, 2]),
    ];
    let body = "let prior = ask agents with answer
        decide majority(ask agents[0] with revise seeing prior + prior through e)";
    let prior = [("A", 0.1), ("A", 0.2), ("B", 0.3), ("B", 0.4)].map(|(y, c)| reply(y, c, ""));
    for (fields, expected) in cases {
        let scene = scene(&format!("exposure e {{ {fields} }}"), body).turn(&prior).turn(&["A"]);
        assert_eq!(scene.play("m").given_to(4), expected, "{fields}");
    }
}

#[test]
fn a_list_that_the_prompt_does_not_mention_is_not_recorded() {
    let prompts = r#"prompt others "{{ seen | length }}"
        prompt counted(n: Number) "{{ n }}""#;
    let body = "let prior = ask agents with answer
        let one = ask agents[0] with others seeing prior
        decide majority(one + (ask agents[1] with counted(len(shown)) seeing prior))";
    let record = scene(prompts, body).turns(&[&["A", "B"], &["A", "B"]]).play("m");
    assert_eq!((record.given_to(2), record.given_to(3)), (vec![1], vec![0, 1]));
}

fn ruled(lines: &str, replies: &[&str]) -> Record {
    let rule = format!("rule r(all: [Message]) {{\n{lines}\n}}");
    scene(&rule, "decide r(ask agents with answer)").turn(replies).play("m")
}

#[test]
fn a_rule_ties_by_lot_and_abstains_with_nothing() {
    let replies = &["A", "B", "Hm."];
    ruled("score m in all if m.id == 1: 1\nscore m in all: 1 - m.id", replies)
        .draws_among(&["A", "B"]);
    // 0.1 + 0.2 is a hair above 0.3 in floating point.
    let sums = "score m in all: [0.3, 0.1, 0.2][m.id]";
    let drawn = ruled("score m in all: 1", replies).0["prediction"].take();
    for order in [["A", "B", "B"], ["B", "A", "A"]] {
        ruled(sums, &order).decides(drawn.clone(), 0.5);
    }
    ruled("score m in all: -1 / (2 - m.id)", replies).decides("A", 0.0);
    let abstention = ruled("score m in all if false: 1", replies).decides(Value::Null, 0.0);
    assert_eq!((&abstention.0["status"], &abstention.0["correct"]), (&json!("ok"), &json!(false)));
}

#[test]
fn a_rule_adjusts_each_total_and_may_state_its_confidence() {
    let lines = r#"score m in all: 2
        score y in ["c"] for y: 3
        adjust: total / support
        confidence: ranking[1].score / 10"#;
    ruled(lines, &["A", "A"]).decides("C", 0.2).scores(&[("C", 3.0), ("A", 2.0)]);
}

#[test]
fn a_computed_number_meets_the_same_number_in_a_reply() {
    let rule =
        "rule r(all: [Message]) {\nscore m in all: 1\nscore x in [0.5, 1 / 3, 1e21] for x: 1\n}";
    let replies = ["1/2", "0.50", "1000000000000000000000"].map(|answer| reply(answer, 1.0, ""));
    let scene = scene(rule, "decide r(ask agents with answer)").asking("How much?").turn(&replies);
    assert_eq!(scene.play("m").0["confidence"], 0.5);
}

#[test]
fn split_makes_a_part_of_each_element_without_a_call() {
    let prompts = r#"prompt list -> { facts: [Text] } "{{ task.question }}"
        prompt use_facts "{% for m in seen %}{{ m.text }}{% endfor %}""#;
    let body = r#"let facts = split(ask agents with list, "facts", max: 2)
        decide majority(ask agents[1] with use_facts seeing facts)"#;
    let lists = [r#"{"facts": ["one", "two", "three"]}"#, "None that I know."];
    let record = scene(prompts, body).turns(&[&lists, &["A", "B"]]).play("m").calls(3);
    assert_eq!(record.each("kind"), json!(["note", "note", "part", "part", "answer"]));
    assert_eq!(record.each("parent"), json!([null, null, 0, 0, null]));
    assert_eq!((&record.each("text")[3], record.given_to(4)), (&json!("two"), vec![2, 3]));
}

#[test]
fn an_inner_method_gives_its_own_messages_and_turns_count_across_the_outer() {
    let inner = "method inner { decide majority(ask agents with answer) }";
    let body = "let first = inner on agents
        let second = inner on [agents[1], agents[1]]
        decide { ..second, notes: { ids: text([m.id for m in second.messages] == [2, 3]) } }";
    let record = scene(inner, body).turns(&[&["A", "A"], &["A", "C"], &["A", "B"]]).play("m");
    assert_eq!(record.each("turn"), json!([0, 0, 1, 2]));
    assert_eq!(record.decides("C", 0.5).notes()["ids"], "true");
}

#[test]
fn a_fault_fails_only_its_task_and_names_the_place() {
    let faults = [
        ("1 / n", "zero"),
        ("[1][n - 2]", "out of range"),
        ("ln(n) + 1", "a.cider:3"),
        ("2 - n", "from 0 to 1"),
    ];
    let tasks = ["0", "1"].map(|id| json!({ "id": id, "question": "How many?", "answer": "1" }));
    // `n` reads a reply, or else the planner would refuse the study before it runs.
    for (confidence, cause) in faults {
        let source = format!(
            "method m {{
              let n = (number(task.id) ?? 0) + 0 * first(ask agents with answer).confidence
              decide decision(1, {confidence})
            }}
            use std.prompts {{ answer }}
            agents panel {{ solver {{ model: simulated() }} }}
            experiment main {{ data: load(\"tasks.jsonl\"), agents: panel, methods: [m] }}"
        );
        let project =
            Project::new().file("a.cider", source).file("tasks.jsonl", json_lines(&tasks));
        project.run(["run", "a.cider", "--out", "out"]).exits(3).says("a.cider:3");
        let [failed, passed] = &project.jsonl("out/predictions.jsonl")[..] else { panic!() };
        assert_eq!((&failed["status"], &passed["correct"]), (&json!("failed"), &json!(true)));
        assert!(failed["error"].as_str().unwrap().contains(cause), "{failed}");
    }
}

#[test]
fn two_agents_cannot_share_a_name() {
    let body = r#"let twin = agent(script, name: "member.0", role: "Differ.")
        decide majority(ask agents + [twin] with answer)"#;
    scene("", body).turn(&["A"]).run("m").0.exits(1).says("both named `member.0`");
    // Only the replies tell whether these two meet.
    let body = r#"let is_sure = majority(ask agents with answer).answer != none
        let twins = [agent(script, name: "twin", role: role) for role in ["One.", "Two."]]
        let one = if is_sure { ask twins[0] with answer } else { [] }
        let two = if is_sure { ask twins[1] with answer } else { [] }
        decide majority(one + two)"#;
    scene("", body).turn(&["A"]).outsider("twin", "A").run("m").0.exits(3).says("named `twin`");
}

#[test]
fn an_abstention_has_no_confidence() {
    let body = "decide { ..majority(ask agents with answer), answer: none }";
    let record = scene("", body).turn(&["A", "A", "B"]).play("m");
    assert_eq!(json!([record.0["prediction"], record.0["confidence"]]), json!([null, 0.0]));
}
