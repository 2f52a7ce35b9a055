//! Shares one worst case among tasks that it holds for, so that planning a large dataset is quick.

use std::sync::Arc;

use super::WorstCase;
use super::cost::{info_bytes, task_bytes};
use crate::data::{Task, TaskRow};
use crate::language::eval::TaskContext;

/// Tasks come largest first, so older cases are of little use.
const MAX_KEPT: usize = 64;
/// A case serves tasks down to this share of its own task's size.
const LEAST_SHARE: f64 = 0.8;

/// What the length of a prompt can grow with.
pub struct TaskSize {
    pub bytes: usize,
    /// Those of its parts, since a template may repeat one.
    parts: [usize; 5],
    choices: usize,
    /// The number of units in each shard.
    shards: Vec<usize>,
}

impl TaskSize {
    pub fn of(task: &Task, dealt: Option<&TaskContext>) -> Self {
        let shards = dealt.iter().flat_map(|context| &context.shards).map(|(_, shard)| shard);
        let units = shards.clone().flatten().map(|unit| task.unit(*unit));
        let evidence = units.map(|(title, text)| title.len() + text.len()).sum();
        let choices = task.kind.choices();
        let parts = [
            task.question.len(),
            choices.iter().map(String::len).sum(),
            task.steps.len(),
            info_bytes(task),
            evidence,
        ];
        Self {
            bytes: task_bytes(task),
            parts,
            choices: choices.len(),
            shards: shards.map(Vec::len).collect(),
        }
    }
}

pub struct WorstCaseCache {
    kept: Vec<(TaskSize, Arc<WorstCase>)>,
    /// Whether the largest task stands for all, as it must in a sweep of very many cells.
    is_coarse: bool,
}

impl WorstCaseCache {
    pub fn new(is_coarse: bool) -> Self {
        Self { kept: Vec::new(), is_coarse }
    }

    /// A case that holds for a task. Tasks must come in falling order of `bytes`.
    pub fn find(&self, size: &TaskSize, row: &TaskRow) -> Option<Arc<WorstCase>> {
        let mut context = None;
        let holds = |(planned, case): &&(TaskSize, Arc<WorstCase>)| {
            let is_near = size.bytes as f64 >= LEAST_SHARE * planned.bytes as f64
                && size.parts.iter().zip(&planned.parts).all(|(own, planned)| own <= planned);
            (is_near || self.is_coarse)
                && (size.choices, &size.shards) == (planned.choices, &planned.shards)
                && case.read.iter().all(|(name, value)| {
                    context.get_or_insert_with(|| TaskContext::new(&row.task, 0)).field(name)
                        == *value
                })
        };
        self.kept.iter().rev().find(holds).map(|(_, case)| case.clone())
    }

    pub fn keep(&mut self, size: TaskSize, case: &Arc<WorstCase>) {
        if self.kept.len() == MAX_KEPT {
            self.kept.remove(0);
        }
        if !case.depends_on_seed {
            self.kept.push((size, case.clone()));
        }
    }
}
