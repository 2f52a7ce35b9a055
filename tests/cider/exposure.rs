//! The exposure matrix against what was really sent. Each reply carries a marker of its request,
//! so a prompt shows which replies it quotes.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use regex::Regex;
use serde_json::Value;

use crate::project::{Project, shared};
use crate::server::{Server, debate, tasks};

/// A method with a topology, a budget and a manner of asking drawn at random.
fn method() -> impl Strategy<Value = String> {
    let pick = |options: &'static [&'static str]| prop::sample::select(options);
    let fields = (
        pick(&[
            "",
            "topology: ring",
            "topology: dynamic_star",
            "where: (reader.index + message.id) % 3 != 0",
        ]),
        pick(&[
            "",
            "prefer: message.confidence",
            "prefer: -len([m for m in admitted if m.answer == message.answer])",
        ]),
        pick(&["", "chance: 0.3", "chance: 0.8"]),
        pick(&["", "max_messages: 0", "max_messages: 1", "max_messages: 3"]),
        pick(&["", "max_tokens: 30", "max_tokens: 70"]),
        pick(&["", "shuffled: true"]),
    );
    let manner = (
        pick(&["history", "latest(history)"]),
        pick(&["revise", "revise_blind"]),
        pick(&["", "in turn"]),
    );
    (fields, manner, 1..4).prop_map(|(fields, (offered, prompt, order), rounds)| {
        let fields = <[_; 6]>::from(fields).join("\n");
        format!(
            "exposure budget_N {{ {fields} }}
method method_N {{
  let all = repeat {rounds} from (ask agents with answer) as history {{
    ask agents with {prompt} seeing {offered} through budget_N {order}
  }}
  decide majority(latest(all))
}}\n"
        )
    })
}

/// Twelve such methods, run on two tasks. Gives the records, and the calls that `plan` allowed.
fn run_generated(url: &str) -> (Vec<Value>, usize) {
    let mut runner = TestRunner::deterministic();
    let mut generate = |n: usize| {
        method().new_tree(&mut runner).unwrap().current().replace("_N", &format!("_{n}"))
    };
    let methods: String = (0..12).map(&mut generate).collect();
    let names: Vec<_> = (0..12).map(|n| format!("method_{n}")).collect();
    let source = debate(&format!(r#"openai("m", url: "{url}/v1", temperature: 1)"#), "")
        .replace("solver[3]", "solver[4]")
        .replace("majority_vote, debate", &names.join(", "))
        + "use std.prompts { revise_blind }\nuse std.topologies { ring, dynamic_star }\n"
        + &methods;
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(2));
    let plan = project.run(["plan", "a.cider", "--format", "json"]).succeeds().json();
    project.run(["run", "a.cider"]).succeeds();
    (project.jsonl("runs/main/predictions.jsonl"), plan["max_calls"].as_u64().unwrap() as usize)
}

/// `sent` is the body of each request, by its marker.
fn assert_recorded_as_sent(records: &[Value], sent: &HashMap<String, String>) {
    let (marker, mut exposures) = (Regex::new("MK[0-9a-f]{16}").unwrap(), 0);
    for record in records {
        let texts =
            record["transcript"].as_array().unwrap().iter().map(|it| it["text"].as_str().unwrap());
        let markers: Vec<_> = texts.map(|text| marker.find(text).unwrap().as_str()).collect();
        for (reader, own) in markers.iter().enumerate() {
            let given = (0..markers.len()).filter(|it| record["exposure_matrix"][it][reader] == 1);
            let recorded: BTreeSet<_> = given.map(|source| markers[source]).collect();
            let quoted: BTreeSet<_> = marker.find_iter(&sent[*own]).map(|it| it.as_str()).collect();
            assert_eq!(recorded, quoted, "message {reader} of {}", record["method"]);
            exposures += quoted.len();
        }
    }
    assert!(exposures > 200, "only {exposures} exposures were checked");
}

#[test]
fn the_matrix_is_what_was_sent_for_any_topology_and_budget() {
    let server = Server::answering();
    let (records, bound) = run_generated(&server.url);
    let sent = server.requests().into_iter().map(|it| (format!("MK{:016x}", it.hash()), it.body));
    assert_recorded_as_sent(&records, &sent.collect());
    assert!(server.count() <= bound);
}

/// The reference mock, which also drops connections.
struct Mock(Child, String);

impl Mock {
    fn start(arguments: &[&str]) -> Self {
        let mut command = Command::new("python3");
        command.arg(shared("tools/mock_llm.py")).args(["--port", "0"]).args(arguments);
        let (mut child, mut url) = (command.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self(child, url.trim().into())
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_same_holds_on_the_reference_mock_and_when_a_fifth_of_its_requests_fail() {
    let folder = Project::new();
    let mock = Mock::start(&["--log", folder.path("log").to_str().unwrap()]);
    let (records, bound) = run_generated(&mock.1);
    let log = folder.jsonl("log");
    let sent =
        log.iter().map(|it| (it["marker"].as_str().unwrap().into(), it["request"].to_string()));
    assert_recorded_as_sent(&records, &sent.collect());
    assert!(log.len() <= bound);
    assert_eq!(run_generated(&Mock::start(&["--fail-rate", "0.2"]).1).0, records);
}
