//! Eight laws that hold for every combination of features. Each is checked on generated experiments,
//! in which every two values of the table in `features.rs` meet, on models with a planted truth.

mod case;
mod episodes;
mod features;
mod fits;
mod interventions;
mod methods;
mod source;
mod transcripts;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::statistics::number;
use case::{CASES, CHANGES, Case, Row};
use features::all_pairs;
use methods::{METHODS, MODULES, OWN, Trait, declarations, name_of};
use world::{TROUBLED, marks_in};

/// What a law found in the cases.
#[derive(Default)]
struct Checks {
    made: usize,
    broken: Vec<String>,
}

impl Checks {
    fn expect(&mut self, holds: bool, what: impl FnOnce() -> String) {
        self.made += 1;
        if !holds {
            self.broken.push(what());
        }
    }

    fn equal(&mut self, found: f64, expected: f64, what: &str) {
        let are_equal = (found - expected).abs() < 1e-9 || found.is_nan() && expected.is_nan();
        self.expect(are_equal, || format!("{what} is {found}, not {expected}"));
    }
}

/// Fails if the law is broken in any case, or if it checked less than `least` things in all.
fn holds(least: usize, law: impl Fn(&Case, &mut Checks)) {
    let mut made = 0;
    let mut report = String::new();
    for case in CASES.iter() {
        let mut checks = Checks::default();
        law(case, &mut checks);
        made += checks.made;
        if !checks.broken.is_empty() {
            report += &format!("\n{}\n  {}\n", case.design, checks.broken.join("\n  "));
        }
    }
    assert!(report.is_empty(), "{report}");
    assert!(made >= least, "only {made} checks were made");
}

/// Not a number if it is empty.
fn figure(row: &Row, column: &str) -> f64 {
    if row[column].is_empty() { f64::NAN } else { number(row, column) }
}

fn row_of<'a>(table: &'a [Row], keys: &[(&str, &str)]) -> &'a Row {
    let found = table.iter().find(|row| keys.iter().all(|(column, value)| row[*column] == *value));
    found.unwrap_or_else(|| panic!("no row has {keys:?}"))
}

fn text<'a>(prediction: &'a Value, field: &str) -> &'a str {
    prediction[field].as_str().unwrap()
}

/// Each task and seed on which some row failed.
fn failed_tasks(predictions: &[Value]) -> BTreeSet<(&str, u64)> {
    let failed = predictions.iter().filter(|prediction| prediction["status"] != "ok");
    failed.map(task_and_seed).collect()
}

fn rewrites_of(record: &Value) -> &[Value] {
    record["rewrites"].as_array().map_or(&[], Vec::as_slice)
}

fn task_and_seed(prediction: &Value) -> (&str, u64) {
    (text(prediction, "id"), prediction["seed"].as_u64().unwrap())
}

#[test]
fn every_two_values_of_the_table_meet_in_a_run() {
    let mut missing = all_pairs();
    for case in CASES.iter() {
        let predictions = case.predictions("main");
        let decided = predictions.iter().filter(|prediction| prediction["status"] == "ok");
        let ran: BTreeSet<_> = decided.map(|prediction| text(prediction, "method")).collect();
        assert!(
            case.design.methods.iter().all(|method| ran.contains(method.name())),
            "{}",
            case.design
        );
        missing = &missing - &case.design.pairs();
    }
    assert_eq!(missing, BTreeSet::new());
}

#[test]
fn the_table_has_every_standard_method_and_analysis() {
    let declared = MODULES.into_iter().flat_map(declarations);
    let declared: BTreeSet<_> = declared.map(|text| name_of(&text).to_owned()).collect();
    let standard = METHODS.iter().filter(|method| method.module != OWN);
    assert_eq!(declared, standard.map(|method| method.name().to_owned()).collect());

    let games = declarations("games");
    let games: BTreeSet<_> = games.iter().map(|text| name_of(text)).collect();
    assert_eq!(games, episodes::GAMES.iter().map(|game| name_of(game.call)).collect());

    let library =
        std::fs::read_to_string(crate::project::repository("docs/reference/library.md")).unwrap();
    let signatures = library.lines().filter(|line| line.ends_with("-> Analysis"));
    let mut analyses: BTreeSet<_> = signatures.map(name_of).collect();
    analyses.insert("none");
    assert_eq!(analyses, features::FEATURES[0].1.iter().copied().collect());
}

