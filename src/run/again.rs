//! Sets a stored run up to be evaluated again, under today's rules and on its own replies.

use std::sync::Arc;

use super::project::Project;
use super::source::LoadedStudy;
use super::{ExperimentSource, Runner};
use crate::diagnostic::{Diagnostic, Error, Loader, ProgramCode, StoredTasks};
use crate::models::broker::Broker;
use crate::record::{Event, FORMAT_VERSION, Inputs, Record, Selection, StoredReplies, StoredRun};

pub struct SecondRun {
    /// It calls nothing until it is given another broker.
    pub runner: Runner,
    pub inputs: Inputs,
    /// What today's checker has to say against the source.
    pub warnings: Vec<Diagnostic>,
}

/// The files that a run stored.
struct StoredFiles {
    stored: Inputs,
    /// Where the code of graders is read instead.
    graders: Option<Project>,
}

impl Loader for StoredFiles {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        self.stored.read(path)
    }

    fn digest(&self, path: &str, source: &str) -> Option<String> {
        self.stored.digest(path, source)
    }

    fn code(&self, words: &[String], source: &str, key: &str) -> ProgramCode {
        self.stored.code(words, source, key)
    }

    fn for_graders(&self) -> Option<&dyn Loader> {
        Some(self.graders.as_ref()?)
    }

    fn tasks(&self, call: &str, paths: &[String]) -> Option<StoredTasks> {
        self.stored.tasks(call, paths)
    }
}

impl SecondRun {
    pub fn of(run: &StoredRun) -> Result<Self, Error> {
        run.finished_figures()?;
        let mut second = Self::without_replies(run, run.manifest.selection.clone())?;
        second.take_over(run)?;
        second.runner.fit_from_stored(&second.inputs)?;
        Ok(second)
    }

    /// As [`Self::of`], but a grader's program is taken as it is on disk, where it may be mended.
    /// Its fits are yet to be worked out, since they may then need calls.
    pub fn with_todays_graders(run: &StoredRun) -> Result<Self, Error> {
        run.finished_figures()?;
        let stored = run.inputs()?;
        let graders = Some(Project::new(Some(stored.clone())));
        let selection = run.manifest.selection.clone();
        let mut second = Self::load(run, selection, StoredFiles { stored, graders })?;
        second.take_over(run)?;
        Ok(second)
    }

    /// Reads nothing but what the run holds.
    pub fn without_replies(run: &StoredRun, selection: Selection) -> Result<Self, Error> {
        Self::load(run, selection, StoredFiles { stored: run.inputs()?, graders: None })
    }

    fn load(run: &StoredRun, selection: Selection, files: StoredFiles) -> Result<Self, Error> {
        let source = ExperimentSource::of_run(&files.stored.manifest);
        let LoadedStudy { mut study, warnings } = source.study(selection.clone(), &files)?;
        let StoredFiles { stored, graders } = files;
        let of_graders = graders.map(Project::files_read).unwrap_or_default();
        // Its paths mean nothing here and now.
        study.private_files.clone_from(&stored.manifest.private_files);
        let mut inputs = source.inputs(&study, selection, stored.files().chain(of_graders));
        inputs.manifest.claims.clone_from(&run.manifest.claims);
        inputs.manifest.withheld.clone_from(&run.manifest.withheld);
        // The stored copies lack header values and absolute paths, and are the same run all the same.
        if run.manifest.is_of_this_release() && inputs.manifest.programs == run.manifest.programs {
            inputs.manifest.identity.clone_from(&run.manifest.identity);
        }
        let runner = Runner::new(study, Broker::offline(None), StoredReplies::default());
        Ok(Self { runner, inputs, warnings })
    }

    /// Takes the run's replies, and the results that a call failed.
    pub fn take_over(&mut self, run: &StoredRun) -> Result<(), Error> {
        run.finished_figures()?;
        let runner = &mut self.runner;
        if runner.study.calls_out() {
            runner.earlier.stored.add(run.replies())?;
            runner.earlier.lack_headers_in_keys |= run.manifest.format_version < FORMAT_VERSION
                && !runner.study.has_models_told_apart_by_headers();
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
    let trials = before.outlines().map(|outline| outline.trial);
    for some in before.batches(trials.filter(|trial| after.outline(*trial).is_some())) {
        let earlier_records = before.records(some.iter().copied())?;
        let later_records = after.records(some.iter().copied())?;
        for (earlier, later) in earlier_records.iter().zip(&later_records) {
            visit(earlier, later)?;
        }
    }
    Ok(())
}
