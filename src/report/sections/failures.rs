//! Shows failed tasks in every table of a run that has any.

use serde_json::Value as Json;

use super::ReportInput;
use crate::data::plain_text;
use crate::record::{ArmSetup, Table, TableCell};
use crate::report::document::METHOD_COLUMNS;

const COLUMN: &str = "failed";

/// Does nothing if the table has the column.
pub fn add_column(input: &ReportInput, table: &mut Table) {
    if input.figures.failed() == 0 || table.columns.iter().any(|title| title == COLUMN) {
        return;
    }
    for row in &mut table.rows {
        row.resize(table.columns.len(), TableCell::Empty);
        let failed = failures_of_row(input, &table.columns, row);
        row.push(failed.into());
    }
    table.columns.push(COLUMN.into());
}

/// Those of the methods that the row names, or of all if it names none, in the cells whose swept
/// values it has.
fn failures_of_row(input: &ReportInput, titles: &[String], row: &[TableCell]) -> usize {
    let value_under =
        |wanted: &str| titles.iter().position(|title| title == wanted).map(|column| &row[column]);
    let has_value = |(name, value): (&String, &Json)| {
        let shown = value_under(&format!("param_{name}")).or(value_under(name));
        shown.is_none_or(|shown| *shown == plain_text(value).into())
    };
    let methods_named: Vec<_> = METHOD_COLUMNS.into_iter().filter_map(value_under).collect();
    let is_named = |arm: &ArmSetup| methods_named.contains(&&arm.name.as_str().into());
    let mut failed = 0;
    for (cell, figures) in input.cells().filter(|(cell, _)| cell.params.iter().all(has_value)) {
        let names_none = !cell.arms.iter().any(is_named);
        let counted = figures.overall().filter(|row| names_none || is_named(&cell.arms[row.arm]));
        failed += counted.map(|row| row.failed).sum::<usize>();
    }
    failed
}
