//! Says why an `assert` failed.

use crate::diagnostic::shortened;
use crate::language::compile::{Expr, ExprNode};
use crate::language::syntax::ast::Operator;
use crate::language::value::Value;

const SHOWN_CHARS: usize = 80;

/// With the two values that it compared, if `value_of` can give them.
pub fn failed_assertion(claim: &Expr, mut value_of: impl FnMut(&Expr) -> Option<Value>) -> String {
    // Evaluating an ask again would make new messages.
    let compared = if claim.asks { None } else { compared_values(claim, &mut value_of) };
    let Some(values) = compared else { return "this assertion does not hold".into() };
    let [left, right] = values.map(|value| shortened(&value.to_json().to_string(), SHOWN_CHARS));
    format!("this assertion does not hold: it compares {left} with {right}")
}

fn compared_values(
    claim: &Expr,
    value_of: &mut impl FnMut(&Expr) -> Option<Value>,
) -> Option<[Value; 2]> {
    match &claim.kind {
        ExprNode::Not(inner) if !matches!(inner.kind, ExprNode::Binary(Operator::And, ..)) => {
            compared_values(inner, value_of)
        }
        ExprNode::Binary(Operator::And, left, right) => {
            let is_left_false = value_of(left).and_then(|holds| holds.as_bool()) == Some(false);
            compared_values(if is_left_false { left } else { right }, value_of)
        }
        ExprNode::Binary(Operator::Or | Operator::Fallback, ..) => None,
        ExprNode::Binary(_, left, right) => Some([value_of(left)?, value_of(right)?]),
        _ => None,
    }
}
