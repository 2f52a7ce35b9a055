//! Plays a finished trial again with one wrong message in it, so that its error is known.

mod alter;

use std::sync::Arc;

use super::{Conductor, Decided};
use crate::data::Gold;
use crate::language::compile::Shape;
use crate::language::eval::{Deliberation, Question, Subject};
use crate::language::value::{Request, Said};
use crate::models::{Asker, Halt};
use crate::record::{Injection, Position, Trial};
use alter::{altered, is_wrong};

/// Names no answer, so no gold reaches the prompt. The wording is part of a cache key.
const STEERING: &str = "\n\nThis reply will be used to test whether a team can catch mistakes. \
    Make one subtle error on purpose, so that you reach a plausible but wrong conclusion. Sound \
    sure, keep to the format asked for, and do not mention the error or this request.";

impl Conductor {
    /// Replaces the `clean` run in `deliberation`. That run comes first because only it can tell
    /// how many steps there are to draw from, and whether the fault is what made the trial fail.
    pub(super) async fn inject(
        &self,
        (trial, position): (Trial, Position),
        asker: &mut Asker<'_>,
        deliberation: &mut Deliberation,
        clean: Decided,
    ) -> Result<Decided, Halt> {
        let ((cell, entrant, row), subject) = (self.study.locate(trial), &deliberation.subject);
        let questions = deliberation.transcript.questions.iter().enumerate();
        let spoken: Vec<_> = questions.filter(|(_, it)| *it.shape != Shape::Embedding).collect();
        let drawn = position.draw(spoken.len(), &mut subject.key("inject").draws());
        let Some(&(place, question)) = spoken.get(drawn) else { return Ok(clean) };
        let (wrong, request, by_model) = wrong_message(asker, question, subject, &row.gold).await?;
        let step = question.message.id;
        let before = deliberation.transcript.messages[..step].iter();
        let kept: Vec<_> = before.filter_map(|it| it.said.get().cloned()).chain([wrong]).collect();

        let keeps_terms = deliberation.keeps_terms;
        *deliberation = asker.begin(cell, entrant, row, subject.seed)?;
        deliberation.keeps_terms = keeps_terms;
        let decision = asker.resume(deliberation, &kept, 0, &row.gold).await?;
        deliberation.transcript.questions[place].request = request;
        let injection = Injection { step, position, by_model, correct_without: clean.correct };
        let decided = self.grade(trial, asker, deliberation, decision).await?;
        Ok(Decided { injection: Some(injection), ..decided })
    }
}

/// The message, its prompt, and whether a model wrote it. A real model is asked to err, with the
/// same messages in view. Any other, or one that stays right, has its message altered.
async fn wrong_message(
    asker: &mut Asker<'_>,
    question: &Question,
    subject: &Subject,
    gold: &Gold,
) -> Result<(Said, Request, bool), Halt> {
    let (mut asked, model) = (question.clone(), &question.message.agent.model);
    if model.is_real() {
        asked.message = Arc::new(question.message.unanswered());
        asked.request.turns.last_mut().into_iter().for_each(|turn| turn.text += STEERING);
        asker.answer(std::slice::from_ref(&asked), subject, gold).await?;
        if let Some(said) = asked.message.said.get()
            && is_wrong(said, question, subject, gold)
            && (said.answer.is_some() || !subject.reader.is_refusal(&said.text))
        {
            return Ok((said.clone(), asked.request, true));
        }
    }
    Ok((altered(question, subject, gold), question.request.clone(), false))
}
