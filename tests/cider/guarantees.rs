//! The ways round the guarantees, each tried through the real program.

use serde_json::{Value, json};

use crate::check::codes;
use crate::project::Project;

const HEAD: &str = r#"
use std.baselines { majority_vote }
use std.metrics { pds }
use std.prompts { answer, revise, revise_own }
use std.rules { answers, leader, majority }
use std.topologies { isolated, unordered }
prompt hint(tip: Text) """{{ problem }} {{ tip }}"""
"#;
const SIMULATED: &str = "solver[4] { model: simulated(conformity: 0.9) }";

fn tasks() -> String {
    let task = |n: usize| {
        let (right, choices) = (n * n % 7 % 3, ["red", "green", "blue"]);
        let metadata = json!({
            "label": right, "letter": (["A", "B", "C"][right]), "code": (["x", "y", "z"][right]),
            "solution": format!("Neither red, green nor blue is obvious. The answer is {}.", choices[right]),
            "subject": (["art", "law"][n % 2]), "palette": "red, green and blue", "level": n % 4,
        });
        let task = json!({ "id": format!("t{n}"), "question": format!("Colour {n}?"), "choices": choices, "answer_index": right, "metadata": metadata });
        format!("{task}\n")
    };
    (0..30).map(task).collect()
}

fn project(declarations: &str, panel: &str, fields: &str) -> Project {
    let data = if fields.contains("data:") { "" } else { "data: load(\"tasks.jsonl\")" };
    let source = format!(
        "{HEAD}{declarations}\nagents panel {{ {panel} }}\nexperiment main {{\n{data}\nagents: panel\nmethods: [mine]\n{fields}\n}}"
    );
    Project::new().file("tasks.jsonl", tasks()).file("a.cider", source)
}

fn method(body: &str) -> String {
    format!("method mine {{\nlet prior = ask agents with answer\n{body}\ndecide majority(last)\n}}")
}

#[track_caller]
fn refuses(project: &Project, code: &str, text: &str) {
    project.run(["check", "a.cider"]).fails_with(&format!("error[{code}]")).says(text);
}

fn plan(project: &Project) -> Value {
    project.run(["plan", "a.cider", "--format", "json"]).succeeds().json()["cells"][0]["methods"][0]
        .clone()
}

fn run(project: &Project) -> Vec<Value> {
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    project.jsonl("out/predictions.jsonl")
}

#[test]
fn agents_that_come_through_notes_or_a_count_of_messages_are_planned() {
    let screen = "method screen {
      let prior = ask agents with answer
      decide { ..majority(prior), notes: { sure: [m.agent for m in prior if m.confidence >= 0] } }
    }";
    for (body, calls) in [
        ("let d = screen on agents\nlet last = ask d.notes.sure with revise seeing d.messages", 12),
        ("let last = ask cycle(agents, len(prior) * 2) with answer", 12),
        ("let last = repeat len(prior) * 2 as h { ask agents[0] with answer }", 12),
    ] {
        let project = project(&format!("{screen}\n{}", method(body)), SIMULATED, "");
        assert_eq!(plan(&project)["max_calls"], 30 * calls, "{body}");
        assert!(run(&project).iter().all(|record| record["cost"]["calls"] == calls), "{body}");
    }
}

#[test]
fn planned_tokens_are_what_prompts_hold() {
    let declarations = r#"let long = join(["A long rubric." for i in range(900)], " ")
        prompt looped """{% for i in range(200) %}{{ task.question }} Think. {% endfor %}""""#;
    for body in ["let last = ask agents with hint(long)", "let last = ask agents with looped"] {
        let project = project(&format!("{declarations}\n{}", method(body)), SIMULATED, "");
        let planned = plan(&project)["input_tokens"].as_f64().unwrap();
        let used: f64 = run(&project)
            .iter()
            .map(|record| record["cost"]["input_tokens"].as_f64().unwrap())
            .sum();
        assert!((used..1.3 * used).contains(&planned), "{body}: {planned} planned, {used} used");
    }
    let real = r#"solver[2] { model: openai("m", max_tokens: 10, extra: { max_tokens: 5000 }) }"#;
    assert_eq!(
        plan(&project(&method("let last = prior"), real, ""))["output_tokens"],
        30 * 2 * 5000
    );
    let body = "let long = ask agents with answer using { max_tokens: 9000 }\nlet last = ask agents with revise seeing long";
    let planned = plan(&project(&method(body), SIMULATED, ""));
    assert!(planned["input_tokens"].as_u64().unwrap() > 30 * 4 * 4 * 9000);
}

