//! Writes a command's report into its `--out` folder.

use std::path::Path;

use crate::diagnostic::{Console, Error};
use crate::record::{PREDICTIONS, files};
use crate::report::document::Document;

/// A run's own report would be lost under another.
pub fn refuse_run_directory(out: &Path) -> Result<(), Error> {
    if out.join(PREDICTIONS).exists() {
        return Err(Error::usage(format!("{} holds the results of a run", out.display()))
            .help("name another `--out`"));
    }
    Ok(())
}

/// Gives the names of its files.
pub fn write_report(
    report: &Document,
    out: &Path,
    console: &impl Console,
) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for (name, content) in report.files().map_err(|error| error.to_string())? {
        files::write(&out.join(&name), content)?;
        names.push(name);
    }
    console.note(&format!("wrote {}", out.join("report.html").display()));
    Ok(names)
}
