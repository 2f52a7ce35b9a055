//! Runs a study into its directory, or resumes it.

use crate::diagnostic::count;

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::earlier::EarlierRun;
use super::invocation::Invocation;
use super::replaced_models::forget_replaced_models;
use super::stage::Staging;
use super::{EndedRun, PreparedRun, Progress, RunRequest, Runner};
use crate::diagnostic::{Console, Error};
use crate::language::plan::Study;
use crate::models::CallOptions;
use crate::models::broker::Broker;
use crate::models::store::Ledger;
use crate::record::{FORMAT_VERSION, Inputs, Manifest, Overwrite, RunDirectory, Setup, Trial};

const MAX_CHANGES_NAMED: usize = 6;
/// Beside a finished run, which may be another experiment, `cider fit` keeps its ledger here. The next
/// run takes that over, so that one budget covers both.
const FIT_FOLDER: &str = "fit";

#[derive(Default)]
pub struct Launch {
    pub call_options: CallOptions,
    /// Give a shard only its share of the budget.
    pub divide_budget: bool,
    pub allow_missing: bool,
    pub batch: bool,
    pub abandon_batch: bool,
    pub keep_going: bool,
    pub overwrite: Overwrite,
}

/// What is to be done about another experiment in the run's directory.
struct Takeover<'a> {
    occupant: Option<&'a EarlierRun>,
    /// `None` unless the occupant is another experiment.
    differences: Option<Vec<String>>,
    /// A directory that the user named is never renamed.
    may_move_aside: bool,
}

impl Launch {
    pub fn run(&self, request: &RunRequest, progress: &impl Progress) -> Result<EndedRun, Error> {
        let CallOptions { concurrency, offline, .. } = self.call_options;
        let invocation = Invocation::now(
            json!({ "concurrency": concurrency, "offline": offline, "batch": self.batch }),
        );
        let prepared = request.prepare(progress)?;
        if self.batch && prepared.study.setup.may_stop_early() {
            let error =
                Error::wrong("`--batch` sends every task at once, so the run cannot stop early");
            return Err(error.help("leave out `--batch`, or remove `stop`"));
        }
        let overwrite = self.overwrite.reading(prepared.study.files_read());
        let directory = RunDirectory::lock(&prepared.directory, &overwrite)?;
        let mut stored = prepared.stored_replies()?;
        let replaced =
            forget_replaced_models(&prepared, &mut stored, &self.call_options, progress)?;
        let lack_headers_in_keys = prepared.may_reuse_keys_without_headers();
        let PreparedRun { study, inputs, occupant, .. } = prepared;
        let mut runner = Runner::new(study, Broker::offline(None), stored);
        runner.earlier.lack_headers_in_keys = lack_headers_in_keys;
        self.take_fits_from_cache(&mut runner, &inputs)?;
        if self.divide_budget {
            runner.study.budget = runner.study.share_of_budget();
        }
        let retries_tools = self.call_options.allows_commands && !offline;
        let differences = match &occupant {
            Some(_) if !replaced.is_empty() => Some(replaced),
            Some(occupant) if retries_tools && occupant.has_earlier_tool_errors() => Some(vec![
                "made by another release, and its tools' errors would be tried again".into(),
            ]),
            Some(occupant) => occupant.differences(&mut runner, &inputs)?,
            None => None,
        };
        let takeover = Takeover {
            occupant: occupant.as_ref(),
            differences,
            may_move_aside: request.out.is_none(),
        };
        self.cache_unfinished_replies(takeover.occupant, &runner.study)?;
        let trials_before = takeover.trials_of_resumed_stop(&runner.study.setup);
        let spent_on_fits = Ledger::spent_in(&directory.path.join(FIT_FOLDER))?;
        let directory = takeover.clear(directory, &inputs.manifest, progress)?;
        RunDirectory::check_files(&directory.path, &overwrite)?;
        if let Some(spent) = spent_on_fits {
            Ledger::open(&directory.path)?.record(spent)?;
            Ledger::remove(&directory.path.join(FIT_FOLDER))?;
        }

        self.connect(&mut runner, &directory.path)?;
        if self.batch && runner.study.worst_case_of_fits().calls > 0.0 {
            progress.note("fits are not sent in batches, since each trial may depend on the last");
        }
        let mut runner = runner.fitted(&inputs, progress)?;
        self.send_batches(&mut runner, progress)?;
        let runner = Arc::new(runner);
        let ended = run_into(&directory, runner.clone(), &inputs, &invocation, progress)?;
        if let Some(occupant) = takeover.occupant {
            let surplus = trials_before.iter().filter(|trial| !ended.setup.has_trial(**trial));
            self.cache_surplus_results(occupant, surplus.count(), &runner.study, progress)?;
        }
        directory.publish(ended.staged.files.clone(), progress)?;
        progress.spending(&runner);
        Ok(ended)
    }

