//! `cider compare`: what changed between two runs.

use crate::diagnostic::Console;

use std::path::PathBuf;

use super::console::Terminal;
use super::{Format, terminal};
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::report::compare_runs;

#[derive(clap::Args)]
pub struct CompareArguments {
    /// The directory of the baseline run
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The directory of the run whose gains and losses are shown
    #[arg(value_name = "B")]
    second: PathBuf,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: CompareArguments) -> Result<(), Error> {
    let CompareArguments { first, second, format } = arguments;
    let console = Terminal::new()?;
    let comparison = compare_runs(&open_run(&first)?, &open_run(&second)?, &console)?;
    match format {
        Format::Json => terminal::print_json(&comparison),
        Format::Text => console.print(&comparison.describe()),
    }
}
