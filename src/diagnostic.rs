//! Sources, spans and diagnostics. Never touches the disk: files arrive through a [`Loader`].

mod code;
mod console;
mod error;
mod error_message;
mod render;
mod source;
mod words;

pub use code::Code;
pub use console::Console;
pub use error::{Error, ExitStatus, cannot, locate};
pub use error_message::{ErrorList, ErrorMessage};
pub use source::{
    DataNotes, FileId, Loader, ProgramCode, SourceFile, Sources, Span, StoredTasks, Stream,
    UNNAMED_ROOT, beside, decode, file_name,
};
pub use words::{count, did_you_mean, one_of, quoted_list, shortened};

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostic {
    pub code: Code,
    is_warning: bool,
    pub message: String,
    pub place: Place,
    /// What is printed under the span.
    pub label: String,
    pub related: Vec<(Span, String)>,
    pub help: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Source(Span),
    /// A file that is not `.cider` source, such as a dataset.
    File {
        path: String,
        line: Option<usize>,
    },
}

impl Diagnostic {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self::at(code, Place::Source(span), message.into())
    }

    pub fn in_file(
        code: Code,
        path: &str,
        line: Option<usize>,
        message: impl Into<String>,
    ) -> Self {
        Self::at(code, Place::File { path: path.into(), line }, message.into())
    }

    fn at(code: Code, place: Place, message: String) -> Self {
        let is_warning = code.is_warning();
        Self {
            code,
            is_warning,
            message,
            place,
            label: String::new(),
            related: Vec::new(),
            help: None,
        }
    }

    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.label = label.into();
        self
    }

    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        self.help_if(Some(help.into()))
    }

    /// Replaces the help, unless `help` is `None`.
    pub fn help_if(mut self, help: Option<String>) -> Self {
        self.help = help.or(self.help);
        self
    }

    /// The same finding as a warning, whatever its code.
    pub fn into_warning(self) -> Self {
        Self { is_warning: true, ..self }
    }

    /// The same, but only if it is known to change no figure.
    pub fn warning_if(self, is_harmless: bool) -> Self {
        if is_harmless { self.into_warning() } else { self }
    }

    pub fn span(&self) -> Option<Span> {
        match self.place {
            Place::Source(span) => Some(span),
            Place::File { .. } => None,
        }
    }

    pub fn is_error(&self) -> bool {
        !self.is_warning
    }
}

/// Orders diagnostics by place, and keeps one of each code there.
pub fn sort_and_dedup(diagnostics: &mut Vec<Diagnostic>) {
    // A key without a span may be written on any line, so no line may be quoted.
    let is_unplaced_key = |found: &Diagnostic| found.code == Code::Key && found.span().is_none();
    if diagnostics.iter().any(is_unplaced_key) {
        diagnostics.retain(is_unplaced_key);
    }
    diagnostics.sort_by(|one, other| {
        let by_place = one.place.cmp(&other.place);
        by_place.then(one.code.cmp(&other.code)).then(one.related.len().cmp(&other.related.len()))
    });
    diagnostics.dedup_by(|later, earlier| {
        // Several findings can share a line of a data file, so there the messages must match too.
        later.place == earlier.place
            && later.code == earlier.code
            && (earlier.span().is_some() || later.message == earlier.message)
    });
}

/// Runs one level of a recursive pass with enough stack, whatever thread the caller is on.
pub fn with_enough_stack<T>(pass: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(512 << 10, 16 << 20, pass)
}
