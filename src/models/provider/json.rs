//! Building request bodies, and reading responses in which any field may be missing.

use serde_json::{Map, Value};

use crate::record::{Alternative, Served, TokenLogprob};

/// JSON has no minus infinity; OpenAI writes this for an impossible token.
const IMPOSSIBLE: f64 = -9999.0;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Not negative, and written in any way: gateways turn `7` into `7.0` or `"7"`.
pub fn amount(value: &Value) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    number.filter(|number| number.is_finite() && *number >= 0.0)
}

pub fn count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| Some(amount(value)?.ceil() as u64))
}

/// The usage of a stream, from all that its events state. The largest value of each count is kept,
/// since some servers send a zero after the real count.
pub fn total_usage<'a>(stated: impl IntoIterator<Item = &'a Value>) -> Value {
    let mut total = Map::new();
    for (name, value) in stated.into_iter().filter_map(Value::as_object).flatten() {
        let known = total.entry(name).or_insert(Value::Null);
        if known.is_object() && value.is_object() {
            *known = total_usage([&*known, value]);
        } else if !value.is_null() && amount(value) >= amount(known) {
            *known = value.clone();
        }
    }
    Value::Object(total)
}

/// The sum of some token counts.
pub fn tokens(usage: &Value, fields: &[&str]) -> u64 {
    fields.iter().filter_map(|field| count(&usage[field])).fold(0, u64::saturating_add)
}

pub fn vector(value: &Value) -> Option<Vec<f64>> {
    value.as_array().filter(|numbers| !numbers.is_empty())?.iter().map(Value::as_f64).collect()
}

pub fn alternative(entry: &Value, logprob_field: &str) -> Alternative {
    let logprob = entry[logprob_field].as_f64().unwrap_or(IMPOSSIBLE);
    Alternative { token: text(&entry["token"]).into(), logprob }
}

/// Log-probabilities in OpenAI's shape, which Ollama shares.
pub fn logprobs(entries: &Value) -> Vec<TokenLogprob> {
    let read = |entry: &Value| {
        let Alternative { token, logprob } = alternative(entry, "logprob");
        let top = items(&entry["top_logprobs"]).iter().map(|top| alternative(top, "logprob"));
        TokenLogprob { token, logprob, top: top.collect() }
    };
    items(entries).iter().map(read).collect()
}

pub fn served(model: &Value, host: &Value) -> Option<Served> {
    let name = |value: &Value| value.as_str().filter(|name| !name.is_empty()).map(String::from);
    Some(Served { model: name(model), host: name(host) })
}

/// Adds a piece of a stream: texts and lists grow, and objects grow field by field.
pub fn extend(whole: &mut Value, piece: &Value) {
    match (&mut *whole, piece) {
        (_, Value::Null) => {}
        (Value::String(text), Value::String(more)) => text.push_str(more),
        (Value::Array(list), Value::Array(more)) => list.extend_from_slice(more),
        (Value::Object(fields), Value::Object(more)) => {
            for (name, piece) in more {
                extend(fields.entry(name).or_insert(Value::Null), piece);
            }
        }
        _ => *whole = piece.clone(),
    }
}

/// The last value that each field has in any of `objects`.
pub fn latest<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Value {
    let fields = objects.into_iter().filter_map(Value::as_object).flatten();
    let stated: std::collections::BTreeMap<_, _> =
        fields.filter(|(_, value)| !value.is_null() && *value != "").collect();
    Value::Object(stated.into_iter().map(|(name, value)| (name.clone(), value.clone())).collect())
}

/// Objects merge field by field, `null` removes a field, and anything else replaces it.
pub fn merge(body: &mut Value, extra: &Map<String, Value>) {
    let Some(fields) = body.as_object_mut() else { return };
    for (name, value) in extra {
        match (fields.get_mut(name), value) {
            (_, Value::Null) => drop(fields.shift_remove(name)),
            (Some(inner @ Value::Object(_)), Value::Object(value)) => merge(inner, value),
            _ => drop(fields.insert(name.clone(), value.clone())),
        }
    }
}
