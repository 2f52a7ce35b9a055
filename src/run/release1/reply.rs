//! Reads a model's reply: JSON first, then prose.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::json::{self, Object};
use super::wording::is_one_of;
use super::{confidence, prose};
use crate::answer::Reading;

const ANSWER_KEYS: [&str; 3] = ["answer", "final_answer", "final answer"];
const RATIONALE_KEYS: [&str; 4] = ["rationale", "reasoning", "explanation", "reason"];
const REASONING_TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];

/// Reads a reply. `cut_off` says that the model was stopped at its token limit.
pub fn read(text: &str, choices: &[String], cut_off: bool) -> Reading {
    let text = without_reasoning(text);
    let objects: Vec<Object> = json::objects(&text).collect();
    let answered = objects.iter().rev().find_map(|o| Some((o, holder(&o.fields, &ANSWER_KEYS)?)));
    let mut stated = None;
    let (found, confidence, rationale) = match answered {
        Some((object, fields)) => {
            let given = field(fields, &ANSWER_KEYS).filter(|value| !value.is_null()).map(as_text);
            let found = given.as_ref().and_then(|given| prose::in_field(given, choices));
            stated = given.map(|given| given.trim().to_owned()).filter(|given| !given.is_empty());
            let confidence = field(fields, &["confidence"]).and_then(confidence::of_field);
            let around = || prose_around(&text, std::slice::from_ref(object));
            (found, confidence, rationale(object, fields).unwrap_or_else(around))
        }
        None => {
            // A rationale is never searched for the answer that its object lacks.
            let explains = |object: &Object| rationale(object, &object.fields).is_some();
            let explained: Vec<Object> = objects.into_iter().filter(explains).collect();
            let prose = prose_around(&text, &explained);
            let rationale = explained.last().and_then(|object| rationale(object, &object.fields));
            let found = prose::in_reply(&prose, choices, cut_off);
            (found, confidence::in_prose(&text), rationale.unwrap_or_else(|| text.trim().into()))
        }
    };
    let (answer, written) = found.map(|found| (found.answer, found.written)).unzip();
    Reading { answer, written: written.or(stated), confidence, rationale, ..Reading::default() }
}

/// The last JSON object that has any of these fields. A field that differs from one of `names`
/// only in case takes that name.
pub fn read_fields(text: &str, names: &[&str]) -> Option<Map<String, Value>> {
    let text = without_reasoning(text);
    let last = json::objects(&text).filter_map(|o| holder(&o.fields, names).cloned()).last()?;
    let rename = |key: String| match names.iter().find(|name| name.eq_ignore_ascii_case(&key)) {
        Some(name) if !names.contains(&key.as_str()) => (*name).to_owned(),
        _ => key,
    };
    Some(last.into_iter().map(|(key, value)| (rename(key), value)).collect())
}

/// The reply without `<think>` blocks. A lone closing tag drops all before it, and an unclosed
/// block drops all after it.
pub fn without_reasoning(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for (open, close) in REASONING_TAGS {
        if !text.contains(open) && !text.contains(close) {
            continue;
        }
        let mut kept = String::new();
        for piece in text.split_inclusive(close) {
            match piece.split_once(open) {
                Some((before, _)) => kept.push_str(before),
                None if piece.ends_with(close) => kept.clear(),
                None => kept.push_str(piece),
            }
        }
        text = Cow::Owned(kept.trim().to_owned());
    }
    text
}

fn field<'a>(fields: &'a Map<String, Value>, names: &[&str]) -> Option<&'a Value> {
    let named = |name: &&str| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    names.iter().find_map(named).map(|(_, value)| value)
}

/// The object itself, or else the last one nested in it, that has one of these fields.
fn holder<'a>(fields: &'a Map<String, Value>, names: &[&str]) -> Option<&'a Map<String, Value>> {
    if field(fields, names).is_some() {
        return Some(fields);
    }
    fields.values().rev().find_map(|value| holder(value.as_object()?, names))
}

fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

fn rationale(object: &Object, fields: &Map<String, Value>) -> Option<String> {
    match field(fields, &RATIONALE_KEYS) {
        Some(Value::Null) => Some(String::new()),
        Some(Value::Array(steps)) => Some(steps.iter().map(as_text).collect::<Vec<_>>().join("\n")),
        Some(value) => Some(as_text(value).into_owned()),
        None => {
            let (key, text) = object.unfinished.as_ref()?;
            is_one_of(key, &RATIONALE_KEYS).then(|| text.clone())
        }
    }
}

/// The text outside these objects and outside code fences' markers.
fn prose_around(text: &str, objects: &[Object]) -> String {
    let (mut prose, mut start) = (String::new(), 0);
    for object in objects {
        let before = text[start..object.span.start].trim_end();
        prose.push_str(before.trim_end_matches("```json").trim_end_matches("```"));
        start = text.len() - text[object.span.end..].trim_start_matches(['`', '\n', '\r']).len();
    }
    prose.push_str(&text[start..]);
    prose.trim().to_owned()
}
