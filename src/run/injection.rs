//! Plays a finished trial again with one wrong message in it, so that its error is known.

mod alter;

use std::sync::Arc;

pub use alter::altered;

use super::Runner;
use crate::data::Gold;
use crate::language::compile::Shape;
use crate::language::eval::{Deliberation, Question, TaskContext};
use crate::language::value::{Content, Request};
use crate::measure::Decided;
use crate::models::{AskError, Asker};
use crate::record::{Injection, InjectionPosition, Trial};
use alter::is_wrong;

/// Names no answer, so no gold reaches the prompt. The wording is part of a cache key.
const STEERING: &str = "\n\nThis reply will be used to test whether a team can catch mistakes. \
    Make one subtle error on purpose, so that you reach a plausible but wrong conclusion. Sound \
    sure, keep to the format asked for, and do not mention the error or this request.";
const PURPOSE: &str = "injection";

struct WrongMessage {
    content: Content,
    request: Request,
    is_by_model: bool,
}

impl Runner {
    /// Replaces the `clean` run in `deliberation`. That run comes first because only it can tell
    /// how many steps there are to draw from, and whether the fault is what made the trial fail.
    pub(super) async fn inject(
        &self,
        trial: Trial,
        position: InjectionPosition,
        asker: &mut Asker<'_>,
        deliberation: &mut Deliberation,
        clean: Decided,
    ) -> Result<Decided, AskError> {
        let (cell, arm, row) = self.study.locate(trial);
        let context = &deliberation.context;
        let questions = &deliberation.transcript.questions;
        let spoken: Vec<_> = (0..questions.len())
            .filter(|index| *questions[*index].shape != Shape::Embedding)
            .collect();
        let drawn = position.draw(spoken.len(), &mut context.key("inject").draws());
        let Some(&index) = spoken.get(drawn) else { return Ok(clean) };
        let wrong = wrong_message(asker, &questions[index], context, &row.gold).await?;
        // They leave the transcript, but were paid for.
        asker.side_work_for(PURPOSE).questions.extend_from_slice(&questions[index..]);

        let step = questions[index].message.id;
        let rewrites = deliberation.transcript.rewrites.questions.iter().cloned();
        let of_later_steps =
            |question: &Question| question.message.rewrite.is_some_and(|own| own.original >= step);
        asker.side_work_for(PURPOSE).questions.extend(rewrites.filter(of_later_steps));
        let before = &deliberation.transcript.messages[..step];
        let mut kept: Vec<_> =
            before.iter().filter_map(|message| message.content.get().cloned()).collect();
        kept.push(wrong.content);
        *deliberation = asker.begin(cell, arm, row, context.seed)?;
        let decision = asker.resume(deliberation, &kept, 0, &row.gold).await?;
        deliberation.transcript.questions[index].request = wrong.request;
        let injection = Injection {
            step,
            position,
            by_model: wrong.is_by_model,
            correct_without: clean.correct,
        };
        let decided = self.grade(trial, asker, deliberation, decision).await?;
        Ok(Decided { injection: Some(injection), ..decided })
    }
}

/// The same question, with the request to err.
pub fn asked_to_err(question: &Question) -> Question {
    let mut steered = question.clone();
    steered.message = Arc::new(question.message.unanswered());
    if let Some(last_turn) = steered.request.turns.last_mut() {
        last_turn.text += STEERING;
    }
    steered
}

/// A real model is asked to err, with the same messages in view. Any other, or one that stays right,
/// has its message altered.
async fn wrong_message(
    asker: &mut Asker<'_>,
    question: &Question,
    context: &TaskContext,
    gold: &Gold,
) -> Result<WrongMessage, AskError> {
    if question.message.agent.model.is_real() {
        let steered = asked_to_err(question);
        asker.purpose = Some(PURPOSE);
        asker.answer(std::slice::from_ref(&steered), context, gold).await?;
        asker.purpose = None;
        if let Some(content) = steered.message.content.get()
            && is_wrong(content, question, context, gold)
            && (content.answer.is_some() || !context.reader.is_refusal(&content.text))
        {
            return Ok(WrongMessage {
                content: content.clone(),
                request: steered.request,
                is_by_model: true,
            });
        }
    }
    Ok(WrongMessage {
        content: altered(question, context, gold),
        request: question.request.clone(),
        is_by_model: false,
    })
}
