//! Why a piece of work stopped.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::{Diagnostic, Problem};
use crate::language::compile::Program;
use crate::models::broker::CallError;
use crate::models::store::StoreError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    /// The user's file or data is wrong.
    Wrong = 1,
    Usage = 2,
    /// The run can be resumed.
    Incomplete = 3,
    Interrupted = 130,
}

pub struct Failure {
    pub status: Status,
    pub errors: Vec<Problem>,
    /// What is wrong with a program, to be shown first.
    pub diagnostics: Option<(Arc<Program>, Vec<Diagnostic>)>,
}

impl Failure {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self::of(status, Problem::new(message))
    }

    pub fn of(status: Status, problem: Problem) -> Self {
        Self { errors: vec![problem], ..status.into() }
    }

    pub fn wrong(message: impl Into<String>) -> Self {
        Self::new(Status::Wrong, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Status::Usage, message)
    }

    /// `action` completes "cannot …", as in "read".
    pub fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        Self::wrong(format!("cannot {action} {}: {error}", path.display()))
    }

    /// Each problem, named by file and line.
    pub fn in_file(path: &Path, problems: impl IntoIterator<Item = Problem>) -> Self {
        problems.into_iter().map(|problem| locate(path, problem)).collect::<Vec<_>>().into()
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(error) = self.errors.last_mut() {
            error.help = Some(help.into());
        }
        self
    }

    pub fn in_program(program: &Arc<Program>, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics: Some((program.clone(), diagnostics)), ..Status::Wrong.into() }
    }
}

/// Without colour, for a caller that has no terminal.
impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some((program, diagnostics)) = &self.diagnostics {
            for error in diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
                out.write_str(&program.sources.render(error, false))?;
            }
        }
        for Problem { message, help, .. } in &self.errors {
            out.write_str(message)?;
            help.iter().try_for_each(|help| write!(out, "; {help}"))?;
        }
        Ok(())
    }
}

/// `action` completes "cannot …", as in "read".
pub fn cannot(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |error| Failure::io(action, path, &error)
}

/// Opens the message with `file:line:`.
pub fn locate(path: &Path, problem: Problem) -> Problem {
    let line = problem.line.map(|line| format!(":{line}")).unwrap_or_default();
    Problem { message: format!("{}{line}: {}", path.display(), problem.message), ..problem }
}

/// A failure whose cause is already printed.
impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self { status, errors: Vec::new(), diagnostics: None }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::of(Status::Wrong, problem)
    }
}

impl From<Vec<Problem>> for Failure {
    fn from(errors: Vec<Problem>) -> Self {
        Self { errors, ..Status::Wrong.into() }
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::wrong(message)
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Fatal { message, help } => Self::wrong(message).help(help),
            other => Self::wrong(other.to_string()),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        CallError::from(error).into()
    }
}

impl std::fmt::Debug for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:?}: {self}", self.status)
    }
}
