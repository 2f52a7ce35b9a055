//! What a comparison with `none` tells of an expression, wherever it is written again.

use super::CheckerFrame;
use crate::diagnostic::with_enough_stack;
use crate::language::compile::{Expr, ExprNode, Slot};
use crate::language::value::Value;

/// A key that is equal for two expressions only if they have the same value. An expression that asks
/// or binds a name has no key.
pub fn path(expression: &Expr) -> Option<String> {
    path_before(expression, Slot::MAX)
}

/// As [`path`], for an expression that reads no local from the slot `end` on.
pub fn path_before(expression: &Expr, end: Slot) -> Option<String> {
    let path = |expression: &Expr| path_before(expression, end);
    let all = |arguments: &[Option<Expr>]| {
        let paths =
            arguments.iter().map(|argument| argument.as_ref().map_or(Some(String::new()), path));
        Some(paths.collect::<Option<Vec<_>>>()?.join(","))
    };
    with_enough_stack(|| {
        Some(match &expression.kind {
            _ if expression.asks => return None,
            ExprNode::Local(slot) if *slot < end => format!("${slot}"),
            ExprNode::Item(item) => format!("@{}", item.0),
            ExprNode::Task => "task".into(),
            ExprNode::Constant(value) => format!("{value:?}"),
            ExprNode::List(items) => {
                format!("[{}]", items.iter().map(path).collect::<Option<Vec<_>>>()?.join(","))
            }
            ExprNode::Field(base, name) => format!("{}.{}", path(base)?, name.text),
            ExprNode::Index(list, index) => format!("{}[{}]", path(list)?, path(index)?),
            ExprNode::Negate(operand) => format!("(-{})", path(operand)?),
            ExprNode::Binary(operator, left, right) => {
                format!("({} {operator:?} {})", path(left)?, path(right)?)
            }
            ExprNode::Call(item, arguments) => format!("@{}({})", item.0, all(arguments)?),
            ExprNode::Builtin(builtin, arguments) => {
                format!("{}({})", builtin.name, all(arguments)?)
            }
            _ => return None,
        })
    })
}

/// Runs `check` with what follows from `test` being `holds`.
pub fn assuming<T>(
    test: &Expr,
    holds: bool,
    frame: &mut CheckerFrame,
    check: impl FnOnce(&mut CheckerFrame) -> T,
) -> T {
    let known = frame.present.len();
    narrow(test, holds, frame);
    let result = check(frame);
    frame.present.truncate(known);
    result
}

/// Notes in `frame` what cannot be `none` if `test` gives `holds`.
pub fn narrow(test: &Expr, holds: bool, frame: &mut CheckerFrame) {
    use crate::language::syntax::ast::Operator::{And, Equal, Or, Unequal};
    match (&test.kind, holds) {
        (ExprNode::Not(inner), _) => narrow(inner, !holds, frame),
        (ExprNode::Binary(And, left, right), true) | (ExprNode::Binary(Or, left, right), false) => {
            narrow(left, holds, frame);
            narrow(right, holds, frame);
        }
        (ExprNode::Binary(Unequal, left, right), true)
        | (ExprNode::Binary(Equal, left, right), false) => {
            for (side, other) in [(left, right), (right, left)] {
                if matches!(other.kind, ExprNode::Constant(Value::None))
                    && let Some(path) = path(side)
                {
                    frame.present.push(path);
                }
            }
        }
        _ => {}
    }
}
