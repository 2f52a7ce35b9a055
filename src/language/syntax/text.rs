//! The values of string literals.

use super::ast::TextLiteral;
use crate::diagnostic::{Code, Diagnostic, Span};

pub fn literal(written: &str, span: Span) -> Result<TextLiteral, Box<Diagnostic>> {
    if written.len() >= 6 && written.starts_with("\"\"\"") {
        return Ok(raw(&written[3..written.len() - 3], span));
    }
    let value: String = serde_json::from_str(&written.replace('\t', "\\t")).map_err(|_| {
        Diagnostic::new(Code::Syntax, span, "this text has an escape that JSON does not know")
            .label("the escapes are \\\" \\\\ \\/ \\n \\r \\t \\b \\f and \\uXXXX")
            .help("write a backslash twice, or use \"\"\"triple quotes\"\"\", where it is plain")
    })?;
    let lines =
        if written.contains('\\') { Vec::new() } else { vec![(0, span.start as usize + 1)] };
    Ok(TextLiteral { value: value.into(), span, lines })
}

/// Drops the common indent, and the line breaks that only set the quotes apart.
fn raw(inside: &str, span: Span) -> TextLiteral {
    let margin = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let blank = |line: &str| margin(line) == line.len();
    let indented = inside.split('\n').skip(1).filter(|line| !blank(line));
    let indent = indented.map(margin).min().unwrap_or(0);
    let last = inside.matches('\n').count();

    let mut value = String::new();
    let mut lines = Vec::new();
    let mut written = span.start as usize + 3;
    for (number, line) in inside.split('\n').enumerate() {
        if last == 0 || !(blank(line) && (number == 0 || number == last)) {
            if !lines.is_empty() {
                value.push('\n');
            }
            let cut = if number == 0 { 0 } else { indent.min(line.len()) };
            lines.push((value.len(), written + cut));
            value += &line[cut..];
        }
        written += line.len() + 1;
    }
    TextLiteral { value: value.into(), span, lines }
}
