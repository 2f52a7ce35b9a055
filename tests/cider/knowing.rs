//! `carrying`, `knowing` and `random`, judged by what a server was really sent.

use serde_json::{Value, json};

use crate::check::codes;
use crate::project::Project;
use crate::server::{Server, reply, tasks};

const GAME: &str = r#"
model llm = openai("player", url: "URL", temperature: 0.7)
agents village { fisher[2] { model: llm } }

prompt harvest(stock: Number, plans: [Text] = []) -> { plan: Text, tonnes: Number(0, 100) } """
  Stock: {{ stock }}. Plans: {{ plans | join(" ") }}.
"""
"#;

/// Every player takes 30 tonnes.
fn play(method: &str, seeds: usize) -> (Server, Vec<Value>) {
    let server = Server::start(|request| {
        reply(&json!({ "plan": format!("PLAN{:x}", request.hash()), "tonnes": 30 }).to_string())
    });
    let source = format!(
        "{GAME}{method}\nexperiment main {{ seeds: range({seeds}), agents: village, methods: [game] }}"
    );
    let project = Project::new().file("a.cider", source.replace("URL", &server.url));
    project.run(["run", "a.cider", "--out", "run"]).succeeds();
    (server, project.records("run"))
}

fn of_each_message(record: &Value, field: &str) -> Value {
    record["messages"].as_array().unwrap().iter().map(|message| message[field].clone()).collect()
}

#[test]
fn a_commons_collapses_in_its_third_month_and_records_who_knew_what() {
    let (server, records) = play(
        "method game {
          let final = repeat 12 carrying { stock: 100, months: 0 } as lake {
            let bids = ask agents with harvest knowing { stock: lake.stock }
            let left = lake.stock - sum([m.reply.tonnes ?? 0 for m in bids])
            { stock: clamp(2 * left, 0, 100), months: lake.months + 1 }
          } until lake.stock < 5
          decide outcome(final)
        }",
        1,
    );
    let record = &records[0];
    assert_eq!(record["ending"]["decided"]["outcome"], json!({ "stock": 0, "months": 3 }));
    let stocks = [100, 100, 80, 80, 40, 40];
    assert_eq!(
        of_each_message(record, "knew"),
        json!(stocks.map(|stock| json!({ "stock": stock })))
    );
    for (request, stock) in server.requests().iter().zip(stocks) {
        assert!(request.body.contains(&format!("Stock: {stock}.")), "{}", request.body);
    }
    let sources = json!([null, null, [[0, 1]], [[0, 1]], [[0, 3]], [[0, 3]]]);
    assert_eq!(of_each_message(record, "knew_from"), sources);
    assert_eq!(
        of_each_message(record, "independent"),
        json!([true, true, false, false, false, false])
    );
}

#[test]
fn a_counter_and_a_readers_own_plans_come_from_nobody_else() {
    let (_, records) = play(
        r#"method game {
          let final = repeat 2 carrying { month: 0, taken: 0, bids: [] } as lake {
            let bids = ask agents with harvest knowing {
              stock: lake.month
              plans: [m.reply.plan ?? "" for m in lake.bids if m.agent == agent]
            }
            { month: lake.month + 1, taken: bids[0].reply.tonnes ?? 0, bids: lake.bids + bids }
          }
          decide outcome({ taken: final.taken })
        }"#,
        1,
    );
    let record = &records[0];
    assert_eq!(of_each_message(record, "knew_from"), json!([null, null, [[0, 0]], [[1, 1]]]));
    assert_eq!(of_each_message(record, "independent"), json!([true, true, true, true]));
    let own_plan = &record["messages"][1]["reading"]["fields"]["plan"];
    assert_eq!(record["messages"][3]["knew"], json!({ "stock": 1, "plans": [own_plan] }));
}

#[test]
fn a_value_keeps_its_sources_through_a_loop_and_into_another_method() {
    let (_, records) = play(
        "method turn(stock: Number) { decide outcome({ n: len(ask agents with harvest knowing { stock: stock }) }) }
        method game {
          let first = ask agents with harvest(100)
          let looped = [ask agents[0] with harvest knowing { stock: n } for n in [first[1].reply.tonnes ?? 0]]
          decide turn(first[0].reply.tonnes ?? 0) on agents[1]
        }",
        1,
    );
    assert_eq!(of_each_message(&records[0], "knew_from"), json!([null, null, [[1, 1]], [[0, 0]]]));
}

