//! Runs Python that a model wrote, under bubblewrap and never without it.

use std::hash::{BuildHasher, RandomState};

use serde_json::{Value as Json, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{OnceCell, Semaphore};

use super::ProgramError;
use super::bubblewrap::{self, Interpreter};
use super::harness::{self, Module};
use super::process::{Process, seconds};
use super::stopwatch::Stopwatch;
use crate::stats::Key;

const MAX_OUTPUT_BYTES: usize = 1 << 20;
const QUOTED_BYTES: usize = 1_000;
/// For Python to start and import a task's packages, which the code's own time does not include.
const STARTUP_SECONDS: f64 = 60.0;
/// A job is given up once the wall clock shows this many times all that it may use.
const MAX_SLOWDOWN: f64 = 20.0;
/// Bubblewrap's exit code when its child got SIGKILL.
const KILLED: i32 = 128 + 9;

pub struct Sandbox {
    python: OnceCell<Python>,
    /// One for each core, since more jobs at once would only take more memory.
    permits: Semaphore,
}

struct Python {
    interpreter: Interpreter,
    /// A digest of its version, its packages and the limits that it could set.
    environment: String,
}

struct SandboxRun {
    output: String,
    exit: SandboxExit,
}

#[derive(PartialEq)]
enum SandboxExit {
    /// The job came to its end, and made this report.
    Reported(serde_json::Map<String, Json>),
    ExitedEarly,
    Killed,
    OutOfTime,
    TooMuchOutput,
}

impl Default for Sandbox {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { python: OnceCell::new(), permits: Semaphore::new(cores) }
    }
}

impl Sandbox {
    pub async fn check(&self) -> Result<(), ProgramError> {
        self.ready().await.map(drop)
    }

    /// `None` until the sandbox has been started.
    pub fn environment(&self) -> Option<&str> {
        self.python.get().map(|python| python.environment.as_str())
    }

    async fn ready(&self) -> Result<&Python, ProgramError> {
        let find = async || {
            let interpreter = Interpreter::find().await?;
            let described = run_job(&interpreter, harness::ENVIRONMENT, json!({}), STARTUP_SECONDS);
            let description = described.await.map_err(|cause| bubblewrap::refusal(&cause))?;
            let environment = Key::new("environment").text(&description.output).hex();
            Ok(Python { interpreter, environment })
        };
        self.python.get_or_try_init(find).await
    }

    /// What the code printed, for the model that wrote it.
    pub async fn python(&self, code: &str, timeout: f64) -> Result<String, ProgramError> {
        let job = json!({ "code": code });
        let SandboxRun { output, exit } = self.run(harness::NOTEBOOK, &job, timeout).await?;
        Ok(match exit {
            SandboxExit::OutOfTime => format!("error: stopped after {timeout} s\n{output}"),
            SandboxExit::TooMuchOutput => format!("error: stopped for printing too much\n{output}"),
            _ if output.trim().is_empty() => "(no output)".into(),
            _ => output,
        })
    }

    /// A grade in JSON. Tests that cannot run give an error instead, which is never cached.
    pub async fn unit_tests(&self, case: &Json, timeout: f64) -> Result<String, ProgramError> {
        let SandboxRun { output, exit } = self.run(harness::GRADING, case, timeout).await?;
        let mut grade = match exit {
            SandboxExit::Reported(report) => Json::Object(report),
            SandboxExit::ExitedEarly | SandboxExit::Killed => json!({ "status": "failed" }),
            SandboxExit::OutOfTime => json!({ "status": "timed out" }),
            SandboxExit::TooMuchOutput => json!({ "status": "printed too much" }),
        };
        if let Some(cause) = grade["ungradable"].as_str() {
            return Err(ProgramError::Failed(format!("ungradable: {cause}")));
        }
        let quoted_from = output.ceil_char_boundary(output.len().saturating_sub(QUOTED_BYTES));
        grade["correct"] = json!(grade["status"] == "passed");
        grade["output"] = json!(output[quoted_from..]);
        Ok(grade.to_string())
    }

