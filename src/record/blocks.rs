//! The blocks in which a cell with `stop` takes its cases, and how far each of its rows came.

use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// When a cell ends.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopRule {
    /// Once each of its claims has a verdict.
    Settled,
    /// Also at its first supported claim.
    Supported,
}

/// The order of the tasks, or episodes, of a cell that may stop early.
#[derive(Clone, Serialize, Deserialize)]
pub struct TaskBlocks {
    pub rule: StopRule,
    /// For each case, the number of its unit. A unit's cases stand together.
    pub units: Vec<usize>,
    /// For each case, how often its question stands among the tasks.
    pub repeats: Vec<usize>,
    /// The different questions in the unit that has most.
    pub most_questions: usize,
    /// How many cases are done after each block. No unit spans two blocks.
    pub ends: Vec<usize>,
    /// For each arm, how many cases it took, once that is known. The run then has only those.
    #[serde(skip)]
    pub taken: OnceLock<Vec<usize>>,
}

impl TaskBlocks {
    pub fn has_repeats(&self) -> bool {
        self.repeats.iter().any(|repeats| *repeats > 1)
    }

    /// The cases in the first `blocks`.
    pub fn cases_in(&self, blocks: usize) -> usize {
        self.ends[..blocks.min(self.ends.len())].last().copied().unwrap_or(0)
    }

    /// The cases of one block. There are none beyond the last.
    pub fn block(&self, block: usize) -> Range<usize> {
        self.cases_in(block)..self.cases_in(block + 1)
    }

    /// The cases up to the end of the block that holds `case`.
    pub fn cases_through(&self, case: usize) -> usize {
        self.cases_in(self.ends.partition_point(|end| *end <= case) + 1)
    }

    /// Whether it is about so many cases. A set-up may come from a stranger.
    pub(super) fn covers(&self, cases: usize) -> bool {
        self.units.len() == cases
            && self.repeats.len() == cases
            && self.units.is_sorted()
            && self.units.iter().all(|unit| *unit < cases)
            && self.ends.iter().all(|end| *end <= cases)
    }
}
