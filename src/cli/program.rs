//! Prints what is wrong with a program.

use std::io;

use super::terminal;
use crate::diagnostic::{Diagnostic, Sources, count};

/// Prints diagnostics to stderr.
pub fn show(sources: &Sources, diagnostics: &[Diagnostic]) {
    /// More than anyone reads; `check --format json` has them all.
    const MAX_SHOWN: usize = 100;
    let colour = terminal::has_colour(&io::stderr());
    for diagnostic in diagnostics.iter().take(MAX_SHOWN) {
        terminal::eprint(&(sources.render(diagnostic, colour) + "\n"));
    }
    if diagnostics.len() > MAX_SHOWN {
        terminal::note(&format!(
            "{} not shown",
            count(diagnostics.len() - MAX_SHOWN, "more problem")
        ));
    }
    let Some(first) = diagnostics.iter().find(|diagnostic| diagnostic.is_error()) else { return };
    let errors =
        count(diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count(), "error");
    terminal::eprint(&format!("{errors}; `cider doc {}` explains more\n", first.code.name()));
}