    async fn run(
        &self,
        modules: &[Module],
        job: &Json,
        timeout: f64,
    ) -> Result<SandboxRun, ProgramError> {
        let python = self.ready().await?;
        let _permit = self.permits.acquire().await;
        let attempt = || run_job(&python.interpreter, modules, job.clone(), timeout);
        let mut ended = attempt().await;
        // A machine that is short of memory kills at random. A second kill is the code's own doing.
        if ended.as_ref().is_ok_and(|run| run.exit == SandboxExit::Killed) {
            ended = attempt().await;
        }
        ended.map_err(|cause| ProgramError::Failed(format!("the sandbox failed: {cause}")))
    }
}

/// An error says why the sandbox itself failed.
async fn run_job(
    interpreter: &Interpreter,
    modules: &[Module],
    mut job: Json,
    timeout: f64,
) -> Result<SandboxRun, String> {
    // Code cannot guess this, and so cannot print a report of its own.
    let nonce = RandomState::new().hash_one(0);
    let marker = format!("report {nonce:016x}");
    job["marker"] = marker.clone().into();
    job["nonce"] = nonce.into();

    let command = interpreter.command(modules);
    let mut started = Process::start(command).map_err(|error| error.to_string())?;
    let run = async {
        send(&mut started.process, started.stdin, &mut started.stdout, &job).await?;
        finish(&mut started.process, started.stdout, &marker, timeout).await
    };
    let patience = seconds(MAX_SLOWDOWN * (STARTUP_SECONDS + timeout));
    let too_busy = |_| "the machine is too busy to give the code its time".to_owned();
    tokio::time::timeout(patience, run).await.map_err(too_busy)?
}

/// Returns once the harness has prepared the job, which it shows by printing one byte.
async fn send(
    process: &mut Process,
    mut stdin: ChildStdin,
    stdout: &mut ChildStdout,
    job: &Json,
) -> Result<(), String> {
    let prepare = async {
        stdin.write_all(job.to_string().as_bytes()).await?;
        drop(stdin);
        stdout.read_u8().await
    };
    let stopwatch = Stopwatch::start(process.id());
    tokio::select! {
        biased;
        prepared = prepare => match prepared {
            Ok(_) => Ok(()),
            Err(_) => Err(process.stderr_tail().await),
        },
        () = stopwatch.reaches(STARTUP_SECONDS) => {
            Err(format!("Python did not start within {STARTUP_SECONDS} s"))
        }
    }
}

async fn finish(
    process: &mut Process,
    stdout: ChildStdout,
    marker: &str,
    timeout: f64,
) -> Result<SandboxRun, String> {
    let stopwatch = Stopwatch::start(process.id());
    let mut output = Vec::new();
    let read_to_exit = async {
        let length = stdout.take(MAX_OUTPUT_BYTES as u64).read_to_end(&mut output).await?;
        if length == MAX_OUTPUT_BYTES {
            return Ok(SandboxExit::TooMuchOutput);
        }
        let status = process.wait().await?;
        match status.code() {
            Some(KILLED) => Ok(SandboxExit::Killed),
            Some(_) => Ok(SandboxExit::ExitedEarly),
            // Bubblewrap reports a signal inside the sandbox as an exit code, so this signal came
            // from outside.
            None => Err(std::io::Error::other(status.to_string())),
        }
    };
    let exit = tokio::select! {
        biased;
        exit = read_to_exit => exit.map_err(|error| error.to_string())?,
        () = stopwatch.reaches(timeout) => SandboxExit::OutOfTime,
    };
    let output = String::from_utf8_lossy(&output);
    let (printed, after_marker) = output.split_once(marker).unwrap_or((&output, ""));
    let report = after_marker.lines().next().and_then(|line| serde_json::from_str(line).ok());
    Ok(SandboxRun { output: printed.into(), exit: report.map_or(exit, SandboxExit::Reported) })
}
