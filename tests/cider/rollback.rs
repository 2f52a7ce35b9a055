//! Injected faults, and `cider attribute rollback`.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::project::{Output, Project, repository};
use crate::server::{Request, Response, Server, refusal, reply, tasks};

fn cider(project: &Project, line: &str) -> Output {
    project.run(line.split(' '))
}

/// The shipped pipeline of nine agents, as `f.cider`, on tasks whose answer is A.
fn pipeline(model: &str, count: usize) -> Project {
    let source = fs::read_to_string(repository("experiments/faults.cider")).unwrap();
    let source = source
        .replace("simulated(accuracy: 0.8, conformity: 0.9)", model)
        .replace("../data/sample.jsonl", "tasks.jsonl")
        .replace("[1, 2, 3, 4]", "[1]")
        .replace("param position", "param position: Text?");
    Project::new().file("f.cider", source).file("tasks.jsonl", tasks(count))
}

fn served(server: &Server) -> String {
    format!(r#"openai("m", url: "{}/v1", retries: 0)"#, server.url)
}

/// Errs when told to, repeats a wrong answer that it is shown, and names its request.
fn follower(request: &Request) -> Response {
    let errs = request.body.contains("on purpose") || request.body.contains("answered B");
    let (answer, rationale) = (if errs { "B" } else { "A" }, format!("MK{:016x}", request.hash()));
    reply(&json!({ "answer": answer, "confidence": 0.8, "rationale": rationale }).to_string())
}

fn transcript(record: &Value) -> &[Value] {
    record["transcript"].as_array().unwrap()
}

fn injected_step(record: &Value) -> usize {
    record["metadata"]["injection"]["step"].as_u64().unwrap() as usize
}

#[test]
fn a_fault_falls_in_its_third_and_changes_nothing_before_it() {
    let project = pipeline("simulated(accuracy: 0.8, conformity: 0.9)", 80);
    let run = |position: &str| {
        cider(&project, &format!("run f.cider --set position={position} --out {position}"))
            .succeeds();
        project.jsonl(&format!("{position}/predictions.jsonl"))
    };
    let clean = run("none");
    assert!(clean[0]["metadata"].get("injection").is_none());
    for (position, steps) in [("uniform", 0..9), ("early", 0..3), ("middle", 3..6), ("late", 6..9)]
    {
        let records = run(position);
        assert_eq!(records.iter().map(injected_step).collect::<BTreeSet<_>>(), steps.collect());
        for (record, clean) in records.iter().zip(&clean) {
            let (step, injection) = (injected_step(record), &record["metadata"]["injection"]);
            assert_eq!(transcript(record)[..step], transcript(clean)[..step]);
            assert!(["B", "C"].contains(&transcript(record)[step]["answer"].as_str().unwrap()));
            assert_eq!(record["exposure_matrix"], clean["exposure_matrix"]);
            assert_eq!(injection["correct_without"], clean["correct"]);
            assert_eq!(injection["position"], position);
        }
    }
    cider(&project, "run f.cider --set position=late --out early")
        .fails_with("different experiment");
    cider(&project, "run f.cider --set position=midle").fails_with("did you mean `middle`?");
    cider(&project, "report late").succeeds().prints("wrong on purpose");
    cider(&project, "run f.cider --set position=late --shard 1/2 --out odd").succeeds();
    let odd: Vec<_> =
        project.jsonl("late/predictions.jsonl").into_iter().skip(1).step_by(2).collect();
    assert_eq!(project.jsonl("odd/predictions.jsonl"), odd);
}

#[test]
fn a_fault_falls_within_a_run_whose_length_depends_on_replies() {
    let source = "use std.baselines { adaptive_stability_detection, single_agent }\n\
        agents panel { solver[3] { model: simulated() } }\n\
        experiment main {\n data: load(\"tasks.jsonl\")\n agents: panel\n inject: \"late\"\n\
        methods: [adaptive_stability_detection, single_agent]\n}";
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(30));
    cider(&project, "run a.cider").succeeds();
    for record in project.jsonl("runs/main/predictions.jsonl") {
        assert_ne!(transcript(&record)[injected_step(&record)]["answer"], "A");
    }
    project.write("a.cider", source.replace("inject:", "analyses: [counterfactual()], inject:"));
    cider(&project, "run a.cider").fails_with("run them as two experiments");
}

