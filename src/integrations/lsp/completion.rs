//! Completion. The declaration being typed seldom parses, so its context is read from tokens.

mod fields;
mod labels;

use std::collections::HashSet;

use serde_json::{Value, json};

use super::position;
use super::workspace::Document;
use crate::integrations::reference::{self, Entry, signature};
use crate::language::builtin;
use crate::language::compile::{EXPOSURE_SCOPE, READER_SCOPE, RULE_SCOPE, STANDARD};
use crate::language::syntax::ast::Keyword;
use crate::language::syntax::{TokenKind, tokens};

/// The protocol's `CompletionItemKind`.
#[derive(Clone, Copy)]
enum Kind {
    Function = 3,
    Field = 5,
    Variable = 6,
    Module = 9,
    Keyword = 14,
}

pub fn complete(document: &Document, at: usize) -> Option<Value> {
    let before = without_last_word(&document.text()[..at]);
    let declaration = current_declaration(before);
    let last = tokens(declaration).last().map(|token| token.kind);
    let opens_tag = declaration.rfind("{{").max(declaration.rfind("{%"));
    let in_tag = opens_tag > declaration.rfind("}}").max(declaration.rfind("%}"));
    let in_text = last == Some(TokenKind::UnclosedString);
    let mut items = match declaration.strip_prefix("use ") {
        _ if last == Some(TokenKind::Comment) || in_text && !in_tag => Vec::new(),
        Some(import) => imports(import),
        None if before.ends_with('.') && !before.ends_with("..") => {
            let found = fields::after_dot(document, before, declaration, in_text);
            found.iter().map(|(name, kind)| item(name, Kind::Field, kind, "")).collect()
        }
        None if in_text => locals(declaration),
        None => {
            let labels = labels::at_end(&document.program, declaration);
            let mut items: Vec<_> = labels.names.iter().map(|name| label(name)).collect();
            if !labels.are_all {
                items.extend(locals(declaration).into_iter().chain(globals(document)));
            }
            items
        }
    };
    let mut met = HashSet::new();
    items.retain(|item| met.insert([&item["label"], &item["labelDetails"]].map(Value::to_string)));
    Some(items.into())
}

fn item(label: &str, kind: Kind, detail: &str, doc: &str) -> Value {
    json!({ "label": label, "kind": kind as u8, "detail": detail, "documentation": doc })
}

/// A `name:`, which sorts before the names of values.
fn label(name: &str) -> Value {
    let mut item = item(name, Kind::Field, "", "");
    item["labelDetails"] = json!({ "detail": ":" });
    item["insertText"] = format!("{name}: ").into();
    item["sortText"] = format!("0{name}").into();
    item
}

fn standard_item(entry: &Entry) -> Value {
    item(&entry.name, Kind::Function, signature(entry.source), &entry.doc)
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

fn current_declaration(before: &str) -> &str {
    let declaration = &before[declaration_starts(before).last().unwrap_or(0)..];
    let is_finished_import = declaration.starts_with("use") && declaration.contains('}');
    if is_finished_import { "" } else { declaration }
}

fn imports(written: &str) -> Vec<Value> {
    if let Some((module, _)) = written.split_once('{') {
        let exported = reference::standard().iter().filter(|it| it.module == module.trim());
        return exported.map(standard_item).collect();
    }
    let modules = STANDARD.iter().filter_map(|(name, _)| name.strip_prefix(written.trim_start()));
    modules.map(|name| item(name, Kind::Module, "", "")).collect()
}

/// The names that the language provides in this declaration, and those that it has bound so far.
fn locals(declaration: &str) -> Vec<Value> {
    let keyword = declaration.split_whitespace().next().and_then(Keyword::named);
    let provided: &[&str] = match keyword {
        Some(Keyword::Prompt) => &READER_SCOPE,
        Some(Keyword::Topology) => &EXPOSURE_SCOPE[..4],
        Some(Keyword::Exposure) => &EXPOSURE_SCOPE,
        Some(Keyword::Rule) => &RULE_SCOPE,
        Some(Keyword::Method) => &["agents"],
        Some(Keyword::Metric) => &["result", "values"],
        _ => &[],
    };
    let written: Vec<&str> = tokens(declaration)
        .filter(|token| token.kind != TokenKind::Newline)
        .flat_map(|token| declaration[token.range].split_whitespace())
        .collect();
    let header = match keyword {
        // These have no parameters, so a `name:` is an argument's.
        Some(
            Keyword::Let | Keyword::Param | Keyword::Model | Keyword::Dataset | Keyword::Agents,
        ) => 0,
        _ => tokens(signature(declaration)).count(),
    };
    let bound = written.windows(3).enumerate().filter_map(|(position, three)| match three {
        ["let" | "for" | "as" | "score" | "set", name, _] => Some(*name),
        ["(" | ",", name, ":" | "="] if position < header => Some(*name),
        _ => None,
    });
    let names = provided.iter().copied().chain(["task"]).chain(bound);
    let names = names.filter(|name| name.starts_with(char::is_alphabetic));
    names.map(|name| item(name, Kind::Variable, "", "")).collect()
}

/// The file's names, the built-ins, the keywords, and standard names along with their `use`.
fn globals(document: &Document) -> Vec<Value> {
    let (program, text) = (&document.program, document.text());
    let in_scope = program.scope.iter().filter(|(name, _)| !name.contains(' '));
    let declared = in_scope.map(|(name, id)| match id.map(|id| program.item(id)) {
        Some(it) => item(name, Kind::Function, signature(program.sources.text(it.span)), &it.doc),
        None => item(name, Kind::Function, "", ""),
    });
    let builtins =
        builtin::all().iter().map(|it| item(it.name, Kind::Function, it.signature, it.doc));
    let words = reference::keywords().map(|word| item(word, Kind::Keyword, "", ""));

    let first = tokens(text).find(|token| token.kind == TokenKind::Word);
    let version = first.filter(|token| &text[token.range.clone()] == "cider");
    let top = version.and_then(|it| Some(it.range.end + text[it.range.end..].find('\n')? + 1));
    let top = position::range(text, top.unwrap_or(0)..top.unwrap_or(0));
    let absent = reference::standard().iter().filter(|it| !program.scope.contains_key(&*it.name));
    let importable = absent.map(|entry| {
        let (mut item, import) =
            (standard_item(entry), format!("use {} {{ {} }}\n", entry.module, entry.name));
        item["labelDetails"] = json!({ "description": entry.module });
        item["additionalTextEdits"] = json!([{ "range": top, "newText": import }]);
        item
    });
    declared.chain(builtins).chain(words).chain(importable).collect()
}
