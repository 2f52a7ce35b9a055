//! The fields that may follow a dot.

use super::{declaration_starts, without_last_word};
use crate::integrations::lsp::workspace::Document;
use crate::language::check::{RESULT, fields_at};
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::{Name, Type};

/// Each with its type. `before` and `declaration` end with the dot.
pub fn after_dot(
    document: &Document,
    before: &str,
    declaration: &str,
    in_template: bool,
) -> Vec<(Name, String)> {
    let mut fields = checked(document, before, declaration).unwrap_or_else(|| guessed(before));
    if in_template && last_word(&before[..before.len() - 1]) == "task" {
        fields.retain(|(name, _)| &**name != "id");
    }
    fields
}

/// Asks the checker, once the code has a field's name and, if it needs that, an end.
fn checked(document: &Document, before: &str, declaration: &str) -> Option<Vec<(Name, String)>> {
    let after = &document.text()[before.len()..];
    let later = declaration_starts(after).find(|start| *start > 0).map_or("", |at| &after[at..]);
    let (earlier, line) = before.split_at(before.rfind('\n').map_or(0, |end| end + 1));
    // A value alone on its line is seldom in its place yet.
    let bound =
        (!line.trim_start().contains(' ')).then(|| format!("{earlier}let unnamed = {line}"));
    let ends = [after.to_owned(), format!("{}\n{later}", closers(declaration))];
    [before].into_iter().chain(bound.as_deref()).find_map(|start| {
        ends.iter().find_map(|end| {
            let program = document.compile_as(&format!("{start}unnamed{end}"));
            fields_at(&program, &document.loader, start.len())
        })
    })
}

/// What closes all that is open at the end of the code.
fn closers(code: &str) -> String {
    let mut open = Vec::new();
    for token in tokens(code) {
        match token.kind {
            TokenKind::Mark('(') => open.push(")"),
            TokenKind::Mark('[') => open.push("]"),
            TokenKind::Mark('{') => open.push("}"),
            TokenKind::Mark(')' | ']' | '}') => drop(open.pop()),
            TokenKind::UnclosedString if code[token.range].starts_with(r#"""""#) => {
                open.push(r#" }}""""#);
            }
            TokenKind::UnclosedString => open.push(r#" }}""#),
            _ => {}
        }
    }
    open.into_iter().rev().collect()
}

/// Judges by the name before the dot. An unknown name is most often a message.
fn guessed(before: &str) -> Vec<(Name, String)> {
    let receiver = &before[..before.len() - 1];
    let owners = match last_word(receiver) {
        name if name.starts_with(|letter: char| letter.is_ascii_digit()) => vec![],
        "task" if receiver.ends_with("result.task") => {
            vec![Type::Task, Type::Record(Type::parse_fields(Type::GOLD))]
        }
        "task" => vec![Type::Task],
        "agent" | "reader" => vec![Type::Agent],
        "model" => vec![Type::Model],
        "message" => vec![Type::Message],
        "result" => vec![Type::parse(RESULT)],
        _ => vec![Type::Message, Type::Decision, Type::Agent],
    };
    let fields = owners.iter().flat_map(|owner| match owner {
        Type::Record(fields) => &fields[..],
        named => named.fields(),
    });
    fields.map(|(name, kind)| (name.clone(), kind.to_string())).collect()
}

fn last_word(text: &str) -> &str {
    &text[without_last_word(text).len()..]
}
