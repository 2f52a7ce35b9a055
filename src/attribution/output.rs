//! Writes a command's report into its `--out` folder.

use std::path::Path;

use crate::diagnostic::{Console, Error};
use crate::record::{OutputFolder, PREDICTIONS};
use crate::report::document::Document;

/// A run's own report would be lost under another.
pub fn refuse_run_directory(out: &Path) -> Result<(), Error> {
    if out.join(PREDICTIONS).exists() {
        return Err(Error::usage(format!("{} holds the results of a run", out.display()))
            .help("name another `--out`"));
    }
    Ok(())
}

/// Puts the report in place together with the command's other files, and removes its stale ones.
pub fn write_report(
    report: &Document,
    mut outputs: OutputFolder,
    console: &impl Console,
) -> Result<(), Error> {
    for (name, content) in report.files().map_err(|error| error.to_string())? {
        outputs.add(&name, content)?;
    }
    let page = outputs.path_of("report.html");
    outputs.finish_and_remove_stale()?;
    console.note(&format!("wrote {}", page.display()));
    Ok(())
}
