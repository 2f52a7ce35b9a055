use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::interval::{clopper_pearson_at, wilson_at};
use super::{
    Correlation, Interval, Key, Sample, Tail, UnitKind, Withheld, clopper_pearson, holm, isotonic,
    mcnemar, mean, paired_proportions, pearson, permutation_test, sd, spearman, tasks_to_settle,
    wilson,
};

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not {expected}");
}

#[test]
fn mcnemar_is_the_binomial_tail() {
    assert_near(mcnemar(1, 5), 2.0 * 7.0 / 64.0, 1e-12);
    assert_eq!(mcnemar(0, 0), 1.0);
}

#[test]
fn methods_that_never_differ_still_get_an_interval() {
    // With b = c = 0, Tango's bound is z² / (n + z²), which is Wilson's for no successes.
    let interval = paired_proportions(0.0, 0.0, 50.0);
    assert_near(interval.high, wilson(0.0, 50.0).high, 1e-9);
    assert_near(interval.low, -interval.high, 1e-9);
}

#[test]
fn the_paired_interval_covers_a_planted_difference() {
    let mut draws = Key::new("paired coverage").draws();
    let covers = |_: &usize| {
        let tasks: Vec<f64> = (0..80).map(|_| draws.uniform()).collect();
        let count =
            |range: std::ops::Range<f64>| tasks.iter().filter(|draw| range.contains(draw)).count();
        let interval = paired_proportions(count(0.0..0.2) as f64, count(0.2..0.3) as f64, 80.0);
        (interval.low..interval.high).contains(&0.1)
    };
    assert_near((0..2000).filter(covers).count() as f64 / 2000.0, 0.95, 0.015);
}

fn sample(values: &[f64], range: Option<Interval>) -> Sample {
    Sample::new(
        values.iter().enumerate().map(|(unit, value)| (unit, *value, 1.0)),
        range,
        UnitKind::Task,
    )
    .unwrap()
}

#[test]
fn the_score_test_is_wilsons_on_a_proportion_and_tangos_on_a_difference() {
    // So many that Student's t is normal, and the events rare enough that its test is the laxer.
    let values = |ahead, behind| [vec![1.0; ahead], vec![-1.0; behind], vec![0.0; 9990]].concat();
    let share = sample(&values(9, 0), Some(Interval::SHARE)).interval().unwrap();
    assert_near(share.high, wilson(9.0, 9999.0).high, 1e-6);
    let change = sample(&values(8, 1), Some(Interval::CHANGE)).interval().unwrap();
    assert_near(change.high, paired_proportions(8.0, 1.0, 9999.0).high, 1e-6);
}

#[test]
fn a_samples_p_value_is_one_in_twenty_at_the_ends_of_its_interval() {
    let values: Vec<f64> = (0..30).map(|step| f64::from(step * step) / 900.0).collect();
    for (size, range) in
        [20, 30].into_iter().flat_map(|size| [(size, None), (size, Some(Interval::SHARE))])
    {
        let sample = sample(&values[..size], range);
        assert_eq!(sample.uses_t(), size == 30);
        let Interval { low, high } = sample.interval().unwrap();
        for end in [low, high] {
            assert_near(sample.p_at(end), 0.05, 1e-6);
        }
    }
}

#[test]
fn values_that_never_vary_have_a_wide_interval_or_none() {
    assert!(sample(&[0.1; 20], Some(Interval::SHARE)).interval().unwrap().width() > 0.15);
    assert_eq!(sample(&[0.1; 20], None).interval(), Err(Withheld::NeverVaried));
    assert_eq!(sample(&[0.1], Some(Interval::SHARE)).interval(), Err(Withheld::TooFew));
}

#[test]
fn the_settling_size_gives_about_the_promised_power() {
    let differences = [[1.0; 2].as_slice(), &[-1.0], &[0.0; 7]].concat();
    let tasks = tasks_to_settle(&differences, 0.05).unwrap();
    let mut draws = Key::new("power").draws();
    let settles = |_: &usize| {
        let drawn: Vec<f64> = (0..tasks).map(|_| differences[draws.below(10)]).collect();
        sample(&drawn, Some(Interval::CHANGE)).p_at(0.0) <= 0.05
    };
    assert_near((0..500).filter(settles).count() as f64 / 500.0, 0.8, 0.05);
    assert_eq!(tasks_to_settle(&[1.0, -1.0], 0.05), None);
}

