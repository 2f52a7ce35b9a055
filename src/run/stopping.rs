//! Runs a study with `stop` block after block, until all its cells have ended.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::chunk::{ChunkContext, RecordingDigest};
use super::waiting::WaitingChunk;
use crate::diagnostic::Error;
use crate::language::plan::Study;
use crate::measure::Stopping;
use crate::record::Trial;

/// Tells the set-up where each row stopped, and gives the chunks in the run's order. That goes method
/// by method, so nothing can be written before the end.
pub async fn run_until_stopped(
    context: &Arc<ChunkContext>,
    done: &Arc<AtomicU64>,
) -> Result<Vec<WaitingChunk>, Error> {
    let runner = &context.runner;
    let new_digest = |size| RecordingDigest::new(context, size);
    let setup = &runner.study.setup;
    let mut stopping = Stopping::new(setup);
    let mut chunks_by_cell: Vec<Vec<WaitingChunk>> =
        setup.cells.iter().map(|_| Vec::new()).collect();
    runner.size_votes(|| stopping.trials(), &Arc::default()).await?;
    // No call is made for a block before it is known to be needed.
    while !stopping.has_ended() {
        let keep = |chunk: Result<WaitingChunk, Error>| {
            let chunk = chunk?;
            chunks_by_cell[chunk.first_trial().cell].push(chunk);
            Ok(())
        };
        let trials = longest_first(&runner.study, stopping.trials());
        runner.run_trials(|| trials.iter().copied(), done, new_digest, keep).await?;

        let measurements_of =
            |cell: usize| chunks_by_cell[cell].iter().flat_map(WaitingChunk::measurements);
        stopping.end_block(|cell, sheet| {
            measurements_of(cell).for_each(|measurement| measurement.copy_to(sheet));
        });
        runner.end_votes_unless(|cell, arm| stopping.needs_vote(cell, arm));
        // A size that is fixed before its block is run leaves the bets on that block fair.
        let measurements = (0..setup.cells.len()).flat_map(measurements_of);
        let votes =
            measurements.filter_map(|measured| Some((measured.trial, measured.vote.clone()?)));
        runner.size_votes_by(&votes.collect());
    }
    setup.stop_after(stopping.cases_taken());
    let mut chunks: Vec<_> = chunks_by_cell.into_iter().flatten().collect();
    chunks.sort_by_key(WaitingChunk::first_trial);
    Ok(chunks)
}

/// The block then ends sooner, and the row that can share most writes to the provider's prompt cache.
fn longest_first(study: &Study, trials: impl Iterator<Item = Trial>) -> Vec<Trial> {
    let mut trials: Vec<_> = trials.collect();
    trials.sort_by_key(|trial| {
        let calls = study.cells[trial.cell].arms[trial.arm].calls_per_task as u64;
        (trial.cell, trial.seed, Reverse(calls))
    });
    trials
}
