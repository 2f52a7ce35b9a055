//! How much a sample holds, and so whether Student's t can be trusted on it.

use super::{Interval, are_close};

/// Student's t needs this many results, and as many tasks unless they are in clusters.
const MIN_RESULTS: usize = 30;
const MIN_CLUSTERS: usize = 10;
/// With fewer units that differ, the sample's spread rests on rare events.
const MIN_DIFFERING_TASKS: usize = 10;
const MIN_DIFFERING_CLUSTERS: usize = 5;
/// Units are of similar size if they are worth this share of as many equal ones.
const SIMILAR_SIZE: f64 = 0.8;

/// What the independent units of a sample are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UnitKind {
    /// A question, with all its seeds and repeats.
    Task,
    /// Several tasks. Its mean is nearer to normal than a task's, so fewer are needed.
    Cluster,
}

impl UnitKind {
    /// From each task's unit. Clusters that hold under two tasks on average are no better than tasks.
    pub fn of(units: &[usize], are_clusters: bool) -> Self {
        let count = units.iter().max().map_or(0, |last| last + 1);
        if are_clusters && units.len() >= 2 * count { Self::Cluster } else { Self::Task }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct UnitCounts {
    pub kind: UnitKind,
    pub results: usize,
    pub units: usize,
    /// How many units of equal size those are worth.
    pub effective: f64,
    /// As [`differing_units`] counts them.
    pub differing: usize,
}

impl UnitCounts {
    pub fn allow_t(&self) -> bool {
        let (units, differing) = self.needed();
        self.results >= MIN_RESULTS
            && self.units >= units
            && self.effective >= SIMILAR_SIZE * units as f64
            && self.differing >= differing
    }

    /// Whether there are enough clusters for Student's t, whatever their values.
    pub fn are_many_clusters(&self) -> bool {
        self.kind == UnitKind::Cluster && Self { differing: usize::MAX, ..*self }.allow_t()
    }

    pub fn are_of_similar_size(&self) -> bool {
        self.effective >= SIMILAR_SIZE * self.units as f64
    }

    pub fn degrees_of_freedom(&self) -> f64 {
        (self.effective - 1.0).max(1.0)
    }

    /// Those of Student's t alone. Only the tasks that differ tell of the spread.
    pub fn degrees_of_freedom_of_t(&self) -> f64 {
        match self.kind {
            UnitKind::Task => self.degrees_of_freedom().min(self.differing as f64 - 1.0),
            UnitKind::Cluster => self.degrees_of_freedom(),
        }
    }

    /// How many units like these would allow Student's t. Infinite if none of them differs.
    pub fn units_for_t(&self) -> f64 {
        let (units, differing) = self.needed();
        let growths = [
            MIN_RESULTS as f64 / self.results as f64,
            units as f64 / self.units as f64,
            SIMILAR_SIZE * units as f64 / self.effective,
            differing as f64 / self.differing as f64,
        ];
        self.units as f64 * growths.into_iter().fold(0.0, f64::max)
    }

    /// The fewest units for Student's t, and the fewest of them that differ.
    fn needed(&self) -> (usize, usize) {
        match self.kind {
            UnitKind::Task => (MIN_RESULTS, MIN_DIFFERING_TASKS),
            UnitKind::Cluster => (MIN_CLUSTERS, MIN_DIFFERING_CLUSTERS),
        }
    }
}

/// How many units hold a value other than the usual one, from each result's `(unit, value)`. The
/// usual value is the one that most units hold throughout, such as a difference of 0.
pub fn differing_units(results: impl IntoIterator<Item = (usize, f64)>) -> usize {
    let mut spans: Vec<Option<Interval>> = Vec::new();
    for (unit, value) in results {
        spans.resize(spans.len().max(unit + 1), None);
        let span = spans[unit].unwrap_or(Interval { low: value, high: value });
        spans[unit] = Some(span.holding(value));
    }
    let spans: Vec<_> = spans.into_iter().flatten().collect();
    let constant = spans.iter().filter(|span| are_close(span.low, span.high));
    let mut values: Vec<_> = constant.map(|span| span.low).collect();
    values.sort_unstable_by(f64::total_cmp);
    let alike = values.chunk_by(|one, other| are_close(*one, *other));
    spans.len() - alike.map(<[f64]>::len).max().unwrap_or(0)
}

/// A share in the outer tenth of its range becomes that end. It may stand for an event, and then small
/// differences, as among the Brier scores of right answers, say nothing of a rare value at the other end.
/// Values on any other scale, such as marks out of 100, are taken as they are.
pub fn round_to_end(value: f64, range: Option<Interval>) -> f64 {
    let Some(range) = range.filter(|range| *range == Interval::SHARE) else { return value };
    let is_near = |end: &f64| (value - end).abs() < range.width() / 10.0;
    [range.low, range.high].into_iter().find(is_near).unwrap_or(value)
}
