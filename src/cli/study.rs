//! The options that name a study.

use std::path::PathBuf;

use crate::migrate::open_run;
use crate::models::{CallOptions, DEFAULT_CACHE};
use crate::record::{Override, Selection, Shard};
use crate::run;
use crate::run::RunRequest;

#[derive(clap::Args, Clone)]
pub struct SourceArguments {
    /// The `.cider` file that declares the experiment
    pub file: String,
    /// The experiment to use, if the file has several
    #[arg(long, value_name = "NAME")]
    pub experiment: Option<String>,
    /// Set the value of a `param` of the file; text needs no quotes; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    pub overrides: Vec<Override>,
}

/// What `run` and `plan` both take.
#[derive(clap::Args, Clone)]
pub struct StudyArguments {
    #[command(flatten)]
    pub source: SourceArguments,
    /// The run's directory [default: runs/<experiment>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Use only the first N tasks
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub limit: Option<usize>,
    /// Use only this method; may be repeated
    #[arg(long = "method", value_name = "NAME")]
    pub methods: Vec<String>,
    /// Use only this task; may be repeated
    #[arg(long = "task", value_name = "ID")]
    pub tasks: Vec<String>,
    /// The most requests to send at once
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pub concurrency: Option<usize>,
    /// The directory in which model replies are cached
    #[arg(long, value_name = "DIR", default_value = DEFAULT_CACHE)]
    pub cache: PathBuf,
    /// Call no model: a reply that is not cached is an error
    #[arg(long)]
    pub offline: bool,
    /// Use only shard I of N: every Nth task, starting from task I (counted from 0)
    #[arg(long, value_name = "I/N", value_parser = shard)]
    pub shard: Option<Shard>,
    /// Use the providers' batch APIs, which are slower and cheaper
    #[arg(long)]
    pub batch: bool,
    /// Allow API keys, and text from hidden files or files outside the project, to be sent to this host
    #[arg(long = "trust-host", value_name = "HOST")]
    pub trusted_hosts: Vec<String>,
}

pub fn assignment(text: &str) -> Result<Override, String> {
    let (name, value) = text.split_once('=').ok_or("write it as `name=value`")?;
    Ok((name.trim().into(), value.into()))
}

pub fn at_least_one(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|count| *count > 0).ok_or("it must be a whole number from 1".into())
}

fn shard(text: &str) -> Result<Shard, String> {
    let parts = text
        .split_once('/')
        .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
    let (index, count) = parts.filter(|(index, count)| index < count).ok_or(
        "write it as `I/N`, with I from 0 to N − 1: the shards of three are 0/3, 1/3 and 2/3",
    )?;
    Ok(Shard { index, count })
}

impl From<SourceArguments> for run::ExperimentSource {
    fn from(SourceArguments { file, experiment, overrides }: SourceArguments) -> Self {
        Self { file, experiment, overrides }
    }
}

impl StudyArguments {
    /// As they would be typed, without those of the source, `--out` and `--shard`.
    pub fn words(&self) -> Vec<String> {
        let mut words = vec![format!("--cache={}", self.cache.display())];
        words.extend(self.request().selection.words());
        if let Some(slots) = self.concurrency {
            words.push(format!("--concurrency={slots}"));
        }
        if self.offline {
            words.push("--offline".into());
        }
        if self.batch {
            words.push("--batch".into());
        }
        words.extend(self.trusted_hosts.iter().map(|host| format!("--trust-host={host}")));
        words
    }

    pub fn request(&self) -> RunRequest {
        let Self { source, limit, shard, methods, tasks, out, .. } = self.clone();
        RunRequest {
            source: source.into(),
            selection: Selection { limit, shard, methods, tasks },
            out,
            open_run,
        }
    }

    pub fn call_options(&self) -> CallOptions {
        let Self { cache, concurrency, offline, trusted_hosts, .. } = self.clone();
        CallOptions { cache, concurrency, offline, trusted_hosts, allows_commands: false }
    }
}
