//! What a comparison with `none` tells of an expression, wherever it is written again.

use super::Frame;
use crate::diagnostic::deeper;
use crate::language::compile::{Expr, Kind, Slot};
use crate::language::value::Value;

/// Equal for two expressions only if they have one value. One that asks or binds a name has none.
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
    deeper(|| {
        Some(match &expression.kind {
            _ if expression.asks => return None,
            Kind::Local(slot) if *slot < end => format!("${slot}"),
            Kind::Item(item) => format!("@{}", item.0),
            Kind::Task => "task".into(),
            Kind::Constant(value) => format!("{value:?}"),
            Kind::List(items) => {
                format!("[{}]", items.iter().map(path).collect::<Option<Vec<_>>>()?.join(","))
            }
            Kind::Field(base, name) => format!("{}.{}", path(base)?, name.text),
            Kind::Index(list, index) => format!("{}[{}]", path(list)?, path(index)?),
            Kind::Negate(operand) => format!("(-{})", path(operand)?),
            Kind::Binary(how, left, right) => format!("({} {how:?} {})", path(left)?, path(right)?),
            Kind::Call(item, arguments) => format!("@{}({})", item.0, all(arguments)?),
            Kind::Builtin(builtin, arguments) => format!("{}({})", builtin.name, all(arguments)?),
            _ => return None,
        })
    })
}

/// Runs `check` with what follows from `test` being `holds`.
pub fn assuming<T>(
    test: &Expr,
    holds: bool,
    frame: &mut Frame,
    check: impl FnOnce(&mut Frame) -> T,
) -> T {
    let known = frame.present.len();
    narrow(test, holds, frame);
    let result = check(frame);
    frame.present.truncate(known);
    result
}

pub fn narrow(test: &Expr, holds: bool, frame: &mut Frame) {
    use crate::language::syntax::ast::Operator::{And, Equal, Or, Unequal};
    match (&test.kind, holds) {
        (Kind::Not(inner), _) => narrow(inner, !holds, frame),
        (Kind::Binary(And, left, right), true) | (Kind::Binary(Or, left, right), false) => {
            narrow(left, holds, frame);
            narrow(right, holds, frame);
        }
        (Kind::Binary(Unequal, left, right), true) | (Kind::Binary(Equal, left, right), false) => {
            for (side, other) in [(left, right), (right, left)] {
                frame.present.extend(
                    path(side).filter(|_| matches!(other.kind, Kind::Constant(Value::None))),
                );
            }
        }
        _ => {}
    }
}