    /// Other claims can make a run stop sooner than it did. What it had beyond that was paid for.
    fn cache_surplus_results(
        &self,
        occupant: &EarlierRun,
        surplus: usize,
        study: &Study,
        console: &impl Console,
    ) -> Result<(), Error> {
        if surplus == 0 || !study.calls_out() {
            return Ok(());
        }
        self.call_options.open_cache(study)?.put_all(occupant.replies())?;
        console.note(&format!(
            "the run now stops sooner, and leaves out {} that it had; the cache keeps their replies",
            count(surplus, "result")
        ));
        Ok(())
    }

    /// The journals of an earlier format are not read again once this run has begun.
    fn cache_unfinished_replies(
        &self,
        occupant: Option<&EarlierRun>,
        study: &Study,
    ) -> Result<(), Error> {
        let Some(occupant) = occupant else { return Ok(()) };
        if occupant.is_published()
            || occupant.manifest.format_version == FORMAT_VERSION
            || !study.calls_out()
        {
            return Ok(());
        }
        Ok(self.call_options.open_cache(study)?.put_all(occupant.replies())?)
    }

    /// Works out the fits alone, into the cache, and gives the set-up that has their values.
    pub fn fit(
        &self,
        prepared: PreparedRun,
        directory: &RunDirectory,
        progress: &impl Progress,
    ) -> Result<Setup, Error> {
        let mut stored = prepared.stored_replies()?;
        forget_replaced_models(&prepared, &mut stored, &self.call_options, progress)?;
        let mut ledger_folder = directory.path.clone();
        if prepared.occupant.as_ref().is_some_and(EarlierRun::is_published) {
            ledger_folder.push(FIT_FOLDER);
        }
        // Shards read only the cache, so a reply that an earlier run stored must get there too.
        if let Some(occupant) = prepared.occupant.as_ref().filter(|_| prepared.study.calls_out()) {
            let kept = occupant.replies_of_fits().filter(|(key, _)| stored.has(key));
            self.call_options.open_cache(&prepared.study)?.put_all(kept)?;
        }
        let mut runner = Runner::new(prepared.study, Broker::offline(None), stored);
        self.connect(&mut runner, &ledger_folder)?;
        let runner = runner.fitted(&prepared.inputs, progress)?;
        runner.broker.settle();
        progress.spending(&runner);
        Ok(runner.study.setup)
    }

    /// A shard fits nothing itself, since each would then pay, and come to a value of its own.
    fn take_fits_from_cache(&self, runner: &mut Runner, inputs: &Inputs) -> Result<(), Error> {
        let study = &runner.study;
        if study.setup.shard.is_none() || !study.awaits_fits() {
            return Ok(());
        }
        let cache = study.calls_out().then(|| self.call_options.open_cache(study)).transpose()?;
        runner.broker = Broker::offline(cache);
        runner.fit_from_stored(inputs)?;
        runner.broker = Broker::offline(None);
        Ok(())
    }

    /// Lets the runner make calls.
    fn connect(&self, runner: &mut Runner, directory: &Path) -> Result<(), Error> {
        runner.broker = self.call_options.broker(&runner.study, Some(directory))?;
        runner.allows_missing = self.allow_missing;
        if self.keep_going {
            runner.broker.keep_going();
        }
        Ok(())
    }

