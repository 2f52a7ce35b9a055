//! The order of the tasks, and the blocks, of a study with `stop`.

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use super::Cell;
use crate::data::{TaskRow, first_askings, unit_numbers};
use crate::record::{StopRule, TaskBlocks};
use crate::stats::Key;

const SMALLEST_BLOCK: usize = 25;
/// A block adds at least this part of the tasks before it, so a long run is seldom held up.
const GROWTH: usize = 20;

/// Puts the cell's tasks in a seeded order, since a file is often sorted by topic or difficulty.
pub fn arrange_in_blocks(cell: &mut Cell, rule: StopRule) -> TaskBlocks {
    if cell.has_episodes {
        let episodes = Vec::from_iter(0..cell.seeds.len());
        return blocks_of(rule, &vec![1; episodes.len()], &episodes);
    }
    let rows: Vec<_> = cell.tasks.iter().collect();
    let mut rows_by_unit = BTreeMap::<usize, Vec<TaskRow>>::new();
    for (row, unit) in cell.tasks.iter().zip(unit_numbers(&rows, cell.cluster.as_deref())) {
        rows_by_unit.entry(unit).or_default().push(row.clone());
    }
    let mut ordered: Vec<_> = rows_by_unit.into_values().collect();
    ordered.sort_by_cached_key(|rows| {
        let first = &rows[0].task;
        Key::new("order").number(cell.seeds[0]).text(&first.dataset).text(&first.id).digest()
    });

    cell.tasks = ordered.concat().into();
    let unit_sizes: Vec<_> = ordered.iter().map(Vec::len).collect();
    let questions = first_askings(&Vec::from_iter(cell.tasks.iter()));
    blocks_of(rule, &unit_sizes, &questions)
}

/// `questions` has for each case the position of the first with the same question.
fn blocks_of(rule: StopRule, unit_sizes: &[usize], questions: &[usize]) -> TaskBlocks {
    let mut units = Vec::new();
    let mut ends = Vec::new();
    let mut most_questions = 1;
    for (unit, size) in unit_sizes.iter().enumerate() {
        let own_questions: HashSet<_> = questions[units.len()..][..*size].iter().collect();
        most_questions = most_questions.max(own_questions.len());
        units.extend(std::iter::repeat_n(unit, *size));
        let start = ends.last().copied().unwrap_or(0);
        let is_full = units.len() - start >= SMALLEST_BLOCK.max(start / GROWTH);
        if is_full || unit + 1 == unit_sizes.len() {
            ends.push(units.len());
        }
    }

    let mut askings = vec![0; questions.len()];
    for first in questions {
        askings[*first] += 1;
    }
    let repeats = questions.iter().map(|first| askings[*first]).collect();
    TaskBlocks { rule, units, repeats, most_questions, ends, taken: OnceLock::new() }
}
