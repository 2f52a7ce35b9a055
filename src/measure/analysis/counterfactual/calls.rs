//! Asks each exposed agent again, under other exposures. None of it enters the transcript.

use std::sync::Arc;

use crate::language::eval::{Deliberation, Question};
use crate::language::plan::Cell;
use crate::language::value::{Content, Message, Setting};
use crate::measure::analysis::{DecidedTrial, leader};
use crate::models::{AskError, Asker};
use crate::record::Trial;

const PLACEBO: u64 = 1;
const REMOVED: u64 = 2;
const UNRELATED: u64 = 3;

/// An answer given under exposure, and fresh samples of it.
pub struct Counterfactual {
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
) -> Result<Vec<Counterfactual>, AskError> {
    let DecidedTrial { trial, cell, deliberation } = decided;
    let is_exposed = |it: &&Question| it.message.is_answer() && leader(seen_answers(it)).is_some();
    let exposed: Vec<_> = deliberation.transcript.questions.iter().filter(is_exposed).collect();
    let mut rationales = Vec::new();
    if wants_unrelated(setting) && !exposed.is_empty() {
        rationales = unrelated_rationales(asker, cell, trial, deliberation).await?;
    }
    let (mut counterfactuals, mut questions) = (Vec::new(), Vec::new());
    for question in exposed {
        let unrelated = (!rationales.is_empty()).then(|| swapped(question, &rationales));
        let exposures =
            [(question.shown.clone(), PLACEBO), (question.own().cloned().collect(), REMOVED)];
        let exposures = exposures.into_iter().chain(unrelated.map(|shown| (shown, UNRELATED)));
        let again = exposures.map(|(shown, draw)| deliberation.ask_again(question, shown, draw));
        let again = again.collect::<Result<Vec<_>, _>>().unwrap_or_default();
        counterfactuals.push(Counterfactual {
            message: question.message.clone(),
            seen: seen_answers(question).cloned().collect(),
            samples: again.iter().map(|question| question.message.clone()).collect(),
        });
        questions.extend(again);
    }
    asker.answer(&questions, &deliberation.context, &cell.tasks[trial.task].gold).await?;
    Ok(counterfactuals)
}

/// A critique or a note may quote an answer that its author does not hold.
fn seen_answers(question: &Question) -> impl Iterator<Item = &Arc<Message>> {
    question.seen().filter(|message| message.is_answer())
}

/// The rationales of the method's first wave on the next task. They are sampled for this task
/// alone, so that no trial depends on a reply that another shard holds.
async fn unrelated_rationales(
    asker: &mut Asker<'_>,
    cell: &Cell,
    trial: Trial,
    deliberation: &Deliberation,
) -> Result<Vec<Arc<str>>, AskError> {
    let row = &cell.tasks[(trial.task + 1) % cell.tasks.len()];
    let seed = deliberation.context.key("unrelated").draws().below(1 << 31) as u64;
    let mut donor = asker.begin(cell, &cell.arms[trial.arm], row, seed)?;
    donor.advance()?;
    let wave = donor.waiting();
    asker.answer(wave, &donor.context, &row.gold).await?;
    Ok(wave.iter().filter_map(|it| Some(it.message.content.get()?.rationale.clone())).collect())
}

/// What a question shows, with the others' answers kept and their reasons replaced.
fn swapped(question: &Question, rationales: &[Arc<str>]) -> Vec<Arc<Message>> {
    let swap = |(message, rationale): (&Arc<Message>, &Arc<str>)| match message.content.get() {
        Some(content) if message.speaker != question.message.speaker => {
            let text = match &content.answer {
                Some(answer) => format!("{rationale}\nAnswer: {answer}").into(),
                None => rationale.clone(),
            };
            let content = Content { rationale: rationale.clone(), text, ..content.clone() };
            Arc::new(Message { content: content.into(), ..message.unanswered() })
        }
        _ => message.clone(),
    };
    question.shown.iter().zip(rationales.iter().cycle()).map(swap).collect()
}
