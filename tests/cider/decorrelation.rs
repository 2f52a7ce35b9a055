//! The analysis `decorrelation`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::icg::column;
use crate::project::{Project, repository};
use crate::scene::{assert_near, json_lines, line, reply};
use crate::server::{self, Server};

type Row = BTreeMap<String, String>;

fn study(tasks: &[Value], panel: &str, rest: &str) -> Project {
    let source = format!(
        r#"use std.baselines {{ majority_vote, single_agent }}
        use std.council {{ council }}
        agents roster {{ {panel} }}
        experiment main {{ data: load("tasks.jsonl"), agents: roster, {rest} }}"#
    );
    Project::new().file("a.cider", source).file("tasks.jsonl", json_lines(tasks))
}

const USUAL: &str = "methods: [majority_vote], analyses: [decorrelation()]";

/// Runs scripted agents, each with a name, its tags and a reply for each task.
fn scripted(tasks: &[Value], agents: &[(&str, &str, Vec<String>)], status: i32) -> Project {
    let (mut panel, mut script) = (String::new(), Vec::new());
    for (name, tags, replies) in agents {
        panel += &format!("{name} {{ model: scripted(\"script.jsonl\", tags: [{tags}]) }}\n");
        let lines =
            replies.iter().zip(1..).map(|(text, id)| line(&format!("{id}"), *name, 0, text));
        script.extend(lines);
    }
    let project = study(tasks, &panel, USUAL).file("script.jsonl", json_lines(&script));
    project.run(["run", "a.cider", "--out", "out"]).exits(status);
    project
}

fn table(project: &Project, name: &str) -> Vec<Row> {
    project.csv(&format!("out/tables/{name}.csv"))
}

#[track_caller]
fn holds(row: &Row, expected: &[(&str, f64)]) {
    expected.iter().for_each(|(name, value)| assert_near(&row[*name].parse().unwrap(), *value));
}

fn choice(options: usize) -> Value {
    json!({ "question": "Which?", "choices": (0..options).map(|at| format!("option {at}")).collect::<Value>() })
}

fn scale() -> Value {
    json!({ "question": "How far?", "metadata": { "kind": "scale" } })
}

fn answers(spaced: &str) -> Vec<String> {
    spaced
        .split(' ')
        .map(|answer| json!({ "answer": answer.replace('_', " ") }).to_string())
        .collect()
}

