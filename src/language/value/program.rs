//! The user's programs, and the tools that an agent may call.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Value;
use crate::record::ToolUse;

/// Seconds for which a program may take over one request, unless it is given a `timeout`.
const PROGRAM_TIMEOUT: f64 = 300.0;
/// The same for code in the sandbox.
pub const SANDBOX_TIMEOUT: f64 = 10.0;
/// The most calls of one round of tools that are carried out.
pub const MAX_TOOL_CALLS: usize = 8;
/// A longer result of a tool is cut, with a note that says so.
pub const MAX_TOOL_RESULT_BYTES: usize = 8_000;

/// A process that stays up and answers requests.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ExternalProgram {
    pub words: Vec<String>,
    /// The source file that names it, in whose folder it starts.
    #[serde(skip)]
    pub source: String,
    pub concurrency: usize,
    /// Seconds.
    pub timeout: f64,
    /// The names of the variables that it is given, even if they hold keys.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
}

impl ExternalProgram {
    /// `get` gives each argument of `command(...)` or `mcp(...)`.
    pub fn new<'a>(source: &str, get: impl Fn(&str) -> &'a Value) -> Result<Self, String> {
        let words = get("words").texts();
        if words.first().is_none_or(|first| first.trim().is_empty()) {
            return Err(
                r#"name a program and its arguments, as in `["python3", "agent.py"]`"#.into()
            );
        }
        let env = get("env").texts();
        let is_name = |name: &String| {
            name.starts_with(|letter: char| !letter.is_ascii_digit())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if !env.iter().all(is_name) {
            return Err(r#"`env` lists only the names of variables, as in `["SEARCH_API_KEY"]`; put their values in the environment or `.env`"#.into());
        }
        Ok(Self {
            words,
            env,
            source: source.into(),
            concurrency: get("concurrency").as_count().unwrap_or(1).clamp(1, 1024),
            timeout: get("timeout").as_number().unwrap_or(PROGRAM_TIMEOUT),
        })
    }
}

/// As a shell would take it.
impl std::fmt::Display for ExternalProgram {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = shlex::try_join(self.words.iter().map(String::as_str));
        out.write_str(&line.unwrap_or_else(|_| format!("{:?}", self.words)))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tool {
    Calculator,
    Python { timeout: f64 },
    Mcp(ExternalProgram),
}

impl Tool {
    pub fn program(&self) -> Option<&ExternalProgram> {
        if let Self::Mcp(program) = self { Some(program) } else { None }
    }
}

/// A function as a model is told of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolFunction {
    pub name: String,
    pub description: String,
    /// A JSON schema.
    pub parameters: Json,
}

impl From<&ToolUse> for Value {
    fn from(used: &ToolUse) -> Self {
        Value::record([
            ("name", (&used.name).into()),
            ("arguments", Value::from_json(&used.arguments)),
            ("result", (&used.result).into()),
        ])
    }
}
