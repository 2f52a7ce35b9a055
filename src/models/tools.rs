//! An agent's tools: what its model is told of them, and what a call of one gives.

use serde_json::{Value as Json, json};

use super::programs::{ProgramCall, ProgramWork};
use crate::language::builtin::calculate;
use crate::language::plan::Study;
use crate::language::value::{
    Behaviour, MAX_TOOL_CALLS, MAX_TOOL_RESULT_BYTES, Model, Provider, Tool, ToolFunction, Value,
};
use crate::record::{CallKey, TOOL_ERROR, ToolCall};
use crate::stats::Key;

/// Either known at once, or to be had from a program.
#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub enum ToolAnswer<T> {
    Known(T),
    ProgramCall(ProgramCall),
}

/// The wording here is part of a cache key.
pub fn functions(tool: &Tool, study: &Study) -> ToolAnswer<Vec<ToolFunction>> {
    let single_function = |name: &str, description: &str, argument: &str| {
        let parameters = json!({
            "type": "object", "properties": { argument: { "type": "string" } }, "required": [argument],
        });
        ToolAnswer::Known(vec![ToolFunction {
            name: name.into(),
            description: description.into(),
            parameters,
        }])
    };
    match tool {
        Tool::Calculator => single_function(
            "calculator",
            "Works out arithmetic with + - * / ** and brackets.",
            "expression",
        ),
        Tool::Python { .. } => single_function(
            "python",
            "Runs Python code and gives what it prints. Nothing is kept between calls, and there is no network.",
            "code",
        ),
        Tool::Mcp(program) => {
            let key = Key::new("tools").text(&study.fingerprints.of(program));
            ToolAnswer::ProgramCall(ProgramCall::new(
                key,
                ProgramWork::ListTools(program.clone()),
                study,
            ))
        }
    }
}

/// The result of the call at `index` in the reply to the request `request_key`. A mistake of the model's
/// is a result too, which it may learn from.
pub fn result(
    tool: Option<&Tool>,
    call: &ToolCall,
    request_key: CallKey,
    index: usize,
    study: &Study,
) -> ToolAnswer<String> {
    let refuse = |why: String| ToolAnswer::Known(format!("{TOOL_ERROR}{why}"));
    let Some(tool) = tool else {
        return refuse(format!("there is no tool named {}", json!(call.name)));
    };
    if index >= MAX_TOOL_CALLS {
        return refuse(format!("only {MAX_TOOL_CALLS} calls are run at a time"));
    }
    let Json::Object(arguments) = &call.arguments else {
        return refuse("the arguments are not a JSON object".into());
    };
    let text = |name| arguments.get(name).and_then(Json::as_str);
    let key = Key::new("tool").bytes(&request_key.0).number(index as u64);
    let (key, work) = match tool {
        Tool::Calculator => {
            return match text("expression").and_then(calculate) {
                Some(value) => ToolAnswer::Known(Value::from(value).to_string()),
                None => refuse(
                    "`expression` must be a text of plain arithmetic with a finite value".into(),
                ),
            };
        }
        Tool::Python { timeout } => match text("code") {
            Some(code) => (
                key.number(timeout.to_bits()),
                ProgramWork::Python { code: code.into(), timeout: *timeout },
            ),
            None => return refuse("`code` must be a text".into()),
        },
        Tool::Mcp(program) => {
            let name = call.name.clone();
            let arguments = call.arguments.clone();
            (
                key.text(&study.fingerprints.of(program)),
                ProgramWork::CallTool { program: program.clone(), name, arguments },
            )
        }
    };
    ToolAnswer::ProgramCall(ProgramCall::new(key, work, study))
}

/// The name under which a model is offered a function. MCP allows dots and longer names, which most
/// providers refuse.
pub fn name_for_model(name: &str, model: &Model) -> String {
    const MAX_CHARS: usize = 64;
    const DIGEST_CHARS: usize = 8;
    let takes_dots = matches!(
        &model.behaviour,
        Behaviour::Remote(endpoint) if matches!(endpoint.provider, Provider::Ollama | Provider::Gemini)
    );
    let is_refused = |letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter);
    if takes_dots || name.len() <= MAX_CHARS && !name.contains(is_refused) {
        return name.into();
    }
    let plain = name.replace(is_refused, "_");
    if plain.len() <= MAX_CHARS {
        return plain;
    }
    let digest = Key::new("function").text(name).hex();
    format!("{}{}", &plain[..MAX_CHARS - DIGEST_CHARS], &digest[..DIGEST_CHARS])
}

pub fn within_limit(result: &str) -> String {
    match result.split_at(result.floor_char_boundary(MAX_TOOL_RESULT_BYTES)) {
        (all, "") => all.into(),
        (start, rest) => format!("{start}\n[{} more bytes were cut]", rest.len()),
    }
}
