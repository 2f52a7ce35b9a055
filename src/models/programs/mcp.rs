//! An MCP server on standard input and output.

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use super::ProgramError;
use super::process::{Process, StartedProcess, seconds};
use crate::language::value::{ExternalProgram, ToolFunction};

pub struct McpClient {
    client: RunningService<RoleClient, ()>,
    process: Process,
}

impl McpClient {
    pub async fn start(program: &ExternalProgram, hidden: &[String]) -> Result<Self, ProgramError> {
        let StartedProcess { mut process, stdin, stdout } = Process::of(program, hidden)?;
        let problem = match timeout(seconds(program.timeout), ().serve((stdout, stdin))).await {
            Ok(Ok(client)) => return Ok(Self { client, process }),
            Ok(Err(error)) => format!("did not start as an MCP server: {error}"),
            Err(_) => format!("did not greet within its `timeout` of {} s", program.timeout),
        };
        Err(process.failure(program, &problem).await)
    }

    pub fn is_open(&self) -> bool {
        !self.client.is_transport_closed()
    }

    /// Calls a tool by its name and arguments, or else lists them all.
    pub async fn ask(
        &mut self,
        program: &ExternalProgram,
        call: Option<(&str, &Json)>,
    ) -> Result<String, ProgramError> {
        let request = async {
            match call {
                Some((name, arguments)) => self.call(name, arguments).await,
                None => self.list().await,
            }
        };
        let problem = match timeout(seconds(program.timeout), request).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(error)) => format!("failed: {error}"),
            Err(_) => format!("gave no reply within its `timeout` of {} s", program.timeout),
        };
        Err(self.process.failure(program, &problem).await)
    }

    async fn list(&self) -> Result<String, ServiceError> {
        let functions = self.client.list_all_tools().await?.into_iter().map(|tool| ToolFunction {
            name: tool.name.into(),
            description: tool.description.map_or_else(String::new, String::from),
            parameters: json!(tool.input_schema),
        });
        Ok(json!(functions.collect::<Vec<_>>()).to_string())
    }

    async fn call(&self, name: &str, arguments: &Json) -> Result<String, ServiceError> {
        let mut request = CallToolRequestParams::new(name.to_owned());
        request.arguments = arguments.as_object().cloned();
        let result = match self.client.call_tool(request).await {
            // The server still works, and only refuses this call, so the model is told why.
            Err(ServiceError::McpError(error)) => return Ok(format!("error: {}", error.message)),
            result => json!(result?),
        };
        let text =
            |block: &Json| match block["text"].as_str().or(block["resource"]["text"].as_str()) {
                Some(text) => text.to_owned(),
                None => format!(
                    "error: the tool gave content of type {}, and only text can be shown",
                    block["type"]
                ),
            };
        let blocks = result["content"].as_array().filter(|blocks| !blocks.is_empty());
        let text = match (blocks, &result["structuredContent"]) {
            (Some(blocks), _) => blocks.iter().map(text).collect::<Vec<_>>().join("\n"),
            (None, Json::Null) => String::new(),
            (None, structured) => structured.to_string(),
        };
        Ok(if result["isError"] == true { format!("error: {text}") } else { text })
    }
}
