//! Completion. The declaration being typed seldom parses, so its context is read from tokens.

mod fields;
mod labels;

use std::collections::HashSet;

use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionItemLabelDetails, Documentation, TextEdit,
};

use super::position;
use super::workspace::CheckedFile;
use crate::integrations::reference;
use crate::integrations::reference::{StandardDeclaration, signature};
use crate::language::compile::{EXPOSURE_SCOPE, READER_SCOPE, RULE_SCOPE, STANDARD};
use crate::language::syntax::ast::Keyword;
use crate::language::syntax::{TokenKind, tokens};
use crate::measure::analysis::all_builtins;

pub fn complete(file: &CheckedFile, cursor: usize) -> Vec<CompletionItem> {
    let before = without_last_word(&file.text()[..cursor]);
    let declaration = current_declaration(before);
    let last = tokens(declaration).last().map(|token| token.kind);
    let opens_tag = declaration.rfind("{{").max(declaration.rfind("{%"));
    let in_tag = opens_tag > declaration.rfind("}}").max(declaration.rfind("%}"));
    let in_text = last == Some(TokenKind::UnclosedString);
    let mut items = match declaration.strip_prefix("use ") {
        _ if last == Some(TokenKind::Comment) || in_text && !in_tag => Vec::new(),
        Some(import) => imports(import),
        None if before.ends_with('.') && !before.ends_with("..") => {
            let found = fields::after_dot(file, before, declaration, in_text);
            found
                .iter()
                .map(|(name, kind)| item(name, CompletionItemKind::FIELD, kind, ""))
                .collect()
        }
        None if in_text => locals(declaration),
        None => {
            let labels = labels::at_end(&file.program, declaration);
            let mut items: Vec<_> = labels.names.iter().map(|name| label(name)).collect();
            if !labels.excludes_values {
                items.extend(locals(declaration).into_iter().chain(globals(file)));
            }
            items
        }
    };
    let mut offered = HashSet::new();
    items.retain(|item| {
        let details = item.label_details.clone().unwrap_or_default();
        offered.insert((item.label.clone(), details.detail, details.description))
    });
    items
}

fn item(label: &str, kind: CompletionItemKind, detail: &str, doc: &str) -> CompletionItem {
    CompletionItem {
        label: label.into(),
        kind: Some(kind),
        detail: Some(detail.into()),
        documentation: Some(Documentation::String(doc.into())),
        ..CompletionItem::default()
    }
}

/// A `name:`, which sorts before the names of values.
fn label(name: &str) -> CompletionItem {
    let details = CompletionItemLabelDetails { detail: Some(":".into()), description: None };
    CompletionItem {
        label_details: Some(details),
        insert_text: Some(format!("{name}: ")),
        sort_text: Some(format!("0{name}")),
        ..item(name, CompletionItemKind::FIELD, "", "")
    }
}

fn standard_item(entry: &StandardDeclaration) -> CompletionItem {
    item(&entry.name, CompletionItemKind::FUNCTION, signature(entry.source), &entry.doc)
}

fn without_last_word(text: &str) -> &str {
    text.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_')
}

/// The offsets of the declarations' keywords at the margin.
fn declaration_starts(text: &str) -> impl Iterator<Item = usize> {
    let starts = tokens(text).filter(|token| {
        let word = &text[token.range.clone()];
        (word == "use" || Keyword::named(word).is_some())
            && (token.range.start == 0 || text[..token.range.start].ends_with('\n'))
    });
    starts.map(|token| token.range.start)
}

pub fn current_declaration(before: &str) -> &str {
    let declaration = &before[declaration_starts(before).last().unwrap_or(0)..];
    let is_finished_import = declaration.starts_with("use") && declaration.contains('}');
    if is_finished_import { "" } else { declaration }
}

fn imports(written: &str) -> Vec<CompletionItem> {
    if let Some((module, _)) = written.split_once('{') {
        let exported = reference::standard().iter().filter(|entry| entry.module == module.trim());
        return exported.map(standard_item).collect();
    }
    let modules = STANDARD.iter().filter_map(|(name, _)| name.strip_prefix(written.trim_start()));
    modules.map(|name| item(name, CompletionItemKind::MODULE, "", "")).collect()
}

