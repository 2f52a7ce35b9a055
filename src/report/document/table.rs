//! Tables of typed cells, and the rounded form that people read.

use comfy_table::{CellAlignment, presets};

use super::number::{MISSING, decimals_for_column, interval, p_value, rounded};
use super::text::one_line;
use crate::diagnostic::shortened;
use crate::record::{Estimate, Table, TableCell};

const MAX_CELL_CHARS: usize = 600;

/// A table's first rows, rounded and formatted for reading.
pub(super) struct DisplayTable {
    pub columns: Vec<DisplayColumn>,
    pub rows: Vec<Vec<DisplayCell>>,
    /// Says so if rows were left out.
    pub omission: Option<String>,
}

pub(super) struct DisplayColumn {
    pub title: String,
    pub is_numeric: bool,
    pub higher_is_better: Option<bool>,
}

impl DisplayColumn {
    /// The title, and an arrow to the better side.
    pub fn heading(&self) -> String {
        let arrow =
            self.higher_is_better.map_or("", |is_higher| if is_higher { " ↑" } else { " ↓" });
        format!("{}{arrow}", self.title)
    }
}

pub(super) struct DisplayCell {
    pub text: String,
    pub interval: Option<String>,
    pub number: Option<f64>,
    pub is_bold: bool,
}

impl DisplayCell {
    pub fn joined(&self) -> String {
        match &self.interval {
            Some(interval) => format!("{} {interval}", self.text),
            None => self.text.clone(),
        }
    }
}

impl Table {
    /// Plain text with aligned columns, without the caption or a final newline.
    pub fn terminal(&self) -> String {
        let shown = self.shown(usize::MAX);
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(shown.columns.iter().map(|column| column.title.clone()));
        table.add_rows(shown.rows.iter().map(|row| row.iter().map(DisplayCell::joined)));
        for (column, shown) in table.column_iter_mut().zip(&shown.columns) {
            column.set_padding((0, 2));
            if shown.is_numeric {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let mut lines: Vec<_> = table.lines().map(|line| line.trim_end().to_owned()).collect();
        let width = lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
        lines.insert(lines.len().min(1), "─".repeat(width));
        lines.join("\n")
    }

    /// A short row ends in empty cells.
    pub(super) fn column(&self, index: usize) -> impl Iterator<Item = &TableCell> {
        self.rows.iter().map(move |row| row.get(index).unwrap_or(&TableCell::Empty))
    }

    pub(super) fn shown(&self, max_rows: usize) -> DisplayTable {
        let mut rows: Vec<Vec<_>> = self.rows.iter().take(max_rows).map(|_| Vec::new()).collect();
        let mut columns = Vec::new();
        for (index, title) in self.columns.iter().enumerate() {
            let numbers = || self.column(index).filter_map(TableCell::number);
            // Counts, such as calls, need no decimals. But a column of only 0 and 1 more likely
            // holds shares.
            let is_whole = numbers().all(|number| number.fract() == 0.0)
                && numbers().any(|number| number > 1.0)
                && !self
                    .column(index)
                    .any(|cell| matches!(cell, TableCell::Estimate(estimate) if estimate.bounds().is_some()));
            let decimals =
                if is_whole { 0 } else { decimals_for_column(&Vec::from_iter(numbers())) };
            let is_numeric = !self.column(index).any(|cell| matches!(cell, TableCell::Text(_)));
            for (place, (row, cell)) in rows.iter_mut().zip(self.column(index)).enumerate() {
                let is_bold = self.emphasis.bold.contains(&(place, index));
                row.push(DisplayCell { is_bold, ..show(cell, decimals, is_numeric) });
            }
            let higher_is_better = self.emphasis.better.get(&index).copied();
            columns.push(DisplayColumn { title: one_line(title), is_numeric, higher_is_better });
        }
        let omission = (self.rows.len() > max_rows).then(|| {
            format!(
                "These are the first {max_rows} of {} rows. The CSV file has all of them.",
                self.rows.len()
            )
        });
        DisplayTable { columns, rows, omission }
    }
}

fn show(cell: &TableCell, decimals: usize, among_numbers: bool) -> DisplayCell {
    let text = match cell {
        TableCell::Empty if among_numbers => MISSING.into(),
        TableCell::Empty => String::new(),
        TableCell::Text(text) => one_line(&shortened(text, MAX_CELL_CHARS)),
        TableCell::Integer(integer) => integer.to_string(),
        TableCell::Number(value) | TableCell::Estimate(Estimate { value, .. }) => {
            rounded(*value, decimals)
        }
        TableCell::PValue(p) => p_value(*p),
    };
    let interval = match cell {
        TableCell::Estimate(estimate) => interval(*estimate, decimals),
        _ => None,
    };
    DisplayCell { text, interval, number: cell.number(), is_bold: false }
}
