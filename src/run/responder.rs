//! The methods of an experiment, answering questions from outside any dataset.

use std::sync::Arc;

use crate::answer::AnswerKind;
use crate::data::{Gold, Task, TaskRow};
use crate::diagnostic::one_of;
use crate::language::plan::{Cell, Study};
use crate::language::value::Value;
use crate::measure::cost_of;
use crate::models::broker::{Allowance, Broker, Budget, CallError};
use crate::models::{AskError, AskMode, Asker, EarlierReplies};
use crate::record::{Cost, NO_ANSWER};
use crate::stats::Key;

pub struct Responder {
    study: Study,
    broker: Broker,
    /// What one question may cost.
    budget: Budget,
}

#[derive(Default)]
pub struct Query {
    pub question: String,
    pub kind: AnswerKind,
    /// The experiment's first, unless given.
    pub seed: Option<u64>,
}

/// What a method decided, and what that cost.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Completion {
    /// The answer as an agent wrote it, or the label of a choice; `None` if the method abstained.
    pub answer: Option<String>,
    /// How a game ended, as JSON. A game has no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<serde_json::Value>,
    /// From 0 to 1. It takes 0.5 for each confidence that an agent did not state.
    #[serde(skip)]
    pub confidence: f64,
    /// The same, or `None` if it rests on such a confidence.
    #[serde(rename = "confidence")]
    pub known_confidence: Option<f64>,
    /// The reasons of the last agent that gave this answer.
    pub rationale: String,
    /// The method's name in the experiment.
    pub method: String,
    /// What the calls of the method and of its rewrites cost, cached or not.
    pub cost: Cost,
    /// The decision's notes, as JSON.
    pub notes: serde_json::Value,
    /// Whether any agent was simulated, in which case the answer means nothing.
    pub simulated: bool,
}

impl Completion {
    /// The answer, or "no answer".
    pub fn text(&self) -> &str {
        self.answer.as_deref().unwrap_or(NO_ANSWER)
    }
}

/// Why a question has no completion.
#[derive(Debug, thiserror::Error)]
pub enum CompletionError {
    #[error("{0}")]
    UnknownMethod(String),
    #[error("{0}")]
    Budget(String),
    /// A model's server failed.
    #[error("{0}")]
    Upstream(String),
    /// The method itself failed.
    #[error("{0}")]
    Fault(String),
}

impl Responder {
    /// Each of `limits` that is set replaces that of the experiment's `budget`.
    pub fn new(study: Study, broker: Broker, limits: Budget) -> Result<Self, CallError> {
        let budget = Budget {
            calls: limits.calls.or(study.budget.calls),
            tokens: limits.tokens.or(study.budget.tokens),
            usd: limits.usd.or(study.budget.usd),
        };
        for model in study.models() {
            broker.preflight(model)?;
            if model.is_real() {
                Allowance::new(budget).check_price(model)?;
            }
        }
        Ok(Self { study, broker, budget })
    }

    /// A study made for questions has one cell.
    fn cell(&self) -> &Cell {
        &self.study.cells[0]
    }

    pub fn methods(&self) -> impl Iterator<Item = &str> {
        self.cell().arms.iter().map(|arm| &*arm.name)
    }

    pub fn is_simulated(&self) -> bool {
        self.study.is_simulated()
    }

    /// The place of a method among [`Self::methods`].
    pub fn find(&self, method: &str) -> Result<usize, CompletionError> {
        self.cell().arm_named(method).ok_or_else(|| {
            let help = one_of(method, self.methods());
            CompletionError::UnknownMethod(format!("there is no method `{method}`; {help}"))
        })
    }

    pub async fn complete(
        &self,
        method: usize,
        query: Query,
    ) -> Result<Completion, CompletionError> {
        let Query { question, kind, seed } = query;
        let cell = self.cell();
        let arm = &cell.arms[method];
        let id = Key::new("question").text(&question).hex();
        let task = Arc::new(Task { id, question, kind, ..Task::default() });
        let row = TaskRow { task, gold: Arc::new(Gold::default()) };
        let begun = arm.begin(&cell.globals, &row, seed.unwrap_or(cell.seeds[0]));
        let mut deliberation = begun.map_err(|fault| self.completion_error(fault.into()))?;
        let allowance = Allowance::new(self.budget);
        let stored = EarlierReplies::default();
        let mut asker = Asker::new(&self.study, &self.broker, &stored, AskMode::Within(&allowance));
        let decided = asker.deliberate(&mut deliberation, &row.gold).await;
        let decision = decided.map_err(|error| self.completion_error(error))?;
        let messages = &deliberation.transcript.messages;
        let answer = if row.task.kind.is_open() {
            decision.answer.as_ref().map(|answer| deliberation.written(answer))
        } else {
            decision.answer.clone()
        };
        let last_supporter = messages.iter().rfind(|message| {
            message.answer().is_some() && message.answer() == decision.answer.as_ref()
        });
        let content = last_supporter.and_then(|message| message.content.get());
        let rewrites = deliberation.transcript.rewrites.questions.iter();
        let costs_of_rewrites =
            rewrites.filter_map(|asked| Some(asked.message.content.get()?.cost()));
        let is_game = decision.outcome.is_some() && answer.is_none();
        let has_confidence = !deliberation.has_imputed && !is_game;
        Ok(Completion {
            answer: answer.as_deref().map(String::from),
            outcome: decision.outcome.clone().map(|fields| Value::Record(fields).to_json()),
            confidence: decision.confidence,
            known_confidence: has_confidence.then_some(decision.confidence),
            rationale: content.map_or("", |content| &content.rationale).into(),
            method: arm.name.to_string(),
            cost: Cost::sum(costs_of_rewrites.chain([cost_of(messages)])),
            notes: Value::Record(decision.notes.clone()).to_json(),
            simulated: arm.is_simulated(),
        })
    }

    fn completion_error(&self, error: AskError) -> CompletionError {
        match error {
            AskError::Fault(fault) => {
                CompletionError::Fault(self.study.program.sources.one_line(&fault))
            }
            AskError::Unscripted(error) => CompletionError::Fault(error),
            AskError::Call(CallError::Budget(error)) => CompletionError::Budget(error),
            AskError::Call(CallError::Fatal { message, help }) => {
                CompletionError::Upstream(format!("{message}; {help}"))
            }
            AskError::Call(error) => CompletionError::Upstream(error.to_string()),
            AskError::Missing(_) => CompletionError::Upstream(CallError::Offline.to_string()),
        }
    }
}
