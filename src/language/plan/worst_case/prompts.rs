//! How long a prompt can be, found by writing it with stand-ins for the messages that it shows.

use std::sync::Arc;

use super::Planner;
use crate::diagnostic::Code;
use crate::language::compile::{Ask, Body};
use crate::language::eval::{EvalError, PromptRecipe, TaskContext};
use crate::language::plan::bound::{Bound, ClosureBound, MessageBound};
use crate::language::plan::cost::{INSTRUCTION_TOKENS, task_bytes, tokens_in, tool_round_tokens};
use crate::language::value::{Agent, Bounds, Content, Message, Request, Type, Value};
use crate::record::ToolUse;

/// Stands for the text of a message, so that its copies can be counted.
const BODY: &str = "\u{e000}";
/// Stands for all its calls of tools, with their results.
const TOOL_CALLS: &str = "\u{e001}";
/// A prompt with more messages is taken to grow as it does up to here.
const MAX_STAND_INS: usize = 24;
const OTHER_SHUFFLES: u64 = 3;

/// One prompt of an ask, and what it may be given.
pub struct PromptInputs<'a> {
    pub ask: &'a Arc<Ask>,
    pub prompt: &'a ClosureBound,
    pub frame: &'a [Bound],
    /// The most messages that it shows.
    pub shown: f64,
    pub made: &'a MessageBound,
    /// A record as large as `knowing` can give, or `none`.
    pub knew: &'a Value,
    /// Whether every input is known, so that the run would write exactly this prompt.
    pub is_literal: bool,
}

/// The messages that a template is tried with, since it may word them differently.
#[derive(Clone, Copy, PartialEq)]
enum ReplyScenario {
    SureAndVaried,
    UnsureAndAlike,
    Unreadable,
}

impl Planner<'_> {
    /// Without the reader's role.
    pub(super) fn prompt_tokens(&mut self, inputs: &PromptInputs, reader: &Arc<Agent>) -> f64 {
        let Body::Prompt(prompt) = &self.globals.program.item(inputs.prompt.item).body else {
            return 0.0;
        };
        let template = &prompt.template.value;
        let branches =
            inputs.shown > 0.0 && (template.contains("if ") || !inputs.ask.arguments.is_empty());
        let scenarios = [
            ReplyScenario::SureAndVaried,
            ReplyScenario::UnsureAndAlike,
            ReplyScenario::Unreadable,
        ];
        let scenarios = &scenarios[..if branches { scenarios.len() } else { 1 }];
        self.steps += scenarios.len() * MAX_STAND_INS;
        let mut longest = None::<f64>;
        for scenario in scenarios {
            match self.extrapolated_tokens(inputs, reader, *scenario) {
                Ok(tokens) => longest = Some(longest.unwrap_or(0.0).max(tokens)),
                Err(fault) if fault.code == Code::RelabelledOptions => self.add_finding(*fault),
                Err(fault) if inputs.is_literal => self.note_fault(*fault),
                Err(_) => {}
            }
        }
        if !inputs.prompt.arguments.is_empty() && !self.context.task.kind.is_open() {
            self.try_other_shuffles(inputs, reader);
        }
        let calls = if template.contains("tool_calls") { tool_tokens(inputs.made) } else { 0.0 };
        let messages = inputs.shown * (inputs.made.tokens + calls);
        match longest {
            // A branch that no scenario took holds at most the whole template.
            Some(longest) if branches => longest.max(tokens_in(template.len()) + messages),
            Some(longest) => longest,
            None => {
                let arguments = inputs.prompt.arguments.iter().flatten().chain(inputs.frame);
                let arguments: usize =
                    arguments.filter_map(|value| Some(value.known()?.as_text()?.len())).sum();
                let known = if inputs.knew.is_none() { 0 } else { inputs.knew.to_string().len() };
                let bytes = template.len() + arguments + known + task_bytes(&self.context.task);
                tokens_in(bytes) + INSTRUCTION_TOKENS + messages
            }
        }
    }

    /// One shuffle of a task's options may happen to leave them in their order.
    fn try_other_shuffles(&mut self, inputs: &PromptInputs, reader: &Arc<Agent>) {
        let count = (inputs.shown as usize).min(2);
        for seed in 0..OTHER_SHUFFLES {
            let context = self.context.under_seed(seed);
            let written =
                self.request(inputs, reader, ReplyScenario::SureAndVaried, count, &context);
            if let Err(fault) = written
                && fault.code == Code::RelabelledOptions
            {
                self.add_finding(*fault);
            }
        }
    }

    fn extrapolated_tokens(
        &self,
        inputs: &PromptInputs,
        reader: &Arc<Agent>,
        scenario: ReplyScenario,
    ) -> Result<f64, EvalError> {
        let count = (inputs.shown as usize).min(MAX_STAND_INS);
        let tokens = self.rendered_tokens(inputs, reader, scenario, count)?;
        if inputs.shown <= MAX_STAND_INS as f64 {
            return Ok(tokens);
        }
        let per_message = (tokens - self.rendered_tokens(inputs, reader, scenario, count / 2)?)
            / (count / 2) as f64;
        Ok(tokens + (inputs.shown - count as f64) * per_message.max(inputs.made.tokens))
    }

    fn rendered_tokens(
        &self,
        inputs: &PromptInputs,
        reader: &Arc<Agent>,
        scenario: ReplyScenario,
        count: usize,
    ) -> Result<f64, EvalError> {
        let request = self.request(inputs, reader, scenario, count, self.context)?;
        let texts = || request.system.iter().chain(request.turns.iter().map(|turn| &turn.text));
        let bytes =
            texts().map(String::len).sum::<usize>() - reader.role.as_deref().map_or(0, str::len);
        let copies = |mark| texts().map(|text| text.matches(mark).count()).sum::<usize>();
        let bodies = copies(BODY).max(count) as f64 * inputs.made.tokens;
        let calls = copies(TOOL_CALLS) as f64 * tool_tokens(inputs.made);
        Ok(tokens_in(bytes) + texts().count() as f64 + bodies + calls)
    }

    /// With `count` stand-ins for messages.
    fn request(
        &self,
        inputs: &PromptInputs,
        reader: &Arc<Agent>,
        scenario: ReplyScenario,
        count: usize,
        context: &TaskContext,
    ) -> Result<Request, EvalError> {
        let has_default_shape =
            self.prompt(inputs.prompt).is_some_and(|prompt| prompt.has_default_shape);
        let recipe = PromptRecipe {
            ask: inputs.ask.clone(),
            prompt: inputs.prompt.example(),
            using: Value::None,
            imitated_shape: self.imitated_shape.clone().filter(|_| has_default_shape),
            frame: inputs.frame.iter().map(Bound::example).collect(),
        };
        let others: Vec<_> = inputs
            .made
            .authors
            .iter()
            .filter(|author| author.name != reader.name)
            .take(count)
            .collect();
        let has_own = inputs.made.authors.iter().any(|author| author.name == reader.name);
        let stand_in = |id: usize| {
            // The reader wrote the first message; in one scenario, all but the first.
            let wrote_all_but_first = scenario == ReplyScenario::UnsureAndAlike && count > 1;
            let is_own_position = if wrote_all_but_first { id != 0 } else { id == 0 };
            let is_own = others.is_empty() || has_own && is_own_position;
            let (agent, speaker) = if is_own {
                (reader, 1)
            } else {
                (others[id % others.len()], 2 + id % others.len())
            };
            let content = content(id, scenario, inputs.made).into();
            Arc::new(Message { id, speaker, content, ..Message::blank(agent.clone(), "answer") })
        };
        let knew = inputs.knew.clone();
        let asked =
            Message { id: count, speaker: 1, knew, ..Message::blank(reader.clone(), "answer") };
        self.globals.request_for(context, recipe, asked, (0..count).map(stand_in).collect())
    }
}

