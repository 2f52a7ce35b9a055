//! A run's directory, held by one process. Files are made aside and moved in when all are done.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::scratch::uninterrupted;
use super::{Inputs, MANIFEST, METADATA, Manifest, Metadata};
use crate::diagnostic::{Error, cannot};
use crate::models::store::Ledger;
use crate::report::sections::AGGREGATE;
use crate::run::stored::{PREDICTIONS, UNDER_WAY};
use crate::run::{Console, Runner, Staged, Staging};

const RESULTS: [&str; 6] =
    [PREDICTIONS, AGGREGATE, METADATA, "report.html", "report.md", "report.pdf"];
/// In the folder of a run under way: the files of a report on it, a name on each line.
pub const PARTIAL_REPORT: &str = "report-files.txt";
const MAX_CHANGES_NAMED: usize = 6;

/// What to do if the directory holds another experiment's results.
#[derive(Clone, Copy, PartialEq)]
pub enum Occupied {
    Refuse,
    MoveAside,
}

pub struct Directory {
    pub path: PathBuf,
    /// What became of another experiment that it held.
    pub displaced: Option<String>,
    _lock: File,
}

impl Directory {
    /// `changes` says how the run differs from another that the directory may hold.
    pub fn claim(
        path: &Path,
        manifest: &Manifest,
        occupied: Occupied,
        changes: &[String],
    ) -> Result<Self, Error> {
        let directory = Self::lock(path)?;
        let other = format!("a different experiment{}", listed(changes));
        let begun = Manifest::read(&path.join(UNDER_WAY)).ok();
        let is_resumed = begun.as_ref().is_some_and(|begun| begun.is_same_run(manifest));
        let has_other_begun = begun.is_some() && !is_resumed;
        let is_paid_for = has_other_begun && Ledger::has_entries(path);
        if !is_free(path, manifest)? || is_paid_for && occupied == Occupied::MoveAside {
            if occupied == Occupied::Refuse {
                return Err(taken(path, &other));
            }
            let mut names = (1..).map(|number| path.with_added_extension(number.to_string()));
            let aside = names.find(|name| !name.exists()).ok_or_else(|| taken(path, &other))?;
            fs::rename(path, &aside).map_err(cannot("move", path))?;
            let moved =
                format!("{} held {other}, which is now in {}", path.display(), aside.display());
            return Ok(Self { displaced: Some(moved), ..Self::lock(path)? });
        }
        if !is_resumed {
            directory.remove_unfinished(&Metadata::outputs(path));
        }
        let path = path.display();
        let budget = if is_paid_for { ", and the budget counts their cost" } else { "" };
        let dropped = format!(
            "{path} held an unfinished run of {other}; the cache keeps its replies{budget}"
        );
        Ok(Self { displaced: has_other_begun.then_some(dropped), ..directory })
    }

    /// Fails if `path` holds the results of another run than that of `manifest`.
    pub fn check(path: &Path, manifest: &Manifest) -> Result<(), Error> {
        if is_free(path, manifest)? { Ok(()) } else { Err(taken(path, "a different experiment")) }
    }

    fn lock(path: &Path) -> Result<Self, Error> {
        fs::create_dir_all(path).map_err(cannot("create", path))?;
        let lock = File::create(path.join(".lock")).map_err(cannot("write to", path))?;
        // Some network file systems have no locks, which must not keep a run from them.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let failure = Error::wrong(format!("another run is writing to {}", path.display()));
            return Err(failure.help("wait for it, or name another `--out`"));
        }
        Ok(Self { path: path.into(), displaced: None, _lock: lock })
    }

    /// Runs a study, and makes its files aside. Others can read it meanwhile.
    pub fn stage(
        &self,
        runner: &Arc<Runner>,
        inputs: &Inputs,
        metadata: &Metadata,
        console: &impl Console,
    ) -> Result<Staged, Error> {
        let folder = &self.path.join(UNDER_WAY);
        // The manifest is moved in before any result, so that results never stand there unclaimed.
        let mut files = inputs.write(&runner.study, folder)?;
        let mut staged =
            Staging { folder, keeps_journal: true, caveat: None }.run(runner, console)?;
        files.append(&mut staged.files);
        let json = metadata.json(runner, &inputs.manifest, staged.failed, &files);
        fs::write(folder.join(METADATA), format!("{json:#}\n"))
            .map_err(cannot("write to", folder))?;
        files.push(METADATA.into());
        Ok(Staged { files, ..staged })
    }

    /// Moves staged files in, and removes those that the earlier run wrote and this one did not.
    pub fn publish(&self, files: &[String]) -> Result<(), Error> {
        let earlier = Metadata::outputs(&self.path);
        // One step, because the move replaces the only list of the earlier files.
        uninterrupted(|| {
            move_files(files, &self.path.join(UNDER_WAY), &self.path)?;
            self.remove(earlier.iter().map(String::as_str), files);
            self.remove_unfinished(files);
            Ok(())
        })
    }

    /// Removes the folder of a run under way, and all of a report on it but `kept`.
    pub fn remove_unfinished(&self, kept: &[String]) {
        let folder = self.path.join(UNDER_WAY);
        if let Ok(report) = fs::read_to_string(folder.join(PARTIAL_REPORT)) {
            self.remove(report.lines(), kept);
        }
        fs::remove_dir_all(folder).ok();
    }

    fn remove<'a>(&self, names: impl Iterator<Item = &'a str>, kept: &[String]) {
        let is_inside = |name: &str| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        let kept: HashSet<_> = kept.iter().map(String::as_str).collect();
        for stale in names.filter(|name| is_inside(name) && !kept.contains(name)) {
            fs::remove_file(self.path.join(stale)).ok();
        }
    }
}

/// Moves these files from one folder to another, in order. If something is in the way of one, none
/// is moved.
pub fn move_files(files: &[String], from: &Path, to: &Path) -> Result<(), Error> {
    for target in files.iter().map(|name| to.join(name)) {
        fs::create_dir_all(target.parent().unwrap_or(to)).map_err(cannot("write", &target))?;
        if target.is_dir() {
            return Err(cannot("write", &target)(io::ErrorKind::IsADirectory.into()));
        }
    }
    files.iter().try_for_each(|name| {
        let target = to.join(name);
        fs::rename(from.join(name), &target).map_err(cannot("write", &target))
    })
}

fn is_free(path: &Path, manifest: &Manifest) -> Result<bool, Error> {
    if path.join(MANIFEST).exists() {
        return Ok(Manifest::read(path)?.is_same_run(manifest));
    }
    let has_only_a_partial_report = path.join(UNDER_WAY).join(PARTIAL_REPORT).exists();
    Ok(has_only_a_partial_report || !RESULTS.iter().any(|name| path.join(name).exists()))
}

fn taken(path: &Path, other: &str) -> Error {
    Error::wrong(format!("{} holds the results or report of {other}", path.display()))
        .help("name another `--out`, or move that one away; the cache keeps what was paid for")
}

fn listed(changes: &[String]) -> String {
    match changes.split_at(changes.len().min(MAX_CHANGES_NAMED)) {
        ([], _) => String::new(),
        (named, []) => format!(" ({})", named.join("; ")),
        (named, rest) => format!(" ({}; and {} more)", named.join("; "), rest.len()),
    }
}
