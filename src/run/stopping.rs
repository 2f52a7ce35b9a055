//! Runs block after block, until every claim is settled.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::chunk::{ChunkContext, DigestedChunk, RecordingDigest};
use crate::diagnostic::Error;
use crate::measure::{MetricSheet, are_settled};
use crate::record::Setup;

/// Tells the set-up where the run stopped, and gives its chunks in the run's order. That goes method
/// by method, so nothing can be written before the end.
pub async fn run_until_settled(
    context: &Arc<ChunkContext>,
    done: &Arc<AtomicU64>,
) -> Result<Vec<DigestedChunk>, Error> {
    let runner = &context.runner;
    let new_digest = |size| RecordingDigest::new(context, size);
    let setup = &runner.study.setup;
    let mut chunks = Vec::new();
    runner.size_votes(|| setup.trials_in(0..1), &Arc::default()).await?;
    for blocks in 1..=setup.block_count() {
        let keep = |chunk: Result<DigestedChunk, Error>| {
            chunks.push(chunk?);
            Ok(())
        };
        runner.run_trials(|| setup.trials_in(blocks - 1..blocks), done, new_digest, keep).await?;
        if blocks == setup.block_count() || are_settled(&sheets_after(setup, blocks, &chunks)) {
            setup.stopped_after.get_or_init(|| blocks);
            break;
        }
        // A size that is fixed before its block is run leaves the bets on that block fair.
        let measurements = chunks.iter().flat_map(|chunk| &chunk.parts.measurements);
        let votes =
            measurements.filter_map(|measured| Some((measured.trial, measured.vote.clone()?)));
        runner.size_votes_by(&votes.collect());
    }
    chunks.sort_by_key(|chunk| chunk.parts.measurements.first().map(|first| first.trial));
    Ok(chunks)
}

fn sheets_after(setup: &Setup, blocks: usize, chunks: &[DigestedChunk]) -> Vec<MetricSheet> {
    let mut sheets = Vec::new();
    for cell in &setup.cells {
        let cases = cell.blocks.as_ref().map_or(0, |all| all.cases_in(blocks));
        sheets.push(MetricSheet::new(cell, None, (0..cases).collect()));
    }
    for measurement in chunks.iter().flat_map(|chunk| &chunk.parts.measurements) {
        let sheet = &mut sheets[measurement.trial.cell];
        sheet.add(measurement.trial, measurement.values.clone());
        sheet.add_vote(measurement.trial, measurement.vote.clone());
        sheet.add_episode(measurement.trial, measurement.episode);
    }
    sheets
}
