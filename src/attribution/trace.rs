//! Failed runs, from Who&When files and trace JSON lines.

use serde_json::{Map, Value};

use crate::data::{Step, read_objects};
use crate::diagnostic::ErrorMessage;

/// Two of the scores take time that is quadratic in a trace's length.
pub const MAX_STEPS: usize = 5000;

pub type TraceFields = Map<String, Value>;

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub question: String,
    /// The task's right answer, which no evaluator is shown.
    pub answer: Option<String>,
    pub steps: Vec<Step>,
    /// The decisive error, if the trace is labelled.
    pub mistake: Option<usize>,
}

/// Each trace with its line.
pub fn read_traces(bytes: &[u8]) -> Result<Vec<(usize, Trace)>, Vec<ErrorMessage>> {
    read_each(bytes, |fields, _| read_trace(fields))
}

fn read_trace(fields: &TraceFields) -> Result<Trace, ErrorMessage> {
    let mut steps = Vec::new();
    for (index, step) in step_list(fields, "history")?.iter().enumerate() {
        steps.push(Step::read(step, index)?);
    }
    let question = text_field(fields, "question").filter(|question| !question.trim().is_empty());
    Ok(Trace {
        question: question.ok_or_else(|| ErrorMessage::new("this trace has no `question`"))?,
        answer: text_field(fields, "ground_truth").or_else(|| text_field(fields, "groundtruth")),
        mistake: step_label(fields, "mistake_step", steps.len())?,
        steps,
    })
}

/// A value that is not text gives its JSON.
fn text_field(fields: &TraceFields, name: &str) -> Option<String> {
    match fields.get(name)? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        value => Some(value.to_string()),
    }
}

/// Reads every object of a file, each with its line, or reports all that are wrong with their lines.
pub fn read_each<T>(
    bytes: &[u8],
    read: impl Fn(&TraceFields, usize) -> Result<T, ErrorMessage>,
) -> Result<Vec<(usize, T)>, Vec<ErrorMessage>> {
    let mut items = Vec::new();
    let mut errors = Vec::new();
    for (index, object) in read_objects(bytes).into_iter().enumerate() {
        match object {
            Ok((line, fields)) => match read(&fields, index) {
                Ok(item) => items.push((line, item)),
                Err(error) => errors.push(error.at(line)),
            },
            Err(error) => errors.push(error),
        }
    }
    if items.is_empty() && errors.is_empty() {
        errors.push(ErrorMessage::new("the file has no traces"));
    }
    if errors.is_empty() { Ok(items) } else { Err(ErrorMessage::capped(errors)) }
}

/// A field with one element per step.
pub fn step_list<'a>(fields: &'a TraceFields, name: &str) -> Result<&'a [Value], ErrorMessage> {
    let message = match fields.get(name).map(Value::as_array) {
        None => format!("this trace has no `{name}`"),
        Some(None) => format!("`{name}` must be a list with one element per step"),
        Some(Some(items)) if items.is_empty() => format!("`{name}` has no steps"),
        Some(Some(items)) if items.len() > MAX_STEPS => {
            format!("`{name}` has {} steps, and the limit is {MAX_STEPS}", items.len())
        }
        Some(Some(items)) => return Ok(items),
    };
    Err(ErrorMessage::new(message))
}

/// A step's number, written as a number or as text.
pub fn step_label(
    fields: &TraceFields,
    name: &str,
    steps: usize,
) -> Result<Option<usize>, ErrorMessage> {
    let Some(value) = fields.get(name).filter(|value| !value.is_null()) else { return Ok(None) };
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    match number.filter(|number| number.fract() == 0.0 && (0.0..steps as f64).contains(number)) {
        Some(step) => Ok(Some(step as usize)),
        None => {
            let value = value.to_string();
            let last = steps - 1;
            let message = format!("`{name}` is {value:.40}, but the steps are 0 to {last}");
            Err(ErrorMessage::new(message)
                .help("steps count from 0; write null for a trace without a label"))
        }
    }
}
