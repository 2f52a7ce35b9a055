//! A panel's private answers, and the rows that an analysis is about.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, one_of};
use crate::language::eval::{Deliberation, EvalError};
use crate::language::plan::Cell;
use crate::language::value::{Agent, Message, Setting, Value};
use crate::measure::Outcome;

/// The private answer of each member that gave one, in the panel's order.
pub fn private_answers(outcome: &Outcome) -> impl Iterator<Item = &Arc<Message>> {
    outcome.deliberation.iter().flat_map(private_round).filter_map(|(_, answer)| answer)
}

/// Each member, and its first private answer.
pub fn private_round(
    deliberation: &Deliberation,
) -> impl Iterator<Item = (&Arc<Agent>, Option<&Arc<Message>>)> {
    let mut first_answers = HashMap::new();
    for message in private_samples(deliberation) {
        first_answers.entry(&message.agent.name).or_insert(message);
    }
    let members = deliberation.agents.as_slice().iter().filter_map(Value::as_agent);
    members.map(move |member| (member, first_answers.get(&member.name).copied()))
}

/// Every answer of round 0 by a member of the panel. One that was only asked for because of the replies
/// counts too, or a method would lose just the tasks on which its agents disagreed. A round that opens
/// `in turn` is private for nobody, since its first speaker alone would pass for the panel.
pub fn private_samples(deliberation: &Deliberation) -> Vec<&Arc<Message>> {
    let members = deliberation.agents.as_slice().iter().filter_map(Value::as_agent);
    let names: HashSet<_> = members.map(|member| &member.name).collect();
    let is_sample = |message: &Message| {
        message.round == 0 && message.is_answer() && names.contains(&message.agent.name)
    };
    let mut questions = deliberation.transcript.questions.iter();
    if names.len() > 1
        && questions.any(|question| is_sample(&question.message) && question.is_in_turn())
    {
        return Vec::new();
    }
    let messages = &deliberation.transcript.messages;
    let samples: Vec<_> = messages.iter().filter(|message| is_sample(message)).collect();
    // That is how another tool's transcript shows a round in turn.
    if samples.iter().any(|message| message.is_recorded && message.exposed) {
        return Vec::new();
    }
    samples
}

/// Fails unless these arguments of an analysis name rows of the experiment.
pub fn check_rows(setting: &Setting, cell: &Cell, arguments: &[&str]) -> Result<(), EvalError> {
    let mut names = arguments.iter().flat_map(|argument| setting.get(argument).texts());
    let Some(name) = names.find(|name| cell.arm_named(name).is_none()) else { return Ok(()) };
    let error = Diagnostic::new(
        Code::UnknownName,
        setting.span,
        format!("there is no method `{name}` in this experiment"),
    );
    Err(Box::new(error.help(one_of(&name, cell.arms.iter().map(|arm| &arm.name)))))
}

/// Whether `rows` names this arm, or is left out.
pub fn is_chosen(setting: &Setting, cell: &Cell, arm: usize) -> bool {
    let rows = setting.get("rows");
    rows.is_none() || rows.as_slice().iter().any(|row| row.as_text() == Some(&cell.arms[arm].name))
}

/// The indices of the arms that `rows` names, or of all if it is left out.
pub fn chosen_arms(setting: &Setting, cell: &Cell) -> Vec<usize> {
    (0..cell.arms.len()).filter(|arm| is_chosen(setting, cell, *arm)).collect()
}
