//! An experiment's `stop`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::bundle::rescore;
use crate::project::Project;
use crate::server::{Request, Response, Server, reply, tasks};
use crate::statistics::number;

const RUN: [&str; 4] = ["run", "a.cider", "--out", "out"];
const CLAIM: &str = "claims: { c: a > b on accuracy }";

/// One agent on each model, with one call for each task.
fn project([a, b]: &[String; 2], count: usize, fields: &str) -> Project {
    let source = format!(
        r#"cider 2
use std.baselines {{ single_agent }}
use std.metrics {{ accuracy }}
agents first {{ one {{ model: {a} }} }}
agents second {{ other {{ model: {b} }} }}
experiment main {{
  data: load("tasks.jsonl")
  agents: first
  methods: [single_agent as a, single_agent on second as b]
  stop: "settled"
  {fields}
}}"#
    );
    Project::new().file("a.cider", source).file("tasks.jsonl", tasks(count))
}

fn simulated(accuracies: [f64; 2]) -> [String; 2] {
    accuracies.map(|accuracy| format!("simulated(accuracy: {accuracy})"))
}

/// Models whose names are their accuracies in per cent.
fn served(server: &Server) -> [String; 2] {
    [85, 55].map(|name| format!(r#"openai("{name}", url: "{}/v1")"#, server.url))
}

fn answer(request: &Request) -> Response {
    let accuracy: u64 = request.json()["model"].as_str().unwrap().parse().unwrap();
    reply(if request.hash() % 100 < accuracy { "Answer: A" } else { "Answer: B" })
}

/// A run in `out` that stopped well before its 300th task.
pub fn stopped() -> Project {
    let project = project(&simulated([1.0, 0.0]), 300, CLAIM);
    project.run(RUN).succeeds();
    project
}

fn used(project: &Project) -> usize {
    number(&project.csv("out/tables/claims.csv")[0], "tasks") as usize
}

fn results(project: &Project, folder: &str) -> [String; 2] {
    ["predictions.jsonl", "tables/claims.csv"].map(|name| project.read(&format!("{folder}/{name}")))
}

#[test]
fn a_gap_of_ten_points_on_3000_tasks_takes_a_fifth_of_the_calls() {
    let mut calls = [1, 2, 3, 4, 5].map(|seed| {
        let project = project(&simulated([0.8, 0.7]), 3000, &format!("{CLAIM}, seeds: [{seed}]"));
        project.run(RUN).succeeds().prints("supported").prints("other figures are descriptive");
        assert_eq!(project.jsonl("out/predictions.jsonl").len(), 2 * used(&project));
        2 * used(&project)
    });
    calls.sort_unstable();
    assert!(calls[2] <= 6000 / 5, "{calls:?}");
}

#[test]
fn neither_concurrency_nor_an_interruption_moves_the_stop() {
    let is_stalling = Arc::new(AtomicBool::new(true));
    let flag = is_stalling.clone();
    let server = Server::start(move |request| {
        answer(request).filter(|_| request.number < 60 || !flag.load(Ordering::Relaxed))
    });
    let resumed = project(&served(&server), 1000, CLAIM);
    server.interrupt_at(61, resumed.command(RUN));
    resumed.run(["report", "out"]).succeeds().prints("This run is partial");
    assert!(resumed.read("out/report.md").contains("may not need all of its unfinished results"));
    is_stalling.store(false, Ordering::Relaxed);
    resumed.run(RUN).succeeds().prints("Stopped early");
    assert!((50..500).contains(&used(&resumed)));

    for concurrency in ["1", "64"] {
        let (whole, before) = (project(&served(&server), 1000, CLAIM), server.count());
        whole.run(RUN.iter().chain(&["--concurrency", concurrency])).succeeds();
        assert!(results(&whole, "out") == results(&resumed, "out"));
        assert_eq!(server.count() - before, 2 * used(&whole));
    }
}

#[test]
fn a_budget_only_delays_the_stop() {
    let server = Server::start(answer);
    let [whole, poor] = ["", "budget: { calls: 30 }"]
        .map(|budget| project(&served(&server), 300, &format!("{CLAIM}\n{budget}")));
    whole.run(RUN).succeeds();
    poor.run(RUN).exits(3).says("raise the `budget`");
    poor.write("a.cider", whole.read("a.cider"));
    poor.run(RUN).succeeds();
    assert!(results(&whole, "out") == results(&poor, "out"));
}

#[test]
fn a_stopped_run_is_replayed_as_it_stopped() {
    let server = Server::start(answer);
    let project = project(&served(&server), 1000, CLAIM);
    project.run(RUN).succeeds();
    let (first, report) = (results(&project, "out"), project.read("out/report.md"));
    let calls = server.count();
    assert_eq!(project.json("out/run_metadata.json")["stopped_early"], true);

    project.run(["report", "out"]).succeeds();
    assert!(project.read("out/report.md") == report);
    project.run(RUN).succeeds();
    project.run(["regrade", "out", "--out", "again"]).succeeds().prints("No reading or grade");
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds().prints("Stopped early");
    rescore(&project, || ()).succeeds();
    for folder in ["out", "again", "run/runs/main"] {
        assert!(results(&project, folder) == first, "{folder}");
    }
    project.run(["merge", "out", "--out", "merged"]).fails_with("a whole run, not a shard");
    assert_eq!(server.count(), calls);
}

/// By swept value and method, how many results the run in `out` has.
fn results_by_row(project: &Project) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for line in project.jsonl("out/predictions.jsonl") {
        let values = line["params"].as_object().unwrap().values().map(|value| format!("{value} "));
        let row = values.collect::<String>() + line["method"].as_str().unwrap();
        *counts.entry(row).or_default() += 1;
    }
    counts
}

fn column(project: &Project, table: &str, name: &str) -> Vec<String> {
    project.csv(&format!("out/tables/{table}.csv")).iter().map(|row| row[name].clone()).collect()
}

fn counts<const N: usize>(expected: [(&str, usize); N]) -> BTreeMap<String, usize> {
    expected.into_iter().map(|(row, results)| (row.into(), results)).collect()
}

/// `a` is always right and `b` never. `c` and `d` are one method under two names.
fn four_rows(fields: &str) -> Project {
    let project = project(&simulated([1.0, 0.0]), 200, fields);
    let more = "as b, single_agent as c, single_agent as d]";
    project.write("a.cider", project.read("a.cider").replace("as b]", more));
    project
}

const CLEAR_AND_OPEN: &str = "claims: { clear: a > b on accuracy, open: a > c on accuracy }";

#[test]
fn each_cell_ends_on_its_own() {
    let models = ["simulated(accuracy: 1)", "simulated(accuracy: rival)"].map(String::from);
    let project = project(&models, 300, &format!("{CLAIM}, sweep: {{ rival: [0, 1] }}"));
    project.write("a.cider", project.read("a.cider") + "\nparam rival = 0.3");
    project.run(RUN).succeeds().prints("after 25 to 300 of 300 tasks");
    let expected = counts([("0 a", 25), ("0 b", 25), ("1 a", 300), ("1 b", 300)]);
    assert_eq!(results_by_row(&project), expected);
    assert_eq!(column(&project, "claims", "verdict"), ["supported", "inconclusive"]);
    assert_eq!(column(&project, "claims", "tasks"), ["25", "300"]);
}

#[test]
fn a_row_ends_with_its_last_claim_and_takes_no_task_from_the_others() {
    let project = four_rows(CLEAR_AND_OPEN);
    project.run(RUN).succeeds();
    // No claim names `d`, so it lasts as long as its cell.
    assert_eq!(results_by_row(&project), counts([("a", 200), ("b", 25), ("c", 200), ("d", 200)]));
    assert_eq!(column(&project, "claims", "tasks"), ["25", "200"]);
    assert_eq!(column(&project, "leaderboard", "n"), ["200", "200", "200", "25"]);
    assert_eq!(project.json("out/run_metadata.json")["results"], 625);

    let report = project.read("out/report.md");
    assert!(!report.contains("which leaves out") && !report.contains("highest accuracy"));
    project.run(["report", "out"]).succeeds();
    assert!(project.read("out/report.md") == report);
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds().prints("625 results");
    project.run(["export", "out", "--out", "x", "--format", "csv"]).succeeds();
    assert_eq!(project.csv("x/results.csv").len(), 625);
    project.run(["table", "out"]).succeeds().prints("about different tasks");
}

#[test]
fn a_row_that_ended_on_easy_tasks_is_not_chosen_over_one_that_beat_it_there() {
    // The first block is easy, though `b` misses half of it. All later tasks are too hard for anyone.
    // `b` has a switch of its own, since the calls of a block arrive in no fixed order.
    let b_is_right = AtomicBool::new(true);
    let server = Server::start(move |request| {
        let is_right = request.json()["model"] == "85" || b_is_right.fetch_not(Ordering::Relaxed);
        reply(if is_right && request.number <= 50 { "Answer: A" } else { "Answer: B" })
    });
    let project = project(&served(&server), 200, CLEAR_AND_OPEN);
    project.write("a.cider", project.read("a.cider").replace("as b]", "as b, single_agent as c]"));
    project.run(RUN.iter().chain(&["--concurrency", "1"])).succeeds();
    assert_eq!(results_by_row(&project), counts([("a", 200), ("b", 25), ("c", 200)]));
    assert_eq!(column(&project, "leaderboard", "method")[0], "b");
    assert_eq!(project.run(["choose", "out", "--format", "json"]).succeeds().json()["method"], "a");
}

#[test]
fn a_supported_claim_ends_its_cell_and_a_refuted_one_does_not() {
    let run = |claims: &str| {
        let project = four_rows(claims);
        project.write("a.cider", project.read("a.cider").replace("settled", "supported"));
        project.run(RUN).succeeds();
        project
    };
    let ended = run(CLEAR_AND_OPEN);
    assert_eq!(results_by_row(&ended), counts([("a", 25), ("b", 25), ("c", 25), ("d", 25)]));
    assert_eq!(column(&ended, "claims", "verdict"), ["supported", "inconclusive"]);
    assert!(ended.read("out/report.md").contains("ended as soon as another claim was supported"));

    let gone_on = run(&CLEAR_AND_OPEN.replace("a > b", "b > a"));
    assert_eq!(results_by_row(&gone_on), counts([("a", 200), ("b", 25), ("c", 200), ("d", 200)]));
    assert_eq!(column(&gone_on, "claims", "verdict"), ["refuted", "inconclusive"]);
}

#[test]
fn a_vote_is_drawn_only_while_a_claim_on_it_is_open() {
    // A private answer is always wrong, and one that has seen others always right.
    let server = Server::start(|request| {
        let has_seen_others = request.json().to_string().contains("I am sure");
        reply(if has_seen_others { "Answer: A" } else { "I am sure.\nAnswer: B" })
    });
    let calls_on = |task_count: usize| {
        let source = format!(
            r#"use std.baselines {{ private_first_debate }}
use std.metrics {{ accuracy }}
agents panel {{ solver[2] {{ model: openai("m", url: "{}/v1"), temperature: 0.7 }} }}
experiment main {{
  data: load("tasks.jsonl")
  agents: panel
  methods: [private_first_debate(rounds: 2) as debate, private_first_debate(rounds: 2) as twin]
  claims: {{ helps: debate > same_cost_vote(debate) on accuracy, open: debate > twin on accuracy }}
  stop: "settled"
}}"#,
            server.url
        );
        let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(task_count));
        let before = server.count();
        project.run(RUN).succeeds();
        assert_eq!(column(&project, "claims", "verdict"), ["supported", "inconclusive"]);
        assert_eq!(column(&project, "claims", "tasks"), ["25".into(), task_count.to_string()]);
        server.count() - before
    };
    // After the first block, a task costs only the four calls of its debate.
    assert_eq!(calls_on(100) - calls_on(25), 75 * 4);
}

