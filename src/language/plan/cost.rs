//! Upper bounds on calls, tokens and dollars.

use std::ops::Add;

use crate::data::Task;
use crate::language::value::{
    Agent, Behaviour, MAX_TOOL_CALLS, MAX_TOOL_RESULT_BYTES, Model, OutputLimit, Price, Tier,
};

/// Room for the instruction on how to reply, where the prompt cannot be written.
pub const INSTRUCTION_TOKENS: f64 = 40.0;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PlannedCost {
    pub calls: f64,
    /// An estimate: four characters to a token, and every reply shown at its longest.
    pub input_tokens: f64,
    pub output_tokens: f64,
    priced_usd: f64,
    unpriced_calls: f64,
    /// What the flex tier saves on the models that ask for it. It is already taken off.
    pub saved_by_flex: f64,
    /// What it would save on the other models whose provider has it.
    pub flex_would_save: f64,
}

impl PlannedCost {
    pub fn dollars_in_words(&self) -> String {
        self.usd().map_or("price unknown".into(), |usd| format!("${usd:.2}"))
    }

    pub fn of_call(model: &Model, input_tokens: f64, output_tokens: f64) -> Self {
        let (input, output) =
            model.price.map_or((0.0, 0.0), |price| (price.input / 1e6, price.output / 1e6));
        let standard_usd = input * input_tokens + output * output_tokens;
        let priced_usd = standard_usd * model.price.map_or(1.0, Price::tier_factor);
        let flex_factor = model.price.and_then(|price| price.batch).unwrap_or(1.0);
        let flex_saving = match &model.behaviour {
            Behaviour::Remote(endpoint) if endpoint.provider.has_flex_tier() => {
                standard_usd * (1.0 - flex_factor)
            }
            _ => 0.0,
        };
        let asks_for_flex = model.price.is_some_and(|price| price.tier == Tier::Flex);
        Self {
            calls: 1.0,
            input_tokens,
            output_tokens,
            priced_usd,
            unpriced_calls: f64::from(model.price.is_none()),
            saved_by_flex: if asks_for_flex { flex_saving } else { 0.0 },
            flex_would_save: if asks_for_flex { 0.0 } else { flex_saving },
        }
    }

    /// `None` if any call has no price.
    pub fn usd(&self) -> Option<f64> {
        (self.unpriced_calls == 0.0).then_some(self.priced_usd)
    }

    pub fn tokens(&self) -> f64 {
        self.input_tokens + self.output_tokens
    }

    pub fn times(self, count: f64) -> Self {
        // Either factor may be infinite, and zero times infinity would be NaN.
        self.combine(
            self,
            |amount, _| if amount == 0.0 || count == 0.0 { 0.0 } else { amount * count },
        )
    }

    /// What is left once the calls of `part` are paid for. An unknown price stays unknown.
    pub fn without(self, part: Self) -> Self {
        let rest = self.combine(part, |whole, part| (whole - part).max(0.0));
        Self { unpriced_calls: self.unpriced_calls, ..rest }
    }

    /// The cost of `calls` calls that each cost as much as the mean of these.
    pub fn scaled_to(self, calls: f64) -> Self {
        Self { calls, ..self.times(calls / self.calls.max(1.0)) }
    }

    pub fn max(self, other: Self) -> Self {
        self.combine(other, f64::max)
    }

    fn combine(self, other: Self, merge: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            calls: merge(self.calls, other.calls),
            input_tokens: merge(self.input_tokens, other.input_tokens),
            output_tokens: merge(self.output_tokens, other.output_tokens),
            priced_usd: merge(self.priced_usd, other.priced_usd),
            unpriced_calls: merge(self.unpriced_calls, other.unpriced_calls),
            saved_by_flex: merge(self.saved_by_flex, other.saved_by_flex),
            flex_would_save: merge(self.flex_would_save, other.flex_would_save),
        }
    }
}

impl Add for PlannedCost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, |one, other| one + other)
    }
}

/// The call, each round of tools, which repeats the rounds before it, and a repair.
pub fn cost_of_asking(
    agent: &Agent,
    input: f64,
    output: f64,
    wants_an_answer: bool,
) -> PlannedCost {
    let round = tool_round_tokens(output);
    let mut cost = PlannedCost::default();
    for earlier_rounds in 0..=agent.tool_rounds() {
        cost = cost
            + PlannedCost::of_call(&agent.model, input + earlier_rounds as f64 * round, output);
    }
    if agent.model.repair && wants_an_answer {
        cost =
            cost + PlannedCost::of_call(&agent.model, input + output + INSTRUCTION_TOKENS, output);
    }
    cost
}

/// The calls of one round, which take at most `output`, and their results.
pub fn tool_round_tokens(output: f64) -> f64 {
    output + tokens_in(MAX_TOOL_CALLS * MAX_TOOL_RESULT_BYTES)
}

/// By the usual rule of thumb, four characters make a token.
pub fn tokens_in(characters: usize) -> f64 {
    characters.div_ceil(4) as f64
}

/// All that a prompt can read of a task.
pub fn task_bytes(task: &Task) -> usize {
    let evidence = task.evidence.iter().flat_map(|unit| [&unit.title, &unit.text]);
    let steps = task.steps.iter().flat_map(|step| [&step.speaker, &step.text]);
    let texts =
        [&task.question].into_iter().chain(task.kind.choices()).chain(steps).chain(evidence);
    texts.map(String::len).sum::<usize>() + info_bytes(task)
}

pub fn info_bytes(task: &Task) -> usize {
    task.info
        .values()
        .map(|value| value.as_str().map_or_else(|| value.to_string().len(), str::len))
        .sum()
}

/// The most tokens that a call can write, when it is `asked` for so many. A limit in `extra` overrides that.
pub fn output_limit(model: &Model, asked: f64) -> f64 {
    let Behaviour::Remote(endpoint) = &model.behaviour else { return asked };
    let stated = OutputLimit::stated_in(&endpoint.extra);
    asked.max(stated.tokens.unwrap_or(0.0)) * stated.replies
}
