//! Calls built-ins, and carries out those that need the task or the transcript.

use std::sync::Arc;

use super::expression::{effort, probability};
use super::{Evaluated, Evaluator, Frame, Interruption, fault, mismatch};
use crate::data::ReplyReader;
use crate::diagnostic::Span;
use crate::language::builtin::{Arguments, Builtin, Contextual, Evaluation};
use crate::language::compile::{Expr, Kind};
use crate::language::value::{Decision, Heard, Type, Value};

impl Evaluator<'_> {
    pub fn builtin(
        &mut self,
        builtin: &'static Builtin,
        given: &[Option<Expr>],
        span: Span,
        frame: &mut Frame,
    ) -> Evaluated {
        let mut values: Vec<Value> = Vec::with_capacity(given.len());
        let mut heard = Heard::Nobody;
        for (argument, parameter) in given.iter().zip(&builtin.parameters) {
            let Some(argument) = argument else {
                values.push(Value::None);
                continue;
            };
            let (value, more) = self.listening(|evaluator| {
                Ok(match &argument.kind {
                    Kind::Key(slot, key) => {
                        let key = |element: &Value| {
                            frame[*slot] = element.clone();
                            evaluator
                                .chosen_by(heard, key.asks, |evaluator| evaluator.value(key, frame))
                        };
                        values
                            .first()
                            .map_or(&[][..], Value::as_slice)
                            .iter()
                            .map(key)
                            .collect::<Evaluated>()?
                    }
                    _ if parameter.takes == Type::Path => evaluator
                        .program
                        .resolve_paths(span.file, &evaluator.value(argument, frame)?),
                    _ => evaluator.value(argument, frame)?,
                })
            })?;
            heard = heard.and(more);
            if let Some((_, cause)) = parameter.takes.refuses(&parameter.name, &value) {
                return Err(fault(argument.span, cause));
            }
            values.push(value);
        }
        let arguments = Arguments {
            builtin,
            values: &values,
            span,
            source: &self.program.sources.get(span.file).name,
            reader: self.context.map(|context| &context.reader),
        };
        let result = match builtin.evaluation {
            Evaluation::Direct(evaluate) => {
                evaluate(&arguments).map_err(|cause| fault(span, cause))?
            }
            Evaluation::Contextual(operation) => {
                self.chosen_by(heard, builtin.makes_messages(), |evaluator| {
                    evaluator.contextual(operation, &arguments)
                })?
            }
        };
        self.spend(effort(&result), span)?;
        Ok(result)
    }

    fn contextual(&mut self, operation: Contextual, arguments: &Arguments) -> Evaluated {
        let (first, span) = (arguments.at(0), arguments.span);
        match operation {
            Contextual::Correct => {
                let gold =
                    self.gold.ok_or_else(|| fault(span, "only a metric may grade an answer"))?;
                Ok(self
                    .answer(first, span)?
                    .and_then(|answer| {
                        self.context?.reader.is_right(self.transcript.in_full(&answer), gold)
                    })
                    .unwrap_or(false)
                    .into())
            }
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
                let mut messages = first.as_slice().iter().filter_map(Value::as_message);
                messages.clone().for_each(|message| self.influence.hear(Heard::of(message)));
                Ok(messages.all(|message| message.independent).into())
            }
            Contextual::Json => {
                let known =
                    self.program.fitted.iter().find(|(path, _)| first.as_text() == Some(path));
                known
                    .map(|(_, value)| value.clone())
                    .ok_or_else(|| fault(span, "the path of `json` must be a constant"))
            }
            Contextual::Shuffle => Ok(self.context(span)?.shuffle(first, arguments.at(1))),
        }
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
        let spelt = |text: &str| {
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
            Value::Text(text) => {
                Ok(spelt(text).or_else(|| (!text.trim().is_empty()).then(|| text.clone())))
            }
            Value::Number(_) => Ok(Some(value.to_string().into())),
            Value::Bool(flag) => Ok(spelt(if *flag { "yes" } else { "no" })),
            other => Err(mismatch(span, "an answer", other)),
        }
    }
}