/// So many tasks, and then copies of the first under other ids.
fn tasks_with_copies(count: usize, copies: usize) -> String {
    let rows = tasks(count);
    let first = rows.lines().next().unwrap();
    let repeats = (0..copies).map(|n| first.replace("\"q0\"", &format!("\"again{n}\"")) + "\n");
    rows.clone() + &repeats.collect::<String>()
}

#[test]
fn a_repeated_question_counts_once_and_slows_nothing() {
    let project = project(&simulated([1.0, 0.0]), 300, CLAIM);
    project.write("tasks.jsonl", tasks_with_copies(300, 40));
    project.run(RUN).succeeds().prints("supported");
    assert_eq!(used(&project), 25);
}

#[test]
fn repeats_do_not_lower_the_new_tasks_that_would_settle_a_claim() {
    let server = Server::start(answer_by_question);
    let further_tasks = |copies: usize| {
        let project = project(&served(&server), 0, CLAIM);
        project.write("tasks.jsonl", tasks_with_copies(60, copies));
        project.run(RUN).succeeds().prints("inconclusive");
        number(&project.csv("out/tables/claims.csv")[0], "tasks_to_settle") - used(&project) as f64
    };

    let plain = further_tasks(0);
    assert!(plain > 100.0, "{plain}");
    assert_eq!(further_tasks(40), plain);
}

