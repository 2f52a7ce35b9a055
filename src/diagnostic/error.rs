//! Why a piece of work stopped.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::{Diagnostic, ErrorMessage};
use crate::language::compile::Program;
use crate::models::broker::CallError;
use crate::models::store::StoreError;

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
    pub diagnostics: Option<(Arc<Program>, Vec<Diagnostic>)>,
}

impl Error {
    pub fn new(status: ExitStatus, message: impl Into<String>) -> Self {
        Self::of(status, ErrorMessage::new(message))
    }

    pub fn of(status: ExitStatus, problem: ErrorMessage) -> Self {
        Self { errors: vec![problem], ..status.into() }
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

    /// Each problem, named by file and line.
    pub fn in_file(path: &Path, problems: impl IntoIterator<Item = ErrorMessage>) -> Self {
        problems.into_iter().map(|problem| locate(path, problem)).collect::<Vec<_>>().into()
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(error) = self.errors.last_mut() {
            error.help = Some(help.into());
        }
        self
    }

    pub fn in_program(program: &Arc<Program>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics: Some((program.clone(), diagnostics)), ..ExitStatus::Wrong.into() }
    }
}

/// Without colour, for a caller that has no terminal.
impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some((program, diagnostics)) = &self.diagnostics {
            for error in diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
                out.write_str(&program.sources.render(error, false))?;
            }
        }
        for ErrorMessage { message, help, .. } in &self.errors {
            out.write_str(message)?;
            help.iter().try_for_each(|help| write!(out, "; {help}"))?;
        }
        Ok(())
    }
}

/// `action` completes "cannot …", as in "read".
pub fn cannot(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |error| Error::io(action, path, &error)
}

/// Opens the message with `file:line:`.
pub fn locate(path: &Path, problem: ErrorMessage) -> ErrorMessage {
    let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
    ErrorMessage { message: format!("{}{line}: {}", path.display(), problem.message), ..problem }
}

/// A failure whose cause is already printed.
impl From<ExitStatus> for Error {
    fn from(status: ExitStatus) -> Self {
        Self { status, errors: Vec::new(), diagnostics: None }
    }
}

impl From<ErrorMessage> for Error {
    fn from(problem: ErrorMessage) -> Self {
        Self::of(ExitStatus::Wrong, problem)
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

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Fatal { message, help } => Self::wrong(message).help(help),
            other => Self::wrong(other.to_string()),
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        CallError::from(error).into()
    }
}

impl std::fmt::Debug for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?}: {self}", self.status)
    }
}
