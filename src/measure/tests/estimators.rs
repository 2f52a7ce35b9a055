//! What is planted for each estimator, and its true value.

use super::Said;
use super::world::{PlantedTrial, World, covers};
use crate::language::value::Value;
use crate::measure::SameCostVote;
use crate::record::{ClaimVerdict, Estimate};
use crate::stats::{
    Draws, Interval, Replicates, Resampled, Tail, differing_units, mean, pearson, permutation_test,
    spearman,
};

pub struct Estimator {
    pub name: &'static str,
    /// Fields of the experiment.
    pub source: &'static str,
    pub study: fn(&mut World) -> Said,
    pub is_verdict: bool,
    /// Whether each study is resampled.
    pub is_slow: bool,
}

const fn interval(
    name: &'static str,
    source: &'static str,
    study: fn(&mut World) -> Said,
) -> Estimator {
    Estimator { name, source, study, is_verdict: false, is_slow: false }
}

const fn verdict(
    name: &'static str,
    source: &'static str,
    study: fn(&mut World) -> Said,
) -> Estimator {
    Estimator { is_verdict: true, ..interval(name, source, study) }
}

const fn slow(estimator: Estimator) -> Estimator {
    Estimator { is_slow: true, ..estimator }
}

const EITHER: &[ClaimVerdict] = &[ClaimVerdict::Supported, ClaimVerdict::Refuted];

pub const ESTIMATORS: &[Estimator] = &[
    interval("`accuracy`", "metrics: [accuracy]", |world| world.figure(right, 1.0 - world.rate())),
    interval("`brier`", "metrics: [brier]", |world| {
        world.figure(squared_error, brier(world.rate()))
    }),
    interval("`tokens`", "metrics: [tokens]", |world| world.figure(tokens, 1.0 + world.rate())),
    interval("`calls`", "metrics: [calls]", |world| world.figure(calls, 3.0 + 6.0 * world.rate())),
    slow(interval("`macro_accuracy`", "metrics: [macro_accuracy]", |world| {
        world.figure(right_in_set, 1.0 - 0.75 * world.rate())
    })),
    slow(interval("`accuracy_by_round`", "metrics: [accuracy_by_round]", |world| {
        world.figure(|trial| [right(trial)].into_iter().collect(), 1.0 - world.rate())
    })),
    slow(interval("`chs`", "metrics: [chs]", |world| world.figure(harms, world.rate()))),
    slow(interval("`ece` of 0", "metrics: [ece]", |world| world.figure(calibrated, 0.0))),
    slow(interval("`ece` of 0.05", "metrics: [ece]", |world| world.figure(overconfident, 0.05))),
    slow(interval("`conformal_threshold`", "metrics: [conformal_threshold]", |world| {
        world.figure(|trial| trial.draws.uniform().into(), 0.9)
    })),
    slow(interval("A ratio without `range`", "metrics: [own_ratio]", |world| {
        world.figure(harms, world.rate())
    })),
    interval("Difference in `accuracy`; `lift`, `aipw`", "metrics: [accuracy]", |world| {
        world.difference([|trial| right(halved(trial)), right], world.rate() / 2.0)
    }),
    interval("Difference in `brier`", "metrics: [brier]", |world| {
        let truth = brier(world.rate() / 2.0) - brier(world.rate());
        world.difference([|trial| squared_error(halved(trial)), squared_error], truth)
    }),
    slow(interval("Difference in `chs`", "metrics: [chs]", |world| {
        world.difference([harms, |trial| harms(halved(trial))], world.rate() / 2.0)
    })),
    interval("`caused_agreement`", "", |world| {
        let pulls = world.observed(pulls).into_iter();
        let terms = pulls.map(|(item, (caused, _))| (item, caused, READERS as f64));
        covers(world.scope.ratio(terms, Some(Interval::CHANGE)), world.rate() * (1.0 - AGREEING))
    }),
    interval("`conformity`", "", |world| {
        let terms =
            world.observed(pulls).into_iter().map(|(item, (caused, free))| (item, caused, free));
        covers(world.scope.ratio(terms, Some(Interval::CHANGE)), world.rate())
    }),
    interval("`shapley`; ICG's `delta`", "", |world| {
        // Of two agents that err apart, the first adds 3/4 if it alone is right, and 1/2 if both are.
        let gains = world.observed(|draws, rate| match (draws.chance(rate), draws.chance(0.5)) {
            (true, true) => 0.5,
            (true, false) => 0.75,
            (false, true) => -0.25,
            (false, false) => 0.0,
        });
        let terms = gains.into_iter().map(|(item, gain)| (item, gain, 1.0));
        covers(world.scope.ratio(terms, Some(Interval::CHANGE)), 0.75 * world.rate() - 0.125)
    }),
    interval("ICG's `recovery`", "", |world| {
        let scores = world
            .observed(|draws, rate| [0.1, 0.1 + rate, 0.9].map(|p| f64::from(draws.chance(p))));
        let terms = scores
            .into_iter()
            .map(|(item, [floor, row, ceiling])| (item, row - floor, ceiling - floor));
        covers(world.scope.ratio(terms, None), world.rate() / 0.8)
    }),
    interval("Co-failure's `beta`", "", |world| {
        let lost = world.observed(|draws, rate| draws.chance(rate));
        covers(world.scope.share(&lost), world.rate())
    }),
    slow(interval("Decorrelation's distances", "", distance)),
    interval("Difference at `equal_cost`", "", |world| {
        // The vote is a mix of two sizes, and the method is as good as either.
        let gains = world.observed(|draws, rate| {
            let [own, smaller, larger] = [(); 3].map(|()| f64::from(!draws.chance(rate)));
            own - SameCostVote::between(smaller, larger, 6.4)
        });
        let terms = gains.into_iter().map(|(item, gain)| (item, gain, 1.0));
        covers(world.scope.ratio(terms, Some(Interval::CHANGE)), 0.0)
    }),
    interval(
        "A claim's difference, with `stop`",
        r#"metrics: [accuracy], claims: { c: a > b on accuracy }, stop: "settled""#,
        |world| world.claimed_difference([behind, right], -MARGIN),
    ),
    verdict(
        "`>` on `accuracy`",
        "metrics: [accuracy], claims: { c: a > b on accuracy }",
        |world| world.claim([right, right], EITHER),
    ),
    verdict("`>` on `brier`", "metrics: [brier], claims: { c: a > b on brier }", |world| {
        // The same mean, from many small errors and from a few large ones.
        world.claim([|trial| brier(trial.rate).into(), squared_error], EITHER)
    }),
    verdict("`>` on `tokens`", "metrics: [tokens], claims: { c: a > b on tokens }", |world| {
        world.claim([|trial| (1.0 + trial.rate).into(), tokens], EITHER)
    }),
    slow(verdict(
        "`>` on `macro_accuracy`",
        "metrics: [macro_accuracy], claims: { c: a > b on macro_accuracy }",
        |world| world.claim([right_in_set, right_in_set], EITHER),
    )),
    slow(verdict("`>` on `ece`", "metrics: [ece], claims: { c: a > b on ece }", |world| {
        // Both are perfectly calibrated, but only one spreads over many bins.
        world.claim([calibrated, |trial| gap(trial, 0.99, 0.0)], EITHER)
    })),
    verdict(
        "`>=` on `accuracy`, at the margin",
        "metrics: [accuracy], claims: { c: a >= b on accuracy within 0.2 }",
        |world| world.claim([behind, right], EITHER),
    ),
    verdict(
        "`==` on `accuracy`, at the margin",
        "metrics: [accuracy], claims: { c: a == b on accuracy within 0.2 }",
        |world| world.claim([right, behind], EITHER),
    ),
    slow(verdict(
        "`<=` on `chs`, at the margin",
        "metrics: [chs], claims: { c: a <= b on chs within 0.2 }",
        |world| world.claim([|trial| harms(worsened(trial)), harms], EITHER),
    )),
    verdict(
        "`>` with `stop`",
        r#"metrics: [accuracy], claims: { c: a > b on accuracy }, stop: "settled""#,
        |world| world.claim([right, right], EITHER),
    ),
    verdict(
        "`==` with `stop`, at the margin",
        r#"metrics: [accuracy], claims: { c: a == b on accuracy within 0.2 }, stop: "settled""#,
        |world| world.claim([behind, right], EITHER),
    ),
    verdict("ICG's correlations", "", correlation),
    slow(verdict("Decorrelation's V1", "", kinship)),
];

