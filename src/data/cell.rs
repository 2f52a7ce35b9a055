//! The named cells of a record, read the same way whether they are typed JSON or a table's text.

use serde_json::{Map, Value};

use super::quoted;
use crate::diagnostic::ErrorMessage;

/// An object or a table's row, and the line that it starts on.
pub type RawRecord = (usize, Map<String, Value>);
pub type RecordResult = Result<RawRecord, ErrorMessage>;

/// Cells by `column_name`. Reading a cell takes it out, so that what is left is metadata.
#[derive(Clone, Default)]
pub struct Cells(pub Map<String, Value>);

/// ` Answer Index ` and `answer-index` are both `answer_index`.
pub fn column_name(header: &str) -> String {
    // This runs for every cell, and most names need no change.
    if header.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return header.to_owned();
    }
    let parts =
        header.split(|letter: char| letter.is_whitespace() || letter == '-' || letter == '_');
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_").to_lowercase()
}

impl Cells {
    pub fn new(fields: Map<String, Value>) -> Result<Self, ErrorMessage> {
        let mut cells = Map::with_capacity(fields.len());
        for (key, value) in fields {
            if cells.insert(column_name(&key), value).is_some() {
                return Err(ErrorMessage::new(format!("two fields are named {}", quoted(&key))));
            }
        }
        Ok(Self(cells))
    }

    pub fn has(&self, names: &[&str]) -> bool {
        names.iter().all(|name| self.0.contains_key(*name))
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }

    /// A cell that is neither null nor blank.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        self.0.shift_remove(name).filter(|value| !is_blank(value))
    }

    pub fn required(&mut self, name: &str) -> Result<Value, ErrorMessage> {
        self.take(name).ok_or_else(|| missing(name))
    }

    pub fn text(&mut self, name: &str) -> Result<Option<String>, ErrorMessage> {
        self.take(name).map(|value| text(value, name)).transpose()
    }

    pub fn required_text(&mut self, name: &str) -> Result<String, ErrorMessage> {
        self.text(name)?.ok_or_else(|| missing(name))
    }

    pub fn integer(&mut self, name: &str) -> Result<Option<i64>, ErrorMessage> {
        self.take(name).map(|value| integer(&value, name)).transpose()
    }

    /// A list or an object, which a table holds as JSON text.
    pub fn nested(&mut self, name: &str) -> Result<Option<Value>, ErrorMessage> {
        match self.take(name) {
            Some(Value::String(text)) => serde_json::from_str(&text)
                .map(Some)
                .map_err(|error| ErrorMessage::new(format!("`{name}` is not valid JSON: {error}"))),
            other => Ok(other),
        }
    }

    /// A list: in JSON, or as text with `|` or line breaks between its items.
    pub fn list(&mut self, name: &str) -> Result<Vec<Value>, ErrorMessage> {
        self.take(name).map_or(Ok(Vec::new()), |value| list(value, name))
    }

    pub fn texts(&mut self, name: &str) -> Result<Vec<String>, ErrorMessage> {
        self.take(name).map_or(Ok(Vec::new()), |value| texts(value, name))
    }
}

fn list(value: Value, name: &str) -> Result<Vec<Value>, ErrorMessage> {
    match value {
        Value::Array(items) => Ok(items),
        Value::String(text) => split_list(text.trim(), name),
        other => Err(wrong_type(name, "a list", &other)),
    }
}

pub fn texts(value: Value, name: &str) -> Result<Vec<String>, ErrorMessage> {
    list(value, name)?.into_iter().map(|item| text(item, name)).collect()
}

/// The list or object that a table's cell holds as text.
pub fn embedded(text: &str) -> Option<Value> {
    let text = text.trim();
    if !text.starts_with(['[', '{']) {
        return None;
    }
    serde_json::from_str(text).ok().or_else(|| python_list(text).map(Value::Array))
}

pub fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn split_list(text: &str, name: &str) -> Result<Vec<Value>, ErrorMessage> {
    if let Ok(items) = serde_json::from_str(text) {
        return Ok(items);
    }
    if text.starts_with('[') && text.ends_with(']') && !text.contains('|') {
        if text.starts_with("['")
            && let Some(items) = python_list(text)
        {
            return Ok(items);
        }
        let message = format!("`{name}` is not a valid JSON list: {}", quoted(text));
        return Err(ErrorMessage::new(message).help(r#"write `["one", "two"]` or `one | two`"#));
    }
    let separator = if text.contains('|') { '|' } else { '\n' };
    Ok(text.split(separator).map(|item| item.trim().into()).collect())
}

/// A list of quoted texts without escapes, as Python and NumPy print one.
fn python_list(text: &str) -> Option<Vec<Value>> {
    let mut rest =
        text.strip_prefix('[')?.strip_suffix(']').filter(|inner| !inner.contains('\\'))?;
    let mut items = Vec::new();
    while let Some(quote) = rest.chars().next() {
        let (item, after) = rest.strip_prefix(['\'', '"'])?.split_once(quote)?;
        items.push(item.into());
        rest = after.trim_start_matches([',', ' ', '\n']);
    }
    Some(items)
}

pub fn missing(name: &str) -> ErrorMessage {
    ErrorMessage::new(format!("this row has no `{name}`"))
}

pub fn wrong_type(name: &str, expected: &str, found: &Value) -> ErrorMessage {
    ErrorMessage::new(format!(
        "`{name}` must be {expected}, but holds {}",
        quoted(&found.to_string())
    ))
}

/// Text, or a number or a boolean as text.
pub fn text(value: Value, name: &str) -> Result<String, ErrorMessage> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        other => Err(wrong_type(name, "text", &other)),
    }
}

/// A whole number, also when it is written `"3"` or `3.0`.
pub fn integer(value: &Value, name: &str) -> Result<i64, ErrorMessage> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    let whole = number.filter(|number| number.fract() == 0.0).map(|number| number as i64);
    whole.ok_or_else(|| wrong_type(name, "a whole number", value))
}

pub fn boolean(value: &Value, name: &str) -> Result<bool, ErrorMessage> {
    match value.to_string().trim_matches(['"', ' ']).to_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(wrong_type(name, "true or false", value)),
    }
}
