//! Shows failed tasks in every table of a run that has any.

use super::results::Results;
use crate::language::plan::Cell;
use crate::record::{Cell as Entry, Table};
use crate::report::document::METHOD_COLUMNS;

const COLUMN: &str = "failed";

/// Adds the column, unless the table has it. A row counts the failures of the methods that it
/// names, or of all if it names none, in the cells whose swept values it has.
pub fn mark(results: &Results, table: &mut Table) {
    if results.failed() == 0 || table.columns.iter().any(|title| title == COLUMN) {
        return;
    }
    for row in &mut table.rows {
        row.resize(table.columns.len(), Entry::Empty);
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
                let is_named =
                    |entrant: usize| named.contains(&&(&*cell.entrants[entrant].name).into());
                let names_none = !(0..cell.entrants.len()).any(is_named);
                summary
                    .overall()
                    .filter(|it| names_none || is_named(it.entrant))
                    .map(|it| it.failed)
                    .sum::<usize>()
            });
        let failed: usize = failures.sum();
        row.push(failed.into());
    }
    table.columns.push(COLUMN.into());
}
