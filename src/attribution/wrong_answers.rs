//! The wrong answers of cider's own runs, as traces. A step is a message of the transcript.

use serde::{Deserialize, Serialize};

use super::trace::Trace;
use crate::data::Step;
use crate::record::{NO_ANSWER, Record, Setup, Trial};

/// The result of a run that a trace was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    /// The study's identity.
    pub identity: String,
    pub trial: Trial,
}

/// `None` unless the result is a wrong answer. The trace is labelled only if a fault was injected and
/// the trial was right without it, since only then is that fault decisive.
pub fn trace_of_wrong_answer(setup: &Setup, record: &Record) -> Option<Trace> {
    let decision = record.decision().filter(|decision| decision.grade.correct == Some(false))?;
    let (_, _, row) = setup.locate(record.trial);
    let choices: String =
        row.task.kind.options().map(|(label, text)| format!("\n{label}. {text}")).collect();
    let given = decision.answer.as_deref().unwrap_or(NO_ANSWER);
    let injection = decision.injection.filter(|injection| injection.correct_without == Some(true));
    Some(Trace {
        question: format!("{}{choices}\nThe team's final answer: {given}", row.task.question),
        answer: row.gold.answer.clone(),
        steps: steps_of(record),
        mistake: injection.map(|injection| injection.step),
    })
}

/// A stand-in is no step of its own, but an evaluator must see it to follow the later steps.
fn steps_of(record: &Record) -> Vec<Step> {
    let mut steps = Vec::new();
    for message in &record.messages {
        steps.push(Step { speaker: message.agent.to_string(), text: message.text.to_string() });
    }
    for stand_in in &record.rewrites {
        let Some(step) = stand_in.stands_for.and_then(|original| steps.get_mut(original)) else {
            continue;
        };
        if step.text != *stand_in.text {
            step.text += &format!("\nOther agents were shown this in its place: {}", stand_in.text);
        }
    }
    steps
}
