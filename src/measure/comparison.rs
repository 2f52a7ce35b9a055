//! Two methods on the same tasks.

use rayon::prelude::*;

use super::MetricSheet;
use super::swaps::permutation_p;
use super::task_sample::{ItemValues, TaskSample};
use crate::language::value::Value;
use crate::record::{Estimate, MetricSetup, PairedTest, TestedDifference};
use crate::stats::{
    Difference, Interval, PairedScores, Replicates, Resampled, Sample, UnitCounts, Withheld,
    differing_units, holm, tasks_to_settle, tasks_to_settle_error,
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
    uncertainty: Uncertainty,
}

enum Uncertainty {
    OfMeans(Sample),
    Resampled(Resampled),
}

impl Comparison {
    /// As it is stored, with the p-values of whatever it was a test of.
    pub fn tested(&self, p: f64, holm_p: f64) -> TestedDifference {
        TestedDifference {
            difference: self.difference,
            no_interval: self.withheld.map(|withheld| withheld.reason().into()),
            tasks: self.tasks,
            test: self.test.into(),
            p,
            holm_p,
        }
    }

    pub fn standard_error(&self) -> f64 {
        match &self.uncertainty {
            Uncertainty::OfMeans(sample) => sample.error,
            Uncertainty::Resampled(resampled) => resampled.error,
        }
    }

    /// The p-values, doubled, that speak for a difference above `value`, and for one below.
    pub fn p_beyond(&self, value: f64) -> [f64; 2] {
        let p = match &self.uncertainty {
            _ if value == 0.0 => self.p,
            // Without an interval there is only the test of 0, which also rules out all beyond 0.
            _ if self.withheld.is_some() && value * self.difference.value < 0.0 => self.p,
            Uncertainty::OfMeans(sample) => sample.p_at(value),
            Uncertainty::Resampled(resampled) => resampled.p_at(value),
        };
        if self.difference.value > value { [p, 1.0] } else { [1.0, p] }
    }

    /// The name of the test that [`Self::p_beyond`] makes of any value but 0.
    pub fn test_of_a_margin(&self) -> &'static str {
        match &self.uncertainty {
            Uncertainty::OfMeans(sample) if sample.uses_t() => "paired t, at the margin",
            Uncertainty::OfMeans(_) => "t and score, at the margin",
            Uncertainty::Resampled(_) => "bootstrap, at the margin",
        }
    }

    /// How many tasks would tell this difference from `value` with 80% power, at `alpha`.
    pub fn tasks_to_settle(&self, value: f64, alpha: f64) -> Option<usize> {
        let (needed, units) = match &self.uncertainty {
            Uncertainty::OfMeans(sample) => {
                let gaps: Vec<_> = sample.observations().iter().map(|gap| gap - value).collect();
                let needed = tasks_to_settle(&gaps, alpha)?;
                (needed.max(sample.units_to_exclude(value, alpha)), sample.counts.units)
            }
            Uncertainty::Resampled(resampled) => {
                let gap = resampled.value - value;
                let units = resampled.counts.effective.round() as usize;
                (tasks_to_settle_error(gap, resampled.error, units, alpha)?, units)
            }
        };
        Some(needed.saturating_mul(self.tasks).div_ceil(units.max(1)))
    }
}

/// A test of accuracy for each pair of methods, corrected for the number of pairs.
pub fn paired_tests(sheet: &MetricSheet, tasks: &TaskSample) -> Vec<PairedTest> {
    let Some(accuracy) = sheet.cell.report_metric("accuracy") else { return Vec::new() };
    let count = sheet.cell.arms.len();
    let pairs: Vec<_> = (0..count)
        .flat_map(|first| (first + 1..count).map(move |second| [first, second]))
        .collect();
    let compare = |arms| Some((arms, compare_arms(sheet, tasks, accuracy, arms)?));
    let compared: Vec<_> = pairs.into_par_iter().filter_map(compare).collect();
    let p_values: Vec<_> = compared.iter().map(|(_, comparison)| comparison.p).collect();
    let mut tests = Vec::new();
    for ((arms, comparison), holm_p) in compared.into_iter().zip(holm(&p_values)) {
        tests.push(PairedTest {
            arms,
            wins: comparison.wins.into(),
            tested: comparison.tested(comparison.p, holm_p),
        });
    }
    tests
}

