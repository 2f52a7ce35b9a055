//! The protocols of `std.evidence`, and what their prompts can hold.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::project::{Project, shared};
use crate::scene::{Record, assert_near, json_lines, line, reply};
use crate::server::{self, Request, Server};

const IMPORTS: &str = "use std.evidence {
  local, single_local, centralized, full_sharing, summary_exchange, gated, disagreement_gated, debate,
  relay, relay_top_k, relay_random, answer_f1, best_agent_f1, majority_f1, messages_sent, tokens_sent,
  coverage, utility
}";
const REFUSAL: &str = "Insufficient information";
/// Of 24, 25 and 23 characters.
const UNITS: [&str; 3] =
    ["Orla wrote Grey Harbour.", "Orla was born in Tessary.", "Tessary is on the Lune."];

/// Plays a method on a task with one unit for each of three readers. `turns` holds their replies.
fn play(method: &str, turns: &[&[String]], aggregator: &str) -> (Record, Project) {
    let evidence = UNITS.map(|text| json!({ "text": text, "supporting": true }));
    let task =
        json!({ "id": "q", "question": "Which?", "answer": "River Lune", "evidence": evidence });
    let mut script = vec![line("q", "aggregator", 0, &reply(aggregator, 0.9, ""))];
    for (turn, replies) in turns.iter().enumerate() {
        script.extend(replies.iter().enumerate().map(|(agent, text)| line("q", agent, turn, text)));
    }
    let source = format!(
        r#"{IMPORTS}
        agents readers {{ reader[*] {{ model: scripted("script.jsonl") }} }}
        experiment main {{
          data: load("task.jsonl"), agents: readers, methods: [{method}]
          metrics: [answer_f1, best_agent_f1, majority_f1, messages_sent, tokens_sent, coverage, utility]
        }}"#
    );
    let project = Project::new()
        .file("a.cider", source)
        .file("task.jsonl", task.to_string())
        .file("script.jsonl", json_lines(&script));
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    (Record(project.jsonl("out/predictions.jsonl").remove(0)), project)
}

fn say(answers: [&str; 3]) -> [String; 3] {
    answers.map(|answer| reply(answer, 0.9, "Some long reasons that are not to be counted."))
}

#[track_caller]
fn measures(project: &Project, expected: &[(&str, f64)]) {
    let row = project.csv("out/aggregate_metrics.csv").remove(0);
    for (metric, value) in expected {
        assert_near(&row[*metric].parse().unwrap(), *value);
    }
}

#[test]
fn refusals_have_no_vote_and_the_oracle_takes_the_best_agent() {
    let (record, project) = play("local", &[&say([REFUSAL, REFUSAL, "the Lune"])], "");
    record.calls(3);
    measures(
        &project,
        &[("answer_f1", 2.0 / 3.0), ("majority_f1", 2.0 / 3.0), ("tokens_sent", 0.0)],
    );
    let (_, project) =
        play("local", &[&say(["River Lune", "Grey Harbour", "the grey harbour"])], "");
    measures(&project, &[("best_agent_f1", 1.0), ("majority_f1", 0.0), ("answer_f1", 0.0)]);
    let wordy = "Insufficient information on the river";
    let (record, project) = play("local", &[&say([REFUSAL, wordy, REFUSAL])], "");
    record.decides(Value::Null, 0.0);
    measures(&project, &[("best_agent_f1", 0.0)]);
    play("local", &[&say(["40", "-40", "-40"])], "").0.decides("-40", 2.0 / 3.0);
}

#[test]
fn sharing_and_summaries_count_what_the_aggregator_reads() {
    let (record, project) = play("full_sharing", &[], "River Lune");
    assert_eq!(record.calls(1).given_to(3), [0, 1, 2]);
    let sent =
        [("messages_sent", 3.0), ("tokens_sent", 17.0), ("coverage", 1.0), ("utility", 0.9983)];
    measures(&project, &sent);
    let summaries = ["Orla wrote it.", "No.", ""].map(String::from);
    let (record, project) = play("summary_exchange", &[&summaries], REFUSAL);
    record.calls(4).decides(Value::Null, 0.0);
    measures(&project, &[("tokens_sent", 4.0), ("coverage", 1.0 / 3.0)]);
}

