//! Reads the fields of a reply that holds scores or choices.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;
use serde_json::{Map, Value};

use super::thinking::without_reasoning;
use super::wording::undecorated;
use super::{CurrentRules, ReadingRules};

/// `4/5`, `4 out of 5` or `4 (of 5)`.
static OUT_OF: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(-?[0-9.]+)[ *]*\(?(?:/|out of|of) *([0-9.]+)\)?(?: [a-z]+)?$")
        .expect("a valid pattern")
});
/// Marks of a share, whose value depends on a scale.
const SHARE_MARKS: [&str; 7] = ["/", "%", "％", "percent", "per cent", " of ", "frac"];

/// Where the remarks start in `4. It is clear` or `4 - clear`.
static REMARKS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:[.;]| [-–—]) +\p{L}").expect("a valid pattern"));

/// A number on a scale that ends at `top`. `4/5` is 4 if the scale ends at 5. Any other share is
/// unreadable, since its value would be on another scale than the scores beside it.
pub fn score(text: &str, top: Option<f64>) -> Option<f64> {
    let text = undecorated(text);
    if let Some(parts) = OUT_OF.captures(text) {
        let scale = parts[2].parse::<f64>().ok()?;
        return parts[1].parse().ok().filter(|_| Some(scale) == top);
    }
    let lower_case = text.to_lowercase();
    if SHARE_MARKS.iter().any(|mark| lower_case.contains(mark)) {
        return None;
    }
    CurrentRules.number(text)
}

/// The one alternative that a text is, apart from case, quotes and a closing mark.
pub fn alternative<'a, T: AsRef<str>>(text: &str, alternatives: &'a [T]) -> Option<&'a T> {
    if let Some(exact) = alternatives.iter().find(|known| known.as_ref() == text.trim()) {
        return Some(exact);
    }
    let plain = |text: &str| undecorated(text).to_lowercase();
    let wanted = plain(text);
    let mut alike = alternatives.iter().filter(|known| plain(known.as_ref()) == wanted);
    alike.next().filter(|_| alike.next().is_none())
}

/// A field that a reply may give under its name.
pub struct LabelledField<'a> {
    pub name: &'a str,
    /// Whether its value is free text, which runs on to the next label.
    pub is_text: bool,
}

/// The fields that a reply gives as `Score: 4`, at the start of a line or of a sentence. A field
/// that is given twice, with different values, is left out.
pub fn labelled(reply: &str, fields: &[LabelledField]) -> Map<String, Value> {
    let reply = without_reasoning(reply);
    let Some(label) = label_pattern(fields) else { return Map::new() };
    let labels: Vec<_> = label.captures_iter(&reply).collect();

    let mut found = Map::new();
    for (field_index, field) in fields.iter().enumerate() {
        let mut values = Vec::new();
        for (position, label) in labels.iter().enumerate() {
            if label.get(field_index + 1).is_none() {
                continue;
            }
            let end = labels.get(position + 1).map_or(reply.len(), |next| next.get_match().start());
            let text = reply[label.get_match().end()..end].trim();
            values.push(if field.is_text { text } else { without_remarks(text) });
        }
        values.dedup();
        if let [value] = values[..] {
            found.insert(field.name.into(), value.into());
        }
    }
    found
}

/// Has a group for each field's name. It is compiled once for a prompt, not for each of its replies.
fn label_pattern(fields: &[LabelledField]) -> Option<Arc<Regex>> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Option<Arc<Regex>>>>> =
        LazyLock::new(Mutex::default);
    let names: Vec<_> = fields
        .iter()
        .map(|field| format!("({})", regex::escape(field.name).replace('_', "[_ ]")))
        .collect();
    let pattern = format!(
        r#"(?im)(?:^|[.!,;] )[-*#>" \t]*(?:final |overall )??(?:{})[*" ]*:[* ]*"#,
        names.join("|")
    );
    let compile = |pattern: &String| Regex::new(pattern).ok().map(Arc::new);
    COMPILED.lock().entry(pattern).or_insert_with_key(compile).clone()
}

fn without_remarks(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default();
    undecorated(REMARKS.find(line).map_or(line, |remarks| &line[..remarks.start()]))
}
