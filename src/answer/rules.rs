//! What a way of reading replies and grading answers must provide.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::AnswerKind;

/// Only [`super::Reader`] calls these, so that a run keeps every result.
pub trait ReadingRules: Sync {
    /// `cut_off` says that the model was stopped at its token limit.
    fn read(&self, reply: &str, kind: &AnswerKind, cut_off: bool) -> Reading;

    /// The last JSON object of a reply that has any of these fields.
    fn fields(&self, reply: &str, names: &[&str]) -> Option<Map<String, Value>>;

    /// The canonical answer in the text of a JSON reply's `answer`.
    fn answer_field(&self, text: &str, kind: &AnswerKind) -> Option<String>;

    /// The canonical form of a bare answer: its label if there are choices.
    fn canonical(&self, text: &str, kind: &AnswerKind) -> Option<String>;

    /// The value of text that is one number.
    fn number(&self, text: &str) -> Option<f64>;

    /// Whether a canonical answer to an open task matches a gold as it was written.
    fn is_right(&self, answer: &str, gold: &str, kind: &AnswerKind) -> bool;

    /// Whether two open answers that are spelled differently make one vote. Release 1 never said so.
    fn agree(&self, _one: &str, _other: &str, _kind: &AnswerKind) -> bool {
        false
    }

    /// Yes or no in a grader's words, beyond the `yes` and `no` that [`Self::canonical`] gives.
    fn verdict(&self, _text: &str) -> Option<bool> {
        None
    }

    fn is_refusal(&self, text: &str) -> bool;

    /// The reply without its thinking.
    fn without_reasoning(&self, reply: &str) -> String;
}

/// What a reply says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// The canonical answer, if one can be read.
    pub answer: Option<String>,
    /// A number with the unit that `answer` drops. Where there is one, it is what is graded.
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
