//! Converts between byte offsets and the protocol's positions, whose columns count UTF-16 units.

use std::ops::Range;

use serde_json::{Value, json};

pub fn range(text: &str, bytes: Range<usize>) -> Value {
    json!({ "start": position(text, bytes.start), "end": position(text, bytes.end) })
}

fn position(text: &str, offset: usize) -> Value {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.rsplit('\n').next().unwrap_or_default();
    json!({ "line": before.matches('\n').count(), "character": line.encode_utf16().count() })
}

/// A position past the end of its line, or of the text, means that end.
pub fn offset(text: &str, position: &Value) -> usize {
    let number = |name: &str| position[name].as_u64().unwrap_or(0) as usize;
    let start: usize = text.split_inclusive('\n').take(number("line")).map(str::len).sum();
    let mut units = 0;
    let before = text[start..].chars().take_while(|letter| {
        units += letter.len_utf16();
        *letter != '\n' && units <= number("character")
    });
    start + before.map(char::len_utf8).sum::<usize>()
}