#[test]
fn a_real_agent_writes_its_own_fault_and_the_record_stays_true() {
    let server = Server::start(follower);
    let project = pipeline(&served(&server), 4);
    let planned =
        cider(&project, "plan f.cider --format json").json()["max_calls"].as_u64().unwrap();
    cider(&project, "run f.cider").succeeds();
    assert!(server.count() > 4 * 9 && server.count() <= planned as usize);
    let (records, requests) = (project.jsonl("runs/faults/predictions.jsonl"), server.requests());
    for record in &records {
        assert_eq!(
            (&record["correct"], &record["metadata"]["injection"]["by_model"]),
            (&json!(false), &json!(true))
        );
        let marks: Vec<_> =
            transcript(record).iter().map(|it| it["rationale"].as_str().unwrap()).collect();
        for (reader, mark) in marks.iter().enumerate() {
            let sent =
                &requests.iter().find(|it| format!("MK{:016x}", it.hash()) == *mark).unwrap().body;
            assert_eq!(sent.contains("on purpose"), reader == injected_step(record));
            let recorded = |given: &usize| record["exposure_matrix"][given][reader] == 1;
            let given: Vec<_> = (0..9).filter(recorded).collect();
            assert_eq!(given, (0..9).filter(|it| sent.contains(marks[*it])).collect::<Vec<_>>());
            assert_eq!(sent.matches("MK").count(), given.len());
        }
    }
    fs::remove_dir_all(project.path(".cider-cache")).unwrap();
    cider(&project, "explain runs/faults --task q0 --method pipeline")
        .succeeds()
        .prints("Make one subtle error on purpose")
        .prints(&format!("Injected: #{}", injected_step(&records[0])));
    cider(&project, "report runs/faults").succeeds();
    assert_eq!(server.count(), requests.len());
}

#[test]
fn an_agent_that_will_not_err_keeps_its_wording_and_confidence() {
    let ordinary = r#"{"answer": "A", "confidence": 0.62, "rationale": "All points to A."}"#;
    let server = Server::start(move |_| reply(ordinary));
    let project = pipeline(&served(&server), 1);
    cider(&project, "run f.cider").succeeds();
    let record = &project.jsonl("runs/faults/predictions.jsonl")[0];
    assert_eq!(record["metadata"]["injection"]["by_model"], false);
    let wrong = &transcript(record)[injected_step(record)];
    let answer = wrong["answer"].as_str().unwrap();
    assert_ne!(answer, "A");
    assert_eq!(wrong["rationale"], format!("All points to {answer}."));
    assert_eq!(wrong["confidence"], 0.62);
}

