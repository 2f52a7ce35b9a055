//! Writes a judge's prompt. Unlike an agent's, it may be given the gold.

use std::sync::Arc;

use super::scan::ScannedResult;
use super::template::RenderedPrompt;
use super::{Evaluated, Evaluator, PromptReader, Question, ReplyForm, mismatch};
use crate::diagnostic::Span;
use crate::language::compile::RUBRIC_SCOPE;
use crate::language::value::{Agent, Closure, Name, Request, Value};

/// What a rubric is asked about.
pub struct RubricInput<'a> {
    pub gold: Option<&'a str>,
    pub candidate: &'a str,
}

impl Evaluator<'_> {
    pub(super) fn rubric(
        &mut self,
        rubric: &Closure,
        judge: Agent,
        case: &RubricInput,
        span: Span,
    ) -> Evaluated<Question> {
        let [gold_name, candidate_name] = RUBRIC_SCOPE;
        let given: [(Name, Value); 2] =
            [(gold_name.into(), case.gold.into()), (candidate_name.into(), case.candidate.into())];
        self.judge_question(rubric, judge, &given, None, span)
    }

    /// `given` are the names that the template reads besides its arguments.
    pub(super) fn judge_question(
        &mut self,
        rubric: &Closure,
        judge: Agent,
        given: &[(Name, Value)],
        scanned: Option<ScannedResult>,
        span: Span,
    ) -> Evaluated<Question> {
        // They may also be declared as parameters.
        let mut bound = rubric.clone();
        for (parameter, argument) in
            self.program.item(rubric.item).parameters.iter().zip(&mut bound.arguments)
        {
            if argument.is_none()
                && let Some((_, value)) =
                    given.iter().find(|(name, _)| *name == parameter.name.text)
            {
                *argument = Some(value.clone());
            }
        }
        let (item, values) = self.enter(&bound, span)?;
        let prompt = Value::Closure(Arc::new(bound));
        let names = item.parameters.iter().map(|parameter| parameter.name.text.clone());
        let arguments: Vec<_> = names.zip(values).chain(given.iter().cloned()).collect();

        let templates = &self.globals.templates;
        let context = self.context(span)?;
        let template = templates.of(&prompt).ok_or_else(|| mismatch(span, "a prompt", &prompt))?;
        let agent = Arc::new(judge.clone());
        let nothing = Value::from(Vec::new());
        let scope =
            [Value::Agent(agent.clone()), nothing.clone(), nothing.clone(), nothing.clone()];
        let reader =
            Arc::new(PromptReader { agent, evidence: nothing, shown: Vec::new(), scanned });
        let RenderedPrompt { system, mut turns } =
            templates.render(template, item, &arguments, scope, context, reader)?;
        ReplyForm::Declared.instruct(&template.shape, &context.task.kind, &mut turns);
        let temperature = judge.temperature;
        let max_tokens = judge.model.max_tokens;
        let request = Request { system, turns, temperature, max_tokens, ..Request::default() };
        Ok(Question::aside(judge, template.shape.of_rubric(), request))
    }
}
