//! A run's directory, held by the one process that writes to it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use super::publish::{publish, remove_files};
use super::{
    AGGREGATE, Dataset, Inputs, Journal, MANIFEST, METADATA, Manifest, PREDICTIONS, RunMetadata,
    Setup, UNDER_WAY, finish_publishing,
};
use crate::diagnostic::{Error, cannot};

/// In the folder of a run under way: the files of a report on it, a name on each line.
pub const PARTIAL_REPORT: &str = "report-files.txt";
/// A directory with one of these and no manifest belongs to something else.
const SIGNS_OF_RESULTS: [&str; 6] =
    [PREDICTIONS, AGGREGATE, METADATA, "report.html", "report.md", "report.pdf"];

pub struct RunDirectory {
    pub path: PathBuf,
    _lock: File,
}

impl RunDirectory {
    /// Creates it if need be.
    pub fn lock(path: &Path) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(cannot("create", path))?;
        let lock = File::create(path.join(".lock")).map_err(cannot("write to", path))?;
        // Some network file systems have no locks, which must not keep a run from them.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let error = Error::wrong(format!("another run is writing to {}", path.display()));
            return Err(error.help("wait for it, or name another `--out`"));
        }
        finish_publishing(path)?;
        Ok(Self { path: path.into(), _lock: lock })
    }

    /// Locks a directory that holds no finished run, or only that of `manifest`.
    pub fn lock_for(path: &Path, manifest: &Manifest) -> Result<Self, Error> {
        let directory = Self::lock(path)?;
        Self::check_free_for(path, manifest)?;
        Ok(directory)
    }

    pub fn check_free_for(path: &Path, manifest: &Manifest) -> Result<(), Error> {
        let holds_another_run =
            path.join(MANIFEST).exists() && !Manifest::read(path)?.is_same_run(manifest);
        if holds_another_run || Self::holds_foreign_results(path) {
            return Err(Self::taken(path, "a different experiment"));
        }
        Ok(())
    }

    /// Whether it has results or a report that no run claims.
    pub fn holds_foreign_results(path: &Path) -> bool {
        let is_claimed =
            path.join(MANIFEST).exists() || path.join(UNDER_WAY).join(PARTIAL_REPORT).exists();
        !is_claimed && SIGNS_OF_RESULTS.iter().any(|name| path.join(name).exists())
    }

    pub fn taken(path: &Path, occupant: &str) -> Error {
        Error::wrong(format!("{} holds the results or report of {occupant}", path.display()))
            .help("name another `--out`, or move that one away; the cache keeps what was paid for")
    }

    /// Renames it to the first free name with a number. Gives the fresh directory, and that name.
    pub fn move_aside(self) -> Result<(Self, PathBuf), Error> {
        let mut number = 1;
        while self.path.with_added_extension(number.to_string()).exists() {
            number += 1;
        }
        let aside = self.path.with_added_extension(number.to_string());
        fs::rename(&self.path, &aside).map_err(cannot("move", &self.path))?;
        Ok((Self::lock(&self.path)?, aside))
    }

    /// Where the new run's files are made.
    pub fn under_way(&self) -> PathBuf {
        self.path.join(UNDER_WAY)
    }

    /// Writes a run's inputs, after which others can read its results as they end.
    pub fn begin(
        &self,
        inputs: &Inputs,
        setup: &Setup,
        datasets: &[Dataset],
    ) -> Result<Manifest, Error> {
        let folder = self.under_way();
        let earlier = Manifest::read(&folder).ok();
        let manifest = inputs.write(setup, datasets, &folder)?;
        // A reader takes every journal to be of this manifest's rules and metrics.
        if earlier.is_none_or(|earlier| {
            !earlier.is_same_run(&manifest) || earlier.setup != manifest.setup
        }) {
            Journal::hide_earlier_attempts(&folder);
        }
        manifest.write(&folder)?;
        Ok(manifest)
    }

    /// Replaces the earlier run's files by these, which lie in the folder of the run under way.
    pub fn publish(&self, new_files: Vec<String>) -> Result<(), Error> {
        let mut old_files = RunMetadata::read_or_empty(&self.path).outputs;
        old_files.extend(self.partial_report_files());
        publish(&self.path, new_files, old_files)
    }

    /// Removes the run under way, and the report on it unless that replaced a finished run's.
    pub fn discard_unfinished(&self) {
        let finished = RunMetadata::read_or_empty(&self.path).outputs;
        let report = self.partial_report_files();
        remove_files(&self.path, report.iter().filter(|name| !finished.contains(name)));
        fs::remove_dir_all(self.under_way()).ok();
    }

    fn partial_report_files(&self) -> Vec<String> {
        let list = fs::read_to_string(self.under_way().join(PARTIAL_REPORT)).unwrap_or_default();
        list.lines().map(String::from).collect()
    }
}
