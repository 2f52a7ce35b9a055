//! Width and power beside coverage: our intervals and claims against the plain t interval and test.

use super::Said;
use super::estimators::{harms, right, tokens};
use super::world::{
    CLUSTERS, Clusters, Condition, PLAIN, Plant, PlantedTrial, SEEDS, World, covers,
};
use crate::language::value::Value;
use crate::measure::MetricSheet;
use crate::measure::claims::test_claims;
use crate::measure::summary::rows_about;
use crate::record::{ClaimVerdict, Estimate};
use crate::stats::critical_t;

/// How many times as wide as the t interval ours may be.
const MAX_WIDTH: f64 = 1.15;

struct Case {
    name: &'static str,
    condition: Condition,
    metric: &'static str,
    plant: Plant,
    /// The metric's true value at a rate of events.
    truth: fn(f64) -> f64,
    /// How much lower that rate is for `a`, in the studies that have an effect.
    gap: f64,
}

const ACCURACY: Case = Case {
    name: "`accuracy`, 50 tasks, 5 seeds",
    condition: SEEDS,
    metric: "accuracy",
    plant: right,
    truth: |rate| 1.0 - rate,
    gap: 0.08,
};
const RUBRIC: Case = Case {
    name: "A mark from 1 to 5, 50 tasks",
    condition: Condition { tasks: 50, ..PLAIN },
    metric: "mark",
    plant: mark,
    truth: |rate| 5.0 - 4.0 * rate,
    gap: 0.09,
};
const PERCENT: Case = Case {
    name: "A mark from 0 to 100, 30 tasks",
    condition: Condition { tasks: 30, ..PLAIN },
    metric: "percent",
    plant: |trial| (90.0 - 50.0 * trial.rate + 10.0 * (trial.draws.uniform() - 0.5)).into(),
    truth: |rate| 90.0 - 50.0 * rate,
    gap: 0.03,
};
const RATIO: Case = Case {
    name: "`chs`, 50 tasks, 5 seeds",
    metric: "chs",
    plant: harms,
    truth: |rate| rate,
    ..ACCURACY
};

static CASES: [Case; 14] = [
    ACCURACY,
    Case {
        name: "The same, where seeds seldom differ",
        condition: Condition { rates: [0.05, 0.93], ..SEEDS },
        gap: 0.04,
        ..ACCURACY
    },
    Case { name: "`accuracy`, 10 clusters of 16 to 24", condition: CLUSTERS, gap: 0.1, ..ACCURACY },
    Case {
        name: "`accuracy`, 14 clusters of 100",
        condition: Condition { tasks: 1400, clusters: Clusters::Sized(&[100]), ..PLAIN },
        gap: 0.04,
        ..ACCURACY
    },
    RUBRIC,
    Case { name: "The same without `range`", metric: "open_mark", ..RUBRIC },
    Case { name: "The same, 10 clusters", condition: CLUSTERS, gap: 0.05, ..RUBRIC },
    PERCENT,
    Case {
        name: "The same, all above 90",
        plant: |trial| (98.0 - 6.0 * trial.rate + 3.0 * (trial.draws.uniform() - 0.5)).into(),
        truth: |rate| 98.0 - 6.0 * rate,
        gap: 0.075,
        ..PERCENT
    },
    Case {
        name: "`tokens`, 30 tasks",
        condition: Condition { tasks: 30, rates: [0.6, 0.9], ..PLAIN },
        metric: "tokens",
        plant: tokens,
        truth: |rate| 1.0 + rate,
        gap: 0.55,
    },
    RATIO,
    Case { name: "`chs`, 10 clusters", condition: CLUSTERS, gap: 0.1, ..RATIO },
    Case {
        name: "A ratio without `range`, 10 clusters",
        metric: "own_ratio",
        condition: CLUSTERS,
        gap: 0.1,
        ..RATIO
    },
    Case {
        name: "`accuracy`, 40 clusters of 2 to 40",
        condition: Condition { tasks: 560, clusters: Clusters::Sized(&[2, 4, 10, 40]), ..PLAIN },
        gap: 0.06,
        ..ACCURACY
    },
];

/// One point, and one more for each of four criteria that the answer meets.
fn mark(trial: PlantedTrial) -> Value {
    (1 + (0..4).filter(|_| !trial.draws.chance(trial.rate)).count()).into()
}

/// A method's figure, and what each unit adds to its error.
struct PlainEstimate {
    value: f64,
    influences: Vec<f64>,
}

impl PlainEstimate {
    fn of(sheet: &MetricSheet, arm: usize) -> Self {
        let mut sums = vec![(0.0, 0.0); sheet.units.iter().max().unwrap() + 1];
        for seed in 0..sheet.cell.seeds.len() {
            for (value, unit) in sheet.values(0, seed, arm).iter().zip(&sheet.units) {
                let field = |name: &str| value.to_json()[name].as_f64().unwrap();
                let (part, whole) = match value.as_number() {
                    Some(number) => (number, 1.0),
                    None => (field("hits"), field("cases")),
                };
                sums[*unit].0 += part;
                sums[*unit].1 += whole;
            }
        }
        let total: f64 = sums.iter().map(|(_, whole)| whole).sum();
        let value = sums.iter().map(|(part, _)| part).sum::<f64>() / total;
        let influences = sums.iter().map(|(part, whole)| (part - value * whole) / total);
        Self { value, influences: influences.collect() }
    }

    fn minus(&self, other: &Self) -> Self {
        let pairs = self.influences.iter().zip(&other.influences);
        Self {
            value: self.value - other.value,
            influences: pairs.map(|(one, other)| one - other).collect(),
        }
    }

