//! Finds the message in a server's error response, whatever its shape.

use serde_json::Value;

const MAX_CHARS: usize = 400;
const MAX_DEPTH: usize = 8;
/// The fields that hold a message, or more such fields. Others, such as `input`, may echo the
/// prompt.
const FIELDS: [&str; 10] =
    ["message", "msg", "detail", "error", "errors", "data", "metadata", "raw", "reason", "title"];

/// One short line, with nothing that a terminal would act on.
pub fn message_of(error: &Value) -> String {
    let mut sentences = Vec::new();
    gather(error, MAX_DEPTH, &mut sentences);
    if sentences.is_empty() && error.as_object().is_some_and(|fields| !fields.is_empty()) {
        sentences.push(error.to_string());
    }
    let line = sentences.join("; ");
    let words = line.split(|letter: char| letter.is_control() || letter.is_whitespace());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join(" ").chars().take(MAX_CHARS).collect()
}

fn gather(error: &Value, depth: usize, sentences: &mut Vec<String>) {
    let Some(depth) = depth.checked_sub(1) else { return };
    match error {
        Value::String(text) => match serde_json::from_str(text) {
            // A gateway quotes the whole response of the server behind it.
            Ok(quoted @ (Value::Object(_) | Value::Array(_))) => gather(&quoted, depth, sentences),
            _ if text.is_empty() || sentences.contains(text) => {}
            _ => sentences.push(text.clone()),
        },
        Value::Array(errors) => {
            for error in errors.iter().take(MAX_DEPTH) {
                gather(error, depth, sentences);
            }
        }
        Value::Object(fields) => {
            for field in &FIELDS {
                gather(&error[field], depth, sentences);
            }
            // The request's field that is at fault is often named outside the message.
            let field_at_fault = fields.get("loc").and_then(|path| path.as_array()?.last());
            let field_at_fault = field_at_fault.or(fields.get("param")).and_then(Value::as_str);
            if let Some((field_at_fault, last)) = field_at_fault.zip(sentences.last_mut())
                && !last.contains(field_at_fault)
            {
                *last += &format!(" (`{field_at_fault}`)");
            }
        }
        _ => {}
    }
}

/// Whether `word` stands in `text` as a whole name, so that `stream` is not found in `upstream`.
pub fn contains_word(text: &str, word: &str) -> bool {
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.any(|found| found.eq_ignore_ascii_case(word))
}
