//! Whether a single answer in a transcript is right.

use super::Decided;
use crate::answer::{AnswerKind, OpenAnswers};
use crate::data::{Gold, TaskRow};
use crate::language::eval::Deliberation;
use crate::language::plan::Cell;
use crate::language::value::Message;
use crate::record::GraderVerdict;

pub struct AnswerGrader<'a> {
    deliberation: &'a Deliberation,
    gold: &'a Gold,
    /// The decision's answer with its unit, and its grade. 6 weeks and 6 months share a vote, but
    /// not a grade.
    chosen: Option<(&'a str, Option<bool>)>,
    /// Prose and code are not wrong for differing from the reference.
    is_long: bool,
    /// Whether a grader might accept what the gold does not.
    is_up_to_a_grader: bool,
}

impl<'a> AnswerGrader<'a> {
    pub fn new(
        cell: &'a Cell,
        row: &'a TaskRow,
        deliberation: &'a Deliberation,
        decided: Option<&'a Decided>,
    ) -> Self {
        let is_up_to_a_grader = cell.grader.as_ref().is_some_and(|grader| {
            // A simulated judge goes by the gold.
            let is_simulated = grader.model().is_some_and(|model| model.is_simulated());
            grader.applies_to(row) && grader.gives_verdicts(&cell.globals.program) && !is_simulated
        });
        let chosen = decided.and_then(|decided| {
            let answer = decided.decision.answer.as_ref()?;
            Some((deliberation.transcript.in_full(answer), decided.correct))
        });
        let is_long = row.task.kind == AnswerKind::Open(OpenAnswers::Long);
        Self { deliberation, gold: &row.gold, chosen, is_long, is_up_to_a_grader }
    }

    /// The decision's answer has the decision's grade. A grader saw no other, so beside one any
    /// other answer that misses the gold has none.
    pub fn answer(&self, answer: &str) -> Option<bool> {
        self.answer_with_unit(self.deliberation.transcript.in_full(answer))
    }

    fn answer_with_unit(&self, answer: &str) -> Option<bool> {
        match self.chosen {
            Some((chosen, correct)) if chosen == answer => correct,
            _ => self.by_gold(answer).filter(|is_right| *is_right || !self.is_up_to_a_grader),
        }
    }

    /// An unreadable answer is wrong, as an abstention is. A note has no grade.
    pub fn message(&self, message: &Message) -> Option<bool> {
        match message.content.get()?.graded() {
            Some(answer) => self.answer_with_unit(answer),
            None if self.is_up_to_a_grader && message.is_answer() => {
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

    /// Whether a grader's verdict on the decision is not the gold's.
    pub fn is_overruled_by(&self, verdict: Option<GraderVerdict>) -> bool {
        let verdict = verdict.and_then(GraderVerdict::is_right);
        let (Some(verdict), Some((answer, _))) = (verdict, self.chosen) else { return false };
        self.deliberation.context.reader.is_right(answer, self.gold) == Some(!verdict)
    }

    fn by_gold(&self, answer: &str) -> Option<bool> {
        if self.is_long {
            None
        } else {
            self.deliberation.context.reader.is_right(answer, self.gold)
        }
    }
}