/// The most that a message's `tool_calls` can hold.
fn tool_tokens(made: &MessageBound) -> f64 {
    let rounds = made.authors.iter().map(|author| author.tool_rounds()).max();
    rounds.map_or(0.0, |rounds| rounds as f64 * tool_round_tokens(made.tokens))
}

fn content(id: usize, scenario: ReplyScenario, made: &MessageBound) -> Content {
    let (answer, confidence) = match scenario {
        ReplyScenario::SureAndVaried => (Some(Arc::from(id.to_string())), Some(1.0)),
        ReplyScenario::UnsureAndAlike => (Some("A".into()), Some(0.0)),
        ReplyScenario::Unreadable => (None, None),
    };
    let call = || ToolUse {
        name: "tool".into(),
        arguments: serde_json::json!({}),
        result: TOOL_CALLS.into(),
        round: 0,
    };
    let has_calls = scenario != ReplyScenario::Unreadable && tool_tokens(made) > 0.0;
    Content {
        tool_calls: if has_calls { vec![call()] } else { Vec::new() },
        valid: answer.is_some(),
        written: answer.clone(),
        answer,
        stated_confidence: confidence,
        rationale: BODY.into(),
        text: BODY.into(),
        fields: made.fields.iter().map(|(name, kind)| (name.clone(), sample_value(kind))).collect(),

        called: true,
        ..Content::default()
    }
}

fn sample_value(kind: &Type) -> Value {
    match kind {
        Type::Number => 1.0.into(),
        Type::Bool => true.into(),
        Type::Bounded(Bounds::Range { high, .. }) => (*high).into(),
        Type::Bounded(Bounds::Alternatives(texts)) => texts.first().cloned().into(),
        Type::Answer => "A".into(),
        Type::Optional(inner) => sample_value(inner),
        Type::List(item) => vec![sample_value(item)].into(),
        Type::Record(fields) => Value::Record(
            fields.iter().map(|(name, kind)| (name.clone(), sample_value(kind))).collect(),
        ),
        _ => BODY.into(),
    }
}
