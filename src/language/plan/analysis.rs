//! What an analysis tells the planner. The analyses themselves are defined in `measure`.

use super::{Cell, PlannedCost, WorstCase};
use crate::language::eval::EvalError;
use crate::language::value::{Setting, SettingKind};

#[derive(Debug, Clone, Copy)]
pub struct AnalysisPlan {
    /// Refuses, before any call, what it could not analyse. The cell's arms are bounded by then.
    pub check: fn(&Setting, &Cell) -> Result<(), EvalError>,
    /// Whether it asks if the answers of single messages are right.
    pub grades_messages: bool,
    /// Whether it compares every row with the vote of its cost.
    pub needs_votes: bool,
    /// The most that it adds to one trial of a method with this worst case.
    pub cost_per_trial: fn(&Setting, &WorstCase) -> PlannedCost,
}

impl Cell {
    pub(super) fn analysis_plans(&self) -> impl Iterator<Item = (&Setting, AnalysisPlan)> {
        self.analyses.iter().filter_map(|setting| match setting.kind {
            SettingKind::Analysis(plan) => Some((&**setting, plan)),
            _ => None,
        })
    }
}
