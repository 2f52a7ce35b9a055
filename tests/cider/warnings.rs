//! What a run says beside its figures: in the terminal, the report, the tables and the JSON summary.

use serde_json::{Value, json};

use crate::project::Project;
use crate::server::{Server, debate, ok, project, reply, tasks};
use crate::statistics::number;

const RUN: [&str; 4] = ["run", "a.cider", "--out", "out"];
const MODEL: &str = r#"openai("m", url: "URL/v1")"#;

fn summary(project: &Project, more: &[&str]) -> Value {
    project.run(RUN.iter().chain(&["--format", "json"]).chain(more)).json()
}

fn edit(project: &Project, old: &str, new: &str) {
    let source = project.read("a.cider");
    assert!(source.contains(old), "{old}");
    project.write("a.cider", source.replace(old, new));
}

/// As Ollama's OpenAI-style API answers.
fn ollama_counting(prompt_tokens: u64) -> Server {
    Server::start(move |_| {
        ok(json!({
            "choices": [{ "message": { "content": "Answer: A" }, "finish_reason": "stop" }],
            "usage": { "prompt_tokens": prompt_tokens, "completion_tokens": 5 },
            "system_fingerprint": "fp_ollama",
        }))
    })
}

#[test]
fn every_warning_is_in_the_report_and_the_summary_of_a_cached_run_too() {
    let server = ollama_counting(100);
    let project = project(&server, r#"openai("m", url: "URL/v1", temperature: 0)"#, 0, "");
    project.write("tasks.jsonl", tasks(3).replace("\"answer\"", "\"anwser\""));
    for is_cached in [false, true] {
        let summary = summary(&project, &[]);
        assert_eq!(summary["calls_made"] == 0, is_cached);
        let reports = ["out/report.md", "out/report.html"].map(|name| project.read(name));
        for words in ["at temperature 0", "nothing will be graded", "cuts long prompts"] {
            assert!(summary["warnings"].to_string().contains(words), "{words}: {summary}");
            assert!(reports.iter().all(|report| report.contains(words)), "{words}");
        }
    }
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds().prints("identical");
}

#[test]
fn a_prompt_that_the_server_may_have_cut_fails_its_task() {
    let server = ollama_counting(4096);
    project(&server, MODEL, 1, "").run(RUN).exits(3).says("may have been cut");

    // A server that drops whole turns counts only those that it kept.
    let server = ollama_counting(100);
    let project = project(&server, MODEL, 0, "");
    project.write("tasks.jsonl", json!({ "question": "word ".repeat(2000) }).to_string());
    project.run(RUN).exits(3).says("may have been cut");
}

#[test]
fn a_limit_says_that_it_took_the_first_rows_and_which_datasets_it_left_out() {
    let row = |dataset: &str| {
        format!("{}\n", json!({ "dataset": dataset, "question": dataset, "answer": "1" }))
    };
    let data = ["ants", "ants", "bees", "cats"].map(row).concat();
    let project = Project::new()
        .file("a.cider", debate("simulated()", ""))
        .file("tasks.jsonl", data + "broken\n");
    let notices = |project: &Project, more| {
        let notices = summary(project, more)["notices"].to_string();
        std::fs::remove_dir_all(project.path("out")).unwrap();
        notices
    };
    assert!(notices(&project, &["--limit", "2"]).contains("left out these datasets: bees, cats."));
    assert!(!notices(&project, &["--limit", "4"]).contains("limit"));
    edit(&project, "\"tasks.jsonl\"", "\"tasks.jsonl\", limit: 3");
    project
        .run(RUN)
        .succeeds()
        .prints("only the first rows of the data (3 tasks)")
        .prints("datasets: cats.");
    project.run(["pack", "out", "--out", "run.zip"]).succeeds();
    project.run(["verify", "run.zip"]).succeeds().prints("datasets: cats.");
}

#[test]
fn a_part_of_the_cost_is_never_given_as_the_total() {
    let server = Server::answering();
    let priced = r#"openai("m", url: "URL/v1", price: { input: 1000, output: 1000 })"#;
    let project = project(&server, priced, 1, "");
    let unpriced = format!(r#"}}, other {{ model: openai("n", url: "{}/v1") }} }}"#, server.url);
    edit(&project, "llm } }", &format!("llm {unpriced}"));
    let run =
        project.run(RUN.iter().chain(&["--format", "json"])).succeeds().says("at least $0.0900");
    assert_eq!(
        [&run.json()["usd"], &project.json("out/run_metadata.json")["usd"]],
        [&Value::Null; 2]
    );
}

#[test]
fn a_confidence_that_nobody_stated_is_shown_nowhere() {
    let server = Server::start(|_| reply("Answer: A"));
    let project = project(&server, MODEL, 2, "");
    edit(&project, "{ majority }", "{ confidence_weighted as majority }");
    project.run(RUN).succeeds().says("taken as 0.5 in debate").says("is a majority vote");
    let line = &project.predictions_of("out", "debate")[0];
    assert!(line["transcript"][0]["confidence"].is_null());
    assert_eq!(line["metadata"]["confidence_is_imputed"], true);
    project.run(["export", "out", "--out", "x", "--format", "csv"]).succeeds();
    let confidences =
        project.csv("x/results.csv").into_iter().map(|row| row["confidence"].parse().ok());
    assert_eq!(confidences.collect::<Vec<_>>(), [Some(1.0), Some(1.0), None, None]);
    let explain = ["explain", "out", "--task", "q0", "--method", "debate"];
    project.run(explain).succeeds().prints("confidence not stated").prints("confidence unknown");
    let ask = ["ask", "a.cider", "Which?", "--method", "debate"];
    project.run(ask).succeeds().prints("confidence: not stated");
}

#[test]
fn further_seeds_at_temperature_zero_cost_nothing() {
    let calls = |settings: &str| {
        let server = Server::answering();
        let model = format!(r#"openai("m", url: "URL/v1", {settings})"#);
        project(&server, &model, 2, "seeds: [1, 2, 3]").run(RUN).succeeds();
        server.count()
    };
    assert_eq!(calls("temperature: 0"), 12);
    assert_eq!(calls("temperature: 0.1"), 36);
    assert_eq!(calls(r#"temperature: 0, omit: ["temperature"]"#), 36);
}

#[test]
fn under_stop_every_table_that_does_not_allow_for_it_says_so() {
    let fields = r#"claims: { helps: debate > majority_vote on accuracy }, stop: "settled", analyses: [lift()]"#;
    let project = Project::new()
        .file("a.cider", debate("simulated()", fields) + "use std.metrics { accuracy }")
        .file("tasks.jsonl", tasks(30));
    assert_eq!(summary(&project, &[])["metrics"][0]["descriptive"], true);
    for table in [
        "aggregate_metrics",
        "tables/leaderboard",
        "tables/metrics",
        "tables/paired_tests",
        "tables/lift",
    ] {
        assert_eq!(project.csv(&format!("out/{table}.csv"))[0]["descriptive"], "true", "{table}");
    }
    assert!(!project.csv("out/tables/claims.csv")[0].contains_key("descriptive"));
}

#[test]
fn a_figure_on_fewer_results_has_its_own_count() {
    let source = debate("simulated()", "metrics: [first_two, always]")
        + r#"metric first_two { each: if result.task.id in ["q0", "q1"] { 1 } else { none } }
metric always { each: 1 }"#;
    let project = Project::new().file("a.cider", source).file("tasks.jsonl", tasks(5));
    project.run(RUN).succeeds().prints("first_two has a value for only 2 of the 5 results");
    for table in ["aggregate_metrics", "tables/leaderboard", "tables/results"] {
        let row = &project.csv(&format!("out/{table}.csv"))[0];
        assert!(number(row, "first_two_n") == 2.0 && !row.contains_key("always_n"), "{row:?}");
    }
}

#[test]
fn choose_ranks_only_on_the_same_tasks_and_gives_the_reports_interval() {
    let source = debate("simulated()", r#"sweep: { file: ["tasks.jsonl", "other.jsonl"] }"#)
        .replace(r#"load("tasks.jsonl")"#, "load(file)\nparam file = \"tasks.jsonl\"");
    let other = tasks(20).replace("Question", "Riddle");
    let project = Project::new()
        .file("a.cider", source)
        .file("tasks.jsonl", tasks(20))
        .file("other.jsonl", other);
    project.run(RUN).succeeds();
    project.run(["choose", "out"]).fails_with("different tasks").says("--set file=tasks.jsonl");
    project.run(["choose", "out", "--method", "debat"]).fails_with("did you mean `debate`");
    let narrowed =
        ["choose", "out", "--set", "file=other.jsonl", "--method", "debate", "--format", "json"];
    let choice = project.run(narrowed).succeeds().json();
    let rows = project.csv("out/tables/leaderboard.csv");
    let row =
        rows.iter().find(|row| row["method"] == "debate" && row["file"] == "other.jsonl").unwrap();
    for column in ["accuracy", "accuracy_low", "accuracy_high"] {
        assert_eq!(choice[column], number(row, column));
    }
}

#[test]
fn compare_keeps_to_the_clusters_of_either_run() {
    let project = crate::statistics::contest("");
    project.run(["run", "a.cider", "--out", "plain"]).succeeds();
    edit(&project, "experiment main {", "experiment main {\n  cluster: \"topic\"");
    edit(&project, "agents[index]", "agents[1 - index]");
    project.run(["run", "a.cider", "--out", "clustered"]).succeeds();
    let p = |first, second| {
        project.run(["compare", first, second, "--format", "json"]).succeeds().json()["methods"][0]
            ["p"]
            .take()
    };
    assert_eq!(p("plain", "clustered"), p("clustered", "plain"));
}
