//! How long a prompt can be, found by writing it with stand-ins for the messages that it shows.

use std::sync::Arc;

use super::Planner;
use crate::language::compile::{Ask, Body};
use crate::language::eval::{EvalError, Origin};
use crate::language::plan::bound::{Binding, Guess, Made};
use crate::language::plan::cost::{INSTRUCTION_TOKENS, task_bytes, tokens_in, tool_round_tokens};
use crate::language::value::{Agent, Closure, Content, Message, Type, Value};
use crate::record::ToolUse;

/// Stands for the text of a message, so that its copies can be counted.
const BODY: &str = "\u{e000}";
/// Stands for all its calls of tools, with their results.
const TOOL_CALLS: &str = "\u{e001}";
/// A prompt with more messages is taken to grow as it does up to here.
const MAX_STAND_INS: usize = 24;

/// One prompt of an ask, and what it may be given.
pub struct Draft<'a> {
    pub ask: &'a Arc<Ask>,
    pub prompt: &'a Binding,
    pub frame: &'a [Guess],
    /// The most messages that it shows.
    pub shown: f64,
    pub made: &'a Made,
    /// Whether nothing stands in for anything, so that the run would write just this.
    pub is_literal: bool,
}

/// The messages that a template is tried with, since it may word them differently.
#[derive(Clone, Copy, PartialEq)]
enum Trial {
    SureAndVaried,
    UnsureAndAlike,
    Unreadable,
}

impl Planner<'_> {
    /// Without the reader's role.
    pub(super) fn prompt_tokens(&mut self, draft: &Draft, reader: &Arc<Agent>) -> f64 {
        let Body::Prompt(prompt) = &self.globals.program.item(draft.prompt.0).body else {
            return 0.0;
        };
        let template = &prompt.template.value;
        let branches =
            draft.shown > 0.0 && (template.contains("if ") || !draft.ask.arguments.is_empty());
        let trials = [Trial::SureAndVaried, Trial::UnsureAndAlike, Trial::Unreadable];
        let trials = &trials[..if branches { trials.len() } else { 1 }];
        self.steps += trials.len() * MAX_STAND_INS;
        let mut longest = None::<f64>;
        for trial in trials {
            match self.extrapolated(draft, reader, *trial) {
                Ok(tokens) => longest = Some(longest.unwrap_or(0.0).max(tokens)),
                Err(fault) if draft.is_literal => self.foresee(*fault),
                Err(_) => {}
            }
        }
        let calls = if template.contains("tool_calls") { tool_tokens(draft.made) } else { 0.0 };
        let messages = draft.shown * (draft.made.tokens + calls);
        match longest {
            // A branch that no trial took holds at most the whole template.
            Some(longest) if branches => longest.max(tokens_in(template.len()) + messages),
            Some(longest) => longest,
            None => {
                let arguments = draft.prompt.1.iter().flatten().chain(draft.frame);
                let arguments: usize =
                    arguments.filter_map(|value| Some(value.known()?.as_text()?.len())).sum();
                let bytes = template.len() + arguments + task_bytes(&self.context.task);
                tokens_in(bytes) + INSTRUCTION_TOKENS + messages
            }
        }
    }

    fn extrapolated(
        &self,
        draft: &Draft,
        reader: &Arc<Agent>,
        trial: Trial,
    ) -> Result<f64, EvalError> {
        let count = (draft.shown as usize).min(MAX_STAND_INS);
        let tokens = self.written(draft, reader, trial, count)?;
        if draft.shown <= MAX_STAND_INS as f64 {
            return Ok(tokens);
        }
        let each = (tokens - self.written(draft, reader, trial, count / 2)?) / (count / 2) as f64;
        Ok(tokens + (draft.shown - count as f64) * each.max(draft.made.tokens))
    }

    fn written(
        &self,
        draft: &Draft,
        reader: &Arc<Agent>,
        trial: Trial,
        count: usize,
    ) -> Result<f64, EvalError> {
        let (item, arguments) = draft.prompt;
        let arguments =
            arguments.iter().map(|argument| argument.as_ref().map(Guess::example)).collect();
        let name = self.globals.program.item(*item).name.text.clone();
        let origin = Origin {
            ask: draft.ask.clone(),
            prompt: Value::Closure(Arc::new(Closure { item: *item, name, arguments })),
            using: Value::None,
            frame: draft.frame.iter().map(Guess::example).collect(),
        };
        let others: Vec<_> = draft
            .made
            .authors
            .iter()
            .filter(|author| author.name != reader.name)
            .take(count)
            .collect();
        let has_own = draft.made.authors.iter().any(|author| author.name == reader.name);
        let stand_in = |id: usize| {
            let is_own = others.is_empty()
                || has_own && (id == 0) != (trial == Trial::UnsureAndAlike && count > 1);
            let (agent, speaker) = if is_own {
                (reader, 1)
            } else {
                (others[id % others.len()], 2 + id % others.len())
            };
            let content = content(id, trial, draft.made).into();
            Arc::new(Message { id, speaker, content, ..Message::blank(agent.clone(), "answer") })
        };
        let asked = Message { id: count, speaker: 1, ..Message::blank(reader.clone(), "answer") };
        let request = self.globals.rehearse(
            self.context,
            origin,
            asked,
            (0..count).map(stand_in).collect(),
        )?;
        let texts = || request.system.iter().chain(request.turns.iter().map(|turn| &turn.text));
        let bytes =
            texts().map(String::len).sum::<usize>() - reader.role.as_deref().map_or(0, str::len);
        let copies = |mark| texts().map(|text| text.matches(mark).count()).sum::<usize>();
        let bodies = copies(BODY).max(count) as f64 * draft.made.tokens;
        let calls = copies(TOOL_CALLS) as f64 * tool_tokens(draft.made);
        Ok(tokens_in(bytes) + texts().count() as f64 + bodies + calls)
    }
}

/// The most that a message's `tool_calls` can hold.
fn tool_tokens(made: &Made) -> f64 {
    let rounds = made.authors.iter().map(|author| author.tool_rounds()).max();
    rounds.map_or(0.0, |rounds| rounds as f64 * tool_round_tokens(made.tokens))
}

fn content(id: usize, trial: Trial, made: &Made) -> Content {
    let (answer, confidence) = match trial {
        Trial::SureAndVaried => (Some(Arc::from(id.to_string())), Some(1.0)),
        Trial::UnsureAndAlike => (Some("A".into()), Some(0.0)),
        Trial::Unreadable => (None, None),
    };
    let call = || ToolUse {
        name: "tool".into(),
        arguments: serde_json::json!({}),
        result: TOOL_CALLS.into(),
        round: 0,
    };
    let has_calls = trial != Trial::Unreadable && tool_tokens(made) > 0.0;
    Content {
        tool_calls: has_calls.then(call).into_iter().collect(),
        valid: answer.is_some(),
        written: answer.clone(),
        answer,
        stated_confidence: confidence,
        rationale: BODY.into(),
        text: BODY.into(),
        fields: made.fields.iter().map(|(name, kind)| (name.clone(), filled(kind))).collect(),
        finish: "stop",
        called: true,
        ..Content::default()
    }
}

fn filled(kind: &Type) -> Value {
    match kind {
        Type::Number => 1.0.into(),
        Type::Bool => true.into(),
        Type::Answer => "A".into(),
        Type::Optional(inner) => filled(inner),
        Type::List(item) => vec![filled(item)].into(),
        Type::Record(fields) => {
            Value::Record(fields.iter().map(|(name, kind)| (name.clone(), filled(kind))).collect())
        }
        _ => BODY.into(),
    }
}
