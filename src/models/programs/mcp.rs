//! An MCP server on standard input and output.

use rmcp::model::{CallToolRequestParams, ErrorCode};
use rmcp::service::RunningService;
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use super::process::{Process, StartedProcess, seconds};
use super::tool_errors::is_outage;
use super::{ProgramError, SecretVariables};
use crate::language::value::{ExternalProgram, ToolFunction};
use crate::record::TOOL_ERROR;

enum ToolOutcome {
    /// What the model is told, which may be that its call was wrong.
    Result(String),
    /// The tool could not do its work, whatever the call.
    Outage(String),
}

pub struct McpClient {
    client: RunningService<RoleClient, ()>,
    process: Process,
}

impl McpClient {
    pub async fn start(
        program: &ExternalProgram,
        variables: &SecretVariables,
    ) -> Result<Self, ProgramError> {
        let StartedProcess { mut process, stdin, stdout } = Process::of(program, variables)?;
        let problem = match timeout(seconds(program.timeout), ().serve((stdout, stdin))).await {
            Ok(Ok(client)) => return Ok(Self { client, process }),
            Ok(Err(error)) => format!("did not start as an MCP server: {error}"),
            Err(_) => format!(
                "did not finish the MCP handshake within its `timeout` of {} s",
                program.timeout
            ),
        };
        Err(process.failure(program, &problem).await)
    }

    pub fn is_open(&self) -> bool {
        !self.client.is_transport_closed()
    }

    /// Calls a tool by its name and arguments, or else lists them all. The outer error means that
    /// the server is broken, and the inner one that a tool is.
    pub async fn ask(
        &mut self,
        program: &ExternalProgram,
        call: Option<(&str, &Json)>,
    ) -> Result<Result<String, ProgramError>, ProgramError> {
        let request = async {
            match call {
                Some((name, arguments)) => self.call(name, arguments).await,
                None => self.list().await.map(ToolOutcome::Result),
            }
        };
        let problem = match timeout(seconds(program.timeout), request).await {
            Ok(Ok(ToolOutcome::Result(result))) => return Ok(Ok(result)),
            Ok(Ok(ToolOutcome::Outage(error))) => {
                let name = call.map_or("", |(name, _)| name);
                let problem = format!("could not run its tool `{name}`: {error}");
                return Ok(Err(self.process.failure(program, &problem).await));
            }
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

    async fn call(&self, name: &str, arguments: &Json) -> Result<ToolOutcome, ServiceError> {
        let mut request = CallToolRequestParams::new(name.to_owned());
        request.arguments = arguments.as_object().cloned();
        let result = match self.client.call_tool(request).await {
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::INTERNAL_ERROR => {
                return Ok(ToolOutcome::Outage(error.message.into()));
            }
            Err(ServiceError::McpError(error)) => format!("{TOOL_ERROR}{}", error.message),
            result => {
                let result = json!(result?);
                let mark = if result["isError"] == true { TOOL_ERROR } else { "" };
                format!("{mark}{}", text_of(&result))
            }
        };
        if is_outage(&result, arguments) {
            return Ok(ToolOutcome::Outage(result[TOOL_ERROR.len()..].into()));
        }
        Ok(ToolOutcome::Result(result))
    }
}

/// A result's blocks of content, and its structured content unless they already say the same.
fn text_of(result: &Json) -> String {
    let mut parts = Vec::new();
    for block in result["content"].as_array().into_iter().flatten() {
        parts.push(match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => text.to_owned(),
            None => format!(
                "{TOOL_ERROR}the tool gave content of type {}, and only text can be shown",
                block["type"]
            ),
        });
    }
    let structured = &result["structuredContent"];
    // SDKs wrap a value that is no object in the field `result`.
    let is_wrapped = structured.as_object().is_some_and(|fields| fields.len() == 1);
    let wrapped = structured.get("result").filter(|_| is_wrapped);
    let is_repeated =
        spells(&parts, structured) || wrapped.is_some_and(|value| spells(&parts, value));
    if !structured.is_null() && !is_repeated {
        parts.push(structured.to_string());
    }
    parts.join("\n")
}

/// Whether `parts` are `value` as text, whole or an element each.
fn spells(parts: &[String], value: &Json) -> bool {
    let is_same = |(part, value): (&String, &Json)| {
        value == part || serde_json::from_str::<Json>(part).is_ok_and(|parsed| parsed == *value)
    };
    let are_same = |values: &[Json]| {
        !parts.is_empty() && parts.len() == values.len() && parts.iter().zip(values).all(is_same)
    };
    are_same(std::slice::from_ref(value)) || value.as_array().is_some_and(|items| are_same(items))
}
