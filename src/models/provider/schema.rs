//! Adapts a reply's schema to Claude models, which refuse `minimum` and `maximum`.

use serde_json::{Value, json};

/// A range of whole numbers with more values than this is not worth listing.
const MAX_LISTED: i64 = 101;

/// The schema with each range in words, and as an `enum` too where it has few values.
pub fn without_ranges(schema: &Value) -> Value {
    let mut adapted = match schema {
        Value::Array(items) => return items.iter().map(without_ranges).collect(),
        Value::Object(fields) => fields.clone(),
        other => return other.clone(),
    };
    let low = &schema["minimum"];
    let high = &schema["maximum"];
    // A reply may have a field of either name, but its schema is then no number.
    if !low.is_number() || !high.is_number() {
        return adapted.iter().map(|(key, part)| (key, without_ranges(part))).collect();
    }
    adapted.retain(|key, _| key != "minimum" && key != "maximum");
    adapted.insert("description".into(), json!(format!("From {low} to {high}.")));
    if schema["type"] == "integer"
        && let (Some(low), Some(high)) = (low.as_i64(), high.as_i64())
        && high - low < MAX_LISTED
    {
        adapted.insert("enum".into(), (low..=high).collect());
    }
    adapted.into()
}
