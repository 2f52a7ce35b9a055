//! `recorded`: another tool's transcripts as a row.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::project::{Project, shared};
use crate::server::{Server, reply, tasks};

const HEAD: &str = r#"use std.baselines { majority_vote, private_first_debate }
use std.metrics { accuracy, brier, calls, ccs, dollars, exposure_density, exposure_load, switch_rate, tokens }
use std.scans { caving_rate, gave_in }
use std.topologies { ring }
agents panel { solver[3] { model: simulated(price: { input: 1, output: 1 }) } }
"#;
const THEIRS: &str = r#"recorded("theirs.jsonl") as theirs"#;

/// Ann is right from the start, and wins Bob over on even tasks.
fn line(task: usize) -> Value {
    let last = if task.is_multiple_of(2) { ["A", "A"] } else { ["B", "B"] };
    let message = |agent: &str, answer: &str, saw: &[usize]| json!({ "agent": agent, "text": format!("Answer: {answer}"), "saw": saw });
    let messages = [
        message("ann", "A", &[]),
        message("bob", "B", &[]),
        message("ann", last[0], &[0, 1]),
        message("bob", last[1], &[0, 1]),
    ];
    json!({ "id": format!("q{task}"), "messages": messages })
}

fn lines(edit: impl Fn(usize, &mut Value)) -> String {
    let edited = |task| {
        let mut line = line(task);
        edit(task, &mut line);
        line.to_string() + "\n"
    };
    (0..4).map(edited).collect()
}

fn without_saw(line: &mut Value) {
    for message in line["messages"].as_array_mut().unwrap() {
        message.as_object_mut().unwrap().remove("saw");
    }
}

fn project(rows: &str, fields: &str) -> Project {
    let source = format!(
        "{HEAD}experiment main {{\ndata: load(\"tasks.jsonl\")\nagents: panel\nmethods: [{rows}]\n{fields}\n}}\n"
    );
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(4));
    project.file("theirs.jsonl", lines(|_, _| {}))
}

fn figures(project: &Project) -> BTreeMap<String, String> {
    let rows = project.csv("runs/main/aggregate_metrics.csv");
    rows.into_iter().find(|row| row["method"] == "theirs" && row["dataset"] == "all").unwrap()
}

const MEASURES: &str = "metrics: [accuracy, switch_rate, exposure_load, exposure_density, ccs]";

#[test]
fn metrics_and_analyses_read_a_recorded_debate() {
    let analyses = "analyses: [lift(), shapley(), decorrelation(), aipw(theirs, majority_vote)]";
    let project = project(&format!("majority_vote, {THEIRS}"), &format!("{MEASURES}\n{analyses}"));
    project.run(["run", "a.cider"]).succeeds().prints("made by another tool");
    let row = figures(&project);
    let names = ["accuracy", "switch_rate", "exposure_load", "ccs"];
    assert_eq!(names.map(|name| &row[name]), ["0.5", "0.5", "0.5", "0.5"]);
    for table in ["lift", "shapley"] {
        assert!(
            project.read(&format!("runs/main/tables/{table}.csv")).contains("theirs"),
            "{table}"
        );
    }
    let explained = project.run(["explain", "runs/main", "--task", "q0", "--method", "theirs"]);
    explained.succeeds().prints("bob");
    project.run(["plan", "a.cider"]).succeeds().prints("theirs.jsonl");
}

#[test]
fn unknown_exposure_has_no_figure() {
    let project =
        project(THEIRS, MEASURES).file("theirs.jsonl", lines(|_, line| without_saw(line)));
    project
        .run(["run", "a.cider"])
        .succeeds()
        .prints("In 4 of 4, the file does not say who saw what");
    let row = figures(&project);
    let names = ["accuracy", "switch_rate", "exposure_load", "exposure_density", "ccs"];
    assert_eq!(names.map(|name| &row[name]), ["0.5", "0.5", "", "", ""]);
    let prediction = &project.jsonl("runs/main/predictions.jsonl")[0];
    assert!(
        prediction["exposure_matrix"].is_null() && prediction["transcript"][2]["saw"].is_null()
    );
    project.run(["export", "runs/main", "--out", "flat", "--format", "csv"]).succeeds();
    let message = &project.csv("flat/messages.csv")[2];
    assert_eq!(["load", "independent", "input_tokens", "usd"].map(|name| &message[name]), [""; 4]);

    // A figure on the lines that do say shows its own n.
    project.write(
        "theirs.jsonl",
        lines(|task, line| {
            if task == 0 {
                without_saw(line)
            }
        }),
    );
    project.run(["run", "a.cider"]).succeeds().says("the file theirs.jsonl changed");
    let row = figures(&project);
    assert_eq!([&row["exposure_load"], &row["exposure_load_n"]], ["0.5", "3"]);
}

