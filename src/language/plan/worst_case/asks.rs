//! What an ask can cost.

use std::collections::HashMap;
use std::sync::Arc;

use super::prompts::Draft;
use super::{Frame, Planned, Planner, unbounded};
use crate::diagnostic::Span;
use crate::language::compile::{Ask, Body, Prompt, Shape};
use crate::language::eval::silent;
use crate::language::plan::PlannedCost;
use crate::language::plan::bound::{Agents, Binding, Guess, Made, Relay, UNBOUNDED};
use crate::language::plan::cost::{cost_of_asking, output_limit, tokens_in};
use crate::language::value::{Agent, Behaviour, Omitted, Value};

impl<'a> Planner<'a> {
    /// One agent or several, as a list.
    pub(super) fn agent_list(&mut self, agents: &Guess, span: Span) -> Planned {
        Ok(match agents {
            Guess::Known(agents) => {
                let agents = self.globals.seated(agents, self.context.shards.len())?;
                Guess::Known(agents.as_slice().iter().cloned().collect())
            }
            Guess::Never | Guess::List(_) => agents.clone(),
            Guess::Agent(_) => Guess::sized(1.0, true, agents.clone()),
            _ => return Err(Box::new(self.relocated(*unbounded(span)))),
        })
    }

    /// The agents that a list of a bounded length may hold.
    pub(super) fn members(&self, agents: &Guess, span: Span) -> Planned<Agents> {
        let members = agents.item().agents().filter(|_| agents.length() < UNBOUNDED);
        members.ok_or_else(|| Box::new(self.relocated(*unbounded(span))))
    }

    /// Those of `agents` that may have to answer.
    fn askable(&self, agents: &Guess, ask: &Ask) -> Planned<Agents> {
        let members = self.members(agents, ask.agents.span)?;
        let is_silent = |agent: &&Arc<Agent>| agent.model.is_silent() && !ask.is_told;
        let speaking: Agents = members.iter().filter(|agent| !is_silent(agent)).cloned().collect();
        match members.iter().find(is_silent) {
            Some(agent) if agents.known().is_some() || speaking.is_empty() => {
                Err(silent(agent, ask.span))
            }
            _ => Ok(speaking),
        }
    }

