//! Rows from CSV and its relatives, as spreadsheets save them and people type them.

use std::collections::HashSet;

use csv::{Reader, ReaderBuilder, StringRecord};
use serde_json::Map;

use super::cell::RecordResult;
use super::columns::is_position;
use super::layout::PublishedLayout;
use super::source::TextBuffer;
use super::text::line_breaks;
use super::{Columns, column_name, quoted};
use crate::diagnostic::ErrorMessage;

/// How far down the header may stand, below a title or notes.
const MAX_LINES_ABOVE_HEADER: usize = 50;
const MAX_COLUMNS: usize = 1000;
const MAX_NAME_BYTES: usize = 40;
const SEPARATORS: [u8; 4] = *b",;\t|";
/// For a table of one column, in which a comma is only a comma.
const NO_SEPARATOR: u8 = 0;

/// A table's rows, read a block of whole rows at a time.
pub struct TableReader<'a> {
    text: TextBuffer<'a>,
    pub separator: u8,
    /// Empty until the header is read.
    names: Vec<String>,
    block: std::vec::IntoIter<(usize, StringRecord)>,
}

impl<'a> TableReader<'a> {
    pub fn open(mut text: TextBuffer<'a>, columns: &Columns) -> Result<Self, ErrorMessage> {
        text.look_ahead(|start| line_breaks(start) > 2 * MAX_LINES_ABOVE_HEADER);
        let header = find_header(text.rest(), columns);
        let (start, separator) = header.unwrap_or_else(|| first_full_row(text.rest()));
        text.advance(start);
        let mut table = Self { text, separator, names: Vec::new(), block: Vec::new().into_iter() };
        while table.block.len() == 0 && table.read_block()? {}
        let Some((line, first)) = table.block.as_slice().first() else { return Ok(table) };
        let is_by_position = columns.paths().any(is_position);
        if header.is_none() && (is_by_position || first.iter().any(looks_like_data)) {
            let filled = |(_, row): &(usize, StringRecord)| {
                (0..row.len()).rfind(|at| !row[*at].trim().is_empty())
            };
            let last = table.block.as_slice().iter().filter_map(filled).max().unwrap_or(0);
            table.names = (1..=first.len().min(last + 1))
                .map(|position| format!("column_{position}"))
                .collect();
        } else {
            table.names = column_names(first).map_err(|problem| problem.at(*line))?;
            table.block.next();
        }
        Ok(table)
    }

    /// False at the end of the file.
    fn read_block(&mut self) -> Result<bool, ErrorMessage> {
        let mut is_last = false;
        let length = loop {
            let rest = self.text.rest();
            match whole_rows(rest.as_bytes(), self.separator, is_last) {
                Ok(0) if is_last => return Ok(false),
                Ok(0) => is_last = !self.text.extend()?,
                Ok(length) => break length,
                Err(at) => {
                    let line = self.text.line + line_breaks(&rest[..at]);
                    self.text.abandon();
                    return Err(ErrorMessage::new(
                        "a quotation mark opens a cell here and does not close it",
                    )
                    .at(line)
                    .help("inside a quoted cell, write a quotation mark twice"));
                }
            }
        };
        let body = &self.text.rest()[..length];
        let mut line = self.text.line;
        let mut counted = 0;
        let records = reader(body, self.separator).into_records().map_while(Result::ok);
        let filled = records.filter(|record| record.iter().any(|cell| !cell.trim().is_empty()));
        let locate = |record: StringRecord| {
            // A record's position is where the one before it ended, so skip the line breaks there.
            let after = record.position().map_or(counted, |position| position.byte() as usize);
            let start = body.len() - body[after..].trim_start_matches(['\r', '\n']).len();
            line += line_breaks(&body[counted..start]);
            counted = start;
            (line, record)
        };
        self.block = filled.map(locate).collect::<Vec<_>>().into_iter();
        self.text.advance(length);
        Ok(true)
    }
}

impl Iterator for TableReader<'_> {
    type Item = RecordResult;

    fn next(&mut self) -> Option<RecordResult> {
        loop {
            if let Some((line, record)) = self.block.next() {
                let row = fields(&self.names, &record);
                return Some(row.map(|fields| (line, fields)).map_err(|problem| problem.at(line)));
            }
            match self.read_block() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(problem) => return Some(Err(problem)),
            }
        }
    }
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// The first lines, each with where it starts.
fn first_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.split_inclusive(['\n', '\r']).take(2 * MAX_LINES_ABOVE_HEADER);
    lines.scan(0, |start, line| Some((std::mem::replace(start, *start + line.len()), line)))
}

fn separators(text: &str) -> Vec<u8> {
    let declared =
        text.trim_start_matches('"').strip_prefix("sep=").and_then(|rest| rest.bytes().next());
    declared.filter(u8::is_ascii).map_or(SEPARATORS.to_vec(), |one| vec![one])
}

/// Where the header starts, and its separator. It has a `question`, a mapped column, or the
/// columns of a known layout.
fn find_header(text: &str, columns: &Columns) -> Option<(usize, u8)> {
    let mapped = columns.paths().filter(|path| !is_position(path));
    let mapped: Vec<String> = mapped
        .flat_map(|path| [path, path.split('.').next().unwrap_or(path)])
        .map(column_name)
        .collect();
    let has_question = |names: &[String]| {
        names.iter().any(|name| matches!(&**name, "question" | "problem") || mapped.contains(name))
    };
    find_row(text, has_question).or_else(|| find_row(text, PublishedLayout::has_header))
}

