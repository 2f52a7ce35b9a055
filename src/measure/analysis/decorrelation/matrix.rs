//! The mean distance between every two members, with intervals from resamples that all pairs share.

use super::answers::{DistanceMeasure, PanelAnswers, TrialAnswers};
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::{
    Interval, Replicates, Resampled, UnitCounts, differing_units, mean, round_to_end,
};

pub struct DistanceMatrix {
    pub pairs: Vec<PairDistance>,
    /// Each member's mean distance to the others.
    pub means: Vec<Option<Estimate>>,
}

pub struct PairDistance {
    pub one: usize,
    pub other: usize,
    /// The tasks that both answered.
    pub shared: usize,
    pub distance: Option<Estimate>,
}

impl DistanceMatrix {
    pub fn new(panel: &PanelAnswers, trials: &[&TrialAnswers], measure: DistanceMeasure) -> Self {
        let tasks: Vec<_> = trials.chunk_by(|one, other| one.place == other.place).collect();
        let places = tasks.iter().map(|seeds| seeds[0].place).collect();
        let sample = TaskSample::new(panel.sheet, places);
        let bootstrap = &sample.bootstrap;
        let mut weightings = vec![bootstrap.whole()];
        weightings.extend(bootstrap.resamples());

        // A member's mean is as uncertain as its worst known pair.
        let mut worst_known: Vec<Option<UnitCounts>> = vec![None; panel.members.len()];
        let mut member_means =
            vec![vec![RunningMean::default(); weightings.len()]; panel.members.len()];
        let mut pairs = Vec::new();
        for (one, other) in panel.pairs() {
            let distance_in = |trial: &&TrialAnswers| {
                measure(trial.kind, trial.answered(one)?, trial.answered(other)?)
            };
            let mut groups = vec![RunningMean::default(); bootstrap.groups()];
            let mut shared_tasks = Vec::new();
            let mut by_unit = Vec::new();
            for (task, seeds) in tasks.iter().enumerate() {
                let distances: Vec<_> = seeds.iter().filter_map(distance_in).collect();
                if let Some(distance) = mean(&distances) {
                    groups[bootstrap.group_of(task)].add(Some(distance));
                    shared_tasks.push(task);
                    by_unit
                        .push((sample.units[task], round_to_end(distance, Some(Interval::SHARE))));
                }
            }
            let values: Vec<_> =
                weightings.iter().map(|weights| RunningMean::weighted(&groups, weights)).collect();
            let counts = sample.counts(&shared_tasks, differing_units(by_unit));
            if !shared_tasks.is_empty() {
                for member in [one, other] {
                    let rank = |counts: UnitCounts| (counts.allow_t(), counts.effective);
                    if worst_known[member].is_none_or(|known| rank(counts) < rank(known)) {
                        worst_known[member] = Some(counts);
                    }
                    for (member_mean, value) in member_means[member].iter_mut().zip(&values) {
                        member_mean.add(*value);
                    }
                }
            }
            pairs.push(PairDistance {
                one,
                other,
                shared: shared_tasks.len(),
                distance: estimate(&values, counts),
            });
        }

        let mut means = Vec::new();
        for (member_mean, counts) in member_means.iter().zip(worst_known) {
            let values: Vec<_> = member_mean.iter().map(RunningMean::value).collect();
            means.push(counts.and_then(|counts| estimate(&values, counts)));
        }
        Self { pairs, means }
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.iter().all(|pair| pair.shared == 0)
    }

    /// Every distance, by row and column.
    pub fn grid(&self) -> Vec<Vec<Option<f64>>> {
        let size = self.means.len();
        let mut grid = vec![vec![None; size]; size];
        for (member, row) in grid.iter_mut().enumerate() {
            row[member] = Some(0.0);
        }
        for pair in &self.pairs {
            let distance = pair.distance.map(|distance| distance.value);
            grid[pair.one][pair.other] = distance;
            grid[pair.other][pair.one] = distance;
        }
        grid
    }
}

/// The first value is that of the whole sample, and the rest are those of its resamples.
fn estimate(values: &[Option<f64>], counts: UnitCounts) -> Option<Estimate> {
    let replicates = Replicates { value: values[0]?, resamples: values[1..].to_vec() };
    let interval = Resampled::new(&replicates, counts, Some(Interval::SHARE)).interval();
    Some(Estimate::with_interval(replicates.value, interval.ok()))
}

/// A mean that skips what is missing.
#[derive(Clone, Default)]
struct RunningMean {
    sum: f64,
    count: f64,
}

impl RunningMean {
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
