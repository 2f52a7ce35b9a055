//! Stops a run whose first results show that the rest would be paid for in vain.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::{Outcome, Runner};
use crate::language::eval::Question;
use crate::models::broker::{Broker, CallError, PROOF};
use crate::models::provider::Call;
use crate::record::{Finish, Reply, Shard};

/// A fault that hits so many first tasks alike is the method's, not the data's.
const FAULTY_TASKS: usize = 16;
const OTHERWISE: &str = "`--keep-going` runs it all the same";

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
    Err(broker.halt(CallError::Fatal {
        message: format!(
            "the first {PROOF} paid replies of model `{}` hold no answer: {cause}",
            call.model.name
        ),
        help: format!("{remedy}; `cider probe` shows a reply, and {OTHERWISE}"),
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
        (Finish::Refusal, _) => ("it refuses".into(), "change the prompt or the model"),
        (Finish::Stop, "") => {
            ("its reply is empty".into(), "check `max_tokens` and `reasoning`, or change the model")
        }
        (Finish::Stop, text) => (
            format!("it says {:?}", text.chars().take(100).collect::<String>()),
            "change the model's `replies`, the prompt or the model",
        ),
    }
}

/// How many of a method's first tasks each fault has hit.
#[derive(Default)]
pub struct Faults(Mutex<HashMap<Hit, usize>>);

#[derive(PartialEq, Eq, Hash)]
struct Hit {
    cell: usize,
    arm: usize,
    place: String,
}

impl Faults {
    pub fn check(&self, runner: &Runner, outcome: &Outcome) -> Result<(), CallError> {
        let Err(failed) = &outcome.result else { return Ok(()) };
        let Some(fault) = &failed.fault else { return Ok(()) };
        let (Runner { study, broker, .. }, trial) = (runner, outcome.trial);
        let (cell, arm, _) = study.locate(trial);
        let is_early = trial.seed == 0 && Shard::position(study.shard, trial.task) < FAULTY_TASKS;
        // A method that fails before it calls costs nothing, and a short run is soon over.
        let is_costly = !outcome.replies.is_empty()
            && study.tasks(cell).len() * cell.seeds.len() > 2 * FAULTY_TASKS;
        if !(is_early && is_costly && broker.minds_waste()) {
            return Ok(());
        }
        let hit = Hit { cell: trial.cell, arm: trial.arm, place: format!("{:?}", fault.place) };
        let mut hits = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *hits.entry(hit).and_modify(|tasks| *tasks += 1).or_insert(1) < FAULTY_TASKS {
            return Ok(());
        }
        Err(broker.halt(CallError::Fatal {
            message: format!(
                "`{}` fails alike on its first {FAULTY_TASKS} tasks: {}",
                cell.qualify(&arm.name),
                failed.error
            ),
            help: format!(
                "mend it and run again, which pays for no cached reply twice; {OTHERWISE}"
            ),
        }))
    }
}
