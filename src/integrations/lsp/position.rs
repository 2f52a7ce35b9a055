//! Converts between byte offsets and the protocol's positions, whose columns count UTF-16 units.

use lsp_types::{Position, Range};

pub fn range(text: &str, bytes: std::ops::Range<usize>) -> Range {
    Range::new(position(text, bytes.start), position(text, bytes.end))
}

fn position(text: &str, offset: usize) -> Position {
    let before = &text[..text.floor_char_boundary(offset)];
    let line = before.matches('\n').count();
    let column = before.rsplit('\n').next().unwrap_or_default().encode_utf16().count();
    Position::new(line as u32, column as u32)
}

/// A position past the end of its line, or of the text, means that end.
pub fn offset(text: &str, position: Position) -> usize {
    let earlier_lines = text.split_inclusive('\n').take(position.line as usize);
    let mut offset: usize = earlier_lines.map(str::len).sum();
    let mut column = 0;
    for letter in text[offset..].chars() {
        column += letter.len_utf16();
        if letter == '\n' || column > position.character as usize {
            break;
        }
        offset += letter.len_utf8();
    }
    offset
}
