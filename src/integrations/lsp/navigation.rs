//! Hover and go to definition.

use serde_json::{Value, json};

use super::workspace::{Document, Workspace};
use super::{cost, position};
use crate::diagnostic::{FileId, Span, beside};
use crate::integrations::reference::{describe, describe_builtin, signature};
use crate::language::check::type_at;
use crate::language::compile::{ENTRY, Program, Target};
use crate::language::syntax;
use crate::language::syntax::ast::{Form, Keyword};
use crate::language::value::ItemId;

pub fn definition(workspace: &mut Workspace, document: &Document, at: usize) -> Option<Value> {
    if let Some(file) = imported_at(document, at) {
        return workspace.location(document, Span::new(file, 0, 0));
    }
    let span = match named_at(&document.program, at)?.1 {
        Target::Item(item) => document.program.item(item).name.span,
        Target::Local(declared) => declared,
        Target::Builtin(_) => return None,
    };
    workspace.location(document, span)
}

/// The file or module whose `use` has its path under the cursor.
fn imported_at(document: &Document, at: usize) -> Option<FileId> {
    let sources = &document.program.sources;
    let declarations = syntax::parse(ENTRY, document.text(), &mut Vec::new());
    let import = declarations.iter().find(|it| it.name.span.range().contains(&at))?;
    let Form::Import { is_file, .. } = import.form else { return None };
    let written = &import.name.text;
    let name =
        if is_file { beside(&sources.get(ENTRY).name, written) } else { written.to_string() };
    sources.iter().position(|source| source.name == name).map(|place| FileId(place as u32))
}

pub fn hover(document: &Document, at: usize) -> Option<Value> {
    let program = &document.program;
    let typed = |at: usize| {
        let (span, kind) = type_at(program, &document.loader, at)?;
        Some((span, describe(&format!("{}: {kind}", program.sources.text(span)), "")))
    };
    let (span, text) = match named_at(program, at) {
        Some((span, Target::Item(item))) => (span, describe_item(document, item)),
        Some((span, Target::Builtin(builtin))) => (span, describe_builtin(builtin)),
        // Where a local is declared, a use of it tells its type.
        Some((span, local @ Target::Local(declared))) if span == declared => {
            (span, typed(first_use(program, local)?.start as usize)?.1)
        }
        _ => typed(at)?,
    };
    Some(json!({
        "contents": { "kind": "markdown", "value": text },
        "range": position::range(document.text(), span.range()),
    }))
}

fn describe_item(document: &Document, id: ItemId) -> String {
    let item = document.program.item(id);
    let described = describe(signature(document.program.sources.text(item.span)), &item.doc);
    match (item.keyword == Keyword::Method).then(|| cost::most_calls(document, id)).flatten() {
        Some(calls) => format!("{}\n\n{calls}", described.trim_end()),
        None => described,
    }
}

/// The name under the cursor, whether it is used or declared there.
fn named_at(program: &Program, at: usize) -> Option<(Span, Target)> {
    let items = program.ids().map(|id| (program.item(id).name.span, Target::Item(id)));
    let locals = program.references.iter().filter_map(|(_, target)| match target {
        Target::Local(declared) => Some((*declared, *target)),
        _ => None,
    });
    let mut names = program.references.iter().copied().chain(items).chain(locals);
    names.find(|(span, _)| span.file == ENTRY && (span.start..=span.end).contains(&(at as u32)))
}

fn first_use(program: &Program, local: Target) -> Option<Span> {
    let is_same =
        |target| matches!((target, local), (Target::Local(a), Target::Local(b)) if a == b);
    program.references.iter().find(|(_, target)| is_same(*target)).map(|(span, _)| *span)
}
