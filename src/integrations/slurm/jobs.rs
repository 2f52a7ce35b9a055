//! Slurm's commands, and the record of what was submitted.

use std::path::Path;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Console, Error};
use crate::record::{OutputFolder, Overwrite, files};

const FILE: &str = "jobs.json";
const VERSION: u32 = 1;
const SHARDS_ONLY: [&str; 3] = ["--array", "--hold", "-H"];

/// Slurm is asked for nothing that is not given here.
pub struct Resources {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub time: Option<String>,
    pub mem: Option<String>,
    /// Other options of `sbatch`.
    pub options: Vec<String>,
    /// If there are any, they replace those for the merge.
    pub merge_options: Vec<String>,
    /// Added to the environment of every job.
    pub variables: Vec<(String, String)>,
}

impl Resources {
    pub fn submit_array(&self, folder: &Path, name: &str, shards: &[usize]) -> Result<u64, Error> {
        let shards: Vec<_> = shards.iter().map(usize::to_string).collect();
        let mut sbatch = self.command(folder, name);
        sbatch.arg(format!("--array={}", shards.join(","))).arg(log_option(folder, "shard-%a"));
        submit(sbatch.args(&self.options).arg("shard.sh"))
    }

    /// It runs however the shards end, so that it can name those that are missing.
    pub fn submit_merge(
        &self,
        folder: &Path,
        name: &str,
        array: Option<u64>,
    ) -> Result<u64, Error> {
        let mut sbatch = self.command(folder, &format!("{name}-merge"));
        // A site may demand options such as `--qos` of every job. The merge already waits for the shards.
        let shared = self
            .options
            .iter()
            .filter(|option| !SHARDS_ONLY.iter().any(|own| option.starts_with(own)));
        if self.merge_options.is_empty() {
            sbatch.args(shared);
        } else {
            sbatch.args(&self.merge_options);
        }
        if let Some(id) = array {
            sbatch.arg(format!("--dependency=afterany:{id}"));
        }
        submit(
            sbatch
                .arg("--kill-on-invalid-dep=yes")
                .arg(log_option(folder, "merge"))
                .arg("merge.sh"),
        )
    }

    fn command(&self, folder: &Path, name: &str) -> Command {
        let Self { partition, account, time, mem, .. } = self;
        let given = [("partition", partition), ("account", account), ("time", time), ("mem", mem)];
        let mut sbatch = Command::new("sbatch");
        sbatch.current_dir(folder).arg("--parsable").arg(format!("--job-name=cider-{name}"));
        sbatch.envs(self.variables.iter().cloned());
        for (option, value) in given {
            if let Some(value) = value {
                sbatch.arg(format!("--{option}={value}"));
            }
        }
        sbatch
    }
}

/// Slurm reads `%` as a pattern anywhere in the full path, unless it is doubled.
fn log_option(folder: &Path, pattern: &str) -> String {
    let folder = std::path::absolute(folder).unwrap_or_default();
    format!("--output={}/{pattern}.log", folder.to_string_lossy().replace('%', "%%"))
}

fn submit(sbatch: &mut Command) -> Result<u64, Error> {
    let reply = output(sbatch).map_err(|cause| {
        Error::wrong(cause)
            .help("submit from a Slurm login node; elsewhere, use `run --shard I/N` and `merge`")
    })?;
    let id = reply.trim().split(';').next().and_then(|id| id.parse().ok());
    id.ok_or_else(|| Error::wrong(format!("sbatch named no job: {reply}")))
}

fn output(command: &mut Command) -> Result<String, String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("cannot run {name}: {error}"))?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{name} failed: {}", stderr.trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

#[derive(Serialize, Deserialize)]
pub struct Jobs {
    format_version: u32,
    pub shards: usize,
    pub array: Option<u64>,
    pub merge: Option<u64>,
}

impl Jobs {
    pub fn new(shards: usize) -> Self {
        Self { format_version: VERSION, shards, array: None, merge: None }
    }

    /// The last submission, if there was one.
    pub fn read(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(FILE);
        if !path.exists() {
            return Ok(None);
        }
        let bytes = files::read(&path)?;
        crate::record::versioned("record of jobs", &path, &bytes, VERSION).map(Some)
    }

    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let mut outputs = OutputFolder::for_new_files(folder, &Overwrite::default());
        // `read` has refused any other file of this name.
        outputs.claim(FILE, None);
        outputs.add(FILE, format!("{}\n", serde_json::json!(self)))?;
        outputs.finish()
    }

    pub fn refuse_if_queued(&self, console: &impl Console) -> Result<(), Error> {
        let queue = output(Command::new("squeue").args(["--noheader", "--me", "--format=%F"]));
        let queue = queue.inspect_err(|cause| console.warning(cause)).unwrap_or_default();
        let is_queued = |id: &String| queue.split_whitespace().any(|queued| queued == id);
        let ids = self.array.iter().chain(&self.merge).map(u64::to_string);
        let queued: Vec<_> = ids.filter(is_queued).collect();
        if queued.is_empty() {
            return Ok(());
        }
        let help = format!("wait for it, or `scancel {}`", queued.join(" "));
        Err(Error::wrong("the last submission is still queued or running").help(help))
    }
}
