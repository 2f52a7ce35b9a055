//! Gives a reader the values of `knowing`, and records them with the messages that they come from.

use std::sync::Arc;

use super::{Evaluated, Evaluator, Interruption, Locals, mismatch};
use crate::diagnostic::Span;
use crate::language::compile::Ask;
use crate::language::syntax::ast::Word;
use crate::language::value::{Closure, Message, Value};

impl Evaluator<'_> {
    /// `draft` with what the ask lets its reader know, and with what that means for its independence.
    pub fn with_knowledge(
        &mut self,
        ask: &Ask,
        draft: Message,
        frame: &mut Locals,
    ) -> Evaluated<Message> {
        let Some(knowing) = &ask.knowing else { return Ok(draft) };
        frame[ask.scope] = Value::Agent(draft.agent.clone());
        let (knew, sources) =
            self.with_sources_apart(|evaluator| evaluator.value(knowing, frame))?;
        if !matches!(knew, Value::Record(_)) {
            return Err(mismatch(knowing.span, "a record", &knew));
        }
        let knows_of_others = sources.authors.has_other_than(draft.speaker);
        Ok(Message {
            knew,
            knew_from: sources.messages,
            independent: draft.independent && !knows_of_others,
            exposed: draft.exposed || knows_of_others,
            ..draft
        })
    }

    /// `prompt` with the fields of `knew` as its arguments of those names.
    pub fn bind_knowledge(
        &self,
        mut prompt: Arc<Closure>,
        knew: &Value,
        span: Span,
    ) -> Evaluated<Arc<Closure>> {
        let Value::Record(fields) = knew else { return Ok(prompt) };
        let bound = Arc::make_mut(&mut prompt);
        let names: Vec<_> =
            fields.iter().map(|(name, _)| Word { text: name.clone(), span }).collect();
        let positions = self.program.item(bound.item).signature().assign(
            |position| bound.arguments[position].is_some(),
            names.iter().map(|name| (Some(name), span)),
        );
        for (position, (_, value)) in positions.into_iter().zip(fields.iter()) {
            bound.arguments[position.map_err(Interruption::Fault)?] = Some(value.clone());
        }
        Ok(prompt)
    }
}
