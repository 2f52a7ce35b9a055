//! `cider probe`: tries each model with one call.

use super::consent::Consent;
use super::console::Terminal;
use super::study::{SourceArguments, at_least_one};
use crate::diagnostic::Error;
use crate::migrate::open_run;
use crate::models::broker::{Broker, Settings};
use crate::record::Selection;
use crate::run::RunRequest;
use crate::run::probe::probe;

#[derive(clap::Args)]
pub struct ProbeArguments {
    #[command(flatten)]
    source: SourceArguments,
    /// Estimate for only the first N tasks
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    limit: Option<usize>,
    /// Estimate the time for this many requests at once
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    concurrency: Option<usize>,
    /// Allow API keys, and text from hidden files or files outside the project, to be sent to this host
    #[arg(long = "trust-host", value_name = "HOST")]
    trusted_hosts: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

pub fn run(arguments: ProbeArguments) -> Result<(), Error> {
    let ProbeArguments { source, limit, concurrency, trusted_hosts, consent } = arguments;
    let terminal = Terminal::new()?;
    let request = RunRequest {
        source: source.into(),
        selection: Selection { limit, ..Selection::default() },
        out: None,
        open_run,
    };
    let study = request.prepare(&terminal)?.study;
    let mut broker =
        Broker::new(Settings { concurrency, trusted_hosts, ..Settings::online(&study) });
    if consent.allow_commands {
        broker.allow_programs(study.secret_variables());
    }
    probe(&study, &broker, &terminal)
}
