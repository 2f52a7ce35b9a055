//! What can be told of an exposure before there are messages.

use std::sync::Arc;

use super::{Planned, Planner};
use crate::diagnostic::{Code, Diagnostic, Span, deeper};
use crate::language::compile::Body;
use crate::language::plan::bound::{Agents, Guess};
use crate::language::value::{Agent, Value};

/// With more agents in one turn, their links are not tried pair by pair.
const MAX_LINKED: usize = 100;

#[derive(Default)]
pub(super) struct Links {
    turns: Vec<Turn>,
    /// Each exposure, and the authors whose earlier messages were offered through it.
    offered: Vec<(Value, Agents)>,
}

/// An ask `in turn`.
struct Turn {
    span: Span,
    exposure: Value,
    speakers: Value,
    panel: Guess,
}

impl Links {
    pub fn offer(&mut self, exposure: &Value, authors: &Agents) {
        if !self.offered.iter().any(|(known, by)| known == exposure && by == authors) {
            self.offered.push((exposure.clone(), authors.clone()));
        }
    }
}

impl Planner<'_> {
    /// Whether an exposure lets `message` through to `reader`, if no reply has a say in that.
    pub(super) fn admits(
        &mut self,
        exposure: &Guess,
        reader: &Guess,
        message: &Guess,
    ) -> Planned<Option<bool>> {
        if exposure.known().is_some_and(Value::is_none) {
            return Ok(Some(true));
        }
        let Some([binding]) = exposure.bindings().and_then(|all| <[_; 1]>::try_from(all).ok())
        else {
            return Ok(None);
        };
        let item = self.globals.program.item(binding.0);
        let Body::Exposure(fields) = &item.body else { return Ok(None) };
        let frame = &mut self.enter(&binding)?;
        frame[item.scope()..][..3].clone_from_slice(&[
            reader.clone(),
            message.clone(),
            self.panel.clone(),
        ]);
        let topology = fields.topology.as_ref().map(|topology| self.look_over(topology, frame));
        let linked = deeper(|| {
            self.admits(&topology.unwrap_or(Guess::Known(Value::None)), reader, message)
        })?;
        let gates =
            [&fields.chance, &fields.max_messages, &fields.max_tokens].into_iter().flatten();
        let gates: Vec<_> = gates.map(|gate| self.look_over(gate, frame)).collect();
        if linked == Some(false) || gates.iter().any(|gate| gate.known() == Some(&0.0.into())) {
            return Ok(Some(false));
        }
        let passes = fields
            .condition
            .as_ref()
            .map_or(Some(true), |test| self.look_over(test, frame).truth());
        if let Some(prefer) = fields.prefer.as_ref().filter(|_| passes != Some(false)) {
            self.reached(passes.is_some(), |planner| planner.look_over(prefer, frame));
        }
        Ok(if passes == Some(true) { linked } else { passes })
    }

    /// As [`Self::admits`], for any message of `author`.
    pub(super) fn links(
        &mut self,
        exposure: &Guess,
        author: &Arc<Agent>,
        reader: &Arc<Agent>,
    ) -> Planned<Option<bool>> {
        let Some(panel) = self.panel.known().map(Value::as_slice) else { return Ok(None) };
        // In a topology, `index` is the place in the method's panel.
        let [author, reader] = [author, reader].map(|agent| {
            let index = panel.iter().position(|member| member.as_agent() == Some(agent));
            Guess::Known(Value::Agent(Arc::new(Agent { index, ..Agent::clone(agent) })))
        });
        self.reached(false, |planner| {
            planner.admits(exposure, &reader, &Guess::with_fields([("agent", author)]))
        })
    }

    pub(super) fn note_turn(&mut self, span: Span, exposure: &Value, speakers: &Value) {
        let is_new = |turn: &Turn| (turn.span, &turn.exposure) != (span, exposure);
        if speakers.as_slice().len() <= MAX_LINKED && self.links.turns.iter().all(is_new) {
            let (exposure, speakers, panel) =
                (exposure.clone(), speakers.clone(), self.panel.clone());
            self.links.turns.push(Turn { span, exposure, speakers, panel });
        }
    }

    pub(super) fn warn_of_unused_links(&mut self) -> Planned<()> {
        for turn in std::mem::take(&mut self.links.turns) {
            self.panel = turn.panel.clone();
            if let Some([author, reader]) = self.unused_link(&turn)? {
                let message = format!(
                    "`{}` is linked to `{}`, but speaks after it",
                    author.name, reader.name
                );
                self.find(Diagnostic::new(Code::UnusedLink, turn.span, message)
                    .label("under `in turn`, this link is never used")
                    .help("list the agents in the order of their links, or ask another round that sees this one"));
            }
        }
        Ok(())
    }

    /// The author and the reader of a one-way link that runs against the order of speaking.
    fn unused_link(&mut self, turn: &Turn) -> Planned<Option<[Arc<Agent>; 2]>> {
        let speakers: Vec<_> =
            turn.speakers.as_slice().iter().filter_map(Value::as_agent).collect();
        let exposure = Guess::Known(turn.exposure.clone());
        for (place, author) in speakers.iter().enumerate() {
            let is_offered = |(through, authors): &(Value, Agents)| {
                *through == turn.exposure && authors.contains(author)
            };
            if self.links.offered.iter().any(is_offered) || speakers[..place].contains(author) {
                continue;
            }
            for reader in
                speakers[..place].iter().filter(|reader| !speakers[place..].contains(reader))
            {
                if self.links(&exposure, author, reader)? == Some(true)
                    && self.links(&exposure, reader, author)? == Some(false)
                {
                    return Ok(Some([Arc::clone(author), Arc::clone(reader)]));
                }
            }
        }
        Ok(None)
    }
}
