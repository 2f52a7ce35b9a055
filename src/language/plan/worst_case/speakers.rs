//! Finds two different agents of one name before a run does.

use std::sync::Arc;

use super::{Planned, Planner};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::value::Agent;

/// The agents that have spoken or are in the panel by now.
#[derive(Default)]
pub(super) struct Speakers {
    /// Those on the path that leads here.
    sure: Vec<Arc<Agent>>,
    /// Those in the branches that have ended since this one began.
    possible: Vec<Arc<Agent>>,
}

impl Planner<'_> {
    pub(super) fn add_speaker(&mut self, agent: &Arc<Agent>, span: Span) -> Planned<()> {
        let Speakers { sure, possible } = &mut self.speakers;
        if sure.iter().chain(&*possible).any(|known| known.name == agent.name && known != agent) {
            let message = format!("two different agents are both named `{}`", agent.name);
            let mut error = Diagnostic::new(Code::Duplicate, self.row, message)
                .label("in one run of this method")
                .help("rename a panel's group, or give one of them another `name`");
            if span != self.row {
                error = error.related(span, "the second is asked here");
            }
            return Err(Box::new(error));
        }
        if !sure.iter().any(|known| known.name == agent.name) {
            sure.push(agent.clone());
        }
        Ok(())
    }

    /// Follows a branch that may not be taken. Its agents are not compared with those of other such
    /// branches, since their conditions may exclude each other.
    pub(super) fn in_optional_branch(
        &mut self,
        follow: impl FnOnce(&mut Self) -> Planned,
    ) -> Planned {
        let sure = self.speakers.sure.len();
        let mut possible = std::mem::take(&mut self.speakers.possible);
        let result = self.conditionally(false, follow)?;
        for agent in self.speakers.sure.drain(sure..).chain(self.speakers.possible.drain(..)) {
            if !possible.contains(&agent) {
                possible.push(agent);
            }
        }
        self.speakers.possible = possible;
        Ok(result)
    }
}
