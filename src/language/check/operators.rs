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

impl Checker<'_> {
    pub fn binary(
        &mut self,
        operator: Operator,
        left: &Expr,
        right: &Expr,
        span: Span,
        frame: &mut CheckerFrame,
    ) -> Inferred {
        let symbol = format!("the operator `{}`", operator.symbol());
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
        let taint = left_type.deep_taint().and(right_type.deep_taint());
        let is_text = |inferred: &Inferred| {
            matches!(inferred.value_type, InferredType::Text | InferredType::Answer)
        };
        let is_list = |inferred: &Inferred| {
            matches!(inferred.value_type, InferredType::List(_) | InferredType::Panel(_))
        };
        let mut require_both = |wanted: &Type| {
            self.fit(left_type.clone(), left.span, wanted, &symbol);
            self.fit(right_type.clone(), right.span, wanted, &symbol);
        };
        match operator {
            Operator::And | Operator::Or => require_both(&Type::Bool),
            Operator::Less | Operator::AtMost | Operator::Greater | Operator::AtLeast => {
                let compares_texts = left_type.value_type == InferredType::Text
                    || is_text(&right_type) && (is_text(&left_type) || left_type.is_vague());
                require_both(if compares_texts { &Type::Text } else { &Type::Number });
            }
            Operator::Equal | Operator::Unequal => {
                self.join_or_report(&left_type, &right_type, right.span, "this comparison");
            }
            Operator::In | Operator::NotIn if is_text(&right_type) => require_both(&Type::Text),
            Operator::In | Operator::NotIn => match right_type.item() {
                Some(item) if !right_type.optional => {
                    self.join_or_report(&item, &left_type, left.span, "a search in this list");
                }
                _ => {
                    self.mismatch(&right_type, right.span, "a list or `Text`", &symbol, None);
                }
            },
            Operator::Fallback => {
                let either = self.join_or_report(
                    &left_type.clone().present(),
                    &right_type,
                    right.span,
                    "the fallback",
                );
                return either.tainted(left_type.taint);
            }
            Operator::Add
                if is_list(&left_type) || is_list(&right_type) && left_type.is_vague() =>
            {
                require_both(&Type::List(Box::new(Type::Any)));
                self.refuse_unsized_panel(&left_type, left.span);
                self.refuse_unsized_panel(&right_type, right.span);
                let items = left_type.item().zip(right_type.item()).map(|(first, second)| {
                    self.join_or_report(&first, &second, right.span, "each element added")
                });
                return Inferred::list(items.unwrap_or_else(Inferred::any)).tainted(taint);
            }
            Operator::Add
                if is_text(&left_type) || is_text(&right_type) && left_type.is_vague() =>
            {
                require_both(&Type::Text);
                let texts = left_type
                    .value()
                    .and_then(Value::as_text)
                    .zip(right_type.value().and_then(Value::as_text));
                let short = texts.filter(|(start, end)| start.len() + end.len() <= MAX_FOLDED_TEXT);
                return Inferred {
                    constant: short.map(|(start, end)| (format!("{start}{end}").into(), span)),
                    ..Inferred::from(InferredType::Text).tainted(taint)
                };
            }
            Operator::Add
                if left_type.is_vague()
                    && right_type.is_vague()
                    && !left_type.optional
                    && !right_type.optional =>
            {
                return Inferred::any().tainted(taint);
            }
            _ => {
                require_both(&Type::Number);
                // Only a literal zero is refused here. A named one may be guarded by an `if`, which the
                // planner can follow.
                if matches!(operator, Operator::Divide | Operator::Remainder)
                    && matches!(right.kind, ExprNode::Constant(Value::Number(0.0)))
                {
                    let error = Diagnostic::new(Code::Value, span, "division by zero");
                    self.report(error.help("divide by something else"));
                }
                let numbers = left_type
                    .value()
                    .and_then(Value::as_number)
                    .zip(right_type.value().and_then(Value::as_number));
                let constant = numbers
                    .and_then(|(first, second)| operator.calculate(first, second).ok())
                    .map(|result| (result.into(), span));
                return Inferred {
                    constant,
                    ..Inferred::from(InferredType::Number).tainted(taint)
                };
            }
        }
        Inferred::from(InferredType::Bool).tainted(taint)
    }
}
