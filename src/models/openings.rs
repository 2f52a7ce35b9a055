//! Foresees which prompts of a method begin alike, by rehearsing it with stand-ins for its models.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::conversation::first_request;
use super::provider::{
    CacheStyle, MIN_CACHED_TOKENS, Opening, Position, Prefix, WRITE_SURCHARGE, prefixes_of,
};
use super::simulated::rehearse_with;
use crate::language::eval::{Deliberation, Question, TaskContext};
use crate::language::value::{
    Behaviour, Content, Endpoint, Model, Name, Request, Simulated, Value, likely_tokens,
};

/// An agent and one of its turns.
type AgentTurn = (Name, usize);

/// What the later calls of one trial will share. It is worked out only if a long prompt is sent.
pub struct LaterCalls<'a> {
    deliberation: &'a Deliberation,
    shared: &'a SharedLater,
}

/// For each question, the end of the longest prefix that a later one has too.
#[derive(Default)]
pub struct SharedLater(OnceLock<HashMap<AgentTurn, Position>>);

impl SharedLater {
    pub fn of<'a>(&'a self, deliberation: &'a Deliberation) -> LaterCalls<'a> {
        LaterCalls { deliberation, shared: self }
    }
}

impl LaterCalls<'_> {
    /// Only what holds both if the agents agree and if they differ, since either may end a method.
    fn shared_with(&self, question: &Question) -> Option<Position> {
        let shared = self.shared.0.get_or_init(|| {
            let [agreeing, differing] = rehearsals(self.deliberation)
                .map(|waves| shared_later(&waves, &self.deliberation.context));
            let in_both = |(turn, end): (AgentTurn, Position)| {
                let end = end.min(*differing.get(&turn)?);
                Some((turn, end))
            };
            agreeing.into_iter().filter_map(in_both).collect()
        });
        shared.get(&turn_of(question)).copied()
    }
}

/// Whether any of the request can be cached. Short prompts are spared all further work.
pub fn may_be_cached(request: &Request, model: &Model, endpoint: &Endpoint) -> bool {
    let texts = request.system.iter().chain(request.turns.iter().map(|turn| &turn.text));
    let has_no_discount = model.price.is_some_and(|price| {
        price.cached_input.is_some_and(|cached| cached > price.input * (1.0 - WRITE_SURCHARGE))
    });
    texts.map(|text| likely_tokens(text)).sum::<u64>() >= MIN_CACHED_TOKENS
        && !has_no_discount
        && CacheStyle::of(model, endpoint).is_some()
}

pub fn opening_of(
    question: &Question,
    request: &Request,
    endpoint: &Endpoint,
    context: &TaskContext,
    later_calls: Option<&LaterCalls>,
) -> Opening {
    let mut prefixes = prefixes_of(request, &question.message.agent.model, endpoint, &context.task);
    prefixes.retain(|prefix| prefix.tokens >= MIN_CACHED_TOKENS);
    // A rehearsal has no repairs and no rounds of tools.
    let is_first_call = request.rounds.is_empty() && request.turns == question.request.turns;
    let shared_end =
        later_calls.filter(|_| is_first_call).and_then(|later| later.shared_with(question));
    let shared_later = prefixes.partition_point(|prefix| Some(prefix.end) <= shared_end);
    Opening { prefixes, shared_later }
}

/// The questions of each wave: with stand-ins that agree and are sure, and with ones that are neither.
/// A rehearsal that fails has the waves up to there.
pub fn rehearsals(deliberation: &Deliberation) -> [Vec<Vec<Question>>; 2] {
    let stand_in = |accuracy, confidence| Simulated {
        accuracy,
        conformity: 0.0,
        wavering: 1.0,
        confidence: Some((confidence, confidence)),
        ..Simulated::default()
    };
    [stand_in(1.0, 1.0), stand_in(0.0, 0.0)].map(|stand_in| {
        let mut waves = Vec::new();
        let mut rehearsal = deliberation.restarted();
        rehearse_with(&mut rehearsal, &stand_in, make_unique, |wave| waves.push(wave.to_vec()))
            .ok();
        waves
    })
}

/// Stand-ins repeat their words, which would make prompts look alike that real replies tell apart.
fn make_unique(question: &Question, content: &mut Content) {
    let (agent, turn) = turn_of(question);
    let signed = |text: &str| Arc::<str>::from(format!("{agent} {turn} {text}"));
    content.text = signed(&content.text);
    content.rationale = signed(&content.rationale);
    for (_, field) in &mut content.fields {
        if let Value::Text(text) = field
            && content.answer.as_ref() != Some(text)
        {
            *text = signed(text);
        }
    }
}

/// The prefixes of a question's first call, short ones too.
pub fn rehearsed_prefixes(question: &Question, context: &TaskContext) -> Vec<Prefix> {
    let agent = &question.message.agent;
    let Behaviour::Remote(endpoint) = &agent.model.behaviour else { return Vec::new() };
    let mut request = first_request(question, context);
    // Tools come before the messages, and only a real call learns what they are. So the agent's name
    // stands in for them, in the place of the schema that they rule out.
    if !agent.usable_tools().is_empty() {
        request.schema = Some(Arc::new(agent.name.to_string().into()));
    }
    prefixes_of(&request, &agent.model, endpoint, &context.task)
}

fn shared_later(waves: &[Vec<Question>], context: &TaskContext) -> HashMap<AgentTurn, Position> {
    let mut shared = HashMap::new();
    let mut of_later_waves = HashSet::new();
    for wave in waves.iter().rev() {
        let mut of_this_wave = Vec::new();
        for question in wave {
            let prefixes = rehearsed_prefixes(question, context);
            if let Some(longest) =
                prefixes.iter().rfind(|prefix| of_later_waves.contains(&prefix.key))
            {
                shared.insert(turn_of(question), longest.end);
            }
            of_this_wave.extend(prefixes.iter().map(|prefix| prefix.key));
        }
        of_later_waves.extend(of_this_wave);
    }
    shared
}

fn turn_of(question: &Question) -> AgentTurn {
    (question.message.agent.name.clone(), question.message.turn)
}