fn find_row(text: &str, is_header: impl Fn(&[String]) -> bool) -> Option<(usize, u8)> {
    let separators = separators(text);
    let mut alone = None;
    for (start, line) in first_lines(text) {
        for &separator in &separators {
            let Some(Ok(cells)) = reader(line, separator).into_records().next() else { continue };
            let names: Vec<String> =
                cells.iter().map(|cell| column_name(cell).trim_matches('"').into()).collect();
            match names.len() {
                _ if !is_header(&names) => {}
                1 => alone = alone.or(Some((start, NO_SEPARATOR))),
                _ => return Some((start, separator)),
            }
        }
    }
    alone
}

/// For a table with no known header: the separator that gives most rows one width, and the start
/// of the first row that is no title. A tab wins a tie, since a text seldom holds one.
fn first_full_row(text: &str) -> (usize, u8) {
    let filled =
        |record: &StringRecord| record.iter().filter(|cell| !cell.trim().is_empty()).count();
    let score_separator = |separator: u8| {
        let records = reader(text, separator).into_records().map_while(Result::ok);
        let rows: Vec<StringRecord> =
            records.filter(|row| filled(row) > 1).take(MAX_LINES_ABOVE_HEADER).collect();
        let first = rows.first()?;
        let alike = rows.iter().filter(|row| row.len() == first.len()).count();
        // A line above it that reads as a question is a row without an answer, and no title.
        let start = first.position()?.byte() as usize;
        let start = if text[..start].contains(['?', '？']) { 0 } else { start };
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        Some(((alike, separator == b'\t'), (start, separator)))
    };
    let best = separators(text)
        .into_iter()
        .rev()
        .filter_map(score_separator)
        .max_by_key(|(score, _)| *score);
    best.map_or((0, NO_SEPARATOR), |(_, row)| row)
}

/// Whether a cell is a sentence or a number, which the name of a column is not.
fn looks_like_data(cell: &str) -> bool {
    cell.len() > MAX_NAME_BYTES || cell.contains(['?', '？']) || cell.trim().parse::<f64>().is_ok()
}

/// The length of the whole rows that open `bytes`, or else the start of a quoted cell that would
/// swallow the rows below it. `is_last` says that the file ends here.
fn whole_rows(bytes: &[u8], separator: u8, is_last: bool) -> Result<usize, usize> {
    let is_edge = |byte: &u8| [separator, b'\n', b'\r'].contains(byte);
    let mut at = 0;
    let mut whole = 0;
    let unclosed = |start, whole| if whole == 0 { Err(start) } else { Ok(whole) };
    while at < bytes.len() {
        if bytes[at] == b'"' && (at == 0 || is_edge(&bytes[at - 1])) {
            let start = at;
            loop {
                let Some(length) = bytes[at + 1..].iter().position(|byte| *byte == b'"') else {
                    return if is_last { unclosed(start, whole) } else { Ok(whole) };
                };
                at += length + 1;
                if bytes.get(at + 1) != Some(&b'"') {
                    break;
                }
                at += 1;
            }
            let ends_cell = bytes[at + 1..].iter().find(|byte| **byte != b' ').is_none_or(is_edge);
            if !ends_cell && bytes[start..at].contains(&b'\n') {
                return unclosed(start, whole);
            }
        } else if matches!(bytes[at], b'\n' | b'\r') {
            whole = at + 1;
        }
        at += 1;
    }
    Ok(if is_last { bytes.len() } else { whole })
}

fn column_names(header: &StringRecord) -> Result<Vec<String>, ErrorMessage> {
    let mut names: Vec<String> = header.iter().map(|cell| column_name(unpadded(cell))).collect();
    while names.last().is_some_and(String::is_empty) {
        names.pop();
    }
    if names.len() > MAX_COLUMNS {
        return Err(ErrorMessage::new(format!("the header has more than {MAX_COLUMNS} columns")));
    }
    let mut seen = HashSet::new();
    match names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        Some(name) => Err(ErrorMessage::new(format!("two columns are named {}", quoted(name)))),
        None => Ok(names),
    }
}

/// A cell typed as `, "text"` keeps its quotes in strict CSV, because of the space.
fn unpadded(cell: &str) -> &str {
    let padded = cell.strip_prefix(' ').map(str::trim);
    let inner = padded.and_then(|cell| cell.strip_prefix('"')?.strip_suffix('"'));
    inner.filter(|inner| !inner.contains('"')).unwrap_or(cell).trim()
}

fn fields(
    names: &[String],
    record: &StringRecord,
) -> Result<Map<String, serde_json::Value>, ErrorMessage> {
    if let Some(extra) = record.iter().skip(names.len()).find(|cell| !cell.trim().is_empty()) {
        let cells = record.len();
        let columns = names.len();
        let extra = quoted(extra);
        let message =
            format!("this row has {cells} cells and the header {columns}, so {extra} is left over");
        return Err(ErrorMessage::new(message).help(
            "put a cell that holds the separator in double quotes, with no space before them",
        ));
    }
    let cells = record.iter().chain(std::iter::repeat(""));
    let named = names.iter().zip(cells).filter(|(name, _)| !name.is_empty());
    Ok(named
        .map(|(name, cell)| {
            (name.clone(), unpadded(cell).replace("\r\n", "\n").replace('\r', "\n").into())
        })
        .collect())
}
