//! Refuses API keys written into a file, and keeps them out of the diagnostics that say so.

use std::ops::Range;

use crate::diagnostic::{Code, Diagnostic, FileId, SourceFile, Sources, Span};
use crate::language::builtin::header_literals;
use crate::record::credentials::{TextKind, find_keys};

pub fn refuse_keys(sources: &mut Sources, diagnostics: &mut Vec<Diagnostic>) {
    let mut secrets = Vec::new();
    let mut header_values = Vec::new();
    for (file, source) in sources.iter().enumerate().filter(|(_, source)| !source.is_standard) {
        let span = |range: Range<usize>| Span::new(FileId(file as u32), range.start, range.end);
        secrets.extend(keys_in(source).into_iter().map(span));
        let literals = header_literals(&source.text).into_iter();
        header_values.extend(literals.map(|quoted| span(quoted.start + 1..quoted.end - 1)));
    }
    // What is given as a model's `api_key` is hidden whatever it looks like.
    let reported = diagnostics.iter().filter(|earlier| earlier.code == Code::Key);
    for quoted in reported.filter_map(Diagnostic::span) {
        let text = sources.text(quoted);
        if text.len() > 2 && text.starts_with('"') && text.ends_with('"') {
            let inner = Span { start: quoted.start + 1, end: quoted.end - 1, ..quoted };
            secrets.retain(|key| key.file != inner.file || key.end != inner.end);
            secrets.push(inner);
        }
    }
    for span in header_values {
        sources.mask(span);
    }
    for span in secrets {
        sources.hide(span);
        // A key given as an argument was already reported, with its quotes.
        let is_quoted_secret =
            |quoted: Span| quoted.file == span.file && quoted.start + 1 == span.start;
        diagnostics.retain(|earlier| {
            earlier.code != Code::Key || !earlier.span().is_some_and(is_quoted_secret)
        });
        diagnostics.push(written_key(span));
    }
}

/// In `--set api_key=...`, it is the name that tells.
fn keys_in(source: &SourceFile) -> Vec<Range<usize>> {
    let is_named_as_a_key = source.overridden_param().is_some_and(|name| {
        let setting = format!("{name}=\"{}\"", source.text.trim_matches('"'));
        !find_keys(&setting, TextKind::Source).is_empty()
    });
    if is_named_as_a_key {
        return std::iter::once(0..source.text.len()).collect();
    }
    find_keys(&source.text, TextKind::Source)
}

pub fn written_key(span: Span) -> Diagnostic {
    Diagnostic::new(Code::Key, span, "this looks like a key, and files get shared")
        .label("never write the key itself here")
        .help("put it in the environment or in `.env`, and name the variable: `key_env: \"MY_API_KEY\"`")
}
