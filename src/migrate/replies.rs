//! Reads `replies.jsonl` and the journals, which have the same lines.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::rules::StoredReading;
use crate::diagnostic::{Error, cannot};
use crate::models::CUT_SHORT;
use crate::record::{
    CallKey, EARLIER_REPLIES, Record, RecordedCall, RecordedEnding, RecordedFailure, Reply,
    SideCalls, Trial, damaged, too_new,
};

const VERSION: u32 = 2;

#[derive(Default)]
pub struct ReplyLog {
    pub replies: BTreeMap<CallKey, Arc<Reply>>,
    /// What the run's reader said, by the hash of what it was asked. Format 1 has none.
    pub readings: HashMap<CallKey, StoredReading>,
    /// The trials that a call failed.
    pub failures: HashMap<Trial, CallFailure>,
    /// The trials that a journal says were decided.
    pub journalled: HashSet<Trial>,
    pub stopped_after: Option<usize>,
}

pub struct CallFailure {
    pub error: String,
    /// The replies to its first questions that did arrive.
    pub arrived: Vec<CallKey>,
}

#[derive(Deserialize)]
struct LogLine {
    replies_version: Option<u32>,
    key: Option<CallKey>,
    reply: Option<Arc<Reply>>,
    read: Option<StoredReading>,
    failed: Option<(Trial, String)>,
    arrived: Option<Vec<CallKey>>,
    finished: Option<Trial>,
    stopped_after: Option<usize>,
    /// Closes the file, with the number of lines before it.
    end: Option<usize>,
}

impl ReplyLog {
    pub fn add_finished_run(&mut self, directory: &Path) -> Result<(), Error> {
        let path = directory.join(EARLIER_REPLIES);
        let is_whole = self.add_file(&path)?;
        if is_whole { Ok(()) } else { Err(damaged(&path, "it is cut short, or lines are missing")) }
    }

    /// A journal may end anywhere, even within a line.
    pub fn add_journals(&mut self, folder: &Path) -> Result<(), Error> {
        let paths = (1..).map(|attempt| folder.join(format!("journal-{attempt}.jsonl")));
        for path in paths.take_while(|path| path.exists()) {
            self.add_file(&path)?;
        }
        Ok(())
    }

    /// Gives whether the file is whole.
    fn add_file(&mut self, path: &Path) -> Result<bool, Error> {
        let mut reader = BufReader::new(File::open(path).map_err(cannot("read", path))?);
        let mut bytes = Vec::new();
        let mut lines_before = 0;
        let mut version = None;
        let mut is_closed = false;
        while reader.read_until(b'\n', &mut bytes).map_err(cannot("read", path))? > 0 {
            if !bytes.ends_with(b"\n") {
                return Ok(false);
            }
            let unreadable =
                |error| damaged(path, format!("in line {}, {error}", lines_before + 1));
            let line: LogLine = serde_json::from_slice(&bytes).map_err(unreadable)?;
            if let Some(found) = line.replies_version.filter(|found| *found > VERSION) {
                return Err(too_new("record of replies", path, found, VERSION));
            }
            version = version.or(line.replies_version);
            is_closed = line.end == Some(lines_before);
            self.add_line(line);
            lines_before += 1;
            bytes.clear();
        }
        // Version 1 has no closing line.
        Ok(is_closed || version == Some(1))
    }

    fn add_line(&mut self, line: LogLine) {
        if let Some((key, reply)) = line.key.zip(line.reply) {
            self.replies.insert(key, reply);
        }
        if let Some((key, reading)) = line.key.zip(line.read) {
            self.readings.entry(key).or_insert(reading);
        }
        if let Some((trial, error)) = line.failed {
            self.failures
                .insert(trial, CallFailure { error, arrived: line.arrived.unwrap_or_default() });
        }
        if let Some(trial) = line.finished {
            self.failures.remove(&trial);
            self.journalled.insert(trial);
        }
        self.stopped_after = line.stopped_after.or(self.stopped_after);
    }

    /// The record of a trial that a call failed. Neither format kept its messages or its cost.
    pub fn failed_record(
        &self,
        trial: Trial,
        failure: &CallFailure,
        agents: &[Arc<str>],
    ) -> Record {
        let call_of = |key: &CallKey| {
            Some(RecordedCall {
                key: *key,
                reply: self.replies.get(key)?.clone(),
                is_program: false,
                usd: None,
            })
        };
        let calls: Vec<_> = failure.arrived.iter().filter_map(call_of).collect();
        let mut side_calls = Vec::new();
        if !calls.is_empty() {
            side_calls.push(SideCalls { purpose: CUT_SHORT.into(), messages: Vec::new(), calls });
        }
        Record {
            rewrites: Vec::new(),
            idle_exposures: Vec::new(),
            trial,
            agents: agents.to_vec(),
            messages: Vec::new(),
            ending: RecordedEnding::Failed(RecordedFailure {
                error: failure.error.clone(),
                is_transient: true,
            }),
            cost: None,
            cost_is_estimated: false,
            metrics: Vec::new(),
            scans: Default::default(),
            side_calls,
        }
    }
}
