//! Asks a method's opening question of its agents in rotation, as often as wanted.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Deliberation, EvalError, Evaluator, PromptRecipe, Question, settled};
use crate::language::value::{Agent, Name, Value};

/// How a method opens, if its first ask is private and gives answers.
pub struct Opening {
    first: Arc<PromptRecipe>,
    /// Each private answer to that prompt which the method asks for before it reads any reply.
    answers: Vec<OpeningAnswer>,
}

#[derive(Clone)]
struct OpeningAnswer {
    agent: Arc<Agent>,
    turn: usize,
    recipe: Arc<PromptRecipe>,
}

impl Opening {
    /// The name of its prompt.
    pub fn prompt(&self) -> Name {
        self.first.prompt.as_closure().map(|prompt| prompt.name.clone()).unwrap_or_default()
    }
}

impl Deliberation {
    /// Of a deliberation that waits for its first replies. `None` if its first ask is not private, or
    /// gives no answers.
    pub fn opening(&self) -> Option<Opening> {
        let private_recipe = |question: &Question| {
            let recipe = question.origin.clone()?;
            let is_private = question.message.round == 0 && !recipe.ask.in_turn;
            (is_private && question.wants_an_answer()).then_some(recipe)
        };
        let prompt_of =
            |recipe: &PromptRecipe| recipe.prompt.as_closure().map(|prompt| prompt.item);
        let first = private_recipe(self.transcript.questions.first()?)?;
        let mut answers = Vec::new();
        for question in &self.transcript.questions {
            if let Some(recipe) = private_recipe(question)
                && prompt_of(&recipe) == prompt_of(&first)
            {
                let agent = question.message.agent.clone();
                answers.push(OpeningAnswer { agent, turn: question.message.turn, recipe });
            }
        }
        Some(Opening { first, answers })
    }

    /// A deliberation on the same task that waits for `size` private answers. Each has the request that
    /// the method's own ask would send to that agent in that turn, so the two share their replies.
    pub fn poll(&self, opening: &Opening, size: usize) -> Result<Self, EvalError> {
        let span = opening.first.ask.span;
        let kind = "answer".into();
        let mut evaluator = Evaluator::new(&self.globals, Some(&self.context));
        evaluator.panel = self.agents.as_slice().into();
        for OpeningAnswer { agent, recipe, .. } in self.order_of_asking(opening, size) {
            let draft = settled(evaluator.transcript.draft(&agent, &kind, span), span)?;
            let known = evaluator.with_knowledge(&recipe.ask, draft, &mut recipe.frame.clone());
            let draft = settled(known, span)?;
            let question = settled(evaluator.question(&recipe, draft, Vec::new()), span)?;
            evaluator.transcript.add_question(question);
        }
        Ok(self.with_questions(evaluator.transcript.questions))
    }

    /// The opening's own answers come first, so that a plain vote is its own vote. Then each agent that
    /// has answered least often is asked. The lot orders equals, so the order of the panel does not matter.
    fn order_of_asking(&self, opening: &Opening, size: usize) -> Vec<OpeningAnswer> {
        let lot = |agent: &Agent| self.context.key("vote").text(&agent.name).digest();
        let mut order = opening.answers.clone();
        order.sort_by_cached_key(|answer| (answer.turn, lot(&answer.agent)));
        let mut turns = HashMap::<&Name, usize>::new();
        for answer in &opening.answers {
            *turns.entry(&answer.agent.name).or_default() += 1;
        }
        let mut voters = self.voters(opening);
        voters.sort_by_cached_key(|agent| lot(agent));
        voters.dedup_by(|one, other| one.name == other.name);
        for turn in 0..size {
            if order.len() >= size {
                break;
            }
            for agent in
                voters.iter().filter(|agent| turns.get(&agent.name).is_none_or(|own| *own <= turn))
            {
                let own = opening.answers.iter().find(|answer| answer.agent.name == agent.name);
                let recipe = own.map_or(&opening.first, |answer| &answer.recipe).clone();
                order.push(OpeningAnswer { agent: Arc::clone(agent), turn, recipe });
            }
        }
        order.truncate(size);
        order
    }

    /// The agents of the opening, and the panel unless the method has no use for it.
    fn voters<'a>(&'a self, opening: &'a Opening) -> Vec<&'a Arc<Agent>> {
        let mut voters: Vec<_> = opening.answers.iter().map(|answer| &answer.agent).collect();
        let panel = || self.agents.as_slice().iter().filter_map(Value::as_agent);
        let is_of_panel =
            |question: &Question| panel().any(|member| member.name == question.message.agent.name);
        if self.transcript.questions.iter().any(is_of_panel) {
            voters.extend(panel());
        }
        voters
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