#[test]
fn a_worked_example_has_its_distances_and_exact_p_values() {
    let tasks = [vec![choice(2); 4], vec![scale(); 4]].concat();
    let agents = [
        ("a1", r#""lab:a", "bloc:x""#, answers("A A A B 2 8 5 9")),
        ("a2", r#""Lab: A", "bloc:x""#, answers("A A A B 3/10 8_out_of_10 4 7")),
        ("b1", r#""lab:b", "bloc:x""#, answers("A B A A 6 5 5 2")),
        ("b2", r#""lab:b", "bloc:x""#, answers("A B B A 7 5 11 3")),
        ("c1", r#""lab:c", "bloc:y""#, answers("B A B B 9 1 8 6")),
        ("c2", r#""lab:c", "bloc:y""#, answers("B A A B 8 2 10 6")),
    ];
    let project = scripted(&tasks, &agents, 0);
    let (leaders, pairs) =
        (table(&project, "decorrelation"), table(&project, "decorrelation_pairs"));
    assert!(leaders.iter().map(|row| &row["agent"]).eq(["b2", "c1", "b1", "c2", "a1", "a2"]));
    holds(&leaders[0], &[("disagreement", 0.522857), ("missing_rate", 0.125)]);
    holds(&pairs[0], &[("disagreement", 0.05), ("tasks", 8.0), ("tv_tasks", 0.0)]);
    holds(&pairs[2], &[("disagreement", 0.628571), ("tasks", 7.0)]);
    let bound = |side: &str| pairs[2][&format!("disagreement_{side}")].parse::<f64>().unwrap();
    assert!((0.0..0.3).contains(&bound("low")) && (0.9..=1.0).contains(&bound("high")));
    holds(&table(&project, "decorrelation_kinds")[15], &[("disagreement", 0.1), ("tasks", 4.0)]);
    let checks = table(&project, "decorrelation_checks");
    holds(&checks[0], &[("T", 0.383929), ("p", 6.0 / 90.0), ("smallest_p", 1.0 / 15.0)]);
    holds(&checks[1], &[("T", 0.009375), ("p", 1.0)]);
    assert_eq!(checks[0]["verdict"], "inconclusive");
    assert!(project.read("out/report.md").contains("closest pair is a1 and a2"));
    assert!(project.read("out/plots/decorrelation.svg").contains("Disagreement"));
}

#[test]
fn total_variation_uses_stated_confidence_and_no_default() {
    for (options, one, other, expected) in [
        (2, ("A", 0.51), ("A", 0.99), 0.48),
        (2, ("A", 0.51), ("B", 0.51), 0.02),
        (3, ("A", 0.7), ("B", 0.6), 0.5),
        (4, ("A", 0.1), ("B", 0.25), 0.0),
    ] {
        let say =
            |(answer, confidence)| [vec![reply(answer, confidence, "")], answers(answer)].concat();
        let agents = [("a", "", say(one)), ("b", "", say(other))];
        let project = scripted(&[choice(options), choice(options)], &agents, 0);
        let expected = [("total_variation", expected), ("tv_tasks", 1.0), ("tasks", 2.0)];
        holds(&table(&project, "decorrelation_pairs")[0], &expected);
    }
}

#[test]
fn a_missing_answer_is_no_disagreement_and_a_failed_call_is_no_cofailure() {
    let task = json!({ "question": "Which?", "choices": ["x", "y"], "answer": "A" });
    // Nobody has a reply for the third task, so it fails.
    let agents =
        [("a", r#""lab:a""#, answers("B A")), ("b", "", answers("B ?")), ("c", "", answers("? ?"))];
    let project = scripted(&vec![task; 3], &agents, 1);
    let pairs = table(&project, "decorrelation_pairs");
    holds(&pairs[0], &[("disagreement", 0.0), ("tasks", 1.0)]);
    assert_eq!((&*pairs[1]["disagreement"], &*pairs[1]["tasks"]), ("", "0"));
    holds(&table(&project, "cofailure")[0], &[("tasks", 2.0), ("left_out", 1.0), ("beta", 0.5)]);
    let check = &table(&project, "decorrelation_checks")[0];
    assert_eq!((&*check["verdict"], &*check["untagged"]), ("not testable", "b, c"));
}

#[test]
fn two_pools_agree_in_every_pair_and_differ_in_beta() {
    let project = Project::new();
    project.run(["run", &repository("experiments/cofailure.cider"), "--out", "out"]).succeeds();
    let (pools, pairs) = (table(&project, "cofailure"), table(&project, "cofailure_pairs"));
    assert_eq!(pairs.len(), 6);
    for pair in &pairs {
        holds(pair, &[("error_one", 0.3), ("both_wrong", 0.15), ("error_correlation", 2.0 / 7.0)]);
    }
    holds(&pools[0], &[("beta", 0.0), ("beta_high", 0.036217), ("majority", 0.55)]);
    holds(&pools[1], &[("beta", 0.15), ("beta_low", 0.086454), ("beta_high", 0.235308)]);
    holds(&pools[1], &[("majority", 0.85), ("if_independent", 0.027), ("best_single", 0.7)]);
}

#[test]
fn the_study_recovers_planted_labs_and_styles_and_finds_no_bloc() {
    let project = Project::new();
    project.run(["run", &repository("experiments/decorrelation.cider"), "--out", "out"]).succeeds();
    let checks = table(&project, "decorrelation_checks");
    assert_eq!(checks[0]["verdict"], "passes");
    assert!(checks[1]["verdict"].ends_with("not significantly"));
    let styles = table(&project, "calibration_styles");
    let planted = ["well-calibrated", "assertive", "humble", "well-calibrated"];
    assert!(styles.iter().map(|row| &row["style"]).eq(planted.iter().flat_map(|it| [it; 2])));
    // The battery takes no part in the distances.
    holds(&table(&project, "decorrelation_pairs")[0], &[("tasks", 40.0), ("tv_tasks", 20.0)]);
}

#[test]
fn a_planted_bloc_is_found_and_is_not_taken_for_a_lab() {
    let lab = |lab: usize| {
        let bloc = lab % 2;
        let tags = format!(r#"["lab:{lab}", "bloc:{bloc}"]"#);
        format!(
            r#"l{lab} {{ model: simulated(correlation: 0.7, family: "{bloc}", tags: {tags}) }}"#
        )
    };
    let panel = (0..9).map(lab).collect::<Vec<_>>().join("\n");
    let project = study(&vec![choice(4); 40], &panel, USUAL);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    let checks = table(&project, "decorrelation_checks");
    assert!(checks.iter().map(|row| &row["verdict"]).eq(["not testable", "closer"]));
    holds(&checks[1], &[("p", 2.0 / 126.0)]);
}

#[test]
fn planted_correlation_shows_in_the_errors_and_in_beta() {
    let tasks = vec![json!({ "question": "Which?", "choices": ["x", "y"], "answer": "A" }); 1000];
    for planted in [0.0_f64, 0.5] {
        let panel = format!("m[3] {{ model: simulated(accuracy: 0.7, correlation: {planted}) }}");
        let project = study(&tasks, &panel, USUAL);
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        for found in column(&project, "cofailure_pairs", "one", "error_correlation").values() {
            assert!((found - planted).abs() < 0.1, "{found} is not {planted}");
        }
        // All three follow the family, or two do, or there are three separate draws.
        let (all, two) = (planted.powf(1.5), 3.0 * planted * (1.0 - planted.sqrt()));
        let beta = all * 0.3 + two * 0.09 + (1.0 - all - two) * 0.027;
        let bound = |side| column(&project, "cofailure", "method", side)["majority_vote"];
        assert!((bound("beta_low")..bound("beta_high")).contains(&beta), "{beta}");
    }
}

#[test]
fn a_style_needs_enough_answers_and_follows_its_thresholds() {
    let tasks = vec![json!({ "question": "Which?", "choices": ["x", "y"], "answer": "A" }); 10];
    let say = |right, sure, unsure| {
        let replies = (0..10)
            .map(|at| if at < right { reply("A", sure, "") } else { reply("B", unsure, "") });
        replies.collect()
    };
    let agents = [
        ("a", "", say(4, 0.9, 0.1)),
        ("b", "", say(10, 0.69, 0.0)),
        ("c", "", say(6, 0.9, 0.1)),
        ("d", "", say(5, 0.7, 0.61)),
        ("e", "", say(5, 0.7, 0.6)),
    ];
    let styles = table(&scripted(&tasks, &agents, 0), "calibration_styles");
    let expected = [
        "undetermined: too few right",
        "humble",
        "undetermined: too few wrong",
        "assertive",
        "well-calibrated",
    ];
    assert!(styles.iter().map(|row| &row["style"]).eq(expected));
    holds(&styles[4], &[("accuracy", 0.5), ("brier", 0.225), ("ece", 0.45)]);
}

#[test]
fn an_ordinary_runs_private_round_is_analysed_at_no_cost() {
    let tasks = vec![json!({ "question": "Which?", "choices": ["x", "y"], "answer": "A" }); 20];
    let run = |rest: &str| {
        let project = study(
            &tasks,
            "m[3] { model: simulated(conformity: 1) }",
            &format!("seeds: [1, 2], {rest}"),
        );
        let calls =
            project.run(["plan", "a.cider", "--format", "json"]).json()["max_calls"].clone();
        project.run(["run", "a.cider", "--out", "out"]).succeeds();
        (calls, project)
    };
    let (calls, council) = run("methods: [single_agent, council], analyses: [decorrelation()]");
    assert_eq!(calls, run("methods: [single_agent, council]").0);
    let distances = |project| column(project, "decorrelation", "agent", "disagreement");
    assert_eq!(distances(&council), distances(&run(USUAL).1));
    assert!(
        table(&council, "cofailure")
            .iter()
            .map(|row| (&*row["seed"], &*row["tasks"]))
            .eq([("1", "20"), ("2", "20")])
    );
}

#[test]
fn contradictory_tags_and_a_lone_agent_are_refused_before_any_call() {
    let panel = r#"a { model: simulated(tags: ["lab:l", "bloc:x"]) }
        b { model: simulated(tags: ["lab:l", "bloc:y"]) }"#;
    study(&[scale()], panel, USUAL).run(["run", "a.cider"]).fails_with("lab `l` is in two blocs");
    let alone = study(&[scale()], "a { model: simulated() }", USUAL);
    alone.run(["run", "a.cider"]).fails_with("no method asks more than one");
}

#[test]
fn a_stray_ungraded_row_discards_nothing_and_a_worded_refusal_is_missing() {
    let mut tasks = vec![json!({ "question": "Who?", "answer": "Ann" }); 4];
    tasks.push(json!({ "question": "Why?" }));
    let agents = [
        ("a", "", answers("Ann Ann Ann Ann x")),
        ("b", "", answers("Ann Bo insufficient_information I_don't_know x")),
    ];
    let project = scripted(&tasks, &agents, 0);
    holds(
        &table(&project, "decorrelation_pairs")[0],
        &[("tasks", 3.0), ("disagreement", 1.0 / 3.0)],
    );
    assert_eq!(column(&project, "decorrelation", "agent", "missing_rate")["b"], 0.4);
    assert_eq!(table(&project, "decorrelation")[0]["measured_on"], "all 5 tasks");
    assert!(!project.read("out/report.md").contains('`'));
}

#[test]
fn only_the_agents_seated_for_a_task_count() {
    let task =
        |units| json!({ "question": "Who?", "answer": "Ann", "evidence": vec!["Text."; units] });
    let project = study(&[task(2), task(3)], "r[*] { model: simulated(accuracy: 0) }", USUAL);
    project.run(["run", "a.cider", "--out", "out"]).succeeds();
    holds(&table(&project, "cofailure")[0], &[("tasks", 2.0), ("left_out", 0.0), ("beta", 1.0)]);
    assert!(column(&project, "decorrelation", "agent", "missing_rate").into_values().eq([0.0; 3]));
}

#[test]
fn a_failed_call_is_missing_for_its_own_model_only_and_replays_alike() {
    let mock = Server::start(|it| match it.json()["model"].as_str() {
        Some("b") if it.body.contains("First?") => server::refusal(500, "down"),
        Some("c") if it.body.contains("First?") => server::reply(r#"{"answer": "B"}"#),
        _ => server::reply(r#"{"answer": "A"}"#),
    });
    let seat = |name| {
        format!(r#"{name} {{ model: openai("{name}", url: "{}/v1", retries: 0) }}"#, mock.url)
    };
    let tasks = ["First?", "Second?"].map(|it| json!({ "question": it, "choices": ["x", "y"] }));
    let project = study(&tasks, &["a", "b", "c"].map(seat).join("\n"), USUAL);
    project.run(["run", "a.cider", "--out", "out"]).exits(3);
    let pairs = table(&project, "decorrelation_pairs");
    holds(&pairs[0], &[("tasks", 1.0), ("disagreement", 0.0)]);
    holds(&pairs[1], &[("tasks", 2.0), ("disagreement", 0.5)]);
    assert!(
        column(&project, "decorrelation", "agent", "missing_rate")
            .into_values()
            .eq([0.0, 0.5, 0.0])
    );
    let failed = &project.jsonl("out/predictions.jsonl")[0];
    let arrived: Vec<_> =
        failed["transcript"].as_array().unwrap().iter().map(|message| &message["agent"]).collect();
    assert_eq!(
        json!([failed["status"], arrived, failed["cost"]["calls"]]),
        json!(["failed", ["a", "c"], 2])
    );

    let files =
        || ["report.md", "predictions.jsonl"].map(|name| project.read(&format!("out/{name}")));
    let before = files();
    std::fs::remove_dir_all(project.path(".cider-cache")).unwrap();
    project.run(["report", "out"]);
    assert_eq!(files(), before);
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds();
    assert_eq!(mock.count(), 6);
    for (shard, out) in [("0/2", "s0"), ("1/2", "s1")] {
        project.run(["run", "a.cider", "--shard", shard, "--out", out]);
    }
    project.run(["merge", "s0", "s1", "--out", "merged"]);
    assert_eq!(project.read("merged/predictions.jsonl"), before[1]);
    assert_eq!(project.csv("merged/tables/decorrelation_pairs.csv"), pairs);
}
