//! Tables as LaTeX, for `\input` into a paper of one column or two.
//!
//! A table that is too long or too wide for a page is split into several floats. `longtable` would
//! stop a paper in two columns.

mod text;

use std::ops::Range;

use super::{Grid, GridCell};
use crate::record::Table;
use text::{breakable, escape};

const MAX_ROWS: usize = 2000;
/// What fits on a page, on a line of one column of two, and across a page once it is scaled down.
const PAGE_LINES: usize = 40;
const COLUMN_CHARS: usize = 70;
const PAGE_CHARS: usize = 125;
/// A longer text in a cell is broken into lines.
const CELL_CHARS: usize = 40;
/// Beyond this, a caption and its notes would fill too much of one column of two.
const COLUMN_NOTE_CHARS: usize = 900;
/// LaTeX can keep only so many floats waiting for a page.
const FLOATS_AT_ONCE: usize = 8;

/// The table's name must already be safe, since it becomes the label.
pub fn table(table: &Table, notices: &[String]) -> String {
    Grid::of(table, MAX_ROWS, notices).latex()
}

impl Grid {
    pub fn latex(&self) -> String {
        let widths: Vec<_> = (0..self.columns.len()).map(|column| self.width(column)).collect();
        let words: usize = self.notes.iter().chain([&self.caption]).map(String::len).sum();
        let is_wide = widths.iter().sum::<usize>() > COLUMN_CHARS || words > COLUMN_NOTE_CHARS;
        let float = if is_wide { "table*" } else { "table" };
        let caption = breakable(&self.caption);

        let mut floats = Vec::new();
        for columns in self.column_parts(&widths) {
            for rows in self.row_parts(&columns) {
                let heading = if floats.is_empty() {
                    format!("\\caption{{{caption}}}\\label{{tab:{}}}", self.name)
                } else {
                    format!("\\addtocounter{{table}}{{-1}}\\caption[]{{Continued. {caption}}}")
                };
                let body = self.fitted(&self.tabular(&columns, rows));
                floats.push(format!(
                    "\\begin{{{float}}}\n\\centering\\small\n{heading}\\smallskip\n{body}\n\\end{{{float}}}\n"
                ));
            }
        }
        let batches: Vec<_> = floats.chunks(FLOATS_AT_ONCE).map(<[String]>::concat).collect();
        format!("% Needs \\usepackage{{booktabs,graphicx}}\n{}", batches.join("\\clearpage\n"))
    }

    /// In characters, with the space beside it.
    fn width(&self, column: usize) -> usize {
        let cells = self.rows.iter().map(|row| cell_width(&row[column]));
        cells.fold(self.columns[column].title.chars().count().min(CELL_CHARS), usize::max) + 2
    }

    /// The columns of each part. Those that name a row stand in all of them.
    fn column_parts(&self, widths: &[usize]) -> Vec<Vec<usize>> {
        let width_of =
            |columns: &[usize]| columns.iter().map(|column| widths[*column]).sum::<usize>();
        let mut keys = Vec::new();
        for (column, heading) in self.columns.iter().enumerate() {
            let has_room = width_of(&keys) + widths[column] <= PAGE_CHARS / 2;
            if column > 0 && (heading.is_numeric || !has_room) {
                break;
            }
            keys.push(column);
        }
        let others: Vec<_> = (keys.len()..widths.len()).collect();
        let outermost = |column: &usize| self.columns[*column].groups.first();
        let is_grouped = |one: &usize, next: &usize| {
            outermost(one).is_some() && outermost(one) == outermost(next)
        };
        let mut parts = Vec::new();
        let mut part = keys.clone();
        for group in others.chunk_by(is_grouped) {
            for (position, column) in group.iter().enumerate() {
                // A group begins a new part, rather than be cut in two.
                let needed = if position == 0 { width_of(group) } else { widths[*column] };
                if part.len() > keys.len() && width_of(&part) + needed > PAGE_CHARS {
                    parts.push(std::mem::replace(&mut part, keys.clone()));
                }
                part.push(*column);
            }
        }
        parts.push(part);
        parts
    }

