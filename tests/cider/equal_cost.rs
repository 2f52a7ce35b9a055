//! The vote of the same cost, in claims and in the analysis `equal_cost`.

use serde_json::json;

use crate::project::{Project, files_under};
use crate::server::{Server, debate, ok, reply, tasks};
use crate::statistics::number;

const RUN: [&str; 4] = ["run", "a.cider", "--out", "out"];
const MODEL: &str = r#"openai("m", url: "URL/v1")"#;
const HELPS: &str = "claims: { helps: debate > same_cost_vote(debate) on accuracy }";

fn with_model(model: &str, count: usize, more_fields: &str) -> Project {
    let source = debate(model, more_fields) + "use std.metrics { accuracy }";
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(count))
}

fn project(server: &Server, model: &str, count: usize, more_fields: &str) -> Project {
    with_model(&model.replace("URL", &server.url), count, more_fields)
}

#[test]
fn the_vote_is_planned_shared_stored_and_no_part_of_a_methods_cost() {
    let server = Server::answering();
    let plain = project(&server, MODEL, 4, "");
    plain.run(RUN).succeeds();
    let before = server.count();
    let project = project(&server, MODEL, 4, &format!("analyses: [equal_cost()], {HELPS}"));
    let plan = project.run(["plan", "a.cider", "--format", "json"]).succeeds().json();
    project.run(RUN).succeeds();
    // The debate costs six answers, of which the first three are the methods' own.
    assert_eq!(server.count() - before, before + 4 * 3);
    assert!(plan["max_calls"].as_u64().unwrap() >= 4 * 32);
    assert!(project.read("out/predictions.jsonl") == plain.read("out/predictions.jsonl"));
    let rows = project.csv("out/tables/equal_cost.csv");
    let sizes = rows.iter().map(|row| [number(row, "tokens"), number(row, "vote_size")]);
    assert_eq!(sizes.collect::<Vec<_>>(), [[45.0, 3.0], [90.0, 6.0]]);
    let claim = &project.csv("out/tables/claims.csv")[0];
    assert_eq!(number(claim, "difference"), number(&rows[1], "difference"));
    assert!(project.read("out/plots/equal_cost.svg").contains("majority vote"));
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds().prints("vote size");
}

#[test]
fn a_ceiling_that_is_too_low_gives_no_difference_and_no_verdict() {
    let server = Server::answering();
    let claim = HELPS.replace("(debate)", "(debate, samples: 4)");
    let project =
        project(&server, MODEL, 2, &format!("analyses: [equal_cost(samples: 4)], {claim}"));
    project.run(RUN).succeeds().says("`samples` is 4, which is too low: the vote needs 6 samples");
    let rows = project.csv("out/tables/equal_cost.csv");
    assert_eq!([&rows[0]["difference"], &rows[1]["difference"]], ["0.0", ""]);
    let claim = &project.csv("out/tables/claims.csv")[0];
    assert!(claim["verdict"] == "inconclusive" && claim["test"].contains("too low"), "{claim:?}");
}

