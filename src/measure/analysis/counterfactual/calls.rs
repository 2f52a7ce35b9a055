//! Asks each exposed agent again, under other exposures. None of it enters the transcript.

use std::sync::Arc;

use crate::language::eval::{Deliberation, Question};
use crate::language::plan::Cell;
use crate::language::value::{Content, Message, Setting};
use crate::measure::analysis::DecidedTrial;
use crate::models::{AskError, Asker};
use crate::record::Trial;

// Each sample has a draw number of its own, so that none is a cached copy of another.
const PLACEBO_DRAW: u64 = 1;
const REMOVED_DRAW: u64 = 2;
const UNRELATED_DRAW: u64 = 3;

/// An answer given under exposure, and fresh samples of it.
pub struct ResampledAnswer {
    pub message: Arc<Message>,
    pub seen: Vec<Arc<Message>>,
    /// With the exposure kept, with it removed and, on request, with unrelated rationales. Empty
    /// if the prompt cannot be written without the exposure.
    pub samples: Vec<Arc<Message>>,
}

pub fn wants_unrelated(setting: &Setting) -> bool {
    setting.get("unrelated").as_bool() == Some(true)
}

pub async fn ask(
    setting: &Setting,
    decided: DecidedTrial<'_>,
    asker: &mut Asker<'_>,
) -> Result<Vec<ResampledAnswer>, AskError> {
    let DecidedTrial { trial, cell, deliberation } = decided;
    let is_exposed = |question: &&Question| {
        question.message.is_answer() && seen_answers(question).any(|seen| seen.answer().is_some())
    };
    let exposed: Vec<_> = deliberation.transcript.questions.iter().filter(is_exposed).collect();
    let mut rationales = Vec::new();
    if wants_unrelated(setting) && !exposed.is_empty() {
        rationales = unrelated_rationales(asker, cell, trial, deliberation).await?;
    }
    let mut resampled = Vec::new();
    let mut questions = Vec::new();
    for question in exposed {
        let mut exposures = vec![
            (question.shown.clone(), PLACEBO_DRAW),
            (question.own().cloned().collect(), REMOVED_DRAW),
        ];
        if !rationales.is_empty() {
            exposures.push((with_rationales_replaced(question, &rationales), UNRELATED_DRAW));
        }
        let again: Result<Vec<_>, _> = exposures
            .into_iter()
            .map(|(shown, draw)| deliberation.ask_again(question, shown, draw))
            .collect();
        let again = again.unwrap_or_default();
        resampled.push(ResampledAnswer {
            message: question.message.clone(),
            seen: seen_answers(question).cloned().collect(),
            samples: again.iter().map(|question| question.message.clone()).collect(),
        });
        questions.extend(again);
    }
    asker.answer(&questions, &deliberation.context, &cell.row(trial.seed, trial.task).gold).await?;
    Ok(resampled)
}

/// A critique or a note may quote an answer that its author does not hold.
fn seen_answers(question: &Question) -> impl Iterator<Item = &Arc<Message>> {
    question.seen().filter(|message| message.is_answer())
}

/// The rationales of the method's first calls on the next task. They are sampled for this task
/// alone, so that no trial depends on a reply that another shard holds.
async fn unrelated_rationales(
    asker: &mut Asker<'_>,
    cell: &Cell,
    trial: Trial,
    deliberation: &Deliberation,
) -> Result<Vec<Arc<str>>, AskError> {
    let row = &cell.tasks[(trial.task + 1) % cell.tasks.len()];
    let seed = deliberation.context.key("unrelated").draws().below(1 << 31) as u64;
    let mut other_task = asker.begin(cell, &cell.arms[trial.arm], row, seed)?;
    other_task.advance()?;
    let questions = &other_task.transcript.questions;
    asker.answer(questions, &other_task.context, &row.gold).await?;
    let contents = questions.iter().filter_map(|question| question.message.content.get());
    Ok(contents.map(|content| content.rationale.clone()).collect())
}

/// What a question shows, with the others' answers kept and their reasons replaced.
fn with_rationales_replaced(question: &Question, rationales: &[Arc<str>]) -> Vec<Arc<Message>> {
    let mut shown = Vec::new();
    for (message, rationale) in question.shown.iter().zip(rationales.iter().cycle()) {
        let is_own = message.speaker == question.message.speaker;
        match message.content.get() {
            Some(content) if !is_own => {
                let text = match &content.answer {
                    Some(answer) => format!("{rationale}\nAnswer: {answer}").into(),
                    None => rationale.clone(),
                };
                let content = Content { rationale: rationale.clone(), text, ..content.clone() };
                shown.push(Arc::new(Message { content: content.into(), ..message.unanswered() }));
            }
            _ => shown.push(message.clone()),
        }
    }
    shown
}
