//! What `ask` and `serve` share: an experiment's methods, and what one question may cost.

use std::path::Path;

use super::consent::Consent;
use super::study::{SourceArguments, at_least_one};
use super::terminal;
use crate::diagnostic::Error;
use crate::models::DEFAULT_CACHE;
use crate::models::broker::{Broker, Budget, Settings};
use crate::models::store::{Cache, Disk};
use crate::run;
use crate::run::Responder;

/// A question's limit if neither the command nor the experiment sets one.
const DEFAULT_MAX_TOKENS: u64 = 2_000_000;

#[derive(clap::Args)]
pub struct ResponderArguments {
    #[command(flatten)]
    source: SourceArguments,
    /// The most calls for one question [default: the experiment's budget]
    #[arg(long, value_name = "N")]
    max_calls: Option<u64>,
    /// The most tokens for one question [default: the experiment's budget, or 2000000]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// The most dollars for one question [default: the experiment's budget]
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_usd: Option<f64>,
    /// The most requests to send to the models at once
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    concurrency: Option<usize>,
    /// Allow API keys, and text from hidden files or files outside the project, to be sent to this host
    #[arg(long = "trust-host", value_name = "HOST")]
    trusted_hosts: Vec<String>,
    #[command(flatten)]
    consent: Consent,
}

fn dollars(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|usd| *usd >= 0.0).ok_or("it must be a number, 0 or more".into())
}

impl ResponderArguments {
    pub fn responder(self, cache: Option<&Path>) -> Result<Responder, Error> {
        let cache_of_fits = cache.unwrap_or(Path::new(DEFAULT_CACHE));
        let study =
            run::ExperimentSource::from(self.source).methods(&Disk::default(), cache_of_fits)?;
        let cache = cache.filter(|_| study.calls_out()).map(Cache::open).transpose()?;
        let Self { concurrency, trusted_hosts, .. } = self;
        let mut broker =
            Broker::new(Settings { cache, concurrency, trusted_hosts, ..Settings::online(&study) });
        if self.consent.allow_commands {
            broker.allow_programs(study.secret_variables());
        } else {
            broker.check_consent(&study.starts())?;
        }
        let tokens = self.max_tokens.or(study.budget.tokens).or(Some(DEFAULT_MAX_TOKENS));
        let limits = Budget { calls: self.max_calls, tokens, usd: self.max_usd };
        let responder = Responder::new(study, broker, limits)?;
        if responder.is_simulated() {
            terminal::warning("this experiment has simulated agents, whose answers mean nothing");
        }
        Ok(responder)
    }
}
