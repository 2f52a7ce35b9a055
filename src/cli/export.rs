//! `cider export`: a run as flat tables.

use std::path::PathBuf;

use super::console::Terminal;
use super::terminal;
use crate::diagnostic::Error;
use crate::report::{Format, export};

#[derive(clap::Args)]
pub struct Arguments {
    /// The run's directory
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The folder for `results`, `messages` and `exposures`
    #[arg(long, value_name = "OUT")]
    out: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(Arguments { run, out, format }: Arguments) -> Result<(), Error> {
    for path in export(&run, &out, format, &Terminal::new()?)? {
        terminal::note(&format!("wrote {}", path.display()));
    }
    Ok(())
}
