//! Values as they would be written in a program, for a report.

use serde_json::json;

use crate::language::compile::Program;
use crate::language::eval::Globals;
use crate::language::value::{Closure, Value};

/// A declaration has the arguments that it was given, by name. A task is named by its id.
pub fn as_written(value: &Value, program: &Program) -> String {
    match value {
        Value::None => "none".into(),
        Value::Text(text) => json!(text).to_string(),
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(|item| as_written(item, program)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Record(fields) => {
            let field =
                |(name, field): &(_, Value)| format!("{name}: {}", as_written(field, program));
            format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        Value::Closure(closure) => {
            let mut written = call(closure, program);
            for exposure in &closure.through {
                written += &format!(" through {}", as_written(exposure, program));
            }
            written
        }
        Value::Graded(row) => format!("task {}", row.task.id),
        other => other.to_string(),
    }
}

fn call(closure: &Closure, program: &Program) -> String {
    let mut given = Vec::new();
    for (parameter, argument) in
        program.item(closure.item).parameters.iter().zip(&closure.arguments)
    {
        if let Some(argument) = argument {
            given.push(format!("{}: {}", parameter.name.text, as_written(argument, program)));
        }
    }
    if given.is_empty() {
        return closure.name.to_string();
    }
    format!("{}({})", closure.name, given.join(", "))
}

/// Each parameter of a method with its value, whether given or not, and then the exposures around it.
pub fn all_arguments(method: &Closure, globals: &Globals) -> Vec<(String, String)> {
    let program = &globals.program;
    let whole = with_defaults(method, globals);
    let mut arguments = Vec::new();
    for (parameter, argument) in program.item(method.item).parameters.iter().zip(&whole.arguments) {
        let written = match (argument, &parameter.default) {
            (Some(argument), _) => as_written(argument, program),
            (None, Some(default)) => program.sources.text(default.span).to_owned(),
            (None, None) => continue,
        };
        arguments.push((parameter.name.text.to_string(), written));
    }
    for exposure in method.through.iter().filter_map(Value::as_closure) {
        arguments.push(("through".into(), call(&with_defaults(exposure, globals), program)));
    }
    arguments
}

fn with_defaults(closure: &Closure, globals: &Globals) -> Closure {
    let mut whole = closure.clone();
    for (position, argument) in whole.arguments.iter_mut().enumerate() {
        if argument.is_none() {
            *argument = globals.default_of(closure.item, position);
        }
    }
    whole
}
