//! The checker's diagnostics, in the protocol's form.

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString};

use super::position;
use super::workspace::{CheckedFile, Workspace};
use crate::diagnostic::{Diagnostic, Place, Span};
use crate::language::compile::ENTRY;

pub fn of(workspace: &mut Workspace, file: &CheckedFile) -> Vec<lsp_types::Diagnostic> {
    file.diagnostics.iter().map(|diagnostic| convert(workspace, file, diagnostic)).collect()
}

fn convert(
    workspace: &mut Workspace,
    file: &CheckedFile,
    diagnostic: &Diagnostic,
) -> lsp_types::Diagnostic {
    let located = file.program.sources.locate(diagnostic);
    let mut message = located.message;
    let is_in_this_file = matches!(diagnostic.place, Place::Source(span) if span.file == ENTRY);
    if !is_in_this_file {
        message = format!("{}:{}: {message}", located.file, located.line);
    }
    if let Some(help) = located.help {
        message += &format!("\nhelp: {help}");
    }
    let mut related = Vec::new();
    for (span, label) in &diagnostic.related {
        if let Some(location) = workspace.location(file, *span) {
            related.push(DiagnosticRelatedInformation { location, message: label.to_string() });
        }
    }
    let severity =
        if diagnostic.is_error() { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING };
    lsp_types::Diagnostic {
        range: position::range(file.text(), span_to_underline(diagnostic).range()),
        severity: Some(severity),
        code: Some(NumberOrString::String(located.code.to_string())),
        source: Some("cider".into()),
        message,
        related_information: Some(related),
        ..lsp_types::Diagnostic::default()
    }
}

/// A problem in another file is shown where this file leads to it, or else at the top.
fn span_to_underline(diagnostic: &Diagnostic) -> Span {
    let related = diagnostic.related.iter().map(|(span, _)| *span);
    let mut spans = diagnostic.span().into_iter().chain(related);
    spans.find(|span| span.file == ENTRY).unwrap_or_default()
}
