//! What each release stored still opens. A folder of `tests/released/` is never edited.
//! The runs of format 3 were made by 2d1fe01.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::bundle::rescore;
use crate::project::{Project, files_under, repository, sha256};
use crate::server::Server;

/// A copy of a fixture such as `2/ties`, with its run in `run`.
pub fn fixture(name: &str) -> Project {
    let path = format!("{}/{name}", repository("tests/released"));
    if Path::new(&path).is_dir() {
        return Project::copy_of(path);
    }
    let project = Project::new().file("run.zip", fs::read(path + ".zip").unwrap());
    let mut bundle =
        zip::ZipArchive::new(fs::File::open(project.path("run.zip")).unwrap()).unwrap();
    bundle.extract(project.path("run")).unwrap();
    project
}

/// Whether `new` has every value that `old` has. A later format may add fields.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

fn assert_keeps(new: &[Value], old: &[Value]) {
    assert_eq!(new.len(), old.len());
    for (new, old) in new.iter().zip(old) {
        assert!(keeps(new, old), "{new}\n{old}");
    }
}

/// Every figure of the tables that `report` writes again is the one that the run stored.
fn assert_report_keeps_the_figures(project: &Project) {
    let names = files_under(&project.path("run")).into_keys();
    let is_of_figures = |name: &String| {
        name.starts_with("tables/")
            && name.ends_with(".csv")
            && !name.contains("leaderboard")
            && !name.contains("methods")
    };
    let tables: Vec<_> = names
        .filter(is_of_figures)
        .map(|name| (project.csv(&format!("run/{name}")), name))
        .collect();
    let bill = || {
        project
            .read("run/report.md")
            .lines()
            .find(|line| line.starts_with("**Cost:**"))
            .map(String::from)
    };
    let stored_bill = bill();
    project.run(["report", "run"]).succeeds();
    let calls_and_tokens =
        regex::Regex::new(r"\S+ distinct calls, with \S+ tokens in and \S+ out").unwrap();
    let calls = |bill: Option<String>| Some(calls_and_tokens.find(&bill?)?.as_str().to_owned());
    let has_failures = project.json("run/run_metadata.json")["failed"] != 0;
    // The stored bill left out the calls of failed results.
    assert!(
        stored_bill.is_none() || has_failures || calls(bill()) == calls(stored_bill.clone()),
        "{:?} was {stored_bill:?}",
        bill()
    );
    for (stored, name) in tables {
        let written = project.csv(&format!("run/{name}"));
        for row in &stored {
            let is_same = |new: &str, old: &str| match (new.parse::<f64>(), old.parse::<f64>()) {
                (Ok(new), Ok(old)) => (new - old).abs() < 1e-9,
                _ => new == old,
            };
            let is_kept = written.iter().any(|new| {
                row.iter().all(|(title, old)| new.get(title).is_none_or(|new| is_same(new, old)))
            });
            assert!(is_kept, "{name} lacks {row:?}: {written:?}");
        }
    }
}

fn assert_exports_its_predictions(project: &Project) {
    project.run(["export", "run", "--out", "exported", "--format", "jsonl"]).succeeds();
    let stored = project.jsonl("run/predictions.jsonl");
    for method in stored.iter().map(|line| line["method"].as_str().unwrap()) {
        assert_keeps(
            &project.jsonl(&format!("exported/raw/{method}.jsonl")),
            &project.predictions_of("run", method),
        );
    }
}

fn opens_whole(name: &str) {
    let project = fixture(name);
    let before = files_under(&project.path("run"));
    assert_exports_its_predictions(&project);
    project.run(["verify", "run.zip"]).succeeds();
    let mut pack = vec!["pack", "run", "--out", "again.zip"];
    if name == "3/programs" {
        // The run remembers that it withheld a file.
        project.run(&pack).fails_with("grade.py:4: this looks like a key");
        pack.push("--allow-keys");
    }
    project.run(pack).succeeds();
    project.run(["verify", "again.zip"]).succeeds();
    assert!(files_under(&project.path("run")) == before);
    assert_report_keeps_the_figures(&project);
}

/// Formats 1 and 2 are partly rebuilt from their source, and must open whatever becomes of the language.
fn opens_whole_with_and_without_its_source(name: &str) {
    opens_whole(name);
    let project = fixture(name);
    project.run(["verify", "run.zip"]).succeeds().prints("its means follow from its records");
    let mut manifest = project.json("run/inputs/manifest.json");
    manifest["files"]["study.cider"] = sha256(b"gone").into();
    project.write(&format!("run/inputs/{}", sha256(b"gone")), "gone");
    project.write("run/inputs/manifest.json", manifest.to_string());
    assert_exports_its_predictions(&project);
    assert_report_keeps_the_figures(&project);
    let first = &project.jsonl("run/predictions.jsonl")[0];
    let [task, method] = ["id", "method"].map(|field| first[field].as_str().unwrap());
    project
        .run(["explain", "run", "--task", task, "--method", method])
        .succeeds()
        .prints("not recorded");
}

