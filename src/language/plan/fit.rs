//! A fit with its tasks, and the most that working it out can cost.

use std::sync::Arc;

use super::bound::Bound;
use super::{Arm, Cell, PlannedCost};
use crate::data::{Task, TaskRow};
use crate::diagnostic::Span;
use crate::language::eval::{Deliberation, Globals, TaskContext, TrialRequest};
use crate::language::value::{ItemId, Name, Value};

/// The dataset of the blank task that a fit's own asks are keyed by. Its id is the fit's name.
const OWN_DATASET: &str = "fit";

/// The cells of a sweep share one if nothing that it uses is swept between them.
pub struct FitPlan {
    /// Tells it from the study's other fits. Those that it uses have lower numbers.
    pub number: usize,
    pub item: ItemId,
    /// Its tasks, its seed and its grader. The one arm stands for all its trials and its own asks.
    pub cell: Cell,
    /// The most results in all its trials.
    pub results: usize,
    /// The most questions of its own, and the most for one task of a trial.
    pub(super) own_asks: usize,
    pub(super) asks_per_task: usize,
    /// What is known of its value beforehand.
    pub(super) value: Bound,
}

impl FitPlan {
    fn arm(&self) -> &Arm {
        &self.cell.arms[0]
    }

    pub fn name(&self) -> &Name {
        &self.arm().name
    }

    pub fn span(&self) -> Span {
        self.arm().span
    }

    pub fn worst(&self) -> PlannedCost {
        self.arm().worst
    }

    pub fn calls_out(&self) -> bool {
        self.worst().calls > 0.0 && self.cell.calls_out(self.arm())
    }

    pub fn is_simulated(&self) -> bool {
        self.arm().is_simulated()
    }

    /// An empty transcript for its own asks, held to the plan. `globals` has the fits that it uses.
    pub fn begin(&self, globals: &Arc<Globals>) -> Deliberation {
        let context = own_context(self.name(), self.cell.seeds[0]);
        Deliberation::new(globals, &Value::None, Value::None, context, self.span())
            .within(self.own_asks)
    }

    /// One of its trials as a row, held to the plan.
    pub fn arm_for(&self, trial: &TrialRequest) -> Arm {
        let method = trial.method.clone();
        let deal = self.arm().deal.clone();
        Arm::new(self.name().clone(), trial.span, method, trial.agents.clone(), deal)
            .within(self.asks_per_task)
    }
}

impl Cell {
    /// Its tasks as they are asked under its first seed.
    pub fn first_askings(&self) -> impl Iterator<Item = &TaskRow> {
        (0..self.tasks.len()).map(|task| self.row(0, task))
    }

    /// The same, as a fit has them in `tasks`.
    pub fn tasks_with_gold(&self) -> Value {
        self.first_askings().cloned().map(Value::Graded).collect()
    }
}

pub(super) fn own_context(name: &str, seed: u64) -> TaskContext {
    let task = Task { dataset: OWN_DATASET.into(), id: name.into(), ..Task::default() };
    TaskContext::new(&Arc::new(task), seed)
}
