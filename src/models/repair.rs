//! One follow-up for a reply in which no answer could be read.

use crate::data::Reader;
use crate::language::compile::Shape;
use crate::language::eval::{Question, read_reply};
use crate::language::value::Said;
use crate::record::Reply;

pub fn is_needed(question: &Question, said: &Said, reader: &Reader) -> bool {
    question.message.agent.model.repair
        && question.wants_an_answer()
        && said.answer.is_none()
        && !is_refusal(said, reader)
}

/// By the server's word, or by the model's own.
pub fn is_refusal(said: &Said, reader: &Reader) -> bool {
    said.finish == "refusal" || reader.is_refusal(said.written.as_deref().unwrap_or(&said.text))
}

/// The message keeps its text and reasons, and takes the follow-up's answer and cost.
pub fn apply(question: &Question, mut said: Said, reply: &Reply, reader: &Reader) -> Said {
    let second = read_reply(reply, None, &Shape::Text, reader, question.message.agent.model.price);
    if second.answer.is_some() {
        let declared =
            said.fields.iter_mut().find(|(name, _)| Some(name) == question.shape.answer_field());
        declared.into_iter().for_each(|(_, value)| *value = second.answer.clone().into());
        (said.answer, said.written, said.valid) = (second.answer, second.written, true);
    }
    said.add_cost(reply.usage(), second.usd);
    Said { repair: Some(second.text), ..said }
}
