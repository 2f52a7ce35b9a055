//! What an ask can cost.

use std::collections::HashMap;
use std::sync::Arc;

use super::independence::shown_influence;
use super::knowing::Knowledge;
use super::prompts::PromptInputs;
use super::{Planned, PlannedOpening, Planner, PlannerFrame, unbounded};
use crate::diagnostic::Span;
use crate::language::compile::{Ask, Body, Expr, Mentions, Prompt, Shape};
use crate::language::eval::silent;
use crate::language::plan::PlannedCost;
use crate::language::plan::bound::{
    AgentSet, Bound, ClosureBound, GoldCarrier, MessageBound, UNBOUNDED,
};
use crate::language::plan::cost::{cost_of_asking, output_limit, tokens_in};
use crate::language::value::{Agent, Behaviour, Value};

impl<'a> Planner<'a> {
    /// One agent or several, as a list.
    pub(super) fn agent_list(&mut self, agents: &Bound, span: Span) -> Planned {
        Ok(match agents {
            Bound::Known(agents) => {
                let agents = self.globals.seated(agents, self.context.shards.len())?;
                Bound::Known(agents.as_slice().iter().cloned().collect())
            }
            Bound::Never | Bound::List(_) => agents.clone(),
            Bound::Agent(_) => Bound::sized(1.0, true, agents.clone()),
            _ => return Err(Box::new(self.relocated(*unbounded(span)))),
        })
    }

    /// The agents that a list of a bounded length may hold.
    pub(super) fn members(&self, agents: &Bound, span: Span) -> Planned<AgentSet> {
        match agents.item().agents() {
            Some(members) if agents.length() < UNBOUNDED => Ok(members),
            _ => Err(Box::new(self.relocated(*unbounded(span)))),
        }
    }

    /// Those of `agents` that may have to answer.
    fn askable(&self, agents: &Bound, ask: &Ask) -> Planned<AgentSet> {
        let members = self.members(agents, ask.agents.span)?;
        let is_silent = |agent: &&Arc<Agent>| agent.model.is_silent() && !ask.is_told;
        let speaking: AgentSet =
            members.iter().filter(|agent| !is_silent(agent)).cloned().collect();
        match members.iter().find(is_silent) {
            Some(agent) if agents.known().is_some() || speaking.is_empty() => {
                Err(silent(agent, ask.span))
            }
            _ => Ok(speaking),
        }
    }

