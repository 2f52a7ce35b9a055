//! A message as a reader gets it under an exposure's `fields`. The copy holds nothing of the other
//! fields, so no template or function can get at them.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{Content, Message, Name, Shape, Type, Value};
use crate::answer::without_confidence;

pub type FieldNames = Arc<[Name]>;

impl Message {
    /// The fields of its reply that are here to be read, with their types.
    pub fn reply_fields(&self) -> Vec<(Name, Type)> {
        match self.shape.as_deref() {
            Some(Shape::Text) | None => Type::parse_fields(Type::DEFAULT_REPLY),
            Some(shape) => shape.reply_fields(),
        }
    }

    /// A copy that holds only those of `names` that it has. `None` until its reply is there.
    pub fn with_only(&self, names: &[Name]) -> Option<Self> {
        let content = self.content.get()?;
        let answer_field = self.shape.as_ref().and_then(|shape| shape.answer_field());
        let is_named = |name: &str| names.iter().any(|named| **named == *name);
        let mut shown = self.reply_fields();
        shown
            .retain(|(name, _)| is_named(name) || Some(name) == answer_field && is_named("answer"));
        let shown_fields = shown.iter().map(|(name, _)| name.clone()).collect();
        let copy = Self {
            shape: Some(Arc::new(Shape::Fields(shown))),
            shown_fields: Some(shown_fields),
            ..self.unanswered()
        };
        copy.content.get_or_init(|| copy.shown_part_of(content));
        Some(copy)
    }

    /// Whether an exposure has taken out this field, which is one of every message or of its reply.
    pub fn hides(&self, field: &str) -> bool {
        let Some(shown) = &self.shown_fields else { return false };
        let is_shown = |name: &str| shown.iter().any(|shown| **shown == *name);
        match field {
            "answer" | "written" => {
                self.shape.as_ref().is_none_or(|shape| shape.answer_field().is_none())
            }
            "stated_confidence" => !is_shown("confidence"),
            _ => !is_shown(field),
        }
    }

    /// The part of `whole` that this copy is to hold.
    fn shown_part_of(&self, whole: &Content) -> Content {
        let mut part = Content {
            valid: whole.valid,
            finish: whole.finish,
            called: whole.called,
            ..Content::default()
        };
        if !self.hides("answer") {
            part.answer = whole.answer.clone();
            part.in_full = whole.in_full.clone();
            part.written = whole.written.clone();
        }
        if !self.hides("confidence") {
            part.stated_confidence = whole.stated_confidence;
        }
        for (name, value) in &whole.fields {
            let value = if self.hides(name) { emptied(value) } else { value.clone() };
            part.fields.push((name.clone(), value));
        }
        if !whole.fields.is_empty() {
            // The reasons that were read from a declared reply may quote any of its fields.
            part.rationale = self.shown_texts(&part).into();
        } else if !self.hides("rationale") {
            // A disclosure or a part has nothing but its text.
            let is_only_text = whole.rationale.is_empty() && !whole.called;
            let reasons = if is_only_text { &whole.text } else { &whole.rationale };
            part.rationale = self.without_hidden_lines(reasons).into();
        }
        let keeps_its_form = whole.fields.is_empty() && !self.hides("rationale") && is_prose(whole);
        part.text = if keeps_its_form {
            self.without_hidden_lines(&whole.text).into()
        } else {
            self.text_of(&part).into()
        };
        part.output_tokens = part.exposure_tokens() as u64;
        part
    }

    /// A reply in plain text is its own rationale, so its answer and its confidence stand there too.
    fn without_hidden_lines(&self, reasons: &str) -> String {
        static ANSWER_LINE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?im)(^|[.!?] )[-*# ]*(?:final )?answer[* ]*:.*$")
                .expect("a valid pattern")
        });
        let mut reasons = reasons.to_owned();
        if self.hides("answer") {
            reasons = ANSWER_LINE.replace_all(&reasons, "$1").trim().to_owned();
        }
        if self.hides("confidence") {
            reasons = without_confidence(&reasons);
        }
        reasons
    }

    /// Its `rationale` if it declares one, and otherwise all its shown fields of free text.
    fn shown_texts(&self, part: &Content) -> String {
        let declares_rationale = part.fields.iter().any(|(name, _)| &**name == "rationale");
        let mut texts = Vec::new();
        for (name, kind) in self.reply_fields() {
            let is_text = kind == Type::Text || kind == Type::Optional(Box::new(Type::Text));
            let gives_reasons = if declares_rationale { &*name == "rationale" } else { is_text };
            let value = part.fields.iter().find(|(own, _)| *own == name).map(|(_, value)| value);
            if let Some(text) = value.and_then(Value::as_text).filter(|_| gives_reasons) {
                texts.push(text);
            }
        }
        texts.join("\n")
    }

    /// A line for each shown field that has a value. One field alone needs no name.
    fn text_of(&self, part: &Content) -> String {
        let names = self.shown_fields.as_deref().unwrap_or_default();
        let mut lines = Vec::new();
        for name in names {
            let declared = part.fields.iter().find(|(own, _)| own == name);
            let value = match (declared, &**name) {
                (Some((_, value)), _) => value.clone(),
                (None, "answer") => part.graded().cloned().into(),
                (None, "confidence") => part.stated_confidence.into(),
                (None, "rationale") => part.rationale.clone().into(),
                (None, _) => Value::None,
            };
            match value {
                Value::None => {}
                Value::Text(text) if text.is_empty() => {}
                Value::Text(text) if names.len() == 1 => lines.push(text.to_string()),
                value => lines.push(format!("{name}: {value}")),
            }
        }
        lines.join("\n")
    }
}

/// What a hidden field reads as.
fn emptied(value: &Value) -> Value {
    match value {
        Value::Text(_) => "".into(),
        Value::List(_) => Vec::new().into(),
        _ => Value::None,
    }
}

/// Whether a reply is its reasons with the lines for its answer and confidence, and nothing else.
fn is_prose(reply: &Content) -> bool {
    let has_json = ["\"answer\"", "\"confidence\""].iter().any(|key| reply.text.contains(key));
    !has_json
        && !reply.text.contains("</think")
        && reply.text.trim_start().starts_with(&*reply.rationale)
}
