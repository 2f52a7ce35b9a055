//! How a command may reach models.

use std::path::{Path, PathBuf};

use super::broker::{Broker, Budget, Keys, Settings};
use super::store::{Cache, Ledger, StoreError, folders};
use crate::diagnostic::Error;
use crate::language::plan::{ProgramToStart, Study, StudyBudget};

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
    /// `directory` is the run's, where it keeps its ledger over all resumes.
    pub fn broker(&self, study: &Study, directory: Option<&Path>) -> Result<Broker, Error> {
        let ledger = match directory.filter(|_| study.calls_out()) {
            Some(directory) => Ledger::open(directory)?,
            None => Ledger::in_memory(),
        };
        let StudyBudget { calls, tokens, usd } = study.budget;
        let mut broker = Broker::new(Settings {
            cache: study.calls_out().then(|| self.open_cache(study)).transpose()?,
            ledger,
            budget: Budget { calls, tokens, usd },
            concurrency: self.concurrency,
            offline: self.offline,
            keys: Keys::for_study(study),
            trusted_hosts: self.trusted_hosts.clone(),
        });
        if study.starts().iter().any(|start| matches!(start, ProgramToStart::Program(_))) {
            broker.use_run_cache(match directory {
                Some(directory) => Cache::open(&folders::run_cache(directory))?,
                None => Cache::in_memory()?,
            });
        }
        if self.allows_commands {
            broker.allow_programs(study.secret_variables());
        }
        Ok(broker)
    }

    /// A broker that only finds what is cached for the run in `directory`, and creates nothing.
    pub fn broker_to_look(&self, study: &Study, directory: &Path) -> Result<Broker, Error> {
        let of_shard = study.setup.shard.map(|shard| folders::shard_cache(&self.cache, shard));
        let cache = match of_shard.as_deref().map(Cache::open_existing).transpose()?.flatten() {
            Some(of_shard) => Some(of_shard.backed_by(Cache::open_to_read(&self.cache)?)),
            None => Cache::open_existing(&self.cache)?,
        };
        let mut broker = Broker::offline(cache);
        if let Some(cache) = Cache::open_existing(&folders::run_cache(directory))? {
            broker.use_run_cache(cache);
        }
        Ok(broker)
    }

    /// A shard writes to a cache of its own, and also reads the main one.
    pub fn open_cache(&self, study: &Study) -> Result<Cache, StoreError> {
        let Some(shard) = study.setup.shard else { return Cache::open(&self.cache) };
        let own = Cache::open(&folders::shard_cache(&self.cache, shard))?;
        Ok(own.backed_by(Cache::open_to_read(&self.cache)?))
    }
}
