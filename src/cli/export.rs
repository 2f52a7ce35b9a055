//! `cider export`: a run as flat tables.

use std::path::PathBuf;

use super::console::Terminal;
use super::force::Force;
use super::terminal;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::report::{ExportFormat, ExportTable, export};

#[derive(clap::Args)]
pub struct ExportArguments {
    /// The run's directory
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The folder for `results`, `messages` and `exposures`, for `raw/`, or for `chat.jsonl`
    #[arg(long, value_name = "OUT")]
    out: PathBuf,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: ExportFormat,
    /// Write only this table; may be repeated
    #[arg(long = "table", value_enum, value_name = "NAME")]
    tables: Vec<ExportTable>,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: ExportArguments) -> Result<(), Error> {
    let ExportArguments { run, out, format, tables, force } = arguments;
    let console = Terminal::new()?;
    for path in export(&open_run(&run)?, &out, format, &tables, &force.into(), &console)? {
        terminal::note(&format!("wrote {}", path.display()));
    }
    Ok(())
}
