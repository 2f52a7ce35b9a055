//! Asks a method's opening question of its agents in rotation, as often as wanted.

use std::sync::Arc;

use super::{Deliberation, EvalError, Evaluator, PromptRecipe, Question, settled};
use crate::language::value::{Name, Value};

/// A method's first ask, which is private and gives answers.
pub struct Opening(Arc<PromptRecipe>);

impl Opening {
    /// The name of its prompt.
    pub fn prompt(&self) -> Name {
        self.0.prompt.as_closure().map(|prompt| prompt.name.clone()).unwrap_or_default()
    }
}

impl Deliberation {
    /// `None` if its first ask is not private, gives no answers, or has not been made.
    pub fn opening(&self) -> Option<Opening> {
        let first = self.transcript.questions.first()?;
        let recipe = first.origin.as_ref()?;
        let is_private = first.message.round == 0 && !recipe.ask.in_turn;
        (is_private && first.wants_an_answer()).then(|| Opening(recipe.clone()))
    }

    /// A deliberation on the same task that waits for `size` private answers. Each has the request that
    /// the method's own ask would send to that agent in that turn, so the two share their replies.
    pub fn poll(&self, opening: &Opening, size: usize) -> Result<Self, EvalError> {
        let Opening(recipe) = opening;
        let span = recipe.ask.span;
        let kind = "answer".into();
        let mut evaluator = Evaluator::new(&self.globals, Some(&self.context));
        evaluator.panel = self.agents.as_slice().into();
        for agent in self.agents.as_slice().iter().filter_map(Value::as_agent).cycle().take(size) {
            let draft = settled(evaluator.transcript.draft(agent, &kind, span), span)?;
            let question = settled(evaluator.question(recipe, draft, Vec::new()), span)?;
            evaluator.transcript.add_question(question);
        }
        Ok(self.with_questions(evaluator.transcript.questions))
    }

    /// A deliberation on the same task that holds only these questions and their messages.
    pub fn with_questions(&self, questions: Vec<Question>) -> Self {
        let context = self.context.clone();
        let mut other =
            Self::new(&self.globals, &Value::None, self.agents.clone(), context, self.span);
        other.transcript.messages =
            questions.iter().map(|question| question.message.clone()).collect();
        other.transcript.questions = questions;
        other
    }
}
