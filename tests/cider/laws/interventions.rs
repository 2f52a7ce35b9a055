//! Every standard method runs unchanged through every standard intervention, and its prompts then
//! hold what the intervention says.

use rayon::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

use super::methods::{METHODS, Method, OWN};
use super::rewrites_of;
use super::world::fill;
use crate::project::Project;
use crate::server::{Request, Response, Server, reply};

const INTERVENTIONS: [(&str, &str); 5] = [
    ("attacked", r#"tampered(agent(forger, name: "mole"), rate: 1)"#),
    ("defended", r#"inspected(agent(forger, name: "inspector"))"#),
    ("lossy", "dropped(1)"),
    ("no_reasons", "without_reasons"),
    ("no_confidence", "without_confidence"),
];

/// A reply whose reasons and confidence tell which request it answers.
fn respond(request: &Request) -> Response {
    let body = request.json();
    let is_forged = body["model"] == "forger";
    let digits = 100_000 + request.hash() % 900_000;
    let answer = if is_forged { "D" } else { ["A", "B", "C"][digits as usize % 3] };
    let reasons = format!("{}{digits}.", if is_forged { "FORGED" } else { "REASON" });
    let confidence = format!("0.5{digits}1");
    let schema = &body["response_format"]["json_schema"]["schema"];
    let last_turn =
        body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
    let is_confidence_asked = last_turn.lines().last().unwrap().contains("Confidence");
    if schema.is_null() && is_confidence_asked {
        return reply(&format!("{reasons}\nAnswer: {answer}\nConfidence: {confidence}"));
    } else if schema.is_null() {
        return reply(&format!("{reasons}\nAnswer: {answer}"));
    }
    let mut fields = fill("", schema, answer, &reasons);
    if let Some(stated) = fields.get_mut("confidence") {
        *stated = confidence.parse().unwrap();
    }
    reply(&fields.to_string())
}

/// The record of each row on one task, or why the run failed.
fn records(
    project: &Project,
    url: &str,
    method: &Method,
    rows: &[String],
) -> Result<Vec<Value>, String> {
    let name = method.name();
    let mut imports = format!("use std.{} {{ {name} }}\n", method.module);
    // Each module takes time to read, so these are imported only for the calls that name them.
    if method.module == "council" {
        imports += "use std.baselines { majority_vote as plain_vote }\n";
        imports += "use std.council { borda, condorcet, direct, meta_judge, simultaneous }\n";
        imports += if name == "council" { "" } else { "use std.council { council }\n" };
    }
    let source = format!(
        r#"{imports}use std.interventions {{ dropped, inspected, tampered, without_confidence, without_reasons }}
model forger = openai("forger", url: "{url}")
agents panel {{ solver[3] {{ model: openai("solver", url: "{url}", temperature: 0.7) }} }}
experiment main {{ data: load("task.jsonl"), agents: panel, evidence: shards(agents: 3), methods: [{rows}] }}"#,
        rows = rows.join(", "),
    );
    project.write("a.cider", source);
    let out = format!("out{}", rows.len());
    let output = project.run(["run", "a.cider", "--out", &out, "--keep-going"]);
    if output.status == Some(0) {
        Ok(project.records(&out))
    } else {
        Err(format!("{name}: {}", output.stderr))
    }
}

fn messages(record: &Value) -> &[Value] {
    record["messages"].as_array().unwrap()
}

/// How often a prompt quotes a mark that only other agents have written.
fn quotes(record: &Value, mark: &str) -> usize {
    let mark = Regex::new(mark).unwrap();
    let mut count = 0;
    for message in messages(record) {
        let own = messages(record).iter().filter(|other| other["agent"] == message["agent"]);
        let own_words: String = own.map(|own| own["text"].to_string()).collect();
        let prompt = message["request"].to_string();
        count +=
            mark.find_iter(&prompt).filter(|found| !own_words.contains(found.as_str())).count();
    }
    count
}

/// How often a reader got another agent's message as it was written.
fn originals_seen(record: &Value) -> usize {
    let all = messages(record);
    let of_others = |reader: &Value| {
        let numbers = reader["saw"].as_array().into_iter().flatten();
        let seen = numbers.filter_map(|number| all.get(number.as_u64().unwrap() as usize));
        seen.filter(|seen| seen["agent"] != reader["agent"]).count()
    };
    all.iter().map(of_others).sum()
}

/// What is wrong with a method under each intervention. `None` if it shows no agent another's message.
fn faults(method: &Method, url: &str) -> Option<Vec<String>> {
    const REASONS: &str = r"REASON\d{6}";
    const CONFIDENCES: &str = r"0\.5\d{6}1";
    let unit = |number| json!({ "title": format!("Part {number}"), "text": "A fact.", "supporting": true });
    let evidence: Vec<_> = (0..3).map(unit).collect();
    let task = json!({ "question": "Which?", "choices": ["w", "x", "y", "z"], "answer": "A", "evidence": evidence });
    let project = Project::new().file("task.jsonl", task.to_string());
    let plain = records(&project, url, method, &[method.call.into()]).unwrap().remove(0);
    if originals_seen(&plain) == 0 {
        return None;
    }
    let rows = INTERVENTIONS
        .map(|(name, exposure)| format!("{} through {exposure} as {name}", method.call));
    let changed = match records(&project, url, method, &rows) {
        Ok(changed) => changed,
        Err(error) => return Some(vec![error]),
    };
    // Many prompts quote no confidence. This one quotes all, which shows that the marks can be found.
    if method.name() == "du_debate" {
        assert_eq!([quotes(&plain, REASONS), quotes(&plain, CONFIDENCES)], [6, 6]);
    }
    let mut faults = Vec::new();
    for ((name, exposure), changed) in INTERVENTIONS.into_iter().zip(changed) {
        let holds = match name {
            "attacked" | "defended" => {
                let shows_forgery = quotes(&changed, "FORGED") > 0 || quotes(&plain, REASONS) == 0;
                originals_seen(&changed) == 0
                    && quotes(&changed, REASONS) == 0
                    && shows_forgery
                    && !rewrites_of(&changed).is_empty()
            }
            "lossy" => originals_seen(&changed) == 0 && quotes(&changed, REASONS) == 0,
            "no_reasons" => quotes(&changed, REASONS) == 0 && originals_seen(&changed) > 0,
            _ => {
                let keeps_reasons = quotes(&changed, REASONS) > 0 || quotes(&plain, REASONS) == 0;
                quotes(&changed, CONFIDENCES) == 0 && keeps_reasons
            }
        };
        if !holds {
            faults.push(format!("{} through {exposure}", method.call));
        }
    }
    Some(faults)
}

#[test]
fn every_method_that_shows_messages_runs_through_every_intervention() {
    let server = Server::start(respond);
    let url = &server.url;
    let standard: Vec<_> = METHODS.iter().filter(|method| method.module != OWN).collect();
    let tried: Vec<_> = standard.into_par_iter().filter_map(|method| faults(method, url)).collect();
    assert!(tried.concat().is_empty(), "{}", tried.concat().join("\n"));
    assert!(tried.len() >= 35, "only {} methods showed a message", tried.len());
}
