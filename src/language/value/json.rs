//! Values to and from JSON.

use serde_json::{Value as Json, json};

use super::Value;

impl Value {
    pub fn from_json(json: &Json) -> Self {
        match json {
            Json::Null => Self::None,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => number.as_f64().into(),
            Json::String(text) => text.into(),
            Json::Array(items) => items.iter().map(Self::from_json).collect(),
            Json::Object(fields) => Self::from_object(fields),
        }
    }

    pub fn from_object(fields: &serde_json::Map<String, Json>) -> Self {
        Self::record(fields.iter().map(|(name, value)| (name.as_str(), Self::from_json(value))))
    }

    /// Data as it is; a declared thing by its name, and a message by its id.
    pub fn to_json(&self) -> Json {
        match self {
            Self::None => Json::Null,
            Self::Bool(flag) => json!(flag),
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
                json!(*number as i64)
            }
            Self::Number(number) => json!(number),
            Self::Text(text) => json!(text),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Record(fields) => Json::Object(
                fields.iter().map(|(name, value)| (name.to_string(), value.to_json())).collect(),
            ),
            Self::Message(message) => json!(message.place()),
            Self::Agent(agent) => json!(agent.name),
            Self::Panel(panel) => json!(panel.name),
            Self::Decision(decision) => {
                json!({ "answer": decision.answer, "confidence": decision.confidence })
            }
            Self::Model(model) => json!(model.name),
            Self::Setting(setting) => json!(call(setting.constructor, &setting.arguments)),
            Self::Closure(closure) => {
                let mut written = call(&closure.name, &closure.arguments.iter().cloned().collect());
                for exposure in &closure.through {
                    written += &format!(" through {exposure}");
                }
                json!(written)
            }
            Self::Task(task) => json!(task.question),
            Self::Graded(row) => json!(row.task.question),
        }
    }
}

/// `name`, with the arguments that were given.
fn call(name: &str, arguments: &Value) -> String {
    let given: Vec<String> = match arguments {
        Value::Record(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_none());
            given.map(|(name, value)| format!("{name}: {value}")).collect()
        }
        list => {
            list.as_slice().iter().filter(|value| !value.is_none()).map(Value::to_string).collect()
        }
    };
    if given.is_empty() { name.into() } else { format!("{name}({})", given.join(", ")) }
}
