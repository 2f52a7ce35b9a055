//! Finds the results in which something was said, a little at a time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use regex::{Regex, RegexBuilder};

use crate::data::{TaskRow, plain_text};
use crate::diagnostic::Error;
use crate::record::{Record, RecordedMessage, Setup, StoredRun, Trial};

const MAX_CHARS: usize = 500;
/// How long one request may search before it answers with what there is.
const TIME_SLICE: Duration = Duration::from_millis(500);
/// The clock is looked at after so many results.
const RESULTS_AT_ONCE: usize = 256;

/// How far the last search has come.
#[derive(Default)]
pub struct TextSearch {
    text: String,
    searched: HashMap<Trial, bool>,
}

impl TextSearch {
    /// `None` if the search has not come to it.
    pub fn has_text(&self, trial: Trial) -> Option<bool> {
        self.searched.get(&trial).copied()
    }

    pub fn forget(&mut self, trial: Trial) {
        self.searched.remove(&trial);
    }

    /// Starts afresh if the text is a new one. Letter case does not count.
    pub fn go_on(&mut self, text: &str, run: &StoredRun) -> Result<(), Error> {
        if text.chars().count() > MAX_CHARS {
            return Err(format!("a search may have at most {MAX_CHARS} characters").into());
        }
        let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
        let pattern = pattern.map_err(|error| format!("cannot search for this: {error}"))?;
        if self.text != text {
            *self = Self { text: text.into(), searched: HashMap::new() };
        }
        let deadline = Instant::now() + TIME_SLICE;
        let trials = run.outlines().map(|outline| outline.trial);
        let unsearched: Vec<_> =
            trials.filter(|trial| !self.searched.contains_key(trial)).collect();
        for some in unsearched.chunks(RESULTS_AT_ONCE) {
            let search = |record: Record| (record.trial, is_found(&pattern, &run.setup, &record));
            run.read_records(some.iter().copied(), search, |(trial, has_text)| {
                self.searched.insert(trial, has_text);
                Ok(())
            })?;
            if Instant::now() >= deadline {
                break;
            }
        }
        Ok(())
    }
}

fn is_found(pattern: &Regex, setup: &Setup, record: &Record) -> bool {
    let (_, _, TaskRow { task, gold }) = setup.locate(record.trial);
    let mut of_task = [&task.id, &task.question].into_iter().chain(task.kind.choices());
    let mut said = record.messages.iter().flat_map(RecordedMessage::texts);
    of_task.any(|text| pattern.is_match(text))
        || said.any(|text| pattern.is_match(text))
        || gold.metadata.values().any(|value| pattern.is_match(&plain_text(value)))
}
