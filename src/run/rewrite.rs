//! Writes a run's report again, by replaying it. The run may still be under way.

use std::path::Path;

use super::difference::first_difference;
use super::stored::{PREDICTIONS, Stored, UNDER_WAY};
use super::{Console, Ended, Staging};
use crate::diagnostic::Error;
use crate::record::scratch::{Scratch, uninterrupted};
use crate::record::{PARTIAL_REPORT, files, move_files};
use crate::report::sections::AGGREGATE;

pub fn rewrite_report(directory: &Path, console: &impl Console) -> Result<Ended, Error> {
    let replay = Stored::open(directory)?.replay()?;
    let scratch = Scratch::folder_in(directory)?;
    let (folder, caveat) = (scratch.path(), replay.caveat());
    let mut staged =
        Staging { folder, keeps_journal: false, caveat }.run(&replay.runner, console)?;
    let stored = directory.join(PREDICTIONS);
    if replay.is_partial {
        let list = directory.join(UNDER_WAY).join(PARTIAL_REPORT);
        staged.report_files.retain(|name| name != AGGREGATE);
        // The run's own end removes that folder, and its report must stand.
        if !directory.join(UNDER_WAY).exists() {
            return rewrite_report(directory, console);
        }
        files::write(&list, staged.report_files.join("\n"))?;
    } else if let Some(difference) = first_difference(&stored, &folder.join(PREDICTIONS))? {
        let message = format!("{} is not what its run gives: {difference}", stored.display());
        return Err(Error::wrong(message).help("run the experiment again to restore it"));
    }
    uninterrupted(|| move_files(&staged.report_files, folder, directory))?;
    let (runner, manifest) = (replay.runner, replay.inputs.manifest);
    Ok(Ended { runner, manifest, staged, directory: directory.into() })
}
