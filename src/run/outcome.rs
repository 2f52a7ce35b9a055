//! What became of one trial.

use std::sync::Arc;

use serde::Serialize;

use super::opening::Opening;
use crate::data::{Gold, ReplyReader};
use crate::language::eval::{Deliberation, EvalError};
use crate::language::value::{Decision, Message, Value};
use crate::measure::analysis::counterfactual::calls::Counterfactual;
use crate::record::{CallKey, Injection, Reply, Trial, Usage};

pub struct Outcome {
    pub trial: Trial,
    /// `None` after a failed call: how far the trial came by then is a matter of scheduling.
    pub deliberation: Option<Deliberation>,
    pub result: Result<Decided, TrialError>,
    /// The replies of real models that it used.
    pub replies: Vec<(CallKey, Arc<Reply>)>,
    pub charges: Vec<Charge>,
    /// Holds the notes of all that it read.
    pub reader: ReplyReader,
    /// Only after a failed call.
    pub opening: Option<Opening>,
}

/// What one call to a server costs, whether or not this process paid for it.
#[derive(Clone)]
pub struct Charge {
    pub key: CallKey,
    pub usage: Usage,
    pub usd: Option<f64>,
}

pub struct Decided {
    pub decision: Arc<Decision>,
    /// `None` if the task has no gold.
    pub correct: Option<bool>,
    /// If a grader was asked: its verdict, or `None` if that was unreadable.
    pub verdict: Option<Option<bool>>,
    /// What a rubric, a command or the unit tests made of the answer.
    pub grade: Value,
    pub counterfactuals: Vec<Counterfactual>,
    /// The private answers drawn for `equal_cost`, if this trial drew them.
    pub pool: Vec<Arc<Message>>,
    pub injection: Option<Injection>,
}

#[derive(Clone)]
pub struct TrialError {
    pub error: String,
    /// The mistake in the program, if it was one.
    pub fault: Option<EvalError>,
    /// Whether running again may end differently, so that a replay must be told of it.
    pub is_transient: bool,
}

/// What a method's calls cost, cached or not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cost {
    /// Calls to models.
    pub calls: u64,
    /// Tokens in their prompts.
    pub input_tokens: u64,
    /// Tokens in their replies.
    pub output_tokens: u64,
    /// US dollars; `None` unless every call has a price.
    pub usd: Option<f64>,
}

impl Cost {
    pub(crate) fn on(messages: &[Arc<Message>]) -> Self {
        let called =
            messages.iter().filter_map(|it| it.content.get()).filter(|content| content.called);
        called.fold(Self { usd: Some(0.0), ..Self::default() }, |sum, content| Self {
            calls: sum.calls + content.calls() as u64,
            input_tokens: sum.input_tokens.saturating_add(content.input_tokens),
            output_tokens: sum.output_tokens.saturating_add(content.output_tokens),
            usd: sum.usd.zip(content.usd).map(|(sum, usd)| sum + usd),
        })
    }
}

impl Outcome {
    pub(super) fn with_opening(self, opening: Option<Opening>) -> Self {
        let Some(kept) = &opening else { return self };
        Self { reader: kept.deliberation.context.reader.clone(), opening, ..self }
    }

    /// The transcript, as far as it was answered.
    pub fn messages(&self) -> &[Arc<Message>] {
        self.deliberation.as_ref().map_or(&[], |it| it.transcript.answered())
    }

    pub fn spent(&self) -> Cost {
        if self.deliberation.is_some() { Cost::on(self.messages()) } else { Cost::default() }
    }

    /// Whether a server left some of its tokens uncounted.
    pub fn has_estimates(&self) -> bool {
        self.replies.iter().any(|(_, reply)| reply.is_estimated)
    }

    /// Whether a canonical answer to its task is right; `None` without a gold or a transcript.
    pub fn is_right(&self, answer: &str, gold: &Gold) -> Option<bool> {
        let Deliberation { context, transcript, .. } = self.deliberation.as_ref()?;
        context.reader.is_right(transcript.in_full(answer), gold)
    }

    /// Whether its confidence may rest on the stand-in for one that was not stated.
    pub fn is_imputed(&self) -> bool {
        self.deliberation.as_ref().is_some_and(|deliberation| deliberation.has_imputed)
    }

    pub fn decided(&self) -> Option<&Decided> {
        self.result.as_ref().ok()
    }
}

/// The most frequent answer. A tie goes to the one given first.
pub fn leader<'a>(messages: impl IntoIterator<Item = &'a Arc<Message>>) -> Option<&'a Arc<str>> {
    let mut tallies: Vec<(&Arc<str>, usize, usize)> = Vec::new();
    for (message, answer) in messages.into_iter().filter_map(|it| Some((it, it.answer()?))) {
        match tallies.iter_mut().find(|(known, ..)| *known == answer) {
            Some((_, count, first)) => (*count, *first) = (*count + 1, message.id.min(*first)),
            None => tallies.push((answer, 1, message.id)),
        }
    }
    let best = tallies.into_iter().max_by_key(|(_, count, first)| (*count, usize::MAX - first));
    best.map(|(answer, ..)| answer)
}
