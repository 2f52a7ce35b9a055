//! Whether a single answer in a transcript is right. Every view of a result asks here.

use crate::answer::{AnswerKind, OpenAnswers};
use crate::data::Gold;
use crate::language::plan::Study;
use crate::language::value::Message;
use crate::run::Outcome;

pub struct Grading<'a> {
    outcome: &'a Outcome,
    gold: &'a Gold,
    /// The decision's answer with its unit: 6 weeks and 6 months share a vote, but not a grade.
    chosen: Option<&'a str>,
    /// Prose and code are not wrong for differing from the reference.
    is_long: bool,
    /// Whether a grader might accept what the gold does not.
    is_up_to_a_grader: bool,
}

impl<'a> Grading<'a> {
    pub fn of(study: &'a Study, outcome: &'a Outcome) -> Self {
        let (cell, _, row) = study.locate(outcome.trial);
        let is_up_to_a_grader = cell.grader.as_ref().is_some_and(|grader| {
            // A simulated judge goes by the gold.
            let is_simulated = grader.model().is_some_and(|model| model.is_simulated());
            grader.applies_to(row) && grader.gives_verdicts(&study.program) && !is_simulated
        });
        let is_long = row.task.kind == AnswerKind::Open(OpenAnswers::Long);
        let chosen = outcome.decided().and_then(|decided| {
            let transcript = &outcome.deliberation.as_ref()?.transcript;
            Some(transcript.in_full(decided.decision.answer.as_ref()?))
        });
        Self { outcome, gold: &row.gold, chosen, is_long, is_up_to_a_grader }
    }

    /// The decision's answer has the decision's grade. A grader saw no other, so beside one any
    /// other answer that misses the gold has none.
    pub fn answer(&self, answer: &str) -> Option<bool> {
        let transcript = &self.outcome.deliberation.as_ref()?.transcript;
        self.with_unit(transcript.in_full(answer))
    }

    /// The same for a message's answer, if it has one.
    pub fn answer_in(&self, message: &Message) -> Option<bool> {
        self.with_unit(in_full(message)?)
    }

    fn with_unit(&self, answer: &str) -> Option<bool> {
        match self.outcome.decided() {
            Some(decided) if self.chosen == Some(answer) => decided.correct,
            _ => self.by_gold(answer).filter(|is_right| *is_right || !self.is_up_to_a_grader),
        }
    }

    /// An unreadable answer is wrong, as an abstention is. A note has no grade.
    pub fn message(&self, message: &Message) -> Option<bool> {
        match message.answer() {
            Some(_) => self.answer_in(message),
            None if self.is_up_to_a_grader && message.is_answer() => {
                self.matches_gold(message).or(Some(false))
            }
            None => self.matches_gold(message),
        }
    }

    /// As [`Self::message`] would be without a grader.
    pub fn matches_gold(&self, message: &Message) -> Option<bool> {
        if let Some(answer) = in_full(message) {
            return self.by_gold(answer);
        }
        let gold = self.gold.answer.as_ref().filter(|_| message.is_answer() && !self.is_long)?;
        Some(
            message
                .content
                .get()?
                .spells(gold, &self.outcome.deliberation.as_ref()?.context.reader),
        )
    }

    /// Whether an answer lacks a grade only because the grader never saw it.
    pub fn is_unseen(&self, message: &Message) -> bool {
        self.is_up_to_a_grader && message.answer().is_some() && self.message(message).is_none()
    }

    /// Whether the grader's verdict on the decision is not the gold's.
    pub fn is_overruled(&self) -> bool {
        let overruled = self.outcome.decided().and_then(|decided| {
            let (verdict, answer) = (decided.verdict??, decided.decision.answer.as_ref()?);
            Some(self.outcome.is_right(answer, self.gold)? != verdict)
        });
        overruled.unwrap_or(false)
    }

    /// Of an answer with its unit.
    fn by_gold(&self, answer: &str) -> Option<bool> {
        let reader = &self.outcome.deliberation.as_ref()?.context.reader;
        if self.is_long { None } else { reader.is_right(answer, self.gold) }
    }
}

/// A message's answer with its unit.
fn in_full(message: &Message) -> Option<&str> {
    let answer = message.answer()?;
    Some(message.content.get()?.in_full.as_ref().unwrap_or(answer))
}
