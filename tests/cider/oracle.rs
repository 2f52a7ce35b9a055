//! The migration shows each released run as its own release did. `tests/released/oracle` has what
//! that release's `explain` and `export` gave.

use crate::project::{Project, repository};
use crate::released::fixture;

/// Lines of `explain` that are meant to differ: a gap in one analysis is now said, a result that is not
/// finished has not failed, and a failed one shows its cost.
fn is_meant_to_differ(line: &str, has_failed: bool) -> bool {
    line.starts_with("This run is partial")
        || line.ends_with("analyses of 1 result are not recorded.")
        || line.contains("run has not finished this task yet")
        || has_failed && line.starts_with("Cost: ")
}

const GOLD_LINE_TODAY: &str = "Correct answer: $1; the decision is $2";

/// Gives how many exported values are no longer known. No other may differ.
fn compare_with_oracle(name: &str) -> usize {
    let project = fixture(name);
    let oracle = Project::copy_of(repository(&format!("tests/released/oracle/{name}")));
    let cases = oracle.jsonl("explain.jsonl");
    let unknown = regex::Regex::new(r"(?s)(Decision: .*confidence )[^\n]*").unwrap();
    let gold_line = regex::Regex::new(r"(?m)^Gold: (.*); (right|wrong)").unwrap();
    // Each case opens the run anew, so of a large one some stand for all. The tables have every result.
    for case in cases.iter().step_by(if cases.len() > 24 { 7 } else { 1 }) {
        let arguments =
            case["arguments"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
        let shown = project.run(["explain", "run"].into_iter().chain(arguments)).succeeds().stdout;
        let expected = &*gold_line.replace(case["output"].as_str().unwrap(), GOLD_LINE_TODAY);
        let has_failed = !expected.contains("Decision: ");
        // A confidence that was not stated, and a decision's that rests on it, are no longer given a figure.
        let [shown, expected] = [&shown, expected].map(|text| {
            let is_unknown = shown.contains("confidence unknown");
            let text = text.replace("confidence not stated", "confidence 0.5");
            if is_unknown { unknown.replace(&text, "$1").into_owned() } else { text }
        });
        let [shown, expected] = [&shown, &expected].map(|text| {
            Vec::from_iter(text.lines().filter(|line| !is_meant_to_differ(line, has_failed)))
        });
        assert_eq!(shown, expected);
    }

    project.run(["export", "run", "--out", "tables", "--format", "csv"]).succeeds();
    let messages = project.csv("tables/messages.csv");
    let has_unstated_confidence = messages.iter().any(|row| row["confidence"].is_empty());
    let mut unknown = 0;
    for table in ["results.csv", "messages.csv", "exposures.csv"] {
        let exported = project.csv(&format!("tables/{table}"));
        let expected = oracle.csv(table);
        assert_eq!(exported.len(), expected.len(), "{table}");
        for (row, expected) in exported.iter().zip(&expected) {
            let is_unfinished = row.get("status").is_some_and(|status| status == "unfinished");
            for (column, value) in expected.iter().filter(|(column, value)| row[*column] != **value)
            {
                if is_unfinished && ["status", "error"].contains(&column.as_str()) {
                    continue;
                }
                if table == "results.csv" && column == "confidence" && row[column].is_empty() {
                    assert!(has_unstated_confidence, "{row:?}");
                    continue;
                }
                let is_a_cost = table == "messages.csv"
                    && ["input_tokens", "output_tokens", "usd"].contains(&column.as_str());
                assert!(
                    is_a_cost && row[column].is_empty(),
                    "{column} of {table} is {}, and was {value}",
                    row[column]
                );
                unknown += 1;
            }
        }
    }
    unknown
}

macro_rules! oracles {
    ($($test:ident: $name:literal lacks $unknown:literal,)*) => {$(
        #[test]
        fn $test() {
            assert_eq!(compare_with_oracle($name), $unknown);
        }
    )*};
}

// Format 1 has no cost for single messages. It is lost where no stored call has the message's text:
// for a simulated or injected one that is worded otherwise today.
oracles! {
    counterfactual_1: "1/counterfactual" lacks 0,
    evidence_1: "1/evidence" lacks 0,
    failed_1: "1/failed" lacks 0,
    grader_1: "1/grader" lacks 0,
    injection_1: "1/injection" lacks 6,
    misread_1: "1/misread" lacks 0,
    rounds_1: "1/rounds" lacks 0,
    run_1: "1/run" lacks 542,
    shards_1: "1/shards" lacks 0,
    counterfactual_2: "2/counterfactual" lacks 0,
    equal_cost_2: "2/equal_cost" lacks 0,
    failed_2: "2/failed" lacks 0,
    judge_2: "2/judge" lacks 0,
    killed_2: "2/killed" lacks 0,
    killed_again_2: "2/killed_again" lacks 0,
    programs_2: "2/programs" lacks 0,
    resumed_2: "2/resumed" lacks 0,
    rubric_2: "2/rubric" lacks 0,
    run_2: "2/run" lacks 0,
    shards_2: "2/shards" lacks 0,
    simulated_2: "2/simulated" lacks 0,
    stop_2: "2/stop" lacks 0,
    ties_2: "2/ties" lacks 0,
    tools_2: "2/tools" lacks 0,
    unversioned_2: "2/unversioned" lacks 0,
}
