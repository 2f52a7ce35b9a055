//! The smallest difference that each claim can detect, before any call is made.

use super::claims::level_of_each;
use super::sheet::units_of;
use super::task_sample::effective_units;
use crate::record::{CellSetup, Claim, Relation, Setup};
use crate::stats::{smallest_change, smallest_effect_for_t};

/// The share of tasks on which two methods are taken to disagree.
const TYPICAL_DISAGREEMENT: f64 = 0.25;

/// What a claim can show with 80% power. For one with a margin, that is the smallest margin that
/// two equal methods would be shown to be within.
pub struct Detectable<'a> {
    pub cell: &'a CellSetup,
    pub claim: &'a Claim,
    /// Graded tasks, or clusters of equal size that they are worth.
    pub units: usize,
    /// If the methods are a whole range apart on a quarter of the units, and alike on the rest.
    /// `None` if no difference could be shown, or the metric states no range.
    pub typical: Option<f64>,
    /// However much they disagree.
    pub at_worst: Option<f64>,
    /// In standard deviations of the difference on one unit.
    pub standardised: f64,
}

/// Of the whole study, even if this is a shard of it.
pub fn detectable(setup: &Setup) -> Vec<Detectable<'_>> {
    let tests = setup.cells.iter().map(|cell| cell.claims.len()).sum();
    let mut all = Vec::new();
    for cell in setup.cells.iter().filter(|cell| !cell.claims.is_empty()) {
        let units = graded_units(cell);
        let alpha = level_of_each(cell, tests);
        for claim in &cell.claims {
            let sides = if claim.relation == Relation::Alike { 2 } else { 1 };
            let smallest_if = |disagreement| {
                let width = cell.metrics[claim.metric].range?.width();
                Some(width * smallest_change(units, disagreement, alpha, sides)?)
            };
            all.push(Detectable {
                cell,
                claim,
                units: units.round() as usize,
                typical: smallest_if(TYPICAL_DISAGREEMENT),
                at_worst: smallest_if(1.0),
                standardised: smallest_effect_for_t(units, alpha, sides),
            });
        }
    }
    all
}

/// Those of all tasks if none has a gold.
fn graded_units(cell: &CellSetup) -> f64 {
    if cell.has_episodes {
        return cell.seeds.len() as f64;
    }
    let tasks = Vec::from_iter(0..cell.tasks.len());
    let units = units_of(cell, &tasks);
    let graded = tasks.iter().copied().filter(|task| cell.tasks[*task].gold.answer.is_some());
    let worth = effective_units(&units, graded);
    if worth > 0.0 { worth } else { effective_units(&units, tasks) }
}
