//! Decodes a data file's text, counts its lines, and quotes it in messages.

use std::borrow::Cow;

use crate::diagnostic::ErrorMessage;

/// UTF-8, or what a byte-order mark names.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ErrorMessage> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    let stray = if malformed { char::REPLACEMENT_CHARACTER } else { '\0' };
    match text.find(stray) {
        None => Ok(text),
        Some(at) => Err(not_text(encoding).at(1 + line_breaks(&text[..at]))),
    }
}

pub fn not_text(encoding: &'static encoding_rs::Encoding) -> ErrorMessage {
    ErrorMessage::new(format!("this line is not {} text", encoding.name()))
        .help("save the file as UTF-8; spreadsheets call that \"CSV UTF-8\"")
}

/// Counts LF, CRLF and a lone CR once each.
pub fn line_breaks(text: &str) -> usize {
    let feeds = text.matches('\n').count();
    if text.contains('\r') {
        feeds + text.matches('\r').count() - text.matches("\r\n").count()
    } else {
        feeds
    }
}

/// A value short enough to quote in a message.
pub fn quoted(text: &str) -> String {
    let shown: String = text
        .chars()
        .take(60)
        .map(|letter| if letter.is_control() { ' ' } else { letter })
        .collect();
    format!("`{shown}{}`", if text.chars().nth(60).is_some() { "…" } else { "" })
}
