//! `cider report`: writes a run's report again, by replaying it.

use std::path::PathBuf;

use super::console::Terminal;
use super::mlflow::Tracking;
use crate::diagnostic::Error;
use crate::run::{Console, rewrite_report};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's directory
    directory: PathBuf,
    #[command(flatten)]
    tracking: Tracking,
}

pub fn run(Arguments { directory, tracking }: Arguments) -> Result<(), Error> {
    let terminal = Terminal::new()?;
    let ended = rewrite_report(&directory, &terminal)?;
    tracking.log(&terminal, &ended);
    terminal.print(&ended.staged.text)?;
    terminal.note(&format!("wrote {}", directory.join("report.html").display()));
    Ok(())
}
