//! Evaluates expressions and statements.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Evaluated, Evaluator, Frame, Interruption, element, fault, mismatch, operate};
use crate::diagnostic::Span;
use crate::language::builtin::within_list_limit;
use crate::language::compile::{Clause, Expr, Kind, Repeat, Statement};
use crate::language::syntax::ast::{Operator, Word};
use crate::language::value::{Decision, Name, Type, Value};

impl Evaluator<'_> {
    pub fn value(&mut self, expression: &Expr, frame: &mut Frame) -> Evaluated {
        let span = expression.span;
        match &expression.kind {
            Kind::Constant(value) => Ok(value.clone()),
            Kind::Local(slot) => {
                self.influence.read_local(*slot);
                Ok(frame[*slot].clone())
            }
            Kind::Task => Ok(Value::Task(self.context(span)?.task.clone())),
            Kind::Item(id) => self
                .globals
                .get(*id)
                .map_err(Interruption::Fault)
                .and_then(|value| self.seated(value)),
            Kind::List(items) => items.iter().map(|item| self.value(item, frame)).collect(),
            Kind::Comprehension(item, clauses) => {
                let mut items = Vec::new();
                self.gather(item, clauses, &mut items, frame)?;
                Ok(items.into())
            }
            Kind::Record(pairs) => self.record(pairs, frame),
            Kind::Field(base, name) => match base.kind {
                Kind::Local(slot) => {
                    self.influence.read_local(slot);
                    self.field(&frame[slot], name)
                }
                _ => self.value(base, frame).and_then(|base| self.field(&base, name)),
            },
            Kind::Index(base, index) => {
                element(&self.value(base, frame)?, &self.value(index, frame)?)
                    .map_err(|cause| fault(span, cause))
            }
            Kind::Call(item, arguments) => self.call(*item, arguments, span, frame),
            Kind::Apply(callee, arguments) => self.apply(callee, arguments, span, frame),
            Kind::Builtin(builtin, arguments) => self.builtin(builtin, arguments, span, frame),
            Kind::Not(operand) => Ok((!self.test(operand, frame)?).into()),
            Kind::Negate(operand) => Ok((-self.number(operand, frame)?).into()),
            Kind::Binary(operator, left, right) => {
                self.binary(*operator, (left, right), span, frame)
            }
            Kind::If(test, then, otherwise) => {
                let (holds, heard) = self.listening(|evaluator| evaluator.test(test, frame))?;
                let branch = if holds { then } else { otherwise };
                self.chosen_by(heard, then.asks || otherwise.asks, |evaluator| {
                    evaluator.value(branch, frame)
                })
            }
            Kind::Block(statements, value) => {
                statements.iter().try_for_each(|statement| self.statement(statement, frame))?;
                self.value(value, frame)
            }
            Kind::On(method, agents) => {
                let ((method, agents), heard) = self.listening(|evaluator| {
                    Ok((evaluator.value(method, frame)?, evaluator.value(agents, frame)?))
                })?;
                self.chosen_by(heard, true, |evaluator| evaluator.run_method(&method, agents, span))
                    .map(Value::Decision)
            }
            Kind::Ask(ask) => self.ask(ask, frame),
            Kind::Repeat(repeat) => self.repeat(repeat, frame),
            Kind::Tally(tally) => self.tally(tally, frame),
            Kind::Invalid | Kind::Key(..) => Err(fault(span, "this has no value")),
        }
    }

    pub fn optional(&mut self, expression: Option<&Expr>, frame: &mut Frame) -> Evaluated {
        expression.map_or(Ok(Value::None), |expression| self.value(expression, frame))
    }

    pub fn test(&mut self, expression: &Expr, frame: &mut Frame) -> Evaluated<bool> {
        let value = self.value(expression, frame)?;
        value.as_bool().ok_or_else(|| mismatch(expression.span, "`true` or `false`", &value))
    }

    pub fn number(&mut self, expression: &Expr, frame: &mut Frame) -> Evaluated<f64> {
        let value = self.value(expression, frame)?;
        value.as_number().ok_or_else(|| mismatch(expression.span, "a number", &value))
    }

    pub fn count(&mut self, expression: &Expr, frame: &mut Frame) -> Evaluated<usize> {
        let value = self.value(expression, frame)?;
        let refusal = || {
            fault(
                expression.span,
                format!("this should be a whole number, 0 or more, but it is {value}"),
            )
        };
        value.as_count().ok_or_else(refusal)
    }

    pub fn list(&mut self, expression: &Expr, frame: &mut Frame) -> Evaluated<Arc<[Value]>> {
        let value = self.value(expression, frame)?;
        let items = value.as_list().ok_or_else(|| mismatch(expression.span, "a list", &value))?;
        self.spend(items.len(), expression.span)?;
        Ok(items.clone())
    }

    /// A panel with `[*]` as it is for this task; any other value unchanged.
    pub fn seated(&self, value: Value) -> Evaluated {
        match (&value, self.context) {
            (Value::Panel(_), Some(context)) => {
                self.globals.seated(&value, context.shards.len()).map_err(Interruption::Fault)
            }
            _ => Ok(value),
        }
    }

    pub fn statement(&mut self, statement: &Statement, frame: &mut Frame) -> Evaluated<()> {
        match statement {
            Statement::Let(slot, _, value) => {
                let (value, heard) = self.apart(|evaluator| evaluator.value(value, frame))?;
                frame[*slot] = value;
                self.influence.set_local(*slot, heard);
            }
            Statement::Independent(messages) if messages.asks => drop(self.value(messages, frame)?),
            Statement::Assert(claim) if !self.test(claim, frame)? => {
                return Err(fault(claim.span, "this assertion does not hold"));
            }
            _ => {}
        }
        Ok(())
    }

    fn binary(
        &mut self,
        operator: Operator,
        (left, right): (&Expr, &Expr),
        span: Span,
        frame: &mut Frame,
    ) -> Evaluated {
        match operator {
            Operator::And | Operator::Or => {
                let (holds, heard) = self.listening(|evaluator| evaluator.test(left, frame))?;
                let is_settled = holds == (operator == Operator::Or);
                self.chosen_by(heard, right.asks, |evaluator| {
                    Ok(if is_settled { holds } else { evaluator.test(right, frame)? }.into())
                })
            }
            Operator::Fallback => {
                let (value, heard) = self.listening(|evaluator| evaluator.value(left, frame))?;
                self.chosen_by(heard, right.asks, |evaluator| match value {
                    Value::None => evaluator.value(right, frame),
                    present => Ok(present),
                })
            }
            _ => {
                let (left, right) = (self.operand(left, frame)?, self.operand(right, frame)?);
                if let (Operator::In | Operator::NotIn, Some(list)) = (operator, right.as_list()) {
                    let found = self.searches.find(list, &left);
                    self.spend(effort(&left) + found.steps, span)?;
                    return Ok((found.position.is_some() == (operator == Operator::In)).into());
                }
                self.spend(effort(&left) + effort(&right), span)?;
                // Comparing two decisions reads their answers.
                if let (Value::Decision(one), Value::Decision(other)) = (&*left, &*right) {
                    self.influence.hear(one.heard.and(other.heard));
                }
                operate(operator, &left, &right).map_err(|cause| fault(span, cause))
            }
        }
    }

    /// A constant is borrowed, since threads that count references to one text slow each other.
    fn operand<'e>(&mut self, operand: &'e Expr, frame: &mut Frame) -> Evaluated<Cow<'e, Value>> {
        match &operand.kind {
            Kind::Constant(value) => Ok(Cow::Borrowed(value)),
            _ => self.value(operand, frame).map(Cow::Owned),
        }
    }

    fn gather(
        &mut self,
        item: &Expr,
        clauses: &[Clause],
        items: &mut Vec<Value>,
        frame: &mut Frame,
    ) -> Evaluated<()> {
        let asks = item.asks || clauses.iter().skip(1).any(Clause::asks);
        match clauses.split_first() {
            None => {
                items.push(self.value(item, frame)?);
                within_list_limit(items.len()).map_err(|cause| fault(item.span, cause))
            }
            Some((Clause::If(test), rest)) => {
                let (holds, heard) = self.listening(|evaluator| evaluator.test(test, frame))?;
                self.chosen_by(heard, asks, |evaluator| match holds {
                    true => evaluator.gather(item, rest, items, frame),
                    false => Ok(()),
                })
            }
            Some((Clause::For(slot, list), rest)) => {
                let (list, heard) = self.listening(|evaluator| evaluator.list(list, frame))?;
                self.chosen_by(heard, asks, |evaluator| {
                    list.iter().try_for_each(|element| {
                        frame[*slot] = element.clone();
                        evaluator.gather(item, rest, items, frame)
                    })
                })
            }
        }
    }

    fn record(&mut self, pairs: &[(Option<Word>, Expr)], frame: &mut Frame) -> Evaluated {
        let (mut fields, mut decision) = (Vec::<(Name, Value)>::with_capacity(pairs.len()), None);
        let mut set = |name: &Name, value| match fields.iter_mut().find(|(known, _)| known == name)
        {
            Some((_, known)) => *known = value,
            None => fields.push((name.clone(), value)),
        };
        for (name, expression) in pairs {
            match (name, self.value(expression, frame)?) {
                (Some(name), value) => set(&name.text, value),
                (None, Value::Record(spread)) => {
                    spread.iter().for_each(|(name, value)| set(name, value.clone()))
                }
                (None, Value::Decision(spread)) => {
                    decision = Some((Arc::unwrap_or_clone(spread), expression.span))
                }
                (None, other) => {
                    return Err(mismatch(expression.span, "a record or a decision", &other));
                }
            }
        }
        match decision {
            Some((decision, span)) => self.amend(decision, fields, span),
            None => Ok(Value::Record(fields.into())),
        }
    }

    fn amend(&self, mut decision: Decision, fields: Vec<(Name, Value)>, span: Span) -> Evaluated {
        for (name, value) in fields {
            match (&*name, value) {
                ("answer", answer) => decision.answer = self.answer(&answer, span)?,
                ("confidence", confidence) => {
                    decision.confidence = probability("confidence", &confidence, span)?
                }
                ("ranking", Value::List(ranking)) => decision.ranking = ranking,
                ("messages", Value::List(messages)) => decision.messages = messages,
                ("notes", Value::Record(notes)) => decision.notes = notes,
                (_, other) => {
                    return Err(fault(
                        span,
                        format!("a decision's `{name}` cannot be {}", other.describe()),
                    ));
                }
            }
        }
        if decision.answer.is_none() {
            decision.confidence = 0.0;
        }
        Ok(Value::Decision(Arc::new(decision)))
    }

    fn repeat(&mut self, repeat: &Repeat, frame: &mut Frame) -> Evaluated {
        let (times, counted) = self.listening(|evaluator| evaluator.count(&repeat.times, frame))?;
        let (mut history, mut heard) = match &repeat.from {
            Some(from) => self.listening(|evaluator| evaluator.list(from, frame))?,
            None => Default::default(),
        };
        let outer = self.influence.stopping;
        if repeat.body.asks {
            self.influence.shape(counted);
        }
        for pass in 0..times {
            self.spend(1 + history.len(), repeat.times.span)?;
            (frame[repeat.pass], frame[repeat.history]) =
                (pass.into(), Value::List(history.clone()));
            self.influence.set_local(repeat.history, heard);
            if let Some(until) = &repeat.until {
                let (stops, tested) = self.listening(|evaluator| {
                    evaluator
                        .chosen_by(counted, until.asks, |evaluator| evaluator.test(until, frame))
                })?;
                self.influence.stopping = self.influence.stopping.and(tested);
                if repeat.body.asks {
                    self.influence.shape(tested);
                }
                if stops {
                    break;
                }
            }
            let (added, more) = self.listening(|evaluator| {
                evaluator.chosen_by(counted, repeat.body.asks, |evaluator| {
                    evaluator.list(&repeat.body, frame)
                })
            })?;
            history = history.iter().chain(added.iter()).cloned().collect();
            heard = heard.and(more);
        }
        self.influence.stopping = outer;
        Ok(Value::List(history))
    }
}

/// The steps that it takes to go through a value once.
pub fn effort(value: &Value) -> usize {
    match value {
        Value::List(items) => items.len(),
        Value::Text(text) => text.len() / 64,
        _ => 0,
    }
}

pub fn probability(what: &str, value: &Value, span: Span) -> Evaluated<f64> {
    let number = value.as_number().ok_or_else(|| mismatch(span, "a number", value))?;
    // A share that rounding has pushed a hair outside is still a share.
    let inside = number.clamp(0.0, 1.0);
    match Type::Probability.refuses(what, value) {
        Some((_, cause)) if (number - inside).abs() > 1e-9 => Err(fault(span, cause)),
        _ => Ok(inside),
    }
}
