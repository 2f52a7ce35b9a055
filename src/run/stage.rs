//! Runs a study, and makes its files aside.

use std::path::Path;
use std::sync::Arc;

use super::chunk::{ChunkContext, RecordingDigest};
use super::invocation::{Invocation, add_settings_of};
use super::stopping::run_until_settled;
use super::writer::{RunWriter, Staged};
use super::{Progress, Runner};
use crate::diagnostic::Error;
use crate::measure::FigureMaker;
use crate::record::{Journal, Manifest};
use crate::report::sections::SampleCandidates;

pub struct Staging<'a> {
    /// So far it holds only the inputs.
    pub folder: &'a Path,
    pub manifest: &'a Manifest,
    pub invocation: &'a Invocation,
    /// Whether others can read each result as soon as it ends.
    pub keeps_journal: bool,
}

impl Staging<'_> {
    pub fn run(&self, runner: &Arc<Runner>, progress: &impl Progress) -> Result<Staged, Error> {
        let setup = &runner.study.setup;
        let context = Arc::new(ChunkContext {
            runner: runner.clone(),
            candidates: SampleCandidates::of(setup),
            journal: self.keeps_journal.then(|| Journal::start(self.folder)).transpose()?,
        });
        let new_writer = || {
            let figures = FigureMaker::new(setup, Some(&runner.study));
            RunWriter::new(self.folder, setup, figures, &runner.fit_records)
        };
        progress.watch(runner, setup.trial_count(), async |done| {
            let mut writer;
            if setup.may_stop_early() {
                // Where the run stops decides which tasks there are to write.
                let chunks = run_until_settled(&context, done).await?;
                writer = new_writer()?;
                chunks.into_iter().try_for_each(|chunk| writer.add(chunk))?;
            } else {
                runner.size_votes(|| setup.trials(), done).await?;
                writer = new_writer()?;
                let new_digest = |size| RecordingDigest::new(&context, size);
                runner
                    .run_trials(|| setup.trials(), done, new_digest, |chunk| writer.add(chunk?))
                    .await?;
            }
            let settling = runner.clone();
            tokio::task::spawn_blocking(move || settling.broker.settle());
            writer.finish(self.manifest, |failed| {
                let mut metadata =
                    self.invocation.metadata(setup, self.manifest, &runner.broker.counts(), failed);
                add_settings_of(&runner.study, &mut metadata);
                metadata
            })
        })
    }
}
