//! `cider choose`: the most accurate method of a finished run that fits a budget per task.

use std::path::PathBuf;

use super::console::Terminal;
use super::{Format, terminal};
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::report::choose;

#[derive(clap::Args)]
pub struct ChooseArguments {
    /// A finished run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The most dollars per task, on average. An unknown price never fits
    #[arg(long, value_name = "X")]
    usd: Option<f64>,
    /// The most calls per task, on average
    #[arg(long, value_name = "N")]
    calls: Option<f64>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: ChooseArguments) -> Result<(), Error> {
    let ChooseArguments { run, usd, calls, format } = arguments;
    let console = Terminal::new()?;
    let run = open_run(&run)?;
    let best = choose(&run, usd, calls, &console)?;
    match format {
        Format::Json => terminal::print_json(&best),
        Format::Text => terminal::print(&(best.describe() + "\n")),
    }
}
