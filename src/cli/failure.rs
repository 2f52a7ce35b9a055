//! Shows why a command stopped, and gives the exit status that says so.

use std::process::ExitCode;

use serde_json::{Value as Json, json};

use super::{program, terminal};
use crate::diagnostic::Error;

pub fn report(failure: Error) -> ExitCode {
    if let Some((sources, diagnostics)) = &failure.diagnostics {
        program::show(sources, diagnostics);
    }
    for error in &failure.errors {
        terminal::error(&error.message);
        if let Some(help) = &error.help {
            terminal::help(help);
        }
    }
    ExitCode::from(failure.status as u8)
}

/// The same for a script, with diagnostics as `check --format json` has them.
pub fn json(failure: &Error) -> Json {
    let diagnostics = failure.diagnostics.iter().flat_map(|(sources, diagnostics)| {
        diagnostics.iter().map(|diagnostic| sources.locate(diagnostic))
    });
    let errors =
        failure.errors.iter().map(|error| json!({ "message": error.message, "help": error.help }));
    json!({ "status": "error", "diagnostics": Vec::from_iter(diagnostics), "errors": Vec::from_iter(errors) })
}