/// The folder `exported` of a fixture has the tables as its own release exported them.
fn opens_whole_and_exports_the_same_tables(name: &str) {
    opens_whole(name);
    let project = fixture(name);
    project.run(["export", "run", "--out", "again", "--format", "csv"]).succeeds();
    let tables = files_under(&project.path("exported"));
    assert!(tables.contains_key("results.csv") && tables.contains_key("messages.csv"));
    for table in tables.keys() {
        let rows = |folder: &str| {
            let rows = project.csv(&format!("{folder}/{table}"));
            Vec::from_iter(rows.iter().map(|row| json!(row)))
        };
        assert_keeps(&rows("again"), &rows("exported"));
    }
}

macro_rules! test_each {
    ($check:ident; $($test:ident: $name:literal,)*) => {$(
        #[test]
        fn $test() {
            $check($name);
        }
    )*};
}

test_each! {
    opens_whole_with_and_without_its_source;
    counterfactual_1: "1/counterfactual",
    evidence_1: "1/evidence",
    failed_1: "1/failed",
    grader_1: "1/grader",
    injection_1: "1/injection",
    misread_1: "1/misread",
    rounds_1: "1/rounds",
    shards_1: "1/shards",
    counterfactual_2: "2/counterfactual",
    equal_cost_2: "2/equal_cost",
    failed_2: "2/failed",
    judge_2: "2/judge",
    resumed_2: "2/resumed",
    rubric_2: "2/rubric",
    shards_2: "2/shards",
    simulated_2: "2/simulated",
    stop_2: "2/stop",
    ties_2: "2/ties",
    tools_2: "2/tools",
    unversioned_2: "2/unversioned",
}

test_each! {
    opens_whole_and_exports_the_same_tables;
    answers_3: "3/answers",
    attack_3: "3/attack",
    evidence_3: "3/evidence",
    fit_3: "3/fit",
    game_3: "3/game",
    long_3: "3/long",
    programs_3: "3/programs",
    recorded_3: "3/recorded",
    services_3: "3/services",
    shards_3: "3/shards",
    stop_3: "3/stop",
}

#[test]
fn a_cache_and_a_bundle_of_format_3_each_answer_every_call_of_their_run() {
    for name in ["3/answers", "3/attack", "3/fit", "3/game", "3/long"] {
        let project = fixture(name);
        let stored = real_replies(&project.jsonl("run/predictions.jsonl"));
        project.run(["run", "study.cider", "--offline", "--cache", "cache"]).succeeds();
        assert_eq!(real_replies(&project.jsonl("runs/main/predictions.jsonl")), stored, "{name}");

        let reader = Project::new().file("run.zip", fs::read(project.path("run.zip")).unwrap());
        rescore(&reader, || ()).succeeds();
        let rescored = reader.jsonl("run/runs/main/predictions.jsonl");
        assert_eq!(real_replies(&rescored), stored, "{name}");
    }
}

#[test]
fn shards_of_format_3_merge_to_the_results_that_they_stored() {
    let project = fixture("3/shards");
    project.run(["merge", "shard-1", "shard-0", "--out", "merged"]).succeeds();
    assert_keeps(
        &project.jsonl("merged/predictions.jsonl"),
        &project.jsonl("run/predictions.jsonl"),
    );
}

#[test]
fn a_ledger_of_version_2_still_counts_against_the_budget() {
    let (project, server) = (fixture("3/killed"), Server::answering());
    let moved = project.read("study.cider").replace("url:", &format!("url: {:?}, id:", server.url));
    let resume = ["run", "study.cider", "--out", "run"];

    // Six calls were answered, and two were in flight when the run was killed.
    project.write("study.cider", moved.replace("calls: 100", "calls: 8"));
    project.run(resume).exits(3).says("budget");
    assert_eq!(server.count(), 0);

    project.write("study.cider", moved.replace("calls: 100", "calls: 10"));
    project.run(resume).succeeds();
    assert_eq!(server.count(), 2);
}

