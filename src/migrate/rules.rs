//! Reads and grades as a stored run did, from what it stored.
//!
//! Format 2 noted each answer of its reader under a hash of the question. Format 1 noted nothing, so
//! only the grades of its decisions are known, and those of other answers are worked out. Today's
//! rules fill any other gap.

use crate::data::plain_text;

use std::collections::HashMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::answer::{AnswerKind, CurrentRules, Reading, ReadingRules};
use crate::record::CallKey;
use crate::stats::Key;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredReading {
    /// `rationale_at` stands for a rationale that is a part of the reply, in bytes.
    Reply {
        #[serde(flatten)]
        reading: Box<Reading>,
        rationale_at: Option<Range<usize>>,
    },
    Fields(Option<Map<String, Json>>),
    Answer(Option<String>),
    Number(Option<f64>),
    Right(bool),
    Verdict(Option<bool>),
    Refusal(bool),
    Blank(bool),
}

pub struct StoredRules {
    pub readings: HashMap<CallKey, StoredReading>,
    /// The grades of the decisions that no grader saw, by answer and gold.
    pub grades: HashMap<(String, String), bool>,
}

impl StoredRules {
    fn stored(&self, key: Key) -> Option<&StoredReading> {
        self.readings.get(&CallKey(key.digest()))
    }

    fn stored_answer(&self, key: Key) -> Option<Option<String>> {
        if let StoredReading::Answer(answer) = self.stored(key)? {
            Some(answer.clone())
        } else {
            None
        }
    }

    fn stored_flag(&self, key: Key) -> Option<bool> {
        match self.stored(key)? {
            StoredReading::Right(flag)
            | StoredReading::Refusal(flag)
            | StoredReading::Blank(flag) => Some(*flag),
            _ => None,
        }
    }

    /// `None` if the run noted nothing of this reply.
    pub fn stored_reading(&self, reply: &str, kind: &AnswerKind, cut_off: bool) -> Option<Reading> {
        let key = key_for("reply", kind).text(reply).number(cut_off.into());
        let StoredReading::Reply { reading, rationale_at } = self.stored(key)? else { return None };
        let mut reading = Reading::clone(reading);
        if let Some(rationale) = rationale_at.clone().and_then(|range| reply.get(range)) {
            reading.rationale = rationale.into();
        }
        Some(reading)
    }
}

/// The start of a key for something that depends on the task's kind.
fn key_for(purpose: &str, kind: &AnswerKind) -> Key {
    let key = Key::new(purpose);
    match kind {
        AnswerKind::Choice(choices) | AnswerKind::Several(choices) => {
            let key = key.text("choice").number(choices.len() as u64);
            choices.iter().fold(key, |key, choice| key.text(choice))
        }
        AnswerKind::Open(answers) => key.text("open").number(*answers as u64),
    }
}

impl ReadingRules for StoredRules {
    fn read(&self, reply: &str, kind: &AnswerKind, cut_off: bool) -> Reading {
        self.stored_reading(reply, kind, cut_off)
            .unwrap_or_else(|| reading_in_format_1(reply, kind, cut_off))
    }

    fn fields(&self, reply: &str, names: &[&str]) -> Option<Map<String, Json>> {
        let key = names.iter().fold(Key::new("fields").text(reply), |key, name| key.text(name));
        match self.stored(key) {
            Some(StoredReading::Fields(fields)) => fields.clone(),
            _ => CurrentRules.fields(reply, names),
        }
    }

    fn answer_field(&self, text: &str, kind: &AnswerKind) -> Option<String> {
        let stored = self.stored_answer(key_for("answer field", kind).text(text));
        stored.unwrap_or_else(|| CurrentRules.answer_field(text, kind))
    }

    fn canonical(&self, text: &str, kind: &AnswerKind) -> Option<String> {
        let stored = self.stored_answer(key_for("canonical", kind).text(text));
        stored.unwrap_or_else(|| CurrentRules.canonical(text, kind))
    }

    fn yes_or_no(&self, text: &str) -> Option<String> {
        self.stored_answer(Key::new("truth").text(text))
            .unwrap_or_else(|| CurrentRules.yes_or_no(text))
    }

    fn number(&self, text: &str) -> Option<f64> {
        match self.stored(Key::new("number").text(text)) {
            Some(StoredReading::Number(number)) => *number,
            _ => CurrentRules.number(text),
        }
    }

    fn is_right(&self, answer: &str, gold: &str, kind: &AnswerKind) -> bool {
        if let Some(known) = self.grades.get(&(answer.to_owned(), gold.to_owned())) {
            return *known;
        }
        let is_markup = gold.contains(['\\', '$', '{', '(', '[', '=', '/']);
        is_plainly(answer, gold)
            || is_markup && CurrentRules.canonical(gold, kind).as_deref() == Some(answer)
    }

    fn matches_any(&self, answer: &str, golds: &[&str], kind: &AnswerKind) -> bool {
        let key =
            golds.iter().fold(key_for("grade", kind).text(answer), |key, gold| key.text(gold));
        self.stored_flag(key)
            .unwrap_or_else(|| golds.iter().any(|gold| self.is_right(answer, gold, kind)))
    }

    fn agree(&self, one: &str, other: &str, kind: &AnswerKind) -> bool {
        self.stored_flag(key_for("agree", kind).text(one).text(other)).unwrap_or(false)
    }

    fn verdict(&self, text: &str) -> Option<bool> {
        match self.stored(Key::new("verdict").text(text)) {
            Some(StoredReading::Verdict(verdict)) => *verdict,
            _ => CurrentRules.verdict(text),
        }
    }

    fn is_refusal(&self, text: &str) -> bool {
        self.stored_flag(Key::new("refusal").text(text))
            .unwrap_or_else(|| CurrentRules.is_refusal(text))
    }

    fn is_blank(&self, reply: &str) -> bool {
        self.stored_flag(Key::new("blank").text(reply))
            .unwrap_or_else(|| CurrentRules.is_blank(reply))
    }
}

/// That format asked for JSON, which says itself what was written and how sure. It graded a number
/// without its unit.
fn reading_in_format_1(reply: &str, kind: &AnswerKind, cut_off: bool) -> Reading {
    let mut reading = Reading { in_full: None, ..CurrentRules.read(reply, kind, cut_off) };
    if let Ok(Json::Object(fields)) = serde_json::from_str(reply) {
        reading.written = fields
            .get("answer")
            .filter(|answer| !answer.is_null())
            .map(plain_text)
            .or(reading.written);
        let stated = fields.get("confidence").and_then(Json::as_f64);
        reading.confidence =
            stated.filter(|stated| (0.0..=1.0).contains(stated)).or(reading.confidence);
    }
    reading
}

/// Whether the answer is the gold but for case, a closing period, a unit or the spelling of a number.
fn is_plainly(answer: &str, gold: &str) -> bool {
    let gold = gold.trim().trim_end_matches('.').to_lowercase();
    let number = |text: &str| text.replace([',', '$', '%'], "").parse::<f64>().ok();
    let is_unit = |words: &str| words.chars().all(|letter| letter.is_alphabetic() || letter == ' ');
    let amount = gold
        .split_once(' ')
        .filter(|(_, rest)| is_unit(rest))
        .map_or(gold.as_str(), |(amount, _)| amount);
    answer.to_lowercase() == gold
        || number(answer).is_some_and(|value| Some(value) == number(amount))
}
