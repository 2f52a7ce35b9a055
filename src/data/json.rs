//! Objects from JSON lines, a JSON list or a single JSON object, each with its line.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Deserializer, Value};

use super::cell::{RawRecord, RecordResult};
use super::nesting::{Fields, object};
use super::source::TextBuffer;
use crate::diagnostic::ErrorMessage;

/// Every object in a JSON or JSON-lines file, with the line that it starts on.
pub fn read_objects(bytes: &[u8]) -> Vec<RecordResult> {
    objects(TextBuffer::new(bytes), object).collect()
}

/// Turns an item of a list into the fields of a record.
type ItemReader = fn(Value) -> Result<Fields, ErrorMessage>;

pub fn objects<'a>(
    mut text: TextBuffer<'a>,
    read_item: ItemReader,
) -> Box<dyn Iterator<Item = RecordResult> + 'a> {
    fn non_empty_lines(text: &str) -> impl Iterator<Item = &str> {
        text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
    }
    text.look_ahead(|start| {
        start.trim_start().starts_with('[') || non_empty_lines(start).nth(2).is_some()
    });
    let first = non_empty_lines(text.rest()).next().unwrap_or("");
    let second = non_empty_lines(text.rest()).nth(1);
    let is_whole = |line: &str| line.starts_with('{') && line.ends_with('}');
    let spans_lines = first.starts_with('{') && !is_whole(first) && !second.is_some_and(is_whole);
    if first.starts_with('[') || spans_lines {
        let mut walker = JsonWalker { text, read_item, has_started: false, in_list: false };
        return Box::new(std::iter::from_fn(move || walker.next().transpose()));
    }
    Box::new(std::iter::from_fn(move || next_line(&mut text).transpose()))
}

fn next_line(text: &mut TextBuffer) -> Result<Option<RawRecord>, ErrorMessage> {
    loop {
        let length = match line_end(text.rest()) {
            Some(at) if text.rest()[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None if text.extend()? => continue,
            None if text.rest().is_empty() => return Ok(None),
            None => text.rest().len(),
        };
        let row = text.rest()[..length].trim_end_matches(['\n', '\r']);
        let record = (!row.trim().is_empty()).then(|| record_at(parse(row), text.line, object));
        text.advance(length);
        if record.is_some() {
            return record.transpose();
        }
    }
}

/// Where the first LF or CR stands.
fn line_end(text: &str) -> Option<usize> {
    // A search for one byte is much faster than a look at each, so whole blocks are ruled out first.
    const BLOCK_BYTES: usize = 32;
    let has_end = |block: &[u8]| block.contains(&b'\n') || block.contains(&b'\r');
    let start = text.as_bytes().chunks(BLOCK_BYTES).position(has_end)? * BLOCK_BYTES;
    let offset = text.as_bytes()[start..].iter().position(|byte| matches!(byte, b'\n' | b'\r'))?;
    Some(start + offset)
}

fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).map(|value| with_all_digits(value, text))
}

/// A whole number beyond 64 bits would be rounded, so `text` is read again with it in quotes.
fn with_all_digits(value: Value, text: &str) -> Value {
    static STRING_OR_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+\-]*"#).expect("the pattern is valid")
    });
    fn has_large_number(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_large_number),
            Value::Object(fields) => fields.values().any(has_large_number),
            other => other.is_f64() && other.as_f64().is_some_and(|float| float.abs() >= 9e18),
        }
    }
    if !has_large_number(&value) {
        return value;
    }
    let quote = |found: &Captures| {
        let token = &found[0];
        let is_whole = token.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        if is_whole && token.parse::<i64>().is_err() {
            format!("\"{token}\"")
        } else {
            token.into()
        }
    };
    serde_json::from_str(&STRING_OR_NUMBER.replace_all(text, quote)).unwrap_or(value)
}

fn record_at(
    parsed: serde_json::Result<Value>,
    line: usize,
    read_item: ItemReader,
) -> RecordResult {
    match parsed {
        Ok(value) => {
            read_item(value).map(|fields| (line, fields)).map_err(|problem| problem.at(line))
        }
        Err(error) => {
            let text = error.to_string();
            let cause = text.split(" at line ").next().unwrap_or(&text);
            let problem =
                ErrorMessage::new(format!("invalid JSON at column {}: {cause}", error.column()));
            let problem = problem.at(line + error.line().saturating_sub(1));
            Err(match cause {
                "expected value" => problem.help("JSON has no comments, `NaN` or single quotes"),
                _ if cause.contains("escape") => problem.help(r"write a backslash as `\\`"),
                _ => problem,
            })
        }
    }
}

/// Walks a list element by element, or objects that span lines, so that each has a line number.
struct JsonWalker<'a> {
    text: TextBuffer<'a>,
    read_item: ItemReader,
    has_started: bool,
    in_list: bool,
}

impl JsonWalker<'_> {
    fn skip_space(&mut self) -> Result<(), ErrorMessage> {
        loop {
            self.text.advance(self.text.rest().len() - self.text.rest().trim_start().len());
            if !self.text.rest().is_empty() || !self.text.extend()? {
                return Ok(());
            }
        }
    }

    fn eat(&mut self, symbol: char) -> Result<bool, ErrorMessage> {
        self.skip_space()?;
        let is_next = self.text.rest().starts_with(symbol);
        self.text.advance(usize::from(is_next));
        Ok(is_next)
    }

    fn next(&mut self) -> Result<Option<RawRecord>, ErrorMessage> {
        // An error ends the list, so that it is not also reported as unclosed.
        let mut in_list = std::mem::take(&mut self.in_list);
        if !std::mem::replace(&mut self.has_started, true) {
            in_list = self.eat('[')?;
        }
        self.eat(',')?;
        in_list &= !self.eat(']')?;
        self.skip_space()?;
        loop {
            let mut values = Deserializer::from_str(self.text.rest()).into_iter();
            let parsed = values.next();
            let length = values.byte_offset();
            let line = self.text.line;
            match parsed {
                None if in_list => {
                    return Err(
                        ErrorMessage::new("the file ends before the list's closing `]`").at(line)
                    );
                }
                None => return Ok(None),
                Some(Ok(value)) => {
                    let value = with_all_digits(value, &self.text.rest()[..length]);
                    self.text.advance(length);
                    self.in_list = in_list;
                    return record_at(Ok(value), line, self.read_item).map(Some);
                }
                Some(Err(error)) if error.is_eof() && self.text.extend()? => {}
                Some(Err(error)) => {
                    self.text.abandon();
                    return record_at(Err(error), line, self.read_item).map(Some);
                }
            }
        }
    }
}