    /// Makes the calls that go in batches.
    fn send_batches(&self, runner: &mut Runner, progress: &impl Progress) -> Result<(), Error> {
        if self.batch {
            let announce =
                |calls| progress.note(&format!("waiting for a round of {}", count(calls, "call")));
            return Ok(progress.wait(runner.batch(announce))?);
        }
        if !self.call_options.offline && !self.abandon_batch && runner.has_pending_batch()? {
            let error = Error::wrong("an earlier run left a batch that holds some of these calls");
            return Err(error
                .help("collect it with `--batch`, or pay for them again with `--abandon-batch`"));
        }
        Ok(())
    }
}

/// Runs the study, and makes its files aside. They are yet to be published.
pub(super) fn run_into(
    directory: &RunDirectory,
    runner: Arc<Runner>,
    inputs: &Inputs,
    invocation: &Invocation,
    progress: &impl Progress,
) -> Result<EndedRun, Error> {
    let manifest = directory.begin(inputs, &runner.study.setup, &runner.study.datasets)?;
    let staging = Staging { folder: &directory.under_way(), manifest: &manifest, invocation };
    let staged = staging.run(&runner, progress)?;
    Ok(EndedRun {
        setup: runner.study.setup.clone(),
        manifest,
        staged,
        counts: runner.broker.counts(),
        call_warnings: runner.broker.warnings(),
        sources: runner.study.program.sources.clone(),
        directory: directory.path.clone(),
    })
}

impl Takeover<'_> {
    /// The trials that a run with `stop` had decided, if it is being resumed. Otherwise none.
    fn trials_of_resumed_stop(&self, setup: &Setup) -> Vec<Trial> {
        let is_resumed_stop = self.differences.is_none() && setup.may_stop_early();
        match self.occupant {
            Some(occupant) if is_resumed_stop => occupant.decided_trials().collect(),
            _ => Vec::new(),
        }
    }

    /// Gives the directory, in which nothing stands that this run may not replace.
    fn clear(
        &self,
        directory: RunDirectory,
        manifest: &Manifest,
        console: &impl Console,
    ) -> Result<RunDirectory, Error> {
        let path = directory.path.clone();
        let other = another_experiment(self.differences.as_deref().unwrap_or_default());
        let is_other = self.differences.is_some();
        let is_published = self.occupant.is_some_and(EarlierRun::is_published);
        let has_other_begun = Manifest::read(&directory.under_way()).is_ok_and(|begun| {
            !begun.is_same_run(manifest) && (is_other || begun.is_of_this_release())
        });
        let is_paid_for = has_other_begun && Ledger::has_entries(&path);

        let has_unfinished_work = is_paid_for
            || has_other_begun
                && !is_published
                && self.occupant.is_some_and(EarlierRun::has_results);
        let holds_other_results = is_other && is_published
            || has_unfinished_work
            || RunDirectory::holds_foreign_results(&path);
        if holds_other_results && !self.may_move_aside && !directory.overwrite.force {
            let state = if has_unfinished_work { "an unfinished run of " } else { "" };
            return Err(RunDirectory::taken(&path, &format!("{state}{other}")));
        }
        if holds_other_results && self.may_move_aside {
            let (fresh, aside) = directory.move_aside()?;
            console.note(&format!(
                "{} held {other}, which is now in {}",
                path.display(),
                aside.display()
            ));
            return Ok(fresh);
        }
        if has_other_begun {
            RunDirectory::check_files(&path, &directory.overwrite)?;
            directory.discard_unfinished();
            let budget = if is_paid_for { ", and the budget counts their cost" } else { "" };
            console.note(&format!(
                "{} held an unfinished run of {other}; the cache keeps its replies{budget}",
                path.display()
            ));
        }
        Ok(directory)
    }
}

/// As in "a different experiment (seeds: [42] → [1])".
pub fn another_experiment(changes: &[String]) -> String {
    let (named, rest) = changes.split_at(changes.len().min(MAX_CHANGES_NAMED));
    let named = named.join("; ");
    if changes.is_empty() {
        "a different experiment".into()
    } else if rest.is_empty() {
        format!("a different experiment ({named})")
    } else {
        format!("a different experiment ({named}; and {} more)", rest.len())
    }
}
