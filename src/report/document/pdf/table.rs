//! Fits a table to the page: smaller type first, then intervals under their figures, then
//! wrapped text, and at last the columns in several parts.

use super::flow::{PageFlow, TEXT_WIDTH, write_lines};
use super::{BODY, NOTE};
use crate::record::Table;
use crate::report::document::drawing::{Anchor, Drawing, Ink, TextStyle};
use crate::report::document::font::Font;
use crate::report::document::table::{DisplayCell, DisplayTable};

const MAX_ROWS: usize = 200;
const MAX_CELL_LINES: usize = 30;
const GAP: f64 = 9.0;
const PADDING: f64 = 1.8;
/// How many of the first columns may be repeated in each part, to name its rows.
const MAX_KEY_COLUMNS: usize = 2;

#[derive(Clone, Copy)]
struct TableStyle {
    size: f64,
    stacks_intervals: bool,
    max_column_width: f64,
}

const STYLES_TO_TRY: [TableStyle; 4] = [
    TableStyle { size: 8.5, stacks_intervals: false, max_column_width: 300.0 },
    TableStyle { size: 7.5, stacks_intervals: false, max_column_width: 240.0 },
    TableStyle { size: 7.5, stacks_intervals: true, max_column_width: 170.0 },
    TableStyle { size: 7.0, stacks_intervals: true, max_column_width: 130.0 },
];
const TIGHTEST_STYLE: TableStyle =
    TableStyle { size: 6.5, stacks_intervals: true, max_column_width: 130.0 };

pub fn lay_out(flow: &mut PageFlow, table: &Table) {
    let shown = table.shown(MAX_ROWS);
    let mut layouts = STYLES_TO_TRY.into_iter().map(|style| TableLayout::new(&shown, style));
    let fitting = layouts.find(|layout| layout.widths.iter().sum::<f64>() <= TEXT_WIDTH);
    let layout = fitting.unwrap_or_else(|| TableLayout::new(&shown, TIGHTEST_STYLE));
    for (index, part) in layout.parts().iter().enumerate() {
        let header = layout.header(part);
        let rows: Vec<_> = shown.rows.iter().map(|row| layout.row(part, row)).collect();
        // The caption stays with the header and the first rows.
        flow.make_room(
            40.0 + header.height + rows.iter().take(4).map(|row| row.height).sum::<f64>(),
        );
        match index {
            0 => flow.paragraph(&table.caption, BODY),
            _ => flow.paragraph("The table continues with more columns for the same rows.", NOTE),
        }
        flow.add(header.clone());
        for row in rows {
            if flow.make_room(row.height) {
                flow.add(header.clone());
            }
            flow.add(row);
        }
        flow.skip(10.0);
    }
    if let Some(omission) = &shown.omission {
        flow.paragraph(omission, NOTE);
    }
}

struct TableLayout<'a> {
    shown: &'a DisplayTable,
    table_style: TableStyle,
    /// The width of each column, including the gap beside it.
    widths: Vec<f64>,
}

impl<'a> TableLayout<'a> {
    fn new(shown: &'a DisplayTable, table_style: TableStyle) -> Self {
        let bold = Font::bold(table_style.size);
        let cell_width = |cell: &DisplayCell| {
            let font = Font { size: table_style.size, is_bold: cell.is_bold };
            match &cell.interval {
                Some(interval) if table_style.stacks_intervals => {
                    font.widest([&cell.text, interval])
                }
                _ => font.width(&cell.joined()),
            }
        };
        let width = |index: usize, title: String| {
            let words = title
                .split_inclusive(|letter| table_style.stacks_intervals && " _".contains(letter));
            let cells = shown.rows.iter().filter_map(|row| row.get(index));
            cells
                .map(cell_width)
                .fold(bold.widest(words), f64::max)
                .min(table_style.max_column_width)
                + GAP
        };
        let widths =
            shown.columns.iter().enumerate().map(|(index, column)| width(index, column.heading()));
        Self { shown, table_style, widths: widths.collect() }
    }

    /// The columns of each part.
    fn parts(&self) -> Vec<Vec<usize>> {
        let names = self.shown.columns.iter().take_while(|column| !column.is_numeric).count();
        let keys: Vec<_> = (0..names.clamp(1, MAX_KEY_COLUMNS)).collect();
        let mut parts = Vec::new();
        let mut part = Vec::new();
        for (column, width) in self.widths.iter().enumerate() {
            if self.width_of(&part) + width > TEXT_WIDTH {
                parts.push(std::mem::replace(&mut part, keys.clone()));
            }
            part.push(column);
        }
        parts.push(part);
        parts
    }

    fn width_of(&self, part: &[usize]) -> f64 {
        part.iter().map(|column| self.widths[*column]).sum()
    }

    fn header(&self, part: &[usize]) -> Drawing {
        let style = TextStyle::new(Font::bold(self.table_style.size), Ink::Text);
        let mut strip =
            self.strip(part, |column| vec![(self.shown.columns[column].heading(), style)]);
        let width = self.width_of(part);
        strip.line((0.0, 0.0), (width, 0.0), Ink::Text, 0.8);
        strip.line((0.0, strip.height), (width, strip.height), Ink::Text, 0.5);
        strip
    }

    fn row(&self, part: &[usize], cells: &[DisplayCell]) -> Drawing {
        let mut strip = self.strip(part, |column| {
            let cell = &cells[column];
            let size = self.table_style.size;
            let style = TextStyle::new(Font { size, is_bold: cell.is_bold }, Ink::Text);
            match cell.interval.clone().filter(|_| self.table_style.stacks_intervals) {
                Some(interval) => vec![
                    (cell.text.clone(), style),
                    (interval, TextStyle::new(Font::regular(size), Ink::Muted)),
                ],
                None => vec![(cell.joined(), style)],
            }
        });
        strip.line((0.0, strip.height), (self.width_of(part), strip.height), Ink::Grid, 0.5);
        strip
    }

    /// One line of the table, given the texts that are stacked in each column.
    fn strip(&self, part: &[usize], texts: impl Fn(usize) -> Vec<(String, TextStyle)>) -> Drawing {
        let mut strip = Drawing::default();
        let mut left = 0.0;
        let mut tallest = 0.0_f64;
        for &column in part {
            let width = self.widths[column];
            let (x, anchor) = if self.shown.columns[column].is_numeric {
                (left + width - GAP / 2.0, Anchor::End)
            } else {
                (left + GAP / 2.0, Anchor::Start)
            };
            strip.height = PADDING;
            for (text, style) in texts(column) {
                let mut lines = style.font.wrap(&text, width - GAP);
                lines.truncate(MAX_CELL_LINES);
                write_lines(&mut strip, x, lines, style.anchored(anchor));
            }
            tallest = tallest.max(strip.height);
            left += width;
        }
        strip.height = tallest + PADDING;
        strip
    }
}
