//! Stops a run whose first paid replies hold no answer, and says why a reply has none.

use super::broker::{Broker, CallError, EARLY_STOP_CALLS};
use super::provider::Call;
use crate::language::eval::Question;
use crate::record::{Finish, Reply};

/// Ends the help of an error that stops a run to save its money.
pub const KEEP_GOING: &str = "`--keep-going` runs it all the same";

/// `question` has its reply.
pub fn check_reply(
    broker: &Broker,
    question: &Question,
    call: &Call,
    reply: &Reply,
) -> Result<(), CallError> {
    let holds_answer = question.wants_an_answer().then(|| question.message.answer().is_some());
    if !broker.note_reading(call, holds_answer) {
        return Ok(());
    }
    let (cause, remedy) = why_no_answer(reply, question.request.max_tokens);
    Err(broker.stop_all(CallError::Fatal {
        message: format!(
            "the first {EARLY_STOP_CALLS} paid replies of model `{}` hold no answer: {cause}",
            call.model.name
        ),
        help: format!("{remedy}; `cider probe` shows a reply, and {KEEP_GOING}"),
    }))
}

/// The cause and the remedy.
pub fn why_no_answer(reply: &Reply, max_tokens: u32) -> (String, &'static str) {
    match (reply.finish, reply.text.trim()) {
        (Finish::Length, "") => (
            format!("it spends all {max_tokens} tokens before it writes any text"),
            "raise `max_tokens`, or lower `reasoning`",
        ),
        (Finish::Length, _) => {
            (format!("it is cut off at {max_tokens} tokens"), "raise `max_tokens`")
        }
        (Finish::Refusal, _) => why_refused(reply),
        (Finish::Stop, "") => {
            ("its reply is empty".into(), "check `max_tokens` and `reasoning`, or change the model")
        }
        (Finish::Stop, text) => (
            format!("it says {:?}", text.chars().take(100).collect::<String>()),
            "change the model's `replies`, the prompt or the model",
        ),
    }
}

fn why_refused(reply: &Reply) -> (String, &'static str) {
    let reason = reply.refusal_reason.as_deref();
    let cause = reason.map_or("it refuses".into(), |reason| format!("it refuses ({reason})"));
    let remedy = if cause.contains("reasoning_extraction") {
        "ask for a short explanation, in a field that is not named `reasoning` or `thinking`"
    } else {
        "change the prompt or the model"
    };
    (cause, remedy)
}