    pub(super) fn ask(&mut self, ask: &Arc<Ask>, frame: &mut Frame) -> Planned {
        let agents = self.guess(&ask.agents, frame)?;
        let agents = self.agent_list(&agents, ask.agents.span)?;
        let (asked, count) = (self.askable(&agents, ask)?, agents.length());
        let prompt = self.guess(&ask.prompt, frame)?;
        let mut clause = |clause: &Option<_>| {
            clause
                .as_ref()
                .map_or(Ok(Guess::Known(Value::None)), |clause| self.guess(clause, frame))
        };
        let (seeing, through, using) =
            (clause(&ask.seeing)?, clause(&ask.through)?, clause(&ask.using)?);
        let bindings = prompt.bindings().ok_or_else(|| unbounded(ask.prompt.span))?;
        if count == 0.0 {
            return Ok(Guess::of_items(Vec::new()));
        }
        let prompts: Vec<_> =
            bindings.iter().filter_map(|binding| Some((binding, self.prompt(binding)?))).collect();
        let any_prompt =
            |holds: fn(&Prompt) -> bool| prompts.iter().any(|(_, prompt)| holds(prompt));
        let wants_an_answer = ask.kind.as_deref() == Some("answer")
            || any_prompt(|prompt| prompt.shape.answer_field().is_some());
        let writes = any_prompt(|prompt| prompt.shape != Shape::Embedding);
        let mentions =
            prompts.iter().fold(ask.mentions, |all, (_, prompt)| all.and(prompt.mentions));

        let limit = if using.known().is_some_and(Value::is_none) {
            using.clone()
        } else {
            using.field("max_tokens")
        };
        if limit.ceiling() == UNBOUNDED && limit.known().is_none() {
            return Err(unbounded(ask.span));
        }
        let output = |agent: &Agent| {
            let usual = f64::from(agent.model.max_tokens);
            let asked = limit
                .known()
                .map_or(limit.ceiling().max(usual), |limit| limit.as_number().unwrap_or(usual));
            if writes { output_limit(&agent.model, asked) } else { 0.0 }
        };
        let declared = prompts.iter().filter(|(_, prompt)| !prompt.has_default_shape);
        let made = Made {
            authors: asked.clone(),
            tokens: asked.iter().map(|agent| output(agent)).fold(0.0, f64::max),
            fields: declared.flat_map(|(_, prompt)| prompt.shape.fields().to_vec()).collect(),
            is_made_up: !ask.is_told && asked.iter().any(|agent| agent.model.is_simulated()),
            relays: Vec::new(),
        };

        let earlier = seeing.length().min(self.spent.messages);
        let mut message = match seeing.item() {
            _ if earlier == 0.0 => Guess::Never,
            message @ Guess::Message(_) => message,
            _ => self.any_message(),
        };
        if let (Some(exposure), Guess::Message(earlier)) = (through.known(), &message) {
            self.links.offer(exposure, &earlier.authors);
        }
        let offered = earlier + if ask.in_turn { count - 1.0 } else { 0.0 };
        if offered > earlier {
            message = message.or(Guess::Message(made.clone().into()));
            if let (Some(exposure @ Value::Closure(_)), Some(speakers), true) =
                (through.known(), agents.known(), mentions.seen)
            {
                self.note_turn(ask.span, exposure, speakers);
            }
        }
        let given =
            if let Guess::Message(given) = &message { given.clone() } else { Default::default() };
        if mentions.seen
            && !ask.is_told
            && offered > 0.0
            && self.admits(&through, &Guess::Unknown, &Guess::Unknown)? != Some(false)
        {
            self.watch_for_made_up_replies(ask, &asked, &through, &given)?;
        }
        let shown = if mentions.own || mentions.seen { offered } else { 0.0 };
        let messages = Guess::list(shown, message);
        frame[ask.scope..][..4].clone_from_slice(&[
            agents.item(),
            messages.clone(),
            messages.clone(),
            messages,
        ]);
        let mut is_literal =
            shown == 0.0 && self.knows_task && agents.known().is_some() && bindings.len() == 1;
        is_literal &= bindings
            .iter()
            .flat_map(|(_, bound)| bound)
            .flatten()
            .all(|bound| bound.known().is_some());
        for argument in &ask.arguments {
            is_literal &= self.look_closely(&argument.value, frame).known().is_some();
        }

        let frame = if ask.arguments.is_empty() { &[][..] } else { &*frame };
        let is_personal = !frame.is_empty()
            || !self.context.shards.is_empty()
            || any_prompt(|prompt| prompt.template.value.contains("agent"));
        let drafts: Vec<_> = bindings
            .iter()
            .map(|prompt| Draft { ask, prompt, frame, shown, made: &given, is_literal })
            .collect();
        let lengths = self.longest_prompts(&drafts, &asked, is_personal);
        if ask.is_told {
            let mut relays = Vec::new();
            for teller in asked.iter() {
                for Relay { author, is_of_adversary } in given.carriers() {
                    let relay = Relay { author: teller.clone(), is_of_adversary };
                    let is_quoted = match author.name == teller.name {
                        _ if relays.last() == Some(&relay) => false,
                        true => mentions.own,
                        false => {
                            mentions.seen && self.links(&through, &author, teller)? != Some(false)
                        }
                    };
                    relays.extend(is_quoted.then_some(relay));
                }
            }
            let made = Made { tokens: lengths.into_iter().fold(0.0, f64::max), relays, ..made };
            return Ok(self.make(count, agents.is_exact(), made));
        }

        let mut costs = HashMap::new();
        for (agent, tokens) in asked.iter().zip(lengths) {
            let input = tokens + tokens_in(agent.role.as_deref().map_or(0, str::len));
            let cost = cost_of_asking(agent, input, output(agent), wants_an_answer);
            let known = costs.entry(&agent.name).or_insert(cost);
            *known = known.max(cost);
            self.note_asked(agent);
        }
        let named = agents.known().map(|agents| {
            agents.as_slice().iter().filter_map(Value::as_agent).cloned().collect::<Vec<_>>()
        });
        let cost = match &named {
            Some(named) => {
                named.iter().fold(PlannedCost::default(), |sum, agent| sum + costs[&agent.name])
            }
            None => costs.into_values().fold(PlannedCost::default(), PlannedCost::max).times(count),
        };
        for agent in asked.iter().filter(|_| named.is_some()) {
            self.seat(agent, ask.agents.span)?;
        }
        self.found.prompts.retain(|known| bindings.iter().all(|(item, _)| item != known));
        self.found.prompts.extend(bindings.iter().map(|(item, _)| *item));
        if let (Some(prompt), Some(named), true) =
            (prompt.known(), &named, offered == 0.0 && ask.arguments.is_empty())
        {
            self.watch_for_cold_samples(ask, named, prompt, &using);
        }
        self.spent.cost = self.spent.cost + cost;
        self.spent.exposed = self.spent.exposed + cost.times(f64::from(offered > 0.0));
        self.spent.asks += count;
        Ok(self.make(count, agents.is_exact(), made))
    }