    pub(super) fn ask(&mut self, ask: &Arc<Ask>, frame: &mut PlannerFrame) -> Planned {
        let agents = self.bound_of(&ask.agents, frame)?;
        let agents = self.agent_list(&agents, ask.agents.span)?;
        let asked = self.askable(&agents, ask)?;
        let count = agents.length();
        let prompt = self.bound_of(&ask.prompt, frame)?;
        let seeing = self.optional_bound(ask.seeing.as_ref(), frame)?;
        let through = self.optional_bound(ask.through.as_ref(), frame)?;
        let using = self.optional_bound(ask.using.as_ref(), frame)?;
        let bindings = prompt.bindings().ok_or_else(|| unbounded(ask.prompt.span))?;
        if count == 0.0 {
            return Ok(Bound::of_items(Vec::new()));
        }
        let prompts: Vec<&Prompt> =
            bindings.iter().filter_map(|binding| self.prompt(binding)).collect();
        let mut mentions = ask.mentions;
        for prompt in &prompts {
            mentions = mentions.and(prompt.mentions);
        }

        // The messages that it makes.
        let output_tokens = longest_replies(&asked, &prompts, &using, ask.span)?;
        let declared = prompts.iter().filter(|prompt| !prompt.has_default_shape);
        let mut made = MessageBound {
            authors: asked.clone(),
            tokens: largest(&output_tokens),
            fields: declared.flat_map(|prompt| prompt.shape.fields().to_vec()).collect(),
            is_made_up: !ask.is_told && asked.iter().any(|agent| agent.model.is_simulated()),
            ..MessageBound::default()
        };

        // How many messages are offered, and what any of them may be.
        let earlier = seeing.length().min(self.totals.messages);
        let mut message = match seeing.item() {
            _ if earlier == 0.0 => Bound::Never,
            message @ Bound::Message(_) => message,
            _ => self.any_message_as_seen(),
        };
        if let Some(exposure) = through.known()
            && let Bound::Message(earlier) = &message
        {
            self.links.offer(exposure, &earlier.authors);
        }
        let offered = earlier + if ask.in_turn { count - 1.0 } else { 0.0 };
        if offered > earlier {
            message = message.or(Bound::Message(made.clone().into()));
            if mentions.seen
                && let Some(exposure @ Value::Closure(_)) = through.known()
                && let Some(speakers) = agents.known()
            {
                self.note_turn(ask.span, exposure, speakers);
            }
        }
        let mut given =
            if let Bound::Message(given) = &message { given.clone() } else { Default::default() };
        let may_show_others = mentions.seen
            && offered > 0.0
            && self.admits(&through, &Bound::Unknown, &Bound::Unknown)? != Some(false);
        // How many a filter leaves is known only in the run, which checks the slice then.
        if may_show_others && !given.is_filtered {
            self.check_slices(ask, &bindings, &asked, &through, (&given, offered))?;
        }
        if may_show_others && (self.is_in_rewrite || shown_influence(ask, &asked, &given).is_some())
        {
            let made_in_turn = offered - earlier;
            given = self.pass_on(&through, given, offered, made_in_turn)?;
            message = Bound::Message(given.clone());
        }
        if may_show_others && !ask.is_told {
            self.watch_for_made_up_replies(ask, &asked, &through, &given)?;
        }
        self.check_knowing(ask, &asked)?;

        // The longest prompt that each agent can get.
        let shown = if mentions.own || mentions.seen { offered } else { 0.0 };
        let messages = Bound::list(shown, message);
        let reader_scope = [agents.item(), messages.clone(), messages.clone(), messages];
        frame[ask.scope..][..reader_scope.len()].clone_from_slice(&reader_scope);
        let is_one_known_prompt = matches!(&bindings[..], [only] if only.is_known());
        let mut is_literal =
            shown == 0.0 && self.knows_task && agents.known().is_some() && is_one_known_prompt;
        let mut arguments = Vec::new();
        for argument in &ask.arguments {
            arguments.push(self.inspect_on_task(&argument.value, frame).known().cloned());
        }
        is_literal &= arguments.iter().all(Option::is_some);
        let knowledge = self.knowledge(ask, &asked, frame);
        made.influence = if shown == 0.0 {
            self.prolonging_influence(&asked, &bindings, &arguments)
        } else if may_show_others && count == 1.0 {
            shown_influence(ask, &asked, &given).or(given.influence)
        } else {
            given.influence
        };
        let frame = if ask.arguments.is_empty() { &[][..] } else { &*frame };
        let is_personal = !frame.is_empty()
            || !self.context.shards.is_empty()
            || prompts.iter().any(|prompt| prompt.template.value.contains("agent"));
        let candidates: Vec<_> = bindings
            .iter()
            .map(|prompt| PromptInputs {
                ask,
                prompt,
                frame,
                shown,
                made: &given,
                is_literal,
                knew: &Value::None,
            })
            .collect();
        let prompt_tokens = self.longest_prompts(&candidates, &asked, &knowledge, is_personal);
        if ask.is_told {
            // A told message is its own prompt, and takes no call.
            made.tokens = largest(&prompt_tokens);
            made.quoting_authors = self.quoting_authors(&asked, &given, mentions, &through)?;
            if let Some(known) = self.replies_known_to(ask) {
                let all = Mentions { own: true, seen: true };
                let whole = Bound::Known(Value::None);
                made.quoting_authors.extend(self.quoting_authors(&asked, &known, all, &whole)?);
            }
            return Ok(self.add_messages(count, agents.is_exact(), made));
        }

        // What the calls cost.
        let wants_an_answer = ask.kind.as_deref() == Some("answer")
            || self.globals.program.answering_asks.contains(&ask.span)
            || prompts.iter().any(|prompt| prompt.shape.answer_field().is_some());
        let is_first_ask = self.result.models.is_empty();
        let is_private_opening = is_first_ask && earlier == 0.0 && !ask.in_turn;
        let is_standard = self.globals.program.sources.get(ask.span.file).is_standard;
        let is_plain_text = prompts.iter().any(|prompt| prompt.shape == Shape::Text);
        if is_private_opening
            && is_plain_text
            && !wants_an_answer
            && ask.kind.is_none()
            && !is_standard
        {
            self.result.unlabelled_opening = Some(ask.span);
        }
        if is_private_opening && wants_an_answer {
            self.result.opening = Some(PlannedOpening {
                agents: asked.to_vec(),
                input_tokens: largest(&prompt_tokens),
                output_tokens: largest(&output_tokens),
                temperature: using.field("temperature").known().and_then(Value::as_number),
            });
        }
        let mut costs = Vec::new();
        for (position, agent) in asked.iter().enumerate() {
            let role_tokens = tokens_in(agent.role.as_deref().map_or(0, str::len));
            let input = prompt_tokens[position] + role_tokens;
            costs.push(cost_of_asking(agent, input, output_tokens[position], wants_an_answer));
            self.note_asked(agent);
        }
        let cost = total_cost(&agents, &asked, &costs);
        if let Some(known) = agents.known() {
            for agent in asked.iter() {
                self.add_speaker(agent, ask.agents.span)?;
            }
            if offered == 0.0
                && ask.arguments.is_empty()
                && ask.knowing.is_none()
                && let Some(prompt) = prompt.known()
            {
                let known: Vec<_> =
                    known.as_slice().iter().filter_map(Value::as_agent).cloned().collect();
                self.watch_for_cold_samples(ask, &known, prompt, &using);
            }
        }
        self.result.prompts.retain(|known| bindings.iter().all(|binding| binding.item != *known));
        self.result.prompts.extend(bindings.iter().map(|binding| binding.item));
        self.totals.cost = self.totals.cost + cost;
        if offered > 0.0 {
            self.totals.exposed = self.totals.exposed + cost;
        }
        self.totals.asks += count;
        Ok(self.add_messages(count, agents.is_exact(), made))
    }

