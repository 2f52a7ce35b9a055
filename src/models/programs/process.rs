//! A child process that cannot outlive `cider`, with all that it starts in turn.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::{ProgramError, SecretVariables};
use crate::language::value::ExternalProgram;

/// How much of the end of standard error is kept.
const STDERR_BYTES: usize = 2_000;
/// How long a failed process is given to exit, and then to close its standard error.
const EXIT_GRACE: Duration = Duration::from_millis(300);
/// Timeouts are capped at this many seconds, since a larger one could overflow the clock.
const LONGEST_WAIT: f64 = 1e7;

pub struct Process {
    child: Child,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
    _group: ProcessGroup,
}

pub struct StartedProcess {
    pub process: Process,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
}

impl Process {
    /// Starts a user's program in its file's folder.
    pub fn of(
        program: &ExternalProgram,
        variables: &SecretVariables,
    ) -> Result<StartedProcess, ProgramError> {
        let cannot_start = |error| ProgramError::CannotStart {
            message: format!("cannot start `{program}`: {error}"),
            help: "its first word is a program on the PATH, or a path from the folder of the `.cider` file",
        };
        let source = std::path::absolute(&program.source).map_err(cannot_start)?;
        let folder = source.parent().unwrap_or(&source);
        let words = program.words.split_first();
        let (first, arguments) =
            words.ok_or_else(|| cannot_start(io::ErrorKind::NotFound.into()))?;
        let is_path = Path::new(first).components().count() > 1;
        let mut command = Command::new(if is_path { folder.join(first) } else { first.into() });
        // Python would hold its output back for as long as it writes to a pipe.
        command.args(arguments).current_dir(folder).env("PYTHONUNBUFFERED", "1");
        variables.apply(program, &mut command)?;
        Self::start(command).map_err(cannot_start)
    }

    pub fn start(mut command: Command) -> io::Result<StartedProcess> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut child, group) = ProcessGroup::spawn(command.kill_on_drop(true))?;
        let stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stdout = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut errors = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        let tail = stderr.clone();
        let stderr_reader = tokio::spawn(async move {
            let mut buffer = [0; 4096];
            while let Ok(read @ 1..) = errors.read(&mut buffer).await {
                let mut tail = tail.lock();
                tail.extend_from_slice(&buffer[..read]);
                let excess = tail.len().saturating_sub(STDERR_BYTES);
                tail.drain(..excess);
            }
        });
        Ok(StartedProcess {
            process: Self { child, stderr, stderr_reader, _group: group },
            stdin,
            stdout,
        })
    }

    /// It is 0 once the process has been waited for.
    pub fn id(&self) -> u32 {
        self.child.id().unwrap_or_default()
    }

    /// `None` if it is still running after a short wait.
    pub async fn status(&mut self) -> Option<ExitStatus> {
        tokio::time::timeout(EXIT_GRACE, self.child.wait()).await.ok()?.ok()
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// The end of what it wrote to standard error.
    pub async fn stderr_tail(&mut self) -> String {
        if !self.stderr_reader.is_finished() {
            tokio::time::timeout(EXIT_GRACE, &mut self.stderr_reader).await.ok();
        }
        let tail = self.stderr.lock();
        String::from_utf8_lossy(&tail).trim().to_owned()
    }

    /// The error for this process. `problem` follows the program's name, as in "printed no JSON".
    pub async fn failure(&mut self, program: &ExternalProgram, problem: &str) -> ProgramError {
        let status = self.status().await.map(|status| format!(" ({status})"));
        let tail = self.stderr_tail().await;
        // The first word of a tail that was cut may be the end of a path.
        let was_cut = self.stderr.lock().len() == STDERR_BYTES;
        let whole_words = tail.split_once(char::is_whitespace).filter(|_| was_cut);
        let tail = whole_words.map_or(tail.as_str(), |(_, rest)| rest);
        let stderr = match without_own_folders(tail, Path::new(&program.source)) {
            words if words.is_empty() => words,
            words => format!("; its standard error ends:\n{words}"),
        };
        ProgramError::Failed(format!(
            "`{program}` {problem}{}{stderr}",
            status.as_deref().unwrap_or("")
        ))
    }
}

/// Runs get shared, so paths in the project of the file `source` become relative, and home is `~`.
fn without_own_folders(text: &str, source: &Path) -> String {
    let home = std::env::home_dir();
    let own = std::path::absolute(source).ok().and_then(|file| Some(file.parent()?.to_owned()));
    let holds_home = |folder: &PathBuf| home.as_ref().is_some_and(|home| home.starts_with(folder));
    let project = own.into_iter().chain(std::env::current_dir().ok());
    let project = project.filter(|folder| !holds_home(folder)).map(|folder| (folder, "."));
    let mut text = text.to_owned();
    for (folder, short) in project.chain(home.clone().map(|home| (home, "~"))) {
        // A program may have resolved the links in its own path.
        let spellings = folder.canonicalize().into_iter().chain([folder.components().collect()]);
        for spelling in spellings.filter(|folder| folder.parent().is_some()) {
            text = shorten_folder(&text, &spelling.to_string_lossy(), short);
        }
    }
    text
}

/// Writes `short` for `folder`, wherever that is not merely a part of another folder's name.
fn shorten_folder(text: &str, folder: &str, short: &str) -> String {
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let mut shortened = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(folder) {
        let rest = &text[start + folder.len()..];
        if text[..start].ends_with(is_in_a_name) || rest.starts_with(is_in_a_name) {
            continue;
        }
        shortened += text.get(copied..start).unwrap_or_default();
        copied = start + folder.len();
        if short == "." && rest.starts_with('/') {
            copied += 1;
        } else {
            shortened += short;
        }
    }
    shortened + &text[copied..]
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT))
}

/// A process group, which is killed when this is dropped. If `cider` itself is killed, a watchdog
/// process sees its input close, and kills the group.
#[cfg(any(target_os = "linux", target_os = "macos"))]
struct ProcessGroup {
    id: nix::unistd::Pid,
    _watchdog: Child,
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
impl ProcessGroup {
    fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let id = child.id().ok_or(io::ErrorKind::NotFound)?;
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", r#"read _; kill -s KILL -- "-$0""#, &id.to_string()]).env_clear();
        watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let watchdog = watchdog.process_group(0).kill_on_drop(true).spawn()?;
        Ok((child, Self { id: nix::unistd::Pid::from_raw(id.cast_signed()), _watchdog: watchdog }))
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        nix::sys::signal::killpg(self.id, nix::sys::signal::Signal::SIGKILL).ok();
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
struct ProcessGroup;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
impl ProcessGroup {
    fn spawn(_: &mut Command) -> io::Result<(Child, Self)> {
        Err(io::Error::other("programs can be started only on Linux and macOS"))
    }
}
