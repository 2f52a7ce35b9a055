//! The order of the tasks, and the blocks, of a study that stops once its claims are settled.

use std::collections::BTreeMap;

use super::Cell;
use crate::data::{TaskRow, unit_numbers};
use crate::record::TaskBlocks;
use crate::stats::Key;

const SMALLEST_BLOCK: usize = 25;
/// A block adds at least this part of the tasks before it, so a long run is seldom held up.
const GROWTH: usize = 20;

/// Puts the cell's tasks in a seeded order, since a file is often sorted by topic or difficulty.
pub fn arrange_in_blocks(cell: &mut Cell) -> TaskBlocks {
    if cell.has_episodes {
        return blocks_of(&vec![1; cell.seeds.len()]);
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
    blocks_of(&ordered.iter().map(Vec::len).collect::<Vec<_>>())
}

fn blocks_of(unit_sizes: &[usize]) -> TaskBlocks {
    let mut units = Vec::new();
    let mut ends = Vec::new();
    for (unit, size) in unit_sizes.iter().enumerate() {
        units.extend(std::iter::repeat_n(unit, *size));
        let start = ends.last().copied().unwrap_or(0);
        let is_full = units.len() - start >= SMALLEST_BLOCK.max(start / GROWTH);
        if is_full || unit + 1 == unit_sizes.len() {
            ends.push(units.len());
        }
    }
    TaskBlocks { units, largest_unit: unit_sizes.iter().copied().max().unwrap_or(1), ends }
}
