//! `cider run`: runs a study, or resumes it.

use super::consent::Consent;
use super::console::Terminal;
use super::force::Force;
use super::mlflow::Tracking;
use super::study::StudyArguments;
use super::{Format, error, terminal};
use crate::diagnostic::Error;
use crate::models::CallOptions;
use crate::run::Launch;

#[derive(clap::Args)]
pub struct RunArguments {
    #[command(flatten)]
    options: StudyArguments,
    #[command(flatten)]
    tracking: Tracking,
    #[command(flatten)]
    consent: Consent,
    /// Give this shard only its share of the experiment's budget
    #[arg(long, requires = "shard")]
    divide_budget: bool,
    /// With `--offline`, let a missing reply fail its task instead of stopping the run
    #[arg(long, requires = "offline")]
    allow_missing: bool,
    /// Call the models directly, even if a batch that was already submitted has the same calls
    #[arg(long, conflicts_with = "batch")]
    abandon_batch: bool,
    /// Continue even if the first calls all fail, or their replies have no answer
    #[arg(long)]
    keep_going: bool,
    /// The output format; `json` prints a summary for scripts instead of the tables
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: RunArguments) -> Result<(), Error> {
    let RunArguments {
        options,
        tracking,
        consent,
        divide_budget,
        allow_missing,
        abandon_batch,
        keep_going,
        format,
        force,
    } = arguments;
    let call_options =
        CallOptions { allows_commands: consent.allow_commands, ..options.call_options() };
    let batch = options.batch;
    let console = Terminal::new()?;
    let launch = Launch {
        call_options,
        divide_budget,
        allow_missing,
        batch,
        abandon_batch,
        keep_going,
        overwrite: force.into(),
    };
    let ended = launch.run(&options.request(), &console);
    if let (Err(refusal), Format::Json) = (&ended, format) {
        terminal::print_json(&error::json(refusal))?;
    }
    let ended = ended?;
    tracking.log_ended(&ended, &console);
    match format {
        Format::Text => ended.conclude(&console),
        Format::Json => {
            terminal::print_json(&ended.summary())?;
            ended.require_whole(&console)
        }
    }
}
