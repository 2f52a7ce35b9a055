//! What can be told of an exposure before there are messages.

use std::sync::Arc;

use super::{Planned, Planner};
use crate::diagnostic::{Code, Diagnostic, Span, with_enough_stack};
use crate::language::compile::{Ask, Body};
use crate::language::plan::bound::{AgentSet, Bound, ClosureBound, MessageBound, UNBOUNDED};
use crate::language::value::{Agent, Value};

/// With more agents in one turn, their links are not tried pair by pair.
const MAX_LINKED: usize = 100;

/// What is needed to find a link of a topology that no message can ever take.
#[derive(Default)]
pub(super) struct LinkUsage {
    turns: Vec<InTurnAsk>,
    /// Each exposure, and the authors whose earlier messages were offered through it.
    offered: Vec<(Value, AgentSet)>,
}

/// An ask `in turn`.
struct InTurnAsk {
    span: Span,
    exposure: Value,
    speakers: Value,
    panel: Bound,
}

impl LinkUsage {
    pub fn offer(&mut self, exposure: &Value, authors: &AgentSet) {
        if !self
            .offered
            .iter()
            .any(|(known, known_authors)| known == exposure && known_authors == authors)
        {
            self.offered.push((exposure.clone(), authors.clone()));
        }
    }
}

