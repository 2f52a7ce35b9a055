//! `cider regrade`: reads and grades a stored run afresh.

use std::path::PathBuf;

use super::consent::Consent;
use super::console::Terminal;
use super::force::Force;
use super::study::at_least_one;
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::models::{CallOptions, DEFAULT_CACHE};
use crate::run::regrade;

#[derive(clap::Args)]
pub struct RegradeArguments {
    /// The run's directory, which stays as it is
    directory: PathBuf,
    /// The directory of the new run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The most requests to send at once. Models are called only where a corrected answer
    /// changes a later prompt
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    concurrency: Option<usize>,
    /// The directory in which model replies are cached
    #[arg(long, value_name = "DIR", default_value = DEFAULT_CACHE)]
    cache: PathBuf,
    /// Call no model: a reply that is neither stored nor cached is an error
    #[arg(long)]
    offline: bool,
    /// With `--offline`, let a missing reply fail its task instead of stopping the run
    #[arg(long, requires = "offline")]
    allow_missing: bool,
    /// Allow API keys, and text from hidden files or files outside the project, to be sent to this host
    #[arg(long = "trust-host", value_name = "HOST")]
    trusted_hosts: Vec<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    force: Force,
}

pub fn run(arguments: RegradeArguments) -> Result<(), Error> {
    let RegradeArguments {
        directory,
        out,
        concurrency,
        cache,
        offline,
        allow_missing,
        trusted_hosts,
        consent,
        force,
    } = arguments;
    let allows_commands = consent.allow_commands;
    let call_options = CallOptions { cache, concurrency, offline, trusted_hosts, allows_commands };
    let terminal = Terminal::new()?;
    regrade(&open_run(&directory)?, &out, &call_options, allow_missing, &force.into(), &terminal)?
        .conclude(&terminal)
}
