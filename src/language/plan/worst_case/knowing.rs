//! What `knowing` can add to a prompt, and the part of its rule that needs to know who the agents are.

use std::sync::Arc;

use super::{Planned, Planner, PlannerFrame};
use crate::diagnostic::{Code, Diagnostic};
use crate::language::compile::Ask;
use crate::language::plan::bound::{AgentSet, Bound, MessageBound};
use crate::language::value::{Type, Value};

/// No number takes more characters to print, unless it is huge or tiny.
const LONG_NUMBER: f64 = -0.000_123_456_789_012_345_67;
/// Stands for a text that replies choose among constants or declared alternatives.
const SHORT_TEXT: &str = "a choice among alternatives";
/// A list that only a reply limits is taken to be this long, and no list to be longer than the second.
const LENGTH_OF_OPEN_LIST: f64 = 100.0;
const MAX_EXAMPLE_PARTS: f64 = 100_000.0;

/// What `knowing` can give one reader.
pub(super) struct Knowledge {
    /// A record as large as it can be, but for the texts of replies.
    pub example: Value,
    /// The most that those can add.
    pub tokens_of_texts: f64,
    /// Whether the run will give exactly `example`.
    pub is_exact: bool,
}

impl Planner<'_> {
    /// For each of `readers`; empty if the ask has no `knowing`.
    pub(super) fn knowledge(
        &mut self,
        ask: &Ask,
        readers: &AgentSet,
        frame: &mut PlannerFrame,
    ) -> Vec<Knowledge> {
        let Some(knowing) = &ask.knowing else { return Vec::new() };
        let checked = self.globals.program.known_values.get(&ask.span);
        let record_type = checked.map_or(&Type::Any, |checked| &checked.record_type);
        let longest_reply = match self.any_message() {
            Bound::Message(any) if checked.is_some_and(|checked| checked.may_quote_replies) => {
                any.tokens
            }
            _ => 0.0,
        };
        let any_reader = frame[ask.scope].clone();
        let mut knowledge = Vec::with_capacity(readers.len());
        for reader in readers.iter() {
            frame[ask.scope] = Bound::Known(Value::Agent(reader.clone()));
            let bound = self.inspect_on_task(knowing, frame);
            let mut texts = 0.0;
            let example = example_of(&bound, record_type, 1.0, &mut texts);
            let is_exact = bound.known().is_some();
            knowledge.push(Knowledge { example, tokens_of_texts: texts * longest_reply, is_exact });
        }
        frame[ask.scope] = any_reader;
        knowledge
    }

    /// Refuses text that may be another agent's, unless it goes to a program. Notes whether a real model
    /// may learn what a simulated agent made up from the gold.
    pub(super) fn check_knowing(&mut self, ask: &Ask, readers: &AgentSet) -> Planned<()> {
        let checked = self.globals.program.known_values.get(&ask.span);
        let (Some(checked), Bound::Message(earlier)) = (checked, self.any_message()) else {
            return Ok(());
        };
        let mut models = readers.iter().filter(|reader| reader.model.program().is_none());
        if let Some(span) = checked.free_text
            && models.any(|reader| earlier.authors.iter().any(|author| author.name != reader.name))
        {
            let error = Diagnostic::new(Code::Unexposed, span, "`knowing` cannot pass on text that another agent wrote")
                .label("this may hold the words of a reply")
                .help("show text with `seeing`, or declare the field's alternatives, as in `move: \"left\" | \"right\"`; a reader's own text is `[m.reply.plan for m in earlier if m.agent == agent]`");
            self.add_finding(error);
        }
        if let Some(known) = self.replies_known_to(ask).filter(|_| !ask.is_told) {
            self.watch_for_made_up_replies(ask, readers, &Bound::Known(Value::None), &known)?;
        }
        Ok(())
    }

    /// Any message that an ask's `knowing` may be computed from, if it depends on replies.
    pub(super) fn replies_known_to(&self, ask: &Ask) -> Option<Arc<MessageBound>> {
        let checked = self.globals.program.known_values.get(&ask.span)?;
        match self.any_message() {
            Bound::Message(earlier) if checked.depends_on_replies => Some(earlier),
            _ => None,
        }
    }
}

/// A value of type `kind` that is as large as `bound` allows. It stands `copies` times in the whole, and
/// `texts` counts the texts of the whole that are not known.
fn example_of(bound: &Bound, kind: &Type, copies: f64, texts: &mut f64) -> Value {
    match (bound, kind) {
        (Bound::Known(_) | Bound::Agent(_), _) => bound.example(),
        (_, Type::List(item)) => {
            let length =
                if bound.length().is_finite() { bound.length() } else { LENGTH_OF_OPEN_LIST };
            let length = length.min(MAX_EXAMPLE_PARTS / copies).max(1.0);
            vec![example_of(&bound.item(), item, copies * length, texts); length as usize].into()
        }
        (_, Type::Record(fields)) => {
            let mut example = Vec::with_capacity(fields.len());
            for (name, kind) in fields {
                example.push((name.clone(), example_of(&bound.field(name), kind, copies, texts)));
            }
            Value::Record(example.into())
        }
        (_, Type::Number) => LONG_NUMBER.into(),
        (_, Type::Bool) => false.into(),
        _ => {
            *texts += copies;
            SHORT_TEXT.into()
        }
    }
}
