//! Runs a study into its directory, or resumes it.

use std::sync::Arc;

use serde_json::json;

use super::{Console, Ended, RunRequest, Runner};
use crate::diagnostic::{Error, count};
use crate::models::CallOptions;
use crate::models::store::Ledger;
use crate::record::{Directory, Metadata, Occupied};

#[derive(Default)]
pub struct Launch {
    pub call_options: CallOptions,
    /// Give a shard only its share of the budget.
    pub divide_budget: bool,
    pub allow_missing: bool,
    pub batch: bool,
    pub abandon_batch: bool,
    pub keep_going: bool,
}

impl Launch {
    pub fn run(&self, order: &RunRequest, console: &impl Console) -> Result<Ended, Error> {
        let CallOptions { concurrency, offline, .. } = self.call_options;
        let metadata = Metadata::now(
            json!({ "concurrency": concurrency, "offline": offline, "batch": self.batch }),
        );
        let mut prepared = order.prepare(console)?;
        if self.batch && prepared.study.blocks() > 0 {
            return Err(Error::wrong(
                "`--batch` sends every task at once, so the run cannot stop early",
            )
            .help("leave out `--batch`, or remove `stop`"));
        }
        if self.divide_budget {
            prepared.study.budget = prepared.study.share_of_budget();
        }
        let occupied = if order.out.is_some() { Occupied::Refuse } else { Occupied::MoveAside };
        let (path, manifest) = (&prepared.directory, &prepared.inputs.manifest);
        let directory = Directory::claim(path, manifest, occupied, &prepared.changes)?;
        directory.displaced.iter().for_each(|what| console.note(what));
        let mut stored = prepared.inherit(console)?;
        stored.allows_missing = self.allow_missing;
        let study = prepared.study;
        let ledger = match study.calls_out() {
            true => Ledger::open(&directory.path)?,
            false => Ledger::in_memory(),
        };
        let mut broker = self.call_options.broker(&study, ledger)?;
        if self.keep_going {
            broker.keep_going();
        }
        let mut runner = Runner::new(study, broker, stored);
        self.use_batches(&mut runner, console)?;
        let runner = Arc::new(runner);
        let staged = directory.stage(&runner, &prepared.inputs, &metadata, console)?;
        directory.publish(&staged.files)?;
        console.spending(&runner);
        let (manifest, directory) = (prepared.inputs.manifest, prepared.directory);
        Ok(Ended { runner, manifest, staged, directory })
    }

    fn use_batches(&self, runner: &mut Runner, console: &impl Console) -> Result<(), Error> {
        if self.batch {
            let announce =
                |calls| console.note(&format!("waiting for a wave of {}", count(calls, "call")));
            return Ok(console.wait(runner.batch(announce))?);
        }
        if !self.call_options.offline && !self.abandon_batch && runner.has_pending_batch()? {
            return Err(Error::wrong("an earlier run left a batch that holds some of these calls")
                .help("collect it with `--batch`, or pay for them again with `--abandon-batch`"));
        }
        Ok(())
    }
}
