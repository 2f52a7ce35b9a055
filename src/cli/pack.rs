//! `cider pack`: a run as one file.

use std::path::PathBuf;

use super::{Failure, files, terminal};
use crate::archive::{self, Metadata};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's directory
    directory: PathBuf,
    /// The bundle to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(Arguments { directory, out }: Arguments) -> Result<(), Failure> {
    files::refuse_to_overwrite(
        &out,
        Metadata::outputs(&directory).iter().map(|it| directory.join(it)),
    )?;
    let checksum = files::write_with(&out, |file| Ok(archive::pack(&directory, file)?))?;
    if !Metadata::is_complete(&directory) {
        terminal::warning("this run has failed tasks, which the bundle keeps as failed");
    }
    terminal::note("a bundle holds the data and every reply; share it only if you may share those");
    terminal::print(&format!("Wrote {}, with checksum {checksum}\n", out.display()))
}
