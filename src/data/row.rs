//! A task, and the gold that is kept apart from it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::answer::AnswerKind;
use crate::diagnostic::ErrorMessage;

/// What methods and prompts may read. It has no gold, so a leak does not compile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub dataset: String,
    pub id: String,
    pub question: String,
    pub kind: AnswerKind,
    /// A trace to be judged.
    pub steps: Vec<Step>,
    pub evidence: Vec<Unit>,
    /// The metadata named by `show`.
    pub info: Map<String, Value>,
    /// Under `shuffle_options`, the positions of the options that keep their place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_options: Option<Vec<usize>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub speaker: String,
    pub text: String,
}

/// A piece of evidence that is dealt whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub title: String,
    pub text: String,
}

/// What only graders, metrics, analyses and deals may read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gold {
    /// A label, a set of labels such as `A, C`, or the text as in the file.
    pub answer: Option<String>,
    pub answer_index: Option<usize>,
    pub aliases: Vec<String>,
    /// How far a number may lie from the answer and be right, as a share of the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    pub metadata: Map<String, Value>,
    /// The positions in `Task::evidence` that the answer needs.
    pub supporting: Vec<usize>,
    /// The dataset's own deal: positions in `Task::evidence` for each agent.
    pub assigned: Option<Vec<Vec<usize>>>,
}

/// A run stores its rows as JSON, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskRow {
    pub task: Arc<Task>,
    pub gold: Arc<Gold>,
}

impl Step {
    /// A step written as an object, or as `speaker: text`.
    pub fn read(value: &Value, index: usize) -> Result<Self, ErrorMessage> {
        let field = |name: &&str| value.get(name)?.as_str();
        let (speaker, text) = match value {
            Value::String(line) => {
                let (speaker, text) = line.split_once(": ").unwrap_or(("", line));
                (speaker.trim(), text.trim().to_owned())
            }
            _ => {
                let names = ["speaker", "name", "role"];
                let speaker = names.iter().filter_map(field).find(|name| !name.is_empty());
                let text = ["text", "content"].iter().find_map(|name| content(value.get(name)?));
                let lacking =
                    || ErrorMessage::new(format!("step {index} has no `content` or `text`"));
                (speaker.unwrap_or_default(), text.ok_or_else(lacking)?)
            }
        };
        let speaker = if speaker.is_empty() { format!("Agent_{index}") } else { speaker.into() };
        Ok(Self { speaker, text })
    }
}

/// A text, or a list of parts as chat APIs write them. A part without text becomes `[its type]`.
fn content(value: &Value) -> Option<String> {
    let part = |part: &Value| match part.as_str().or_else(|| part["text"].as_str()) {
        Some(text) => Some(text.to_owned()),
        None => Some(format!("[{}]", part["type"].as_str()?)),
    };
    match value {
        Value::Null => Some(String::new()),
        Value::Array(parts) => Some(parts.iter().map(part).collect::<Option<Vec<_>>>()?.join("\n")),
        _ => value.as_str().map(str::to_owned),
    }
}