/// One model is right on the questions whose number ends in 0, 1 or 2, and the other on 3 or 4.
fn answer_by_question(request: &Request) -> Response {
    let endings =
        if request.json()["model"] == "85" { &["0?", "1?", "2?"][..] } else { &["3?", "4?"] };
    let is_right = endings.iter().any(|ending| request.body.contains(ending));
    reply(if is_right { "Answer: A" } else { "Answer: B" })
}

#[test]
fn results_beyond_an_earlier_stop_stay_paid_for() {
    let server = Server::start(answer);
    let slow_claim = "claims: { c: a > b on accuracy, d: a == b on accuracy within 0.3 }";
    let project = project(&served(&server), 300, slow_claim);
    let both_claims = project.read("a.cider");
    project.run(RUN).succeeds();
    let (first, calls) = (results(&project, "out"), server.count());

    let with_empty_cache = [&RUN[..], &["--cache", "empty"]].concat();
    project.write("a.cider", both_claims.replace(slow_claim, CLAIM));
    project.run(&with_empty_cache).succeeds().says("the cache keeps their replies");
    project.write("a.cider", both_claims);
    project.run(&with_empty_cache).succeeds();

    assert!(results(&project, "out")[0] == first[0]);
    assert_eq!(server.count(), calls);
}

#[test]
fn a_block_begins_with_the_row_that_makes_most_calls() {
    let server = Server::start(answer);
    let project = project(&served(&server), 25, CLAIM);
    let source = project.read("a.cider").replace("other {", "other[3] {");
    let source = source.replace("{ single_agent }", "{ majority_vote, single_agent }");
    project.write("a.cider", source.replace("single_agent on second", "majority_vote on second"));
    project.run(RUN.iter().chain(&["--concurrency", "1"])).succeeds();
    let first = server.requests().into_iter().find(|request| !request.body.is_empty()).unwrap();
    assert_eq!(first.json()["model"], "55");
}

