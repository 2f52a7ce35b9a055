//! A panel's private answers, and the rows that an analysis is about.

use std::sync::Arc;

use crate::diagnostic::{Code, Diagnostic, one_of};
use crate::eval::Fault;
use crate::plan::Cell;
use crate::run::Outcome;
use crate::value::{Agent, Message, Setting, Value};

/// The private answer of each member that gave one, in the panel's order.
pub fn private_answers(outcome: &Outcome) -> impl Iterator<Item = &Arc<Message>> {
    let members = outcome.deliberation.iter().flat_map(|it| it.agents.as_slice());
    members.filter_map(Value::as_agent).filter_map(|it| private_answer(outcome.messages(), it))
}

/// A member's first answer of round 0. A round that opens `in turn` is private for nobody, since its
/// first speaker alone would pass for the panel.
pub fn private_answer<'a>(
    messages: &'a [Arc<Message>],
    member: &Agent,
) -> Option<&'a Arc<Message>> {
    let opening = || messages.iter().filter(|it| it.round == 0 && it.is_answer());
    let first = |name| opening().find(|it| it.agent.name == name);
    let mut exposed = opening().filter(|it| it.load > 0);
    let is_open = exposed.any(|it| first(it.agent.name.clone()).is_some_and(|it| it.load > 0));
    first(member.name.clone()).filter(|_| !is_open)
}

/// Fails unless these arguments of an analysis name rows of the experiment.
pub fn check_rows(setting: &Setting, cell: &Cell, arguments: &[&str]) -> Result<(), Fault> {
    let mut names = arguments.iter().flat_map(|argument| setting.get(argument).texts());
    let Some(name) = names.find(|name| cell.entrant_named(name).is_none()) else { return Ok(()) };
    let error =
        Diagnostic::new(Code::UnknownName, setting.span, format!("there is no row `{name}`"));
    Err(Box::new(error.help(one_of(&name, cell.entrants.iter().map(|entrant| &entrant.name)))))
}

/// Whether `rows` names this entrant, or is left out.
pub fn is_chosen(setting: &Setting, cell: &Cell, entrant: usize) -> bool {
    let rows = setting.get("rows");
    rows.is_none()
        || rows.as_slice().iter().any(|it| it.as_text() == Some(&cell.entrants[entrant].name))
}
