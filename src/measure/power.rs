//! The smallest difference that each claim can detect, before any call is made.

use super::claims::level_of_each;
use super::{MetricSheet, TaskSample};
use crate::language::compile::Relation;
use crate::language::plan::{Cell, Claim, Study};
use crate::stats::{smallest_change, smallest_effect};

/// The share of tasks on which two methods are taken to disagree, and the most that they can.
const APART: [f64; 2] = [0.25, 1.0];

/// What a claim can show with 80% power. For one with a margin, that is the smallest margin that
/// two equal methods would be shown to be within.
pub struct Detectable<'a> {
    pub cell: &'a Cell,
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
pub fn detectable(study: &Study) -> Vec<Detectable<'_>> {
    let tests = study.cells.iter().map(|cell| cell.claims.len()).sum();
    let mut all = Vec::new();
    for cell in study.cells.iter().filter(|cell| !cell.claims.is_empty()) {
        let scope = TaskSample::all(&MetricSheet::of(cell, (0..cell.tasks.len()).collect()));
        let is_graded = |task: &usize| cell.tasks[*task].gold.answer.is_some();
        let graded = scope.worth((0..cell.tasks.len()).filter(is_graded));
        let units = if graded > 0.0 { graded } else { scope.worth(0..cell.tasks.len()) };
        let alpha = level_of_each(cell, tests);
        all.extend(cell.claims.iter().map(|claim| {
            let sides = 1 + usize::from(claim.relation == Relation::Alike);
            let [typical, at_worst] = APART.map(|apart| {
                let width = cell.metrics[claim.measure].range?.width();
                Some(width * smallest_change(units, apart, alpha, sides)?)
            });
            let standardised = smallest_effect(units, alpha, sides);
            Detectable {
                cell,
                claim,
                units: units.round() as usize,
                typical,
                at_worst,
                standardised,
            }
        }));
    }
    all
}