#[test]
fn order_changes_no_vote_and_no_estimate() {
    holds(3000, |case, checks| {
        let main = case.predictions("main");
        for reseated in case.predictions("reseated") {
            let method = text(&reseated, "method");
            let is_same = |own: &&Value| {
                own["method"] == method && task_and_seed(own) == task_and_seed(&reseated)
            };
            let own = main.iter().find(is_same).unwrap();
            // An analysis may fail a result that the method alone decides.
            if own["status"] == "ok" {
                let [before, after] = [own, &reseated].map(|prediction| &prediction["prediction"]);
                checks.expect(before == after, || {
                    format!("{method} on {}: {before}, then {after}", own["id"])
                });
            }
        }
        let reordered = case.table("reordered", "metrics");
        for row in case.table("main", "metrics") {
            let keys = ["method", "dataset", "metric"].map(|column| (column, row[column].as_str()));
            let other = row_of(&reordered, &keys);
            for column in ["value", "n"] {
                checks.equal(
                    figure(other, column),
                    figure(&row, column),
                    &format!("{column} of {keys:?}"),
                );
            }
        }
    });
}

#[test]
fn a_method_does_not_differ_from_itself_nor_a_vote_from_the_vote_of_its_cost() {
    holds(200, |case, checks| {
        for claim in case.table("main", "claims") {
            checks.equal(figure(&claim, "difference"), 0.0, &claim["statement"]);
            checks.expect(claim["verdict"] == "inconclusive", || format!("{claim:?}"));
        }
        let design = &case.design;
        let vote = &case.table("main", "same_cost_vote")[0];
        checks.equal(
            figure(vote, "vote_size"),
            if design.has("panel", "four") { 4.0 } else { 3.0 },
            "vote_size",
        );
        let prompt = if design.has("prompt", "standard") { "answer" } else { "mine" };
        let is_priced = design.has("price", "flat") || design.has("price", "dear_output");
        let unit = if is_priced { "dollars" } else { "tokens" };
        checks.expect(vote["prompt"] == prompt && vote["cost_in"] == unit, || format!("{vote:?}"));
        if design.has("analysis", "equal_cost") {
            let table = case.table("main", "equal_cost");
            checks.equal(
                figure(row_of(&table, &[("method", "plain")]), "difference"),
                0.0,
                "equal_cost",
            );
        }
    });
}

#[test]
fn agents_that_ignore_each_other_show_no_effect_and_followers_a_conformity_of_one() {
    holds(100, |case, checks| {
        if case.design.has("analysis", "lift") {
            let table = case.table("main", "lift");
            for method in
                case.methods(Trait::Majority).iter().map(|method| method.name()).chain(["plain"])
            {
                checks.equal(
                    figure(row_of(&table, &[("method", method)]), "lift"),
                    0.0,
                    &format!("lift of {method}"),
                );
            }
        }
        if case.design.has("analysis", "counterfactual") {
            for row in case
                .table("main", "counterfactual")
                .iter()
                .filter(|row| row["exposed_answers"] != "0")
            {
                checks.equal(
                    figure(row, "caused_agreement"),
                    0.0,
                    &format!("caused agreement of {}", row["method"]),
                );
            }
        }
        // No two essays are the same answer.
        if !case.methods(Trait::Debate).is_empty() && !case.design.has("answers", "long") {
            for row in case.table("followed", "counterfactual") {
                checks.equal(
                    figure(&row, "conformity"),
                    1.0,
                    &format!("conformity of {}", row["method"]),
                );
            }
        }
    });
}