#[test]
fn summaries_are_undefined_rather_than_zero() {
    assert_eq!((mean(&[]), sd(&[1.0])), (None, None));
    assert_eq!(pearson(&[0.1; 3], &[1.0, 2.0, 3.0]), None);
}

#[test]
fn isotonic_pools_violators_and_ties() {
    let points = [(3.0, 0.0), (1.0, 0.0), (2.0, 1.0), (4.0, 1.0), (4.0, 0.5)];
    assert_eq!(isotonic(&points), [(1.0, 0.0), (2.0, 0.5), (4.0, 0.75)]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn intervals_hold_their_estimates(b in 0..40usize, c in 0..40usize, others in 1..40usize) {
        let n = (b + c + others) as f64;
        let share = b as f64 / n;
        for (estimate, Interval { low, high }) in [
            (share, wilson(b as f64, n)),
            (share, clopper_pearson(b, b + c + others)),
            (share - c as f64 / n, paired_proportions(b as f64, c as f64, n)),
        ] {
            prop_assert!(low <= estimate && estimate < high && high <= 1.0);
        }
    }

    #[test]
    fn holm_lies_between_no_correction_and_bonferroni(p in prop::collection::vec(0.0..1.0, 0..9)) {
        for (adjusted, raw) in holm(&p).iter().zip(&p) {
            prop_assert!(raw <= adjusted && *adjusted <= raw * p.len() as f64);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn matches_the_reference_packages() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/golden/statistics.json");
    let golden: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let cases = |name: &str| golden[name]["cases"].as_array().unwrap();
    let number = |value: &Value| value.as_f64().unwrap();
    let numbers = |value: &Value| value.as_array().unwrap().iter().map(number).collect::<Vec<_>>();
    let assert_p = |p, expected: f64| {
        assert_near(p, expected, if expected == 0.0 { 1e-15 } else { expected * 1e-6 });
    };
    for case in cases("mcnemar") {
        assert_p(
            mcnemar(number(&case["b"]) as usize, number(&case["c"]) as usize),
            number(&case["p"]),
        );
    }
    for case in cases("holm") {
        for (p, expected) in holm(&numbers(&case["p"])).into_iter().zip(numbers(&case["adjusted"]))
        {
            assert_p(p, expected);
        }
    }
    for (name, interval) in
        ["wilson", "clopper_pearson"].into_iter().zip([wilson_at, clopper_pearson_at])
    {
        for case in cases(name) {
            let found = interval(number(&case["k"]), number(&case["n"]), number(&case["level"]));
            assert_near(found.low, number(&case["low"]), 1e-9);
            assert_near(found.high, number(&case["high"]), 1e-9);
        }
    }
    for ((name, key), correlate) in
        [("pearson", "r"), ("spearman", "rho")].into_iter().zip([pearson, spearman])
    {
        for case in cases(name) {
            let found = correlate(&numbers(&case["x"]), &numbers(&case["y"]));
            assert_eq!(found.is_none(), case[key].is_null(), "{case}");
            if let Some(Correlation { r, p }) = found {
                assert_near(r, number(&case[key]), 1e-9);
                assert_p(p.unwrap(), number(&case["p"]));
            }
        }
    }
}

/// How many neighbours share a label.
fn runs(labels: &[usize]) -> Option<f64> {
    Some(labels.windows(2).filter(|pair| pair[0] == pair[1]).count() as f64)
}

#[test]
fn few_labellings_are_enumerated() {
    let three = permutation_test(&[0, 0, 1, 1, 2, 2], Tail::Upper, runs).unwrap();
    assert_eq!((three.labellings, three.p, three.smallest_p), (90, 1.0 / 15.0, 1.0 / 15.0));
    let four = permutation_test(&[0, 1, 0, 1, 2, 3, 2, 3], Tail::Upper, runs).unwrap();
    assert_eq!((four.is_exact, four.p, four.smallest_p), (true, 1.0, 1.0 / 105.0));
    let both = permutation_test(&[0, 0, 1, 1, 2, 2], Tail::Both, runs).unwrap();
    assert_eq!(both.p, 2.0 / 15.0);
}

#[test]
fn many_labellings_are_sampled() {
    let sampled = permutation_test(&[0, 0, 1, 1, 2, 2, 3, 3, 4, 4], Tail::Upper, runs).unwrap();
    assert_eq!((sampled.is_exact, sampled.labellings), (false, 10_000));
    assert!((sampled.p - 1.0 / 945.0).abs() < 0.001, "{sampled:?}");
}
