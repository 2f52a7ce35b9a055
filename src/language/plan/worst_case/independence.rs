//! The part of the proof of `assert independent` that needs to know who the agents are. The checker
//! has proved the rest.

use std::sync::Arc;

use super::Planner;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::Ask;
use crate::language::plan::bound::{AgentSet, Bound, ClosureBound, Influence, MessageBound};
use crate::language::value::{Agent, ItemId, Name, Value};

/// A prompt as one agent gets it, with nothing shown.
#[derive(PartialEq)]
pub(super) struct PrivatePrompt {
    prompt: ItemId,
    /// Those that are known.
    arguments: Vec<Option<Value>>,
    role: Option<Arc<str>>,
    /// The reader, if the prompt differs from one to the next.
    reader: Option<Name>,
}

impl Planner<'_> {
    /// Under an `until` that reads replies, an ask stays independent only if it repeats a prompt that was
    /// sure to be sent.
    pub(super) fn prolonging_influence(
        &mut self,
        agents: &AgentSet,
        prompts: &[ClosureBound],
        arguments: &[Option<Value>],
    ) -> Option<Influence> {
        let mut new = Vec::new();
        for closure in prompts {
            let is_personal = !self.context.shards.is_empty()
                || self
                    .prompt(closure)
                    .is_some_and(|prompt| prompt.template.value.contains("agent."));
            let bound =
                closure.arguments.iter().flatten().map(|argument| argument.known().cloned());
            let arguments: Vec<_> = bound.chain(arguments.iter().cloned()).collect();
            for agent in agents.iter() {
                let reader = is_personal.then(|| agent.name.clone());
                let sent = PrivatePrompt {
                    prompt: closure.item,
                    arguments: arguments.clone(),
                    role: agent.role.clone(),
                    reader,
                };
                if !self.sure_prompts.contains(&sent) && !new.contains(&sent) {
                    new.push(sent);
                }
            }
        }
        match self.open_until {
            Some(span) if !new.is_empty() => Some(Influence {
                span,
                cause: "here, earlier replies decide whether an agent with another role or prompt is \
                     asked",
            }),
            _ => {
                self.sure_prompts.extend(new);
                None
            }
        }
    }

    pub(super) fn require_independent(&mut self, messages: &Bound, span: Span) {
        let message = match messages.item() {
            Bound::Unknown => self.any_message(),
            message => message,
        };
        let Bound::Message(message) = message else { return };
        let Some(influence) = message.influence else { return };
        let error = Diagnostic::new(
            Code::NotIndependent,
            span,
            "these messages are not independent",
        )
        .label("another agent may have influenced some")
        .related(influence.span, influence.cause)
        .help("assert it of a private round that is asked no matter what earlier replies said");
        self.add_finding(error);
    }
}

/// That of showing one reader messages that another agent may have written.
pub(super) fn shown_influence(
    ask: &Ask,
    readers: &AgentSet,
    given: &MessageBound,
) -> Option<Influence> {
    let is_another = |author: &Arc<Agent>| readers.iter().any(|reader| reader.name != author.name);
    let cause = "this ask shows other agents";
    given.authors.iter().any(is_another).then_some(Influence { span: ask.span, cause })
}
