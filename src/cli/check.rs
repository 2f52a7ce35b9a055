//! `cider check`: diagnostics, without calling a model.

use super::{Format, program, terminal};
use crate::diagnostic::{Diagnostic, Error, ExitStatus};
use crate::run::check::diagnose;

#[derive(clap::Args)]
pub struct CheckArguments {
    /// The `.cider` files to check
    #[arg(required = true)]
    files: Vec<String>,
    /// The output format; `json` prints one array of diagnostics on stdout
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: CheckArguments) -> Result<(), Error> {
    let mut located = Vec::new();
    let mut has_errors = false;
    for file in &arguments.files {
        let (program, diagnostics) = diagnose(file);
        let sources = &program.sources;
        let is_sound = !diagnostics.iter().any(Diagnostic::is_error);
        has_errors |= !is_sound;
        if arguments.format == Format::Json {
            located.extend(diagnostics.iter().map(|diagnostic| sources.locate(diagnostic)));
            continue;
        }
        program::show(sources, &diagnostics);
        if is_sound {
            terminal::print(&format!("{file}: ok\n"))?;
        }
    }
    if arguments.format == Format::Json {
        terminal::print_json(&located)?;
    }
    if has_errors { Err(ExitStatus::Wrong.into()) } else { Ok(()) }
}
