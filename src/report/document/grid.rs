//! A table as text that is ready to be set, with groups of columns and notes beneath it.

use super::markdown;
use super::number::{MISSING, decimals_for_column, interval, rounded};
use super::table::DisplayCell;
use crate::record::{Estimate, Table};

#[derive(Default)]
pub struct Grid {
    /// It becomes a label, so it must be safe already.
    pub name: String,
    pub caption: String,
    pub columns: Vec<GridColumn>,
    /// Each has a cell for every column.
    pub rows: Vec<Vec<GridCell>>,
    pub notes: Vec<String>,
}

#[derive(Clone, Default)]
pub struct GridColumn {
    /// The groups that it stands under, the outermost first.
    pub groups: Vec<String>,
    pub title: String,
    pub is_numeric: bool,
}

#[derive(Clone, Default)]
pub struct GridCell {
    pub text: String,
    pub is_number: bool,
    pub is_bold: bool,
    /// Refers to a note.
    pub mark: Option<char>,
    /// What follows in small type, such as an interval.
    pub details: Vec<String>,
}

/// Rounds figures that are read together alike.
pub struct Rounding {
    decimals: usize,
}

impl Grid {
    pub(super) fn of(table: &Table, max_rows: usize, notices: &[String]) -> Self {
        let shown = table.shown(max_rows);
        let mut columns = Vec::new();
        for column in &shown.columns {
            let title = column.heading().replace('_', " ");
            columns.push(GridColumn { groups: Vec::new(), title, is_numeric: column.is_numeric });
        }
        let cell = |shown: DisplayCell| GridCell {
            text: shown.text,
            is_number: shown.number.is_some(),
            is_bold: shown.is_bold,
            mark: None,
            details: Vec::from_iter(shown.interval),
        };
        Self {
            name: table.name.clone(),
            caption: table.caption.clone(),
            columns,
            rows: shown.rows.into_iter().map(|row| row.into_iter().map(cell).collect()).collect(),
            notes: notices.iter().cloned().chain(shown.omission).collect(),
        }
    }

    /// Markdown has no groups of columns, so each title names its own.
    pub fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
        let title = |column: &GridColumn| {
            let parts = column.groups.iter().chain([&column.title]);
            let parts: Vec<_> = parts.filter(|part| !part.is_empty()).cloned().collect();
            markdown::escape(&parts.join(", "))
        };
        let rule =
            |column: &GridColumn| String::from(if column.is_numeric { "--:" } else { ":--" });
        let mut lines = vec![
            markdown::paragraph(&self.caption),
            String::new(),
            line(self.columns.iter().map(title).collect()),
            line(self.columns.iter().map(rule).collect()),
        ];
        lines
            .extend(self.rows.iter().map(|row| line(row.iter().map(GridCell::markdown).collect())));
        if !self.notes.is_empty() {
            lines.extend([String::new(), markdown::paragraph(&self.notes.join(" "))]);
        }
        lines.join("\n") + "\n"
    }
}

impl GridCell {
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn missing() -> Self {
        Self::plain(MISSING)
    }

    fn markdown(&self) -> String {
        let stars = if self.is_bold { "**" } else { "" };
        let mark = markdown::escape(&String::from_iter(self.mark));
        let figure = format!("{stars}{}{stars}{mark}", markdown::escape(&self.text));
        [vec![figure], self.details.clone()].concat().join(" ")
    }
}

impl Rounding {
    pub fn for_figures(figures: &[f64]) -> Self {
        Self { decimals: decimals_for_column(figures) }
    }

    pub fn number(&self, value: f64) -> String {
        rounded(value, self.decimals)
    }

    pub fn interval(&self, estimate: Estimate) -> Option<String> {
        interval(estimate, self.decimals)
    }
}