#[test]
fn the_gold_scores_one_and_another_tasks_gold_zero_in_every_figure() {
    holds(2000, |case, checks| {
        for row in case.table("main", "metrics") {
            let expected = match (row["dataset"].as_str(), row["metric"].as_str()) {
                ("oracle", "accuracy" | "oracle_accuracy") => 1.0,
                ("liar", "accuracy" | "oracle_accuracy") => 0.0,
                ("oracle", "score") => 5.0,
                ("liar", "score") => 2.0,
                _ => continue,
            };
            let what = format!("{} of {} on {}", row["metric"], row["method"], row["dataset"]);
            checks.equal(figure(&row, "value"), expected, &what);
        }
        case.project.run(["export", "main", "--out", "exported", "--format", "csv"]).succeeds();
        for message in case.project.csv("exported/messages.csv") {
            if message["kind"] == "answer"
                && message["dataset"] != "rest"
                && !message["prompt"].is_empty()
            {
                let expected = (message["dataset"] == "oracle").to_string();
                checks.expect(message["correct"] == expected, || format!("{message:?}"));
            }
        }
    });
}

#[test]
fn a_missing_decision_is_wrong_and_a_failure_takes_its_task_from_every_row() {
    holds(1000, |case, checks| {
        let design = &case.design;
        let predictions = case.predictions("main");
        let failed = failed_tasks(&predictions);
        let should_fail = design.has("failures", "calls") || design.has("failures", "grades");
        checks.expect(failed.is_empty() != should_fail, || format!("these failed: {failed:?}"));
        let seeds = if design.has("seeds", "two") { 2 } else { 1 };
        let common = ((TROUBLED + 1) * seeds - failed.len()) as f64;

        let mut rows = case.table("main", "metrics");
        rows.retain(|row| {
            row["dataset"] == "all" && ["accuracy", "score"].contains(&row["metric"].as_str())
        });
        if design.has("analysis", "lift") || design.has("analysis", "equal_cost") {
            let mut of_analysis = case.table("main", design.value("analysis"));
            of_analysis.retain(|row| row["n"] != "0");
            rows.extend(of_analysis);
        }
        for row in rows {
            let own = predictions.iter().filter(|prediction| prediction["method"] == row["method"]);
            let own_failures = own.filter(|prediction| prediction["status"] != "ok").count();
            checks.equal(figure(&row, "n"), common, &format!("n of {row:?}"));
            checks.equal(
                figure(&row, "failed"),
                own_failures as f64,
                &format!("failed of {row:?}"),
            );
        }
        for claim in case.table("main", "claims") {
            checks.equal(
                figure(&claim, "tasks"),
                common / seeds as f64,
                &format!("tasks of {}", claim["claim"]),
            );
        }

        if design.has("failures", "replies") {
            for prediction in
                predictions.iter().filter(|prediction| prediction["id"] == format!("t{TROUBLED}"))
            {
                let is_wrong = prediction["prediction"].is_null() && prediction["correct"] == false;
                checks.expect(is_wrong, || format!("{} did not abstain", prediction["method"]));
            }
        }
        if design.has("failures", "grades") {
            let resumed = case.predictions("resumed");
            checks.expect(failed_tasks(&resumed).is_empty(), || {
                "resuming did not ask the grader again".into()
            });
        }
    });
}

#[test]
fn a_figure_is_the_same_in_every_output() {
    holds(2000, |case, checks| {
        let predictions = case.predictions("main");
        let failed = failed_tasks(&predictions);
        let mut grades = BTreeMap::<&str, Vec<bool>>::new();
        for prediction in
            predictions.iter().filter(|prediction| !failed.contains(&task_and_seed(prediction)))
        {
            grades
                .entry(text(prediction, "method"))
                .or_default()
                .push(prediction["correct"] == true);
        }
        let metrics = case.table("main", "metrics");
        let leaderboard = case.table("main", "leaderboard");
        let report = case.project.read("main/report.md");
        let aggregate = case.project.csv("main/aggregate_metrics.csv");
        let summary = case.summary["metrics"].as_array().unwrap();

        for (method, grades) in grades {
            let results = grades.len() as f64;
            let accuracy = grades.iter().filter(|is_right| **is_right).count() as f64 / results;
            let in_metrics =
                row_of(&metrics, &[("method", method), ("dataset", "all"), ("metric", "accuracy")]);
            let in_leaderboard = row_of(&leaderboard, &[("method", method)]);
            let of_seeds =
                aggregate.iter().filter(|row| row["method"] == method && row["dataset"] == "all");
            let in_summary =
                summary.iter().filter(|row| row["method"] == method && row["dataset"] == "all");
            let outputs = [
                ("metrics.csv", [figure(in_metrics, "value"), figure(in_metrics, "n")]),
                (
                    "leaderboard.csv",
                    [figure(in_leaderboard, "accuracy"), figure(in_leaderboard, "n")],
                ),
                (
                    "aggregate_metrics.csv",
                    pooled(of_seeds.map(|row| [figure(row, "accuracy"), figure(row, "n")])),
                ),
                (
                    "the summary",
                    pooled(
                        in_summary
                            .map(|row| ["accuracy", "n"].map(|key| row[key].as_f64().unwrap())),
                    ),
                ),
            ];
            for (output, [value, n]) in outputs {
                checks.equal(value, accuracy, &format!("accuracy of {method} in {output}"));
                checks.equal(n, results, &format!("n of {method} in {output}"));
            }
            for (output, text) in [("the terminal", &case.terminal), ("the report", &report)] {
                let shows_it = text.lines().any(|line| {
                    let line = line.replace(['|', '*', '\\'], " ").replace(" _", "_");
                    let words: Vec<_> = line.split_whitespace().collect();
                    words.starts_with(&[method, &results.to_string()])
                        && words.contains(&&*format!("{accuracy:.3}"))
                });
                checks.expect(shows_it, || {
                    format!("{output} lacks {method} with {results} and {accuracy:.3}")
                });
            }
        }
    });
}

