//! Sets a stored run up to be evaluated again, under today's rules and on its own replies.

use super::source::LoadedStudy;
use super::{ExperimentSource, Runner};
use crate::diagnostic::{Diagnostic, Error};
use crate::models::broker::Broker;
use crate::record::{Event, Inputs, Record, Selection, StoredReplies, StoredRun};

pub struct SecondRun {
    /// It calls nothing until it is given another broker.
    pub runner: Runner,
    pub inputs: Inputs,
    /// What today's checker has to say against the source.
    pub warnings: Vec<Diagnostic>,
}

impl SecondRun {
    pub fn of(run: &StoredRun) -> Result<Self, Error> {
        run.finished_figures()?;
        let mut second = Self::without_replies(run, run.manifest.selection.clone())?;
        second.take_over(run)?;
        Ok(second)
    }

    /// Reads nothing but what the run holds.
    pub fn without_replies(run: &StoredRun, selection: Selection) -> Result<Self, Error> {
        let stored = run.inputs()?;
        let source = ExperimentSource::of_run(&stored.manifest);
        let LoadedStudy { study, warnings } = source.study(selection.clone(), &stored)?;
        let mut inputs = source.inputs(&study, selection, stored.files());
        inputs.manifest.claims.clone_from(&run.manifest.claims);
        let runner = Runner::new(study, Broker::offline(None), StoredReplies::default());
        Ok(Self { runner, inputs, warnings })
    }

    /// Takes the run's replies, and the results that a call failed.
    pub fn take_over(&mut self, run: &StoredRun) -> Result<(), Error> {
        run.finished_figures()?;
        let runner = &mut self.runner;
        if runner.study.calls_out() {
            runner.earlier.stored.add(run.replies())?;
        }
        if !self.has_the_trials_of(run) {
            return Ok(());
        }
        let failed = run.outlines().filter(|outline| outline.has(Event::Failed));
        for record in run.records(failed.map(|outline| outline.trial))? {
            if record.failure().is_some_and(|failure| failure.is_transient) {
                self.runner.kept_failures.insert(record.trial, record);
            }
        }
        Ok(())
    }

    /// Whatever shard the run is.
    pub fn has_the_trials_of(&self, run: &StoredRun) -> bool {
        self.runner.study.setup.has_the_cells_of(&run.setup)
    }
}

/// Goes over the results that both runs have, in order.
pub fn for_each_pair(
    before: &StoredRun,
    after: &StoredRun,
    mut visit: impl FnMut(&Record, &Record) -> Result<(), Error>,
) -> Result<(), Error> {
    const READ_AT_ONCE: usize = 512;
    let trials = before.outlines().map(|outline| outline.trial);
    let shared: Vec<_> = trials.filter(|trial| after.outline(*trial).is_some()).collect();
    for some in shared.chunks(READ_AT_ONCE) {
        let earlier_records = before.records(some.iter().copied())?;
        let later_records = after.records(some.iter().copied())?;
        for (earlier, later) in earlier_records.iter().zip(&later_records) {
            visit(earlier, later)?;
        }
    }
    Ok(())
}
