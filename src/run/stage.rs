//! Runs a study, and makes its files aside.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::chunk::{ChunkContext, RecordingDigest};
use super::invocation::{Invocation, add_settings_of};
use super::stopping::run_until_stopped;
use super::waiting::{WaitingChunk, WaitingRoom};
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
}

impl Staging<'_> {
    pub fn run(&self, runner: &Arc<Runner>, progress: &impl Progress) -> Result<Staged, Error> {
        let setup = &runner.study.setup;
        let context = Arc::new(ChunkContext {
            runner: runner.clone(),
            candidates: SampleCandidates::of(setup),
            journal: Journal::start(self.folder)?,
            waiting_room: WaitingRoom::default(),
        });
        let new_writer = || {
            let figures = FigureMaker::new(setup, Some(&runner.study));
            RunWriter::new(self.folder, setup, figures, &runner.fit_records)
        };
        progress.watch(runner, setup.trial_count(), async |done| {
            let mut writer;
            if setup.may_stop_early() {
                // Where the run stops decides which tasks there are to write.
                let chunks = run_until_stopped(&context, done).await?;
                writer = new_writer()?;
                write_all(chunks, &context, &mut writer)?;
            } else {
                runner.size_votes(|| setup.trials(), done).await?;
                writer = new_writer()?;
                let new_digest = |size| RecordingDigest::new(&context, size);
                let write = |chunk: Result<WaitingChunk, Error>| {
                    writer.add(chunk?.into_digested(&context)?)
                };
                runner.run_trials(|| setup.trials(), done, new_digest, write).await?;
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

/// Those that are only in the journal are read on all cores, a few at a time.
fn write_all(
    chunks: Vec<WaitingChunk>,
    context: &ChunkContext,
    writer: &mut RunWriter,
) -> Result<(), Error> {
    const READ_AT_ONCE: usize = 16;
    let mut chunks = chunks.into_iter().peekable();
    while chunks.peek().is_some() {
        let some: Vec<_> = chunks.by_ref().take(READ_AT_ONCE).collect();
        let digested: Vec<_> =
            some.into_par_iter().map(|chunk| chunk.into_digested(context)).collect();
        digested.into_iter().try_for_each(|chunk| writer.add(chunk?))?;
    }
    Ok(())
}
