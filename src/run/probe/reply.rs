//! What came back from a probed model, in words.

use std::sync::Arc;
use std::time::Duration;

use crate::diagnostic::ErrorMessage;
use crate::language::eval::Question;
use crate::language::value::Content;
use crate::models::why_no_answer;
use crate::record::Reply;
use crate::report::explain::titled_quote;

pub struct ProbeReply {
    pub content: Content,
    pub reply: Arc<Reply>,
    pub took: Duration,
}

impl ProbeReply {
    pub fn describe(&self) -> String {
        let Self { content, reply, took } = self;
        let served_by = match &reply.served {
            Some(served) if served.model.is_some() => format!(" from {served}"),
            _ => String::new(),
        };
        let title = format!("came back{served_by} in {:.1} s", took.as_secs_f64());
        let mut text = titled_quote(&title, &reply.text);
        if !reply.reasoning.is_empty() {
            text += &titled_quote("its reasoning", &reply.reasoning);
        }
        for tool_call in &content.tool_calls {
            let title = format!("it called {}({})", tool_call.name, tool_call.arguments);
            text += &titled_quote(&title, &tool_call.result);
        }
        if let Some(repair) = &content.repair {
            text += &titled_quote("its reply to a second call, for the answer alone", repair);
        }
        text += &format!("  finish: {}\n", content.finish.name());
        text += &format!("  tokens: {}\n", self.describe_cost());
        text += &format!("  read as: {}\n", self.describe_reading());
        text
    }

    fn describe_cost(&self) -> String {
        let mut text =
            format!("{} in, {} out", self.content.input_tokens, self.content.output_tokens);
        if let Some(tokens) = self.reply.reasoning_tokens {
            text += &format!(", of which {tokens} reasoning");
        }
        if self.reply.is_estimated {
            text += " (estimated)";
        }
        match self.content.usd {
            Some(usd) => format!("{text}; ${usd:.6}"),
            None => format!("{text}; price unknown"),
        }
    }

    fn describe_reading(&self) -> String {
        let content = &self.content;
        if content.fields.is_empty() {
            let answer = content.answer.as_deref().unwrap_or("none");
            let confidence = match content.stated_confidence {
                Some(confidence) => confidence.to_string(),
                None => "not stated".to_owned(),
            };
            return format!("answer {answer}, confidence {confidence}");
        }
        let fields: Vec<_> =
            content.fields.iter().map(|(name, value)| format!("{name} {value:.200}")).collect();
        fields.join(", ")
    }

    /// The error to show if no answer could be read.
    pub fn missing_answer(&self, model: &str, question: &Question) -> Option<ErrorMessage> {
        if self.content.valid {
            return None;
        }
        let (cause, remedy) = why_no_answer(&self.reply, question.request.max_tokens);
        let message = format!("the reply of model `{model}` holds no answer: {cause}");
        Some(ErrorMessage::new(message).help(remedy))
    }
}