#[test]
fn a_gate_opens_only_on_doubt_or_disagreement() {
    let sure = say(["Lune", "Lune", "Tessary"]);
    let (record, project) = play("gated", &[&sure], "River Lune");
    record.calls(3);
    measures(&project, &[("messages_sent", 0.0)]);
    let one_unsure = [sure[0].clone(), reply("Lune", 0.59, ""), reply("Lune", 0.6, "")];
    let (record, project) = play("gated", &[&one_unsure], "River Lune");
    assert_eq!(record.each("text")[3], UNITS[1]);
    assert_eq!(record.calls(4).given_to(4), [0, 2, 3]);
    measures(&project, &[("answer_f1", 1.0), ("tokens_sent", 8.0)]);

    play("disagreement_gated", &[&say(["Lune", "the Lune", REFUSAL])], "").0.calls(3);
    let (record, _) = play("gated(gate: disagreement_gated)", &[&sure], "River Lune");
    assert_eq!(record.calls(4).given_to(6), [3, 4, 5]);
}

#[test]
fn a_debate_sends_each_bare_answer_to_each_other_reader() {
    let turns = [say(["Tessary town", "Orla", "Lune"]), say(["Lune", "Lune", "Orla"])];
    let (record, project) = play("debate", &[&turns[0], &turns[1]], "");
    assert_eq!(record.calls(6).given_to(3), [1, 2]);
    measures(&project, &[("messages_sent", 6.0), ("tokens_sent", 10.0), ("answer_f1", 2.0 / 3.0)]);
}

#[test]
fn a_relay_sends_the_facts_that_its_rule_picks() {
    let facts = [
        "The Rhine rises in Switzerland",
        "The Rhine rises in eastern Switzerland",
        "Bern is the federal city",
    ];
    let extracted = [&facts[..], &[], &[]].map(|facts| json!({ "facts": facts }).to_string());
    let rated = [[0.9, 1.0, 1.0], [0.8, 1.0, 1.0], [1.0, 1.0, 0.5]].map(|[r, u, c]| {
        [json!({ "relevance": r, "uniqueness": u, "criticality": c }).to_string()]
    });
    let sent = |method, calls, last: &[String]| {
        let record = play(method, &[&extracted, &rated[0], &rated[1], last], "x").0.calls(calls);
        // The facts stand after the three lists that they came from.
        record.given_to(calls + 2).iter().map(|message| message - 3).collect::<Vec<_>>()
    };
    assert_eq!(sent("relay_top_k(k: 2)", 7, &rated[2]), [0, 1]);
    assert_eq!(sent("relay(k: 2)", 7, &rated[2]), [0, 2]);
    assert_eq!(sent("relay(k: 1, uniqueness: 0, criticality: 0)", 7, &rated[2]), [2]);
    assert_eq!(sent("relay_random(k: 2)", 4, &rated[2]).len(), 2);
    // Unreadable ratings are 0.5 each: a product of 0.125, but a mean of 0.5.
    let unreadable = ["Hard to say.".to_owned()];
    assert_eq!(sent("relay(k: 2, penalty: 0.7)", 7, &unreadable), [0, 1]);
    assert_eq!(sent("relay(k: 2, penalty: 0.7, averaged: true)", 7, &unreadable), [0, 2]);
}

fn units_in(text: &str) -> BTreeSet<u64> {
    (0..7).filter(|unit| text.contains(&format!("UNIT{unit}"))).collect()
}

/// A reply that names its request, and repeats every unit that it was shown.
fn telltale(request: &Request) -> String {
    let facts: Vec<_> = units_in(&request.body).iter().map(|unit| format!("UNIT{unit}")).collect();
    let (answer, mark) = (facts.len() + request.number, format!("MK{:x}", request.hash()));
    json!({ "answer": answer, "confidence": 0.5, "rationale": mark, "facts": facts }).to_string()
}

