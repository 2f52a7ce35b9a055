//! Checks binary operators.

use super::inferred::{Inferred, InferredType};
use super::narrowing::assuming;
use super::{Checker, CheckerFrame};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Expr, ExprNode};
use crate::language::syntax::ast::Operator;
use crate::language::value::{Type, Value};

/// Longer constant texts are not worth joining while checking.
const MAX_FOLDED_TEXT: usize = 4096;

/// An operator's two sides, once each is checked.
struct Operation<'a> {
    operator: Operator,
    left: &'a Expr,
    left_type: Inferred,
    right: &'a Expr,
    right_type: Inferred,
    span: Span,
}

impl Checker<'_> {
    pub fn binary(
        &mut self,
        operator: Operator,
        left: &Expr,
        right: &Expr,
        span: Span,
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let left_type = self.expression(left, frame);
        let right_type = match operator {
            Operator::And | Operator::Or => {
                self.chosen_by(&left_type, left.span, frame, |checker, frame| {
                    assuming(left, operator == Operator::And, frame, |frame| {
                        checker.expression(right, frame)
                    })
                })
            }
            Operator::Fallback => self.chosen_by(&left_type, left.span, frame, |checker, frame| {
                checker.expression(right, frame)
            }),
            _ => self.expression(right, frame),
        };
        self.operation(&Operation { operator, left, left_type, right, right_type, span })
    }

    fn operation(&mut self, operation: &Operation) -> Inferred {
        let Operation { operator, left_type, right, right_type, .. } = operation;
        let taint = left_type.deep_taint().and(right_type.deep_taint());
        match operator {
            Operator::And | Operator::Or => self.require_both(operation, &Type::Bool),
            Operator::Less | Operator::AtMost | Operator::Greater | Operator::AtLeast => {
                let compares_texts = left_type.value_type == InferredType::Text
                    || is_text(right_type) && (is_text(left_type) || left_type.is_vague());
                let wanted = if compares_texts { Type::Text } else { Type::Number };
                self.require_both(operation, &wanted);
            }
            Operator::Equal | Operator::Unequal => {
                self.join_or_report(left_type, right_type, right.span, "this comparison");
            }
            Operator::In | Operator::NotIn => self.search(operation),
            Operator::Fallback => {
                let if_present = left_type.clone().present();
                let either =
                    self.join_or_report(&if_present, right_type, right.span, "the fallback");
                return either.tainted(left_type.taint);
            }
            Operator::Add => return self.addition(operation).tainted(taint),
            _ => return self.arithmetic(operation).tainted(taint),
        }
        Inferred::from(InferredType::Bool).tainted(taint)
    }

    fn require_both(&mut self, operation: &Operation, wanted: &Type) {
        let name = operation.name();
        self.fit(operation.left_type.clone(), operation.left.span, wanted, &name);
        self.fit(operation.right_type.clone(), operation.right.span, wanted, &name);
    }

    /// `in` looks for a part of a text, or for an item of a list.
    fn search(&mut self, operation: &Operation) {
        let Operation { left, left_type, right, right_type, .. } = operation;
        if is_text(right_type) {
            self.require_both(operation, &Type::Text);
        } else if let Some(item) = right_type.item()
            && !right_type.optional
        {
            self.join_or_report(&item, left_type, left.span, "a search in this list");
        } else {
            self.mismatch(right_type, right.span, "a list or `Text`", &operation.name(), None);
        }
    }

    /// `+` joins lists, joins texts, or adds numbers.
    fn addition(&mut self, operation: &Operation) -> Inferred {
        let Operation { left_type, right_type, .. } = operation;
        let is_unknown = |side: &Inferred| side.is_vague() && !side.optional;
        if left_type.is_list() || right_type.is_list() && left_type.is_vague() {
            self.joined_lists(operation)
        } else if is_text(left_type) || is_text(right_type) && left_type.is_vague() {
            self.joined_texts(operation)
        } else if is_unknown(left_type) && is_unknown(right_type) {
            Inferred::any()
        } else {
            self.arithmetic(operation)
        }
    }

    fn joined_lists(&mut self, operation: &Operation) -> Inferred {
        let Operation { left, left_type, right, right_type, .. } = operation;
        self.require_both(operation, &Type::List(Box::new(Type::Any)));
        self.refuse_unsized_panel(left_type, left.span);
        self.refuse_unsized_panel(right_type, right.span);
        let item = match left_type.item().zip(right_type.item()) {
            Some((first, second)) => {
                self.join_or_report(&first, &second, right.span, "each element added")
            }
            None => Inferred::any(),
        };
        Inferred::list(item)
    }

    fn joined_texts(&mut self, operation: &Operation) -> Inferred {
        self.require_both(operation, &Type::Text);
        let mut joined = Inferred::from(InferredType::Text);
        if let Some(start) = operation.left_type.value().and_then(Value::as_text)
            && let Some(end) = operation.right_type.value().and_then(Value::as_text)
            && start.len() + end.len() <= MAX_FOLDED_TEXT
        {
            joined.constant = Some((format!("{start}{end}").into(), operation.span));
        }
        joined
    }

    fn arithmetic(&mut self, operation: &Operation) -> Inferred {
        self.require_both(operation, &Type::Number);
        // Only a literal zero is refused here. A named one may be guarded by an `if`, which the
        // planner can follow.
        if matches!(operation.operator, Operator::Divide | Operator::Remainder)
            && matches!(operation.right.kind, ExprNode::Constant(Value::Number(0.0)))
        {
            let error = Diagnostic::new(Code::Value, operation.span, "division by zero");
            self.report(error.help("divide by something else"));
        }
        let mut number = Inferred::from(InferredType::Number);
        if let Some(first) = operation.left_type.value().and_then(Value::as_number)
            && let Some(second) = operation.right_type.value().and_then(Value::as_number)
            && let Ok(result) = operation.operator.calculate(first, second)
        {
            number.constant = Some((result.into(), operation.span));
        }
        number
    }
}

impl Operation<'_> {
    /// As a message calls it.
    fn name(&self) -> String {
        format!("the operator `{}`", self.operator.symbol())
    }
}

fn is_text(inferred: &Inferred) -> bool {
    matches!(inferred.value_type, InferredType::Text | InferredType::Answer)
}