    /// A clause that is left out is `none`.
    fn optional_bound(&mut self, clause: Option<&Expr>, frame: &mut PlannerFrame) -> Planned {
        match clause {
            Some(clause) => self.bound_of(clause, frame),
            None => Ok(Bound::Known(Value::None)),
        }
    }

    /// The tellers whose told message may quote a reply that was made up from the gold.
    fn quoting_authors(
        &mut self,
        tellers: &AgentSet,
        given: &MessageBound,
        mentions: Mentions,
        exposure: &Bound,
    ) -> Planned<Vec<GoldCarrier>> {
        let mut quoting_authors = Vec::new();
        for teller in tellers.iter() {
            for GoldCarrier { author, is_of_adversary } in given.carriers() {
                let carrier = GoldCarrier { author: teller.clone(), is_of_adversary };
                if quoting_authors.last() == Some(&carrier) {
                    continue;
                }
                let may_quote = if author.name == teller.name {
                    mentions.own
                } else {
                    mentions.seen && self.links(exposure, &author, teller)? != Some(false)
                };
                if may_quote {
                    quoting_authors.push(carrier);
                }
            }
        }
        Ok(quoting_authors)
    }

    /// For each agent, the tokens of its longest prompt. Unless prompts differ by agent (`is_personal`),
    /// they are written only once for each style of reply and each thing known.
    fn longest_prompts(
        &mut self,
        candidates: &[PromptInputs],
        agents: &AgentSet,
        knowledge: &[Knowledge],
        is_personal: bool,
    ) -> Vec<f64> {
        let mut written = Vec::new();
        let mut lengths = Vec::with_capacity(agents.len());
        for (position, agent) in agents.iter().enumerate() {
            let known = knowledge.get(position);
            let knew = known.map_or(&Value::None, |known| &known.example);
            let wording = (agent.model.replies, knew);
            if let Some((_, tokens)) = written.iter().rfind(|(earlier, _)| *earlier == wording) {
                lengths.push(*tokens);
                continue;
            }
            let mut tokens = 0.0;
            for inputs in candidates {
                let is_literal = inputs.is_literal && known.is_none_or(|known| known.is_exact);
                let inputs = PromptInputs { knew, is_literal, ..*inputs };
                tokens = self.prompt_tokens(&inputs, agent).max(tokens);
            }
            tokens += known.map_or(0.0, |known| known.tokens_of_texts);
            if !is_personal {
                written.push((wording, tokens));
            }
            lengths.push(tokens);
        }
        lengths
    }

    fn note_asked(&mut self, agent: &Arc<Agent>) {
        let result = &mut self.result;
        let is_equipped = !agent.tools.is_empty() || agent.model.program().is_some();
        if is_equipped && !result.equipped.contains(agent) {
            result.equipped.push(agent.clone());
        }
        if !result.models.contains(&agent.model) {
            result.models.push(agent.model.clone());
        }
    }

