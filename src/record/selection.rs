//! The part of an experiment that a command asks for.

use serde::{Deserialize, Serialize};

/// Which part of an experiment to take.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub limit: Option<usize>,
    pub shard: Option<Shard>,
    /// Only the rows with these names, unless it is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub methods: Vec<String>,
    /// Only the tasks with these ids, unless it is empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<String>,
}

impl Selection {
    /// As they would be typed, without the shard.
    pub fn words(&self) -> Vec<String> {
        let limit = self.limit.map(|limit| format!("--limit={limit}"));
        let methods = self.methods.iter().map(|name| format!("--method={name}"));
        let tasks = self.tasks.iter().map(|id| format!("--task={id}"));
        limit.into_iter().chain(methods).chain(tasks).collect()
    }
}

/// Every `count`th task, from the one at `index`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl std::fmt::Display for Shard {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    /// A task's place among those of its shard.
    pub fn position(shard: Option<Self>, task: usize) -> usize {
        task / shard.map_or(1, |shard| shard.count.max(1))
    }

    pub fn positions(shard: Option<Self>, tasks: usize) -> Positions {
        let Self { index, count } = shard.unwrap_or(Self { index: 0, count: 1 });
        (index..tasks).step_by(count.max(1))
    }
}

pub type Positions = std::iter::StepBy<std::ops::Range<usize>>;

/// Each method of a cell is run on each of these tasks under each of these seeds.
pub struct TrialGrid {
    pub seeds: Positions,
    pub tasks: Positions,
}

impl TrialGrid {
    /// `cases` are episodes of one task, or else tasks that are repeated under all of `seed_count` seeds.
    pub fn of(cases: Positions, are_episodes: bool, seed_count: usize) -> Self {
        if are_episodes {
            return Self { seeds: cases, tasks: (0..1).step_by(1) };
        }
        Self { seeds: (0..seed_count).step_by(1), tasks: cases }
    }

    /// How many results each method has.
    pub fn size(&self) -> usize {
        self.seeds.len() * self.tasks.len()
    }
}

/// A `--set name=value`.
pub type Override = (String, String);
