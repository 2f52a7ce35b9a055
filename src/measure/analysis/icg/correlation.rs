//! Correlates the ICG of tasks with a difference in their scores.

use std::collections::HashSet;

use super::setting::{ComparedTask, TaskFigure};
use crate::stats::{Correlation, pearson, spearman};

/// The tasks that a correlation is over.
#[derive(Clone, Copy, PartialEq)]
pub enum GapTasks {
    All,
    NotSelfSufficient,
}

pub struct GapCorrelations {
    pub task_count: usize,
    pub pearson: Option<Correlation>,
    pub spearman: Option<Correlation>,
}

impl GapCorrelations {
    pub fn new<'a>(
        tasks: impl IntoIterator<Item = &'a ComparedTask<'a>>,
        delta: TaskFigure,
        filter: GapTasks,
    ) -> Self {
        let mut gaps = Vec::new();
        let mut deltas = Vec::new();
        let mut units = HashSet::new();
        for task in tasks {
            if filter == GapTasks::NotSelfSufficient && task.is_self_sufficient() {
                continue;
            }
            gaps.push(task.isolated.icg as f64);
            // Rounded, so that 1 − 1/3 and 2/3 tie in rank.
            deltas.push((delta(task) * 1e12).round());
            units.insert(task.unit);
        }
        let correlations = Self {
            task_count: gaps.len(),
            pearson: pearson(&gaps, &deltas),
            spearman: spearman(&gaps, &deltas),
        };
        let are_independent = units.len() == gaps.len();
        if are_independent { correlations } else { correlations.without_p_values() }
    }

    /// A p-value is wrong if tasks repeat or form clusters.
    pub fn without_p_values(mut self) -> Self {
        for correlation in [&mut self.pearson, &mut self.spearman].into_iter().flatten() {
            correlation.p = None;
        }
        self
    }
}
