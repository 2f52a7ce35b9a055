//! `cider merge`: joins shards, by replaying the whole study on their replies.

use std::path::PathBuf;

use super::console::Terminal;
use super::mlflow::Tracking;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::run::merge;

#[derive(clap::Args)]
pub struct MergeArguments {
    /// The directory of each shard, in any order
    #[arg(required = true, value_name = "DIR")]
    shards: Vec<PathBuf>,
    /// The directory of the whole run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    tracking: Tracking,
}

pub fn run(MergeArguments { shards, out, tracking }: MergeArguments) -> Result<(), Error> {
    let terminal = Terminal::new()?;
    let ended = merge(&shards, &out, open_run, &terminal)?;
    tracking.log_ended(&ended, &terminal);
    ended.conclude(&terminal)
}