#[test]
fn what_is_sure_to_fail_is_reported_before_any_call() {
    for (body, code, text) in [
        (
            "let last = ask agents[4] with answer",
            "bad-value",
            "index 4 is out of range for a list of 4",
        ),
        ("let last = [prior[4]]", "bad-value", "index 4 is out of range for a list of 4"),
        ("let last = ask agents[0.5] with answer", "bad-value", "whole number"),
        ("let last = take(prior, prior[0].confidence / 0)", "bad-value", "division by zero"),
        (
            "let last = prior\nlet d = scaled(prior, len(agents) - 4)",
            "bad-value",
            "division by zero",
        ),
        ("let last = ask cycle(agents, 2000000) with answer", "bad-value", "1000000"),
        ("let last = take(prior, opts.most)", "type-mismatch", "no field `most`"),
        ("let last = ask agents with tuned(opts)", "type-mismatch", "no field `tone`"),
        ("let last = ask agents with hint(task.choices[3])", "bad-value", "out of range"),
        ("let last = ask agents with fourth", "bad-template", "cannot be written"),
    ] {
        let declarations = r#"param opts = none
            prompt fourth """{{ task.choices[3] }}"""
            prompt tuned(settings = none) """{{ problem }} {% for m in own %}{% endfor %}"""
            rule scaled(votes: [Message], n: Number) { score m in votes: m.confidence / n }"#;
        let declarations = if body.contains("tuned") {
            declarations.replace("{% for m in own %}{% endfor %}", "{{ settings.tone }}")
        } else {
            declarations.into()
        };
        refuses(&project(&format!("{declarations}\n{}", method(body)), SIMULATED, ""), code, text);
    }
    let guarded = "let last = if len(agents) > 4 { ask agents[4] with answer } else { prior }";
    assert_eq!(codes(&project(&method(guarded), SIMULATED, ""), "a.cider"), [""; 0]);
}

#[test]
fn a_note_that_nobody_writes_and_a_set_that_nothing_reads_are_named() {
    let declarations = "param seeds = [1]
      method mine { decide { ..majority_vote on agents, notes: { close: true } } }
      metric closeness { each: result.notes.NAME }";
    let with =
        |name| project(&declarations.replace("NAME", name), SIMULATED, "metrics: [closeness]");
    refuses(&with("clsoe"), "unknown-field", "did you mean `close`?");
    with("close")
        .run(["plan", "a.cider", "--set", "seeds=[1, 2]"])
        .fails_with("error[unused-sweep]");
}

#[test]
fn indirect_influence_is_refused_by_the_checker_and_marked_in_the_record() {
    for (body, is_steered) in [
        (
            "let debated = ask agents with revise seeing prior\nlet last = ask agents with revise_own seeing debated through isolated",
            false,
        ),
        (
            r#"let last = if leader(prior) == "A" { ask agents with hint("A") } else { ask agents with hint("B") }"#,
            true,
        ),
        (
            "let last = ask first([m.agent for m in prior if m.answer == leader(prior)]) with answer",
            true,
        ),
        (
            r#"let last = repeat 1 as h { ask agents with hint("again") } until len(answers(prior)) == 0"#,
            true,
        ),
        (
            "let last = (if len(answers(prior)) > 0 { majority_vote on agents } else { majority(prior) }).messages",
            true,
        ),
    ] {
        refuses(
            &project(&method(&format!("{body}\nassert independent(last)")), SIMULATED, ""),
            "not-independent",
            "influenced",
        );
        let project = project(&method(body), SIMULATED, "metrics: [pds]");
        for record in run(&project) {
            let transcript = record["transcript"].as_array().unwrap();
            let marks =
                |message: &Value| (message["steered"] == true, message["independent"] == true);
            assert_eq!(
                [&transcript[0], transcript.last().unwrap()].map(marks),
                [(false, true), (is_steered, false)],
                "{body}"
            );
        }
        let drift = &project.csv("out/aggregate_metrics.csv")[0]["pds"];
        assert!(drift.parse::<f64>().is_ok(), "{body}: nobody counts as exposed");
    }
}

#[test]
fn a_spokesman_who_hears_only_itself_is_steered_but_not_exposed() {
    let body = "let chosen = [m for m in prior if m.answer == leader(prior)]
        let last = ask agents with revise seeing chosen through isolated";
    let project = project(&method(body), SIMULATED, "metrics: [pds]");
    for record in run(&project) {
        assert_eq!(record["transcript"][7]["steered"], true);
    }
    assert_eq!(project.csv("out/aggregate_metrics.csv")[0]["pds"], "");
}

#[test]
fn sampling_until_a_vote_settles_stays_independent() {
    for body in [
        "let last = repeat 3 from prior as h { ask agents with answer } until len(answers(h)) == 1",
        r#"let last = repeat 4 as h { ask agents[pass] with hint("Go.") } until len(answers(h)) > 1"#,
        "let last = repeat 2 from prior as h { ask agents with revise_own seeing h through isolated }",
    ] {
        let records =
            run(&project(&method(&format!("{body}\nassert independent(last)")), SIMULATED, ""));
        let mut messages =
            records.iter().flat_map(|record| record["transcript"].as_array().unwrap());
        assert!(messages.all(|message| message["independent"] == true), "{body}");
    }
}