/// The mean and the number of results of several seeds together.
fn pooled(seeds: impl Iterator<Item = [f64; 2]>) -> [f64; 2] {
    let [sum, results] =
        seeds.fold([0.0; 2], |[sum, results], [mean, n]| [sum + mean * n, results + n]);
    [sum / results, results]
}

#[test]
fn a_debate_shows_the_earlier_replies_and_its_last_round_can_decide() {
    holds(500, |case, checks| {
        if case.methods(Trait::Debate).is_empty() {
            return;
        }
        for (record, prediction) in
            case.project.records("persuaded").iter().zip(case.predictions("persuaded"))
        {
            let method = text(&prediction, "method");
            let messages = record["messages"].as_array().unwrap();
            // Stand-ins are numbered after the method's own messages.
            let numbered: Vec<_> = messages.iter().chain(rewrites_of(record)).collect();
            let mut others_seen = 0;
            for message in messages {
                let in_prompt = marks_in(&message["request"].to_string());
                for number in message["saw"].as_array().into_iter().flatten() {
                    let seen = numbered[number.as_u64().unwrap() as usize];
                    let Some(mark) = marks_in(text(seen, "text")).pop() else { continue };
                    others_seen += usize::from(seen["agent"] != message["agent"]);
                    checks.expect(in_prompt.contains(&mark), || {
                        format!("{method} does not show {seen} in {message}")
                    });
                }
            }
            checks.expect(others_seen > 0, || format!("{method} showed nobody anything"));
            // A reader that has lost all its messages has nothing to be persuaded by.
            let has_lost_all = |message: &Value| message["round"] != 0 && message["saw"].is_null();
            if case.design.has("through", "dropping") && messages.iter().any(has_lost_all) {
                continue;
            }
            let scored = prediction["scores"].as_object().unwrap();
            let gold = text(&prediction, "answer");
            let is_majority =
                case.methods(Trait::Majority).iter().any(|known| known.name() == method);
            // Nobody gives the gold alone. Each essay is another answer, so those cannot add up their
            // votes, and other rules may weigh the first round more.
            let can_decide = if is_majority && !case.design.has("answers", "long") {
                prediction["correct"] == true
            } else {
                scored
                    .iter()
                    .any(|(answer, score)| answer.contains(gold) && score.as_f64() > Some(0.0))
            };
            checks.expect(can_decide, || format!("{method} decided {}", prediction["scores"]));
        }
    });
}

#[test]
fn only_what_can_change_a_reply_or_a_grade_misses_the_cache() {
    holds(60, |case, checks| {
        checks.equal(case.repeated_work as f64, 0.0, "the work after a change of order and pace");
        let (change, work) = case.work_after_change;
        checks.expect(work > 0, || format!("`{change}` used the cache"));
    });
    let made: BTreeSet<_> = CASES.iter().map(|case| case.work_after_change.0).collect();
    assert_eq!(made, CHANGES.iter().map(|(_, new)| *new).collect());
}
