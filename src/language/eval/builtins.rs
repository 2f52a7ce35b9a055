//! Calls built-ins, and carries out those that need the task or the transcript.

use std::sync::Arc;

use super::expression::{probability, steps_for};
use super::{AnswerGrades, Evaluated, Evaluator, Interruption, Locals, fault, mismatch, too_large};
use crate::data::ReplyReader;
use crate::diagnostic::Span;
use crate::language::builtin::{Builtin, CallArguments, Contextual, Implementation};
use crate::language::compile::{Expr, ExprNode};
use crate::language::value::{Decision, Size, Sources, Type, Value};

impl Evaluator<'_> {
    pub fn builtin(
        &mut self,
        builtin: &'static Builtin,
        given: &[Option<Expr>],
        span: Span,
        frame: &mut Locals,
    ) -> Evaluated {
        let mut values: Vec<Value> = Vec::with_capacity(given.len());
        let mut sources = Sources::default();
        for (argument, parameter) in given.iter().zip(&builtin.parameters) {
            let Some(argument) = argument else {
                values.push(Value::None);
                continue;
            };
            let (value, argument_sources) =
                self.with_sources(|evaluator| match &argument.kind {
                    ExprNode::Key(slot, key) => {
                        let elements = values.first().map_or(&[][..], Value::as_slice);
                        evaluator.influence.set_local(*slot, sources.clone().into());
                        let mut size = Size::default();
                        let key_of = |element: &Value| {
                            frame[*slot] = element.clone();
                            let value = evaluator.chosen_by(&sources, key.asks, |evaluator| {
                                evaluator.value(key, frame)
                            })?;
                            size.add_part(&value);
                            size.check().map_err(|cause| too_large(key.span, cause))?;
                            Ok(value)
                        };
                        elements.iter().map(key_of).collect()
                    }
                    _ if parameter.takes == Type::Path => {
                        let paths = evaluator.value(argument, frame)?;
                        Ok(evaluator.program.resolve_paths(span.file, &paths))
                    }
                    _ => evaluator.value(argument, frame),
                })?;
            sources = sources.and(&argument_sources);
            if let Some((_, cause)) = parameter.takes.refuses(&parameter.name, &value) {
                return Err(fault(argument.span, cause));
            }
            values.push(value);
        }
        self.spend(builtin.steps_to_read(&values), span)?;
        let arguments = CallArguments {
            builtin,
            values: &values,
            span,
            source: &self.program.sources.get(span.file).name,
            reader: self.context.map(|context| &context.reader),
        };
        let result = match builtin.implementation {
            Implementation::Direct(evaluate) => {
                evaluate(&arguments).map_err(|cause| fault(span, cause))?
            }
            Implementation::Contextual(operation) => {
                self.chosen_by(&sources, builtin.makes_messages(), |evaluator| {
                    evaluator.contextual(operation, &arguments)
                })?
            }
        };
        self.spend(steps_for(&result), span)?;
        Ok(result)
    }

    fn contextual(&mut self, operation: Contextual, arguments: &CallArguments) -> Evaluated {
        let first = arguments.at(0);
        let span = arguments.span;
        match operation {
            Contextual::Correct => Ok(self.is_right(first, span)?.into()),
            Contextual::Decision => {
                let answer = self.answer(first, span)?;
                let confidence = if answer.is_some() {
                    probability("confidence", arguments.at(1), span)?
                } else {
                    0.0
                };
                let ranking = answer
                    .iter()
                    .map(|answer| super::rule::candidate(answer, confidence, 1))
                    .collect();
                Ok(Value::Decision(Arc::new(Decision {
                    answer,
                    confidence,
                    ranking,
                    ..Decision::default()
                })))
            }
            Contextual::Verbatim => {
                let text: Arc<str> = arguments.text(0).map_err(|cause| fault(span, cause))?.into();
                self.verbatim.insert(text.clone());
                Ok(text.into())
            }
            Contextual::Disclose => self.disclose(first.clone(), span),
            Contextual::Split => {
                let field = arguments.text(1).map_err(|cause| fault(span, cause))?;
                self.split(first.as_slice(), field, arguments.at(2).as_count().unwrap_or(0), span)
            }
            Contextual::Independent => {
                let mut is_independent = true;
                for message in first.as_slice().iter().filter_map(Value::as_message) {
                    self.influence.add_sources(&self.influence.sources_of(message));
                    is_independent &= message.independent;
                    if message.is_exposure_unknown {
                        self.has_read_unknown.set(true);
                    }
                }
                Ok(is_independent.into())
            }
            Contextual::Json => {
                let known =
                    self.program.fitted.iter().find(|(path, _)| first.as_text() == Some(path));
                known
                    .map(|(_, value)| value.clone())
                    .ok_or_else(|| fault(span, "the path of `json` must be a constant"))
            }
            Contextual::Outcome => match first {
                Value::Record(fields) => {
                    let size = Size::of(first);
                    size.check_kept("an outcome").map_err(|cause| too_large(span, cause))?;
                    let outcome = Some(fields.clone());
                    Ok(Value::Decision(Arc::new(Decision { outcome, ..Decision::default() })))
                }
                other => Err(mismatch(span, "a record", other)),
            },
            Contextual::Trial => self.trial(arguments),
            Contextual::Figure => self.figure(arguments),
            Contextual::HigherIsBetter => self.higher_is_better(first, span),
            Contextual::Random => Ok(self.context(span)?.random(first).into()),
            Contextual::Shuffle => Ok(self.context(span)?.shuffle(first, arguments.at(1))),
        }
    }

    fn is_right(&self, answer: &Value, span: Span) -> Evaluated<bool> {
        let grades = self.grades.ok_or_else(|| fault(span, "only a metric may grade an answer"))?;
        let Some(answer) = self.answer(answer, span)? else { return Ok(false) };
        let grade = grades.of(self.transcript.in_full(&answer), &self.context(span)?.reader);
        if grade.is_none() && matches!(grades, AnswerGrades::ByGrader { .. }) {
            let cause = "the grader was not asked about this answer, which is neither the decision's nor a message's";
            return Err(fault(span, cause));
        }
        Ok(grade.unwrap_or(false))
    }

    /// Whether a message has this answer, which then needs no reading.
    fn is_given(&self, answer: &Arc<str>) -> bool {
        let mut content =
            self.transcript.messages.iter().filter_map(|message| message.content.get());
        content.any(|content| {
            content.answer.as_ref() == Some(answer) || content.graded() == Some(answer)
        })
    }

    /// A value as a canonical answer, so that `"b"` in a rule meets a reply's `B`.
    pub fn answer(&self, value: &Value, span: Span) -> Result<Option<Arc<str>>, Interruption> {
        let canonicalise = |text: &str| {
            let canonical = match self.context {
                Some(context) => context.reader.canonical(text),
                None => ReplyReader::default().canonical(text),
            };
            canonical.map(Arc::from)
        };
        match value {
            Value::None => Ok(None),
            Value::Text(text) if self.verbatim.contains(text) || self.is_given(text) => {
                Ok(Some(text.clone()))
            }
            Value::Text(text) => match canonicalise(text) {
                None if !text.trim().is_empty() => Ok(Some(text.clone())),
                canonical => Ok(canonical),
            },
            Value::Number(_) => Ok(Some(value.to_string().into())),
            Value::Bool(flag) => Ok(canonicalise(if *flag { "yes" } else { "no" })),
            other => Err(mismatch(span, "an answer", other)),
        }
    }
}
