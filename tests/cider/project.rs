//! A temporary folder in which `cider` runs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

pub struct Project {
    directory: TempDir,
    environment: Vec<(String, String)>,
}

impl Project {
    pub fn new() -> Self {
        Self { directory: TempDir::new().unwrap(), environment: Vec::new() }
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    /// With a copy of all that a folder holds.
    pub fn copy_of(folder: impl AsRef<Path>) -> Self {
        let files = files_under(folder.as_ref()).into_iter();
        files.fold(Self::new(), |project, (name, content)| project.file(&name, content))
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Sees only the variables given to [`Self::env`], so no real key or host reaches a test.
    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cider"));
        command.args(arguments).current_dir(&self.directory).stdin(Stdio::null());
        command.env_clear().envs(self.environment.iter().cloned());
        command
    }

    pub fn run(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Output {
        self.command(arguments).output().unwrap().into()
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    #[track_caller]
    pub fn jsonl(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Each row, by column name.
    #[track_caller]
    /// The lines of a run's `predictions.jsonl` that are of one method.
    pub fn predictions_of(&self, run: &str, method: &str) -> Vec<Value> {
        let mut lines = self.jsonl(&format!("{run}/predictions.jsonl"));
        lines.retain(|line| line["method"] == method);
        lines
    }

    /// The lines of a run's `records.jsonl.zst`.
    pub fn records(&self, run: &str) -> Vec<Value> {
        let compressed = fs::read(self.path(&format!("{run}/records.jsonl.zst"))).unwrap();
        let lines = zstd::decode_all(&compressed[..]).unwrap();
        serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect()
    }

    /// Makes a run's metadata vouch for its files as they now are, as a forger would.
    pub fn reseal(&self, run: &str) {
        let mut metadata = self.json(&format!("{run}/run_metadata.json"));
        for (name, checksum) in metadata["checksums"].as_object_mut().unwrap() {
            let bytes = fs::read(self.path(&format!("{run}/{name}"))).unwrap();
            *checksum =
                serde_json::json!({ "bytes": bytes.len(), "crc32": crc32fast::hash(&bytes) });
        }
        self.write(&format!("{run}/run_metadata.json"), metadata.to_string());
    }

    pub fn edit_manifest(&self, run: &str, edit: impl FnOnce(&mut Value)) {
        let name = format!("{run}/inputs/manifest.json");
        let mut manifest = self.json(&name);
        edit(&mut manifest);
        self.write(&name, manifest.to_string());
        self.reseal(run);
    }

    /// Changes the copy that a run keeps of one of its files.
    pub fn edit_input(&self, run: &str, path: &str, edit: impl FnOnce(String) -> String) {
        self.edit_manifest(run, |manifest| {
            let digest = &mut manifest["files"][path];
            let edited = edit(self.read(&format!("{run}/inputs/{}", digest.as_str().unwrap())));
            *digest = sha256(edited.as_bytes()).into();
            self.write(&format!("{run}/inputs/{}", sha256(edited.as_bytes())), edited);
        });
    }

    pub fn csv(&self, name: &str) -> Vec<BTreeMap<String, String>> {
        let text = self.read(name);
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }
}

/// The content of each file, by its path within `folder`.
pub fn files_under(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() {
            let inner = files_under(&entry.path()).into_iter();
            files.extend(inner.map(|(inner, content)| (format!("{name}/{inner}"), content)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// Polls until the condition holds. The deadline only keeps a broken test from hanging for ever, and
/// is far beyond what a slow machine needs.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(600);
    while !holds() {
        assert!(Instant::now() < deadline, "the condition never held");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Sends Ctrl-C, and gives the exit status.
pub fn interrupt(child: &mut std::process::Child) -> Option<i32> {
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    child.wait().unwrap().code()
}

#[derive(Debug)]
pub struct Output {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Exit status 1, with this text on stderr.
    #[track_caller]
    pub fn fails_with(self, text: &str) -> Self {
        self.exits(1).says(text)
    }

    /// This text is on stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}:\n{}", self.stderr);
        self
    }

    /// This text is on stdout.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// The absolute path of a file in this repository, which must exist.
#[track_caller]
pub fn repository(path: &str) -> String {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    assert!(Path::new(&path).exists(), "{path} is missing");
    path
}

/// The absolute path of a file in the reference material beside this repository.
#[track_caller]
pub fn shared(path: &str) -> String {
    repository(&format!("../shared/{path}"))
}

pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