/// On the tasks that every method finished, as their own figures are. `None` if those are too few, or
/// the metric is not one number.
pub fn compare_arms(
    sheet: &MetricSheet,
    tasks: &TaskSample,
    metric: usize,
    arms: [usize; 2],
) -> Option<Comparison> {
    let narrowed = tasks.narrowed_to(sheet, &arms);
    let tasks = narrowed.as_ref().unwrap_or(tasks);
    let common = sheet.common();
    let mut first_values = Vec::new();
    let mut second_values = Vec::new();
    for (item, place) in tasks.places.iter().enumerate() {
        for seed in (0..sheet.seed_count()).filter(|seed| common[*seed][*place]) {
            let [first, second] = arms.map(|arm| &sheet.values(metric, seed, arm)[*place]);
            if !first.is_none() && !second.is_none() {
                first_values.push((item, first));
                second_values.push((item, second));
            }
        }
    }
    let sides = [&first_values[..], &second_values[..]];
    let setup = &sheet.cell.metrics[metric];
    if setup.is_mean {
        compare_means(tasks, setup, sides)
    } else {
        compare_by_resampling(sheet, tasks, metric, sides)
    }
}

fn task_count(values: &ItemValues) -> usize {
    values.chunk_by(|(item, _), (next, _)| item == next).count()
}

fn compare_means(
    tasks: &TaskSample,
    metric: &MetricSetup,
    [first, second]: [&ItemValues; 2],
) -> Option<Comparison> {
    let mut scores = Vec::new();
    for ((item, first), (_, second)) in first.iter().zip(second) {
        if let Some((first, second)) = first.as_number().zip(second.as_number()) {
            scores.push(PairedScores { unit: tasks.units[*item], first, second });
        }
    }
    let is_share = first.iter().all(|(_, value)| value.as_bool().is_some());
    let range = if is_share { Some(Interval::SHARE) } else { metric.range };
    let Difference { sample, interval, p, test, wins } =
        Difference::new(&scores, range, tasks.kind)?;
    Some(Comparison {
        difference: Estimate::with_interval(sample.mean, interval.ok()),
        withheld: interval.err(),
        p,
        test,
        tasks: task_count(first),
        results: scores.len(),
        wins,
        uncertainty: Uncertainty::OfMeans(sample),
    })
}

fn compare_by_resampling(
    sheet: &MetricSheet,
    tasks: &TaskSample,
    metric: usize,
    sides: [&ItemValues; 2],
) -> Option<Comparison> {
    let groups = sides.map(|values| tasks.grouped(values));
    let replicates_of = |groups| {
        let mut overall = sheet.overall(metric, groups)?.ok()?;
        let mut figure_with = |weights| overall.weighted(weights).ok()?.as_number();
        let value = figure_with(tasks.bootstrap.whole())?;
        Some(Replicates {
            value,
            resamples: tasks.bootstrap.resamples().map(figure_with).collect(),
        })
    };
    let replicates = [replicates_of(&groups[0])?, replicates_of(&groups[1])?];
    let range = sheet.cell.metrics[metric].range;
    let [first, second] =
        groups.each_ref().map(|groups| tasks.figures_by_group(sheet, metric, groups));
    let rounded = |figure: &Value| Some(tasks.rounded(figure.as_number()?, range));
    let gaps =
        first.iter().zip(&second).filter_map(|(one, other)| Some(rounded(one)? - rounded(other)?));
    let [first_counts, second_counts] = sides.map(|values| tasks.counts_for(sheet, metric, values));
    let counts = UnitCounts {
        effective: first_counts.effective.min(second_counts.effective),
        differing: differing_units(gaps.enumerate()),
        ..first_counts
    };
    let resampled = Resampled::difference(&replicates, counts, range);
    // Swaps alone would reject two methods that differ only in how noisy or biased the figure is.
    let mut p = resampled.p_at(0.0);
    if p <= WORTH_PERMUTING {
        p = p.max(permutation_p(sheet, metric, &groups, resampled.value)?);
    }
    Some(Comparison {
        difference: Estimate::with_interval(resampled.value, resampled.interval().ok()),
        withheld: resampled.interval().err(),
        p,
        test: "paired permutation",
        tasks: task_count(sides[0]),
        results: sides[0].len(),
        wins: (0, 0),
        uncertainty: Uncertainty::Resampled(resampled),
    })
}
