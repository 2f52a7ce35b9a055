//! How a command may reach models.

use std::path::PathBuf;

use super::broker::{Broker, Budget, Keys, Settings};
use super::store::{Cache, Ledger};
use crate::diagnostic::Error;
use crate::language::plan::{Study, StudyBudget};

pub const DEFAULT_CACHE: &str = ".cider-cache";

#[derive(Clone, Default)]
pub struct CallOptions {
    pub cache: PathBuf,
    pub concurrency: Option<usize>,
    pub offline: bool,
    pub trusted_hosts: Vec<String>,
    pub allows_commands: bool,
}

impl CallOptions {
    pub fn broker(&self, study: &Study, ledger: Ledger) -> Result<Broker, Error> {
        let StudyBudget { calls, tokens, usd } = study.budget;
        let mut broker = Broker::new(Settings {
            cache: study.calls_out().then(|| Cache::open(&self.cache_of(study))).transpose()?,
            ledger,
            budget: Budget { calls, tokens, usd },
            concurrency: self.concurrency,
            offline: self.offline,
            keys: Keys::from_environment(),
            trusted_hosts: self.trusted_hosts.clone(),
        });
        if self.allows_commands {
            broker.allow_programs(study.secret_variables());
        }
        Ok(broker)
    }

    /// Shards may run on different hosts, which cannot share a database.
    pub fn cache_of(&self, study: &Study) -> PathBuf {
        match study.setup.shard {
            Some(shard) => self.cache.join(format!("shard-{}-of-{}", shard.index, shard.count)),
            None => self.cache.clone(),
        }
    }
}
