//! The fields that may follow a dot.

use super::{declaration_starts, without_last_word};
use crate::integrations::lsp::workspace::CheckedFile;
use crate::language::check::fields_at;
use crate::language::syntax::{TokenKind, tokens};
use crate::language::value::{Name, Type};

/// The fields to offer, each with its type. `before` and `declaration` end with the dot.
pub fn after_dot(
    file: &CheckedFile,
    before: &str,
    declaration: &str,
    in_template: bool,
) -> Vec<(Name, String)> {
    let mut fields =
        ask_checker(file, before, declaration).unwrap_or_else(|| guess_from_name(before));
    if in_template && last_word(&before[..before.len() - 1]) == "task" {
        fields.retain(|(name, _)| &**name != "id");
    }
    fields
}

/// The checker needs code that parses. So this adds a made-up field after the dot, and tries each
/// way to complete the code around it until one gives a type.
fn ask_checker(file: &CheckedFile, before: &str, declaration: &str) -> Option<Vec<(Name, String)>> {
    let after = &file.text()[before.len()..];
    let next_declaration = declaration_starts(after).find(|start| *start > 0);
    let later_declarations = next_declaration.map_or("", |start| &after[start..]);
    let (earlier_lines, line) = before.split_at(before.rfind('\n').map_or(0, |end| end + 1));
    let mut starts = vec![before.to_owned()];
    // A value that is alone on its line may parse only as part of a `let`.
    if !line.trim_start().contains(' ') {
        starts.push(format!("{earlier_lines}let unnamed = {line}"));
    }
    let ends =
        [after.to_owned(), format!("{}\n{later_declarations}", closing_brackets(declaration))];
    for start in &starts {
        for end in &ends {
            let program = file.compile_as(&format!("{start}unnamed{end}"));
            if let Some(fields) = fields_at(&program, &file.loader, start.len()) {
                return Some(fields);
            }
        }
    }
    None
}

/// The brackets and quotes that close all that is still open at the end of the code.
fn closing_brackets(code: &str) -> String {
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

/// Guesses the fields from the name before the dot. An unknown name is most often a message.
fn guess_from_name(before: &str) -> Vec<(Name, String)> {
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
        "result" => vec![Type::parse(Type::RESULT)],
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
