//! Reads a field of a value.

use std::sync::Arc;

use super::{Evaluated, Evaluator, Interruption, PromptReader, TaskContext, fault};
use crate::data::{TaskRow, Unit};
use crate::language::syntax::ast::Word;
use crate::language::value::{Message, Value};

/// A field that depends on nothing but the value.
pub fn plain_field(base: &Value, name: &str) -> Option<Value> {
    match base {
        Value::Record(_) => base.get(name).cloned(),
        Value::Message(message) => message
            .content
            .get()
            .and_then(|content| content.field(name))
            .or_else(|| message.header(name)),
        Value::Agent(agent) => agent.field(name),
        Value::Panel(panel) => panel.group(name),
        Value::Decision(decision) => decision.field(name),
        Value::Model(model) => model.field(name),
        Value::Graded(row) => graded_field(row, name, &TaskContext::new(&row.task, 0)),
        _ => None,
    }
}

impl PromptReader {
    /// A field as a prompt reads it: no message beyond those shown, and nobody else's evidence.
    pub fn field(&self, base: &Value, name: &str) -> Option<Value> {
        if let Some(scanned) = &self.scanned {
            return scanned.field(base, name);
        }
        match (base, name) {
            (Value::Message(message), "saw") => Some(self.among_shown(message)),
            // What another agent knew is its secret, and a reader cannot tell a stand-in.
            (Value::Message(_), "knew" | "stands_for") => Some(Value::None),
            (Value::Message(_), "knew_from") => Some(Vec::new().into()),
            (Value::Agent(agent), "evidence") => {
                (agent.name == self.agent.name).then(|| self.evidence.clone())
            }
            _ => plain_field(base, name),
        }
    }

    /// The messages that `message` saw and that this reader is shown too, in the order that it saw them.
    fn among_shown(&self, message: &Message) -> Value {
        let find_shown = |id: &usize| self.shown.iter().find(|shown| shown.id == *id);
        message.saw.iter().filter_map(find_shown).collect()
    }
}

impl Evaluator<'_> {
    pub fn field(&self, base: &Value, word: &Word) -> Evaluated {
        let name = &*word.text;
        self.influence.read_field(base, name);
        if is_unknown(base, name) {
            self.has_read_unknown.set(true);
        }
        let found = match (base, &self.reader) {
            (Value::Task(_), _) => self.context(word.span)?.field(name),
            // The context of the task at hand is ready, and costs nothing to make.
            (Value::Graded(row), _)
                if let Some(context) =
                    self.context.filter(|own| Arc::ptr_eq(&own.task, &row.task)) =>
            {
                graded_field(row, name, context)
            }
            (Value::Message(message), _)
                if let Some(transcript) = self.trial_transcript_of(message) =>
            {
                transcript.link(message, name).or_else(|| plain_field(base, name))
            }
            (_, Some(reader)) => reader.field(base, name),
            (Value::Message(message), _)
                if let Some(link) = self.transcript.link(message, name) =>
            {
                Some(link)
            }
            (Value::Message(message), _) if name == "confidence" && !self.is_exposing => {
                let answered = message.content.get().filter(|content| content.answer.is_some());
                if answered.is_some_and(|content| content.stated_confidence.is_none()) {
                    self.has_imputed.set(true);
                }
                plain_field(base, name)
            }
            (Value::Agent(_), _) if self.is_exposing && name == "index" => {
                let seat = self.list_indexes.find(&self.panel, base).position;
                Some(seat.map_or(Value::Number(-1.0), Value::from))
            }
            _ => plain_field(base, name),
        };
        match (found, base) {
            (Some(value), _) => Ok(value),
            (None, Value::Message(message)) if message.content.get().is_none() => {
                Err(Interruption::Pending)
            }
            // The checker knows the fields of every record but free ones: metadata, notes and replies.
            (None, Value::Record(_)) => Ok(Value::None),
            _ => Err(fault(word.span, format!("{} has no field `{name}`", base.describe()))),
        }
    }
}

/// Whether this is a field that a recorded message lacks, the cost of a recorded result, or the scans
/// of a result that was not scanned.
fn is_unknown(base: &Value, name: &str) -> bool {
    match (base, name) {
        (Value::Message(message), _) => message.is_recorded && message.lacks(name),
        (Value::Record(_), "cost" | "scans") => {
            let is_result = matches!(base.get("task"), Some(Value::Graded(_)));
            is_result && base.get(name).is_none_or(Value::is_none)
        }
        _ => false,
    }
}

fn graded_field(
    TaskRow { task, gold }: &TaskRow,
    name: &str,
    context: &TaskContext,
) -> Option<Value> {
    let unit = |(position, unit): (usize, &Unit)| {
        let supporting = gold.supporting.contains(&position).into();
        Value::record([
            ("title", (&unit.title).into()),
            ("text", (&unit.text).into()),
            ("supporting", supporting),
        ])
    };
    Some(match name {
        "answer" => context.reader.gold(gold).into(),
        "written" => gold.answer.as_ref().into(),
        "answer_index" => gold.answer_index.into(),
        "aliases" => gold.aliases.iter().collect(),
        "metadata" => Value::from_object(&gold.metadata),
        "evidence" => task.evidence.iter().enumerate().map(unit).collect(),
        _ => return context.field(name),
    })
}
