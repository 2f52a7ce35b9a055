//! Operators on values that are already known.

use crate::language::builtin::{within_list_limit, within_text_limit};
use crate::language::syntax::ast::Operator;
use crate::language::value::Value;

/// Any operator but those that short-circuit.
pub fn operate(operator: Operator, left: &Value, right: &Value) -> Result<Value, String> {
    use Operator::{Add, AtLeast, AtMost, Equal, Greater, In, Less, NotIn, Unequal};
    let refusal = || {
        format!("`{}` cannot take {} and {}", operator.symbol(), left.describe(), right.describe())
    };
    let order = || left.compare(right).ok_or_else(refusal);
    Ok(match (operator, left, right) {
        (Equal, ..) => (left == right).into(),
        (Unequal, ..) => (left != right).into(),
        (Less, ..) => order()?.is_lt().into(),
        (AtMost, ..) => order()?.is_le().into(),
        (Greater, ..) => order()?.is_gt().into(),
        (AtLeast, ..) => order()?.is_ge().into(),
        (In | NotIn, ..) => (contains(right, left).ok_or_else(refusal)? == (operator == In)).into(),
        (Add, Value::Text(left), Value::Text(right)) => {
            within_text_limit(left.len() + right.len())?;
            [&**left, right].concat().into()
        }
        (Add, ..) if let Some((left, right)) = left.as_list().zip(right.as_list()) => {
            within_list_limit(left.len() + right.len())?;
            [&left[..], &right[..]].concat().into()
        }
        _ => {
            let (left, right) = left.as_number().zip(right.as_number()).ok_or_else(refusal)?;
            operator.calculate(left, right)?.into()
        }
    })
}

fn contains(whole: &Value, part: &Value) -> Option<bool> {
    match (whole, part) {
        (Value::Text(whole), Value::Text(part)) => Some(whole.contains(&**part)),
        (Value::Text(_), Value::None) => Some(false),
        _ => Some(whole.as_list()?.contains(part)),
    }
}

/// `base[index]`: an element of a list, counted from the end if negative, or a field of a record.
pub fn element(base: &Value, index: &Value) -> Result<Value, String> {
    if let Value::Record(_) = base
        && let Value::Text(name) = index
    {
        return Ok(base.get(name).cloned().unwrap_or_default());
    }
    let whole_index = index.as_number().filter(|number| number.fract() == 0.0);
    let Some((items, offset)) = base.as_list().zip(whole_index) else {
        return Err(format!("{} cannot be indexed by `{index}`", base.describe()));
    };
    let position = if offset < 0.0 { offset + items.len() as f64 } else { offset };
    let found = if position >= 0.0 { items.get(position as usize) } else { None };
    found
        .cloned()
        .ok_or_else(|| format!("index {index} is out of range for a list of {}", items.len()))
}
