//! Reads the replies to one task, and grades answers against its gold.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value as Json};

use super::{Gold, Task};
use crate::answer::{
    AnswerKind, CurrentRules, OpenAnswers, Reading, ReadingRules, is_within_tolerance,
};

#[derive(Clone)]
pub struct ReplyReader {
    task: Arc<Task>,
    rules: Arc<dyn ReadingRules>,
    /// Shared by its clones.
    memory: Arc<Mutex<ReaderMemory>>,
}

/// A task's few answers are spelled and compared again and again: by rules, metrics and the record.
#[derive(Default)]
struct ReaderMemory {
    canonical: Vec<(String, Option<String>)>,
    /// Against the one gold that the task has.
    is_right: Vec<(String, bool)>,
    agree: Vec<((String, String), bool)>,
}

/// Beyond this many of a kind, searching the memory would take longer than working an answer out.
const MAX_REMEMBERED: usize = 32;

impl Default for ReplyReader {
    fn default() -> Self {
        Self::new(&Arc::default())
    }
}

impl ReplyReader {
    pub fn new(task: &Arc<Task>) -> Self {
        Self::with_rules(task, Arc::new(CurrentRules))
    }

    pub fn with_rules(task: &Arc<Task>, rules: Arc<dyn ReadingRules>) -> Self {
        Self { task: task.clone(), rules, memory: Arc::default() }
    }

    pub fn read(&self, reply: &str, cut_off: bool) -> Reading {
        self.rules.read(reply, &self.task.kind, cut_off)
    }

    /// Whether an answer is prose or code.
    pub fn takes_long_answers(&self) -> bool {
        self.task.kind == AnswerKind::Open(OpenAnswers::Long)
    }

    /// The last JSON object of a reply that has any of these fields.
    pub fn fields(&self, reply: &str, names: &[&str]) -> Option<Map<String, Json>> {
        self.rules.fields(reply, names)
    }

    /// The canonical answer in the text of a JSON reply's `answer`.
    pub fn answer_field(&self, text: &str) -> Option<String> {
        self.rules.answer_field(text, &self.task.kind)
    }

    /// The canonical form of a bare answer: its label if there are choices.
    pub fn canonical(&self, text: &str) -> Option<String> {
        let remembered = &mut self.memory.lock().canonical;
        if let Some((_, canonical)) = remembered.iter().find(|(known, _)| known == text) {
            return canonical.clone();
        }
        let canonical = self.rules.canonical(text, &self.task.kind);
        remember(remembered, (text.to_owned(), canonical.clone()));
        canonical
    }

    /// Yes or no, in whatever words.
    pub fn truth(&self, text: &str) -> Option<bool> {
        match self.rules.yes_or_no(text)?.as_str() {
            "yes" => Some(true),
            "no" => Some(false),
            _ => self.verdict(text),
        }
    }

    /// What a grader's reply says, if it is not the JSON that was asked for.
    pub fn verdict(&self, text: &str) -> Option<bool> {
        self.rules.verdict(text)
    }

    /// Whether two answers to an open task are the same, although they are spelled differently.
    pub fn agree(&self, one: &str, other: &str) -> bool {
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        let are_different_numbers = one != other && is_digits(one) && is_digits(other);
        if !self.task.kind.is_open() || are_different_numbers {
            return false;
        }
        let remembered = &mut self.memory.lock().agree;
        if let Some((_, agree)) =
            remembered.iter().find(|(known, _)| known.0 == one && known.1 == other)
        {
            return *agree;
        }
        let agree = self.rules.agree(one, other, &self.task.kind);
        remember(remembered, ((one.to_owned(), other.to_owned()), agree));
        agree
    }

    /// The value of text that is one number.
    pub fn number(&self, text: &str) -> Option<f64> {
        self.rules.number(text)
    }

    pub fn is_refusal(&self, text: &str) -> bool {
        self.rules.is_refusal(text)
    }

    /// Whether a reply holds nothing but thinking.
    pub fn is_blank(&self, reply: &str) -> bool {
        self.rules.is_blank(reply)
    }

    /// The gold in canonical form.
    pub fn gold(&self, gold: &Gold) -> Option<String> {
        let written = gold.answer.as_ref()?;
        if self.task.kind.is_open() { self.canonical(written) } else { Some(written.clone()) }
    }

    /// Whether a canonical answer is right, or `None` if the task has no gold.
    pub fn is_right(&self, answer: &str, gold: &Gold) -> Option<bool> {
        let mut accepted = [gold.answer.as_ref()?].into_iter().chain(&gold.aliases);
        if !self.task.kind.is_open() {
            return Some(accepted.any(|label| label == answer));
        }
        let remembered = &mut self.memory.lock().is_right;
        if let Some((_, is_right)) = remembered.iter().find(|(known, _)| known == answer) {
            return Some(*is_right);
        }
        let accepted: Vec<_> = accepted.map(String::as_str).collect();
        let kind = &self.task.kind;
        let is_near =
            |share| accepted.iter().any(|gold| is_within_tolerance(answer, gold, kind, share));
        let is_right =
            self.rules.matches_any(answer, &accepted, kind) || gold.tolerance.is_some_and(is_near);
        remember(remembered, (answer.to_owned(), is_right));
        Some(is_right)
    }
}

fn remember<T>(remembered: &mut Vec<T>, entry: T) {
    if remembered.len() == MAX_REMEMBERED {
        remembered.remove(0);
    }
    remembered.push(entry);
}
