//! A run's directory, held by the one process that writes to it.

use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::publish::{is_inside, publish, remove_files};
use super::{
    AGGREGATE, Checksum, Dataset, FIGURES, FITS, INDEX, Inputs, Journal, MANIFEST, METADATA,
    Manifest, OutputFolder, Overwrite, PREDICTIONS, RECORDS, RunMetadata, Setup, UNDER_WAY,
    finish_publishing, holds_a_run,
};
use crate::diagnostic::{Console, Error, cannot};

/// The list of changes that `regrade` adds to a run.
pub const REGRADED: &str = "regraded.csv";
/// A directory with one of these and no run belongs to something else.
const SIGNS_OF_RESULTS: [&str; 6] =
    [PREDICTIONS, AGGREGATE, METADATA, "report.html", "report.md", "report.pdf"];
/// An edit of one of these is damage, which running again mends.
const DATA_FILES: [&str; 8] =
    [MANIFEST, RECORDS, INDEX, FITS, FIGURES, PREDICTIONS, AGGREGATE, METADATA];
/// Every report has these. Which others it has is known only at the end.
const USUAL_TABLES: [&str; 2] = ["tables/results.csv", "tables/results.tex"];
const LOCK: &str = ".lock";
const LEDGER: &str = "ledger.jsonl";

pub struct RunDirectory {
    pub path: PathBuf,
    pub overwrite: Overwrite,
    _lock: File,
}

