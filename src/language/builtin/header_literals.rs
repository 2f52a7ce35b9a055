//! Finds the values that are written out in a model's `headers`, in any text, valid or not.

use std::ops::Range;

use super::models::takes_headers;
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::HeaderValue;

/// A string before one of these is only a part of a value.
const OPERATORS: [&str; 7] = ["+", "=", "!", "<", ">", "[", "in"];

#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    ModelCall,
    Headers,
    Other,
}

/// The range of each, with its quotes.
pub fn header_literals(text: &str) -> Vec<Range<usize>> {
    let code = tokens(text).filter(|token| token.kind != TokenKind::Comment);
    let code: Vec<_> = code.filter(|token| token.kind != TokenKind::Newline).collect();
    let spelled = |position: Option<usize>| {
        position
            .and_then(|position| code.get(position))
            .map_or("", |token| &text[token.range.clone()])
    };
    let mut open = Vec::new();
    let mut literals = Vec::new();
    for (position, token) in code.iter().enumerate() {
        let before = |steps| spelled(position.checked_sub(steps));
        let inside = open.last().copied();
        let is_whole_value =
            || before(1) == ":" && !OPERATORS.contains(&spelled(Some(position + 1)));
        match token.kind {
            TokenKind::Mark('(') if takes_headers(before(1)) => open.push(Bracket::ModelCall),
            TokenKind::Mark('{')
                if inside == Some(Bracket::ModelCall) && before(2) == "headers" =>
            {
                open.push(Bracket::Headers)
            }
            TokenKind::Mark('(' | '[' | '{') => open.push(Bracket::Other),
            TokenKind::Mark(')' | ']' | '}') => drop(open.pop()),
            TokenKind::String if inside == Some(Bracket::Headers) && is_whole_value() => {
                literals.push(token.range.clone())
            }
            _ => {}
        }
    }
    literals
}

/// The text with a placeholder for each such value.
pub fn without_header_literals(text: &str) -> String {
    let mut concealed = text.to_owned();
    for range in header_literals(text).into_iter().rev() {
        let written = &text[range.clone()];
        let value = serde_json::from_str(written).unwrap_or(written.trim_matches('"').to_owned());
        let placeholder =
            format!("\"{}\"", HeaderValue::from(value.trim_matches('\n')).placeholder());
        concealed.replace_range(range, &placeholder);
    }
    concealed
}