#[test]
fn an_altered_reply_keeps_its_form_and_its_other_fields() {
    let cases = [
        (
            "",
            "A capital is a seat, so the answer is A.",
            "A capital is a seat, so the answer is #.",
        ),
        (
            "-> { answer: Answer, steps: [Text], effort: Number, sure: Bool }",
            r#"{"answer":"A","steps":["one","so A"],"effort":7,"sure":true}"#,
            r##"{"answer":"#","steps":["one","so #"],"effort":7,"sure":true}"##,
        ),
        (
            "-> { facts: [Text] }",
            r#"{"facts":["x","y"]}"#,
            r#"{"facts":["This is not so: x","y"]}"#,
        ),
        ("-> { rating: Number }", r#"{"rating":0.9}"#, r#"{"rating":0.4}"#),
        ("-> Text", "Look at A first.", "Look at # first.\nAnswer: #\nConfidence: 0.5"),
    ];
    for (shape, ordinary, expected) in cases {
        let server = Server::start(move |request| match request.body.contains("on purpose") {
            true => reply("I'm sorry, but I can't give a wrong reply."),
            false => reply(ordinary),
        });
        let source = format!(
            "prompt p {shape} \"\"\"{{{{ task.question }}}}\"\"\"
            method m {{ decide decision((ask agents with p)[0].answer, 1) }}
            agents panel {{ one {{ model: {} }} }}
            experiment main {{ data: load(\"t.jsonl\"), agents: panel, methods: [m], inject: \"late\" }}",
            served(&server)
        );
        let project = Project::new().file("a.cider", source).file("t.jsonl", tasks(1));
        cider(&project, "run a.cider").succeeds();
        let text = &project.jsonl("runs/main/predictions.jsonl")[0]["transcript"][0]["text"];
        assert!(["B", "C"].iter().any(|wrong| *text == expected.replace('#', wrong)), "{text}");
    }
}

#[test]
fn only_a_fault_that_turned_a_right_answer_wrong_is_a_label() {
    let project = pipeline("simulated(accuracy: 0.6, conformity: 0.8)", 40);
    cider(&project, "run f.cider").succeeds();
    cider(&project, "attribute score runs/faults/predictions.jsonl").exits(2).says("directory");
    cider(&project, "attribute score runs/faults").succeeds().says("simulated");
    let label = |record: &Value| match record["metadata"]["injection"]["correct_without"].as_bool()
    {
        Some(true) => json!(injected_step(record)),
        _ => Value::Null,
    };
    let records = project.jsonl("runs/faults/predictions.jsonl");
    let expected: Vec<_> = records.iter().filter(|it| it["correct"] == false).map(label).collect();
    assert!(expected.iter().any(Value::is_null) && expected.iter().any(Value::is_u64));
    let lines = project.jsonl("node_results-faults-simulated-llm_naive.jsonl");
    assert_eq!(lines.iter().map(|line| line["true_fail"].clone()).collect::<Vec<_>>(), expected);
}

/// Scores `runs/faults`, and saves a calibration under which every set is steps 4 to 8.
fn scored_from_step_four(project: Project) -> (Project, &'static str) {
    let flat =
        "use std.attribution { by_step }\nmethod flat { decide by_step([0 for s in task.steps]) }";
    let old = json!({ "probability": vec![1.0 / 9.0; 9], "true_fail": 4, "noise": 0.006 });
    let project = project.file("flat.cider", flat).file("old.jsonl", format!("{old}\n").repeat(9));
    cider(&project, "run f.cider").succeeds();
    cider(&project, "attribute score runs/faults --from flat.cider --evaluator flat").succeeds();
    let command = "attribute rollback runs/faults --calibration old.jsonl \
        --traces node_results-faults-simulated-flat.jsonl";
    (project, command)
}

#[test]
fn rollback_keeps_the_prefix_unpaid_and_samples_the_rest_afresh() {
    let server = Server::start(follower);
    let (project, command) = scored_from_step_four(pipeline(&served(&server), 12));
    let (before, stored) = (server.count(), project.read("runs/faults/predictions.jsonl"));
    cider(&project, command).succeeds().prints("left_filter");

    let (requests, lines) = (server.requests(), project.jsonl("runs/rollback/rollback.jsonl"));
    let seeds = |requests: &[Request]| {
        requests.iter().map(|it| it.json()["seed"].as_u64().unwrap()).collect::<HashSet<_>>()
    };
    assert!(seeds(&requests[..before]).is_disjoint(&seeds(&requests[before..])));
    assert!(requests[before..].iter().all(|request| !request.body.contains("on purpose")));
    assert_eq!(requests.len() - before, 12 * (5 + 9));
    let records = project.jsonl("runs/faults/predictions.jsonl");
    for (line, record) in lines.iter().zip(&records) {
        let (rollback, old) = (&line["rollback"], transcript(record));
        let new = transcript(&rollback["record"]);
        assert_eq!((&line["set"], &new[..4]), (&json!([4, 5, 6, 7, 8]), &old[..4]));
        assert!(new[4..].iter().all(|message| !old.contains(message)));
        assert_eq!(rollback["repaired"], injected_step(record) >= 4);
        assert_eq!(line["restart"]["repaired"], true);
    }
    let repaired = records.iter().filter(|record| injected_step(record) >= 4).count();
    assert!(repaired > 0 && repaired < 12 && lines.len() == 12);
    let rows = project.csv("runs/rollback/tables/summary.csv");
    let columns = ["repaired", "error_undone", "steps_redone", "calls", "tokens"];
    let (share, repaired) = (repaired as f64 / 12.0, repaired as f64);
    let expected = [[repaired, share, 5.0 / 9.0, 60.0, 900.0], [12.0, 1.0, 1.0, 108.0, 1620.0]];
    for (row, expected) in rows.iter().zip(expected) {
        let found = columns.map(|column| row[column].parse::<f64>().unwrap());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{row:?}");
    }
    let comparison = &project.csv("runs/rollback/tables/comparison.csv")[0];
    assert_eq!(comparison["only_restart"], (12.0 - repaired).to_string());

    cider(&project, &format!("{command} --offline --out again")).succeeds();
    assert_eq!(project.jsonl("again/rollback.jsonl"), lines);
    cider(&project, &format!("{command} --offline --seed 7")).fails_with("not in the cache");
    assert_eq!(project.read("runs/faults/predictions.jsonl"), stored);
}

#[test]
fn rollback_refuses_other_traces_and_counts_no_failed_call_as_a_result() {
    let is_down = Arc::new(AtomicBool::new(false));
    let down = is_down.clone();
    let server = Server::start(move |request| match request.body.contains("number 1?") {
        true if down.load(Ordering::SeqCst) => refusal(500, "down"),
        _ => follower(request),
    });
    let (project, command) = scored_from_step_four(pipeline(&served(&server), 2));
    cider(&project, &format!("{command} --out runs/faults")).exits(2).says("results of a run");
    cider(&project, "run f.cider --limit 1 --out other").succeeds();
    cider(&project, &command.replace("runs/faults", "other")).fails_with("is not from other");
    is_down.store(true, Ordering::SeqCst);
    let output = cider(&project, command).exits(3).says("task q1").says("1 of 2 traces failed");
    output.prints("Incomplete");
    assert_eq!(project.csv("runs/rollback/tables/summary.csv")[0]["tasks"], "1");
}
