//! What a way of reading replies and grading answers must provide.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::AnswerKind;

/// A run always reads by [`super::CurrentRules`]. Only the migration has others: what a run stored.
pub trait ReadingRules: Send + Sync {
    /// `cut_off` says that the model was stopped at its token limit.
    fn read(&self, reply: &str, kind: &AnswerKind, cut_off: bool) -> Reading;

    /// The last JSON object of a reply that has any of these fields.
    fn fields(&self, reply: &str, names: &[&str]) -> Option<Map<String, Value>>;

    /// The canonical answer in the text of a JSON reply's `answer`.
    fn answer_field(&self, text: &str, kind: &AnswerKind) -> Option<String>;

    /// The canonical form of a bare answer: its label if there are choices.
    fn canonical(&self, text: &str, kind: &AnswerKind) -> Option<String>;

    /// The canonical form of a text that should say `yes` or `no`.
    fn yes_or_no(&self, text: &str) -> Option<String> {
        self.canonical(text, &AnswerKind::default())
    }

    /// The value of text that is one number.
    fn number(&self, text: &str) -> Option<f64>;

    /// Whether a canonical answer to an open task matches a gold as it was written.
    fn is_right(&self, answer: &str, gold: &str, kind: &AnswerKind) -> bool;

    /// The same for a gold with its aliases.
    fn matches_any(&self, answer: &str, golds: &[&str], kind: &AnswerKind) -> bool {
        golds.iter().any(|gold| self.is_right(answer, gold, kind))
    }

    /// Whether two open answers that are spelled differently make one vote.
    fn agree(&self, one: &str, other: &str, kind: &AnswerKind) -> bool;

    /// Yes or no in a grader's words, beyond the `yes` and `no` that [`Self::canonical`] gives.
    fn verdict(&self, text: &str) -> Option<bool>;

    fn is_refusal(&self, text: &str) -> bool;

    /// Whether a reply holds nothing but thinking.
    fn is_blank(&self, reply: &str) -> bool;
}

/// What a reply says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The canonical answer, if one can be read.
    pub answer: Option<String>,
    /// The answer with the unit, case or explanation that `answer` leaves out. Where there is one, it is what is graded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_full: Option<String>,
    /// The answer as it was written. An answer field has one even if it is unreadable, as a hedge is.
    pub written: Option<String>,
    /// The stated confidence, from 0 to 1.
    pub confidence: Option<f64>,
    /// The rationale field, or else the prose without its reasoning blocks.
    pub rationale: String,
    /// Where in `rationale` the closing `Answer:` and `Confidence:` lines of prose start, in bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closing_at: Option<usize>,
}
