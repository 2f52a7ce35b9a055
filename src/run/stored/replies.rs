//! What earlier runs were told and what they made of it: each reply of a real model, each reading
//! and grade, and the trials that a call failed.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::journals;
use super::log::{Line, VERSION};
use crate::data::{Note, NoteKey, Readings};
use crate::models::broker::CallError;
use crate::models::store::StoreError;
use crate::record::{CallKey, Reply, Trial};

const WHAT: &str = "record of replies";
const UNFINISHED: &str = "the run has not finished this task yet";

/// Of the replies, only their places are held in memory.
#[derive(Default)]
pub struct Replies {
    files: Vec<PathBuf>,
    places: HashMap<CallKey, Place>,
    failures: HashMap<Trial, StoredFailure>,
    /// `None` if the run came to its end.
    finished: Option<HashSet<Trial>>,
    is_resumed: bool,
    pub readings: Readings,
    /// The blocks that a run with `stop` took.
    pub stopped_after: Option<usize>,
    /// Whether release 1 began the run, which then goes on as that release would have.
    pub is_of_release_1: bool,
    /// Whether a reply that is nowhere to be had fails only its trial.
    pub allows_missing: bool,
    /// Calls that have failed for good in a batch of this process.
    pub refusals: HashMap<CallKey, CallError>,
}

struct Place {
    file: usize,
    offset: u64,
}

struct StoredFailure {
    error: String,
    arrived: Option<Vec<CallKey>>,
}

impl Replies {
    pub const FILE: &str = "replies.jsonl";

    /// Adds what the finished run in `directory` stored.
    pub(super) fn add(&mut self, directory: &Path) -> Result<(), StoreError> {
        let path = directory.join(Self::FILE);
        match self.add_file(&path)? {
            true => Ok(()),
            false => Err(damaged(&path, "it is cut short, or lines are missing")),
        }
    }

    /// From here on, a trial is finished only if a journal says so.
    pub(super) fn expect_journals(&mut self) {
        self.finished = Some(HashSet::new());
    }

    /// A journal may end anywhere, even within a line.
    pub(super) fn add_journals(&mut self, folder: &Path) -> Result<(), StoreError> {
        let mut written = journals(folder).take_while(|path| path.exists());
        written.try_for_each(|path| self.add_file(&path).map(drop))
    }

    /// Gives whether the file is whole.
    fn add_file(&mut self, path: &Path) -> Result<bool, StoreError> {
        let mut reader = BufReader::new(File::open(path).map_err(unusable(path))?);
        let (file, mut offset, mut bytes) = (self.files.len(), 0, Vec::new());
        self.files.push(path.into());
        let (mut lines, mut version, mut is_closed) = (0, None, false);
        while reader.read_until(b'\n', &mut bytes).map_err(unusable(path))? > 0 {
            if !bytes.ends_with(b"\n") {
                return Ok(false);
            }
            lines += 1;
            let line: Line = serde_json::from_slice(&bytes)
                .map_err(|error| damaged(path, &format!("in line {lines}, {error}")))?;
            if let Some(found) = line.replies_version.filter(|found| *found > VERSION) {
                let path = path.into();
                return Err(StoreError::Newer { what: WHAT, path, found, known: VERSION });
            }
            version = version.or(line.replies_version);
            is_closed = line.end == Some(lines - 1);
            self.add_line(line, Place { file, offset });
            offset += bytes.len() as u64;
            bytes.clear();
        }
        // Version 1 has no closing line.
        Ok(is_closed || version == Some(1))
    }

    fn add_line(&mut self, line: Line, place: Place) {
        match (line.key, line.read) {
            (Some(key), Some(note)) => self.adopt([(key.0, note)]),
            (Some(key), None) => drop(self.places.insert(key, place)),
            (None, _) => {}
        }
        if let Some((trial, error)) = line.failed {
            self.failures.insert(trial, StoredFailure { error, arrived: line.arrived });
        }
        self.stopped_after = line.stopped_after.or(self.stopped_after);
        if let Some(trial) = line.finished {
            self.failures.remove(&trial);
            self.finished.iter_mut().for_each(|finished| _ = finished.insert(trial));
        }
    }

    /// Takes these readings, wherever it has none of its own.
    pub fn adopt(&mut self, notes: impl IntoIterator<Item = (NoteKey, Note)>) {
        let stored = Arc::make_mut(self.readings.stored.get_or_insert_default());
        notes.into_iter().for_each(|(key, note)| _ = stored.entry(key).or_insert(note));
    }

    /// For a run that makes calls, and so tries its failed trials again.
    pub fn resume(&mut self) {
        self.failures.clear();
        self.stopped_after = None;
        self.finished = None;
        self.expect_gaps();
    }

    /// From here on, a reply that is not here is no sign of damage.
    pub fn expect_gaps(&mut self) {
        self.is_resumed = true;
    }

    /// Whether these should be all the replies that the study needs.
    pub fn is_replay(&self) -> bool {
        !self.files.is_empty() && !self.is_resumed
    }

    pub fn failures(&self) -> usize {
        self.failures.len()
    }

    /// Whether the trial has ended, well or badly.
    pub fn has_ended(&self, trial: Trial) -> bool {
        self.failure(trial) != Some(UNFINISHED)
    }

    pub fn failure(&self, trial: Trial) -> Option<&str> {
        let is_unfinished = self.finished.as_ref().is_some_and(|all| !all.contains(&trial));
        let failed = self.failures.get(&trial).map(|failure| &*failure.error);
        failed.or(is_unfinished.then_some(UNFINISHED))
    }

    pub fn arrived(&self, trial: Trial) -> Option<&[CallKey]> {
        self.failures.get(&trial)?.arrived.as_deref()
    }

    pub fn get(&self, key: &CallKey) -> Result<Option<Reply>, StoreError> {
        let Some(Place { file, offset }) = self.places.get(key) else { return Ok(None) };
        // Opened anew each time, since a merge may have more shards than a process has handles.
        let (path, mut bytes) = (&self.files[*file], Vec::new());
        let mut reader = BufReader::new(File::open(path).map_err(unusable(path))?);
        reader.seek(SeekFrom::Start(*offset)).map_err(unusable(path))?;
        reader.read_until(b'\n', &mut bytes).map_err(unusable(path))?;
        match serde_json::from_slice::<Line>(&bytes) {
            Ok(line) if line.key == Some(*key) => Ok(line.reply.map(Arc::unwrap_or_clone)),
            _ => Err(damaged(path, "it changed while it was being read")),
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &CallKey> {
        self.places.keys()
    }
}

fn damaged(path: &Path, reason: &str) -> StoreError {
    StoreError::Damaged { what: WHAT, path: path.into(), reason: reason.into() }
}

fn unusable(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    |error| StoreError::Unusable { what: WHAT, path: path.into(), reason: error.to_string() }
}
