//! Evaluates expressions and statements.

use std::borrow::Cow;
use std::sync::Arc;

use super::{
    Evaluated, Evaluator, Interruption, Locals, element, failed_assertion, fault, mismatch, operate,
};
use crate::diagnostic::Span;
use crate::language::builtin::within_list_limit;
use crate::language::compile::{Clause, Expr, ExprNode, Repeat, Statement};
use crate::language::syntax::ast::{Operator, Word};
use crate::language::value::{Decision, Name, Type, Value};

impl Evaluator<'_> {
    pub fn value(&mut self, expression: &Expr, frame: &mut Locals) -> Evaluated {
        let span = expression.span;
        match &expression.kind {
            ExprNode::Constant(value) => Ok(value.clone()),
            ExprNode::Local(slot) => {
                self.influence.read_local(*slot);
                Ok(frame[*slot].clone())
            }
            ExprNode::Task => Ok(Value::Task(self.context(span)?.task.clone())),
            ExprNode::Item(id) => self
                .globals
                .get(*id)
                .map_err(Interruption::Fault)
                .and_then(|value| self.seated(value)),
            ExprNode::List(items) => items.iter().map(|item| self.value(item, frame)).collect(),
            ExprNode::Comprehension(item, clauses) => {
                let mut items = Vec::new();
                self.comprehension(item, clauses, &mut items, frame)?;
                Ok(items.into())
            }
            ExprNode::Record(pairs) => self.record(pairs, frame),
            ExprNode::Field(base, name) => match base.kind {
                ExprNode::Local(slot) => {
                    self.influence.read_local(slot);
                    self.field(&frame[slot], name)
                }
                _ => self.value(base, frame).and_then(|base| self.field(&base, name)),
            },
            ExprNode::Index(base, index) => {
                element(&self.value(base, frame)?, &self.value(index, frame)?)
                    .map_err(|cause| fault(span, cause))
            }
            ExprNode::Call(item, arguments) => self.call(*item, arguments, span, frame),
            ExprNode::Apply(callee, arguments) => self.apply(callee, arguments, span, frame),
            ExprNode::Builtin(builtin, arguments) => self.builtin(builtin, arguments, span, frame),
            ExprNode::Not(operand) => Ok((!self.test(operand, frame)?).into()),
            ExprNode::Negate(operand) => Ok((-self.number(operand, frame)?).into()),
            ExprNode::Binary(operator, left, right) => {
                self.binary(*operator, left, right, span, frame)
            }
            ExprNode::If(test, then, otherwise) => {
                let (holds, sources) =
                    self.with_sources(|evaluator| evaluator.test(test, frame))?;
                let branch = if holds { then } else { otherwise };
                self.chosen_by(sources, then.asks || otherwise.asks, |evaluator| {
                    evaluator.value(branch, frame)
                })
            }
            ExprNode::Block(statements, value) => {
                for statement in statements {
                    self.statement(statement, frame)?;
                }
                self.value(value, frame)
            }
            ExprNode::On(method, agents) => {
                let ((method, agents), sources) = self.with_sources(|evaluator| {
                    Ok((evaluator.value(method, frame)?, evaluator.value(agents, frame)?))
                })?;
                self.chosen_by(sources, true, |evaluator| {
                    evaluator.run_method(&method, agents, span)
                })
                .map(Value::Decision)
            }
            ExprNode::Ask(ask) => self.ask(ask, frame),
            ExprNode::Repeat(repeat) => self.repeat(repeat, frame),
            ExprNode::Aggregate(node) => self.aggregate(node, frame),
            ExprNode::Invalid | ExprNode::Key(..) => Err(fault(span, "this has no value")),
        }
    }

    pub fn optional(&mut self, expression: Option<&Expr>, frame: &mut Locals) -> Evaluated {
        expression.map_or(Ok(Value::None), |expression| self.value(expression, frame))
    }

    pub fn test(&mut self, expression: &Expr, frame: &mut Locals) -> Evaluated<bool> {
        let value = self.value(expression, frame)?;
        value.as_bool().ok_or_else(|| mismatch(expression.span, "`true` or `false`", &value))
    }

    pub fn number(&mut self, expression: &Expr, frame: &mut Locals) -> Evaluated<f64> {
        let value = self.value(expression, frame)?;
        value.as_number().ok_or_else(|| mismatch(expression.span, "a number", &value))
    }

    pub fn count(&mut self, expression: &Expr, frame: &mut Locals) -> Evaluated<usize> {
        let value = self.value(expression, frame)?;
        let refusal = || {
            fault(
                expression.span,
                format!("this should be a whole number, 0 or more, but it is {value}"),
            )
        };
        value.as_count().ok_or_else(refusal)
    }

    pub fn list(&mut self, expression: &Expr, frame: &mut Locals) -> Evaluated<Arc<[Value]>> {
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

    pub fn statement(&mut self, statement: &Statement, frame: &mut Locals) -> Evaluated<()> {
        match statement {
            Statement::Let(slot, _, value) => {
                let (value, sources) =
                    self.with_sources_apart(|evaluator| evaluator.value(value, frame))?;
                frame[*slot] = value;
                self.influence.set_local(*slot, sources);
            }
            Statement::Independent(messages) if messages.asks => {
                self.value(messages, frame)?;
            }
            Statement::Assert(claim) if !self.test(claim, frame)? => {
                let cause = failed_assertion(claim, |side| self.value(side, frame).ok());
                return Err(fault(claim.span, cause));
            }
            _ => {}
        }
        Ok(())
    }

    fn binary(
        &mut self,
        operator: Operator,
        left: &Expr,
        right: &Expr,
        span: Span,
        frame: &mut Locals,
    ) -> Evaluated {
        match operator {
            Operator::And | Operator::Or => {
                let (holds, sources) =
                    self.with_sources(|evaluator| evaluator.test(left, frame))?;
                let is_settled = holds == (operator == Operator::Or);
                self.chosen_by(sources, right.asks, |evaluator| {
                    Ok(if is_settled { holds } else { evaluator.test(right, frame)? }.into())
                })
            }
            Operator::Fallback => {
                let (value, sources) =
                    self.with_sources(|evaluator| evaluator.value(left, frame))?;
                self.chosen_by(sources, right.asks, |evaluator| match value {
                    Value::None => evaluator.value(right, frame),
                    present => Ok(present),
                })
            }
            _ => {
                let left = self.operand(left, frame)?;
                let right = self.operand(right, frame)?;
                if matches!(operator, Operator::In | Operator::NotIn)
                    && let Some(list) = right.as_list()
                {
                    let found = self.list_indexes.find(list, &left);
                    self.spend(steps_for(&left) + found.steps, span)?;
                    return Ok((found.position.is_some() == (operator == Operator::In)).into());
                }
                self.spend(steps_for(&left) + steps_for(&right), span)?;
                // Comparing two decisions reads their answers.
                if let Value::Decision(one) = &*left
                    && let Value::Decision(other) = &*right
                {
                    self.influence.add_sources(one.sources.and(other.sources));
                }
                operate(operator, &left, &right).map_err(|cause| fault(span, cause))
            }
        }
    }

    /// A constant is borrowed and not cloned, because threads that change one reference count slow each
    /// other down.
    fn operand<'e>(&mut self, operand: &'e Expr, frame: &mut Locals) -> Evaluated<Cow<'e, Value>> {
        match &operand.kind {
            ExprNode::Constant(value) => Ok(Cow::Borrowed(value)),
            _ => self.value(operand, frame).map(Cow::Owned),
        }
    }

    fn comprehension(
        &mut self,
        item: &Expr,
        clauses: &[Clause],
        items: &mut Vec<Value>,
        frame: &mut Locals,
    ) -> Evaluated<()> {
        let asks = item.asks || clauses.iter().skip(1).any(Clause::asks);
        match clauses.split_first() {
            None => {
                items.push(self.value(item, frame)?);
                within_list_limit(items.len()).map_err(|cause| fault(item.span, cause))
            }
            Some((Clause::If(test), rest)) => {
                let (holds, sources) =
                    self.with_sources(|evaluator| evaluator.test(test, frame))?;
                self.chosen_by(sources, asks, |evaluator| {
                    if holds { evaluator.comprehension(item, rest, items, frame) } else { Ok(()) }
                })
            }
            Some((Clause::For(slot, list), rest)) => {
                let (list, sources) = self.with_sources(|evaluator| evaluator.list(list, frame))?;
                self.chosen_by(sources, asks, |evaluator| {
                    for element in list.iter() {
                        frame[*slot] = element.clone();
                        evaluator.comprehension(item, rest, items, frame)?;
                    }
                    Ok(())
                })
            }
        }
    }

    fn record(&mut self, pairs: &[(Option<Word>, Expr)], frame: &mut Locals) -> Evaluated {
        let mut fields = Vec::<(Name, Value)>::with_capacity(pairs.len());
        let mut decision = None;
        let mut set = |name: &Name, value| match fields.iter_mut().find(|(known, _)| known == name)
        {
            Some((_, known)) => *known = value,
            None => fields.push((name.clone(), value)),
        };
        for (name, expression) in pairs {
            match (name, self.value(expression, frame)?) {
                (Some(name), value) => set(&name.text, value),
                (None, Value::Record(spread)) => {
                    for (name, value) in spread.iter() {
                        set(name, value.clone());
                    }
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

    fn repeat(&mut self, repeat: &Repeat, frame: &mut Locals) -> Evaluated {
        let (times, times_sources) =
            self.with_sources(|evaluator| evaluator.count(&repeat.times, frame))?;
        let (mut history, mut sources) = match &repeat.from {
            Some(from) => self.with_sources(|evaluator| evaluator.list(from, frame))?,
            None => Default::default(),
        };
        let outer_stopping = self.influence.stopping;
        if repeat.body.asks {
            self.influence.note_shaping(times_sources);
        }
        for pass in 0..times {
            self.spend(1 + history.len(), repeat.times.span)?;
            frame[repeat.pass] = pass.into();
            frame[repeat.history] = Value::List(history.clone());
            self.influence.set_local(repeat.history, sources);
            if let Some(until) = &repeat.until {
                let (stops, until_sources) = self.with_sources(|evaluator| {
                    evaluator.chosen_by(times_sources, until.asks, |evaluator| {
                        evaluator.test(until, frame)
                    })
                })?;
                self.influence.stopping = self.influence.stopping.and(until_sources);
                if repeat.body.asks {
                    self.influence.note_shaping(until_sources);
                }
                if stops {
                    break;
                }
            }
            let (added, added_sources) = self.with_sources(|evaluator| {
                evaluator.chosen_by(times_sources, repeat.body.asks, |evaluator| {
                    evaluator.list(&repeat.body, frame)
                })
            })?;
            history = history.iter().chain(added.iter()).cloned().collect();
            sources = sources.and(added_sources);
        }
        self.influence.stopping = outer_stopping;
        Ok(Value::List(history))
    }
}

/// The steps that it takes to go through a value once.
pub fn steps_for(value: &Value) -> usize {
    match value {
        Value::List(items) => items.len(),
        Value::Text(text) => text.len() / 64,
        _ => 0,
    }
}

pub fn probability(what: &str, value: &Value, span: Span) -> Evaluated<f64> {
    let number = value.as_number().ok_or_else(|| mismatch(span, "a number", value))?;
    // Rounding can push a computed probability slightly out of range, which is no fault.
    let inside = number.clamp(0.0, 1.0);
    match Type::Probability.refuses(what, value) {
        Some((_, cause)) if (number - inside).abs() > 1e-9 => Err(fault(span, cause)),
        _ => Ok(inside),
    }
}