#[test]
fn repeats_of_one_question_cannot_decide_a_claim() {
    // `a` wins only on a question that makes up most of the file, and `b` on all the others.
    let server = Server::start(|request| {
        let is_a = request.json()["model"] == "85";
        let is_repeated = request.json().to_string().contains("Again?");
        reply(if is_a == is_repeated { "Answer: A" } else { "Answer: B" })
    });
    let project = project(&served(&server), 0, CLAIM);
    let again = |n| {
        let row = json!({ "id": n, "question": "Again?", "choices": ["x", "y"], "answer": "A" });
        format!("{row}\n")
    };
    project.write("tasks.jsonl", tasks(12) + &(0..30).map(again).collect::<String>());
    project.run(RUN).succeeds();
    let claim = &project.csv("out/tables/claims.csv")[0];
    // The repeats count as one question, won against each other one that was run.
    let lost = number(claim, "tasks") - 30.0;
    let difference = (1.0 - lost) / (1.0 + lost);
    assert!((number(claim, "difference") - difference).abs() < 1e-3, "{claim:?}");
    assert_eq!(claim["verdict"], "refuted");
}

#[test]
fn results_that_wait_on_disk_are_written_as_those_that_wait_in_memory() {
    // 50 replies of 500 KB are more than may wait in memory, since a result holds its reply twice.
    let server = Server::start(|request| {
        let answer = if request.json()["model"] == "85" { "A" } else { "B" };
        reply(&format!("{}\nAnswer: {answer}", format!("{:020}", request.hash()).repeat(25_000)))
    });
    let project = project(&served(&server), 25, CLAIM);
    project.run(RUN).succeeds();
    project.write("b.cider", project.read("a.cider").replace(r#"stop: "settled""#, ""));
    project.run(["run", "b.cider", "--out", "plain", "--concurrency", "1"]).succeeds();
    let sorted_lines = |folder: &str| {
        let text = project.read(&format!("{folder}/predictions.jsonl"));
        text.lines().map(String::from).collect::<BTreeSet<_>>()
    };
    assert_eq!(sorted_lines("out").len(), 50);
    assert!(sorted_lines("out") == sorted_lines("plain"));
}

#[test]
fn tasks_are_shuffled_and_a_cluster_is_one_bet() {
    let project = project(&simulated([1.0, 0.0]), 0, &format!("{CLAIM}, cluster: \"topic\""));
    let rows = tasks(700);
    let row = |(n, row): (usize, &str)| row.replace('}', &format!(", \"topic\": {}}}\n", n / 7));
    project.write("tasks.jsonl", rows.lines().enumerate().map(row).collect::<String>());
    project.run(RUN).succeeds();
    // Twelve gamblers need nine wins in a row, and a block holds four clusters.
    assert_eq!(used(&project), 12 * 7);
    let records = project.jsonl("out/predictions.jsonl");
    assert!(records.iter().any(|record| record["id"].as_str().unwrap().len() == "q100".len()));
}

#[test]
fn what_cannot_stop_is_refused_before_any_call() {
    let server = Server::start(answer);
    let refuses = |fields, options: &[&str], why| {
        project(&served(&server), 30, fields).run(RUN.iter().chain(options)).fails_with(why);
    };
    refuses(CLAIM, &["--shard", "0/2"], "a shard cannot tell");
    refuses(CLAIM, &["--batch"], "cannot stop early");
    refuses("", &[], "no claim to settle");
    let project = project(&served(&server), 30, CLAIM);
    project.run(["submit", "a.cider", "--shards", "2"]).fails_with("a shard cannot tell");
    let source = project.read("a.cider");
    project.write("a.cider", source.replace("settled", "soon"));
    project.run(RUN).fails_with("no way to stop called `soon`");
    let swept = source.replace(r#""settled""#, r#"how, sweep: { how: ["settled", none] }"#);
    project.write("a.cider", swept + "\nparam how: Text? = none");
    project.run(RUN).fails_with("differs between the cells");
    assert_eq!(server.count(), 0);
}

#[test]
fn what_is_made_of_a_stopped_run_is_marked() {
    let project = stopped();
    project.run(["compare", "out", "out"]).succeeds().prints("are descriptive");
    project.run(["export", "out", "--out", "x"]).succeeds().says("allowed to stop early");
    project.run(["run", "a.cider", "--out", "one", "--method", "a"]).succeeds();
    for (other, is_descriptive) in [("out", true), ("one", false)] {
        let compared = project.run(["compare", "one", other, "--format", "json"]).succeeds();
        assert_eq!(compared.json()["descriptive"], is_descriptive);
    }
}