#[test]
fn unknown_cost_is_not_zero_and_wins_nothing() {
    let fields = "metrics: [calls, tokens, dollars, accuracy, own]
        claims: { cheap: majority_vote > theirs on calls }";
    let project = project(&format!("majority_vote, private_first_debate, {THEIRS}"), fields);
    let own = "metric own { each: sum([m.tokens for m in result.messages]) / 2 }\n";
    project.write("a.cider", project.read("a.cider") + own);
    project.run(["run", "a.cider"]).succeeds();
    assert_eq!(
        ["calls", "tokens", "dollars", "own"].map(|name| figures(&project)[name].clone()),
        [""; 4]
    );
    assert_eq!(project.csv("runs/main/tables/claims.csv")[0]["verdict"], "inconclusive");
    assert!(project.predictions_of("runs/main", "theirs")[0]["cost"].is_null());
    let table = project.run(["table", "runs/main", "--format", "md"]).succeeds();
    table.prints("| majority_vote | **3").prints("| theirs | – |");
    let chosen = project.run(["choose", "runs/main", "--calls", "1"]);
    chosen.fails_with("no method fits this budget").says("left out `theirs`");
}

#[test]
fn a_line_may_state_its_answer_and_spell_its_fields_as_other_tools_do() {
    let respelled = |task: usize, line: &mut Value| {
        for (position, message) in line["messages"].as_array_mut().unwrap().iter_mut().enumerate() {
            let content = json!([{ "type": "text", "text": message["text"] }]);
            *message =
                json!({ "name": message["agent"], "content": content, "round": 1 + position / 2 });
        }
        line["answer"] = [json!("x"), json!("(a)"), json!("B"), Value::Null][task].clone();
    };
    let project = project(THEIRS, "metrics: [accuracy, brier]")
        .file("theirs.jsonl", format!("\u{feff}{}\r\n", lines(respelled).replace('\n', "\r\n")));
    project.run(["run", "a.cider"]).succeeds();
    let predictions = project.jsonl("runs/main/predictions.jsonl");
    let answers: Vec<_> = predictions.iter().map(|line| line["prediction"].clone()).collect();
    assert_eq!(json!(answers), json!(["A", "A", "B", null]));
    assert_eq!(predictions[0]["transcript"][2]["round"], 1);
    // No confidence was stated, so there is nothing to calibrate.
    assert_eq!([&figures(&project)["accuracy"], &figures(&project)["brier"]], ["0.5", ""]);
}

#[test]
fn only_replies_vote_and_each_agent_once() {
    let said = |agent: &str, answer: &str| json!({ "role": "user", "name": agent, "content": format!("Answer: {answer}") });
    let in_round = |agent: &str, answer: &str, round: usize| json!({ "agent": agent, "text": format!("Answer: {answer}"), "round": round });
    let transcripts = [
        // One agent has the last word.
        json!([said("ann", "B"), said("bob", "A"), said("cy", "A"), said("ann", "B")]),
        // One agent talks most.
        json!([
            in_round("ann", "B", 0),
            in_round("ann", "B", 0),
            in_round("ann", "B", 0),
            in_round("bob", "A", 0),
            in_round("cy", "A", 0)
        ]),
        // A judge has the last round to itself.
        json!([in_round("ann", "B", 0), in_round("bob", "B", 0), in_round("cy", "A", 1)]),
        json!([
            { "role": "system", "content": "Answer: B" },
            { "role": "user", "name": "User", "content": "Answer: B" },
            { "name": "ann", "content": "Answer: B", "saw": [0, 1] },
            { "name": "ann", "content": "Answer: A", "saw": [1, 2] },
            { "name": "bob", "content": "TERMINATE" },
        ]),
    ];
    let file = lines(|task, line| line["messages"] = transcripts[task].clone());
    let project = project(THEIRS, "").file("theirs.jsonl", file);
    project.run(["run", "a.cider"]).succeeds().prints("are left out: 3 messages");
    assert_eq!(figures(&project)["accuracy"], "1.0");
    let last = project.jsonl("runs/main/predictions.jsonl").pop().unwrap();
    assert_eq!(last["transcript"][1]["saw"], json!([0]));

    project.write("theirs.jsonl", lines(|_, line| line["answer"] = json!(0)));
    project.run(["plan", "a.cider"]).fails_with("`0` is no answer to task `q0`");
}