    /// Of the textbook's cluster-robust t interval.
    fn width(&self) -> f64 {
        let units = self.influences.len() as f64;
        let squares: f64 = self.influences.iter().map(|influence| influence * influence).sum();
        2.0 * critical_t(units - 1.0) * (squares * units / (units - 1.0)).sqrt()
    }
}

/// One kind of interval, over many studies.
#[derive(Default)]
struct Intervals {
    covered: usize,
    /// Relative to the t interval.
    widths: Vec<f64>,
}

impl Intervals {
    fn add(&mut self, ours: Estimate, plain: &PlainEstimate, truth: f64) {
        self.covered += usize::from(covers(ours, truth) == Said::Truth);
        let width = ours.high.zip(ours.low).map_or(f64::INFINITY, |(high, low)| high - low);
        self.widths.push(width / plain.width());
    }

    fn coverage(&self) -> f64 {
        self.covered as f64 / self.widths.len() as f64
    }

    /// The width that this share of the studies does not exceed.
    fn width_at(&self, share: f64) -> f64 {
        let mut widths = self.widths.clone();
        widths.sort_by(f64::total_cmp);
        widths[(share * (widths.len() - 1) as f64) as usize]
    }
}

/// The verdicts and powers are shares of the studies.
#[derive(Default)]
struct Measured {
    figure: Intervals,
    difference: Intervals,
    false_verdicts: f64,
    power: f64,
    power_of_t: f64,
}

impl Case {
    fn is_resampled(&self) -> bool {
        ["chs", "own_ratio"].contains(&self.metric)
    }

    /// The limit on width holds for clusters of similar size.
    fn has_width_limit(&self) -> bool {
        !matches!(self.condition.clusters, Clusters::Sized([2, ..]))
    }

    /// So many studies with the effect, and as many without.
    fn simulate(&'static self, studies: usize) -> Measured {
        let fields = format!("metrics: [{0}], claims: {{ c: a > b on {0} }}", self.metric);
        let mut world = World::new(&self.condition, self.name, &fields);
        let truth = (self.truth)(world.rate() - self.gap);
        let effect = truth - (self.truth)(world.rate());
        let right_verdict =
            if effect > 0.0 { ClaimVerdict::Supported } else { ClaimVerdict::Refuted };
        let share = |has_happened: bool| f64::from(has_happened) / studies as f64;
        let mut measured = Measured::default();
        for _ in 0..studies {
            let sheet = world.sheet_with_gap([self.plant; 2], self.gap);
            let plain = PlainEstimate::of(&sheet, 0);
            let plain_gap = plain.minus(&PlainEstimate::of(&sheet, 1));
            let figure = rows_about(&sheet, &world.scope, None).rows[0].figures[0].element(0);
            let claim = test_claims(&[sheet]).remove(0);
            measured.figure.add(figure, &plain, truth);
            measured.difference.add(claim.tested.unwrap().difference, &plain_gap, effect);
            measured.power += share(claim.verdict == right_verdict);
            measured.power_of_t +=
                share(plain_gap.value * effect.signum() > plain_gap.width() / 2.0);

            let null = test_claims(&[world.sheet([self.plant; 2])]).remove(0);
            measured.false_verdicts += share(null.verdict != ClaimVerdict::Inconclusive);
        }
        measured
    }

    /// Each rate may pass its limit by two standard errors of the simulation.
    fn check(&self, measured: &Measured) {
        let name = self.name;
        let studies = measured.figure.widths.len() as f64;
        let noise = |rate: f64| 2.0 * (rate * (1.0 - rate) / studies).sqrt();
        for intervals in [&measured.figure, &measured.difference] {
            let coverage = intervals.coverage();
            assert!(coverage >= 0.92 - noise(0.92), "{name}: coverage of {coverage}");
            let width = intervals.width_at(0.75);
            assert!(width <= MAX_WIDTH || !self.has_width_limit(), "{name}: width of {width}");
        }
        let Measured { false_verdicts, power, power_of_t, .. } = *measured;
        assert!(false_verdicts <= 0.05 + noise(0.05), "{name}: {false_verdicts} false verdicts");
        assert!(
            power >= 0.8 * power_of_t - noise(0.5),
            "{name}: power of {power} for {power_of_t}"
        );
    }
}

#[test]
fn intervals_and_claims_are_nearly_as_sharp_as_the_t_test() {
    for case in &CASES {
        case.check(&case.simulate(if case.is_resampled() { 8 } else { 80 }));
    }
}

/// Prints the second table of `docs/reference/simulations.md`.
#[test]
#[ignore = "takes minutes"]
fn power_table() {
    let mut all = Vec::new();
    for case in &CASES {
        let measured = case.simulate(if case.is_resampled() { 1000 } else { 4000 });
        let [figure, difference] = [&measured.figure, &measured.difference].map(|intervals| {
            let [median, high] = [0.5, 0.95].map(|share| intervals.width_at(share));
            format!("{:.1} | {median:.2} ({high:.2})", 100.0 * intervals.coverage())
        });
        let [false_verdicts, power, power_of_t] =
            [measured.false_verdicts, measured.power, measured.power_of_t]
                .map(|share| 100.0 * share);
        println!(
            "| {} | {figure} | {difference} | {false_verdicts:.1} | {power:.0} | {power_of_t:.0} |",
            case.name
        );
        all.push(measured);
    }
    for (case, measured) in CASES.iter().zip(&all) {
        case.check(measured);
    }
}
