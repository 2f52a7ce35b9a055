//! The wrong answers of cider's own runs, as traces. A step is a message of the transcript.

use serde::{Deserialize, Serialize};

use super::trace::Trace;
use crate::data::Step;
use crate::language::plan::Study;
use crate::language::value::NO_ANSWER;
use crate::record::Trial;
use crate::run::Outcome;

/// The result of a run that a trace was made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    /// The study's identity.
    pub identity: String,
    pub trial: Trial,
}

/// `None` unless the trial ended in a wrong answer. The trace is labelled only if a fault was
/// injected and the trial was right without it, since only then is that fault decisive.
pub fn failure(study: &Study, outcome: &Outcome) -> Option<Trace> {
    let decided = outcome.decided().filter(|decided| decided.correct == Some(false))?;
    let row = study.locate(outcome.trial).2;
    let steps = outcome.messages().iter().filter_map(|message| {
        let text = message.content.get()?.text.to_string();
        Some(Step { speaker: message.agent.name.to_string(), text })
    });
    let choices: String =
        row.task.kind.options().map(|(label, text)| format!("\n{label}. {text}")).collect();
    let given = decided.decision.answer.as_deref().unwrap_or(NO_ANSWER);
    let injection = decided.injection.filter(|it| it.correct_without == Some(true));
    Some(Trace {
        question: format!("{}{choices}\nThe team's final answer: {given}", row.task.question),
        answer: row.gold.answer.clone(),
        steps: steps.collect(),
        mistake: injection.map(|injection| injection.step),
    })
}
