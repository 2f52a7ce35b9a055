//! Whether a single answer in a transcript is right.

use super::Outcome;
use crate::answer::{AnswerKind, OpenAnswers};
use crate::data::Gold;
use crate::language::eval::{AnswerGrades, Deliberation};
use crate::language::plan::Study;
use crate::language::value::Message;

/// The grades that a record keeps of a transcript.
pub struct TranscriptGrades<'a> {
    deliberation: &'a Deliberation,
    gold: &'a Gold,
    grades: AnswerGrades,
    /// Prose and code are not wrong for differing from the reference.
    is_long: bool,
}

impl<'a> TranscriptGrades<'a> {
    /// `None` if the method could not begin.
    pub fn of(study: &'a Study, outcome: &'a Outcome) -> Option<Self> {
        let (cell, _, row) = study.locate(outcome.trial);
        let grades = match outcome.decided() {
            Some(decided) => decided.grades.clone(),
            None if cell.is_up_to_grader(row) => {
                AnswerGrades::ByGrader { verdicts: Vec::new(), covers_messages: false }
            }
            None => AnswerGrades::ByGold(row.gold.clone()),
        };
        Some(Self {
            deliberation: outcome.deliberation.as_ref()?,
            gold: &row.gold,
            grades,
            is_long: row.task.kind == AnswerKind::Open(OpenAnswers::Long),
        })
    }

    /// Whether the answers of messages have grades.
    pub fn covers_messages(&self) -> bool {
        self.grades.covers_messages()
    }

    pub fn answer(&self, answer: &str) -> Option<bool> {
        self.answer_in_full(self.deliberation.transcript.in_full(answer))
    }

    fn answer_in_full(&self, answer: &str) -> Option<bool> {
        match self.grades {
            AnswerGrades::ByGold(_) => self.by_gold(answer),
            AnswerGrades::ByGrader { .. } => {
                self.grades.of(answer, &self.deliberation.context.reader)
            }
        }
    }

    /// An unreadable answer is wrong, as an abstention is. A note without an answer has no grade. Either
    /// all answers have one or none has, so that a mean over messages is never biased.
    pub fn message(&self, message: &Message) -> Option<bool> {
        if !self.grades.covers_messages() {
            return None;
        }
        let is_by_grader = matches!(self.grades, AnswerGrades::ByGrader { .. });
        match message.content.get()?.graded() {
            Some(answer) => self.answer_in_full(answer),
            None if is_by_grader && message.is_answer() => {
                self.matches_gold(message).or(Some(false))
            }
            None => self.matches_gold(message),
        }
    }

    /// As [`Self::message`] would be without a grader.
    pub fn matches_gold(&self, message: &Message) -> Option<bool> {
        let content = message.content.get()?;
        if let Some(answer) = content.graded() {
            return self.by_gold(answer);
        }
        let gold = self.gold.answer.as_ref().filter(|_| message.is_answer() && !self.is_long)?;
        Some(content.spells(gold, &self.deliberation.context.reader))
    }

    /// Whether a grader's verdict on an answer is not the gold's.
    pub fn is_overruled(&self, answer: &str, is_right: bool) -> bool {
        let answer = self.deliberation.transcript.in_full(answer);
        self.deliberation.context.reader.is_right(answer, self.gold) == Some(!is_right)
    }

    fn by_gold(&self, answer: &str) -> Option<bool> {
        if self.is_long {
            None
        } else {
            self.deliberation.context.reader.is_right(answer, self.gold)
        }
    }
}
