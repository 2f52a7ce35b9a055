//! Writes `replies.jsonl`, and the journal of a run that is under way. They have the same lines.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Replies, journals};
use crate::data::{Note, NoteKey};
use crate::record::{CallKey, Reply, Trial};
use crate::run::Outcome;

pub const VERSION: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Line {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replies_version: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<CallKey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Arc<Reply>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<Note>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed: Option<(Trial, String)>,
    /// The replies of the failed trial's opening, if one was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrived: Option<Vec<CallKey>>,
    /// Only in a journal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<Trial>,
    /// The blocks that a run with `stop` took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped_after: Option<usize>,
    /// Closes the file, with the number of lines before it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<usize>,
}

/// What a log keeps of one trial.
pub struct Entries {
    pub trial: Trial,
    replies: Vec<(CallKey, Arc<Reply>)>,
    pub notes: Vec<(NoteKey, Note)>,
    /// An error that a replay would not come upon by itself.
    failure: Option<String>,
    has_opening: bool,
}

impl Entries {
    /// Comes after all else that is made of the outcome, since metrics grade too.
    pub fn of(outcome: Outcome) -> Self {
        let failure = outcome.result.err().filter(|failed| failed.is_transient);
        Self {
            trial: outcome.trial,
            has_opening: outcome.opening.is_some(),
            replies: outcome.opening.map_or(outcome.replies, |opening| opening.replies),
            notes: outcome.reader.take_notes(),
            failure: failure.map(|failed| failed.error),
        }
    }
}

/// Writes each reply and each reading once.
pub struct Log {
    file: BufWriter<File>,
    /// Half of each key, which is as unique as the whole.
    written: HashSet<[u8; 16]>,
    lines: usize,
}

impl Log {
    pub fn create(directory: &Path) -> io::Result<Self> {
        Self::at(&directory.join(Replies::FILE))
    }

    pub fn journal(directory: &Path) -> io::Result<Self> {
        let unused = journals(directory).find(|path| !path.exists());
        Self::at(&unused.ok_or(io::ErrorKind::AlreadyExists)?)
    }

    fn at(path: &Path) -> io::Result<Self> {
        let file = BufWriter::new(File::create(path)?);
        let mut log = Self { file, written: HashSet::new(), lines: 0 };
        log.write(&Line { replies_version: Some(VERSION), ..Line::default() })?;
        Ok(log)
    }

    pub fn add(&mut self, entries: &Entries) -> io::Result<()> {
        for (key, reply) in &entries.replies {
            if self.is_new(&key.0) {
                self.write(&Line {
                    key: Some(*key),
                    reply: Some(reply.clone()),
                    ..Line::default()
                })?;
            }
        }
        for (key, note) in &entries.notes {
            if self.is_new(key) {
                let (key, read) = (Some(CallKey(*key)), Some(note.clone()));
                self.write(&Line { key, read, ..Line::default() })?;
            }
        }
        let Some(error) = entries.failure.clone() else { return Ok(()) };
        let keys = entries.replies.iter().map(|(key, _)| *key);
        let arrived = entries.has_opening.then(|| keys.collect());
        self.write(&Line { failed: Some((entries.trial, error)), arrived, ..Line::default() })
    }

    /// Adds a trial to a journal. One that a real model answered can be read at once.
    pub fn add_finished(&mut self, entries: &Entries) -> io::Result<()> {
        self.add(entries)?;
        if entries.failure.is_none() {
            self.write(&Line { finished: Some(entries.trial), ..Line::default() })?;
        }
        if entries.replies.is_empty() { Ok(()) } else { self.file.flush() }
    }

    pub fn close(mut self, stopped_after: Option<usize>) -> io::Result<()> {
        if stopped_after.is_some() {
            self.write(&Line { stopped_after, ..Line::default() })?;
        }
        self.write(&Line { end: Some(self.lines), ..Line::default() })?;
        self.file.flush()
    }

    fn is_new(&mut self, key: &[u8; 32]) -> bool {
        self.written.insert(key.as_chunks().0[0])
    }

    fn write(&mut self, line: &Line) -> io::Result<()> {
        self.lines += 1;
        serde_json::to_writer(&mut self.file, line)?;
        self.file.write_all(b"\n")
    }
}
