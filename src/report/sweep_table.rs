//! Builds a table whose rows belong to the cells of a sweep.

use crate::data::plain_text;
use crate::record::{Params, Setup, Table, TableCell};

/// The swept params stand between a row's keys and its values.
pub struct SweepTable(Table);

impl SweepTable {
    /// A param that is named like one of the columns becomes `param_NAME`.
    pub fn new(
        setup: &Setup,
        name: &str,
        caption: &str,
        keys: &[&str],
        values: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let values: Vec<_> = values.into_iter().map(|title| title.to_string()).collect();
        let mut columns: Vec<_> = keys.iter().map(|key| key.to_string()).collect();
        for param in setup.first_cell().params.keys() {
            let is_taken = keys.contains(&param.as_str()) || values.contains(param);
            columns.push(if is_taken { format!("param_{param}") } else { param.clone() });
        }
        columns.extend(values);
        Self(Table::new(name, caption, columns))
    }

    pub fn push(
        &mut self,
        params: &Params,
        keys: impl IntoIterator<Item = impl Into<TableCell>>,
        values: impl IntoIterator<Item = TableCell>,
    ) {
        let mut row: Vec<TableCell> = keys.into_iter().map(Into::into).collect();
        row.extend(params.values().map(|value| plain_text(value).into()));
        row.extend(values);
        self.0.rows.push(row);
    }

    /// Makes these columns of the last row bold.
    pub fn embolden(&mut self, titles: &[&str]) {
        let table = &mut self.0;
        for (column, title) in table.columns.iter().enumerate() {
            if titles.contains(&title.as_str()) {
                table.emphasis.bold.insert((table.rows.len() - 1, column));
            }
        }
    }

    /// Says of a column which way is better.
    pub fn set_direction(&mut self, title: &str, higher_is_better: bool) {
        if let Some(column) = self.0.columns.iter().position(|known| known == title) {
            self.0.emphasis.better.insert(column, higher_is_better);
        }
    }

    pub fn table(self) -> Table {
        self.0
    }

    /// A table that is written to a file, and only linked from the report.
    pub fn file(self) -> Table {
        Table { files_only: true, ..self.0 }
    }
}
