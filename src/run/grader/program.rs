//! Has a command or the task's unit tests grade an answer. The cases here are part of a cache key.

use serde_json::{Value as Json, json};

use super::Graded;
use crate::data::TaskRow;
use crate::language::plan::Study;
use crate::language::value::Value;
use crate::models::programs::{GRADING_DIGEST, ProgramCall, ProgramWork};
use crate::models::{AskError, Asker};
use crate::record::NO_ANSWER;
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

/// The key cannot name the Python and its packages, since stored grades are also read where there
/// is no sandbox. The grade's origin names them instead.
pub fn unit_tests(study: &Study, row: &TaskRow, answer: &str, timeout: f64) -> ProgramCall {
    let TaskRow { task, gold } = row;
    let mut case =
        json!({ "question": task.question, "answer": answer, "metadata": gold.metadata });
    let mut key = Key::new("unit_tests");
    // The migration must find a run's grades under the keys that the run gave them.
    if !study.program.is_of_earlier_format {
        case["reference"] = json!(gold.answer);
        key = key.text(&GRADING_DIGEST);
    }
    let key = key.text(&case.to_string()).number(timeout.to_bits());
    let work = ProgramWork::UnitTests { case, timeout };
    ProgramCall::new(key, work, study)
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
