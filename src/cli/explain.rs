//! `cider explain`: one result in full.

use crate::diagnostic::Console;

use std::path::PathBuf;

use super::console::Terminal;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::report::explain::{WantedResult, explain};

#[derive(clap::Args)]
pub struct ExplainArguments {
    /// The run's directory
    directory: PathBuf,
    /// The task's id, if the run has several
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// The method's name in the results
    #[arg(long, value_name = "NAME")]
    method: String,
    /// The task's dataset, if several have this id
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
    /// The seed [default: the first]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The cell of a sweep, counted from 1 [default: the first]
    #[arg(long, value_name = "N")]
    cell: Option<usize>,
}

pub fn run(arguments: ExplainArguments) -> Result<(), Error> {
    let ExplainArguments { directory, task, method, dataset, seed, cell } = arguments;
    let terminal = Terminal::new()?;
    let wanted = WantedResult { task, method, dataset, seed, cell };
    terminal.print(&explain(&open_run(&directory)?, &wanted, &terminal)?)
}
