//! Runs the user's programs, MCP servers and sandboxed code. Starts nothing without consent, gives
//! a program only the keys that it names, and leaves nothing running.

mod bubblewrap;
mod command;
mod harness;
mod mcp;
mod pool;
mod process;
mod sandbox;
mod source_files;
mod stopwatch;
#[cfg(test)]
mod tests;
mod tool_errors;
mod variables;

use std::sync::Arc;

use serde_json::Value as Json;

use crate::diagnostic::file_name;
use crate::language::plan::Study;
use crate::language::value::{ExternalProgram, Model};
use crate::record::{CallKey, is_tool_error};
use crate::stats::Key;
use command::CommandProcess;
pub use harness::GRADING_DIGEST;
use mcp::McpClient;
use pool::ProgramPools;
use sandbox::Sandbox;
pub use source_files::source_files;
use tool_errors::{ToolHealth, is_outage};
pub use variables::SecretVariables;

/// Work for a program. Its result is cached and stored, as a model's reply is.
#[derive(Clone)]
pub struct ProgramCall {
    pub key: CallKey,
    pub work: ProgramWork,
    /// Whether the key covers all the code behind the result. If not, only one run may reuse it.
    pub is_key_whole: bool,
}

#[derive(Clone)]
pub enum ProgramWork {
    /// One line to a `command`, which counts as a call of `model`.
    Exchange {
        model: Arc<Model>,
        program: ExternalProgram,
        request: Json,
        wants: ExpectedReply,
    },
    /// Gives a JSON list of functions.
    ListTools(ExternalProgram),
    CallTool {
        program: ExternalProgram,
        name: String,
        arguments: Json,
    },
    Python {
        code: String,
        timeout: f64,
    },
    /// Gives a JSON grade.
    UnitTests {
        case: Json,
        timeout: f64,
    },
}

impl ProgramCall {
    pub fn new(key: Key, work: ProgramWork, study: &Study) -> Self {
        let is_key_whole = match &work {
            ProgramWork::Exchange { program, .. }
            | ProgramWork::ListTools(program)
            | ProgramWork::CallTool { program, .. } => study.fingerprints.covers(program),
            ProgramWork::Python { .. } | ProgramWork::UnitTests { .. } => true,
        };
        Self { key: CallKey(key.digest()), work, is_key_whole }
    }
}

impl ProgramWork {
    /// Whether `result` is an error of an MCP tool, which may be gone at the next try.
    pub fn is_tool_error(&self, result: &str) -> bool {
        matches!(self, Self::CallTool { .. }) && is_tool_error(result)
    }

    /// Whether `result` is such an error, and blames the call and not the tool.
    pub fn is_refused_call(&self, result: &str) -> bool {
        matches!(self, Self::CallTool { arguments, .. } if is_tool_error(result) && !is_outage(result, arguments))
    }

    /// The name under which `cider cache` lists its results. It holds no folder of this machine.
    pub fn name(&self) -> String {
        let full = match self {
            Self::Exchange { model, .. } => model.name.clone(),
            Self::ListTools(program) | Self::CallTool { program, .. } => program.to_string(),
            Self::Python { .. } => "python".into(),
            Self::UnitTests { .. } => "unit_tests".into(),
        };
        full.split(' ').map(file_name).collect::<Vec<_>>().join(" ")
    }
}

/// The kind of reply that a `command` must give.
#[derive(Clone, Copy)]
pub enum ExpectedReply {
    /// `{"text"}`, which is the result.
    Text,
    /// `{"correct"}`; the whole object is the result.
    Grade,
}

pub enum ProgramError {
    /// Fails one task.
    Failed(String),
    /// Would fail every task.
    CannotStart { message: String, help: &'static str },
}

pub struct Programs {
    variables: SecretVariables,
    tool_health: ToolHealth,
    commands: ProgramPools<CommandProcess>,
    servers: ProgramPools<McpClient>,
    sandbox: Sandbox,
}

impl Programs {
    pub fn new(variables: SecretVariables) -> Self {
        Self {
            variables,
            tool_health: ToolHealth::default(),
            commands: ProgramPools::default(),
            servers: ProgramPools::default(),
            sandbox: Sandbox::default(),
        }
    }

    /// Fails unless code can be run in the sandbox.
    pub async fn check_sandbox(&self) -> Result<(), ProgramError> {
        self.sandbox.check().await
    }

    /// Stands for the Python and the packages with which the sandbox would do `work`. `None` for
    /// other work, and until the sandbox has been started.
    pub fn environment_of(&self, work: &ProgramWork) -> Option<&str> {
        let is_sandboxed =
            matches!(work, ProgramWork::Python { .. } | ProgramWork::UnitTests { .. });
        self.sandbox.environment().filter(|_| is_sandboxed)
    }

    /// Counts the outcome of `work`. Says why the run should stop, if a tool seems to be down.
    pub fn note_outcome(
        &self,
        work: &ProgramWork,
        outcome: Result<&str, &str>,
        is_retry: bool,
    ) -> Option<String> {
        let ProgramWork::CallTool { program, name, .. } = work else { return None };
        self.tool_health.note(&format!("the tool `{name}` of `{program}`"), outcome, is_retry)
    }

    pub async fn perform(&self, work: &ProgramWork) -> Result<String, ProgramError> {
        match work {
            ProgramWork::Exchange { program, request, wants, .. } => {
                let mut lease = self.commands.lease(program).await;
                let idle = lease.idle.take();
                let (process, result) =
                    CommandProcess::exchange(idle, program, &self.variables, request, *wants)
                        .await?;
                lease.idle = Some(process);
                result
            }
            ProgramWork::ListTools(program) => self.ask_server(program, None).await,
            ProgramWork::CallTool { program, name, arguments } => {
                self.ask_server(program, Some((name, arguments))).await
            }
            ProgramWork::Python { code, timeout } => self.sandbox.python(code, *timeout).await,
            ProgramWork::UnitTests { case, timeout } => {
                self.sandbox.unit_tests(case, *timeout).await
            }
        }
    }

    async fn ask_server(
        &self,
        program: &ExternalProgram,
        call: Option<(&str, &Json)>,
    ) -> Result<String, ProgramError> {
        let mut lease = self.servers.lease(program).await;
        let mut server = match lease.idle.take().filter(McpClient::is_open) {
            Some(server) => server,
            None => McpClient::start(program, &self.variables).await?,
        };
        let result = server.ask(program, call).await?;
        lease.idle = Some(server);
        result
    }
}
