//! Finds the results in which something was said, a little at a time.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::time::Instant;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::listing::SLICE;
use super::snapshot::Snapshot;
use crate::data::TaskRow;
use crate::diagnostic::{Error, cannot};
use crate::language::plan::Cell;
use crate::record::Trial;
use crate::report::sections::Transcript;
use crate::run::stored::PREDICTIONS;

const MAX_CHARS: usize = 500;

/// Text to be found, in either case.
pub struct Needle {
    text: String,
    plain: Regex,
    /// As JSON spells it, so that most records need no parsing.
    in_json: Regex,
}

impl Needle {
    pub fn new(text: &str) -> Result<Self, Error> {
        if text.chars().count() > MAX_CHARS {
            return Err(format!("a search may have at most {MAX_CHARS} characters").into());
        }
        let literal = |text: &str| {
            let built = RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build();
            built.map_err(|error| format!("cannot search for this: {error}"))
        };
        let quoted = serde_json::json!(text).to_string();
        let in_json = literal(&quoted[1..quoted.len() - 1])?;
        Ok(Self { text: text.into(), plain: literal(text)?, in_json })
    }

    fn is_in(&self, text: &str) -> bool {
        self.plain.is_match(text.as_bytes())
    }

    fn is_in_task(&self, TaskRow { task, gold }: &TaskRow) -> bool {
        let mut texts = [&task.id, &task.question].into_iter().chain(task.kind.choices());
        texts.any(|text| self.is_in(text))
            || gold.metadata.values().any(|value| self.is_in(&Cell::param_text(value)))
    }

    fn is_in_record(&self, line: &[u8]) -> serde_json::Result<bool> {
        if !self.in_json.is_match(line) {
            return Ok(false);
        }
        Ok(serde_json::from_slice::<Record>(line)?.transcript.iter().any(|content| {
            let texts = [&content.text, &content.rationale, &content.reasoning, &content.repair];
            let results = content.tool_calls.iter().map(|call| &call.result);
            texts.into_iter().flatten().chain(results).any(|text| self.is_in(text))
        }))
    }
}

#[derive(Deserialize)]
struct Record {
    transcript: Vec<Said>,
}

#[derive(Deserialize)]
struct Said {
    text: Option<String>,
    rationale: Option<String>,
    reasoning: Option<String>,
    repair: Option<String>,
    #[serde(default)]
    tool_calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    result: String,
}

/// How far the last search has come.
#[derive(Default)]
pub struct Search {
    text: String,
    verdicts: HashMap<Trial, bool>,
    /// Of the first record not yet searched.
    offset: u64,
}

impl Search {
    /// `None` if the search has not come to it.
    pub fn verdict(&self, trial: Trial) -> Option<bool> {
        self.verdicts.get(&trial).copied()
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Trial) -> bool) {
        self.verdicts.retain(|trial, _| is_kept(trial));
    }

    /// A run under way has no records yet, so there `ended` are replayed.
    pub fn go_on(
        &mut self,
        needle: &Needle,
        snapshot: &Snapshot,
        ended: impl Iterator<Item = Trial>,
    ) -> Result<(), Error> {
        if self.text != needle.text {
            *self = Self { text: needle.text.clone(), ..Self::default() };
        }
        let (study, deadline) = (snapshot.study()?, Instant::now() + SLICE);
        let has_time = |_: &Trial| Instant::now() < deadline;
        if snapshot.is_under_way {
            for trial in ended.take_while(has_time) {
                if let Entry::Vacant(verdict) = self.verdicts.entry(trial) {
                    let transcript = Transcript::of(study, &snapshot.outcome(trial)?);
                    let is_said = transcript.texts().any(|text| needle.is_in(text));
                    verdict.insert(is_said || needle.is_in_task(study.locate(trial).2));
                }
            }
            return Ok(());
        }
        let path = snapshot.directory.join(PREDICTIONS);
        let unreadable = |error| cannot("read", &path)(error);
        let mut records = BufReader::new(File::open(&path).map_err(unreadable)?);
        records.seek(SeekFrom::Start(self.offset)).map_err(unreadable)?;
        let mut line = Vec::new();
        for trial in study.trials().skip(self.verdicts.len()).take_while(has_time) {
            line.clear();
            records.read_until(b'\n', &mut line).map_err(unreadable)?;
            let is_said = needle.is_in_record(&line).ok().filter(|_| line.ends_with(b"\n"));
            let number = self.verdicts.len() + 1;
            let is_said =
                is_said.ok_or_else(|| format!("{} is damaged in line {number}", path.display()))?;
            self.offset += line.len() as u64;
            self.verdicts.insert(trial, is_said || needle.is_in_task(study.locate(trial).2));
        }
        Ok(())
    }
}
