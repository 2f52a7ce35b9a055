//! Functions on text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};

use super::{
    Bounding, CallArguments, CallResult, Definition, Implementation, Typing, calculate,
    within_list_limit, within_text_limit,
};
use crate::language::value::{MAX_LIST, Size, Value};

const MAX_PATTERN_BYTES: usize = 4 << 20;
const PATTERNS_KEPT: usize = 64;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        signature: "text(value: Any) -> Text",
        doc: "A number, `Bool`, answer or list of them as text. `none` is \"no answer\".",
        example: r#"text(2) + text(true) == "2true""#,
        implementation: Implementation::Direct(text),
        typing: Typing::PlainData,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "number(value: Answer) -> Number?",
        doc: "The number that a text or an answer expresses, or `none` if it is not a number.",
        example: r#"number("1,250") == 1250"#,
        implementation: Implementation::Direct(|arguments| {
            let read =
                || arguments.reader.cloned().unwrap_or_default().number(arguments.at(0).as_text()?);
            Ok(arguments.at(0).as_number().or_else(read).into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "calculate(text: Text) -> Number?",
        doc: "The value of plain arithmetic with `+ - * / ( )` and `**` (up to ±8), or `none`.",
        example: r#"calculate("2 + 3 * 4") == 14"#,
        implementation: Implementation::Direct(|arguments| {
            Ok(calculate::calculate(arguments.text(0)?).into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "lower(text: Text) -> Text",
        doc: "In lower case.",
        example: r#"lower("Ab") == "ab""#,
        implementation: Implementation::Direct(|arguments| {
            Ok(arguments.text(0)?.to_lowercase().into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "upper(text: Text) -> Text",
        doc: "In upper case.",
        example: r#"upper("Ab") == "AB""#,
        implementation: Implementation::Direct(|arguments| {
            Ok(arguments.text(0)?.to_uppercase().into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "trim(text: Text) -> Text",
        doc: "The text without white space at either end.",
        example: r#"trim(" a ") == "a""#,
        implementation: Implementation::Direct(|arguments| Ok(arguments.text(0)?.trim().into())),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "words(text: Text) -> [Text]",
        doc: "The text, split at white space.",
        example: r#"words("so, yes") == ["so,", "yes"]"#,
        implementation: Implementation::Direct(|arguments| {
            list_of_texts(arguments.text(0)?.split_whitespace())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "join(texts: [Text], separator?: Text) -> Text",
        doc: "The texts, with the separator between them.",
        example: r#"join(["a", "b"], ", ") == "a, b""#,
        implementation: Implementation::Direct(join),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "starts_with(text: Text, start: Text) -> Bool",
        doc: "Whether the text begins with `start`.",
        example: r#"starts_with("lab:x", "lab:")"#,
        implementation: Implementation::Direct(|arguments| {
            Ok(arguments.text(0)?.starts_with(arguments.text(1)?).into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "ends_with(text: Text, end: Text) -> Bool",
        doc: "Whether the text finishes with `end`.",
        example: r#"ends_with("85%", "%")"#,
        implementation: Implementation::Direct(|arguments| {
            Ok(arguments.text(0)?.ends_with(arguments.text(1)?).into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "matches(text: Text, pattern: Pattern) -> Bool",
        doc: "Whether a regular expression matches anywhere in the text.",
        example: r#"matches("route 66", "[0-9]")"#,
        implementation: Implementation::Direct(|arguments| {
            Ok(pattern(arguments.text(1)?)?.is_match(arguments.text(0)?).into())
        }),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "find_all(text: Text, pattern: Pattern) -> [Text]",
        doc: "Each match of a regular expression; if the pattern has a group, what the first group caught.",
        example: r#"find_all("a=1 b=2", "=([0-9])") == ["1", "2"]"#,
        implementation: Implementation::Direct(find_all),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
    Definition {
        signature: "replace(text: Text, pattern: Pattern, with: Text) -> Text",
        doc: "The text, with each match of a regular expression replaced by `with`, taken literally.",
        example: r#"replace("a-b", "[-]", " ") == "a b""#,
        implementation: Implementation::Direct(replace),
        typing: Typing::FromSignature,
        bounding: Bounding::FromSignature,
        features: &[],
    },
];

/// A compiled regular expression, or what is wrong with it.
pub fn pattern(text: &str) -> Result<Rc<Regex>, String> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(text) {
            return Ok(regex.clone());
        }
        let regex = match RegexBuilder::new(text).size_limit(MAX_PATTERN_BYTES).build() {
            Ok(regex) => Rc::new(regex),
            Err(error) => {
                // The library's message draws the pattern first, and ends with the cause.
                let message = error.to_string();
                let cause = message.rsplit("error: ").next().unwrap_or_default();
                return Err(format!("this is not a regular expression: {cause}"));
            }
        };
        if compiled.len() == PATTERNS_KEPT {
            compiled.clear();
        }
        compiled.insert(text.into(), regex.clone());
        Ok(regex)
    })
}

fn text(arguments: &CallArguments) -> CallResult {
    let value = arguments.at(0);
    within_text_limit(Size::of(value).least_written_bytes())?;
    let text = value.to_string();
    within_text_limit(text.len())?;
    Ok(text.into())
}

fn list_of_texts<'a>(texts: impl Iterator<Item = &'a str>) -> CallResult {
    let list: Value = texts.take(MAX_LIST + 1).collect();
    within_list_limit(list.as_slice().len())?;
    Ok(list)
}

fn join(arguments: &CallArguments) -> CallResult {
    let items = arguments.list(0)?;
    let separator = arguments.at(1).as_text().unwrap_or_default();
    within_text_limit(
        items.iter().map(|item| item.as_text().map_or(0, str::len) + separator.len()).sum(),
    )?;
    Ok(arguments.at(0).texts().join(separator).into())
}

fn find_all(arguments: &CallArguments) -> CallResult {
    let text = arguments.text(0)?;
    let regex = pattern(arguments.text(1)?)?;
    if regex.captures_len() == 1 {
        return list_of_texts(regex.find_iter(text).map(|found| found.as_str()));
    }
    let groups = regex.captures_iter(text).map(|groups| groups.get(1));
    list_of_texts(groups.map(|group| group.map_or("", |group| group.as_str())))
}

fn replace(arguments: &CallArguments) -> CallResult {
    let text = arguments.text(0)?;
    let regex = pattern(arguments.text(1)?)?;
    let with = arguments.text(2)?;
    within_text_limit(text.len() + regex.find_iter(text).count().saturating_mul(with.len()))?;
    Ok((*regex.replace_all(text, regex::NoExpand(with))).into())
}
