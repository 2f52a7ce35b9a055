//! Prints what is wrong with a program.

use std::io;

use super::failure::{Failure, Status};
use super::terminal;
use crate::diagnostic::{Diagnostic, Sources, count};

/// Prints one error to stderr.
pub fn refuse(sources: &Sources, error: Diagnostic) -> Failure {
    report(sources, &[error]).err().unwrap_or(Status::Wrong.into())
}

/// Prints diagnostics to stderr, and fails if one is an error.
pub fn report(sources: &Sources, diagnostics: &[Diagnostic]) -> Result<(), Failure> {
    /// More than anyone reads; `check --format json` has them all.
    const SHOWN: usize = 100;
    let colour = terminal::has_colour(&io::stderr());
    for diagnostic in diagnostics.iter().take(SHOWN) {
        terminal::eprint(&(sources.render(diagnostic, colour) + "\n"));
    }
    if diagnostics.len() > SHOWN {
        terminal::note(&format!("{} not shown", count(diagnostics.len() - SHOWN, "more problem")));
    }
    let Some(first) = diagnostics.iter().find(|it| it.is_error()) else { return Ok(()) };
    let errors = count(diagnostics.iter().filter(|it| it.is_error()).count(), "error");
    terminal::eprint(&format!("{errors}; `cider doc {}` explains more\n", first.code.name()));
    Err(Status::Wrong.into())
}