impl Planner<'_> {
    /// Whether an exposure lets `message` through to `reader`, if no reply has a say in that.
    pub(super) fn admits(
        &mut self,
        exposure: &Bound,
        reader: &Bound,
        message: &Bound,
    ) -> Planned<Option<bool>> {
        if exposure.known().is_some_and(Value::is_none) {
            return Ok(Some(true));
        }
        let bindings = exposure.bindings().unwrap_or_default();
        let [binding] = &bindings[..] else { return Ok(None) };
        let item = self.globals.program.item(binding.item);
        let Body::Exposure(fields) = &item.body else { return Ok(None) };
        let frame = &mut self.enter(binding)?;
        frame[item.scope()..][..3].clone_from_slice(&[
            reader.clone(),
            message.clone(),
            self.panel.clone(),
        ]);
        let topology = fields.topology.as_ref().map(|topology| self.inspect(topology, frame));
        let linked = with_enough_stack(|| {
            self.admits(&topology.unwrap_or(Bound::Known(Value::None)), reader, message)
        })?;
        let limits =
            [&fields.chance, &fields.max_messages, &fields.max_tokens].into_iter().flatten();
        let limits: Vec<_> = limits.map(|limit| self.inspect(limit, frame)).collect();
        if linked == Some(false) || limits.iter().any(|limit| limit.known() == Some(&0.0.into())) {
            return Ok(Some(false));
        }
        let passes =
            fields.condition.as_ref().map_or(Some(true), |test| self.inspect(test, frame).truth());
        if passes != Some(false)
            && let Some(prefer) = &fields.prefer
        {
            self.conditionally(passes.is_some(), |planner| planner.inspect(prefer, frame));
        }
        Ok(if passes == Some(true) { linked } else { passes })
    }

    /// As [`Self::admits`], for any message of `author`.
    pub(super) fn links(
        &mut self,
        exposure: &Bound,
        author: &Arc<Agent>,
        reader: &Arc<Agent>,
    ) -> Planned<Option<bool>> {
        let Some(panel) = self.panel.known().map(Value::as_slice) else { return Ok(None) };
        // In a topology, `index` is the place in the method's panel.
        let in_panel = |agent: &Arc<Agent>| {
            let index = panel.iter().position(|member| member.as_agent() == Some(agent));
            Bound::Known(Value::Agent(Arc::new(Agent { index, ..Agent::clone(agent) })))
        };
        let author = in_panel(author);
        let reader = in_panel(reader);
        self.conditionally(false, |planner| {
            planner.admits(exposure, &reader, &Bound::with_fields([("agent", author)]))
        })
    }

    /// Refuses a prompt that shows a slice of what it may be given. `offered` messages like `given` are
    /// taken to be spread evenly over their authors; the evaluator has the true count.
    pub(super) fn check_slices(
        &mut self,
        ask: &Ask,
        prompts: &[ClosureBound],
        readers: &AgentSet,
        exposure: &Bound,
        (given, offered): (&MessageBound, f64),
    ) -> Planned<()> {
        let slices = &self.globals.program.slices;
        for slice in prompts.iter().filter_map(|prompt| slices.get(&(ask.span, prompt.item))) {
            let per_author = (offered / given.authors.len().max(1) as f64).ceil();
            let most = self.max_messages(exposure)?.min(offered);
            for reader in readers.iter().take(MAX_LINKED) {
                let mut own = 0.0;
                let mut others = 0.0;
                for author in given.authors.iter() {
                    if author.name == reader.name {
                        own = per_author;
                    } else if self.links(exposure, author, reader)? != Some(false) {
                        others += per_author;
                    }
                }
                if let Err(error) = slice.check(most.min(others) as usize, own as usize, ask.span) {
                    self.add_finding(*error);
                }
            }
        }
        Ok(())
    }

    fn max_messages(&mut self, exposure: &Bound) -> Planned<f64> {
        let bindings = exposure.bindings().unwrap_or_default();
        let [binding] = &bindings[..] else { return Ok(UNBOUNDED) };
        let Some(fields) = self.exposure(binding) else { return Ok(UNBOUNDED) };
        let Some(limit) = &fields.max_messages else { return Ok(UNBOUNDED) };
        let frame = &mut self.enter(binding)?;
        Ok(self.inspect(limit, frame).ceiling())
    }

    pub(super) fn note_turn(&mut self, span: Span, exposure: &Value, speakers: &Value) {
        let is_new = |turn: &InTurnAsk| (turn.span, &turn.exposure) != (span, exposure);
        if speakers.as_slice().len() <= MAX_LINKED && self.links.turns.iter().all(is_new) {
            let exposure = exposure.clone();
            let speakers = speakers.clone();
            let panel = self.panel.clone();
            self.links.turns.push(InTurnAsk { span, exposure, speakers, panel });
        }
    }

    pub(super) fn report_unused_links(&mut self) -> Planned<()> {
        for turn in std::mem::take(&mut self.links.turns) {
            self.panel = turn.panel.clone();
            if let Some([author, reader]) = self.unused_link(&turn)? {
                let message = format!(
                    "`{}` is linked to `{}`, but speaks after it",
                    author.name, reader.name
                );
                let finding = Diagnostic::new(Code::UnusedLink, turn.span, message)
                    .label("under `in turn`, this link is never used")
                    .help("list the agents in the order of their links, or ask another round that sees this one");
                // A ring always has one such link. With no other, nobody sees anything.
                let uses_another = self.uses_a_link(&turn)?;
                self.add_finding(finding.warning_if(uses_another));
            }
        }
        Ok(())
    }

    fn uses_a_link(&mut self, turn: &InTurnAsk) -> Planned<bool> {
        if self.links.offered.iter().any(|(through, _)| *through == turn.exposure) {
            return Ok(true);
        }
        let speakers: Vec<_> =
            turn.speakers.as_slice().iter().filter_map(Value::as_agent).collect();
        let exposure = Bound::Known(turn.exposure.clone());
        for (place, reader) in speakers.iter().enumerate() {
            for author in &speakers[..place] {
                if self.links(&exposure, author, reader)? != Some(false) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The author and the reader of a one-way link that runs against the order of speaking.
    fn unused_link(&mut self, turn: &InTurnAsk) -> Planned<Option<[Arc<Agent>; 2]>> {
        let speakers: Vec<_> =
            turn.speakers.as_slice().iter().filter_map(Value::as_agent).collect();
        let exposure = Bound::Known(turn.exposure.clone());
        for (place, author) in speakers.iter().enumerate() {
            let is_offered = |(through, authors): &(Value, AgentSet)| {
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
