//! `cider choose`: the most accurate method of a finished run that fits a budget per task.

use std::path::PathBuf;

use super::console::Terminal;
use super::study::assignment;
use super::{Format, terminal};
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::record::Override;
use crate::report::{ChoiceRequest, choose};

#[derive(clap::Args)]
pub struct ChooseArguments {
    /// The directory of a finished run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The most dollars per task, on average. A method whose price is unknown is never chosen
    #[arg(long, value_name = "X")]
    usd: Option<f64>,
    /// The most calls per task, on average
    #[arg(long, value_name = "N")]
    calls: Option<f64>,
    /// Choose only among these methods
    #[arg(long = "method", value_name = "NAME")]
    methods: Vec<String>,
    /// Choose only among the settings of a sweep that have this value
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = assignment)]
    swept: Vec<Override>,
    /// The output format
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: ChooseArguments) -> Result<(), Error> {
    let ChooseArguments { run, usd, calls, methods, swept, format } = arguments;
    let console = Terminal::new()?;
    let run = open_run(&run)?;
    let request = ChoiceRequest { max_usd: usd, max_calls: calls, methods, swept };
    let best = choose(&run, &request, &console)?;
    match format {
        Format::Json => terminal::print_json(&best),
        Format::Text => terminal::print(&(best.describe() + "\n")),
    }
}
