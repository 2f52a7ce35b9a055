//! Functions on lists.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::{
    Aggregate, Arguments, Bounding, CallResult, Definition, Evaluation, Feature, Typing,
    within_list_limit,
};
use crate::language::value::Value;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "len(of: Any) -> Number",
        doc: "The elements in a list, or the characters in a text.",
        example: "len([7, 8]) == 2",
        evaluation: Evaluation::Direct(len),
        typing: Typing::Length,
        bounding: Bounding::Length,
        features: &[Feature::Aggregates(Aggregate::Length)],
    },
    Definition {
        signature: "range(start: Number, end?: Number) -> [Number]",
        doc: "The whole numbers from 0, or from `start`, up to but without the end.",
        example: "range(3) + range(5, 7) == [0, 1, 2, 5, 6]",
        evaluation: Evaluation::Direct(range),
        typing: Typing::FromSignature,
        bounding: Bounding::Range,
        features: &[],
    },
    Definition {
        signature: "take(list: [T], n: Count) -> [T]",
        doc: "The first `n` elements, or all if there are fewer. It bounds a list that comes from a reply.",
        example: "take([1, 2, 3], 2) == [1, 2]",
        evaluation: Evaluation::Direct(|arguments| {
            Ok(arguments.list(0)?.iter().take(arguments.count(1)?).cloned().collect())
        }),
        typing: Typing::Prefix,
        bounding: Bounding::Prefix,
        features: &[],
    },
    Definition {
        signature: "drop(list: [T], n: Count) -> [T]",
        doc: "All but the first `n` elements.",
        example: "drop([1, 2, 3], 2) == [3]",
        evaluation: Evaluation::Direct(|arguments| {
            Ok(arguments.list(0)?.iter().skip(arguments.count(1)?).cloned().collect())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "first(list: [T]) -> T",
        doc: "The first element. An empty list is an error.",
        example: "first([1, 2]) == 1",
        evaluation: Evaluation::Direct(|arguments| {
            arguments.list(0)?.first().cloned().ok_or_else(|| arguments.empty())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "last(list: [T]) -> T",
        doc: "The last element. An empty list is an error.",
        example: "last([1, 2]) == 2",
        evaluation: Evaluation::Direct(|arguments| {
            arguments.list(0)?.last().cloned().ok_or_else(|| arguments.empty())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "reverse(list: [T]) -> [T]",
        doc: "The elements, last first.",
        example: "reverse([1, 2]) == [2, 1]",
        evaluation: Evaluation::Direct(|arguments| {
            Ok(arguments.list(0)?.iter().rev().cloned().collect())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::Reordered,
        features: &[],
    },
    Definition {
        signature: "sort(list: [T], by?: Key) -> [T]",
        doc: "Ascending and stable. A key is a number, a text, or a list of them.",
        example: "sort([1, 3, 2], by: x => -x) == [3, 2, 1]",
        evaluation: Evaluation::Direct(sort),
        typing: Typing::Ordered,
        bounding: Bounding::Reordered,
        features: &[],
    },
    Definition {
        signature: "min(list: [T], by?: Key) -> T",
        doc: "The first smallest element. `min(a, b)` is `min([a, b])`.",
        example: "min(4, 2) == 2",
        evaluation: Evaluation::Direct(|arguments| extreme(arguments, Ordering::Less)),
        typing: Typing::Ordered,
        bounding: Bounding::Minimum,
        features: &[Feature::GathersArguments],
    },
    Definition {
        signature: "max(list: [T], by?: Key) -> T",
        doc: "The first largest element. `max(a, b)` is `max([a, b])`.",
        example: r#"max(["be", "sea"], by: word => len(word)) == "sea""#,
        evaluation: Evaluation::Direct(|arguments| extreme(arguments, Ordering::Greater)),
        typing: Typing::Ordered,
        bounding: Bounding::FromSignature,
        features: &[Feature::GathersArguments],
    },
    Definition {
        signature: "distinct(list: [T]) -> [T]",
        doc: "The first of each value.",
        example: "distinct([2, 1, 2]) == [2, 1]",
        evaluation: Evaluation::Direct(distinct),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[Feature::Aggregates(Aggregate::Distinct)],
    },
    Definition {
        signature: "flatten(lists: [[T]]) -> [T]",
        doc: "The lists, joined.",
        example: "flatten([[1], [2, 3]]) == [1, 2, 3]",
        evaluation: Evaluation::Direct(flatten),
        typing: Typing::Flatten,
        bounding: Bounding::Flatten,
        features: &[],
    },
    Definition {
        signature: "cycle(list: [T], n: Count) -> [T]",
        doc: "`n` elements, starting over at the end of the list.",
        example: "cycle([1, 2], 3) == [1, 2, 1]",
        evaluation: Evaluation::Direct(cycle),
        typing: Typing::FromSignature,
        bounding: Bounding::Cycle,
        features: &[],
    },
    Definition {
        signature: "position(list: [T], item: T) -> Number",
        doc: "Where `item` first stands, from 0, or -1.",
        example: "position([5, 6], 6) == 1",
        evaluation: Evaluation::Direct(|arguments| {
            Ok(arguments
                .list(0)?
                .iter()
                .position(|item| item == arguments.at(1))
                .map_or(Value::Number(-1.0), Value::from))
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "any(list: [Bool]) -> Bool",
        doc: "Whether some element is true.",
        example: "any([false, true])",
        evaluation: Evaluation::Direct(|arguments| Ok(arguments.numbers(0)?.contains(&1.0).into())),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "all(list: [Bool]) -> Bool",
        doc: "Whether no element is false.",
        example: "not all([false, true])",
        evaluation: Evaluation::Direct(|arguments| {
            Ok((!arguments.numbers(0)?.contains(&0.0)).into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
];

fn len(arguments: &Arguments) -> CallResult {
    match arguments.at(0) {
        Value::Text(text) => Ok(text.chars().count().into()),
        _ => Ok(arguments.list(0)?.len().into()),
    }
}

fn range(arguments: &Arguments) -> CallResult {
    let first = arguments.number(0)?;
    let (start, end) = arguments.at(1).as_number().map_or((0.0, first), |end| (first, end));
    if start.fract() != 0.0 || end.fract() != 0.0 {
        return Err("`range` needs whole numbers; round with `floor` or `ceil`".into());
    }
    let length = (end - start) as usize;
    within_list_limit(length)?;
    Ok((0..length).map(|step| start + step as f64).collect())
}

/// The sort keys, once it is known that any two of them compare.
fn keys<'a>(arguments: &Arguments<'a>) -> Result<&'a [Value], String> {
    let keys = arguments.list(if arguments.at(1).is_none() { 0 } else { 1 })?;
    let is_flat = |key: &Value| key.as_slice().iter().all(|part| part.as_list().is_none());
    let Some(longest) = keys.iter().max_by_key(|key| key.as_slice().len()) else { return Ok(keys) };
    let alike = |key: &Value| {
        key.as_slice().iter().zip(longest.as_slice()).all(|(a, b)| a.compare(b).is_some())
    };
    match keys.iter().find(|key| !(is_flat(key) && alike(key) && key.compare(longest).is_some())) {
        Some(odd) => Err(format!(
            "`{}` cannot order {} with the rest",
            arguments.builtin.name,
            odd.describe()
        )),
        None => Ok(keys),
    }
}

fn sort(arguments: &Arguments) -> CallResult {
    let mut keyed: Vec<_> = keys(arguments)?.iter().zip(arguments.list(0)?.iter()).collect();
    keyed.sort_by(|(a, _), (b, _)| a.compare(b).unwrap_or(Ordering::Equal));
    Ok(keyed.into_iter().map(|(_, item)| item.clone()).collect())
}

fn extreme(arguments: &Arguments, side: Ordering) -> CallResult {
    let keyed = keys(arguments)?.iter().zip(arguments.list(0)?.iter());
    let best =
        keyed.reduce(|best, next| if next.0.compare(best.0) == Some(side) { next } else { best });
    best.map(|(_, item)| item.clone()).ok_or_else(|| arguments.empty())
}

fn distinct(arguments: &Arguments) -> CallResult {
    /// Up to here, searching the list is quicker than hashing.
    const SHORT: usize = 64;
    let items = arguments.list(0)?;
    let plain = |item: &Value| matches!(item, Value::Text(_) | Value::Number(_));
    let mut kept: Vec<Value> = Vec::new();
    if items.len() > SHORT && items.iter().all(plain) {
        let mut met = HashSet::new();
        kept.extend(items.iter().filter(|item| met.insert(item.to_string())).cloned());
    } else {
        for item in items.iter() {
            if !kept.contains(item) {
                kept.push(item.clone());
            }
        }
    }
    Ok(kept.into())
}

fn flatten(arguments: &Arguments) -> CallResult {
    let lists = arguments.list(0)?;
    within_list_limit(lists.iter().map(|list| list.as_slice().len()).sum())?;
    Ok(lists.iter().flat_map(Value::as_slice).cloned().collect())
}

fn cycle(arguments: &Arguments) -> CallResult {
    let (items, length) = (arguments.list(0)?, arguments.count(1)?);
    within_list_limit(length)?;
    if items.is_empty() && length > 0 {
        return Err(arguments.empty());
    }
    Ok(items.iter().cycle().take(length).cloned().collect())
}
