//! Loads a checked program from the disk, and prints what is wrong with it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use super::failure::{Failure, Status};
use super::terminal;
use crate::compile::{Override, Program};
use crate::diagnostic::{Diagnostic, Loader, Sources, count};

/// Reads each file once, so that every stage of a command sees the same bytes.
#[derive(Default)]
pub struct Disk {
    read: Mutex<HashMap<String, Arc<[u8]>>>,
}

impl Disk {
    /// Each file that was read, by the path that named it.
    pub fn files(self) -> HashMap<String, Arc<[u8]>> {
        self.read.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Loader for Disk {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = read.get(path) {
            return Ok(bytes.clone());
        }
        let cause = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => "there is no such file".to_owned(),
            kind => kind.to_string(),
        };
        // A device or a pipe might never end.
        if !fs::metadata(path).map_err(cause)?.is_file() {
            return Err("it is not a regular file".into());
        }
        let bytes: Arc<[u8]> = fs::read(path).map_err(cause)?.into();
        read.insert(path.into(), bytes.clone());
        Ok(bytes)
    }
}

/// The program in `path`, if it has no errors. Errors and warnings go to stderr.
pub fn load(path: &str, overrides: &[Override], loader: &dyn Loader) -> Result<Program, Failure> {
    let (program, diagnostics) = crate::check::load(path, overrides, loader);
    report(&program.sources, &diagnostics)?;
    Ok(program)
}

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
