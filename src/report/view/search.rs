//! Finds the results in which something was said, a little at a time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use regex::{Regex, RegexBuilder};
use serde_json::json;

use crate::data::{TaskRow, plain_text};
use crate::diagnostic::Error;
use crate::record::{Record, RecordedMessage, StoredRun, Trial};

const MAX_CHARS: usize = 500;
/// How long one request may search before it answers with what there is.
const TIME_SLICE: Duration = Duration::from_millis(500);
/// The clock is looked at after so many results.
const RESULTS_AT_ONCE: usize = 1024;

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
        let pattern = pattern_for(text)?;
        let pattern_in_json = pattern_for(&as_in_json(text))?;
        if self.text != text {
            *self = Self { text: text.into(), searched: HashMap::new() };
        }
        let deadline = Instant::now() + TIME_SLICE;
        let trials = run.outlines().map(|outline| outline.trial);
        let unsearched: Vec<_> =
            trials.filter(|trial| !self.searched.contains_key(trial)).collect();
        for some in unsearched.chunks(RESULTS_AT_ONCE) {
            let (mut found, others): (Vec<Trial>, Vec<Trial>) =
                some.iter().partition(|trial| is_in_task(&pattern, run.setup.locate(**trial).2));
            run.read_records_if(
                others,
                |json| pattern_in_json.is_match(json),
                |record| (record.trial, is_said(&pattern, &record)),
                |(trial, has_text)| {
                    if has_text {
                        found.push(trial);
                    }
                    Ok(())
                },
            )?;
            self.searched.extend(some.iter().map(|trial| (*trial, false)));
            self.searched.extend(found.into_iter().map(|trial| (trial, true)));
            if Instant::now() >= deadline {
                break;
            }
        }
        Ok(())
    }
}

fn pattern_for(text: &str) -> Result<Regex, String> {
    let pattern = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
    pattern.map_err(|error| format!("cannot search for this: {error}"))
}

/// The text as a record's JSON spells it, without the quotes around it.
fn as_in_json(text: &str) -> String {
    let quoted = json!(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn is_in_task(pattern: &Regex, TaskRow { task, gold }: &TaskRow) -> bool {
    let mut texts = [&task.id, &task.question].into_iter().chain(task.kind.choices());
    texts.any(|text| pattern.is_match(text))
        || gold.metadata.values().any(|value| pattern.is_match(&plain_text(value)))
}

fn is_said(pattern: &Regex, record: &Record) -> bool {
    record.transcript().iter().flat_map(RecordedMessage::texts).any(|text| pattern.is_match(text))
}
