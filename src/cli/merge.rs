//! `cider merge`: joins shards, by replaying the whole study on their replies.

use std::path::PathBuf;

use super::console::Terminal;
use super::force::Force;
use super::mlflow::Tracking;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::models::DEFAULT_CACHE;
use crate::run::merge;

#[derive(clap::Args)]
pub struct MergeArguments {
    /// The directory of each shard, in any order
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The directory of the whole run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The cache that gets the shards' replies
    #[arg(long, value_name = "DIR", default_value = DEFAULT_CACHE)]
    cache: PathBuf,
    #[command(flatten)]
    tracking: Tracking,
    #[command(flatten)]
    force: Force,
}

pub fn run(
    MergeArguments { shards, out, cache, tracking, force }: MergeArguments,
) -> Result<(), Error> {
    let terminal = Terminal::new()?;
    let ended = merge(&shards, &out, &cache, &force.into(), open_run, &terminal)?;
    tracking.log_ended(&ended, &terminal);
    ended.conclude(&terminal)
}