    pub(super) fn prompt(&self, closure: &ClosureBound) -> Option<&'a Prompt> {
        match &self.globals.program.item(closure.item).body {
            Body::Prompt(prompt) => Some(prompt),
            _ => None,
        }
    }

    /// Notes whether a real model may see a reply that was made up from the gold, or a scripted one.
    pub(super) fn watch_for_made_up_replies(
        &mut self,
        ask: &Ask,
        readers: &AgentSet,
        exposure: &Bound,
        given: &MessageBound,
    ) -> Planned<()> {
        let is_real = |agent: &&Arc<Agent>| {
            !agent.model.is_simulated()
                && !matches!(agent.model.behaviour, Behaviour::Scripted { .. })
        };
        let is_scripted =
            |agent: &&Arc<Agent>| matches!(agent.model.behaviour, Behaviour::Scripted { .. });
        for reader in readers.iter().filter(is_real) {
            for author in given.authors.iter().filter(is_scripted) {
                let is_known = self.result.scripted_seen.iter().any(|(known, _)| known == author);
                if !is_known && self.links(exposure, author, reader)? != Some(false) {
                    self.result.scripted_seen.push((author.clone(), ask.span));
                }
            }
            for GoldCarrier { author, is_of_adversary } in given.carriers() {
                let is_known = if is_of_adversary {
                    self.result.sees_adversary
                } else {
                    self.result.sees_simulated.is_some()
                };
                if is_known || self.links(exposure, &author, reader)? == Some(false) {
                    continue;
                }
                if is_of_adversary {
                    self.result.sees_adversary = true
                } else {
                    self.result.sees_simulated = Some(ask.span)
                }
            }
        }
        Ok(())
    }

    /// Notes an ask that sends one prompt to one model more than once at temperature 0.
    fn watch_for_cold_samples(
        &mut self,
        ask: &Ask,
        agents: &[Arc<Agent>],
        prompt: &Value,
        using: &Bound,
    ) {
        let temperature = using.field("temperature").known().and_then(Value::as_number);
        let is_cold = |agent: &&Arc<Agent>| {
            matches!(agent.model.behaviour, Behaviour::Remote(_))
                && agent.model.temperature_in_effect(temperature.or(agent.temperature)) == Some(0.0)
        };
        // Agents that hold different evidence get different prompts.
        if !self.context.shards.is_empty() {
            return;
        }
        for agent in agents.iter().filter(is_cold) {
            let is_twin = |(other, asked): &(Arc<Agent>, Value)| {
                other.model == agent.model && other.role == agent.role && asked == prompt
            };
            if !self.cold_prompts.iter().any(is_twin) {
                self.cold_prompts.push((agent.clone(), prompt.clone()));
            } else if !self.result.cold_asks.contains(&ask.span) {
                self.result.cold_asks.push(ask.span);
            }
        }
    }
}

/// For each agent, the most tokens that it may write. `using` is the ask's clause of that name.
fn longest_replies(
    agents: &AgentSet,
    prompts: &[&Prompt],
    using: &Bound,
    span: Span,
) -> Planned<Vec<f64>> {
    let limit = if using.known().is_some_and(Value::is_none) {
        using.clone()
    } else {
        using.field("max_tokens")
    };
    if limit.ceiling() == UNBOUNDED && limit.known().is_none() {
        return Err(unbounded(span));
    }
    if prompts.iter().all(|prompt| prompt.shape == Shape::Embedding) {
        return Ok(vec![0.0; agents.len()]);
    }
    let mut lengths = Vec::with_capacity(agents.len());
    for agent in agents.iter() {
        let models_own = f64::from(agent.model.max_tokens);
        let asked_for = match limit.known() {
            Some(limit) => limit.as_number().unwrap_or(models_own),
            // The limit may turn out to be `none`, which leaves the model's own.
            None => limit.ceiling().max(models_own),
        };
        lengths.push(output_limit(&agent.model, asked_for));
    }
    Ok(lengths)
}

fn largest(amounts: &[f64]) -> f64 {
    amounts.iter().copied().fold(0.0, f64::max)
}

/// What asking `agents` can cost. `costs` has that of one call for each of `asked`.
fn total_cost(agents: &Bound, asked: &AgentSet, costs: &[PlannedCost]) -> PlannedCost {
    let mut dearest_by_name = HashMap::new();
    for (agent, cost) in asked.iter().zip(costs) {
        let dearest = dearest_by_name.entry(&agent.name).or_insert(*cost);
        *dearest = dearest.max(*cost);
    }
    let Some(known) = agents.known() else {
        // Replies decide who is asked, so each call may go to the dearest agent.
        let dearest = dearest_by_name.into_values().fold(PlannedCost::default(), PlannedCost::max);
        return dearest.times(agents.length());
    };
    let mut total = PlannedCost::default();
    for agent in known.as_slice().iter().filter_map(Value::as_agent) {
        total = total + dearest_by_name[&agent.name];
    }
    total
}
