//! Functions on text.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};

use super::Run::Pure;
use super::{Arguments, Entry, Outcome, calculate, within_text_limit};
use crate::language::value::Value;

const MAX_PATTERN_BYTES: usize = 4 << 20;
const PATTERNS_KEPT: usize = 64;

pub const TABLE: &[Entry] = &[
    (
        "text(value: Any) -> Text",
        "A number, `Bool`, answer or list of them as text. `none` is \"no answer\".",
        r#"text(2) + text(true) == "2true""#,
        Pure(|a| Ok(a.at(0).to_string().into())),
    ),
    (
        "number(value: Answer) -> Number?",
        "The number that a text or an answer stands for, or `none`.",
        r#"number("1,250") == 1250"#,
        Pure(|a| {
            let read = || a.reader.cloned().unwrap_or_default().number(a.at(0).as_text()?);
            Ok(a.at(0).as_number().or_else(read).into())
        }),
    ),
    (
        "calculate(text: Text) -> Number?",
        "The value of plain arithmetic with `+ - * / ( )` and `**` (up to ±8), or `none`.",
        r#"calculate("2 + 3 * 4") == 14"#,
        Pure(|a| Ok(calculate::calculate(a.text(0)?).into())),
    ),
    (
        "lower(text: Text) -> Text",
        "In lower case.",
        r#"lower("Ab") == "ab""#,
        Pure(|a| Ok(a.text(0)?.to_lowercase().into())),
    ),
    (
        "upper(text: Text) -> Text",
        "In upper case.",
        r#"upper("Ab") == "AB""#,
        Pure(|a| Ok(a.text(0)?.to_uppercase().into())),
    ),
    (
        "trim(text: Text) -> Text",
        "Without white space at either end.",
        r#"trim(" a ") == "a""#,
        Pure(|a| Ok(a.text(0)?.trim().into())),
    ),
    (
        "words(text: Text) -> [Text]",
        "The text, split at white space.",
        r#"words("so, yes") == ["so,", "yes"]"#,
        Pure(|a| Ok(a.text(0)?.split_whitespace().collect())),
    ),
    (
        "join(texts: [Text], separator?: Text) -> Text",
        "The texts, with the separator between them.",
        r#"join(["a", "b"], ", ") == "a, b""#,
        Pure(join),
    ),
    (
        "starts_with(text: Text, start: Text) -> Bool",
        "Whether the text begins with `start`.",
        r#"starts_with("lab:x", "lab:")"#,
        Pure(|a| Ok(a.text(0)?.starts_with(a.text(1)?).into())),
    ),
    (
        "ends_with(text: Text, end: Text) -> Bool",
        "Whether the text finishes with `end`.",
        r#"ends_with("85%", "%")"#,
        Pure(|a| Ok(a.text(0)?.ends_with(a.text(1)?).into())),
    ),
    (
        "matches(text: Text, pattern: Pattern) -> Bool",
        "Whether a regular expression matches anywhere in the text.",
        r#"matches("route 66", "[0-9]")"#,
        Pure(|a| Ok(pattern(a.text(1)?)?.is_match(a.text(0)?).into())),
    ),
    (
        "find_all(text: Text, pattern: Pattern) -> [Text]",
        "Each match of a regular expression; if the pattern has a group, what the first group caught.",
        r#"find_all("a=1 b=2", "=([0-9])") == ["1", "2"]"#,
        Pure(find_all),
    ),
    (
        "replace(text: Text, pattern: Pattern, with: Text) -> Text",
        "The text, with each match of a regular expression replaced by `with`, taken literally.",
        r#"replace("a-b", "[-]", " ") == "a b""#,
        Pure(replace),
    ),
];

/// A compiled regular expression, or what is wrong with it.
pub fn pattern(text: &str) -> Result<Rc<Regex>, String> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default());
    COMPILED.with_borrow_mut(|compiled| {
        if let Some(regex) = compiled.get(text) {
            return Ok(regex.clone());
        }
        let regex = Rc::new(
            RegexBuilder::new(text).size_limit(MAX_PATTERN_BYTES).build().map_err(|error| {
                let error = error.to_string();
                format!(
                    "this is not a regular expression: {}",
                    error.rsplit("error: ").next().unwrap_or_default()
                )
            })?,
        );
        if compiled.len() == PATTERNS_KEPT {
            compiled.clear();
        }
        compiled.insert(text.into(), regex.clone());
        Ok(regex)
    })
}

fn join(arguments: &Arguments) -> Outcome {
    let (items, separator) = (arguments.list(0)?, arguments.at(1).as_text().unwrap_or_default());
    within_text_limit(
        items.iter().map(|item| item.as_text().map_or(0, str::len) + separator.len()).sum(),
    )?;
    Ok(arguments.at(0).texts().join(separator).into())
}

fn find_all(arguments: &Arguments) -> Outcome {
    let (text, regex) = (arguments.text(0)?, pattern(arguments.text(1)?)?);
    Ok(match regex.captures_len() {
        1 => regex.find_iter(text).map(|found| found.as_str()).collect::<Value>(),
        _ => regex
            .captures_iter(text)
            .map(|groups| groups.get(1).map_or("", |group| group.as_str()))
            .collect(),
    })
}

fn replace(arguments: &Arguments) -> Outcome {
    let (text, regex, with) =
        (arguments.text(0)?, pattern(arguments.text(1)?)?, arguments.text(2)?);
    within_text_limit(text.len() + regex.find_iter(text).count().saturating_mul(with.len()))?;
    Ok((*regex.replace_all(text, regex::NoExpand(with))).into())
}
