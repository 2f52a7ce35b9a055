//! `cider check`: diagnostics, without calling a model.

use super::failure::{Failure, Status};
use super::program::{self, Disk};
use super::{Format, terminal};
use crate::diagnostic::{Diagnostic, Sources};

#[derive(clap::Args)]
pub struct Arguments {
    /// The `.cider` files to check
    #[arg(required = true)]
    files: Vec<String>,
    /// `json` prints one array of diagnostics on stdout
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let (mut located, mut has_errors) = (Vec::new(), false);
    for file in &arguments.files {
        let (sources, diagnostics) = diagnose(file);
        has_errors |= diagnostics.iter().any(Diagnostic::is_error);
        if arguments.format == Format::Json {
            located.extend(diagnostics.iter().map(|diagnostic| sources.locate(diagnostic)));
        } else if program::report(&sources, &diagnostics).is_ok() {
            terminal::print(&format!("{file}: ok\n"))?;
        }
    }
    if arguments.format == Format::Json {
        terminal::print_json(&located)?;
    }
    if has_errors { Err(Status::Wrong.into()) } else { Ok(()) }
}

fn diagnose(file: &str) -> (Sources, Vec<Diagnostic>) {
    let (program, diagnostics) = crate::check::load(file, &[], &Disk::default());
    (program.sources, diagnostics)
}
