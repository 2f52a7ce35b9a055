//! `cider calibrate`: maps a method's confidence to the accuracy that it had in a finished run.

use std::path::PathBuf;

use super::console::Terminal;
use super::force::Force;
use super::terminal;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::record::write_output;
use crate::report::calibrate;

#[derive(clap::Args)]
pub struct CalibrateArguments {
    /// The directory of a finished run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The method's name in the run's results
    #[arg(long, value_name = "NAME")]
    method: String,
    /// Where to write the fit [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: CalibrateArguments) -> Result<(), Error> {
    let CalibrateArguments { run, method, out, force } = arguments;
    let console = Terminal::new()?;
    let text = calibrate(&open_run(&run)?, &method, &console)?;
    match out {
        Some(out) => write_output(&out, &text, "calibrate", &force.into()),
        None => terminal::print(&text),
    }
}
