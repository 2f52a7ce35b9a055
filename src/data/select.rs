//! Choosing among loaded rows: limits, shown metadata and splits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::{TaskRow, column_name, quoted, unmapped};
use crate::diagnostic::ErrorMessage;
use crate::stats::Key;

/// Which rows to keep. The fields apply in this order.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    /// Only rows with this many supporting units.
    pub hops: Option<usize>,
    /// The first of each dataset.
    pub per_dataset: Option<usize>,
    /// This many at random, by the seed and each row's dataset and id.
    pub sample: Option<usize>,
    pub seed: u64,
    pub limit: Option<usize>,
}

/// A row, with its file and line.
#[derive(Clone)]
pub struct Picked {
    pub row: TaskRow,
    pub file: Arc<str>,
    pub line: usize,
}

/// What a `limit` has left out.
#[derive(Clone, Default)]
pub struct PassedOver {
    /// Those of which it left out any row.
    pub datasets: BTreeSet<String>,
    /// Whether rows that were not read may belong to further datasets.
    pub has_unread_rows: bool,
}

impl PassedOver {
    pub fn add(&mut self, row: &TaskRow) {
        if !self.datasets.contains(&row.task.dataset) {
            self.datasets.insert(row.task.dataset.clone());
        }
    }

    pub fn join(&mut self, other: Self) {
        self.datasets.extend(other.datasets);
        self.has_unread_rows |= other.has_unread_rows;
    }
}

/// Chooses among rows as they go by, and holds no more than it will keep.
#[derive(Clone, Default)]
pub struct Picker {
    wanted: Wanted,
    counts: HashMap<String, usize>,
    kept: Vec<Picked>,
    offered: usize,
    pub(super) passed_over: PassedOver,
    /// The sample so far, ordered by each row's random draw, and then by its position in the files.
    drawn: BTreeMap<([u8; 32], usize), Picked>,
}

impl Picker {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, ..Self::default() }
    }

    /// Whether no later row could be kept.
    pub fn is_full(&self) -> bool {
        self.wanted.sample.is_none()
            && self.wanted.limit.is_some_and(|limit| self.kept.len() >= limit)
    }

    pub fn offer(&mut self, picked: Picked) {
        let Wanted { hops, per_dataset, sample, seed, .. } = self.wanted;
        let TaskRow { task, gold } = &picked.row;
        if hops.is_some_and(|hops| gold.supporting.len() != hops) {
            return;
        }
        if let Some(most) = per_dataset {
            let count = self.counts.entry(task.dataset.clone()).or_default();
            *count += 1;
            if *count > most {
                return;
            }
        }
        if self.is_full() {
            return self.passed_over.add(&picked.row);
        }
        let Some(size) = sample else { return self.kept.push(picked) };
        let draw = Key::new("sample").number(seed).text(&task.dataset).text(&task.id).digest();
        self.offered += 1;
        self.drawn.insert((draw, self.offered), picked);
        if self.drawn.len() > size {
            self.drawn.pop_last();
        }
    }

    /// The rows in the order of their files.
    pub fn finish(self) -> Vec<Picked> {
        self.finish_with_rest().0
    }

    pub fn finish_with_rest(mut self) -> (Vec<Picked>, PassedOver) {
        let mut drawn: Vec<_> = self.drawn.into_iter().collect();
        drawn.sort_by_key(|((_, place), _)| *place);
        self.kept.extend(drawn.into_iter().map(|(_, picked)| picked));
        let limit = self.wanted.limit.unwrap_or(usize::MAX).min(self.kept.len());
        for picked in self.kept.drain(limit..) {
            self.passed_over.add(&picked.row);
        }
        (self.kept, self.passed_over)
    }
}

/// Each row whose id an earlier one has, as its file and the problem.
pub fn repeated_ids(rows: &[Picked]) -> Vec<(&str, ErrorMessage)> {
    let mut firsts = HashMap::with_capacity(rows.len());
    let mut files = Vec::new();
    let mut problems = Vec::new();
    for picked @ Picked { row, file, line } in rows {
        let Some(first) = firsts.insert((&row.task.dataset, &row.task.id), picked) else {
            continue;
        };
        let id = quoted(&row.task.id);
        let dataset = quoted(&row.task.dataset);
        let (place, help) = if first.file == *file && first.line != *line {
            (
                format!("line {}", first.line),
                "give each row its own id, or map `metadata` to `id` to have the rows numbered",
            )
        } else {
            (
                format!("{}:{}", first.file, first.line),
                "take each task once, or give one file another `dataset`",
            )
        };
        let message = format!("the id {id} is repeated in dataset {dataset}; {place} has it too");
        files.push(&**file);
        problems.push(ErrorMessage::new(message).at(*line).help(help));
    }
    files.into_iter().zip(ErrorMessage::capped(problems)).collect()
}

/// Makes the named metadata readable as `Task::info`. A row that lacks a key gets null.
pub fn show(picked: &mut [Picked], keys: &[String]) -> Result<(), ErrorMessage> {
    let mut rows: Vec<&mut TaskRow> = picked.iter_mut().map(|picked| &mut picked.row).collect();
    for key in keys {
        let column = column_name(key);
        let value =
            |row: &TaskRow| row.gold.metadata.get(key).or(row.gold.metadata.get(&column)).cloned();
        if !rows.is_empty() && rows.iter().all(|row| value(row).is_none()) {
            let known: BTreeSet<_> = rows.iter().flat_map(|row| row.gold.metadata.keys()).collect();
            let known: Vec<String> = known.iter().take(20).map(|key| quoted(key)).collect();
            let help = if known.is_empty() {
                "these rows have no metadata".to_owned()
            } else {
                format!("the metadata has {}", known.join(", "))
            };
            return Err(
                ErrorMessage::new(format!("no row has the metadata {}", quoted(key))).help(help)
            );
        }
        for row in &mut rows {
            let value = value(row).unwrap_or(Value::Null);
            if unmapped::is_media(&column, &value) {
                let message = format!(
                    "{} holds an image or a recording, {}, and `show` would send that as text",
                    quoted(key),
                    unmapped::sample(&value)
                );
                return Err(ErrorMessage::new(message).help(
                    "models are sent text alone; to ask without it, map `metadata` to it instead",
                ));
            }
            Arc::make_mut(&mut row.task).info.insert(key.clone(), value);
        }
    }
    Ok(())
}

#[derive(Debug, Default, PartialEq)]
pub struct Split {
    pub dev: Vec<TaskRow>,
    pub test: Vec<TaskRow>,
}

/// From each dataset, up to `dev` rows but at most a third, and up to `test` of the others.
/// A row's place depends only on the seed, its dataset and its id, never on the file's order.
pub fn split(rows: &[TaskRow], dev: usize, test: usize, seed: u64) -> Split {
    let mut rows: Vec<&TaskRow> = rows.iter().collect();
    rows.sort_by_cached_key(|TaskRow { task, .. }| {
        (&task.dataset, Key::new("split").number(seed).text(&task.dataset).text(&task.id).digest())
    });
    let mut split = Split::default();
    for group in rows.chunk_by(|one, other| one.task.dataset == other.task.dataset) {
        let (first, rest) = group.split_at(dev.min(group.len() / 3));
        split.dev.extend(first.iter().copied().cloned());
        split.test.extend(rest.iter().take(test).copied().cloned());
    }
    split
}