    /// For each agent, the tokens of the longest draft. Unless `is_personal`, a style is written once.
    fn longest_prompts(
        &mut self,
        drafts: &[Draft],
        agents: &Agents,
        is_personal: bool,
    ) -> Vec<f64> {
        let mut written = Vec::new();
        let longest = |agent: &Arc<Agent>| {
            let style = agent.model.replies;
            if let Some((_, tokens)) = written.iter().find(|(known, _)| *known == style) {
                return *tokens;
            }
            let lengths = drafts.iter().map(|draft| self.prompt_tokens(draft, agent));
            let tokens = lengths.fold(0.0, f64::max);
            written.extend((!is_personal).then_some((style, tokens)));
            tokens
        };
        agents.iter().map(longest).collect()
    }

    fn note_asked(&mut self, agent: &Arc<Agent>) {
        let found = &mut self.found;
        let is_equipped = !agent.tools.is_empty() || agent.model.program().is_some();
        if is_equipped && !found.equipped.contains(agent) {
            found.equipped.push(agent.clone());
        }
        if !found.models.contains(&agent.model) {
            found.models.push(agent.model.clone());
        }
    }

    fn prompt(&self, (item, _): &Binding) -> Option<&'a Prompt> {
        match &self.globals.program.item(*item).body {
            Body::Prompt(prompt) => Some(prompt),
            _ => None,
        }
    }

    /// Notes whether a real model may see a reply that was made up from the gold.
    fn watch_for_made_up_replies(
        &mut self,
        ask: &Ask,
        readers: &Agents,
        exposure: &Guess,
        given: &Made,
    ) -> Planned<()> {
        let is_real = |agent: &&Arc<Agent>| {
            !agent.model.is_simulated()
                && !matches!(agent.model.behaviour, Behaviour::Scripted { .. })
        };
        for reader in readers.iter().filter(is_real) {
            for Relay { author, is_of_adversary } in given.carriers() {
                let is_known = if is_of_adversary {
                    self.found.sees_adversary
                } else {
                    self.found.sees_simulated.is_some()
                };
                if is_known || self.links(exposure, &author, reader)? == Some(false) {
                    continue;
                }
                match is_of_adversary {
                    true => self.found.sees_adversary = true,
                    false => self.found.sees_simulated = Some(ask.span),
                }
            }
        }
        Ok(())
    }

    fn watch_for_cold_samples(
        &mut self,
        ask: &Ask,
        agents: &[Arc<Agent>],
        prompt: &Value,
        using: &Guess,
    ) {
        let temperature = using.field("temperature").known().and_then(Value::as_number);
        let is_cold = |agent: &&Arc<Agent>| {
            matches!(&agent.model.behaviour, Behaviour::Remote(endpoint) if endpoint.sends(Omitted::Temperature))
                && temperature.or(agent.temperature) == Some(0.0)
        };
        for agent in agents.iter().filter(is_cold).filter(|_| self.context.shards.is_empty()) {
            let is_twin = |(other, asked): &(Arc<Agent>, Value)| {
                other.model == agent.model && other.role == agent.role && asked == prompt
            };
            if !self.cold_prompts.iter().any(is_twin) {
                self.cold_prompts.push((agent.clone(), prompt.clone()));
            } else if !self.found.cold_asks.contains(&ask.span) {
                self.found.cold_asks.push(ask.span);
            }
        }
    }
}
