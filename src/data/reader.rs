//! The one door to reading and grading. All that passes through it is noted, and a stored run
//! answers from its notes, so better rules never change what a run found.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Gold, Task};
use crate::answer::{AnswerKind, CurrentRules, Reading, ReadingRules};
use crate::stats::Key;

/// The hash of what was asked of the rules.
pub type NoteKey = [u8; 32];
pub type Notes = HashMap<NoteKey, Note>;

/// What the rules said. It is stored as JSON, so a change here needs a new format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    /// `rationale_at` stands for a rationale that is a part of the reply, in bytes.
    Reply {
        #[serde(flatten)]
        reading: Box<Reading>,
        #[serde(skip_serializing_if = "Option::is_none")]
        rationale_at: Option<Range<usize>>,
    },
    Fields(Option<Box<Map<String, Value>>>),
    Answer(Option<String>),
    Number(Option<f64>),
    Right(bool),
    Verdict(Option<bool>),
    Refusal(bool),
    Blank(bool),
}

/// How a run reads: from the notes of an earlier one where it has them, and else by its rules.
#[derive(Clone)]
pub struct Readings {
    pub rules: &'static dyn ReadingRules,
    pub stored: Option<Arc<Notes>>,
}

impl Default for Readings {
    fn default() -> Self {
        Self { rules: &CurrentRules, stored: None }
    }
}

/// Reads and grades for one task. Its clones share their notes.
#[derive(Clone, Default)]
pub struct ReplyReader {
    task: Arc<Task>,
    readings: Readings,
    notes: Arc<Mutex<Vec<(NoteKey, Note)>>>,
}

impl ReplyReader {
    pub fn new(task: &Arc<Task>, readings: Readings) -> Self {
        Self { task: task.clone(), readings, notes: Arc::default() }
    }

    /// For another task, with the same notes.
    pub fn about(&self, task: &Arc<Task>) -> Self {
        Self { task: task.clone(), ..self.clone() }
    }

    /// All that was noted so far.
    pub fn take_notes(&self) -> Vec<(NoteKey, Note)> {
        let mut notes =
            std::mem::take(&mut *self.notes.lock().unwrap_or_else(PoisonError::into_inner));
        // They were made as replies arrived.
        notes.sort_unstable_by_key(|(key, _)| *key);
        notes
    }

    pub fn read(&self, reply: &str, cut_off: bool) -> Reading {
        let key = self.key("reply").text(reply).number(cut_off.into());
        let note = self.note(key, |rules| {
            let mut reading = Box::new(rules.read(reply, &self.task.kind, cut_off));
            let start = reply.find(&reading.rationale).filter(|_| !reading.rationale.is_empty());
            let rationale_at =
                start.map(|start| start..start + std::mem::take(&mut reading.rationale).len());
            Note::Reply { reading, rationale_at }
        });
        let Note::Reply { reading, rationale_at } = note else { return Reading::default() };
        match rationale_at.and_then(|range| reply.get(range)) {
            Some(rationale) => Reading { rationale: rationale.into(), ..*reading },
            None => *reading,
        }
    }

    pub fn fields(&self, reply: &str, names: &[&str]) -> Option<Map<String, Value>> {
        let key = names.iter().fold(Key::new("fields").text(reply), |key, name| key.text(name));
        match self.note(key, |rules| Note::Fields(rules.fields(reply, names).map(Box::new))) {
            Note::Fields(fields) => fields.map(|fields| *fields),
            _ => None,
        }
    }

    pub fn answer_field(&self, text: &str) -> Option<String> {
        let key = self.key("answer field").text(text);
        self.answer(key, |rules| rules.answer_field(text, &self.task.kind))
    }

    pub fn canonical(&self, text: &str) -> Option<String> {
        let key = self.key("canonical").text(text);
        self.answer(key, |rules| rules.canonical(text, &self.task.kind))
    }

    /// Yes or no, in whatever words.
    pub fn truth(&self, text: &str) -> Option<bool> {
        let key = Key::new("truth").text(text);
        match self.answer(key, |rules| rules.canonical(text, &AnswerKind::default()))?.as_str() {
            "yes" => Some(true),
            "no" => Some(false),
            _ => self.verdict(text),
        }
    }

