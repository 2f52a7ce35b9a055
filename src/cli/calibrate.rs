//! `cider calibrate`: maps a method's confidence to the accuracy that it had in a finished run.

use std::path::PathBuf;

use super::console::Terminal;
use super::terminal;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::record::files;
use crate::report::calibrate;

#[derive(clap::Args)]
pub struct Arguments {
    /// A finished run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The method, as the run's table names it
    #[arg(long, value_name = "NAME")]
    method: String,
    /// Where to write the fit [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(Arguments { run, method, out }: Arguments) -> Result<(), Error> {
    let console = Terminal::new()?;
    let text = calibrate(&open_run(&run)?, &method, &console)?;
    out.map_or_else(|| terminal::print(&text), |out| files::write(&out, &text))
}
