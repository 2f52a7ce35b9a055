//! Builds a table whose rows belong to the cells of a sweep.

use crate::language::plan::{Cell, Study};
use crate::record::{Table, TableCell};

/// The swept params stand between a row's keys and its values. One that is named like a column
/// becomes `param_NAME`.
pub struct SweepTable(Table);

impl SweepTable {
    pub fn new(
        study: &Study,
        (name, caption): (&str, &str),
        keys: &[&str],
        values: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let values: Vec<_> = values.into_iter().map(|title| title.to_string()).collect();
        let params = study.cells.iter().take(1).flat_map(|cell| cell.params.keys());
        let is_taken = |name: &String| keys.contains(&&**name) || values.contains(name);
        let params = params.map(|it| if is_taken(it) { format!("param_{it}") } else { it.clone() });
        let columns =
            keys.iter().map(|key| key.to_string()).chain(params).chain(values.clone()).collect();
        Self(Table { name: name.into(), caption: caption.into(), columns, ..Table::default() })
    }

    pub fn push(
        &mut self,
        cell: &Cell,
        keys: impl IntoIterator<Item = impl Into<TableCell>>,
        values: impl IntoIterator<Item = TableCell>,
    ) {
        let params = cell.params.values().map(|value| Cell::param_text(value).into());
        self.0.rows.push(keys.into_iter().map(Into::into).chain(params).chain(values).collect());
    }

    /// Makes these columns of the last row bold.
    pub fn embolden(&mut self, titles: &[&str]) {
        let Table { columns, rows, emphasis, .. } = &mut self.0;
        let columns = (0..columns.len()).filter(|column| titles.contains(&&*columns[*column]));
        emphasis.bold.extend(columns.map(|column| (rows.len() - 1, column)));
    }

    /// Says of a column which way is better.
    pub fn point(&mut self, title: &str, higher_is_better: bool) {
        let column = self.0.columns.iter().position(|known| known == title);
        self.0.emphasis.better.extend(column.map(|column| (column, higher_is_better)));
    }

    pub fn table(self) -> Table {
        self.0
    }

    /// A table that is written to a file, and only linked from the report.
    pub fn file(self) -> Table {
        Table { files_only: true, ..self.0 }
    }
}
