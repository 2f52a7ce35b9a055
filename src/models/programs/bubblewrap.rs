//! Finds Python, builds the bubblewrap command that confines it, and explains why that may fail.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tokio::process::Command;

use super::ProgramError;
use super::harness::{self, Module};

const SYSTEM: [&str; 7] =
    ["/usr", "/bin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"];
/// Only these parts of a prefix are shared, since a virtual environment may be the project's own
/// folder.
const WITHIN_PREFIX: [&str; 4] = ["bin", "lib", "lib64", "pyvenv.cfg"];
const TMP_BYTES: usize = 64 << 20;
/// With a thread and a memory pool for each core, code would pass the limits on a large machine.
const VARIABLES: [(&str, &str); 9] = [
    ("PYTHONHASHSEED", "0"),
    ("MALLOC_ARENA_MAX", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("MKL_NUM_THREADS", "1"),
    ("NUMEXPR_NUM_THREADS", "1"),
    ("NUMBA_NUM_THREADS", "1"),
    ("RAYON_NUM_THREADS", "1"),
    ("POLARS_MAX_THREADS", "1"),
];

const INSTALL: &str = "`python` and `unit_tests` need Linux, with `python3` (3.8 or later) and \
    bubblewrap (`bwrap`, 0.7 or later) on the PATH";
const APPARMOR: &str = "bubblewrap is installed, but AppArmor seems to stop it, as it does from \
    Ubuntu 24.04 on. Give `bwrap` an AppArmor profile that allows `userns` (see \
    docs/reference/sandbox.md), or lift the restriction for all programs with `sudo sysctl \
    kernel.apparmor_restrict_unprivileged_userns=0`. In a container, do that on the host";
const CONTAINER: &str = "bubblewrap is installed, but may not make its namespaces, as is usual in \
    a container. With Docker, run as a user other than root, with \
    `--security-opt seccomp=unconfined --security-opt apparmor=unconfined`. Outside a container, \
    the sysctls `user.max_user_namespaces` and `kernel.unprivileged_userns_clone` must not be 0";
const UNKNOWN: &str = "bubblewrap and `python3` are installed, but do not start together. The \
    sandbox needs Python 3.8 or later; see docs/reference/sandbox.md";

/// Words of bubblewrap's errors, with the help for each.
const CAUSES: [(&str, &str); 6] = [
    ("setting up uid map", APPARMOR),
    ("loopback: Failed RTM_", APPARMOR),
    ("new namespace", CONTAINER),
    ("Failed to make / slave", CONTAINER),
    ("pivot_root", CONTAINER),
    ("Unknown option", INSTALL),
];

#[derive(Deserialize)]
pub struct Interpreter {
    executable: PathBuf,
    prefixes: Vec<PathBuf>,
    is_root: bool,
    /// Of each module of the harness, in hex.
    bytecode: HashMap<String, String>,
}

/// The error for a sandbox that is installed, and failed with this message.
pub fn refusal(message: &str) -> ProgramError {
    let cause = CAUSES.iter().find(|(words, _)| message.contains(words));
    no_sandbox(message, cause.map_or(UNKNOWN, |(_, help)| help))
}

fn no_sandbox(reason: &str, help: &'static str) -> ProgramError {
    ProgramError::CannotStart { message: format!("there is no sandbox: {reason}"), help }
}

impl Interpreter {
    /// The first `python3` on the PATH.
    pub async fn find() -> Result<Self, ProgramError> {
        let missing = |reason: String| no_sandbox(&reason, INSTALL);
        let bubblewrap = Command::new("bwrap").arg("--version").output().await;
        bubblewrap.map_err(|error| missing(format!("cannot start bubblewrap: {error}")))?;
        let modules = harness::all_modules().flat_map(|module| [module.name, module.source]);
        let mut python = Command::new("python3");
        let about = python.args(["-I", "-c", harness::ABOUT]).args(modules).output().await;
        let about = about.map_err(|error| missing(format!("cannot start python3: {error}")))?;
        serde_json::from_slice(&about.stdout).map_err(|_| {
            missing(format!("python3 says: {}", String::from_utf8_lossy(&about.stderr)))
        })
    }

    /// The command that starts a job, made of these modules, in a new sandbox.
    pub fn command(&self, modules: &[Module]) -> Command {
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
        for (name, value) in VARIABLES {
            command.args(["--setenv", name, value]);
        }
        command.args(["--dev", "/dev"]);
        // `multiprocessing` keeps its locks in the second.
        for folder in ["/tmp", "/dev/shm"] {
            command.args(["--perms", "1777", "--size", &TMP_BYTES.to_string(), "--tmpfs", folder]);
        }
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
        // With `-I`, Python would ignore PYTHONHASHSEED.
        command.arg(&self.executable).args(["-s", "-u", "-X", "utf8", "-c", harness::START]);
        for module in modules {
            command.arg(module.name).args(self.bytecode.get(module.name));
        }
        command
    }
}
