//! Checks binary operators.

use super::fact::{Fact, Ty};
use super::narrowing::assuming;
use super::{Checker, Frame};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Expr, Kind};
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
        frame: &mut Frame,
    ) -> Fact {
        let symbol = format!("the operator `{}`", operator.symbol());
        let a = self.expression(left, frame);
        let b = match operator {
            Operator::And | Operator::Or => {
                self.chosen_by(&a, left.span, frame, |checker, frame| {
                    assuming(left, operator == Operator::And, frame, |frame| {
                        checker.expression(right, frame)
                    })
                })
            }
            Operator::Fallback => self
                .chosen_by(&a, left.span, frame, |checker, frame| checker.expression(right, frame)),
            _ => self.expression(right, frame),
        };
        let taint = a.deep_taint().and(b.deep_taint());
        let is_text = |fact: &Fact| matches!(fact.ty, Ty::Text | Ty::Answer);
        let is_list = |fact: &Fact| matches!(fact.ty, Ty::List(_) | Ty::Panel(_));
        let mut both = |wanted: &Type| {
            self.fit(a.clone(), left.span, wanted, &symbol);
            self.fit(b.clone(), right.span, wanted, &symbol);
        };
        match operator {
            Operator::And | Operator::Or => both(&Type::Bool),
            Operator::Less | Operator::AtMost | Operator::Greater | Operator::AtLeast => {
                both(
                    if a.ty == Ty::Text || is_text(&b) && is_text(&a) || a.is_vague() && is_text(&b)
                    {
                        &Type::Text
                    } else {
                        &Type::Number
                    },
                );
            }
            Operator::Equal | Operator::Unequal => {
                drop(self.joined(&a, &b, right.span, "this comparison"))
            }
            Operator::In | Operator::NotIn if is_text(&b) => both(&Type::Text),
            Operator::In | Operator::NotIn => match b.item().filter(|_| !b.optional) {
                Some(item) => drop(self.joined(&item, &a, left.span, "a search in this list")),
                None => drop(self.mismatch(&b, right.span, "a list or `Text`", &symbol, None)),
            },
            Operator::Fallback => {
                let either = self.joined(&a.clone().present(), &b, right.span, "the fallback");
                return either.tainted(a.taint);
            }
            Operator::Add if is_list(&a) || is_list(&b) && a.is_vague() => {
                both(&Type::List(Box::new(Type::Any)));
                self.refuse_readers(&a, left.span);
                self.refuse_readers(&b, right.span);
                let items = a
                    .item()
                    .zip(b.item())
                    .map(|(a, b)| self.joined(&a, &b, right.span, "each element added"));
                return Fact::list(items.unwrap_or_else(Fact::any)).tainted(taint);
            }
            Operator::Add if is_text(&a) || is_text(&b) && a.is_vague() => {
                both(&Type::Text);
                let texts =
                    a.value().and_then(Value::as_text).zip(b.value().and_then(Value::as_text));
                let short = texts.filter(|(a, b)| a.len() + b.len() <= MAX_FOLDED_TEXT);
                return Fact {
                    constant: short.map(|(a, b)| (format!("{a}{b}").into(), span)),
                    ..Fact::from(Ty::Text).tainted(taint)
                };
            }
            Operator::Add if a.is_vague() && b.is_vague() && !a.optional && !b.optional => {
                return Fact::any().tainted(taint);
            }
            _ => {
                both(&Type::Number);
                // A zero that comes by a name may be guarded, so it is left to the planner.
                if matches!(operator, Operator::Divide | Operator::Remainder)
                    && matches!(right.kind, Kind::Constant(Value::Number(0.0)))
                {
                    let error = Diagnostic::new(Code::Value, span, "division by zero");
                    self.report(error.help("divide by something else"));
                }
                let numbers =
                    a.value().and_then(Value::as_number).zip(b.value().and_then(Value::as_number));
                let constant = numbers
                    .and_then(|(a, b)| operator.calculate(a, b).ok())
                    .map(|it| (it.into(), span));
                return Fact { constant, ..Fact::from(Ty::Number).tainted(taint) };
            }
        }
        Fact::from(Ty::Bool).tainted(taint)
    }
}
