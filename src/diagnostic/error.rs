//! Why a piece of work stopped: the one error type of every command.

use std::path::Path;
use std::{fmt, io};

use super::{Diagnostic, ErrorMessage, Sources};

/// The exit status that an error gives the process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExitStatus {
    /// The user's file or data is wrong.
    Wrong = 1,
    Usage = 2,
    /// The run can be resumed.
    Incomplete = 3,
    Interrupted = 130,
}

pub struct Error {
    pub status: ExitStatus,
    pub errors: Vec<ErrorMessage>,
    /// What is wrong with a program, to be shown first.
    pub diagnostics: Option<(Box<Sources>, Vec<Diagnostic>)>,
}

impl Error {
    pub fn new(status: ExitStatus, message: impl Into<String>) -> Self {
        Self::of(status, ErrorMessage::new(message))
    }

    pub fn of(status: ExitStatus, message: ErrorMessage) -> Self {
        Self { errors: vec![message], ..status.into() }
    }

    pub fn wrong(message: impl Into<String>) -> Self {
        Self::new(ExitStatus::Wrong, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ExitStatus::Usage, message)
    }

    /// `action` completes "cannot …", as in "read".
    pub fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        Self::wrong(format!("cannot {action} {}: {error}", path.display()))
    }

    /// Names each message by its file and line.
    pub fn in_file(path: &Path, messages: impl IntoIterator<Item = ErrorMessage>) -> Self {
        let located: Vec<_> = messages.into_iter().map(|message| locate(path, message)).collect();
        located.into()
    }

    pub fn in_program(sources: &Sources, diagnostics: Vec<Diagnostic>) -> Self {
        let sources = Box::new(sources.clone());
        Self { diagnostics: Some((sources, diagnostics)), ..ExitStatus::Wrong.into() }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(error) = self.errors.last_mut() {
            error.help = Some(help.into());
        }
        self
    }

    /// The first cause alone, on one line.
    pub fn first_cause(&self) -> String {
        if let Some((sources, diagnostics)) = &self.diagnostics
            && let Some(error) = diagnostics.iter().find(|diagnostic| diagnostic.is_error())
        {
            return sources.one_line(error);
        }
        self.errors.first().map(|error| error.message.clone()).unwrap_or_default()
    }
}

/// Without colour, for a caller that has no terminal.
impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((sources, diagnostics)) = &self.diagnostics {
            for error in diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
                out.write_str(&sources.render(error, false))?;
            }
        }
        for ErrorMessage { message, help, .. } in &self.errors {
            out.write_str(message)?;
            if let Some(help) = help {
                write!(out, "; {help}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}: {self}", self.status)
    }
}

/// For `map_err`. `action` completes "cannot …", as in "read".
pub fn cannot(action: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::io(action, path, &error)
}

/// Opens the message with `file:line:`.
pub fn locate(path: &Path, error: ErrorMessage) -> ErrorMessage {
    let line = error.line.map(|line| format!(":{line}")).unwrap_or_default();
    ErrorMessage { message: format!("{}{line}: {}", path.display(), error.message), ..error }
}

/// An error whose cause is already printed.
impl From<ExitStatus> for Error {
    fn from(status: ExitStatus) -> Self {
        Self { status, errors: Vec::new(), diagnostics: None }
    }
}

impl From<ErrorMessage> for Error {
    fn from(message: ErrorMessage) -> Self {
        Self::of(ExitStatus::Wrong, message)
    }
}

impl From<Vec<ErrorMessage>> for Error {
    fn from(errors: Vec<ErrorMessage>) -> Self {
        Self { errors, ..ExitStatus::Wrong.into() }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self::wrong(message)
    }
}
