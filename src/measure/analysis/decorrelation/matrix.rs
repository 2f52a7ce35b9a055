//! The mean distance between every two members, with intervals from resamples that all pairs share.

use super::survey::{Distance, Poll, Survey};
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::{Interval, Replicates, Resampled, mean};

pub struct Matrix {
    pub pairs: Vec<Pair>,
    /// Each member's mean distance to the others.
    pub means: Vec<Option<Estimate>>,
}

pub struct Pair {
    pub one: usize,
    pub other: usize,
    /// The tasks that both answered.
    pub shared: usize,
    pub distance: Option<Estimate>,
}

impl Matrix {
    pub fn new(survey: &Survey, polls: &[&Poll], distance: Distance) -> Self {
        let tasks: Vec<_> = polls.chunk_by(|a, b| a.task == b.task).collect();
        let places = tasks.iter().map(|seeds| seeds[0].task).collect();
        let scope = TaskSample::new(survey.sheet, places);
        let bootstrap = &scope.bootstrap;
        let samples: Vec<_> =
            [bootstrap.whole()].into_iter().chain(bootstrap.resamples()).collect();
        let summarise = |values: &[Option<f64>], units: f64| {
            let replicates = Replicates { value: values[0]?, resamples: values[1..].to_vec() };
            let interval = Resampled::new(&replicates, units, Some(Interval::SHARE)).interval();
            Some(Estimate::with_interval(replicates.value, interval.ok()))
        };
        // A member's mean is as uncertain as its worst known pair.
        let mut fewest = vec![f64::INFINITY; survey.members.len()];
        let mut of_members = vec![vec![Mean::default(); samples.len()]; survey.members.len()];
        let pair = |(one, other)| {
            let between = |it: &&Poll| distance(it.kind, it.answered(one)?, it.answered(other)?);
            let (mut groups, mut shared) = (vec![Mean::default(); bootstrap.groups()], Vec::new());
            for (item, seeds) in tasks.iter().enumerate() {
                let over_seeds = mean(&seeds.iter().filter_map(between).collect::<Vec<_>>());
                groups[bootstrap.group_of(item)].add(over_seeds);
                shared.extend(over_seeds.map(|_| item));
            }
            let values: Vec<_> = samples.iter().map(|it| Mean::weighted(&groups, it)).collect();
            let units = scope.effective_units(shared.iter().copied());
            for member in [one, other].into_iter().filter(|_| !shared.is_empty()) {
                fewest[member] = fewest[member].min(units);
                of_members[member].iter_mut().zip(&values).for_each(|(it, value)| it.add(*value));
            }
            Pair { one, other, shared: shared.len(), distance: summarise(&values, units) }
        };
        let pairs = survey.pairs().map(pair).collect();
        let of_member = |(means, units): (&Vec<Mean>, f64)| {
            summarise(&means.iter().map(Mean::value).collect::<Vec<_>>(), units)
        };
        Self { pairs, means: of_members.iter().zip(fewest).map(of_member).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.iter().all(|pair| pair.shared == 0)
    }

    /// Every distance, by row and column.
    pub fn grid(&self) -> Vec<Vec<Option<f64>>> {
        let size = self.means.len();
        let row = |row| (0..size).map(|column| (row == column).then_some(0.0)).collect();
        let mut grid: Vec<Vec<_>> = (0..size).map(row).collect();
        for Pair { one, other, distance, .. } in &self.pairs {
            let value = distance.map(|it| it.value);
            (grid[*one][*other], grid[*other][*one]) = (value, value);
        }
        grid
    }
}

/// A mean that skips what is missing.
#[derive(Clone, Default)]
struct Mean {
    sum: f64,
    count: f64,
}

impl Mean {
    fn add(&mut self, value: Option<f64>) {
        self.sum += value.unwrap_or(0.0);
        self.count += f64::from(value.is_some());
    }

    fn value(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }

    fn weighted(groups: &[Self], weights: &[f64]) -> Option<f64> {
        let mut total = Self::default();
        for (group, weight) in groups.iter().zip(weights) {
            total.sum += weight * group.sum;
            total.count += weight * group.count;
        }
        total.value()
    }
}
