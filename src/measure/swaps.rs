//! The paired permutation test, for a metric that is no plain mean. If two methods are alike, their
//! results on any task or cluster could as well have been swapped.

use std::sync::Arc;

use super::MetricSheet;
use crate::language::value::Value;
use crate::stats::Key;

/// With no more ways to swap than this, all are tried; otherwise this many at random.
const SWAPS: usize = 4096;
/// Swaps whose weights are held at once.
const BATCH: usize = 256;
/// Differences this close count as equal, since sums in another order round otherwise.
const TOLERANCE: f64 = 1e-9;

/// The two-sided p-value of `difference`, given each method's values in each group.
pub fn permutation_p(
    sheet: &MetricSheet,
    metric: usize,
    sides: &[Vec<Arc<[Value]>>; 2],
    difference: f64,
) -> Option<f64> {
    let groups = sides[0].len();
    let both_sides = sides.concat();
    let differing: Vec<_> =
        (0..groups).filter(|group| sides[0][*group] != sides[1][*group]).collect();
    let is_exact = differing.len() <= SWAPS.ilog2() as usize;
    let swaps = if is_exact { 1 << differing.len() } else { SWAPS };
    let mut draws = Key::new("swaps").draws();
    // The first way swaps nothing, so the observed difference always counts.
    let mut weights_of = |way: usize| {
        let mut first = [vec![1.0; groups], vec![0.0; groups]].concat();
        for (bit, group) in differing.iter().enumerate() {
            let is_swapped =
                if is_exact { way >> bit & 1 == 1 } else { way > 0 && draws.chance(0.5) };
            if is_swapped {
                first.swap(*group, groups + group);
            }
        }
        let second = first.iter().map(|weight| 1.0 - weight).collect();
        [first, second]
    };
    let mut as_large = 0;
    for start in (0..swaps).step_by(BATCH) {
        let batch: Vec<[Vec<f64>; 2]> =
            (start..swaps.min(start + BATCH)).map(&mut weights_of).collect();
        let mut overall = sheet.overall(metric, &both_sides)?.ok()?;
        for weights in &batch {
            let [first, second] =
                weights.each_ref().map(|weights| overall.weighted(weights).ok()?.as_number());
            // A swap that leaves the metric without a value counts against the claim.
            let gap = first.zip(second).map(|(first, second)| (first - second).abs());
            let is_smaller = gap.is_some_and(|gap| gap < difference.abs() * (1.0 - TOLERANCE));
            as_large += usize::from(!is_smaller);
        }
    }
    Some(as_large as f64 / swaps as f64)
}