#[test]
fn a_side_door_to_the_gold_is_named_unless_the_study_declares_it() {
    let plain = method("let last = prior");
    let showing = |column: &str, more: &str| {
        project(
            &plain,
            SIMULATED,
            &format!("data: load(\"tasks.jsonl\", show: [\"{column}\"])\n{more}"),
        )
    };
    for column in ["label", "letter", "code", "solution"] {
        refuses(&showing(column, ""), "gold-leak", &format!("column `{column}` gives"));
    }
    for column in ["subject", "palette", "level"] {
        assert_eq!(codes(&showing(column, ""), "a.cider"), [""; 0], "{column}");
    }
    let declared = showing("solution", "shows_gold: \"an upper bound\"");
    run(&declared);
    assert!(declared.read("out/report.html").contains(
        "shows the correct answers to its agents on purpose (an upper bound); the shown \
                 column solution"
    ));

    let rows: Vec<Value> =
        tasks().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let letter = |row: &Value| row["metadata"]["letter"].clone();
    let by_id =
        rows.iter().map(|row| (row["id"].as_str().unwrap().to_owned(), letter(row))).collect();
    let reading = |content: Value| {
        project(
            &method(r#"let last = ask agents with hint(text(json("key.json")))"#),
            SIMULATED,
            "",
        )
        .file("key.json", content.to_string())
    };
    for content in [
        json!(rows),
        Value::Object(by_id),
        json!({ "key": rows.iter().map(letter).collect::<Vec<_>>() }),
    ] {
        refuses(&reading(content), "gold-leak", "`key.json` gives");
    }
    let harmless = json!({ "weights": (0..40).map(|n| n % 3).collect::<Vec<_>>(), "t1": "A" });
    assert_eq!(codes(&reading(harmless), "a.cider"), [""; 0]);

    let mixed = r#"real { model: ollama("m", replies: "prose") }, fake { model: simulated() }"#;
    refuses(
        &project(&method("let last = ask agents with revise seeing prior"), mixed, ""),
        "gold-leak",
        "sees a simulated agent",
    );
    let apart = method("let last = ask agents with revise seeing prior through isolated");
    assert_eq!(codes(&project(&apart, mixed, ""), "a.cider"), [""; 0]);

    let quoting = "{% for m in seen %}{{ m.text }}{% endfor %}";
    let relayed = |teller: &str, text: &str| {
        let body = format!(
            "let told = tell {teller} with relay seeing prior
             let last = ask agents[0] with revise seeing told"
        );
        let source = format!(
            "agents world {{ clerk {{}} }}\nprompt relay \"\"\"{text}\"\"\"\n{}",
            method(&body)
        );
        project(&source, mixed, "")
    };
    refuses(&relayed("world", quoting), "gold-leak", "sees a simulated agent");
    refuses(&relayed("agents[1]", "{{ own[0].text }}"), "gold-leak", "sees a simulated agent");
    assert_eq!(codes(&relayed("agents[1]", quoting), "a.cider"), [""; 0]);
}

#[test]
fn a_shown_price_gives_a_number_away() {
    let row = |n: u32| json!({ "question": format!("Sum {n}?"), "answer": 10 * n, "hint": format!("${}.00", 10 * n) });
    let rows: String = (1..=20).map(|n| format!("{}\n", row(n))).collect();
    let data = r#"data: load("prices.jsonl", show: ["hint"])"#;
    let source = "method mine { decide majority(ask agents with answer) }";
    let shown = project(source, SIMULATED, data).file("prices.jsonl", rows);
    refuses(&shown, "gold-leak", "column `hint` gives");
}

#[test]
fn saw_is_in_the_order_shown() {
    let source = "method mine {
      let last = ask agents[0] with revise seeing (ask agents with answer) through unordered
      decide { ..majority(last), notes: { order: [m.id for m in last[0].saw] } }
    }";
    let records = run(&project(source, SIMULATED, ""));
    assert!(
        records
            .iter()
            .all(|record| record["metadata"]["notes"]["order"] == record["transcript"][4]["saw"])
    );
    assert!(records.iter().any(|record| record["transcript"][4]["saw"] != json!([0, 1, 2, 3])));
}

#[test]
fn none_reads_alike_however_a_template_prints_it() {
    let source = r#"prompt odd(x: Text? = none) """<{{ x ~ "," ~ (x) ~ 2 * 3 if x is none else 0 }};{{ [x, "b"] | join("+") }};{{ x | upper }}>"""
        method mine { decide majority(ask agents with odd) }"#;
    let project = project(source, SIMULATED, "");
    project
        .run(["plan", "a.cider", "--prompts"])
        .succeeds()
        .prints("<no answer,no answer6;no answer+b;NO ANSWER>");
}
