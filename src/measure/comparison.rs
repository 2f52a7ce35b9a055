//! Two methods on the same tasks.

use rayon::prelude::*;

use super::summary::estimate;
use super::swaps::permutation_p;
use super::task_sample::{Values, range_of};
use super::{MetricSheet, TaskSample};
use crate::language::eval::Overall;
use crate::language::plan::{Cell, CellMetric};
use crate::record::Estimate;
use crate::stats::{
    Difference, Replicates, Resampled, Sample, Scores, Withheld, holm, tasks_to_settle,
    tasks_to_settle_error,
};

/// Above this p, the costly permutation test could change no verdict, and is not made.
const WORTH_PERMUTING: f64 = 0.25;

pub struct Comparison {
    /// The first method's figure minus the second's.
    pub difference: Estimate,
    /// Why it has no interval.
    pub withheld: Option<Withheld>,
    /// Two-sided, against no difference.
    pub p: f64,
    pub test: &'static str,
    /// The tasks on which both have a value.
    pub tasks: usize,
    /// The results on which both have.
    pub results: usize,
    /// Results on which the first has the larger value, and on which the second has.
    pub wins: (usize, usize),
    spread: Spread,
}

enum Spread {
    OfMeans(Sample),
    Resampled(Resampled),
}

impl Comparison {
    pub fn standard_error(&self) -> f64 {
        match &self.spread {
            Spread::OfMeans(sample) => sample.error,
            Spread::Resampled(resampled) => resampled.error,
        }
    }

    /// The p-values, doubled, that speak for a difference above `value`, and for one below.
    pub fn p_beyond(&self, value: f64) -> [f64; 2] {
        let p = match &self.spread {
            _ if value == 0.0 => self.p,
            Spread::OfMeans(sample) => sample.p_at(value),
            Spread::Resampled(resampled) => resampled.p_at(value),
        };
        if self.difference.value > value { [p, 1.0] } else { [1.0, p] }
    }

    /// The name of the test that [`Self::p_beyond`] makes of any value but 0.
    pub fn test_of_a_margin(&self) -> &'static str {
        match self.spread {
            Spread::OfMeans(_) => "t and score, at the margin",
            Spread::Resampled(_) => "bootstrap, at the margin",
        }
    }

    /// How many tasks would tell this difference from `value` with 80% power, at `alpha`.
    pub fn tasks_to_settle(&self, value: f64, alpha: f64) -> Option<usize> {
        let (needed, units) = match &self.spread {
            Spread::OfMeans(sample) => {
                let gaps: Vec<_> = sample.observations().iter().map(|gap| gap - value).collect();
                let needed = tasks_to_settle(&gaps, alpha)?;
                (needed.max(sample.units_to_exclude(value, alpha)), sample.size)
            }
            Spread::Resampled(resampled) => {
                let (gap, units) = (resampled.value - value, resampled.units.round() as usize);
                (tasks_to_settle_error(gap, resampled.error, units, alpha)?, units)
            }
        };
        Some(needed.saturating_mul(self.tasks).div_ceil(units.max(1)))
    }
}

/// A test of accuracy, corrected for the number of pairs in its cell.
pub struct Pair {
    pub arms: (usize, usize),
    pub comparison: Comparison,
    pub holm_p: f64,
}

pub fn pairs(cell: &Cell, sheet: &MetricSheet, all: &TaskSample) -> Vec<Pair> {
    let Some(accuracy) = cell.report_metric("accuracy") else { return Vec::new() };
    let count = cell.arms.len();
    let arms: Vec<_> = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b))).collect();
    let pair = |arms| {
        let comparison = compare(cell, sheet, all, accuracy, arms)?;
        Some(Pair { arms, holm_p: comparison.p, comparison })
    };
    let mut pairs: Vec<_> = arms.into_par_iter().filter_map(pair).collect();
    let adjusted = holm(&pairs.iter().map(|pair| pair.comparison.p).collect::<Vec<_>>());
    pairs.iter_mut().zip(adjusted).for_each(|(pair, p)| pair.holm_p = p);
    pairs
}

/// `None` if the two have too few results in common, or the metric is not one number.
pub fn compare(
    cell: &Cell,
    sheet: &MetricSheet,
    scope: &TaskSample,
    measure: usize,
    (first, second): (usize, usize),
) -> Option<Comparison> {
    let (mut sides, mut tasks) = ([Vec::new(), Vec::new()], 0);
    for (item, place) in scope.places.iter().enumerate() {
        let before = sides[0].len();
        for seed in 0..cell.seeds.len() {
            let values = [first, second].map(|row| &sheet.values(measure, seed, row)[*place]);
            if values.iter().all(|value| !value.is_none()) {
                sides.iter_mut().zip(values).for_each(|(side, value)| side.push((item, value)));
            }
        }
        tasks += usize::from(sides[0].len() > before);
    }
    let (measure, sides) = (&cell.metrics[measure], [&sides[0][..], &sides[1][..]]);
    let comparison = match measure.is_mean {
        true => of_means(scope, measure, sides),
        false => by_resampling(cell, sheet, scope, measure, sides),
    };
    Some(Comparison { tasks, ..comparison? })
}

fn of_means(
    scope: &TaskSample,
    measure: &CellMetric,
    [first, second]: [&Values; 2],
) -> Option<Comparison> {
    let scores = first.iter().zip(second).map(|((item, first), (_, second))| {
        let (first, second) = (first.as_number()?, second.as_number()?);
        Some(Scores { unit: scope.units[*item], first, second })
    });
    let scores: Vec<_> = scores.flatten().collect();
    let Difference { sample, interval, p, test, wins } =
        Difference::new(&scores, range_of(measure, first))?;
    Some(Comparison {
        difference: estimate(sample.mean, interval.ok()),
        withheld: interval.err(),
        p,
        test,
        tasks: 0,
        results: scores.len(),
        wins,
        spread: Spread::OfMeans(sample),
    })
}

fn by_resampling(
    cell: &Cell,
    sheet: &MetricSheet,
    scope: &TaskSample,
    measure: &CellMetric,
    sides: [&Values; 2],
) -> Option<Comparison> {
    let groups = sides.map(|values| scope.grouped(values));
    let replicates = |groups| {
        let mut overall = Overall::new(&cell.globals, &measure.closure, groups).ok()?;
        let mut value = |weights| overall.weighted(weights).ok()?.as_number();
        let whole = value(scope.bootstrap.whole())?;
        Some(Replicates {
            value: whole,
            resamples: scope.bootstrap.resamples().map(value).collect(),
        })
    };
    let [one, other] = sides.map(|values| scope.worth_to(measure, cell, sheet, values));
    let both = [replicates(&groups[0])?, replicates(&groups[1])?];
    let resampled = Resampled::difference(&both, one.min(other), measure.range);
    // Swaps alone would reject two methods that differ only in how noisy or biased the figure is.
    let p = match resampled.p_at(0.0) {
        p if p > WORTH_PERMUTING => p,
        p => p.max(permutation_p(&groups, resampled.value, cell, measure)?),
    };
    Some(Comparison {
        difference: estimate(resampled.value, resampled.interval().ok()),
        withheld: resampled.interval().err(),
        p,
        test: "paired permutation",
        tasks: 0,
        results: sides[0].len(),
        wins: (0, 0),
        spread: Spread::Resampled(resampled),
    })
}
