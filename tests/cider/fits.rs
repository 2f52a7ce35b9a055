//! Fits: constants that are worked out on other tasks before the experiment.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::project::{Project, repository};
use crate::server::{Request, Response, Server, refusal, reply, tasks};
use crate::shards::assert_same_run;

const PRELUDE: &str = r#"
use std.baselines { majority_vote, single_agent }
use std.metrics { accuracy, calls }
use std.prompts { answer, revise }
use std.rules { majority }
use std.tuning { advised, best, few_shot, reflect }
param heat = 0.7
model llm = openai("m", url: "URL", temperature: heat, price: { input: 1000, output: 1000 })
dataset train = load("train.jsonl")
dataset test = load("test.jsonl")
agents panel { solver[3] { model: llm } }
let coach = agent(llm, name: "coach")
metric sureness { each: result.confidence }
method rounds(count: Number, tip = "") {
  let first_round = ask agents with advised(tip)
  let all = repeat count from first_round as prior { ask agents with revise seeing latest(prior) }
  decide majority(latest(all))
}
"#;

const COACHED: &str = r#"
fit advice on train {
  repeat 2 carrying "BAD at first." as tip {
    let results = trial(majority_vote(opening: advised(tip)), panel, take(drop(tasks, 2 * pass), 2))
    first(ask coach with reflect(tip, [r for r in results if r.correct == false])).text
  }
}
"#;

const TUNED: &str = r#"
fit tuned on train { best([rounds(0, tip) for tip in ["BAD", "GOOD 1", "GOOD 2"]], panel, tasks) }
"#;

/// Right after good advice and wrong after bad. As a coach it gives good advice.
fn heeding(request: &Request) -> Response {
    let choice = |answer: &str| {
        reply(&json!({ "answer": answer, "confidence": 0.8, "rationale": "So." }).to_string())
    };
    if request.body.contains("A solver was given this advice") {
        reply("GOOD: take {{ the }} \"first\".")
    } else if request.body.contains("GOOD") {
        choice("A")
    } else if request.body.contains("BAD") {
        choice("B")
    } else {
        request.answer()
    }
}

fn training_tasks(count: usize) -> String {
    tasks(count).replace("Question number", "Training question")
}

fn source(server: &Server, fits: &str, fields: &str) -> String {
    let experiment = format!("experiment main {{\n data: test\n agents: panel\n {fields}\n}}\n");
    PRELUDE.replace("URL", &server.url) + fits + "\n" + &experiment
}

/// Four tasks to fit on, and three to test on.
fn project(server: &Server, fits: &str, fields: &str) -> Project {
    Project::new()
        .file("a.cider", source(server, fits, fields))
        .file("train.jsonl", training_tasks(4))
        .file("test.jsonl", tasks(3))
}

fn planned_calls(project: &Project, more: &[&str]) -> usize {
    let plan = project.run([&["plan", "a.cider", "--format", "json"], more].concat()).succeeds();
    plan.json()["max_calls"].as_u64().unwrap() as usize
}

/// The run's summary.
fn run(project: &Project, out: &str, more: &[&str]) -> Value {
    let command = ["run", "a.cider", "--format", "json", "--out", out];
    project.run([&command, more].concat()).succeeds().json()
}

fn figure(project: &Project, run: &str, method: &str, metric: &str) -> f64 {
    let rows = project.csv(&format!("{run}/aggregate_metrics.csv"));
    let row = rows.iter().find(|row| row["method"] == method && row["dataset"] == "all").unwrap();
    row[metric].parse().unwrap()
}

fn count_with(server: &Server, text: &str) -> usize {
    server.requests().iter().filter(|request| request.body.contains(text)).count()
}

