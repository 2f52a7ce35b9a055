use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::calibration::ConformalCalibration;
use super::evaluation::{CoverageResult, Evaluation, accuracy_csv, removal_csv};
use super::method::Scorer;
use super::node_results::{ScoredTrace, TraceOrigin, node_result, read_node_results};
use super::trace::{Trace, read_traces};
use super::{Aggregator, Alpha, ConformalMethod};
use crate::data::Step;
use crate::stats::Key;

fn scorer(method: &str, aggregator: &str) -> Scorer {
    Scorer { method: method.parse().unwrap(), aggregator: aggregator.parse().unwrap() }
}

fn every_scorer() -> impl Iterator<Item = Scorer> {
    ConformalMethod::ALL
        .into_iter()
        .flat_map(|method| Aggregator::ALL.map(|aggregator| Scorer { method, aggregator }))
}

fn alpha(value: f64) -> Alpha {
    Alpha::new(value).unwrap()
}

/// Traces whose error tends to get a higher value. With `tied`, values are 0 or 1 without noise.
fn pool(
    count: usize,
    lengths: RangeInclusive<usize>,
    temperature: f64,
    tied: bool,
) -> Vec<ScoredTrace> {
    let mut draws = Key::new("pool").draws();
    let simulate = |id| {
        let length = lengths.start() + draws.below(lengths.clone().count());
        let mistake = draws.below(length);
        let value = |step| 0.7 * draws.uniform() + 0.3 * f64::from(step == mistake);
        let values: Vec<f64> =
            (0..length).map(value).map(|value| if tied { value.round() } else { value }).collect();
        let steps = vec![Step::default(); length];
        let trace = Trace { question: "Why?".into(), answer: None, steps, mistake: Some(mistake) };
        let scored = ScoredTrace::new(id, &trace, &values, temperature, 1).unwrap();
        ScoredTrace { noise: if tied { 0.0 } else { scored.noise }, ..scored }
    };
    (0..count).map(simulate).collect()
}

#[test]
fn every_method_and_aggregator_covers() {
    let evaluation =
        Evaluation { alphas: [0.05, 0.2, 0.5].map(alpha).into(), trials: 60, seed: 42 };
    let pools = [
        ("plain", pool(200, 5..=12, 1.0, false)),
        ("sharp", pool(200, 5..=12, 0.1, false)),
        ("mixed lengths", pool(200, 1..=60, 1.0, false)),
        ("tied", pool(200, 1..=6, 1.0, true)),
        ("one step", pool(200, 1..=1, 1.0, false)),
    ];
    for (name, traces) in &pools {
        for scorer in every_scorer() {
            for CoverageResult { alpha, coverage, .. } in evaluation.run(scorer, traces).unwrap() {
                let sampling_error = 3.5 * coverage.sd / (evaluation.trials as f64).sqrt();
                let covers = coverage.mean + sampling_error >= 1.0 - alpha.value();
                assert!(covers, "{name}, {scorer:?}, {alpha:?}: {coverage:?}");
            }
        }
    }
}

#[test]
fn evaluation_agrees_with_predicting_each_trace() {
    let traces = pool(41, 1..=9, 0.3, false);
    let mut is_test: Vec<bool> = (0..41).map(|trace| trace >= 20).collect();
    Key::new("attribution split").number(7).number(0).draws().shuffle(&mut is_test);
    let half = |test| {
        traces.iter().zip(&is_test).filter(move |(_, is)| **is == test).map(|(trace, _)| trace)
    };
    let evaluation = Evaluation { alphas: Alpha::grid(), trials: 1, seed: 7 };
    for scorer in every_scorer() {
        let calibration =
            ConformalCalibration::new(scorer, &half(false).cloned().collect::<Vec<_>>());
        for outcome in evaluation.run(scorer, &traces).unwrap() {
            let (covered, removed) = measure(&calibration, half(true), outcome.alpha);
            assert!(
                (outcome.coverage.mean - covered).abs() + (outcome.removal.mean - removed).abs()
                    < 1e-9
            );
        }
    }
}

/// Coverage and removal, trace by trace.
fn measure<'a>(
    calibration: &ConformalCalibration,
    traces: impl IntoIterator<Item = &'a ScoredTrace>,
    alpha: Alpha,
) -> (f64, f64) {
    let mut count = 0.0;
    let mut covered = 0.0;
    let mut removed = 0.0;
    for trace in traces {
        let set = calibration.predict(trace, alpha);
        count += 1.0;
        covered += f64::from(set.contains(&trace.mistake.unwrap()));
        removed += 1.0 - set.len() as f64 / trace.probabilities.len() as f64;
    }
    (covered / count, removed / count)
}

#[test]
fn too_few_traces_give_the_whole_trace() {
    let traces = pool(9, 4..=4, 1.0, false);
    let calibrate =
        |count| ConformalCalibration::new(scorer("left_filter", "sum"), &traces[..count]);
    assert_eq!(alpha(0.1).traces_needed(), 9);
    assert!(calibrate(9).threshold(alpha(0.1)).is_some());
    assert_eq!(calibrate(8).threshold(alpha(0.1)), None);
    assert_eq!(calibrate(8).predict(&traces[8], alpha(0.1)), [0, 1, 2, 3]);
    let evaluation = Evaluation { alphas: vec![alpha(0.1)], trials: 3, seed: 1 };
    let outcomes = evaluation.run(scorer("vanilla", "sum"), &traces).unwrap();
    assert!(accuracy_csv(&outcomes).ends_with("correct_mean\n0.1,inf,1,0,5,5\n"));
    assert!(removal_csv(&outcomes).ends_with("removal_rate_std\n0.1,inf,0,0\n"));
}

