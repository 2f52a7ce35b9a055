//! What became of one trial, while its program's values are still at hand. A record is made from it.

use std::any::Any;
use std::sync::Arc;

use super::SameCostVote;
use crate::language::eval::{AnswerGrades, Deliberation, EvalError};
use crate::language::value::{Content, Decision, Message, Value};
use crate::models::SideWork;
use crate::record::{Cost, GraderVerdict, Injection, Trial};

/// The same for every trial, since what had been spent by then is a matter of scheduling.
pub const OVER_BUDGET: &str = "the budget was reached before this task was done";

pub struct Outcome {
    pub trial: Trial,
    /// As far as the method came; `None` if it could not begin.
    pub deliberation: Option<Deliberation>,
    pub result: Result<Decided, TrialError>,
    /// That of its messages.
    pub cost: Cost,
    pub side_work: Vec<SideWork>,
}

pub struct Decided {
    pub decision: Arc<Decision>,
    /// `None` if the task has no gold.
    pub correct: Option<bool>,
    /// `None` unless a grader was asked for one.
    pub verdict: Option<GraderVerdict>,
    /// What a rubric, a command or the unit tests made of the answer.
    pub grade: Value,
    /// Those of other answers too.
    pub grades: AnswerGrades,
    pub injection: Option<Injection>,
    /// `None` unless a claim or an analysis compares its row with one.
    pub vote: Option<Arc<SameCostVote>>,
    /// The reply of each scan, by its name; `none` until they are made.
    pub scans: Value,
    /// What each analysis learned by calls of its own.
    pub asked: Vec<Box<dyn Any + Send + Sync>>,
}

#[derive(Clone)]
pub struct TrialError {
    pub error: String,
    /// The mistake in the program, if it was one.
    pub fault: Option<EvalError>,
    /// Whether a call or the budget failed it, so that another try may end differently.
    pub is_transient: bool,
}

impl Outcome {
    pub fn new(
        trial: Trial,
        deliberation: Option<Deliberation>,
        result: Result<Decided, TrialError>,
        side_work: Vec<SideWork>,
    ) -> Self {
        let cost = cost_of(deliberation.as_ref().map_or(&[], |begun| &begun.transcript.messages));
        Self { trial, deliberation, result, cost, side_work }
    }

    pub fn decided(&self) -> Option<&Decided> {
        self.result.as_ref().ok()
    }

    /// Unless it was decided, some may have no content.
    pub fn messages(&self) -> &[Arc<Message>] {
        self.deliberation.as_ref().map_or(&[], |deliberation| &deliberation.transcript.messages)
    }

    /// Whether a canonical answer to its task is right; `None` if it has no grade.
    pub fn is_right(&self, answer: &str) -> Option<bool> {
        let Deliberation { context, transcript, .. } = self.deliberation.as_ref()?;
        self.decided()?.grades.of(transcript.in_full(answer), &context.reader)
    }

    /// Whether its confidence may rest on the stand-in for one that was not stated.
    pub fn is_imputed(&self) -> bool {
        self.deliberation.as_ref().is_some_and(|deliberation| deliberation.has_imputed)
    }

    /// Whether the budget cut it short, so that which replies it has is a matter of scheduling.
    pub fn is_over_budget(&self) -> bool {
        self.result.as_ref().is_err_and(|failed| failed.error == OVER_BUDGET)
    }
}

impl Decided {
    /// What the analysis that keeps a `T` has asked.
    pub fn asked<T: Any>(&self) -> Option<&T> {
        self.asked.iter().find_map(|asked| asked.downcast_ref())
    }
}

impl Content {
    pub fn cost(&self) -> Cost {
        if !self.called {
            return Cost::sum([]);
        }
        Cost {
            calls: self.calls() as u64,
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            usd: self.usd,
        }
    }
}

pub fn cost_of(messages: &[Arc<Message>]) -> Cost {
    Cost::sum(messages.iter().filter_map(|message| message.content.get()).map(Content::cost))
}
