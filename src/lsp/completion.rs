//! Completion. The declaration being typed seldom parses, so its context is read from tokens.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::position;
use super::workspace::Document;
use crate::builtin;
use crate::check::RESULT;
use crate::compile::{EXPOSURE_SCOPE, Keyword, READER_SCOPE, RULE_SCOPE, STANDARD};
use crate::reference::{self, Entry, signature};
use crate::syntax::{TokenKind, tokens};
use crate::value::Type;

const WORDS: &str = "use ask with seeing through using repeat from until as on given decide assert \
    score if else for in and or not true false none";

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
        None if before.ends_with('.') && !before.ends_with("..") => fields(before),
        None if in_text => locals(declaration),
        None => [locals(declaration), globals(document)].concat(),
    };
    let mut met = HashSet::new();
    items.retain(|item| met.insert([&item["label"], &item["labelDetails"]].map(Value::to_string)));
    Some(items.into())
}

fn item(label: &str, kind: Kind, detail: &str, doc: &str) -> Value {
    json!({ "label": label, "kind": kind as u8, "detail": detail, "documentation": doc })
}

fn standard_item(entry: &Entry) -> Value {
    item(&entry.name, Kind::Function, signature(entry.source), &entry.doc)
}

fn without_last_word(text: &str) -> &str {
    text.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_')
}

/// The text from the last declaration's keyword at the margin.
fn current_declaration(before: &str) -> &str {
    let starts = tokens(before).filter(|token| {
        let word = &before[token.range.clone()];
        (word == "use" || Keyword::named(word).is_some())
            && (token.range.start == 0 || before[..token.range.start].ends_with('\n'))
    });
    let declaration = &before[starts.last().map_or(0, |token| token.range.start)..];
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

/// The fields after a dot, judged by the name before it. An unknown name is most often a message.
fn fields(before: &str) -> Vec<Value> {
    let receiver = &before[..before.len() - 1];
    let owners = match &receiver[without_last_word(receiver).len()..] {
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
    fields.map(|(name, kind)| item(name, Kind::Field, &kind.to_string(), "")).collect()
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
    let header = tokens(signature(declaration)).count();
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
    let words = Keyword::ALL.iter().map(|(word, _)| *word).chain(WORDS.split(' '));
    let words = words.map(|word| item(word, Kind::Keyword, "", ""));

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