#[test]
fn a_saved_calibration_reads_back_and_names_a_newer_version() {
    let calibration = ConformalCalibration::new(
        scorer("2way_filter", "logsumexp_0.5"),
        &pool(9, 2..=5, 1.0, false),
    );
    let saved = calibration.save();
    assert_eq!(ConformalCalibration::load(saved.as_bytes()), Ok(Some(calibration)));
    let newer = saved.replace("\"version\": 1", "\"version\": 2");
    assert!(
        ConformalCalibration::load(newer.as_bytes()).unwrap_err().message.contains("version 2")
    );
    assert_eq!(ConformalCalibration::load(br#"{"probability": [1]}"#), Ok(None));
}

#[test]
fn a_trace_survives_scoring_and_reading() {
    let line = json!({
        "question": "Why?",
        "groundtruth": 4,
        "mistake_step": "1",
        "history": ["Ana: first: this", "alone", { "name": "", "role": "judge", "content": "" }],
    });
    let trace = read_traces(line.to_string().as_bytes()).unwrap().remove(0).1;
    let speakers: Vec<&str> = trace.steps.iter().map(|step| step.speaker.as_str()).collect();
    assert_eq!(speakers, ["Ana", "Agent_1", "judge"]);
    let values = [0.0, 2.0_f64.ln() / 2.0, 0.0];
    let scored = ScoredTrace::new(3, &trace, &values, 0.5, 42).unwrap();
    assert!((scored.probabilities[1] - 0.5).abs() < 1e-12);
    let written = node_result(3, &trace, &values, &scored).to_string();
    assert_eq!(read_node_results(written.as_bytes(), 0), Ok(vec![scored]));
}

#[test]
fn malformed_records_get_line_and_cause() {
    let text = "{\"probability\": [1], \"true_fail\": 1}\n\n{\"probability\": []}\n{\"probability\": [2]}\n{";
    let problems = read_node_results(text.as_bytes(), 0).unwrap_err();
    let expected =
        [(1, "steps are 0 to 0"), (3, "no steps"), (4, "from 0 to 1"), (5, "invalid JSON")];
    assert_eq!(problems.len(), expected.len());
    for (problem, (line, cause)) in problems.iter().zip(expected) {
        assert!(problem.line == Some(line) && problem.message.contains(cause), "{problem:?}");
    }
    for name in ["logsumexp_0", "lengthpenalized_-1", "sum_2", "mean"] {
        assert!(name.parse::<Aggregator>().is_err(), "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn sets_are_ranges_that_shrink_as_alpha_grows(
        probabilities in prop::collection::vec(0.0..0.3, 1..14),
        tree_draw in 0.0..1.0,
    ) {
        let origin = TraceOrigin::default();
        let trace = ScoredTrace { probabilities, mistake: None, noise: 0.0, tree_draw, origin };
        let traces = pool(12, 1..=9, 0.5, false);
        for scorer in every_scorer() {
            let calibration = ConformalCalibration::new(scorer, &traces);
            let [wide, narrow] = [0.2, 0.6].map(|level| calibration.predict(&trace, alpha(level)));
            prop_assert!(narrow.iter().all(|step| wide.contains(step)));
            let is_range = wide.windows(2).all(|pair| pair[1] == pair[0] + 1);
            prop_assert!(is_range || scorer.method == ConformalMethod::Vanilla);
        }
    }
}

const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared");

#[test]
#[ignore = "needs ../shared"]
fn matches_every_golden_case() {
    let bytes = std::fs::read(format!("{SHARED}/golden/attribution.json")).unwrap();
    let golden: Value = serde_json::from_slice(&bytes).unwrap();
    for case in golden["cases"].as_array().unwrap() {
        let text = |key: &str| case[key].as_str().unwrap();
        let read = |part: &str| {
            read_node_results(golden["data"][text("data")][part].to_string().as_bytes(), 0)
        };
        let calibration = ConformalCalibration::new(
            scorer(text("method"), text("aggregator")),
            &read("calibration").unwrap(),
        );
        let traces = read("test").unwrap();
        let alpha = alpha(case["alpha"].as_f64().unwrap());
        let sets: Vec<_> = traces.iter().map(|trace| calibration.predict(trace, alpha)).collect();
        assert_eq!(json!(sets), case["sets"], "{case}");
        let (coverage, removal) = measure(&calibration, &traces, alpha);
        let figures = [calibration.threshold(alpha), Some(coverage), Some(removal)];
        for (key, found) in ["threshold", "coverage", "removal"].into_iter().zip(figures) {
            let gap =
                found.zip(case[key].as_f64()).map(|(found, expected)| (found - expected).abs());
            assert!(gap.map_or(found == case[key].as_f64(), |gap| gap < 1e-9), "{key} of {case}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn reads_who_and_when() {
    for (folder, steps) in [("Algorithm-Generated", 152), ("Hand-Crafted", 384)] {
        let files = std::fs::read_dir(format!("{SHARED}/datasets/who-and-when/{folder}")).unwrap();
        let bytes = files.map(|file| std::fs::read(file.unwrap().path()).unwrap());
        let traces: Vec<Trace> =
            bytes.flat_map(|bytes| read_traces(&bytes).unwrap()).map(|(_, trace)| trace).collect();
        assert_eq!(traces.iter().map(|trace| trace.steps.len()).sum::<usize>(), steps);
        assert!(traces.iter().all(|trace| trace.mistake.is_some() && trace.answer.is_some()));
    }
}
