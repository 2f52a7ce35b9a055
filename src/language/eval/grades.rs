//! The one grade that each answer to a task has, in every metric, analysis and export.

use std::sync::Arc;

use crate::data::{Gold, ReplyReader};

#[derive(Clone)]
pub enum AnswerGrades {
    /// No grader has a say on this task, so an answer is right if it matches the gold.
    ByGold(Arc<Gold>),
    ByGrader {
        /// Each answer that was graded, in full, and whether it is right.
        verdicts: Vec<(Arc<str>, bool)>,
        /// Whether those are the answers of all messages, and not only the decision's.
        covers_messages: bool,
    },
}

impl AnswerGrades {
    /// `None` if there is no gold, or the grader was not asked about this answer.
    pub fn of(&self, answer_in_full: &str, reader: &ReplyReader) -> Option<bool> {
        match self {
            Self::ByGold(gold) => reader.is_right(answer_in_full, gold),
            Self::ByGrader { verdicts, .. } => {
                let verdict = verdicts.iter().find(|(answer, _)| **answer == *answer_in_full);
                verdict.map(|(_, is_right)| *is_right)
            }
        }
    }

    pub fn covers_messages(&self) -> bool {
        !matches!(self, Self::ByGrader { covers_messages: false, .. })
    }
}