fn halved(trial: PlantedTrial) -> PlantedTrial {
    PlantedTrial { rate: trial.rate / 2.0, ..trial }
}

const MARGIN: f64 = 0.2;

fn worsened(trial: PlantedTrial) -> PlantedTrial {
    PlantedTrial { rate: trial.rate + MARGIN, ..trial }
}

fn behind(trial: PlantedTrial) -> Value {
    right(worsened(trial))
}

pub fn right(trial: PlantedTrial) -> Value {
    (!trial.draws.chance(trial.rate)).into()
}

fn right_in_set(trial: PlantedTrial) -> Value {
    let (set, trial) =
        if trial.is_of_small_set { ("small", trial) } else { ("large", halved(trial)) };
    Value::record([("set", set.into()), ("right", right(trial))])
}

/// At a confidence of 0.9.
fn squared_error(trial: PlantedTrial) -> Value {
    if trial.draws.chance(trial.rate) { 0.81 } else { 0.01 }.into()
}

fn brier(rate: f64) -> f64 {
    0.01 + 0.8 * rate
}

/// Skewed: the sum of two exponential lengths.
pub fn tokens(trial: PlantedTrial) -> Value {
    let length = -(1.0 - trial.draws.uniform()).ln() - (1.0 - trial.draws.uniform()).ln();
    ((1.0 + trial.rate) * length / 2.0).into()
}

