//! Reads a model's reply: JSON first, then prose.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::json::JsonObject;
use super::prose::FoundAnswer;
use super::sentence::{cites_speaker, last_sentence};
use super::thinking::{spoken, without_reasoning};
use super::wording::{WordList, is_one_of, suffix};
use super::{AnswerKind, OpenAnswers, Reading, canonical, confidence, json, open, prose};

const ANSWER_KEYS: [&str; 14] = [
    "answer",
    "final_answer",
    "final answer",
    "finalanswer",
    "correct_answer",
    "respuesta",
    "réponse",
    "antwort",
    "ответ",
    "答案",
    "答え",
    "jibu",
    "정답",
    "choice",
];
/// Where an answer that is given as an object has its value.
const VALUE_KEYS: [&str; 6] = ["label", "letter", "option", "choice", "value", "text"];
const RATIONALE_KEYS: [&str; 4] = ["rationale", "reasoning", "explanation", "reason"];

/// Just before an object, these announce a form and not an answer.
static FORMS: WordList = WordList::new("template|example|schema");
static SUPPOSING: WordList =
    WordList::new("would have|would be|would look|if|had|otherwise|e.g.|for instance|such as");
const MAX_LEAD_BYTES: usize = 30;

/// Reads a reply. `cut_off` says that the model was stopped at its token limit.
pub fn read(text: &str, kind: &AnswerKind, cut_off: bool) -> Reading {
    let whole = without_reasoning(text);
    if *kind == AnswerKind::Open(OpenAnswers::Long) {
        let answer = (!whole.trim().is_empty()).then(|| whole.to_string());
        return Reading {
            written: answer.clone(),
            answer,
            rationale: whole.into(),
            ..Reading::default()
        };
    }
    let text = with_straight_quotes(spoken(&whole));
    let objects: Vec<JsonObject> = json::objects(&text).collect();
    match answering_object(&text, &objects) {
        Some((object, fields)) => {
            let given = field(fields, &ANSWER_KEYS).and_then(|value| answer_text(value, kind));
            let found = given.as_ref().and_then(|given| {
                prose::in_field(given, kind).or_else(|| string_of_marks(given, &text, kind))
            });
            let after = &text[object.span.end..];
            let found = found.and_then(|found| prose::reconsidered(found, after, kind, cut_off));
            let answer = found.as_ref().map(|found| found.canonical.answer.clone());
            let correction = answer_after_object(after, kind, cut_off)
                .filter(|later| Some(&later.canonical.answer) != answer.as_ref());
            let around = || prose_around(&text, std::slice::from_ref(object));
            let rationale = rationale(object, fields).unwrap_or_else(around);
            let mut reading = Reading::of(correction.or(found), rationale);
            let stated = given.map(|given| given.trim().to_owned());
            reading.written = reading.written.or(stated.filter(|given| !given.is_empty()));
            reading.confidence = field(fields, &["confidence"]).and_then(confidence::of_field);
            reading
        }
        None => {
            // A rationale is never searched for the answer that its object lacks.
            let explains = |object: &JsonObject| rationale(object, &object.fields).is_some();
            let explained: Vec<JsonObject> = objects.into_iter().filter(explains).collect();
            let rationale = explained.last().and_then(|object| rationale(object, &object.fields));
            // A model that never closes its string may still end in a line `Answer:`.
            let is_unclosed =
                explained.last().is_some_and(|object| !text[object.span.clone()].ends_with('}'));
            let closing = (is_unclosed && !cut_off).then(|| prose::labelled(&text)).flatten();
            // Quotes that went astray can leave the answer's field inside the rationale.
            let closing = closing.or_else(|| stray_field(&text).filter(|_| !explained.is_empty()));
            let prose = closing.map_or_else(|| prose_around(&text, &explained), str::to_owned);
            let found = prose::in_reply(&prose, kind, cut_off);
            let mut reading = Reading::of(found, rationale.unwrap_or_else(|| whole.trim().into()));
            let stated =
                || prose::labelled_text(&prose).filter(|text| !text.is_empty() && !cut_off);
            reading.written = reading.written.or_else(|| stated().map(String::from));
            let closing = prose::closing_lines(&reading.rationale);
            let closing_at = closing.map(|lines| reading.rationale.len() - lines.len());
            Reading { confidence: confidence::in_prose(&text), closing_at, ..reading }
        }
    }
}

impl Reading {
    fn of(found: Option<FoundAnswer>, rationale: String) -> Self {
        let Some(FoundAnswer { canonical, written }) = found else {
            return Self { rationale, ..Self::default() };
        };
        Self {
            answer: Some(canonical.answer),
            in_full: canonical.in_full,
            written: Some(written),
            rationale,
            ..Self::default()
        }
    }
}

fn with_straight_quotes(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains("”:") { text.replace(['“', '”'], "\"").into() } else { text }
}

