//! The percentile bootstrap. A resample is a weight for each group of items, so that every figure
//! over the same items is computed on the same resamples.

use super::interval::{Interval, LEVEL};
use super::{Key, quantile};

pub const RESAMPLES: usize = 1000;
/// More units than this are pooled at random into this many groups, which bounds time and memory.
const MAX_GROUPS: usize = 1024;

pub struct Bootstrap {
    group_of: Vec<usize>,
    /// The sample itself, then each resample.
    weights: Vec<f64>,
    groups: usize,
}

impl Bootstrap {
    /// `units[item]` numbers, from 0, what is resampled whole: the item itself, or its cluster.
    pub fn new(units: &[usize]) -> Self {
        let count = units.iter().max().map_or(1, |last| last + 1);
        let (groups, mut draws) = (count.min(MAX_GROUPS), Key::new("bootstrap").draws());
        let mut places: Vec<usize> = (0..count).collect();
        draws.shuffle(&mut places);
        let mut weights = vec![0.0; groups * (1 + RESAMPLES)];
        weights[..groups].fill(1.0);
        for resample in weights.chunks_mut(groups).skip(1) {
            (0..groups).for_each(|_| resample[draws.below(groups)] += 1.0);
        }
        Self {
            group_of: units.iter().map(|unit| places[*unit] % groups).collect(),
            weights,
            groups,
        }
    }

    pub fn groups(&self) -> usize {
        self.groups
    }

    pub fn group_of(&self, item: usize) -> usize {
        self.group_of[item]
    }

    pub fn whole(&self) -> &[f64] {
        &self.weights[..self.groups]
    }

    pub fn resamples(&self) -> impl Iterator<Item = &[f64]> {
        self.weights.chunks(self.groups).skip(1)
    }

    /// The sum of the parts over the sum of the wholes, from `(item, part, whole)`. It has no
    /// interval if all fall in one group, and no value if the wholes sum to 0.
    pub fn ratio(
        &self,
        terms: impl IntoIterator<Item = (usize, f64, f64)>,
    ) -> Option<(f64, Option<Interval>)> {
        let mut sums = vec![(0.0, 0.0); self.groups];
        for (item, part, whole) in terms {
            let sum = &mut sums[self.group_of(item)];
            *sum = (sum.0 + part, sum.1 + whole);
        }
        let ratio = |weights: &[f64]| {
            let add = |(parts, wholes): (f64, f64),
                       ((part, whole), weight): (&(f64, f64), &f64)| {
                (parts + part * weight, wholes + whole * weight)
            };
            let (parts, wholes) = sums.iter().zip(weights).fold((0.0, 0.0), add);
            (wholes != 0.0).then(|| parts / wholes)
        };
        let varies = sums.iter().filter(|(_, whole)| *whole != 0.0).count() > 1;
        let interval = percentiles(self.resamples().filter_map(ratio).collect());
        Some((ratio(self.whole())?, interval.filter(|_| varies)))
    }
}

pub fn percentiles(mut values: Vec<f64>) -> Option<Interval> {
    values.sort_unstable_by(f64::total_cmp);
    let tail = (1.0 - LEVEL) / 2.0;
    Some(Interval { low: quantile(&values, tail)?, high: quantile(&values, 1.0 - tail)? })
}
