//! A `command`: one JSON line in, one JSON line out.

use futures_util::FutureExt;
use serde_json::Value as Json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};

use super::process::{Process, StartedProcess, seconds};
use super::{ExpectedReply, ProgramError, SecretVariables};
use crate::data::quoted;
use crate::language::value::ExternalProgram;

const MAX_LINE_BYTES: u64 = 64 << 20;

pub struct CommandProcess {
    process: Process,
    stdin: ChildStdin,
    stdout: BufReader<ChildStdout>,
}

impl CommandProcess {
    /// Sends one request, to the `idle` process or else to a new one. The outer error means that
    /// the process broke the protocol, and is dropped. The inner error is one that the program
    /// reported, after which it can be used again.
    pub async fn exchange(
        mut idle: Option<Self>,
        program: &ExternalProgram,
        variables: &SecretVariables,
        request: &Json,
        wants: ExpectedReply,
    ) -> Result<(Self, Result<String, ProgramError>), ProgramError> {
        loop {
            let is_reused = idle.is_some();
            let mut lines = match idle.take() {
                Some(lines) => lines,
                None => Self::start(program, variables)?,
            };
            let problem = match tokio::time::timeout(seconds(program.timeout), lines.send(request))
                .await
            {
                Ok(Ok(Some(line))) => match parse_reply(&line, wants) {
                    Ok(result) => {
                        let failed =
                            |error| ProgramError::Failed(format!("`{program}` says: {error}"));
                        return Ok((lines, result.map_err(failed)));
                    }
                    Err(wanted) => {
                        format!("printed {}, which is not {wanted}", quoted(line.trim()))
                    }
                },
                // It exited normally after its last reply, so a new process gets the request.
                Ok(Ok(None))
                    if is_reused
                        && lines.process.status().await.is_some_and(|status| status.success()) =>
                {
                    continue;
                }
                Ok(Ok(None)) => "ended without a reply".into(),
                Ok(Err(problem)) => problem.into(),
                Err(_) => format!("gave no reply within its `timeout` of {} s", program.timeout),
            };
            return Err(lines.process.failure(program, &problem).await);
        }
    }

    fn start(program: &ExternalProgram, variables: &SecretVariables) -> Result<Self, ProgramError> {
        let StartedProcess { process, stdin, stdout } = Process::of(program, variables)?;
        Ok(Self { process, stdin, stdout: BufReader::new(stdout) })
    }

    /// `None` if its output ends first.
    async fn send(&mut self, request: &Json) -> Result<Option<String>, &'static str> {
        self.check_no_extra_output()?;
        let request = format!("{request}\n");
        let mut line = Vec::new();
        let mut limited = (&mut self.stdout).take(MAX_LINE_BYTES);
        // A write fails only if the program has ended, which the read then shows.
        let (_, read) = tokio::join!(
            self.stdin.write_all(request.as_bytes()),
            limited.read_until(b'\n', &mut line)
        );
        match read {
            Ok(0) | Err(_) => Ok(None),
            Ok(length) if length as u64 == MAX_LINE_BYTES => Err("printed a line of over 64 MiB"),
            Ok(_) => {
                let line =
                    String::from_utf8(line).map_err(|_| "printed bytes that are not UTF-8")?;
                if line.starts_with('{') {
                    self.check_no_extra_output()?;
                }
                Ok(Some(line))
            }
        }
    }

    /// A line too many would be taken for the reply to another request.
    fn check_no_extra_output(&mut self) -> Result<(), &'static str> {
        match self.stdout.fill_buf().now_or_never() {
            Some(Ok([_, ..])) => {
                Err("printed more than one line for a request; log to standard error")
            }
            _ => Ok(()),
        }
    }
}

/// The result, or the error that the program reports. The outer error says what the line should
/// have been.
fn parse_reply(line: &str, wants: ExpectedReply) -> Result<Result<String, String>, &'static str> {
    let reply = serde_json::from_str::<Json>(line).unwrap_or(Json::Null);
    match (&reply["error"], wants) {
        (Json::String(error), _) => Ok(Err(error.clone())),
        (Json::Null | Json::Bool(false), ExpectedReply::Text) => {
            reply["text"].as_str().map(|text| Ok(text.into())).ok_or(r#"`{"text": "..."}`"#)
        }
        (Json::Null | Json::Bool(false), ExpectedReply::Grade) if reply["correct"].is_boolean() => {
            Ok(Ok(reply.to_string()))
        }
        (Json::Null | Json::Bool(false), ExpectedReply::Grade) => {
            Err(r#"`{"correct": true or false}`"#)
        }
        (error, _) => Ok(Err(error.to_string())),
    }
}
