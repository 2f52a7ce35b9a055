//! The bets on a claim of a study that stops once its claims are settled.

use super::MetricSheet;
use crate::language::plan::{Cell, Claim, Sequence};
use crate::stats::{Bets, Interval};

/// `None` if a value lies outside the metric's range, since a bet could then lose more than all.
pub fn bets(cell: &Cell, sheet: &MetricSheet, sequence: &Sequence, claim: &Claim) -> Option<Bets> {
    // The checker lets only a metric of `Bool`s go without a range.
    let range = cell.metrics[claim.measure].range.unwrap_or(Interval::SHARE);
    let most = (sequence.largest_unit * cell.seeds.len()) as f64;
    let mut units = vec![(0.0, 0.0); sheet.units.last().map_or(0, |last| last + 1)];
    for seed in 0..cell.seeds.len() {
        let [first, second] =
            [claim.larger, claim.smaller].map(|row| sheet.values(claim.measure, seed, row));
        for ((first, second), unit) in first.iter().zip(second).zip(&sheet.units) {
            let Some((first, second)) = first.as_number().zip(second.as_number()) else { continue };
            if range.holding(first).holding(second).width() > range.width() * (1.0 + 1e-9) {
                return None;
            }
            let (sum, count) = &mut units[*unit];
            (*sum, *count) = (*sum + (first - second) / most, *count + 1.0 / most);
        }
    }
    Some(Bets { units, range: range.of_differences() })
}
