//! The bets on a claim of a study that stops once its claims are settled.

use super::MetricSheet;
use crate::record::Claim;
use crate::stats::{BettingTest, Interval};

/// `None` if a value lies outside the metric's range, since a bet could then lose more than all.
pub fn bets_on(sheet: &MetricSheet, claim: &Claim) -> Option<BettingTest> {
    let cell = &sheet.cell;
    // The checker lets only a metric of `Bool`s go without a range.
    let range = cell.metrics[claim.metric].range.unwrap_or(Interval::SHARE);
    let unit_by_place = sheet.units_for([claim.larger.arm(), claim.smaller.arm()]);
    let mut sizes = vec![0; unit_by_place.iter().max().map_or(0, |last| last + 1)];
    for unit in unit_by_place.iter() {
        sizes[*unit] += 1;
    }
    // Episodes that are copies make larger units than were planned.
    let largest_unit = sizes.iter().copied().fold(cell.blocks.as_ref()?.largest_unit, usize::max);
    let most_results = (largest_unit * sheet.seed_count()) as f64;
    let mut units = vec![(0.0, 0.0); sizes.len()];
    for (seed, is_common) in sheet.common().iter().enumerate() {
        let larger = sheet.values(claim.metric, seed, sheet.arm_of(claim.larger));
        let smaller = sheet.values(claim.metric, seed, sheet.arm_of(claim.smaller));
        for (place, unit) in unit_by_place.iter().enumerate().filter(|(place, _)| is_common[*place])
        {
            let both = larger[place].as_number().zip(smaller[place].as_number());
            let Some((first, second)) = both else { continue };
            if range.holding(first).holding(second).width() > range.width() * (1.0 + 1e-9) {
                return None;
            }
            let (lead, size) = &mut units[*unit];
            *lead += (first - second) / most_results;
            *size += 1.0 / most_results;
        }
    }
    Some(BettingTest { units, range: range.of_differences() })
}
