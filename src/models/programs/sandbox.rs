//! Runs Python that a model wrote, under bubblewrap and never without it.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::{OnceCell, Semaphore};

use super::ProgramError;
use super::process::{Process, StartedProcess, seconds};

/// Sets the limits from within, and then runs the job.
const HARNESS: &str = include_str!("harness.py");
const ABOUT_PYTHON: &str = "import json, os, sys; print(json.dumps({'executable': sys.executable, \
    'prefixes': [sys.prefix, sys.base_prefix], 'is_root': os.getuid() == 0}))";
const SYSTEM: [&str; 7] =
    ["/usr", "/bin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];
/// Only these parts of a prefix are shared, since a virtual environment may be the project's own
/// folder.
const WITHIN_PREFIX: [&str; 4] = ["bin", "lib", "lib64", "pyvenv.cfg"];
const TMP_BYTES: usize = 64 << 20;
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const QUOTED_BYTES: usize = 1_000;
/// Seconds for the interpreter to start, which the code's own time does not include.
const STARTUP_SECONDS: f64 = 30.0;
const HELP: &str = "`python` and `unit_tests` need Linux, with `python3` and bubblewrap 0.7 or later (`bwrap`) on the PATH";
const UNTESTED: &str = "the task's tests pass without any answer; write them as assertions, `check(candidate)`, `test_` functions or `unittest` cases";

#[derive(Deserialize)]
pub struct Interpreter {
    executable: PathBuf,
    prefixes: Vec<PathBuf>,
    is_root: bool,
}

pub struct Sandbox {
    interpreter: OnceCell<Interpreter>,
    /// One for each core, so that no code runs out of time by waiting for one.
    permits: Semaphore,
}

struct SandboxRun {
    output: String,
    exit: SandboxExit,
}

#[derive(PartialEq)]
enum SandboxExit {
    /// The job ran to its last line.
    Finished,
    /// The tests passed, but they also pass without any answer.
    Untested,
    Stopped,
    OutOfTime,
    TooMuchOutput,
}

impl Default for Sandbox {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { interpreter: OnceCell::new(), permits: Semaphore::new(cores) }
    }
}

impl Sandbox {
    pub async fn ready(&self) -> Result<&Interpreter, ProgramError> {
        let refuse = |reason: String| ProgramError::CannotStart {
            message: format!("there is no sandbox: {reason}"),
            help: HELP,
        };
        let find = async || {
            let bubblewrap = Command::new("bwrap").arg("--version").output().await;
            bubblewrap.map_err(|error| refuse(format!("cannot start bubblewrap: {error}")))?;
            let about = Command::new("python3").args(["-I", "-c", ABOUT_PYTHON]).output().await;
            let about = about.map_err(|error| refuse(format!("cannot start python3: {error}")))?;
            let interpreter: Interpreter = serde_json::from_slice(&about.stdout).map_err(|_| {
                refuse(format!("python3 says: {}", String::from_utf8_lossy(&about.stderr)))
            })?;
            match interpreter.run(json!({ "code": "pass" }), STARTUP_SECONDS).await {
                Ok(_) => Ok(interpreter),
                Err(ProgramError::Failed(message) | ProgramError::CannotStart { message, .. }) => {
                    Err(refuse(message))
                }
            }
        };
        self.interpreter.get_or_try_init(find).await
    }

    /// What the code printed, for the model that wrote it.
    pub async fn python(&self, code: &str, timeout: f64) -> Result<String, ProgramError> {
        let SandboxRun { output, exit } = self.run(json!({ "code": code }), timeout).await?;
        Ok(match exit {
            SandboxExit::OutOfTime => format!("error: stopped after {timeout} s\n{output}"),
            SandboxExit::TooMuchOutput => format!("error: stopped for printing too much\n{output}"),
            _ if output.trim().is_empty() => "(no output)".into(),
            _ => output,
        })
    }

    pub async fn unit_tests(&self, case: &Json, timeout: f64) -> Result<String, ProgramError> {
        let SandboxRun { output, exit } = self.run(case.clone(), timeout).await?;
        let status = match exit {
            SandboxExit::Finished => "passed",
            SandboxExit::Untested => return Err(ProgramError::Failed(UNTESTED.into())),
            SandboxExit::Stopped => "failed",
            SandboxExit::OutOfTime => "timed out",
            SandboxExit::TooMuchOutput => "printed too much",
        };
        let output =
            &output[output.ceil_char_boundary(output.len().saturating_sub(QUOTED_BYTES))..];
        Ok(json!({ "correct": exit == SandboxExit::Finished, "status": status, "output": output })
            .to_string())
    }

