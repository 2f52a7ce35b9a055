//! Reads the reply of a grader or a scan. A grade that cannot be read fails its result, since leaving
//! it out, or taking it for a no, would bias a figure.

use std::sync::Arc;

use crate::data::Gold;
use crate::language::eval::{Question, TaskContext};
use crate::language::value::{Shape, Type, Value};
use crate::models::broker::CallError;
use crate::models::{AskError, Asker};

/// What `read` makes of the reply to a question that has been answered. The unreadable replies of
/// earlier runs are passed over, so that each resume tries once more.
pub async fn first_readable<T>(
    mut question: Question,
    read: impl Fn(&Question) -> Option<T>,
    context: &TaskContext,
    gold: &Gold,
    asker: &mut Asker<'_>,
) -> Result<Option<T>, AskError> {
    loop {
        if let Some(reading) = read(&question) {
            return Ok(Some(reading));
        }
        if !asker.was_answered_before(&question, context, gold).await {
            return Ok(None);
        }
        // The plan has no place for a reply that is passed over.
        asker.real_calls = asker.real_calls.saturating_sub(1);
        question = question.next_draw();
        asker.answer(std::slice::from_ref(&question), context, gold).await?;
    }
}

pub fn unreadable(judge: &str, wanted: &str) -> AskError {
    let message = format!(
        "the reply of {judge} could not be read as {wanted}; `cider explain` shows it, and the next \
         run asks again"
    );
    CallError::Failed(message).into()
}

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