    fn row_parts(&self, columns: &[usize]) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let mut start = 0;
        let mut lines = 0;
        for (position, row) in self.rows.iter().enumerate() {
            let longest = columns.iter().map(|column| row[*column].text.chars().count()).max();
            let height = longest.unwrap_or(0).div_ceil(CELL_CHARS).max(1);
            if lines > 0 && lines + height > PAGE_LINES {
                parts.push(start..position);
                start = position;
                lines = 0;
            }
            lines += height;
        }
        parts.push(start..self.rows.len());
        parts
    }

    fn tabular(&self, columns: &[usize], rows: Range<usize>) -> String {
        let headings = || columns.iter().map(|column| &self.columns[*column]);
        let mut alignment: String =
            headings().map(|heading| if heading.is_numeric { 'r' } else { 'l' }).collect();
        if alignment.is_empty() {
            alignment.push('l');
        }
        let levels = headings().map(|heading| heading.groups.len()).max().unwrap_or(0);
        let groups: String = (0..levels).map(|level| self.group_line(columns, level)).collect();
        let titles = line(headings().map(|heading| wrapped(&heading.title)));
        let row_line = |row: &Vec<GridCell>| line(columns.iter().map(|column| cell(&row[*column])));
        let body: String = self.rows[rows].iter().map(row_line).collect();
        format!(
            "\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{groups}{titles}\\midrule\n{body}\
             \\bottomrule\n\\end{{tabular}}"
        )
    }

    /// The groups at one level, each over its columns and with a rule beneath.
    fn group_line(&self, columns: &[usize], level: usize) -> String {
        let path = |column: &usize| self.columns[*column].groups.get(..=level);
        let mut cells = Vec::new();
        let mut rules = String::new();
        let mut first = 1;
        for members in columns.chunk_by(|one, next| path(one) == path(next)) {
            let span = members.len();
            let title = path(&members[0]).map_or(String::new(), |path| wrapped(&path[level]));
            if !title.is_empty() {
                rules += &format!("\\cmidrule(lr){{{first}-{}}}", first + span - 1);
            }
            cells.push(format!("\\multicolumn{{{span}}}{{c}}{{{title}}}"));
            first += span;
        }
        format!("{}{rules}\n", line(cells.into_iter()))
    }

    /// With its notes. It is scaled down if it is wider than the line, or higher than the page allows.
    fn fitted(&self, tabular: &str) -> String {
        let width = "\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi";
        let height = "\\ifdim\\totalheight>.8\\textheight.8\\textheight\\else\\totalheight\\fi";
        let mut notes = String::new();
        if !self.notes.is_empty() {
            let text = breakable(&self.notes.join(" "));
            notes = format!("\\par\\smallskip\\raggedright\\footnotesize\n{text}\n");
        }
        format!(
            "\\resizebox*{{!}}{{{height}}}{{\\begin{{minipage}}[b]{{\\linewidth}}\\centering\n\
             \\resizebox{{{width}}}{{!}}{{%\n{tabular}}}\n{notes}\\end{{minipage}}}}"
        )
    }
}

fn cell_width(cell: &GridCell) -> usize {
    let details: usize = cell.details.iter().map(|detail| detail.chars().count() + 1).sum();
    // Details are in smaller type.
    cell.text.chars().count().min(CELL_CHARS) + details * 4 / 5
}

fn line(cells: impl Iterator<Item = String>) -> String {
    cells.collect::<Vec<_>>().join(" & ") + " \\\\\n"
}

fn cell(cell: &GridCell) -> String {
    let figure = |text: &str| escape(&text.replace('-', "−"));
    let mut text = if cell.is_number { figure(&cell.text) } else { wrapped(&cell.text) };
    if cell.is_bold {
        text = format!("\\textbf{{{text}}}");
    }
    if let Some(mark) = cell.mark {
        text += &format!("\\textsuperscript{{{}}}", escape(&mark.to_string()));
    }
    if !cell.details.is_empty() {
        text += &format!(" {{\\scriptsize {}}}", figure(&cell.details.join(" ")));
    }
    text
}

fn wrapped(text: &str) -> String {
    if text.chars().count() <= CELL_CHARS {
        return escape(text);
    }
    format!("\\parbox[t]{{20em}}{{\\raggedright {}\\strut}}", breakable(text))
}
