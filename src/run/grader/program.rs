//! Has a command or the task's unit tests grade an answer. The cases here are part of a cache key.

use serde_json::{Value as Json, json};

use super::Graded;
use crate::data::TaskRow;
use crate::language::value::Value;
use crate::models::programs::{ProgramCall, ProgramWork};
use crate::models::{AskError, Asker};
use crate::record::{CallKey, NO_ANSWER};
use crate::stats::Key;

pub fn case_for_command(TaskRow { task, gold }: &TaskRow, answer: &str) -> Json {
    let task = json!({
        "id": task.id,
        "question": task.question,
        "answer": gold.answer,
        "aliases": gold.aliases,
        "metadata": gold.metadata,
    });
    json!({ "task": task, "answer": answer })
}

pub fn unit_tests(TaskRow { task, gold }: &TaskRow, answer: &str, timeout: f64) -> ProgramCall {
    let case = json!({ "question": task.question, "answer": answer, "metadata": gold.metadata });
    let key = Key::new("unit_tests").text(&case.to_string()).number(timeout.to_bits());
    ProgramCall { key: CallKey(key.digest()), work: ProgramWork::UnitTests { case, timeout } }
}

/// What unit tests make of an abstention, which has no code to run.
pub fn without_code() -> Graded {
    let details = json!({ "correct": false, "status": NO_ANSWER, "output": "" });
    Graded::from_details(Value::from_json(&details))
}

/// A program that gives no verdict has failed its call.
pub async fn grade(call: &ProgramCall, asker: &mut Asker<'_>) -> Result<Graded, AskError> {
    let reply = asker.run(call).await?;
    let details = serde_json::from_str(&reply.text).unwrap_or(Json::Null);
    Ok(Graded::from_details(Value::from_json(&details)))
}
