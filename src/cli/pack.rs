//! `cider pack`: a run as one file.

use std::path::PathBuf;

use super::console::Terminal;
use super::force::Force;
use super::terminal;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::run::pack;

#[derive(clap::Args)]
pub struct PackArguments {
    /// The run's directory
    directory: PathBuf,
    /// The bundle file to write, such as run.zip
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Pack the run even if something in it looks like an API key
    #[arg(long)]
    allow_keys: bool,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: PackArguments) -> Result<(), Error> {
    let PackArguments { directory, out, allow_keys, force } = arguments;
    let console = Terminal::new()?;
    let checksum = pack(&open_run(&directory)?, &out, allow_keys, &force.into(), &console)?;
    terminal::note("a bundle holds the data and every reply; share it only if you may share those");
    terminal::print(&format!("Wrote {}, with checksum {checksum}\n", out.display()))
}
