//! `cider pack`: a run as one file.

use std::path::PathBuf;

use super::console::Terminal;
use super::terminal;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::record::pack;

#[derive(clap::Args)]
pub struct PackArguments {
    /// The run's directory
    directory: PathBuf,
    /// The bundle to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(arguments: PackArguments) -> Result<(), Error> {
    let PackArguments { directory, out } = arguments;
    let console = Terminal::new()?;
    let checksum = pack(&open_run(&directory)?, &out, &console)?;
    terminal::note("a bundle holds the data and every reply; share it only if you may share those");
    terminal::print(&format!("Wrote {}, with checksum {checksum}\n", out.display()))
}
