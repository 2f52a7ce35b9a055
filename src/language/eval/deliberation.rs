//! One run of a method on a task, which goes on each time that its waiting questions are answered.

use std::sync::Arc;

use super::transcript::Transcript;
use super::{
    AnswerAtOnce, EvalError, Evaluator, Globals, Interruption, Question, RubricInput, TaskContext,
    settled,
};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::value::{Agent, Closure, Decision, Message, Value};

pub struct Deliberation {
    pub context: TaskContext,
    pub transcript: Transcript,
    pub agents: Value,
    /// Whether the method, outside its prompts and exposures, has read the confidence of an answer
    /// that stated none.
    pub has_imputed: bool,
    globals: Arc<Globals>,
    method: Value,
    /// Where the method was named.
    span: Span,
}

impl Deliberation {
    pub fn new(
        globals: &Arc<Globals>,
        method: &Value,
        agents: Value,
        context: TaskContext,
        span: Span,
    ) -> Self {
        Self {
            context,
            transcript: Transcript::default(),
            agents,
            has_imputed: false,
            globals: globals.clone(),
            method: method.clone(),
            span,
        }
    }

    /// Fails rather than ask more than `planned` questions.
    pub fn within(mut self, planned: usize) -> Self {
        self.transcript.planned = Some(planned);
        self
    }

    /// Goes as far as the replies so far allow. Gives the decision once nothing is [`Self::waiting`].
    pub fn advance(&mut self) -> Result<Option<Arc<Decision>>, EvalError> {
        self.advance_with(None)
    }

    /// The same. A reply that is given at once spares evaluating the method again from its start.
    pub fn advance_with(
        &mut self,
        answer_at_once: Option<AnswerAtOnce>,
    ) -> Result<Option<Arc<Decision>>, EvalError> {
        let mut evaluator = Evaluator::new(&self.globals, Some(&self.context));
        evaluator.answer_at_once = answer_at_once;
        evaluator.transcript = std::mem::take(&mut self.transcript);
        evaluator.transcript.cursor = 0;
        let seated = evaluator.transcript.seat_all(self.agents.as_slice(), self.span);
        let decided = seated
            .and_then(|()| evaluator.run_method(&self.method, self.agents.clone(), self.span));
        self.has_imputed |= evaluator.has_imputed.get();
        self.transcript = evaluator.transcript;
        match decided {
            Err(Interruption::Fault(fault)) => Err(fault),
            _ if !self.waiting().is_empty() => Ok(None),
            decided => settled(decided, self.span).map(Some),
        }
    }

    /// The questions that have no reply yet. A caller answers all of them before it advances.
    pub fn waiting(&self) -> &[Question] {
        let questions = &self.transcript.questions;
        let answered =
            questions.partition_point(|question| question.message.content.get().is_some());
        &questions[answered..]
    }

    /// The decided answer as an agent last wrote it.
    pub fn written(&self, decision: &Decision) -> Option<Arc<str>> {
        let answer = decision.answer.as_ref()?;
        let unit = self.transcript.source_of(answer).and_then(|content| content.in_full.as_ref());
        let content =
            self.transcript.messages.iter().rev().filter_map(|message| message.content.get());
        let mut with_this_answer = content.filter(|content| {
            (content.answer.as_ref() == Some(answer) || content.in_full.as_ref() == Some(answer))
                && (unit.is_none() || content.in_full.as_ref() == unit)
        });
        with_this_answer.find_map(|content| content.written.clone()).or(Some(answer.clone()))
    }

    /// The question that has `judge` apply a rubric.
    pub fn rubric(
        &self,
        rubric: &Closure,
        judge: Agent,
        case: &RubricInput,
    ) -> Result<Question, EvalError> {
        let mut evaluator = Evaluator::new(&self.globals, Some(&self.context));
        settled(evaluator.rubric(rubric, judge, case, self.span), self.span)
    }

    /// A question as it would have been had it `shown` other messages, for a fresh sample. It stays
    /// out of the transcript.
    pub fn ask_again(
        &self,
        question: &Question,
        shown: Vec<Arc<Message>>,
        draw: u64,
    ) -> Result<Question, EvalError> {
        let unasked =
            || Box::new(Diagnostic::new(Code::Value, self.span, "no method asked this question"));
        let origin = question.origin.as_ref().ok_or_else(unasked)?;
        let again = Evaluator::new(&self.globals, Some(&self.context)).question(
            origin,
            question.message.unanswered(),
            shown,
        );
        Ok(Question { draw, ..settled(again, self.span)? })
    }
}