impl RunDirectory {
    /// Creates it if need be.
    pub fn lock(path: &Path, overwrite: &Overwrite) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(cannot("create", path))?;
        let lock = File::options().append(true).create(true).open(path.join(LOCK));
        let lock = lock.map_err(cannot("write to", path))?;
        // Some network file systems have no locks, which must not keep a run from them.
        if is_held_by_a_run(&lock) {
            let error = Error::wrong(format!("another run is writing to {}", path.display()));
            return Err(error.help("wait for it, or name another `--out`"));
        }
        finish_publishing(path)?;
        Ok(Self { path: path.into(), overwrite: overwrite.clone(), _lock: lock })
    }

    /// Whether a process holds it now. `None` on a file system that has no locks.
    pub fn is_locked(path: &Path) -> Option<bool> {
        let Ok(lock) = File::open(path.join(LOCK)) else { return Some(false) };
        match lock.try_lock_shared() {
            Ok(()) => Some(false),
            Err(TryLockError::WouldBlock) => Some(true),
            Err(TryLockError::Error(_)) => None,
        }
    }

    /// Locks a directory that holds no run, or only that of `manifest`.
    pub fn lock_for(
        path: &Path,
        manifest: &Manifest,
        overwrite: &Overwrite,
    ) -> Result<Self, Error> {
        let directory = Self::lock(path, overwrite)?;
        Self::check_free_for(path, manifest, overwrite)?;
        Ok(directory)
    }

    /// Fails if the run of `manifest` would replace another, finished or not, or a file of the user's.
    pub fn check_free_for(
        path: &Path,
        manifest: &Manifest,
        overwrite: &Overwrite,
    ) -> Result<(), Error> {
        if overwrite.force {
            return Ok(());
        }
        let holds_another_run =
            holds_a_run(path) && !Manifest::of_any_run(path)?.is_same_run(manifest);
        if holds_another_run || Self::holds_foreign_results(path) {
            return Err(Self::taken(path, "a different experiment"));
        }
        Self::check_files(path, overwrite)
    }

    /// Fails if a file of the user's is known to be in the way, so that no call is paid for first.
    pub fn check_files(path: &Path, overwrite: &Overwrite) -> Result<(), Error> {
        let outputs = Self::outputs(path, overwrite);
        let earlier = RunMetadata::read_or_empty(path).outputs;
        // If a run has lost its metadata, only the new files can show that the old ones are the same.
        if earlier.is_empty() && path.join(MANIFEST).exists() {
            return Ok(());
        }
        let usual = DATA_FILES.into_iter().chain(SIGNS_OF_RESULTS).chain(USUAL_TABLES);
        // An input that the earlier run merely stored is replaced by nothing but itself.
        let earlier =
            earlier.iter().map(String::as_str).filter(|name| !name.starts_with("inputs/"));
        for name in usual.chain(earlier) {
            outputs.check(name, None)?;
        }
        if !holds_a_run(path) && !is_a_ledger(&path.join(LEDGER)) {
            outputs.check(LEDGER, None)?;
        }
        Ok(())
    }

    /// The files of the run in `path`: those that its metadata lists, and those of a later `report`.
    pub fn outputs(path: &Path, overwrite: &Overwrite) -> OutputFolder {
        let mut outputs = OutputFolder::new(path, "report", overwrite);
        if !path.join(MANIFEST).exists() {
            return outputs;
        }
        let metadata = RunMetadata::read_or_empty(path);
        let written_at = metadata.written_at(path);
        for name in &metadata.outputs {
            let checksum = metadata.checksums.get(name).copied();
            if checksum.is_none() && is_of_the_report(name) {
                let modified = path.join(name).metadata().and_then(|file| file.modified()).ok();
                let is_untouched = modified.zip(written_at).is_some_and(|(file, run)| file <= run);
                outputs.claim_unchecked(name, !is_untouched);
            } else {
                outputs.claim(name, checksum);
            }
        }
        for name in DATA_FILES {
            outputs.claim(name, None);
        }
        if metadata.is_of_a_regrading() {
            outputs.claim(REGRADED, None);
        }
        outputs
    }

    /// Whether it has results or a report that no run claims.
    pub fn holds_foreign_results(path: &Path) -> bool {
        !holds_a_run(path) && SIGNS_OF_RESULTS.iter().any(|name| path.join(name).exists())
    }

    pub fn taken(path: &Path, occupant: &str) -> Error {
        Error::wrong(format!("{} holds the results or report of {occupant}", path.display())).help(
            "name another `--out`, or replace them with `--force`; the cache keeps what was paid for",
        )
    }

    /// Renames it to the first free name with a number. Gives the fresh directory, and that name.
    pub fn move_aside(self) -> Result<(Self, PathBuf), Error> {
        let mut number = 1;
        while self.path.with_added_extension(number.to_string()).exists() {
            number += 1;
        }
        let aside = self.path.with_added_extension(number.to_string());
        fs::rename(&self.path, &aside).map_err(cannot("move", &self.path))?;
        Ok((Self::lock(&self.path, &self.overwrite)?, aside))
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
    pub fn publish(&self, new_files: Vec<String>, console: &impl Console) -> Result<(), Error> {
        let outputs = Self::outputs(&self.path, &self.overwrite);
        for name in &new_files {
            outputs.check(name, Some(&self.under_way().join(name))).map_err(|error| {
                error
                    .help("move it away or add `--force`, and run again; nothing is paid for twice")
            })?;
        }
        let would_be_lost = |name: &str, checksum| {
            Checksum::of_file(&self.under_way().join(name)).ok() != Some(checksum)
        };
        outputs.copy_doubtful_files(would_be_lost, console)?;
        publish(&self.path, new_files, outputs.own_files())?;
        outputs.forget()
    }

    /// Removes a directory that was made for a run which then failed before any call.
    pub fn remove_unused(&self) {
        self.discard_unfinished();
        remove_files(&self.path, &[LEDGER.into(), LOCK.into()]);
        fs::remove_dir(&self.path).ok();
    }

    /// Removes the run under way, and the report on it unless that replaced a finished run's.
    pub fn discard_unfinished(&self) {
        if !self.path.join(MANIFEST).exists() {
            remove_files(&self.path, &Self::outputs(&self.path, &self.overwrite).own_files());
        }
        fs::remove_dir_all(self.under_way()).ok();
    }
}

/// Takes the lock if it can. A viewer holds it for an instant, to learn whether a run is alive.
fn is_held_by_a_run(lock: &File) -> bool {
    const TRIES: usize = 20;
    const PAUSE: Duration = Duration::from_millis(25);
    for _ in 0..TRIES {
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
            _ => return false,
        }
    }
    true
}

fn is_of_the_report(name: &str) -> bool {
    is_inside(name) && ["report.", "tables/", "plots/"].iter().any(|start| name.starts_with(start))
}

/// A run that stopped before it began leaves only its ledger, whose first field names it.
fn is_a_ledger(path: &Path) -> bool {
    const OPENING: &[u8] = br#"{"ledger_version""#;
    let mut opening = [0; OPENING.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut opening)).is_ok()
        && opening == OPENING
}