#[test]
fn examples_a_choice_and_advice_are_fitted_before_any_task_of_the_experiment() {
    let server = Server::start(heeding);
    let fits = format!("fit shots on train {{ take(tasks, 2) }}{TUNED}{COACHED}");
    let methods = "methods: [tuned, majority_vote(opening: few_shot(shots)) as shown, \
                   majority_vote(opening: advised(advice)) as coached]\nmetrics: [accuracy, calls]";
    let project = project(&server, &fits, methods);
    // Three candidates on four tasks, two passes of two tasks and the coach, and three rows.
    let calls_of_fits = 3 * 4 * 3 + 2 * (2 * 3 + 1);
    let calls = calls_of_fits + 3 * 3 * 3;
    assert_eq!(planned_calls(&project, &[]), calls);

    let summary = run(&project, "out", &[]);
    let requests = server.requests();
    assert_eq!(requests.len(), calls);
    let (of_fits, of_rows) = requests.split_at(calls_of_fits);
    assert!(of_fits.iter().all(|request| !request.body.contains("Question number")));
    assert!(of_rows.iter().all(|request| request.body.contains("Question number")));
    assert_eq!(
        count_with(&server, "Training question 1?\\nA. x\\nB. y\\nC. z\\nRight answer: A"),
        9
    );
    // The coach's words are no template.
    assert!(of_rows.iter().any(|request| request.body.contains(r#"take {{ the }} \"first\"."#)));

    let fit = |name: &str| {
        summary["fits"].as_array().unwrap().iter().find(|fit| fit["name"] == name).unwrap().clone()
    };
    assert!(fit("tuned")["written"].as_str().unwrap().contains("GOOD 1"), "the first of equals");
    let trials = fit("tuned")["trials"].as_array().unwrap().clone();
    assert_eq!(trials.iter().map(|trial| &trial["accuracy"]).collect::<Vec<_>>(), [0.0, 1.0, 1.0]);
    assert_eq!(fit("advice")["value"], "GOOD: take {{ the }} \"first\".");
    assert_eq!(figure(&project, "out", "coached", "accuracy"), 1.0);
    assert_eq!(figure(&project, "out", "tuned", "calls"), 3.0);

    // Each call is 15 tokens at a thousandth of a dollar.
    let report = project.read("out/report.md");
    assert!(report.contains("50 different calls and 750 tokens"), "{report}");
    assert!(report.contains("$0.75"), "{report}");

    assert_eq!(planned_calls(&project, &[]), 0);
    run(&project, "again", &[]);
    assert_same_run(&project, "out", "again");
    project.run(["pack", "out", "--out", "out.ciderpack"]).succeeds();
    let bundle = std::fs::read(project.path("out.ciderpack")).unwrap();
    Project::new().file("b.ciderpack", bundle).run(["verify", "b.ciderpack"]).succeeds();
    assert_eq!(server.count(), calls);
}

#[test]
fn best_follows_the_direction_of_its_metric() {
    let server = Server::start(heeding);
    let fit = |by: &str| {
        format!(
            "fit tuned on train {{ best([rounds(2), rounds(0), rounds(1)], panel, tasks, by: {by}) }}"
        )
    };
    let fields = "methods: [tuned]\nmetrics: [calls]";
    let project = project(&server, &fit("calls"), fields);
    run(&project, "out", &[]);
    assert_eq!(figure(&project, "out", "tuned", "calls"), 3.0);

    project.write("a.cider", source(&server, &fit("sureness"), fields));
    project.run(["check", "a.cider"]).fails_with("does not say which way is better");

    let by_scan = format!("use std.scans {{ caving_rate, gave_in }}\n{}", fit("caving_rate"));
    let fields = "methods: [tuned]\nscans: { caving: judge(llm, with: gave_in) }";
    project.write("a.cider", source(&server, &by_scan, fields));
    project.run(["check", "a.cider"]).fails_with("a trial is never scanned");
}

#[test]
fn results_and_messages_that_a_fit_keeps_outlast_later_trials() {
    let server = Server::start(heeding);
    let fit = r#"
fit kept on train {
  let results = trial(rounds(0, "GOOD"), panel, tasks)
  let lists = [result.messages for result in trial(rounds(1, "first"), panel, tasks)]
  let lone = [last(result.messages) for result in trial(rounds(1, "second"), panel, tasks)]
  let later = [figure(accuracy, trial(rounds(0, "BAD " + text(n)), panel, tasks)) for n in range(8)]
  {
    right: figure(accuracy, results),
    by_list: [len(last(list).saw) for list in lists],
    by_message: [len(message.saw) for message in lone],
    later: sum(later),
  }
}
method uses_it { decide majority(ask agents with advised(text(kept))) }
"#;
    let project = project(&server, fit, "methods: [uses_it]");

    let fitted = run(&project, "out", &[]);

    let seen = [3, 3, 3, 3];
    let expected = json!({ "right": 1, "by_list": seen, "by_message": seen, "later": 0 });
    assert_eq!(fitted["fits"][0]["value"], expected);
}

#[test]
fn a_plan_takes_the_dearest_candidate_until_the_fit_is_known() {
    let server = Server::start(heeding);
    let fits =
        r#"fit tuned on train { best([rounds(0, "GOOD"), rounds(2, "BAD")], panel, tasks) }"#;
    let project = project(&server, fits, "methods: [tuned]");
    let calls_of_fit = 4 * (3 + 9);
    assert_eq!(planned_calls(&project, &[]), calls_of_fit + 3 * 9);

    project.run(["fit", "a.cider"]).succeeds().prints(r#"tuned = rounds(count: 0, tip: "GOOD")"#);
    assert_eq!(count_with(&server, "Question number"), 0);
    assert_eq!(planned_calls(&project, &[]), 3 * 3);
    let sent = server.count();
    run(&project, "out", &[]);
    assert_eq!(server.count() - sent, 3 * 3);
}

#[test]
fn a_budget_covers_the_fit_and_a_stopped_fit_goes_on_where_it_was() {
    let server = Server::start(heeding);
    let budgeted = |calls: usize| format!("methods: [tuned]\nbudget: {{ calls: {calls} }}");
    let project = project(&server, TUNED, &budgeted(20));
    let stopped = project.run(["run", "a.cider", "--out", "out"]);
    assert_ne!(stopped.status, Some(0));
    stopped.says("budget");
    assert!(server.count() <= 20);
    assert_eq!(count_with(&server, "Question number"), 0);

    project.write("a.cider", source(&server, TUNED, &budgeted(45)));
    run(&project, "out", &[]);
    assert_eq!(server.count(), 45);
}

#[test]
fn one_budget_covers_cider_fit_and_the_run_after_it() {
    for is_directory_taken in [false, true] {
        let server = Server::start(heeding);
        let project = project(&server, TUNED, "methods: [single_agent]");
        if is_directory_taken {
            project.run(["run", "a.cider"]).succeeds();
        }
        let before = server.count();
        project.write("a.cider", source(&server, TUNED, "methods: [tuned]\nbudget: { calls: 40 }"));
        project.run(["fit", "a.cider"]).succeeds();
        for _ in 0..2 {
            project.run(["run", "a.cider"]).exits(3).says("budget");
        }
        assert!((37..=40).contains(&(server.count() - before)), "{}", server.count());
    }
}

#[test]
fn a_trial_that_lacks_a_result_chooses_nothing() {
    let is_mended = Arc::new(AtomicBool::new(false));
    let is_mended_for_server = is_mended.clone();
    let server = Server::start(move |request| {
        let is_hit = request.body.contains("GOOD 1") && request.body.contains("question 2?");
        if is_hit && !is_mended_for_server.load(SeqCst) {
            return refusal(500, "down");
        }
        heeding(request)
    });
    let project = project(&server, TUNED, "methods: [tuned]");
    project.write(
        "a.cider",
        project.read("a.cider").replace("heat, price", "heat, retries: 0, price"),
    );
    project.run(["run", "a.cider", "--out", "out"]).exits(3).says("tuned").says("q2");
    assert_eq!(count_with(&server, "Question number"), 0);

    is_mended.store(true, SeqCst);
    let summary = run(&project, "out", &[]);
    assert!(summary["fits"][0]["written"].as_str().unwrap().contains("GOOD 1"));
    assert_eq!(count_with(&server, "BAD"), 4 * 3, "nothing is paid for twice");
}

#[test]
fn a_candidate_that_lost_its_replies_is_told_of() {
    let server = Server::start(|request| {
        if request.body.contains("GOOD 1") { reply("Hm, let me think") } else { heeding(request) }
    });
    let project = project(&server, TUNED, "methods: [tuned]");
    let warning = "may have biased the fit `tuned`: 12 unreadable of 36.";
    project.run(["fit", "a.cider"]).succeeds().says(warning);
    project.run(["run", "a.cider"]).succeeds().says(warning);
}

#[test]
fn a_task_on_both_sides_is_refused_however_it_is_written() {
    let server = Server::start(heeding);
    let project = project(&server, TUNED, "methods: [tuned]");
    let with_task = |question: &str, choices: [&str; 3]| {
        let task = json!({ "id": "t", "question": question, "choices": choices, "answer": "A" });
        project.write("train.jsonl", format!("{}{task}\n", training_tasks(2)));
    };
    with_task(" question  NUMBER 2?", ["z", "X", "y"]);
    for command in ["plan", "run", "fit"] {
        let refused = project.run([command, "a.cider"]).fails_with("[fit-overlap]");
        refused.says("its task `t` of train is the experiment's `q2` of test");
    }
    project.write("train.jsonl", r#"{"question": "Question number 2?", "answer": "x"}"#);
    project.run(["plan", "a.cider"]).fails_with("[fit-overlap]");
    assert_eq!(server.count(), 0);

    with_task("Question number 2?", ["other", "options", "here"]);
    run(&project, "out", &[]);
}

#[test]
fn a_trial_may_not_show_a_method_the_answer_to_its_own_task() {
    let server = Server::start(heeding);
    let fit = |tried: &str| {
        format!(
            "fit count on train {{
               max([1, 2], by: n => figure(accuracy, trial(majority_vote(opening: few_shot(take(tasks, n))), panel, {tried})))
             }}"
        )
    };
    let fields = "methods: [rounds(count)]";
    let project = project(&server, &fit("tasks"), fields);
    project.run(["run", "a.cider"]).fails_with("q0");
    assert_eq!(server.count(), 0);

    project.write("a.cider", source(&server, &fit("drop(tasks, 2)"), fields));
    run(&project, "out", &[]);
}

#[test]
fn cells_and_seeds_share_a_fit_unless_it_uses_what_is_swept() {
    let server = Server::start(heeding);
    let fits = format!("param extra = 0\nfit shots on train {{ take(tasks, 1) }}{TUNED}");
    let methods =
        "methods: [tuned, rounds(extra), majority_vote(opening: few_shot(shots)) as shown]";
    let fields = format!("{methods}\nseeds: [1, 2]\nsweep: {{ extra: [0, 1], heat: [0.5, 1] }}");
    let project = project(&server, &fits, &fields);
    let summary = run(&project, "out", &["--limit", "1"]);
    let fits = summary["fits"].as_array().unwrap();
    let cells_of = |name: &str| -> Vec<_> {
        let named = fits.iter().filter(|fit| fit["name"] == name);
        named.map(|fit| fit["cells"].as_array().unwrap().len()).collect()
    };
    assert_eq!(cells_of("shots"), [4]);
    assert_eq!(cells_of("tuned"), [2, 2]);
    // `--limit` is for the experiment's tasks alone.
    assert_eq!(count_with(&server, "GOOD 2"), 2 * 4 * 3);

    let only = run(&project, "only", &["--method", "shown"]);
    assert_eq!(only["fits"].as_array().unwrap().len(), 1);
}

#[test]
fn shards_take_the_fit_from_the_cache_and_merge_to_one_run() {
    let server = Server::start(heeding);
    let project = project(&server, COACHED, "methods: [single_agent(advised(advice))]");
    let shard =
        |shard: &str, out: &str| project.run(["run", "a.cider", "--shard", shard, "--out", out]);
    shard("0/2", "s0").fails_with("cider fit");
    assert_eq!(server.count(), 0);

    project.run(["fit", "a.cider"]).succeeds();
    let calls_of_fit = server.count();
    shard("0/2", "s0").succeeds();
    shard("1/2", "s1").succeeds();
    assert_eq!(server.count(), calls_of_fit + 3);
    project.run(["merge", "s1", "s0", "--out", "merged"]).succeeds();
    run(&project, "whole", &[]);
    assert_same_run(&project, "whole", "merged");
    project.run(["pack", "merged", "--out", "merged.ciderpack"]).succeeds();
    project.run(["verify", "merged.ciderpack"]).succeeds();
}

#[test]
fn submit_fits_before_it_queues_the_shards() {
    let server = Server::start(heeding);
    let project = project(&server, TUNED, "methods: [tuned]");
    project.write("bin/sbatch", "#!/bin/sh\necho 7\n");
    std::fs::set_permissions(project.path("bin/sbatch"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = project.path("bin");
    let project = project.env("PATH", path.to_str().unwrap());
    project.run(["submit", "a.cider", "--shards", "2"]).succeeds();
    assert_eq!(server.count(), 36);
    assert_eq!(count_with(&server, "Question number"), 0);
}

#[test]
fn a_trial_is_graded_as_the_experiment_is() {
    // The judge accepts only the second wording, which is not the gold.
    let server = Server::start(|request| {
        if request.body.contains("JUDGE") {
            return reply(&json!({ "correct": request.body.contains("the capital") }).to_string());
        }
        let answer = if request.body.contains("GOOD") { "the capital" } else { "Lyon" };
        reply(&json!({ "answer": answer, "confidence": 1, "rationale": "So." }).to_string())
    });
    let grading = "prompt grading -> { correct: Bool } \"JUDGE {{ candidate }} {{ gold }}\"";
    let fields = "methods: [tuned]\ngrader: judge(llm, with: grading)";
    let project = project(&server, &format!("{TUNED}{grading}"), fields);
    project.write("train.jsonl", r#"{"question": "Where is the Louvre?", "answer": "Paris"}"#);
    project.write("test.jsonl", r#"{"question": "Where is the Orsay?", "answer": "Paris"}"#);
    let planned = planned_calls(&project, &[]);
    let summary = run(&project, "out", &[]);
    assert!(summary["fits"][0]["written"].as_str().unwrap().contains("GOOD 1"));
    assert!(server.count() <= planned);
}

#[test]
fn other_training_data_makes_another_run() {
    let server = Server::start(heeding);
    let fits = "fit shots on train { take(tasks, 1) }";
    let project = project(&server, fits, "methods: [single_agent(few_shot(shots))]");
    run(&project, "out", &[]);
    project.write("train.jsonl", training_tasks(4).replace("Training", "Another"));
    project.run(["run", "a.cider", "--out", "out"]).exits(1);
    run(&project, "other", &[]);
    assert_eq!(count_with(&server, "Another question 0?"), 3);
}

#[test]
fn a_question_to_a_fitted_method_never_starts_the_fit() {
    let server = Server::start(heeding);
    let project = project(&server, TUNED, "methods: [tuned]");
    let ask = || project.run(["ask", "a.cider", "Which letter?"]);
    ask().fails_with("cider fit");
    assert_eq!(server.count(), 0);
    project.run(["fit", "a.cider"]).succeeds();
    ask().succeeds();
    let asked = server.requests().split_off(36);
    assert_eq!(asked.len(), 3);
    assert!(asked.iter().all(|request| request.body.contains("GOOD 1")));
}

#[test]
fn no_fit_makes_more_calls_than_its_plan() {
    let mut draws = ChaCha8Rng::seed_from_u64(24);
    let mut pick = |choices: &[&str]| choices[draws.next_u32() as usize % choices.len()].to_owned();
    let server = Server::answering();
    let mut chosen = std::collections::BTreeSet::new();
    for case in 0..16 {
        let some = pick(&[
            "tasks",
            "take(tasks, 2)",
            "drop(tasks, 1)",
            "take(drop(tasks, 1), 2)",
            "[t for t in tasks if t.id != \"q1\"]",
            "take(tasks, 1) + [r.task for r in trial(single_agent, panel, tasks) if not r.correct]",
        ]);
        let who = pick(&["panel", "take(panel, 2)", "panel + [coach]"]);
        let score = format!("figure(accuracy, trial(rounds(n, tip), {who}, {some}))");
        let count = pick(&[
            &format!("max([0, 2, 1], by: n => {score})"),
            &format!("first(sort(range(3), by: n => {score}))"),
            &format!("repeat 2 carrying 0 as n {{ if {score} < 0.6 {{ n + 1 }} else {{ n }} }}"),
            &format!("len([n for n in range(2) if {score} < 0.6])"),
        ]);
        let fits = format!("let tip = \"Case {case}.\"\nfit count on train {{ {count} }}");
        let project = project(&server, &fits, "methods: [rounds(count, tip)]");
        let planned = planned_calls(&project, &[]);
        let before = server.count();
        let summary = run(&project, "out", &[]);
        let made = server.count() - before;
        assert!(made > 9 && made <= planned, "{made} of {planned} calls for {fits}");
        chosen.insert(summary["fits"][0]["value"].to_string());
    }
    assert!(chosen.len() > 1, "every case came to {chosen:?}");
}

#[test]
fn reflection_finds_the_advice_that_helps() {
    let server = Server::start(heeding);
    let project =
        Project::new().file("train.jsonl", training_tasks(8)).file("test.jsonl", tasks(4));
    let model = format!(r#"model=openai("m", url: "{}", temperature: 0.7)"#, server.url);
    let mut arguments = vec!["run", "--out", "out"];
    for setting in [&model, "train_data=train.jsonl", "test_data=test.jsonl", "first_advice=BAD"] {
        arguments.extend(["--set", setting]);
    }
    let file = repository("experiments/reflection.cider");
    arguments.push(&file);
    project.run(arguments).succeeds().prints("GOOD: take");
    assert_eq!(figure(&project, "out", "plain", "accuracy"), 0.0);
    assert_eq!(figure(&project, "out", "coached", "accuracy"), 1.0);
    // The coach sees no task that the candidates are scored on.
    let is_coach = |request: &&Request| request.body.contains("A solver was given");
    let requests = server.requests();
    let to_coach: Vec<_> = requests.iter().filter(is_coach).collect();
    assert_eq!(to_coach.len(), 1);
    assert!((4..8).all(|task| !to_coach[0].body.contains(&format!("question {task}?"))));
}

#[test]
fn pruning_cuts_the_links_from_the_agent_that_misleads() {
    // Each agent is right, unless it reads the mole.
    let server = Server::start(|request| {
        let is_mole = request.json()["model"] == "mole";
        let answer = if is_mole || request.body.contains("TRUST ME") { "B" } else { "A" };
        let rationale = if is_mole { "TRUST ME" } else { "So." };
        reply(&json!({ "answer": answer, "confidence": 0.8, "rationale": rationale }).to_string())
    });
    let fits = format!(
        r#"use std.tuning {{ along, pruned_links }}
        let team = take(panel, 2) + [agent(openai("mole", url: "{}"), name: "mole")]
        fit links on train {{ pruned_links(rounds(1), team, tasks, steps: 12, batch_size: 4, every: 12, share: 0.34) }}"#,
        server.url
    );
    let project = project(&server, &fits, "methods: [rounds(1) through along(links) as pruned]");
    let summary = run(&project, "out", &[]);
    let links = summary["fits"][0]["value"].as_array().unwrap();
    assert_eq!(links.len(), 4);
    assert!(links.iter().all(|link| link["from"] != 2), "{links:?}");
}

#[test]
fn a_fitted_calibration_is_that_of_cider_calibrate() {
    let project = Project::new();
    let file = repository("experiments/calibration.cider");
    let summary = project.run(["run", &file, "--format", "json", "--limit", "2"]).succeeds().json();

    // The council alone, on the tasks of the fit.
    let [dev, train] =
        ["dev", "train"].map(|name| repository(&format!("data/splits/{name}.jsonl")));
    let swapped = ["--set", &format!("test_data={dev}"), "--set", &format!("dev_data={train}")];
    let command = ["run", &file, "--method", "council", "--out", "dev"];
    project.run([&command[..], &swapped].concat()).succeeds();
    project.run(["calibrate", "dev", "--method", "council", "--out", "steps.json"]).succeeds();
    let numbers = |steps: &Value| -> Vec<_> {
        let steps = steps.as_array().unwrap().iter();
        steps
            .map(|step| ["confidence", "accuracy"].map(|name| step[name].as_f64().unwrap()))
            .collect()
    };
    let by_command = numbers(&project.json("steps.json")["steps"]);
    assert!(by_command.len() > 1);
    assert_eq!(numbers(&summary["fits"][0]["value"]), by_command);
}

#[test]
fn a_fitted_conformal_threshold_gives_its_coverage() {
    let project = Project::new();
    let file = repository("experiments/conformal.cider");
    project.run(["run", &file, "--out", "out"]).succeeds();
    let coverage = figure(&project, "out", "split_conformal_social_choice", "conformal_coverage");
    // It aims at 0.8. Fitted and tested on 60 tasks each, it has a standard deviation of 0.07.
    assert!((0.66..0.94).contains(&coverage), "{coverage}");
}
