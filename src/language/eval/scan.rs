//! Writes a scan's prompt, which sees a finished result as a metric does.

use std::fmt;

use super::{
    Deliberation, EvalError, Evaluator, Question, TaskContext, Transcript, plain_field, settled,
};
use crate::language::value::{Agent, Closure, Value};

/// What it takes to read the fields of a result's task and messages.
pub(super) struct ScannedResult {
    context: TaskContext,
    transcript: Transcript,
}

impl Deliberation {
    /// The question that has `judge` scan this deliberation's `result`.
    pub fn scan(
        &self,
        prompt: &Closure,
        judge: Agent,
        result: Value,
    ) -> Result<Question, EvalError> {
        let scanned = ScannedResult {
            context: self.context.clone(),
            transcript: self.transcript.messages_only(),
        };
        let given = [("result".into(), result)];
        let mut evaluator = Evaluator::new(&self.globals, Some(&self.context));
        let question = evaluator.judge_question(prompt, judge, &given, Some(scanned), self.span);
        settled(question, self.span)
    }
}

impl ScannedResult {
    pub(super) fn field(&self, base: &Value, name: &str) -> Option<Value> {
        match base {
            Value::Task(_) => self.context.field(name),
            Value::Message(message) if message.lacks(name) => Some(Value::None),
            Value::Message(message) => {
                self.transcript.link(message, name).or_else(|| plain_field(base, name))
            }
            _ => plain_field(base, name),
        }
    }
}

impl fmt::Debug for ScannedResult {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a result")
    }
}