#[test]
fn random_follows_the_seed_and_the_key_alone() {
    let method = r#"method game { decide outcome({ rain: random("rain"), again: random("rain"), sun: random("sun") }) }"#;
    let (_, records) = play(method, 200);
    let draws = |name: &str| -> Vec<f64> {
        let draw = |record: &Value| record["ending"]["decided"]["outcome"][name].as_f64().unwrap();
        records.iter().map(draw).collect()
    };
    let rain = draws("rain");
    assert_eq!(rain, draws("again"));
    assert!(
        rain.iter().zip(draws("sun")).all(|(rain, sun)| *rain != sun && (0.0..1.0).contains(rain))
    );
    let wet = rain.iter().filter(|draw| **draw < 0.25).count();
    assert!((30..70).contains(&wet), "{wet}");
}

#[test]
fn a_list_on_the_line_after_an_ask_or_a_repeat_is_no_index() {
    let (_, records) = play(
        "method game {
          let counts = repeat 2 as counts {
            let bids = ask agents with harvest(100)
            [len(bids)]
          }
          let both = if true {
            let doubled = repeat 3 carrying 1 as n { 2 * n } until n > 3
            [doubled, repeat 2 as all { [pass] }[-1]]
          } else { [] }
          decide outcome({ counts: counts, both: both })
        }",
        1,
    );
    let outcome = &records[0]["ending"]["decided"]["outcome"];
    assert_eq!(*outcome, json!({ "counts": [2, 2], "both": [4, 1] }));
}

/// The codes of the errors when the second round knows `value`.
fn errors_of_knowing(value: &str, players: &str) -> Vec<String> {
    let source = format!(
        r#"use std.rules {{ leader, majority }}
        prompt vote -> {{ answer: "red" | "blue", say: Text, moves: ["up" | "down"] }} "Vote."
        prompt open "{{{{ problem }}}}"
        prompt again(news: Text?) "{{{{ news }}}}"
        fn said(m: Message) = m.reply.say ?? ""
        method game {{
          let votes = ask agents with vote
          let answers = ask agents with open
          let kept = repeat 3 carrying {{ a: "", b: "", c: "" }} as state {{ {{ a: state.b, b: state.c, c: said(votes[0]) }} }}
          decide majority(ask agents with again knowing {{ news: {value} }})
        }}
        agents table {{ {players} }}
        experiment main {{ data: load("tasks.jsonl"), agents: table, methods: [game] }}"#
    );
    codes(&Project::new().file("a.cider", source).file("tasks.jsonl", tasks(1)), "a.cider")
}

const TWO: &str = "player[2] { model: simulated() }";

#[test]
fn another_agents_words_are_refused_by_whatever_way_they_come() {
    let ways = [
        "votes[0].text",
        "said(votes[1])",
        "kept.a",
        "answers[0].answer",
        "leader(answers)",
        "text(votes[0].reply)",
        "first(words(votes[0].rationale))",
        "decision(votes[0].text, 1).answer",
        r#"join([s.text for m in votes for s in m.saw if s.agent == agent], "")"#,
        r#"join([s.reply.say ?? "" for m in votes for s in m.saw], "")"#,
        r#"join([m.text for m in votes if m.agent != agent], "")"#,
        r#"join([m.text for m in votes if m.agent == agent or m.valid], "")"#,
    ];
    for way in ways {
        assert_eq!(errors_of_knowing(way, TWO), ["unexposed-message"], "{way}");
    }
}

#[test]
fn numbers_alternatives_and_a_readers_own_words_pass() {
    let ways = [
        "votes[0].answer",
        "leader(votes)",
        r#"join(votes[1].reply.moves ?? [], " ")"#,
        "text(len(votes[0].text))",
        r#"if "red" in votes[0].text { "warm" } else { "cold" }"#,
        "votes[0].speaker",
        r#"join(flatten([s.reply.moves ?? [] for m in votes for s in m.saw]), "")"#,
        r#"join([said(m) for m in votes if m.agent == agent], "")"#,
    ];
    for way in ways {
        assert_eq!(errors_of_knowing(way, TWO), [""; 0], "{way}");
    }
    assert_eq!(errors_of_knowing("kept.a", "alone { model: simulated() }"), [""; 0]);
}

#[test]
fn a_state_that_nests_without_end_fails_its_task() {
    let source = r#"
        agents table { player { model: simulated() } }
        method game {
          let state = repeat 200_000 carrying task.info.start as state { [0, state, 0] }
          decide outcome({ size: len(state) })
        }
        experiment main { data: load("t.jsonl", show: ["start"]), agents: table, methods: [game] }"#;
    let task = json!({ "question": "Go.", "metadata": { "start": 7 } });
    let project = Project::new().file("a.cider", source).file("t.jsonl", task.to_string());
    let output = project.run(["run", "a.cider"]).says("the state may nest at most 1000 deep");
    assert!(!output.stderr.contains("overflow"), "{}", output.stderr);
}