/// Simulated agents are not cached, and draw their replies anew.
fn real_replies(lines: &[Value]) -> Vec<Value> {
    let messages = lines.iter().flat_map(|line| line["transcript"].as_array().unwrap());
    let texts = messages.map(|message| message["text"].clone());
    let real: Vec<_> = texts.filter(|text| !text.to_string().contains("Simulated")).collect();
    assert!(!real.is_empty());
    real
}

#[test]
fn an_unpacked_bundle_runs_from_its_cache_and_starts_no_program() {
    for name in ["1/rounds", "2/run", "2/programs", "2/judge", "2/tools"] {
        let reader =
            Project::new().file("run.zip", fs::read(fixture(name).path("run.zip")).unwrap());
        // Today a grader is asked about answers that this run left ungraded.
        let is_graded_anew = name == "2/judge";
        rescore(&reader, || ()).exits(if is_graded_anew { 3 } else { 0 });
        let original = reader.json("run/runs/original/inputs/manifest.json");
        let again = reader.jsonl(&format!(
            "run/runs/{}/predictions.jsonl",
            original["experiment"].as_str().unwrap()
        ));
        assert_eq!(
            real_replies(&again),
            real_replies(&reader.jsonl("run/runs/original/predictions.jsonl")),
            "{name}"
        );
        reader.run(["report", "run/runs/original"]).succeeds();
    }
}

#[test]
fn a_cache_of_each_format_answers_the_calls_of_its_run() {
    let project = fixture("2/run")
        .file("calls.sqlite", fs::read(repository("tests/released/2/calls.sqlite")).unwrap());
    project.run(["unpack", "run.zip", "--out", "study"]).succeeds();
    fs::remove_dir_all(project.path("study/runs")).unwrap();
    project.run(["run", "study/released.cider", "--offline", "--cache", "."]).succeeds();
    assert_eq!(
        real_replies(&project.jsonl("runs/released/predictions.jsonl")),
        real_replies(&project.jsonl("run/predictions.jsonl")),
    );

    for name in ["1/rounds", "1/evidence"] {
        let project = fixture(name);
        let run = ["run", "study.cider", "--offline", "--cache", "cache"];
        project.run(run).fails_with("answer_first");
        let upgraded = project
            .read("study.cider")
            .replace("cider 1\n", "")
            .replace("temperature:", "replies: \"answer_first\", temperature:");
        project.write("study.cider", upgraded);
        project.run(run).succeeds();
    }
}

#[test]
fn a_run_that_today_s_rules_leave_as_it_is_is_resumed_in_place() {
    let project = fixture("2/stop");
    let stored = project.jsonl("run/predictions.jsonl");
    project.run(["run", "study.cider", "--out", "run", "--offline", "--cache", "none"]).succeeds();
    assert_eq!(project.jsonl("run/predictions.jsonl"), stored);
    assert_eq!(project.json("run/inputs/manifest.json")["format_version"], 3);
    assert!(!project.path("run/replies.jsonl").exists() && !project.path("run/raw").exists());
}

#[test]
fn a_run_whose_ties_fall_otherwise_today_is_kept_and_regraded_without_a_call() {
    for name in ["2/ties", "2/tools", "2/counterfactual", "2/simulated"] {
        let project = fixture(name);
        project.run(["run", "study.cider", "--out", "run", "--offline"]).fails_with("would change");
        project.run(["regrade", "run", "--out", "new", "--offline"]).succeeds();
        assert!(!project.csv("new/regraded.csv").is_empty(), "{name}");
    }
}

#[test]
fn an_edited_experiment_replaces_no_earlier_release_s_run() {
    let project = fixture("2/simulated");
    project.write(
        "study.cider",
        project.read("study.cider").replacen("{ model:", "{ weight: 3, model:", 1),
    );
    project.run(["run", "study.cider", "--out", "run"]).fails_with("weight: 1.0 → 3.0");
    project.write("run/predictions.jsonl", "");
    project.run(["run", "study.cider", "--out", "run"]).fails_with("predictions.jsonl is damaged");
}

#[test]
fn a_killed_run_keeps_its_replies_when_it_is_resumed() {
    for (name, failed) in
        [("2/killed", "2 of 12"), ("2/killed_again", "1 of 12"), ("3/killed", "1 of 4")]
    {
        let project = fixture(name);
        project.run(["report", "run"]).succeeds().prints("This run is partial");
        let resume = [
            "run",
            "study.cider",
            "--out",
            "run",
            "--offline",
            "--allow-missing",
            "--cache",
            "none",
        ];
        project.run(resume).exits(3).says(failed);
        assert!(!project.path("run/.partial").exists());
    }
}

