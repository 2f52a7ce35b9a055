//! Reads the reply of a rubric or a scan.

use std::sync::Arc;

use crate::language::eval::Question;
use crate::language::value::{Shape, Type, Value};

/// The reply in its declared shape, unless it lacks something.
pub fn whole_reply(question: &Question) -> Option<Value> {
    let content = question.message.content.get()?;
    let reply = content.field(if *question.shape == Shape::Text { "text" } else { "reply" })?;
    let is_whole = content.valid && has_every_mark(question.shape.fields(), &reply);
    is_whole.then_some(reply)
}

/// Whether a reply has each field that a figure may rest on. A missing comment does no harm.
fn has_every_mark(fields: &[(Arc<str>, Type)], reply: &Value) -> bool {
    fields.iter().all(|(name, kind)| {
        let value = reply.get(name).unwrap_or(&Value::None);
        match kind {
            Type::Text | Type::Optional(_) => true,
            Type::Record(inner) => has_every_mark(inner, value),
            _ => !value.is_none(),
        }
    })
}
