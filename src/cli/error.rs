//! Shows why a command stopped, and gives the exit status that says so.

use std::process::ExitCode;

use serde_json::{Value as Json, json};

use super::{program, terminal};
use crate::diagnostic::Error;

pub fn report(error: Error) -> ExitCode {
    if let Some((sources, diagnostics)) = &error.diagnostics {
        program::show(sources, diagnostics);
    }
    for message in &error.errors {
        terminal::error(&message.message);
        if let Some(help) = &message.help {
            terminal::help(help);
        }
    }
    ExitCode::from(error.status as u8)
}

/// The same for a script, with diagnostics as `check --format json` has them.
pub fn json(error: &Error) -> Json {
    let diagnostics = error.diagnostics.iter().flat_map(|(sources, diagnostics)| {
        diagnostics.iter().map(|diagnostic| sources.locate(diagnostic))
    });
    let errors =
        error.errors.iter().map(|entry| json!({ "message": entry.message, "help": entry.help }));
    let diagnostics: Vec<_> = diagnostics.collect();
    let errors: Vec<_> = errors.collect();
    json!({ "status": "error", "diagnostics": diagnostics, "errors": errors })
}
