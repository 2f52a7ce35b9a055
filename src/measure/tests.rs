//! Every estimator against a planted truth. Results are planted straight into a sheet, so no model
//! is called; from there on it is the code, and the standard metrics, of a real run.

mod estimators;
mod power;
mod stopping;
mod world;

use estimators::{ESTIMATORS, Estimator};
use world::{CONDITIONS, Condition, World};

/// What an estimator said in one simulated study.
#[derive(Clone, Copy, PartialEq)]
enum Said {
    Truth,
    /// An interval that misses the truth, or a false verdict.
    Error,
    Nothing,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    studies: usize,
    errors: usize,
    silent: usize,
}

fn simulate(estimator: &Estimator, condition: &'static Condition, studies: usize) -> Tally {
    let mut world = World::new(condition, estimator.name, estimator.source);
    let content: Vec<_> = (0..studies).map(|_| (estimator.study)(&mut world)).collect();
    let count = |kind| content.iter().filter(|content| **content == kind).count();
    Tally { studies, errors: count(Said::Error), silent: count(Said::Nothing) }
}

impl Estimator {
    fn tolerated(&self) -> f64 {
        if self.is_verdict { 0.06 } else { 0.08 }
    }
}

#[test]
fn no_estimator_errs_too_often_in_a_quick_simulation() {
    for estimator in ESTIMATORS {
        let studies = if estimator.is_slow { 2 } else { 20 };
        let tallies =
            CONDITIONS.each_ref().map(|condition| simulate(estimator, condition, studies));
        let total = |part: fn(&Tally) -> usize| tallies.iter().map(part).sum::<usize>() as f64;
        let expected = estimator.tolerated() * total(|tally| tally.studies);
        let errors = total(|tally| tally.errors);
        assert!(errors <= expected + expected.sqrt(), "{}: {errors} errors", estimator.name);
        assert!(total(|tally| tally.silent) < total(|tally| tally.studies), "{}", estimator.name);
    }
}

/// Prints the table of `docs/reference/simulations.md`. `ESTIMATOR` picks rows by a part of their names.
#[test]
#[ignore = "takes minutes"]
fn simulation_table() {
    let wanted = std::env::var("ESTIMATOR").unwrap_or_default();
    let mut failures = Vec::new();
    println!("| | {} |", CONDITIONS.each_ref().map(|condition| condition.name).join(" | "));
    for estimator in ESTIMATORS.iter().filter(|estimator| estimator.name.contains(&wanted)) {
        let entries = CONDITIONS.each_ref().map(|condition| {
            let mut tally =
                simulate(estimator, condition, if estimator.is_slow { 200 } else { 1000 });
            // Near the limit, so few studies cannot tell. These include the first.
            if tally.errors as f64 > (estimator.tolerated() - 0.01) * tally.studies as f64 {
                tally = simulate(estimator, condition, 5 * tally.studies);
            }
            let share = |count| count as f64 / tally.studies as f64;
            let errors = share(tally.errors);
            let silent = share(tally.silent);
            if errors > estimator.tolerated() {
                failures.push((estimator.name, condition.name));
            }
            let figure = 100.0 * if estimator.is_verdict { errors } else { 1.0 - errors };
            match silent {
                1.0 => "none".into(),
                0.005.. => format!("{figure:.1} ({:.0})", 100.0 * silent),
                _ => format!("{figure:.1}"),
            }
        });
        println!("| {} | {} |", estimator.name, entries.join(" | "));
    }
    assert_eq!(failures, []);
}