#[test]
fn the_vote_follows_condorcet_and_a_wasteful_debate_falls_behind_it() {
    let fields = format!("analyses: [equal_cost()], {HELPS}");
    let project = with_model("simulated(accuracy: 0.7, conformity: 0)", 0, &fields);
    project.write("tasks.jsonl", tasks(1500).replace(r#","z""#, ""));
    project.run(RUN).succeeds();
    let curve = project.csv("out/tables/equal_cost_vote.csv");
    for (size, expected) in [(1, 0.7), (2, 0.7), (3, 0.784), (5, 0.837)] {
        assert!((number(&curve[size - 1], "accuracy") - expected).abs() < 0.035, "{size}");
    }
    let [vote, debate] = &project.csv("out/tables/equal_cost.csv")[..] else { panic!() };
    assert_eq!(number(vote, "difference"), 0.0);
    assert!(number(debate, "difference_high") < 0.0, "{debate:?}");
    assert_eq!(debate["frontier"], "no");
    assert_eq!(project.csv("out/tables/claims.csv")[0]["verdict"], "refuted");
}

#[test]
fn priced_models_are_matched_in_dollars_and_others_in_tokens() {
    // A revision reads 100 tokens where a first answer reads 10. Each writes 20.
    let server = Server::start(|request| {
        let input = if request.body.contains("Agent 2") { 100 } else { 10 };
        let usage = json!({ "prompt_tokens": input, "completion_tokens": 20 });
        let text = format!("Sample {}.\nAnswer: A", request.hash());
        ok(
            json!({ "choices": [{ "message": { "content": text }, "finish_reason": "stop" }], "usage": usage }),
        )
    });
    let size_with = |price: &str| {
        let model = format!(r#"openai("m", url: "URL/v1"{price})"#);
        let project = project(&server, &model, 2, HELPS);
        project.run(RUN).succeeds();
        let row_tokens = number(&project.csv("out/tables/leaderboard.csv")[1], "tokens");
        let vote = project.csv("out/tables/same_cost_vote.csv").remove(0);
        assert_eq!((&*vote["prompt"], number(&vote, "copies")), ("answer", 0.0));
        (number(&vote, "vote_size"), vote["cost_in"].clone(), row_tokens)
    };
    let (size, unit, tokens) = size_with("");
    assert_eq!((size, &*unit), (tokens / 30.0, "tokens"));
    assert_eq!(size_with(", price: { input: 0, output: 0 }").1, "tokens");
    let (size, unit, _) = size_with(", price: { input: 1, output: 5 }");
    let dollars = (tokens - 6.0 * 20.0) + 5.0 * 6.0 * 20.0;
    assert!((size - dollars / 110.0).abs() < 1e-9 && unit == "dollars", "{size}");
}

#[test]
fn a_row_on_a_dearer_model_that_is_no_better_is_off_the_frontier() {
    let server = Server::start(|_| reply("Answer: A"));
    let source = format!(
        r#"use std.baselines {{ single_agent }}
agents cheap {{ a {{ model: openai("m", url: "{0}/v1", price: {{ input: 1, output: 1 }}) }} }}
agents dear {{ b {{ model: openai("n", url: "{0}/v1", price: {{ input: 25, output: 25 }}) }} }}
experiment main {{
  data: load("tasks.jsonl"), agents: cheap, methods: [single_agent, single_agent on dear as large]
  analyses: [equal_cost()]
}}"#,
        server.url
    );
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(3));
    project.run(RUN).succeeds();
    let rows = project.csv("out/tables/equal_cost.csv");
    assert_eq!([&rows[0]["frontier"], &rows[1]["frontier"]], ["yes", "no"]);
}

/// Only the model `good` is right. It repeats itself, and the others do not.
fn mixed_panel(groups: &str, methods: &str) -> Project {
    let server = Server::start(|request| {
        let is_good = request.json()["model"] == "good";
        reply(&if is_good { "Answer: A".into() } else { format!("{}\nAnswer: B", request.hash()) })
    });
    let source = format!(
        r#"use std.baselines {{ private_first_debate, self_consistency }}
use std.prompts {{ answer }}
use std.rules {{ majority }}
model good = openai("good", url: "{0}/v1")
model bad = openai("bad", url: "{0}/v1")
agents panel {{ {groups} }}
method outside {{ decide majority(ask [agent(good, name: n) for n in ["x", "y"]] with answer) }}
experiment main {{
  data: load("tasks.jsonl"), agents: panel, methods: [{methods}], analyses: [equal_cost(), lift()]
}}"#,
        server.url
    );
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(12));
    project.run(RUN).succeeds();
    project
}

#[test]
fn the_order_of_a_panel_does_not_change_its_vote() {
    let curve =
        |groups| mixed_panel(groups, "private_first_debate").read("out/tables/equal_cost_vote.csv");
    assert_eq!(
        curve("a { model: good }, b { model: bad }"),
        curve("b { model: bad }, a { model: good }")
    );
}

#[test]
fn any_plain_vote_is_its_own_vote_and_has_no_lift() {
    let project =
        mixed_panel("a { model: good }, b { model: bad }", "self_consistency(5), outside");
    let rows = project.csv("out/tables/equal_cost.csv");
    let figures = rows.iter().map(|row| [number(row, "difference"), number(row, "copies")]);
    assert_eq!(figures.collect::<Vec<_>>(), [[0.0, 0.4], [0.0, 0.5]]);
    assert_eq!(number(&project.csv("out/tables/lift.csv")[0], "lift"), 0.0);
}

#[test]
fn an_unreadable_grade_of_a_vote_is_asked_for_again_in_any_directory() {
    let server = Server::start(|request| match request.body.contains("references") {
        true if request.number < 12 => reply("Hard to say."),
        true => reply("true"),
        false => request.answer(),
    });
    let project = project(&server, MODEL, 1, &format!("{HELPS}, grader: judge(llm, always: true)"));
    let statuses: Vec<_> = (0..12)
        .map(|run| project.run(["run", "a.cider", "--out", &run.to_string()]).status)
        .take_while(|status| *status == Some(3))
        .collect();
    assert!((1..12).contains(&statuses.len()), "{statuses:?}");
}

#[test]
fn merged_shards_give_the_verdict_of_one_run() {
    let server = Server::answering();
    let project = project(&server, MODEL, 6, &HELPS.replace("(debate)", "(debate, samples: 8)"));
    project.run(RUN).succeeds();
    for shard in ["0", "1"] {
        project
            .run(["run", "a.cider", "--shard", &format!("{shard}/2"), "--out", shard])
            .succeeds();
    }
    project.run(["merge", "0", "1", "--out", "merged"]).succeeds();
    assert!(
        files_under(&project.path("merged/tables")) == files_under(&project.path("out/tables"))
    );
}

#[test]
fn a_run_stops_once_the_vote_is_seen_to_win_and_verifies() {
    let fields = format!("{HELPS}, stop: \"settled\"");
    let project = with_model("simulated(accuracy: 0.6, conformity: 0)", 3000, &fields);
    project.run(RUN).succeeds().prints("Stopped early");
    assert_eq!(project.csv("out/tables/claims.csv")[0]["verdict"], "refuted");
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds();
}

#[test]
fn a_vote_that_would_be_unfair_is_refused() {
    for (model, fields, why) in [
        ("simulated()", "analyses: [equal_cost(samples: 5000)]", "from 1 to 1024"),
        ("simulated()", "analyses: [equal_cost(), equal_cost(samples: 2)]", "listed twice"),
        ("simulated()", r#"analyses: [equal_cost()], inject: "early""#, "but not to the vote"),
        (r#"ollama("m", temperature: 0)"#, "analyses: [equal_cost()]", "at temperature 0"),
        (r#"openai("m", extra: { temperature: 0 })"#, HELPS, "at temperature 0"),
    ] {
        with_model(model, 2, fields).run(["check", "a.cider"]).fails_with(why);
    }
}
