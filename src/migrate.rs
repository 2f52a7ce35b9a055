//! Opens runs of formats 1 and 2 as records. It writes nothing into their directories.
//!
//! Every value that they stored comes over by reading alone. They hold no prompts, score terms or
//! values of metrics, so the stored source is evaluated to rebuild those, with each message and
//! decision forced to be the stored one. What the run itself does not confirm is "not recorded".

mod bill;
mod conversion;
mod figures;
mod predictions;
mod rebuild;
#[cfg(test)]
mod released_tests;
mod replies;
mod rules;
mod setup;
mod source;
mod tables;
#[cfg(test)]
mod tests;

use std::path::Path;

use crate::diagnostic::Error;
use crate::record::{FORMAT_VERSION, Manifest, StoredRun};
use conversion::convert;

/// The run in a directory, finished or not, whatever its format.
pub fn open_run(directory: &Path) -> Result<StoredRun, Error> {
    let manifest = Manifest::of_any_run(directory)?;
    if manifest.format_version < FORMAT_VERSION {
        convert(directory)
    } else {
        StoredRun::open(directory)
    }
}
