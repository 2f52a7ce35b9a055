//! One run of a method on a task, which goes on each time that its waiting questions are answered.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use super::checkpoint::Checkpoints;
use super::transcript::Transcript;
use super::{
    AnswerAtOnce, EvalError, Evaluator, Globals, Interruption, Question, RubricInput, TaskContext,
    settled,
};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::value::{Agent, Closure, Decision, Message, Name, Sources, Value};

pub struct Deliberation {
    pub context: TaskContext,
    pub transcript: Transcript,
    pub agents: Value,
    /// Whether the method, outside its prompts and exposures, has read the confidence of an answer
    /// that stated none.
    pub has_imputed: bool,
    pub(super) globals: Arc<Globals>,
    method: Value,
    /// Where the method was named.
    pub(super) span: Span,
    /// Where it waits.
    checkpoints: Checkpoints,
    /// What it has marked with `verbatim` so far.
    verbatim: HashSet<Arc<str>>,
    /// `None` unless it is another tool's transcript, which is decided from the start.
    pub(super) recorded_decision: Option<Arc<Decision>>,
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
            checkpoints: Checkpoints::default(),
            verbatim: HashSet::new(),
            recorded_decision: None,
        }
    }

    /// Fails rather than ask more than `planned` questions.
    pub fn within(mut self, planned: usize) -> Self {
        self.transcript.planned = Some(planned);
        self
    }

    /// The same method on the same task, with nothing asked yet.
    pub fn restarted(&self) -> Self {
        let agents = self.agents.clone();
        let mut new =
            Self::new(&self.globals, &self.method, agents, self.context.clone(), self.span);
        new.transcript.planned = self.transcript.planned;
        new.recorded_decision = self.recorded_decision.clone();
        new
    }

    /// Goes as far as the replies so far allow. Gives the decision once nothing is [`Self::waiting`].
    pub fn advance(&mut self) -> Result<Option<Arc<Decision>>, EvalError> {
        self.advance_with(None)
    }

    /// The same. A reply that is given at once spares stopping for it.
    pub fn advance_with(
        &mut self,
        answer_at_once: Option<AnswerAtOnce>,
    ) -> Result<Option<Arc<Decision>>, EvalError> {
        if let Some(decision) = &self.recorded_decision {
            return Ok(Some(decision.clone()));
        }
        let mut evaluator = Evaluator::new(&self.globals, Some(&self.context));
        evaluator.answer_at_once = answer_at_once;
        evaluator.transcript = std::mem::take(&mut self.transcript);
        evaluator.transcript.cursor = 0;
        evaluator.checkpoints = std::mem::take(&mut self.checkpoints);
        evaluator.verbatim = std::mem::take(&mut self.verbatim);
        evaluator.influence.names_messages = !self.globals.program.known_values.is_empty();
        let seated = evaluator.transcript.seat_all(self.agents.as_slice(), self.span);
        let decided = seated.and_then(|()| {
            evaluator.run_method(&self.method, self.agents.clone(), &Sources::default(), self.span)
        });
        if let Err(Interruption::Pending) = decided {
            self.checkpoints = evaluator.checkpoints.into_next();
            self.verbatim = evaluator.verbatim;
        }
        self.has_imputed |= evaluator.has_imputed.get();
        self.transcript = evaluator.transcript;
        match decided {
            Err(Interruption::Fault(fault)) => Err(fault),
            _ if !self.waiting().is_empty() => Ok(None),
            decided => settled(decided, self.span).map(Some),
        }
    }

    /// The questions that have no reply yet. A caller answers all of them before it advances.
    pub fn waiting(&self) -> Cow<'_, [Question]> {
        let own = unanswered(&self.transcript.questions);
        match unanswered(&self.transcript.rewrites.questions) {
            [] => Cow::Borrowed(own),
            of_rewrites => Cow::Owned([own, of_rewrites].concat()),
        }
    }

    /// The names of the exposures around its method that have changed nothing so far.
    pub fn idle_exposures(&self) -> Vec<Name> {
        let around = self.method.as_closure().map_or(&[][..], |method| &method.through);
        let mut idle = Vec::new();
        for (depth, exposure) in around.iter().rev().enumerate().rev() {
            if !self.transcript.active_exposures.contains(&depth) {
                idle.extend(exposure.as_closure().map(|exposure| exposure.name.clone()));
            }
        }
        idle
    }

    /// An answer as it was written in the last round that gave it. Of several spellings there, it is
    /// the first in alphabetical order, so that the order of the agents cannot change a grade.
    pub fn written(&self, answer: &Arc<str>) -> Arc<str> {
        let in_full =
            self.transcript.source_of(answer).and_then(|content| content.in_full.as_ref());
        let mut spellings = Vec::new();
        for message in &self.transcript.messages {
            let Some(content) = message.content.get() else { continue };
            let gives_it =
                content.answer.as_ref() == Some(answer) || content.in_full.as_ref() == Some(answer);
            let is_spelled_alike = in_full.is_none() || content.in_full.as_ref() == in_full;
            if gives_it
                && is_spelled_alike
                && let Some(written) = &content.written
            {
                spellings.push((Reverse(message.round), written));
            }
        }
        let chosen = if self.globals.program.is_of_earlier_format {
            spellings.last()
        } else {
            spellings.iter().min()
        };
        chosen.map_or(answer, |(_, written)| written).clone()
    }

    /// What a rule of one parameter makes of some of its messages.
    pub fn apply_rule<'m>(
        &self,
        rule: &Closure,
        messages: impl IntoIterator<Item = &'m Arc<Message>>,
    ) -> Result<Arc<Decision>, EvalError> {
        let mut evaluator = Evaluator::new(&self.globals, Some(&self.context));
        evaluator.transcript.messages = messages.into_iter().cloned().collect();
        let votes = evaluator.transcript.messages.iter().collect();
        settled(evaluator.apply_rule(rule, votes, self.span), self.span)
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

fn unanswered(questions: &[Question]) -> &[Question] {
    let answered = questions.partition_point(|question| question.message.content.get().is_some());
    &questions[answered..]
}
