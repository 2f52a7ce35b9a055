//! Failed runs, from Who&When files and trace JSON lines.

use serde_json::{Map, Value};

use crate::data::{Step, read_objects};
use crate::diagnostic::ErrorMessage;

/// Two of the scores take time that is quadratic in a trace's length.
pub const MAX_STEPS: usize = 5000;

pub type Fields = Map<String, Value>;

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
    read_each(bytes, |fields, _| {
        let history = list(fields, "history")?.iter().enumerate();
        let steps =
            history.map(|(at, step)| Step::read(step, at)).collect::<Result<Vec<_>, _>>()?;
        let text = |name: &str| match fields.get(name)? {
            Value::Null => None,
            value => Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
        };
        let question = text("question").filter(|question| !question.trim().is_empty());
        Ok(Trace {
            question: question.ok_or_else(|| ErrorMessage::new("this trace has no `question`"))?,
            answer: text("ground_truth").or_else(|| text("groundtruth")),
            mistake: label(fields, "mistake_step", steps.len())?,
            steps,
        })
    })
}

/// Reads every object of a file, each with its line, or reports all that are wrong with their lines.
pub fn read_each<T>(
    bytes: &[u8],
    read: impl Fn(&Fields, usize) -> Result<T, ErrorMessage>,
) -> Result<Vec<(usize, T)>, Vec<ErrorMessage>> {
    let (mut items, mut problems) = (Vec::new(), Vec::new());
    for (index, object) in read_objects(bytes).into_iter().enumerate() {
        let located = |(line, fields)| Ok((line, read(&fields, index).map_err(|p| p.at(line))?));
        match object.and_then(located) {
            Ok(item) => items.push(item),
            Err(problem) => problems.push(problem),
        }
    }
    if items.is_empty() && problems.is_empty() {
        problems.push(ErrorMessage::new("the file has no traces"));
    }
    if problems.is_empty() { Ok(items) } else { Err(ErrorMessage::capped(problems)) }
}

/// A field with one element per step.
pub fn list<'a>(fields: &'a Fields, name: &str) -> Result<&'a [Value], ErrorMessage> {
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
pub fn label(fields: &Fields, name: &str, steps: usize) -> Result<Option<usize>, ErrorMessage> {
    let Some(value) = fields.get(name).filter(|value| !value.is_null()) else { return Ok(None) };
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    match number.filter(|number| number.fract() == 0.0 && (0.0..steps as f64).contains(number)) {
        Some(step) => Ok(Some(step as usize)),
        None => {
            let (value, last) = (value.to_string(), steps - 1);
            Err(ErrorMessage::new(format!(
                "`{name}` is {value:.40}, but the steps are 0 to {last}"
            ))
            .help("steps count from 0; write null for a trace without a label"))
        }
    }
}
