//! Tables and sentences as a terminal shows them: only what happened, under plain titles.

use super::plain_titles::plain_title;
use crate::record::{Table, TableCell};

/// A longer text goes on in a new line, after a sentence.
const WIDTH: usize = 110;
/// These columns count mishaps, so they say nothing while they are all zero.
const MISHAP_COLUMNS: [&str; 3] = ["failed", "left_out", "untagged"];

impl Table {
    /// The caption, the columns that say something, and a line for each title that needs one.
    /// It ends with a line break.
    pub fn for_terminal(&self) -> String {
        let mut table = self.keeping_columns(|index| self.says_something(index));
        let mut explanations = Vec::new();
        for title in &mut table.columns {
            if let Some(plain) = plain_title(&self.name, title) {
                *title = plain.title.into();
                explanations.extend(plain.explanation);
            }
        }
        let mut text = sentences_in_lines(&table.caption);
        text += &table.terminal();
        text += "\n";
        text + &sentences_in_lines(&explanations.join(" "))
    }

    /// A copy with only the columns at whose position `is_kept` holds, and no emphasis.
    pub fn keeping_columns(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let kept: Vec<_> = (0..self.columns.len()).filter(|index| is_kept(*index)).collect();
        let titles = kept.iter().map(|index| &self.columns[*index]);
        let mut table = Self::new(&self.name, &self.caption, titles);
        for row in &self.rows {
            let cell_at = |index: &usize| row.get(*index).cloned().unwrap_or(TableCell::Empty);
            table.rows.push(kept.iter().map(cell_at).collect());
        }
        table
    }

    pub fn is_all_zero(&self, column: usize) -> bool {
        self.column(column).all(|cell| *cell == TableCell::Integer(0))
    }

    /// A table without rows keeps all its titles.
    fn says_something(&self, column: usize) -> bool {
        let is_all_blank = self.column(column).all(is_blank);
        let counts_mishaps = MISHAP_COLUMNS.contains(&self.columns[column].as_str());
        let is_idle = is_all_blank || (counts_mishaps && self.is_all_zero(column));
        self.rows.is_empty() || !is_idle
    }
}

fn is_blank(cell: &TableCell) -> bool {
    match cell {
        TableCell::Text(text) => text.is_empty(),
        _ => cell.number().is_none(),
    }
}

/// As many whole sentences in each line as fit. Each line ends with a line break.
pub fn sentences_in_lines(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for sentence in text.split_inclusive(". ") {
        let length = sentence.trim_end().chars().count();
        match lines.last_mut() {
            Some(line) if line.chars().count() + length <= WIDTH => *line += sentence,
            _ => lines.push(sentence.into()),
        }
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}