#[test]
fn a_run_that_today_s_rules_would_change_is_never_replaced_and_regrade_lists_how() {
    let project = fixture("1/misread");
    let upgraded = project
        .read("study.cider")
        .replace("cider 1\n", "")
        .replace("temperature:", "replies: \"answer_first\", temperature:");
    project.write("study.cider", upgraded);
    let before = files_under(&project.path("run"));
    project
        .run(["run", "study.cider", "--out", "run", "--offline", "--allow-missing"])
        .fails_with("would change");
    project.run(["verify", "run.zip"]).succeeds().prints("Today's rules differ");
    project
        .run(["regrade", "run", "--out", "new", "--offline", "--allow-missing"])
        .prints("became right");
    assert!(
        project
            .csv("new/regraded.csv")
            .iter()
            .any(|row| row["what"] == "correct" && row["after"] == "true")
    );
    let mut after = files_under(&project.path("run"));
    after.retain(|name, _| name != ".lock" || before.contains_key(name));
    assert!(after == before);
}

#[test]
fn shards_merge_to_the_results_that_they_stored() {
    for name in ["1/shards", "2/shards"] {
        let project = fixture(name);
        let merged = project.run(["merge", "shard-1", "shard-0", "--out", "merged"]).succeeds();
        merged.prints("joined as they are");
        assert_keeps(
            &project.jsonl("merged/predictions.jsonl"),
            &project.jsonl("run/predictions.jsonl"),
        );
        let accuracies = |run| {
            Vec::from_iter(
                project
                    .csv(&format!("{run}/aggregate_metrics.csv"))
                    .into_iter()
                    .map(|row| row["accuracy"].clone()),
            )
        };
        assert_eq!(accuracies("merged"), accuracies("run"));
        project.run(["pack", "merged", "--out", "merged.zip"]).succeeds();
        project.run(["verify", "merged.zip"]).succeeds();
        project
            .run(["merge", "shard-1", "shard-0", "--out", "run"])
            .fails_with("run holds the results");
    }
}

#[test]
fn a_file_that_is_cut_short_is_noticed() {
    for (name, file) in [
        ("1/rounds", "predictions.jsonl"),
        ("2/ties", "predictions.jsonl"),
        ("2/ties", "replies.jsonl"),
        ("2/ties", "aggregate_metrics.csv"),
    ] {
        let project = fixture(name);
        let whole = project.read(&format!("run/{file}"));
        for end in [whole.trim_end().rfind('\n').unwrap() + 1, whole.len() / 2] {
            project.write(&format!("run/{file}"), &whole.as_bytes()[..end]);
            project.run(["report", "run"]).fails_with("is damaged").says(file);
        }
    }
}

#[test]
fn a_prompt_is_kept_only_if_its_call_is_stored() {
    let project = fixture("1/rounds");
    let mut replies = project.jsonl("run/replies.jsonl");
    replies[1]["key"] = json!("0".repeat(64));
    project.write(
        "run/replies.jsonl",
        replies.iter().map(|line| format!("{line}\n")).collect::<String>(),
    );
    let shown = project
        .run(["explain", "run", "--task", "metal", "--method", "majority_vote"])
        .succeeds()
        .stdout;
    assert_eq!(
        (shown.matches("prompt: not recorded").count(), shown.matches("prompt:\n").count()),
        (1, 2)
    );
}

#[test]
fn a_changed_accuracy_does_not_pass_as_another_release_s() {
    let project = fixture("1/rounds");
    let table = project.read("run/aggregate_metrics.csv");
    let last_row = table.lines().last().unwrap();
    let verified = |column: usize| {
        let mut cells: Vec<_> = last_row.split(',').collect();
        cells[column] = "0.123";
        project.write("run/aggregate_metrics.csv", table.replace(last_row, &cells.join(",")));
        project.run(["pack", "run", "--out", "again.zip"]).succeeds();
        project.run(["verify", "again.zip"])
    };
    let accuracy = table.split(',').position(|title| title == "accuracy").unwrap();
    verified(accuracy).fails_with("the accuracy of private_first_debate as 0.123");
    verified(accuracy + 1).succeeds().prints("Left unchecked: its report, its intervals");
}

#[test]
fn a_calibration_predicts_the_same_steps() {
    let calibration = fs::read(repository("tests/released/1/calibration.json")).unwrap();
    let project = Project::new().file("calibration.json", calibration);
    project.write("new.jsonl", r#"{"probability": [0.1, 0.1, 0.6, 0.1, 0.1]}"#);
    let command = "attribute predict --calibration calibration.json --traces new.jsonl --alpha 0.5 --format json";
    project.run(command.split(' ')).succeeds().prints(r#""threshold":0.17375,"sets":[[2,3,4]]"#);
}
