//! Diagnostics for people and for programs.

use std::fmt::{self, Display};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, NamedSource, Severity};
use serde::Serialize;

use super::{Diagnostic, FileId, Place, Sources, Span, file_name};

/// Longer lines are not quoted: nobody could read the excerpt.
const MAX_QUOTED_LINE: usize = 400;
const MAX_MESSAGE: usize = 600;

/// One element of `check --format json`.
#[derive(Debug, Serialize)]
pub struct LocatedDiagnostic {
    pub code: &'static str,
    pub severity: &'static str,
    pub message: String,
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub help: Option<String>,
}

impl Sources {
    pub fn locate(&self, diagnostic: &Diagnostic) -> LocatedDiagnostic {
        let (file, (line, column)) = match &diagnostic.place {
            Place::Source(span) => (self.get(span.file).name.clone(), self.line_and_column(*span)),
            Place::File { path, line } => (path.clone(), (line.unwrap_or(1), 1)),
        };
        LocatedDiagnostic {
            code: diagnostic.code.name(),
            severity: if diagnostic.is_error() { "error" } else { "warning" },
            message: self.printable(&diagnostic.message),
            help: diagnostic.help.as_deref().map(|help| self.printable(help)),
            file,
            line,
            column,
        }
    }

    /// `file:line:column`.
    pub fn address(&self, span: Span) -> String {
        let (line, column) = self.line_and_column(span);
        format!("{}:{line}:{column}", self.get(span.file).name)
    }

    /// `file:line: message`. The file's folder is left out, so that the text can go into a result.
    pub fn one_line(&self, diagnostic: &Diagnostic) -> String {
        let LocatedDiagnostic { file, line, message, .. } = self.locate(diagnostic);
        format!("{}:{line}: {message}", file_name(&file))
    }

    /// The same with its code and its help, for a report.
    pub fn for_a_report(&self, diagnostic: &Diagnostic) -> String {
        let help = diagnostic.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        format!("{} ({}){help}.", self.one_line(diagnostic), diagnostic.code.name())
    }

    pub fn render(&self, diagnostic: &Diagnostic, colour: bool) -> String {
        let LocatedDiagnostic { code, severity, message, help, .. } = self.locate(diagnostic);
        let (on, off) = match (colour, diagnostic.is_error()) {
            (false, _) => ("", ""),
            (true, true) => ("\x1b[1;31m", "\x1b[0m"),
            (true, false) => ("\x1b[1;33m", "\x1b[0m"),
        };
        let mut text = format!("{on}{severity}[{code}]{off}: {message}\n");
        match &diagnostic.place {
            Place::File { path, line: Some(line) } => text += &format!("  at {path}:{line}\n"),
            Place::File { path, line: None } => text += &format!("  at {path}\n"),
            Place::Source(span) => {
                let mut labels = vec![(*span, diagnostic.label.clone())];
                labels.extend(diagnostic.related.iter().cloned());
                while let Some(file) = labels.first().map(|(span, _)| span.file) {
                    let here: Vec<_> =
                        labels.extract_if(.., |(span, _)| span.file == file).collect();
                    text += &self.excerpt(file, &here, colour);
                }
            }
        }
        if let Some(help) = help {
            text += &format!("  help: {help}\n");
        }
        text
    }

    fn excerpt(&self, file: FileId, labels: &[(Span, String)], colour: bool) -> String {
        let source = self.get(file);
        let plain = || {
            let lines =
                labels.iter().map(|(span, label)| format!("  at {} {label}", self.address(*span)));
            lines.map(|line| format!("{}\n", line.trim_end())).collect()
        };
        let text = self.masked(file);
        let marks = labels.iter().enumerate().map(|(position, (span, label))| {
            // A long construct is marked on its first line only.
            let length = self.text(*span).lines().next().map_or(0, str::len);
            let label = Some(self.printable(label)).filter(|label| !label.is_empty());
            let place = (span.start as usize, length);
            match position {
                0 => LabeledSpan::new_primary_with_span(label, place),
                _ => LabeledSpan::new_with_span(label, place),
            }
        });
        let too_long = |(span, _): &(Span, String)| {
            let around = text.lines().skip(self.line_and_column(*span).0.saturating_sub(2)).take(3);
            around.map(str::len).any(|length| length > MAX_QUOTED_LINE)
        };
        if text.is_empty() || labels.iter().any(too_long) {
            return plain();
        }
        let excerpt =
            Excerpt { marks: marks.collect(), source: NamedSource::new(&source.name, text) };
        let theme =
            if colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let mut drawn = String::new();
        if GraphicalReportHandler::new_themed(theme).render_report(&mut drawn, &excerpt).is_err() {
            return plain();
        }
        // The heading is already written, in rustc's form, so miette's own is dropped.
        let body = drawn.lines().skip_while(|line| !line.contains('╭'));
        body.map(|line| format!("{}\n", line.trim_end())).collect()
    }

    /// The file's text with secrets and terminal controls masked. Every byte keeps its offset.
    fn masked(&self, file: FileId) -> String {
        let hidden: Vec<_> = self.masked.iter().filter(|span| span.file == file).collect();
        let mut text = String::new();
        for (offset, letter) in self.get(file).text.char_indices() {
            let secret = hidden.iter().any(|span| span.range().contains(&offset));
            if !matches!(letter, '\n' | '\t') && (secret || letter.is_control()) {
                text.extend(std::iter::repeat_n(if secret { '*' } else { '?' }, letter.len_utf8()));
            } else {
                text.push(letter);
            }
        }
        text
    }

    fn printable(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for span in &self.hidden {
            let secret = self.text(*span);
            // A shorter one could match ordinary words.
            if secret.len() >= 8 {
                text = text.replace(secret, "***");
            }
        }
        text.chars()
            .take(MAX_MESSAGE)
            .map(|letter| if letter.is_control() { ' ' } else { letter })
            .collect()
    }
}

#[derive(Debug)]
struct Excerpt {
    source: NamedSource<String>,
    marks: Vec<LabeledSpan>,
}

impl Display for Excerpt {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for Excerpt {}

impl miette::Diagnostic for Excerpt {
    fn severity(&self) -> Option<Severity> {
        Some(Severity::Advice)
    }

    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        Some(&self.source)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.marks.iter().cloned()))
    }
}
