//! Functions on lists.

use std::cmp::Ordering;

use super::{
    Aggregate, Bounding, CallArguments, CallResult, Definition, Feature, Implementation, Typing,
    within_list_limit,
};
use crate::language::value::{DistinctValues, Value};

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "len(of: Any) -> Number",
        doc: "The number of elements in a list, or of characters in a text.",
        example: "len([7, 8]) == 2",
        implementation: Implementation::Direct(len),
        typing: Typing::Length,
        bounding: Bounding::Length,
        features: &[Feature::Aggregates(Aggregate::Length), Feature::SkipsElements],
    },
    Definition {
        signature: "range(start: Number, end?: Number) -> [Number]",
        doc: "The whole numbers from 0, or from `start`, up to but not including the end.",
        example: "range(3) + range(5, 7) == [0, 1, 2, 5, 6]",
        implementation: Implementation::Direct(range),
        typing: Typing::FromSignature,
        bounding: Bounding::Range,
        features: &[],
    },
    Definition {
        signature: "take(list: [T], n: Count) -> [T]",
        doc: "The first `n` elements, or all if there are fewer. Use it to limit the length of a \
             list that comes from a reply.",
        example: "take([1, 2, 3], 2) == [1, 2]",
        implementation: Implementation::Direct(|arguments| {
            Ok(arguments.list(0)?.iter().take(arguments.count(1)?).cloned().collect())
        }),
        typing: Typing::Prefix,
        bounding: Bounding::Prefix,
        features: &[Feature::SkipsElements],
    },
    Definition {
        signature: "drop(list: [T], n: Count) -> [T]",
        doc: "All but the first `n` elements.",
        example: "drop([1, 2, 3], 2) == [3]",
        implementation: Implementation::Direct(|arguments| {
            Ok(arguments.list(0)?.iter().skip(arguments.count(1)?).cloned().collect())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[Feature::SkipsElements],
    },
    Definition {
        signature: "first(list: [T]) -> T",
        doc: "The first element. An empty list is an error.",
        example: "first([1, 2]) == 1",
        implementation: Implementation::Direct(|arguments| {
            arguments.list(0)?.first().cloned().ok_or_else(|| arguments.empty_list_error())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[Feature::SkipsElements],
    },
    Definition {
        signature: "last(list: [T]) -> T",
        doc: "The last element. An empty list is an error.",
        example: "last([1, 2]) == 2",
        implementation: Implementation::Direct(|arguments| {
            arguments.list(0)?.last().cloned().ok_or_else(|| arguments.empty_list_error())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[Feature::SkipsElements],
    },
    Definition {
        signature: "reverse(list: [T]) -> [T]",
        doc: "The elements, last first.",
        example: "reverse([1, 2]) == [2, 1]",
        implementation: Implementation::Direct(|arguments| {
            Ok(arguments.list(0)?.iter().rev().cloned().collect())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::Reordered,
        features: &[],
    },
    Definition {
        signature: "sort(list: [T], by?: Key) -> [T]",
        doc: "The list in ascending order. Equal elements keep their order. A key is a number, a \
             text, or a list of them.",
        example: "sort([1, 3, 2], by: x => -x) == [3, 2, 1]",
        implementation: Implementation::Direct(sort),
        typing: Typing::Ordered,
        bounding: Bounding::Reordered,
        features: &[],
    },
    Definition {
        signature: "min(list: [T], by?: Key) -> T",
        doc: "The first smallest element. `min(a, b)` is `min([a, b])`.",
        example: "min(4, 2) == 2",
        implementation: Implementation::Direct(|arguments| extreme(arguments, Ordering::Less)),
        typing: Typing::Ordered,
        bounding: Bounding::Minimum,
        features: &[Feature::GathersArguments],
    },
    Definition {
        signature: "max(list: [T], by?: Key) -> T",
        doc: "The first largest element. `max(a, b)` is `max([a, b])`.",
        example: r#"max(["be", "sea"], by: word => len(word)) == "sea""#,
        implementation: Implementation::Direct(|arguments| extreme(arguments, Ordering::Greater)),
        typing: Typing::Ordered,
        bounding: Bounding::FromSignature,
        features: &[Feature::GathersArguments],
    },
    Definition {
        signature: "distinct(list: [T]) -> [T]",
        doc: "The list without repeats. The first occurrence of each value is kept.",
        example: "distinct([2, 1, 2]) == [2, 1]",
        implementation: Implementation::Direct(distinct),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[Feature::Aggregates(Aggregate::Distinct)],
    },
    Definition {
        signature: "flatten(lists: [[T]]) -> [T]",
        doc: "The lists, joined.",
        example: "flatten([[1], [2, 3]]) == [1, 2, 3]",
        implementation: Implementation::Direct(flatten),
        typing: Typing::Flatten,
        bounding: Bounding::Flatten,
        features: &[],
    },
    Definition {
        signature: "cycle(list: [T], n: Count) -> [T]",
        doc: "`n` elements, starting over at the end of the list.",
        example: "cycle([1, 2], 3) == [1, 2, 1]",
        implementation: Implementation::Direct(cycle),
        typing: Typing::FromSignature,
        bounding: Bounding::Cycle,
        features: &[Feature::SkipsElements],
    },
    Definition {
        signature: "position(list: [T], item: T) -> Number",
        doc: "The position of the first `item` in the list, counted from 0. It is -1 if the list \
             has none.",
        example: "position([5, 6], 6) == 1",
        implementation: Implementation::Direct(position),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "any(list: [Bool]) -> Bool",
        doc: "Whether some element is true.",
        example: "any([false, true])",
        implementation: Implementation::Direct(|arguments| {
            Ok(arguments.numbers(0)?.contains(&1.0).into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "all(list: [Bool]) -> Bool",
        doc: "Whether every element is true. It is true for an empty list.",
        example: "not all([false, true])",
        implementation: Implementation::Direct(|arguments| {
            Ok((!arguments.numbers(0)?.contains(&0.0)).into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
];

fn len(arguments: &CallArguments) -> CallResult {
    match arguments.at(0) {
        Value::Text(text) => Ok(text.chars().count().into()),
        _ => Ok(arguments.list(0)?.len().into()),
    }
}

fn position(arguments: &CallArguments) -> CallResult {
    let found = arguments.list(0)?.iter().position(|item| item == arguments.at(1));
    Ok(found.map_or(Value::Number(-1.0), Value::from))
}

fn range(arguments: &CallArguments) -> CallResult {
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
fn keys<'a>(arguments: &CallArguments<'a>) -> Result<&'a [Value], String> {
    // The keys are the second argument, or else the elements themselves.
    let keys = arguments.list(if arguments.at(1).is_none() { 0 } else { 1 })?;
    let Some(longest) = keys.iter().max_by_key(|key| key.as_slice().len()) else { return Ok(keys) };
    for key in keys.iter() {
        let parts = key.as_slice();
        let is_flat = parts.iter().all(|part| part.as_list().is_none());
        let parts_compare =
            parts.iter().zip(longest.as_slice()).all(|(part, other)| part.compare(other).is_some());
        if !is_flat || !parts_compare || key.compare(longest).is_none() {
            let name = arguments.builtin.name;
            return Err(format!("`{name}` cannot order {} with the rest", key.describe()));
        }
    }
    Ok(keys)
}

fn sort(arguments: &CallArguments) -> CallResult {
    let mut keyed: Vec<_> = keys(arguments)?.iter().zip(arguments.list(0)?.iter()).collect();
    keyed.sort_by(|(left, _), (right, _)| left.compare(right).unwrap_or(Ordering::Equal));
    Ok(keyed.into_iter().map(|(_, item)| item.clone()).collect())
}

/// The first element whose key lies furthest to that `side`.
fn extreme(arguments: &CallArguments, side: Ordering) -> CallResult {
    let mut keyed = keys(arguments)?.iter().zip(arguments.list(0)?.iter());
    let Some((mut best_key, mut best)) = keyed.next() else {
        return Err(arguments.empty_list_error());
    };
    for (key, item) in keyed {
        if key.compare(best_key) == Some(side) {
            best_key = key;
            best = item;
        }
    }
    Ok(best.clone())
}

fn distinct(arguments: &CallArguments) -> CallResult {
    let mut kept = DistinctValues::default();
    for item in arguments.list(0)?.iter() {
        kept.add(item);
    }
    Ok(kept.into_values().into())
}

fn flatten(arguments: &CallArguments) -> CallResult {
    let lists = arguments.list(0)?;
    within_list_limit(lists.iter().map(|list| list.as_slice().len()).sum())?;
    Ok(lists.iter().flat_map(Value::as_slice).cloned().collect())
}

fn cycle(arguments: &CallArguments) -> CallResult {
    let items = arguments.list(0)?;
    let length = arguments.count(1)?;
    within_list_limit(length)?;
    if items.is_empty() && length > 0 {
        return Err(arguments.empty_list_error());
    }
    Ok(items.iter().cycle().take(length).cloned().collect())
}
