//! Reads replies, spells answers one way and scores text. Never sees gold while reading, and never
//! guesses: what is not clearly an answer is unreadable.

mod canonical;
mod choice;
mod claim;
mod confidence;
mod decimal_comma;
pub mod encoder;
mod equality;
pub mod field;
mod formula;
mod json;
mod kind;
mod latex;
mod list;
mod literal;
mod maths;
mod memo;
mod number;
mod open;
mod prose;
mod quantity;
mod refusal;
mod reply;
mod rules;
mod same_text;
mod sentence;
pub mod several;
#[cfg(test)]
mod tests;
pub mod text_score;
mod thinking;
mod unit;
mod verdict;
mod vocabulary;
mod wording;

use serde_json::{Map, Value};

pub use confidence::without_confidence;
pub use equality::is_within_tolerance;
pub use kind::{AnswerKind, OpenAnswers, label};
pub use rules::{Reading, ReadingRules};

/// Today's rules.
pub struct CurrentRules;

impl ReadingRules for CurrentRules {
    fn read(&self, reply: &str, kind: &AnswerKind, cut_off: bool) -> Reading {
        #[cfg(test)]
        if crate::has_other_rules() {
            return Reading {
                answer: Some(reply.chars().rev().take(2).collect()),
                ..Reading::default()
            };
        }
        if *kind != AnswerKind::Open(OpenAnswers::DecimalComma) {
            return reply::read(reply, kind, cut_off);
        }
        let auto = AnswerKind::default();
        let Reading { answer, in_full, .. } =
            reply::read(&decimal_comma::always(reply), &auto, cut_off);
        Reading { answer, in_full, ..reply::read(reply, &auto, cut_off) }
    }

    fn fields(&self, reply: &str, names: &[&str]) -> Option<Map<String, Value>> {
        reply::read_fields(reply, names)
    }

    fn answer_field(&self, text: &str, kind: &AnswerKind) -> Option<String> {
        let found = if *kind == AnswerKind::Open(OpenAnswers::DecimalComma) {
            prose::in_field(&decimal_comma::always(text), &AnswerKind::default())
        } else {
            prose::in_field(text, kind)
        };
        found.map(|found| found.canonical.answer)
    }

    fn canonical(&self, text: &str, kind: &AnswerKind) -> Option<String> {
        match kind {
            _ if !kind.is_open() && text.len() > canonical::MAX_ANSWER_BYTES => None,
            AnswerKind::Several(choices) => several::named(text, choices).map(several::spell),
            AnswerKind::Choice(choices) => choice::named(text, choices).map(label),
            AnswerKind::Open(answers) => {
                open::bare(text, *answers).map(|canonical| canonical.answer)
            }
        }
    }

    fn number(&self, text: &str) -> Option<f64> {
        number::approximate(&number::parse(&open::bare(text, OpenAnswers::Math)?.answer)?)
    }

    fn is_right(&self, answer: &str, gold: &str, kind: &AnswerKind) -> bool {
        equality::is_right(answer, gold, kind)
    }

    fn agree(&self, one: &str, other: &str, kind: &AnswerKind) -> bool {
        equality::agree(one, other, kind)
    }

    fn verdict(&self, text: &str) -> Option<bool> {
        verdict::read(text)
    }

    fn is_refusal(&self, text: &str) -> bool {
        refusal::is_refusal(text)
    }

    fn is_blank(&self, reply: &str) -> bool {
        thinking::without_reasoning(reply).trim().is_empty()
    }
}
