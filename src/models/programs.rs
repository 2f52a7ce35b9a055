//! Runs the user's programs, MCP servers and sandboxed code. Starts nothing without consent, gives
//! nothing a key, and leaves nothing running.

mod bubblewrap;
mod command;
mod harness;
mod mcp;
mod pool;
mod process;
mod sandbox;
mod stopwatch;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::Value as Json;

use crate::language::value::{ExternalProgram, Model};
use crate::record::{CallKey, Reply};
use command::CommandProcess;
pub use harness::GRADING_DIGEST;
use mcp::McpClient;
use pool::ProgramPools;
pub use sandbox::ENVIRONMENT_FIELD;
use sandbox::Sandbox;

/// Work for a program. Its result is cached and stored, as a model's reply is.
#[derive(Clone)]
pub struct ProgramCall {
    pub key: CallKey,
    pub work: ProgramWork,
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
    /// Variables that no program inherits.
    hidden: Vec<String>,
    commands: ProgramPools<CommandProcess>,
    servers: ProgramPools<McpClient>,
    sandbox: Sandbox,
}

impl Programs {
    pub fn new(hidden: Vec<String>) -> Self {
        Self {
            hidden,
            commands: ProgramPools::default(),
            servers: ProgramPools::default(),
            sandbox: Sandbox::default(),
        }
    }

    /// Fails unless code can be run in the sandbox.
    pub async fn check_sandbox(&self) -> Result<(), ProgramError> {
        self.sandbox.check().await
    }

    /// Whether a grade was given under another Python, or other packages, than the sandbox has now.
    /// Without a sandbox that cannot be known, and the grade stands.
    pub fn is_outdated(&self, work: &ProgramWork, reply: &Reply) -> bool {
        let (ProgramWork::UnitTests { .. }, Some(environment)) = (work, self.sandbox.environment())
        else {
            return false;
        };
        let grade = serde_json::from_str::<Json>(&reply.text).unwrap_or_default();
        grade[ENVIRONMENT_FIELD] != environment
    }

    pub async fn perform(&self, work: &ProgramWork) -> Result<String, ProgramError> {
        match work {
            ProgramWork::Exchange { program, request, wants, .. } => {
                let mut lease = self.commands.lease(program).await;
                let idle = lease.idle.take();
                let (process, result) =
                    CommandProcess::exchange(idle, program, &self.hidden, request, *wants).await?;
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
            None => McpClient::start(program, &self.hidden).await?,
        };
        let result = server.ask(program, call).await?;
        lease.idle = Some(server);
        Ok(result)
    }
}