#[test]
fn a_stated_answer_is_graded_with_its_unit() {
    let task =
        |id| json!({ "id": id, "question": format!("How long is {id}?"), "answer": "6 months" });
    let line = |id, answer| json!({ "id": id, "messages": [{ "agent": 0, "text": "Hm." }], "answer": answer });
    let project = project(THEIRS, "")
        .file("tasks.jsonl", format!("{}\n{}\n", task(1), task(2)))
        .file("theirs.jsonl", format!("{}\n{}\n", line(1, "6 months"), line(2, "6 years")));
    project.run(["run", "a.cider"]).succeeds();
    let predictions = project.jsonl("runs/main/predictions.jsonl");
    assert_eq!([&predictions[0]["correct"], &predictions[1]["correct"]], [true, false]);
}

#[test]
fn a_faulty_file_is_refused_with_its_line() {
    for (pointer, value, complaint) in [
        ("/id", json!("q0"), "line 1 already has the transcript of task `q0`"),
        ("/id", Value::Null, "this line has no `id`"),
        ("/messages", json!([]), "this line has no `messages`"),
        ("/messages/1", json!("hello"), "message 1 has no `saw`"),
        ("/messages/1/agent", json!(" "), "message 1 has no `agent`"),
        ("/messages/1/agent", json!("Bob."), "`bob` and `Bob.` differ only in their spelling"),
        ("/messages/0/text", json!("Question number 2?"), "is the task's question"),
        ("/messages/1/text", Value::Null, "message 1 has no `text`"),
        ("/messages/1/saw", Value::Null, "message 1 has no `saw`, but others here do"),
        ("/messages/2/saw", json!([1, 2]), "`saw` has 2, which is no earlier message"),
        ("/messages/2/saw", json!([1, 1]), "`saw` has 1 twice"),
        ("/messages/2/saw", json!(["ann"]), "not a list of positions"),
        ("/messages/2/saw", json!([-1]), "not a list of positions"),
    ] {
        let edit = |task, line: &mut Value| {
            if task == 2 {
                *line.pointer_mut(pointer).unwrap() = value.clone();
            }
        };
        let project = project(THEIRS, "").file("theirs.jsonl", lines(edit));
        project.run(["run", "a.cider"]).fails_with(complaint).says("theirs.jsonl:3");
    }
}

#[test]
fn tasks_and_lines_that_do_not_match_are_named() {
    let project = project(THEIRS, "").file("tasks.jsonl", tasks(6));
    project.run(["run", "a.cider"]).fails_with("has no line for 2 of 6 tasks, such as `q4`");

    project.write("tasks.jsonl", tasks(3));
    let warning = "no task for 1 of 4 transcripts";
    project.run(["run", "a.cider"]).succeeds().says(warning);
    assert!(project.read("runs/main/report.md").contains(warning));

    let of_dataset = |name| tasks(4).replace("{\"id", &format!("{{\"dataset\":\"{name}\",\"id"));
    project.write("tasks.jsonl", of_dataset("one") + &of_dataset("two"));
    project.run(["run", "a.cider"]).fails_with("give each line its `dataset`");
}

#[test]
fn a_file_whose_answers_are_all_the_gold_is_doubted() {
    let with_answers = |first: &str| {
        let answered = |task| {
            let mut line = line(task);
            line["answer"] = if task == 0 { first } else { "x" }.into();
            line.to_string() + "\n"
        };
        let project = project(THEIRS, "").file("tasks.jsonl", tasks(10));
        project.write("theirs.jsonl", (0..10).map(answered).collect::<String>());
        project.run(["run", "a.cider"]).succeeds()
    };
    with_answers("A").says("`answer` is the right answer in all 10 lines");
    assert!(!with_answers("B").stderr.contains("the right answer"));
}