/// The last object with an answer that is no blank form, before the reply starts a new question.
fn answering_object<'a>(
    text: &str,
    objects: &'a [JsonObject],
) -> Option<(&'a JsonObject, &'a Map<String, Value>)> {
    let mut chosen: Option<(&JsonObject, _)> = None;
    let mut previous_end = 0;
    for object in objects {
        let Some(fields) = object_with_field(&object.fields, &ANSWER_KEYS) else { continue };
        let between =
            &text[std::mem::replace(&mut previous_end, object.span.end)..object.span.start];
        if cites_speaker(last_sentence(between.trim_end())) {
            continue;
        }
        if chosen.is_some_and(|(_, earlier)| !is_blank(earlier)) {
            if prose::asks_anew(between) {
                break;
            }
            if is_blank(fields) || introduces_example(between) {
                continue;
            }
        }
        chosen = Some((object, fields));
    }
    chosen
}

fn stray_field(text: &str) -> Option<&str> {
    let keys = ["answer\":", "answer\\\":", "answer**: \""];
    let start = keys.iter().find_map(|key| text.rfind(key))?;
    Some(&text[start..])
}

/// A field that holds only spaces or marks is a blank, unless the reply speaks of that very string.
fn string_of_marks(given: &str, reply: &str, kind: &AnswerKind) -> Option<FoundAnswer> {
    let is_meant =
        reply.contains(&format!("'{given}'")) || given.is_empty() && reply.contains("empty string");
    let is_string = is_meant && *kind == AnswerKind::default() && !canonical::says_something(given);
    is_string.then(|| prose::in_field(&Value::from(given).to_string(), kind))?
}

/// Whether the text before an object makes it an illustration, and not what the reply gives.
fn introduces_example(before: &str) -> bool {
    FORMS.occur_in(suffix(before, MAX_LEAD_BYTES))
        || SUPPOSING.occur_in(last_sentence(before.trim_end()))
}

fn is_blank(fields: &Map<String, Value>) -> bool {
    let given = field(fields, &ANSWER_KEYS).and_then(Value::as_str);
    given.is_some_and(|given| !canonical::says_something(given) || open::is_placeholder(given))
}

/// The answer in a line `Answer:` that follows an object.
fn answer_after_object(after: &str, kind: &AnswerKind, cut_off: bool) -> Option<FoundAnswer> {
    let is_prose = after.contains(':') && !after.contains("\":") && !prose::asks_anew(after);
    prose::in_reply(is_prose.then(|| prose::labelled(after))??, kind, cut_off)
}

/// The text of an answer field. `{"value": 6, "unit": "weeks"}` gives `6 weeks`.
fn answer_text<'a>(value: &'a Value, kind: &AnswerKind) -> Option<Cow<'a, str>> {
    let Value::Object(fields) = value else {
        return (!value.is_null()).then(|| as_text(value));
    };
    let is_part = |key: &String| is_one_of(key, &VALUE_KEYS) || is_one_of(key, &["unit", "units"]);
    let is_wrapper = matches!(kind, AnswerKind::Choice(_)) || fields.keys().all(is_part);
    Some(
        match (field(fields, &VALUE_KEYS).filter(|_| is_wrapper), field(fields, &["unit", "units"]))
        {
            (Some(inner), Some(Value::String(unit))) => format!("{} {unit}", as_text(inner)).into(),
            (Some(inner), _) => as_text(inner),
            (None, _) => as_text(value),
        },
    )
}

/// The last JSON object that has any of these fields. A field that differs from one of `names`
/// only in case takes that name.
pub fn read_fields(text: &str, names: &[&str]) -> Option<Map<String, Value>> {
    let text = with_straight_quotes(without_reasoning(text));
    let mut last = None;
    let mut previous_end = 0;
    for object in json::objects(&text) {
        let before =
            &text[std::mem::replace(&mut previous_end, object.span.end)..object.span.start];
        if last.is_none() || !introduces_example(before) {
            last = object_with_field(&object.fields, names).cloned().or(last);
        }
    }
    let last = last?;
    let rename = |key: String| match names.iter().find(|name| name.eq_ignore_ascii_case(&key)) {
        Some(name) if !names.contains(&key.as_str()) => (*name).to_owned(),
        _ => key,
    };
    Some(last.into_iter().map(|(key, value)| (rename(key), value)).collect())
}

fn field<'a>(fields: &'a Map<String, Value>, names: &[&str]) -> Option<&'a Value> {
    let named = |name: &&str| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    names.iter().find_map(named).map(|(_, value)| value)
}

/// The object itself, or else the last one nested in it, that has one of these fields.
fn object_with_field<'a>(
    fields: &'a Map<String, Value>,
    names: &[&str],
) -> Option<&'a Map<String, Value>> {
    if field(fields, names).is_some() {
        return Some(fields);
    }
    fields.values().rev().find_map(|value| object_with_field(value.as_object()?, names))
}

fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

fn rationale(object: &JsonObject, fields: &Map<String, Value>) -> Option<String> {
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
fn prose_around(text: &str, objects: &[JsonObject]) -> String {
    let mut prose = String::new();
    let mut start = 0;
    for object in objects {
        let before = text[start..object.span.start].trim_end();
        prose.push_str(before.trim_end_matches("```json").trim_end_matches("```"));
        start = text.len() - text[object.span.end..].trim_start_matches(['`', '\n', '\r']).len();
    }
    prose.push_str(&text[start..]);
    prose.trim().to_owned()
}
