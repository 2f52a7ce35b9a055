//! Frozen: how release 1 read and graded. A run of format 1 stored no readings, so they are made
//! again here. Nothing in this folder may change, and nothing new may use it.

mod canonical;
mod choice;
mod confidence;
mod json;
mod latex;
mod number;
mod prose;
mod refusal;
mod reply;
mod wording;

use serde_json::{Map, Value};

use crate::answer::{AnswerKind, Reading, ReadingRules};
use canonical::{canonical, parse_number};
use refusal::is_refusal;
use reply::{read, read_fields, without_reasoning};

pub struct Release1;

impl ReadingRules for Release1 {
    fn read(&self, reply: &str, kind: &AnswerKind, cut_off: bool) -> Reading {
        read(reply, kind.choices(), cut_off)
    }

    fn fields(&self, reply: &str, names: &[&str]) -> Option<Map<String, Value>> {
        read_fields(reply, names)
    }

    fn answer_field(&self, text: &str, kind: &AnswerKind) -> Option<String> {
        prose::in_field(text, kind.choices()).map(|found| found.answer)
    }

    fn canonical(&self, text: &str, kind: &AnswerKind) -> Option<String> {
        canonical(text, kind.choices())
    }

    fn number(&self, text: &str) -> Option<f64> {
        parse_number(text)
    }

    fn is_right(&self, answer: &str, gold: &str, kind: &AnswerKind) -> bool {
        self.canonical(gold, kind).as_deref() == Some(answer)
    }

    fn is_refusal(&self, text: &str) -> bool {
        is_refusal(text)
    }

    fn without_reasoning(&self, reply: &str) -> String {
        without_reasoning(reply).into_owned()
    }
}

/// What release 1 knew of `std.evidence` in Rust, which the module now says itself.
pub fn with_defaults(module: &str, text: String) -> String {
    let defaults = "\nlet icg_defaults = {\n  isolated: \"local\", centralized: \"centralized\", \
        floor: \"single_local\", ceiling: \"full_sharing\", profile: icg_profile,\n}\n";
    let lacks_them = module == "std.evidence" && !text.contains("let icg_defaults");
    if lacks_them { text + defaults } else { text }
}
