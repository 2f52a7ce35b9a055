//! Shows failed tasks in every table of a run that has any.

use super::results::Results;
use crate::language::plan::Cell;
use crate::record::{Table, TableCell};
use crate::report::document::METHOD_COLUMNS;

const COLUMN: &str = "failed";

/// Adds the column, unless the table has it. A row counts the failures of the methods that it
/// names, or of all if it names none, in the cells whose swept values it has.
pub fn mark(results: &Results, table: &mut Table) {
    if results.failed() == 0 || table.columns.iter().any(|title| title == COLUMN) {
        return;
    }
    for row in &mut table.rows {
        row.resize(table.columns.len(), TableCell::Empty);
        let under = |title: &str| Some(&row[table.columns.iter().position(|it| it == title)?]);
        let is_about = |cell: &Cell| {
            cell.params.iter().all(|(name, value)| {
                let entry = under(&format!("param_{name}")).or(under(name));
                entry.is_none_or(|entry| *entry == Cell::param_text(value).into())
            })
        };
        let named: Vec<_> = METHOD_COLUMNS.into_iter().filter_map(under).collect();
        let failures =
            results.summaries().filter(|(cell, _)| is_about(cell)).map(|(cell, summary)| {
                let is_named = |arm: usize| named.contains(&&(&*cell.arms[arm].name).into());
                let names_none = !(0..cell.arms.len()).any(is_named);
                summary
                    .overall()
                    .filter(|it| names_none || is_named(it.arm))
                    .map(|it| it.failed)
                    .sum::<usize>()
            });
        let failed: usize = failures.sum();
        row.push(failed.into());
    }
    table.columns.push(COLUMN.into());
}