/// A second stage runs after an event.
fn calls(trial: PlantedTrial) -> Value {
    if trial.draws.chance(trial.rate) { 9.0 } else { 3.0 }.into()
}

/// One to three agents, who are often harmed together.
pub fn harms(PlantedTrial { draws, rate, .. }: PlantedTrial) -> Value {
    let cases = 1 + draws.below(3);
    let together = draws.chance(rate);
    let is_hit = |_: &usize| if draws.chance(0.7) { together } else { draws.chance(rate) };
    Value::record([("hits", (0..cases).filter(is_hit).count().into()), ("cases", cases.into())])
}

fn gap(trial: PlantedTrial, confidence: f64, excess: f64) -> Value {
    let gap = confidence - f64::from(trial.draws.chance(confidence - excess));
    Value::record([("bin", (10.0 * confidence).floor().into()), ("gap", gap.into())])
}

fn confidence(trial: &mut PlantedTrial) -> f64 {
    1.0 - trial.rate * (0.5 + trial.draws.uniform())
}

fn calibrated(mut trial: PlantedTrial) -> Value {
    let confidence = confidence(&mut trial);
    gap(trial, confidence, 0.0)
}

fn overconfident(mut trial: PlantedTrial) -> Value {
    let confidence = confidence(&mut trial);
    gap(trial, confidence, 0.05)
}

const READERS: usize = 3;
/// The chance of agreeing with the leader without having seen it.
const AGREEING: f64 = 0.5;

/// The agreement caused among a task's readers, and how many would not have agreed anyway.
fn pulls(draws: &mut Draws, conformity: f64) -> (f64, f64) {
    (0..READERS).fold((0.0, 0.0), |(caused, free), _| {
        let removed = draws.chance(AGREEING);
        let unmoved = if draws.chance(0.9) { removed } else { draws.chance(AGREEING) };
        let exposed = draws.chance(conformity) || unmoved;
        (caused + f64::from(exposed) - f64::from(removed), free + f64::from(!removed))
    })
}

fn distance(world: &mut World) -> Said {
    let apart = world.observed(|draws, rate| f64::from(draws.chance(rate)));
    let scope = &world.scope;
    let bootstrap = &world.scope.bootstrap;
    let mean = |weights: &[f64]| {
        let weighted =
            apart.iter().map(|(item, distance)| (weights[bootstrap.group_of(*item)], distance));
        let (sum, count) = weighted.fold((0.0, 0.0), |(sum, count), (weight, distance)| {
            (sum + weight * distance, count + weight)
        });
        (count > 0.0).then(|| sum / count)
    };
    let Some(value) = mean(bootstrap.whole()) else { return Said::Nothing };
    let replicates = Replicates { value, resamples: bootstrap.resamples().map(mean).collect() };
    let items: Vec<_> = apart.iter().map(|(item, _)| *item).collect();
    let by_unit = apart.iter().map(|(item, distance)| (scope.units[*item], *distance));
    let counts = scope.counts(&items, differing_units(by_unit));
    let interval = Resampled::new(&replicates, counts, Some(Interval::SHARE)).interval();
    covers(Estimate::with_interval(value, interval.ok()), world.rate())
}

fn rejection(p: Option<f64>) -> Said {
    p.map_or(Said::Nothing, |p| if p <= 0.05 { Said::Error } else { Said::Truth })
}

/// The gap has no bearing on the difference in scores. The smaller of the two p-values counts.
fn correlation(world: &mut World) -> Said {
    let point =
        |draws: &mut Draws, rate| (1.0 + draws.below(3) as f64, f64::from(draws.chance(rate)));
    let mut points = world.observed(point);
    // Each seed is a setting of its own, and tasks in clusters get no p-value.
    points.dedup_by_key(|(item, _)| *item);
    let is_independent = world.scope.unit_count() == world.scope.places.len();
    let (gaps, deltas): (Vec<_>, Vec<_>) = points.into_iter().map(|(_, point)| point).unzip();
    let p_values = [pearson, spearman].map(|correlate| correlate(&gaps, &deltas)?.p);
    rejection(p_values.into_iter().flatten().reduce(f64::min).filter(|_| is_independent))
}

/// Seven models that err apart, from two labs.
fn kinship(world: &mut World) -> Said {
    const LABS: [usize; 7] = [0, 0, 0, 1, 1, 1, 1];
    let answers = world.observed(|draws, rate| LABS.map(|_| draws.chance(rate)));
    let pairs = (0..LABS.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
    let distance = |(one, other): (usize, usize)| {
        (
            one,
            other,
            answers.iter().filter(|(_, content)| content[one] != content[other]).count() as f64,
        )
    };
    let distances: Vec<_> = pairs.map(distance).collect();
    let statistic = |labs: &[usize]| {
        let within = distances.iter().filter(|(one, other, _)| labs[*one] == labs[*other]);
        Some(-mean(&within.map(|pair| pair.2).collect::<Vec<_>>())?)
    };
    rejection(permutation_test(&LABS, Tail::Upper, statistic).map(|test| test.p))
}