    /// What a grader's reply says, if it is not the JSON that was asked for.
    pub fn verdict(&self, text: &str) -> Option<bool> {
        match self.note(Key::new("verdict").text(text), |rules| Note::Verdict(rules.verdict(text)))
        {
            Note::Verdict(verdict) => verdict,
            _ => None,
        }
    }

    /// Whether two answers to an open task are the same, although they are spelled differently.
    pub fn agree(&self, one: &str, other: &str) -> bool {
        let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        if !self.task.kind.is_open() || one != other && is_plain(one) && is_plain(other) {
            return false;
        }
        let key = self.key("agree").text(one).text(other);
        self.note(key, |rules| Note::Right(rules.agree(one, other, &self.task.kind)))
            == Note::Right(true)
    }

    pub fn number(&self, text: &str) -> Option<f64> {
        match self.note(Key::new("number").text(text), |rules| Note::Number(rules.number(text))) {
            Note::Number(number) => number,
            _ => None,
        }
    }

    pub fn is_refusal(&self, text: &str) -> bool {
        let key = Key::new("refusal").text(text);
        self.note(key, |rules| Note::Refusal(rules.is_refusal(text))) == Note::Refusal(true)
    }

    /// Whether a reply holds nothing but thinking.
    pub fn is_blank(&self, reply: &str) -> bool {
        let is_blank = |rules: &dyn ReadingRules| rules.without_reasoning(reply).trim().is_empty();
        let key = Key::new("blank").text(reply);
        self.note(key, |rules| Note::Blank(is_blank(rules))) == Note::Blank(true)
    }

    /// The gold in canonical form.
    pub fn gold(&self, gold: &Gold) -> Option<String> {
        let written = gold.answer.as_ref()?;
        match self.task.kind {
            AnswerKind::Choice(_) => Some(written.clone()),
            AnswerKind::Open(_) => self.canonical(written),
        }
    }

    /// Whether a canonical answer is right, or `None` if the task has no gold.
    pub fn is_right(&self, answer: &str, gold: &Gold) -> Option<bool> {
        let mut accepted = [gold.answer.as_ref()?].into_iter().chain(&gold.aliases);
        let kind = &self.task.kind;
        if !kind.is_open() {
            return Some(accepted.any(|label| label == answer));
        }
        let key = accepted.clone().fold(self.key("grade").text(answer), |key, gold| key.text(gold));
        let grade = self.note(key, |rules| {
            Note::Right(accepted.any(|gold| rules.is_right(answer, gold, kind)))
        });
        Some(grade == Note::Right(true))
    }

    fn answer(
        &self,
        key: Key,
        read: impl FnOnce(&dyn ReadingRules) -> Option<String>,
    ) -> Option<String> {
        match self.note(key, |rules| Note::Answer(read(rules))) {
            Note::Answer(answer) => answer,
            _ => None,
        }
    }

    /// The start of a key for something that depends on the task's kind.
    fn key(&self, purpose: &str) -> Key {
        let key = Key::new(purpose);
        match &self.task.kind {
            AnswerKind::Choice(choices) => {
                let key = key.text("choice").number(choices.len() as u64);
                choices.iter().fold(key, |key, choice| key.text(choice))
            }
            AnswerKind::Open(answers) => key.text("open").number(*answers as u64),
        }
    }

    fn note(&self, key: Key, read: impl FnOnce(&dyn ReadingRules) -> Note) -> Note {
        /// A trial mostly asks again what it has just asked.
        const RECENT: usize = 32;
        let key = key.digest();
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, note)) = notes.iter().rev().take(RECENT).find(|(known, _)| *known == key) {
            return note.clone();
        }
        let stored = self.readings.stored.as_ref().and_then(|stored| stored.get(&key));
        let note = stored.cloned().unwrap_or_else(|| read(self.readings.rules));
        notes.push((key, note.clone()));
        note
    }
}
