//! The bets on a claim of a study with `stop`.

use super::MetricSheet;
use crate::record::Claim;
use crate::stats::{BettingTest, Interval, tasks_to_settle};

/// `None` if a value lies outside the metric's range, since a bet could then lose more than all.
pub fn bets_on(sheet: &MetricSheet, claim: &Claim) -> Option<BettingTest> {
    let cell = &sheet.cell;
    let blocks = cell.blocks.as_ref()?;
    // The checker lets only a metric of `Bool`s go without a range.
    let range = cell.metrics[claim.metric].range.unwrap_or(Interval::SHARE);
    let unit_by_place = sheet.units_for([claim.larger.arm(), claim.smaller.arm()]);
    let unit_count = unit_by_place.iter().max().map_or(0, |last| last + 1);

    // The largest unit gets the full stake. The repeats of a question share one part of it.
    let mut most_questions = blocks.most_questions;
    if cell.has_episodes {
        // Episodes that are copies make larger units than were planned.
        let mut sizes = vec![0; unit_count];
        unit_by_place.iter().for_each(|unit| sizes[*unit] += 1);
        most_questions = sizes.into_iter().fold(most_questions, usize::max);
    }
    let parts = most_questions as f64 * sheet.seed_count() as f64;
    let weight_at = |place: usize| 1.0 / (parts * blocks.repeats[sheet.cases[place]] as f64);

    let mut units = vec![(0.0, 0.0); unit_count];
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
            let (lead, weight) = &mut units[*unit];
            *lead += (first - second) * weight_at(place);
            *weight += weight_at(place);
        }
    }
    Some(BettingTest { units, range: range.of_differences() })
}

/// How many new questions would tell the claim's difference from `value` with 80% power, at `alpha`.
/// As in its bets, a repeated question counts once.
pub fn further_questions(
    sheet: &MetricSheet,
    claim: &Claim,
    value: f64,
    alpha: f64,
) -> Option<usize> {
    let mut units = bets_on(sheet, claim)?.units;
    units.retain(|(_, weight)| *weight > 0.0);
    let gaps: Vec<_> = units.iter().map(|(lead, weight)| lead - value * weight).collect();
    let further_units = tasks_to_settle(&gaps, alpha)?.saturating_sub(units.len());
    let mean_weight = units.iter().map(|(_, weight)| weight).sum::<f64>() / units.len() as f64;
    let questions_in_unit = mean_weight * sheet.cell.blocks.as_ref()?.most_questions as f64;
    Some((further_units as f64 * questions_in_unit).round() as usize)
}