#[test]
fn what_needs_the_agents_is_refused() {
    let nested = "method outer { decide recorded(\"theirs.jsonl\") on agents }\nexperiment";
    for (right, wrong, complaint) in [
        ("#", "analyses: [counterfactual()]", "`counterfactual` needs to ask the agents again"),
        ("#", "analyses: [equal_cost()]", "no vote can match its cost"),
        ("#", "analyses: [icg()]", "the method `theirs` is recorded"),
        ("#", "claims: { c: theirs > same_cost_vote(theirs) on accuracy }", "no vote can match"),
        ("#", "inject: \"early\"", "`inject` needs to ask"),
        ("tasks.jsonl\"", "tasks.jsonl\", shuffle_options: true", "`shuffle_options` needs"),
        (
            "tasks.jsonl\")",
            "tasks.jsonl\", limit: 1)\nseeds: [1, 2]",
            "a new episode for each seed",
        ),
        (" as theirs", " through ring as theirs", "can only be an entry of its own"),
        (" as theirs", " on panel as theirs", "has the agents of its file"),
        ("theirs.jsonl", "lost.jsonl", "cannot read `lost.jsonl`"),
    ] {
        let project = project(THEIRS, "#");
        project.write("a.cider", project.read("a.cider").replace(right, wrong));
        project.run(["run", "a.cider"]).fails_with(complaint);
    }
    let project = project("outer", "");
    project.write("a.cider", project.read("a.cider").replace("experiment", nested));
    project.run(["run", "a.cider"]).fails_with("recorded transcripts cannot be run");
}

#[test]
fn it_is_scanned_once_for_all_seeds_and_travels_in_a_bundle() {
    let server = Server::start(|_| reply(r#"{"reason": "See [3].", "caved": true}"#));
    let judge = format!(r#"openai("m", url: "{}", temperature: 0.7)"#, server.url);
    let fields = format!(
        "seeds: [1, 2]\nscans: {{ caving: judge({judge}, with: gave_in) }}\nmetrics: [caving_rate]"
    );
    let project = project(THEIRS, &fields);
    project.write("a.cider", project.read("a.cider").replace("agents: panel\n", ""));
    project.run(["run", "a.cider", "--out", "out"]).succeeds().prints("the same under every seed");
    assert_eq!(server.count(), 4);
    project.run(["pack", "out", "--out", "out.zip"]).succeeds();

    project.write("theirs.jsonl", lines(|_, line| line["answer"] = "C".into()));
    project.run(["run", "a.cider", "--out", "out"]).fails_with("the file theirs.jsonl changed");

    project.run(["verify", "out.zip"]).succeeds();
    project.run(["unpack", "out.zip", "--out", "copy"]).succeeds();
    assert_eq!(project.read("copy/theirs.jsonl"), lines(|_, _| {}));
    assert_eq!(server.count(), 4);
}

/// The first row is the same transcripts up to round 0, so that the two rounds can be tested as a pair.
const FORECASTS: &str = r#"
fn chance_of_truth(m: Message) = if correct(m.answer) { m.confidence } else { 1 - m.confidence }

## The log loss of the median of the last round's three forecasts.
metric log_loss {
  let chances = sort([chance_of_truth(m) for m in latest(result.messages)])
  each: -ln(chances[1])
  better: lower
}

experiment main {
  data: load("tasks.jsonl")
  methods: [recorded("round_0.jsonl") as alone, recorded("transcripts.jsonl") as together]
  metrics: [log_loss]
}
"#;

#[test]
#[ignore = "needs ../shared"]
fn the_published_table_of_forecasts_is_reproduced() {
    let project =
        Project::copy_of(shared("datasets/recorded/forecasts")).file("a.cider", FORECASTS);
    let mut round_0 = String::new();
    for mut line in project.jsonl("transcripts.jsonl") {
        line["messages"].as_array_mut().unwrap().retain(|message| message["round"] == 0);
        round_0 += &format!("{line}\n");
    }
    project.write("round_0.jsonl", round_0);
    project.run(["run", "a.cider"]).succeeds();
    project.write(
        "table.csv",
        project
            .run(["table", "runs/main", "--against", "alone", "--format", "csv"])
            .succeeds()
            .stdout,
    );
    let rows = project.csv("table.csv");
    for (scenario, published) in
        [("diverse_full", ["0.501", "0.481", "0.017"]), ("homo_info", ["0.517", "0.525", "0.717"])]
    {
        let field =
            |row: usize, suffix| &rows[row][&format!("dataset={scenario}/log_loss{suffix}")];
        let ours = [field(0, ""), field(1, ""), field(1, "_p")];
        assert_eq!(ours.map(|text| format!("{:.3}", text.parse::<f64>().unwrap())), published);
        assert_eq!(field(1, "_n"), "202");
    }
}