    async fn run(&self, job: Json, timeout: f64) -> Result<SandboxRun, ProgramError> {
        let interpreter = self.ready().await?;
        let _permit = self.permits.acquire().await;
        interpreter.run(job, timeout).await
    }
}

impl Interpreter {
    async fn run(&self, mut job: Json, timeout: f64) -> Result<SandboxRun, ProgramError> {
        // Code that exits early cannot print this, and so cannot pass.
        let nonce = RandomState::new().hash_one(0);
        let end_marker = format!("finished {nonce:016x}");
        job["mark"] = end_marker.clone().into();
        job["luck"] = nonce.into();
        let broken = |cause: String| ProgramError::Failed(format!("the sandbox failed: {cause}"));
        let StartedProcess { mut process, mut stdin, mut stdout } =
            Process::start(self.command()).map_err(|error| broken(error.to_string()))?;
        let start = async {
            stdin.write_all(job.to_string().as_bytes()).await?;
            drop(stdin);
            // The harness prints one byte once its limits are set.
            stdout.read_u8().await
        };
        if !matches!(tokio::time::timeout(seconds(STARTUP_SECONDS), start).await, Ok(Ok(_))) {
            return Err(broken(process.stderr_tail().await));
        }

        let mut output = Vec::new();
        let finish = async {
            let length = stdout.take(MAX_OUTPUT_BYTES as u64).read_to_end(&mut output).await?;
            if length < MAX_OUTPUT_BYTES { process.wait().await.map(Some) } else { Ok(None) }
        };
        let ended = tokio::time::timeout(seconds(timeout), finish).await;
        let output = String::from_utf8_lossy(&output);
        let exit = match ended {
            _ if output.contains(&format!("{end_marker} in vain")) => SandboxExit::Untested,
            _ if output.contains(&end_marker) => SandboxExit::Finished,
            Err(_) => SandboxExit::OutOfTime,
            Ok(Ok(None)) => SandboxExit::TooMuchOutput,
            // Bubblewrap reports a signal inside the sandbox as an exit code, so this signal came
            // from outside.
            Ok(Ok(Some(status))) if status.code().is_none() => {
                return Err(broken(status.to_string()));
            }
            Ok(Ok(Some(_))) => SandboxExit::Stopped,
            Ok(Err(error)) => return Err(broken(error.to_string())),
        };
        Ok(SandboxRun { output: output.replace(&end_marker, ""), exit })
    }

    fn command(&self) -> Command {
        let mut command = Command::new("bwrap");
        command.args(["--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"]);
        command.args(["--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts"]);
        if self.is_root {
            // Root is exempt from the limit on processes, so the harness needs to become another
            // user.
            command.args(["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]);
        } else {
            command.arg("--unshare-user");
        }
        command.args([
            "--dev",
            "/dev",
            "--perms",
            "1777",
            "--size",
            &TMP_BYTES.to_string(),
            "--tmpfs",
            "/tmp",
        ]);
        let own = self
            .prefixes
            .iter()
            .filter(|prefix| !prefix.starts_with("/usr") && *prefix != Path::new("/"));
        let own = own.flat_map(|prefix| WITHIN_PREFIX.map(|part| prefix.join(part)));
        for path in SYSTEM.iter().map(PathBuf::from).chain(own).filter(|path| path.exists()) {
            // The parent folders are made explicitly, since those that bubblewrap makes itself are
            // closed to other users.
            let mut folders: Vec<_> = path.ancestors().skip(1).collect();
            folders.retain(|folder| folder.parent().is_some() && *folder != Path::new("/tmp"));
            for folder in folders.into_iter().rev() {
                command.arg("--dir").arg(folder);
            }
            command.arg("--ro-bind").args([&path, &path]);
        }
        // There is no /proc, in which bubblewrap's own environment could be read.
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp", "--"]);
        command.arg(&self.executable).args(["-I", "-u", "-X", "utf8", "-c", HARNESS]);
        command
    }
}