#[test]
fn on_the_wire_a_prompt_holds_only_its_own_shard_and_what_it_was_sent() {
    // Units 0 to 2 are supporting, so agent i is dealt units i and i + 3.
    let evidence: Vec<_> = (0..7)
        .map(|unit| json!({ "title": "TITLE", "text": format!("UNIT{unit}."), "supporting": unit < 3 }))
        .collect();
    let task =
        json!({ "id": "3hop", "question": "Which?", "answer": "GOLD", "evidence": evidence });
    let rows = [
        "local",
        "single_local",
        "centralized",
        "full_sharing",
        "summary_exchange",
        "gated",
        "disagreement_gated",
        "debate(2)",
        "relay(k: 1)",
    ];
    for row in rows {
        let project = Project::new().file("task.jsonl", task.to_string());
        let mock = Server::start(|request| server::reply(&telltale(request)));
        let model = format!(r#"openai("m", url: "{}/v1")"#, mock.url);
        let source = format!(
            r#"{IMPORTS}
            agents readers {{ reader[*] {{ model: {model} }} }}
            experiment main {{
              data: load("task.jsonl"), agents: readers, evidence: shards(distractors: 1), methods: [{row}]
            }}"#
        );
        project.write("a.cider", source);
        project.run(["run", "a.cider", "--out", "out"]).succeeds();

        let record = Record(project.jsonl("out/predictions.jsonl").remove(0));
        let messages = record.0["transcript"].as_array().unwrap();
        assert_eq!(record.0["cost"]["calls"], mock.count(), "{row}");
        for call in mock.requests() {
            let at = messages.iter().position(|it| it["text"] == telltale(&call)).unwrap();
            let given: Vec<_> = record.given_to(at).into_iter().map(|it| &messages[it]).collect();
            // A rating is made without the shard, and of an answer only the answer is sent.
            let holder =
                messages[at]["agent_index"].as_u64().filter(|_| messages[at]["kind"] != "rating");
            let own = holder.into_iter().flat_map(|it| [it, it + 3]);
            let texts = given.iter().filter(|it| it["kind"] != "answer");
            let sent = texts.flat_map(|it| units_in(it["text"].as_str().unwrap()));
            let request = &call.body;
            assert_eq!(units_in(request), own.chain(sent).collect(), "{row}: {request}");
            let summaries = given.iter().filter(|it| it["kind"] == "summary").count();
            assert_eq!(request.matches("MK").count(), summaries, "{row}: {request}");
            for secret in ["GOLD", "3hop", "TITLE", "supporting"] {
                assert!(!request.contains(secret), "{row}: {request}");
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared and CIDER_TEST_OLLAMA"]
fn a_real_model_reads_musique_and_the_run_replays_from_the_cache() {
    let url = std::env::var("CIDER_TEST_OLLAMA").unwrap();
    let data = shared("datasets/musique/musique_ans_train_sample.jsonl");
    let source = format!(
        r#"{IMPORTS}
        model smol = ollama("smol", url: "{url}", max_tokens: 64, context: 4096, concurrency: 1, timeout: 600)
        agents readers {{ reader[*] {{ model: smol }} }}
        experiment main {{
          data: [load("{data}", hops: 2, limit: 2), load("{data}", hops: 3, limit: 1)]
          agents: readers
          methods: [local, centralized given shards(centralized: true), summary_exchange]
          analyses: [icg()]
        }}"#
    );
    let project = Project::new().file("a.cider", source);
    project.run(["run", "a.cider", "--out", "live"]).succeeds().says("20 calls made");
    let results = project.json("live/results.json");
    assert_eq!(results["simulated"], false);
    let tasks = results["settings"]["a1"]["instance_results"].as_array().unwrap();
    assert_eq!(tasks.iter().map(|it| it["icg"].clone()).collect::<Value>(), json!([1, 1, 2]));
    assert!(
        tasks.iter().flat_map(|it| it["agent_answers"].as_array().unwrap()).any(Value::is_string)
    );
    project.run(["run", "a.cider", "--out", "again", "--offline"]).succeeds();
    assert_eq!(project.json("again/results.json"), results);
}

#[test]
fn only_a_task_without_evidence_is_answered_from_memory() {
    let tasks = [
        json!({ "question": "Dealt?", "answer": "x", "evidence": [{ "text": "UNIT0", "supporting": true }] }),
        json!({ "question": "Bare?", "answer": "x" }),
    ];
    let mock = Server::answering();
    let source = format!(
        r#"{IMPORTS}
        agents readers {{ reader[*] {{ model: openai("m", url: "{}/v1") }} }}
        experiment main {{ data: load("t.jsonl"), agents: readers, evidence: shards(agents: 2), methods: [local] }}"#,
        mock.url
    );
    let project = Project::new().file("a.cider", source).file("t.jsonl", json_lines(&tasks));
    project.run(["run", "a.cider"]).succeeds();
    let bodies: Vec<_> = mock.requests().into_iter().map(|it| it.body).collect();
    assert_eq!(bodies.iter().filter(|it| it.contains("You were given none")).count(), 1);
    for body in bodies {
        assert_eq!(body.contains("Use only this evidence"), body.contains("Dealt?"), "{body}");
        assert_eq!(body.contains("There is no evidence"), body.contains("Bare?"), "{body}");
    }
}

#[test]
fn evidence_that_nobody_is_dealt_is_warned_of() {
    let tasks = std::fs::read(crate::project::repository("data/multihop.jsonl")).unwrap();
    for (deal, warns) in [("", true), ("evidence: shards(agents: 3)", false)] {
        let source = crate::server::debate("simulated()", deal);
        let project = Project::new().file("a.cider", source).file("tasks.jsonl", &tasks);
        let output = project.run(["check", "a.cider"]).succeeds();
        assert_eq!(output.stderr.contains("no agent is given any"), warns);
    }
}
