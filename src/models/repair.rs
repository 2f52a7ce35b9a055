//! One follow-up for a reply in which no answer could be read.

use crate::data::ReplyReader;
use crate::language::compile::Shape;
use crate::language::eval::{Question, bound_answer, read_reply};
use crate::language::value::Content;
use crate::record::{Finish, Reply};

pub fn is_needed(question: &Question, content: &Content, reader: &ReplyReader) -> bool {
    question.message.agent.model.repair
        && question.wants_an_answer()
        && content.answer.is_none()
        && !is_refusal(content, reader)
}

/// By the server's word, or by the model's own.
pub fn is_refusal(content: &Content, reader: &ReplyReader) -> bool {
    content.finish == Finish::Refusal
        || reader.is_refusal(content.written.as_deref().unwrap_or(&content.text))
}

/// The message keeps its text and reasons, and takes the follow-up's answer and cost.
pub fn apply(
    question: &Question,
    mut content: Content,
    reply: &Reply,
    reader: &ReplyReader,
) -> Content {
    let price = question.message.agent.model.price;
    let mut second = read_reply(reply, None, &Shape::Text, reader, price);
    let value = match question.shape.bounds_of("answer") {
        Some(bounds) => bound_answer(&mut second, None, bounds, reader),
        None => second.answer.clone().into(),
    };
    if second.answer.is_some() {
        let declared =
            content.fields.iter_mut().find(|(name, _)| Some(name) == question.shape.answer_field());
        if let Some((_, field)) = declared {
            *field = value;
        }
        content.answer = second.answer;
        content.written = second.written;
        content.valid = true;
    }
    content.add_cost(reply, price);
    Content { repair: Some(second.text), ..content }
}
