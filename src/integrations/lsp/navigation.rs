//! Hover and go to definition.

use lsp_types::{Hover, HoverContents, Location, MarkupContent, MarkupKind};

use super::completion::current_declaration;
use super::workspace::{CheckedFile, Workspace};
use super::{cost, position};
use crate::diagnostic::{FileId, Span, beside};
use crate::integrations::reference::{describe, describe_builtin, manual_on, signature};
use crate::language::check::type_at;
use crate::language::compile::{ENTRY, EXPOSURE_FIELDS, NameTarget, Program};
use crate::language::syntax::ast::{DeclarationForm, Keyword};
use crate::language::syntax::{self, TokenKind};
use crate::language::value::ItemId;

const CLAUSES: [&str; 6] = ["seeing", "through", "knowing", "using", "carrying", "until"];

pub fn definition(
    workspace: &mut Workspace,
    file: &CheckedFile,
    cursor: usize,
) -> Option<Location> {
    if let Some(imported) = imported_at(file, cursor) {
        return workspace.location(file, Span::new(imported, 0, 0));
    }
    let (_, target) = named_at(&file.program, cursor)?;
    let span = match target {
        NameTarget::Item(item) => file.program.item(item).name.span,
        NameTarget::Local(declared) => declared,
        NameTarget::Builtin(_) => return None,
    };
    workspace.location(file, span)
}

/// The file or module whose `use` has its path under the cursor.
fn imported_at(file: &CheckedFile, cursor: usize) -> Option<FileId> {
    let sources = &file.program.sources;
    let declarations = syntax::parse(ENTRY, file.text(), &mut Vec::new());
    let import =
        declarations.iter().find(|declaration| declaration.name.span.range().contains(&cursor))?;
    let DeclarationForm::Import { is_file, .. } = import.form else { return None };
    let written = &import.name.text;
    let name =
        if is_file { beside(&sources.get(ENTRY).name, written) } else { written.to_string() };
    sources.iter().position(|source| source.name == name).map(|place| FileId(place as u32))
}

pub fn hover(file: &CheckedFile, cursor: usize) -> Option<Hover> {
    let program = &file.program;
    let describe_type_at = |offset: usize| {
        let (span, kind) = type_at(program, &file.loader, offset)?;
        Some((span, describe(&format!("{}: {kind}", program.sources.text(span)), "")))
    };
    let (span, text) = match named_at(program, cursor) {
        Some((span, NameTarget::Item(item))) => (span, describe_item(file, item)),
        Some((span, NameTarget::Builtin(builtin))) => (span, describe_builtin(builtin)),
        // Where a local is declared, a use of it tells its type.
        Some((span, local @ NameTarget::Local(declared))) if span == declared => {
            let (_, text) = describe_type_at(first_use(program, local)?.start as usize)?;
            (span, text)
        }
        None if let Some(described) = describe_word_at(file.text(), cursor) => described,
        _ => describe_type_at(cursor)?,
    };
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value: text }),
        range: Some(position::range(file.text(), span.range())),
    })
}

/// The manual's section on the clause or the exposure's field under the cursor.
fn describe_word_at(text: &str, cursor: usize) -> Option<(Span, String)> {
    let token = syntax::tokens(text)
        .find(|token| token.kind == TokenKind::Word && token.range.contains(&cursor))?;
    let word = &text[token.range.clone()];
    let before = &text[..token.range.start];
    let is_label = text[token.range.end..].starts_with(':');
    let is_known = if is_label {
        current_declaration(before).starts_with("exposure") && EXPOSURE_FIELDS.contains(&word)
    } else {
        CLAUSES.contains(&word) && !before.ends_with('.')
    };
    if !is_known {
        return None;
    }
    Some((Span::new(ENTRY, token.range.start, token.range.end), manual_on(word)?))
}

fn describe_item(file: &CheckedFile, id: ItemId) -> String {
    let item = file.program.item(id);
    let described = describe(signature(file.program.sources.text(item.span)), &item.doc);
    if item.keyword == Keyword::Method
        && let Some(calls) = cost::most_calls(file, id)
    {
        return format!("{}\n\n{calls}", described.trim_end());
    }
    described
}

/// The name under the cursor, whether it is used or declared there.
fn named_at(program: &Program, cursor: usize) -> Option<(Span, NameTarget)> {
    let items = program.ids().map(|id| (program.item(id).name.span, NameTarget::Item(id)));
    let locals = program.references.iter().filter_map(|(_, target)| match target {
        NameTarget::Local(declared) => Some((*declared, *target)),
        _ => None,
    });
    let mut names = program.references.iter().copied().chain(items).chain(locals);
    names.find(|(span, _)| span.file == ENTRY && (span.start..=span.end).contains(&(cursor as u32)))
}

fn first_use(program: &Program, local: NameTarget) -> Option<Span> {
    let is_same = |target| match (target, local) {
        (NameTarget::Local(first), NameTarget::Local(second)) => first == second,
        _ => false,
    };
    program.references.iter().find(|(_, target)| is_same(*target)).map(|(span, _)| *span)
}
