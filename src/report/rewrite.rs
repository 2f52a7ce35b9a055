//! Writes a stored run's report again, from its figures and records. The run may still be under way.

use std::fs;
use std::path::Path;

use super::sections::{Report, ReportInput, TranscriptSample};
use crate::diagnostic::{Console, Error, cannot};
use crate::record::scratch::create_folder;
use crate::record::{
    AGGREGATE, Checksum, Figures, Overwrite, RunDirectory, StoredRun, is_under_way,
};

/// For a partial run, `figures` are what can be said of it so far.
pub fn rewrite_report(
    run: &StoredRun,
    figures: &Figures,
    overwrite: &Overwrite,
    console: &impl Console,
) -> Result<Report, Error> {
    let directory = &run.directory;
    let input = ReportInput::of(run, figures);
    let mut report = input.report(&TranscriptSample::of(run)?)?;
    // An earlier format has its figures nowhere else, so there that file is not written to.
    if !input.is_partial && run.migrated.is_none() {
        report.files.push((AGGREGATE.into(), input.aggregate_csv().into()));
    }
    let mut outputs = RunDirectory::outputs(directory, overwrite);
    for (name, content) in &report.files {
        outputs.add(name, content)?;
    }
    if input.is_partial && !is_under_way(directory) {
        return Err(Error::wrong("the run came to its end meanwhile, and wrote its own report"));
    }
    let would_be_lost = |name: &str, checksum| {
        report.files.iter().any(|(new, content)| new == name && Checksum::of(content) != checksum)
    };
    outputs.copy_doubtful_files(would_be_lost, console)?;
    outputs.finish()?;
    Ok(report)
}

impl Report {
    /// Into a folder of the program's own. Gives the files' names.
    pub fn write_to(&self, folder: &Path) -> Result<Vec<String>, Error> {
        for (name, content) in &self.files {
            let path = folder.join(name);
            create_folder(path.parent().unwrap_or(folder)).map_err(cannot("write to", folder))?;
            fs::write(&path, content).map_err(cannot("write to", folder))?;
        }
        Ok(self.file_names())
    }

    pub fn file_names(&self) -> Vec<String> {
        self.files.iter().map(|(name, _)| name.clone()).collect()
    }
}
