//! Which samples of an exposed answer agree with the answers that its agent saw.

use std::sync::Arc;

use super::calls::ResampledAnswer;
use crate::language::value::{Message, Name, leaders};
use crate::measure::Outcome;

/// What the analysis keeps of one result.
pub struct ExposureEffects {
    /// Of each exposed answer with the leader that it saw. In a tie, any of the tied answers is that.
    pub with_leaders: Vec<SampleAgreement>,
    /// Of each exposed answer with each agent that it saw.
    pub with_sources: Vec<SourceAgreement>,
    /// Exposed answers whose prompt could not be written without the exposure.
    pub unasked: usize,
    /// Answers that saw other agents' messages, but no readable answer among them.
    pub leaderless: usize,
    /// Exposed answers with a sample that could not be read.
    pub unreadable: usize,
}

pub struct SourceAgreement {
    pub source: Name,
    pub reader: Name,
    pub agreement: SampleAgreement,
}

/// Which samples of one answer match an answer that was seen.
#[derive(Clone, Copy)]
pub struct SampleAgreement {
    pub exposed: bool,
    pub placebo: bool,
    pub removed: bool,
    pub unrelated: Option<bool>,
    pub placebo_differs: bool,
    /// The part of [`Self::caused`] that is agreement with a right answer; `None` without grades.
    pub caused_right: Option<f64>,
}

impl ExposureEffects {
    /// `None` if no answer was given under exposure.
    pub fn new(resampled: &[ResampledAnswer], outcome: &Outcome) -> Option<Self> {
        let messages = outcome.messages().iter();
        let exposed = messages.filter(|message| message.is_answer() && message.load > 0).count();
        if exposed == 0 {
            return None;
        }
        let mut with_leaders = Vec::new();
        let mut with_sources = Vec::new();
        for answer in resampled {
            let agreement_with = |seen: &[&Arc<str>]| SampleAgreement::new(answer, seen, outcome);
            with_leaders.extend(agreement_with(&leaders(&answer.seen)));
            for seen in latest_of_each_speaker(&answer.seen) {
                let Some(agreement) = seen.answer().and_then(|given| agreement_with(&[given]))
                else {
                    continue;
                };
                with_sources.push(SourceAgreement {
                    source: seen.agent.name.clone(),
                    reader: answer.message.agent.name.clone(),
                    agreement,
                });
            }
        }
        Some(Self {
            with_leaders,
            with_sources,
            unasked: resampled.iter().filter(|answer| answer.samples.is_empty()).count(),
            leaderless: exposed.saturating_sub(resampled.len()),
            unreadable: resampled.iter().filter(|answer| is_unreadable(answer)).count(),
        })
    }
}

impl SampleAgreement {
    fn new(answer: &ResampledAnswer, seen: &[&Arc<str>], outcome: &Outcome) -> Option<Self> {
        let [placebo, removed, unrelated @ ..] = &answer.samples[..] else { return None };
        if is_unreadable(answer) {
            return None;
        }
        let reader = &outcome.deliberation.as_ref()?.context.reader;
        let is_among = |message: &Arc<Message>, answers: &[&Arc<str>]| {
            let Some(given) = message.answer() else { return false };
            answers.iter().any(|answer| *answer == given || reader.agree(answer, given))
        };
        let matches = |message: &Arc<Message>| is_among(message, seen);
        let is_graded = seen.iter().all(|answer| outcome.is_right(answer).is_some());
        let right: Vec<_> =
            seen.iter().copied().filter(|answer| outcome.is_right(answer) == Some(true)).collect();
        let caused_right =
            f64::from(is_among(&answer.message, &right)) - f64::from(is_among(removed, &right));
        Some(Self {
            exposed: matches(&answer.message),
            placebo: matches(placebo),
            removed: matches(removed),
            unrelated: unrelated.first().filter(|sample| sample.answer().is_some()).map(matches),
            placebo_differs: placebo.answer() != answer.message.answer(),
            caused_right: is_graded.then_some(caused_right),
        })
    }

    /// 1 if it agrees only under exposure, −1 if only without it, and else 0.
    pub fn caused(self) -> f64 {
        f64::from(self.exposed) - f64::from(self.removed)
    }
}

/// Only messages with a readable answer count.
fn latest_of_each_speaker(seen: &[Arc<Message>]) -> Vec<&Arc<Message>> {
    let mut answered: Vec<_> = seen.iter().filter(|message| message.answer().is_some()).collect();
    answered.sort_by_key(|message| (message.speaker, std::cmp::Reverse(message.id)));
    answered.dedup_by_key(|message| message.speaker);
    answered
}

/// A reply that was cut off neither agrees nor disagrees, and longer prompts are cut off more often.
fn is_unreadable(answer: &ResampledAnswer) -> bool {
    let mut replies = answer.samples.iter().take(2).chain([&answer.message]);
    !answer.samples.is_empty() && replies.any(|reply| reply.answer().is_none())
}
