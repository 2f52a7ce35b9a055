//! Evaluates expressions and statements.

use std::borrow::Cow;
use std::sync::Arc;

use super::checkpoint::Progress;
use super::influence::FieldSources;
use super::{
    Evaluated, Evaluator, Interruption, Locals, element, failed_assertion, fault, mismatch,
    operate, too_large,
};
use crate::diagnostic::Span;
use crate::language::compile::{Expr, ExprNode, Statement};
use crate::language::syntax::ast::{Operator, Word};
use crate::language::value::{Decision, Name, Size, Sources, Type, Value};

impl Evaluator<'_> {
    pub fn value(&mut self, expression: &Expr, frame: &mut Locals) -> Evaluated {
        if !expression.kind.makes_a_value() {
            return self.value_of_any_size(expression, frame);
        }
        let value = self.value_of_any_size(expression, frame)?;
        let steps = value.steps_to_make().map_err(|cause| too_large(expression.span, cause))?;
        self.spend(steps, expression.span)?;
        Ok(value)
    }

    fn value_of_any_size(&mut self, expression: &Expr, frame: &mut Locals) -> Evaluated {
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
                self.comprehension(item, clauses, expression.asks, frame)
            }
            ExprNode::Record(pairs) => self.record(pairs, frame),
            ExprNode::Field(base, name) => match base.kind {
                ExprNode::Local(slot) => {
                    self.influence.read_field_of_local(slot, &name.text);
                    self.field(&frame[slot], name)
                }
                _ => {
                    let base = self.base_of_field(base, &name.text, frame)?;
                    self.field(&base, name)
                }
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
                let value = self.chosen_by(&sources, then.asks || otherwise.asks, |evaluator| {
                    evaluator.value(branch, frame)
                })?;
                self.note_chosen_record(branch, &value, &sources);
                Ok(value)
            }
            ExprNode::Block(statements, value) => {
                self.block(statements, value, expression.asks, frame)
            }
            ExprNode::On(method, agents) => self.run_on(method, agents, span, frame),
            ExprNode::Through(method, exposure) => self.through(method, exposure, frame),
            ExprNode::Ask(ask) => self.ask(ask, frame),
            ExprNode::Repeat(repeat) => self.repeat(repeat, expression.asks, frame),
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
                let (value, sources) = self.value_for_local(value, frame)?;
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
                self.chosen_by(&sources, right.asks, |evaluator| {
                    Ok(if is_settled { holds } else { evaluator.test(right, frame)? }.into())
                })
            }
            Operator::Fallback => {
                let (value, sources) =
                    self.with_sources(|evaluator| evaluator.value(left, frame))?;
                self.chosen_by(&sources, right.asks, |evaluator| match value {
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
                    let per_element = 1 + Size::of(&left).steps();
                    self.spend(steps_for(&left) + found.steps * per_element, span)?;
                    return Ok((found.position.is_some() == (operator == Operator::In)).into());
                }
                self.spend(steps_for(&left) + steps_for(&right), span)?;
                if operator != Operator::Add {
                    // A comparison goes into nested lists too.
                    self.spend(Size::of(&left).steps(), span)?;
                }
                // Comparing two decisions reads their answers.
                if let Value::Decision(one) = &*left
                    && let Value::Decision(other) = &*right
                {
                    self.influence.add_sources(&one.sources.and(&other.sources));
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

    fn block(
        &mut self,
        statements: &[Statement],
        value: &Expr,
        may_ask: bool,
        frame: &mut Locals,
    ) -> Evaluated {
        let (visit, progress) = self.visit(may_ask);
        let first = match progress {
            Some(Progress::Block { statement }) => statement,
            _ => 0,
        };
        for (statement, written) in statements.iter().enumerate().skip(first) {
            let start = self.start_step(visit);
            self.statement(written, frame)
                .map_err(|stop| self.stopped(stop, start, Progress::Block { statement }))?;
        }
        let start = self.start_step(visit);
        let progress = Progress::Block { statement: statements.len() };
        self.value(value, frame).map_err(|stop| self.stopped(stop, start, progress))
    }

    fn record(&mut self, pairs: &[(Option<Word>, Expr)], frame: &mut Locals) -> Evaluated {
        let mut fields = Vec::<(Name, Value)>::with_capacity(pairs.len());
        let mut decision = None;
        let mut set = |name: &Name, value| match fields.iter_mut().find(|(known, _)| known == name)
        {
            Some((_, known)) => *known = value,
            None => fields.push((name.clone(), value)),
        };
        let mut field_sources = FieldSources::new();
        for (name, expression) in pairs {
            let (value, sources) =
                self.with_sources(|evaluator| evaluator.value(expression, frame))?;
            if self.influence.has_locals() {
                self.note_field_sources(name.as_ref(), expression, sources, &mut field_sources);
            }
            match (name, value) {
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
        self.influence.set_last_record(field_sources, &Sources::default());
        match decision {
            Some((decision, span)) => self.amend(decision, fields, span),
            None => Ok(Value::Record(fields.into())),
        }
    }

    /// Notes the sources of one pair of a record. A field that is left out has those of the whole record.
    fn note_field_sources(
        &self,
        name: Option<&Word>,
        written: &Expr,
        sources: Sources,
        noted: &mut FieldSources,
    ) {
        match (name, &written.kind) {
            (Some(name), _) => {
                noted.retain(|(earlier, _)| *earlier != name.text);
                noted.push((name.text.clone(), sources));
            }
            // A spread may replace any field before it.
            (None, ExprNode::Local(slot)) => {
                *noted = self.influence.fields_of_local(*slot).to_vec()
            }
            (None, _) => noted.clear(),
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
                ("notes", Value::Record(notes)) => {
                    let size = Size::of(&Value::Record(notes.clone()));
                    size.check_kept("`notes`").map_err(|cause| too_large(span, cause))?;
                    decision.notes = notes;
                }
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
