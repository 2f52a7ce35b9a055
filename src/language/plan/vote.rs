//! The plan of a row's vote of the same cost: what it asks, and the most that it can cost.

use std::sync::Arc;

use super::cost::{cost_of_asking, tokens_in};
use super::worst_case::PlannedOpening;
use super::{Arm, PlannedCost};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::eval::EvalError;
use crate::language::value::{Agent, Closure, Value};

pub struct VotePlan {
    /// The most answers that it may draw for a task.
    pub samples: usize,
    /// The claim or the analysis that needs it.
    pub span: Span,
    /// A plain vote of the row's agents. Its first ask is used if the row's own is not private, or
    /// gives no answers.
    pub plain_vote: Arm,
    /// How the answers are counted.
    pub rule: Arc<Closure>,
    /// Whether an analysis wants it. It then goes on to the cost of the dearest row, so that a frontier
    /// can be drawn, and lasts as long as its row.
    pub is_for_an_analysis: bool,
}

impl VotePlan {
    /// The most that drawing for one task can cost. Which of the `panel` are asked most often goes by lot.
    pub(super) fn cost(
        &self,
        panel: &[Value],
        opening: &PlannedOpening,
    ) -> Result<PlannedCost, EvalError> {
        let mut dearest = PlannedCost::default();
        for agent in panel.iter().filter_map(Value::as_agent).chain(&opening.agents) {
            self.refuse_temperature_zero(agent, opening)?;
            let input = opening.input_tokens + tokens_in(agent.role.as_deref().map_or(0, str::len));
            dearest = dearest.max(cost_of_asking(agent, input, opening.output_tokens, true));
        }
        Ok(dearest.times(self.samples as f64))
    }

    /// A vote with another prompt than the row's could lose for that reason alone.
    pub(super) fn unlabelled_opening(&self, ask: Span) -> EvalError {
        let message = "a vote of the same cost cannot tell if this text is an answer";
        let error = Diagnostic::new(Code::NoAnswers, ask, message)
            .label("its prompt asks for plain text")
            .related(self.span, "the vote is needed here")
            .help("end the ask with `as \"answer\"` to vote with its prompt, or else with `as \"note\"`");
        Box::new(error)
    }

    fn refuse_temperature_zero(
        &self,
        agent: &Agent,
        opening: &PlannedOpening,
    ) -> Result<(), EvalError> {
        let asked = opening.temperature.or(agent.temperature);
        if agent.model.temperature_in_effect(asked) != Some(0.0) {
            return Ok(());
        }
        let message =
            format!("a vote of the same cost would ask `{}` at temperature 0", agent.name);
        let error = Diagnostic::new(Code::Value, self.span, message)
            .label("its samples would be copies, which any method beats")
            .related(self.plain_vote.span, "the vote uses the agents of this method")
            .help("give the agents a `temperature` above 0, such as 0.7");
        Err(Box::new(error))
    }
}