/// The names that the language provides in this declaration, and those that it has bound so far.
fn locals(declaration: &str) -> Vec<CompletionItem> {
    let keyword = declaration.split_whitespace().next().and_then(Keyword::named);
    let provided: &[&str] = match keyword {
        Some(Keyword::Prompt) => &READER_SCOPE,
        Some(Keyword::Topology) => &EXPOSURE_SCOPE[..4],
        Some(Keyword::Exposure) => &EXPOSURE_SCOPE,
        Some(Keyword::Rule) => &RULE_SCOPE,
        Some(Keyword::Method) => &["agents"],
        Some(Keyword::Metric) => &["result", "values"],
        Some(Keyword::Fit) => &["tasks"],
        _ => &[],
    };
    let written: Vec<&str> = tokens(declaration)
        .filter(|token| token.kind != TokenKind::Newline)
        .flat_map(|token| declaration[token.range].split_whitespace())
        .collect();
    let signature_tokens = match keyword {
        // These have no parameters, so a `name:` is an argument's.
        Some(
            Keyword::Let | Keyword::Param | Keyword::Model | Keyword::Dataset | Keyword::Agents,
        ) => 0,
        _ => tokens(signature(declaration)).count(),
    };
    let bound =
        written.windows(3).enumerate().filter_map(|(position, neighbours)| match neighbours {
            ["let" | "for" | "as" | "score" | "set", name, _] => Some(*name),
            [_, "repeat", _] => Some("pass"),
            [_, "knowing", _] => Some("agent"),
            ["(" | ",", name, ":" | "="] if position < signature_tokens => Some(*name),
            _ => None,
        });
    let names = provided.iter().copied().chain(["task"]).chain(bound);
    let names = names.filter(|name| name.starts_with(char::is_alphabetic));
    names.map(|name| item(name, CompletionItemKind::VARIABLE, "", "")).collect()
}

/// The file's names, the built-ins, the keywords, and standard names along with their `use`.
fn globals(file: &CheckedFile) -> Vec<CompletionItem> {
    let program = &file.program;
    let mut items = Vec::new();
    for (name, id) in program.scope.iter().filter(|(name, _)| !name.contains(' ')) {
        items.push(match id.map(|id| program.item(id)) {
            Some(declared) => {
                let signature = signature(program.sources.text(declared.span));
                item(name, CompletionItemKind::FUNCTION, signature, &declared.doc)
            }
            None => item(name, CompletionItemKind::FUNCTION, "", ""),
        });
    }
    for builtin in all_builtins() {
        items.push(item(
            builtin.name,
            CompletionItemKind::FUNCTION,
            builtin.signature,
            builtin.doc,
        ));
    }
    for keyword in reference::keywords() {
        items.push(item(keyword, CompletionItemKind::KEYWORD, "", ""));
    }

    let offset = import_offset(file.text());
    let import_range = position::range(file.text(), offset..offset);
    for entry in reference::standard() {
        if program.scope.contains_key(&*entry.name) {
            continue;
        }
        let import = format!("use {} {{ {} }}\n", entry.module, entry.name);
        let details =
            CompletionItemLabelDetails { detail: None, description: Some(entry.module.into()) };
        items.push(CompletionItem {
            label_details: Some(details),
            additional_text_edits: Some(vec![TextEdit::new(import_range, import)]),
            ..standard_item(entry)
        });
    }
    items
}

/// Where a new `use` goes: after the line that states the version, or else at the top.
fn import_offset(text: &str) -> usize {
    if let Some(first_word) = tokens(text).find(|token| token.kind == TokenKind::Word)
        && &text[first_word.range.clone()] == "cider"
        && let Some(line_end) = text[first_word.range.end..].find('\n')
    {
        return first_word.range.end + line_end + 1;
    }
    0
}
