//! Turns a chunk of trials into all that the run's files and figures need of it. This is most of the
//! work of storing, so it is done on every core, as soon as each trial ends.

use std::sync::Arc;

use super::waiting::{WaitingChunk, WaitingRoom};
use super::{OutcomeDigest, Recorder, Runner};
use crate::diagnostic::Error;
use crate::measure::{Measurement, Outcome, TrialError};
use crate::record::{
    BatchTally, Journal, Prediction, Record, RecordBatch, RecordBatchBuilder, Setup, push_json_line,
};
use crate::report::sections::{SampleCandidates, SampledTranscript};

/// Some results of one method, in order.
pub struct DigestedChunk {
    pub batch: RecordBatch,
    pub parts: ChunkParts,
}

/// All that is kept of them beside their records.
#[derive(Default)]
pub struct ChunkParts {
    /// Their lines of `predictions.jsonl`.
    pub predictions: Vec<u8>,
    pub measurements: Vec<Measurement>,
    pub tally: BatchTally,
    pub sampled: Vec<SampledTranscript>,
    pub errors: Vec<TrialError>,
}

pub struct ChunkBuilder {
    size: usize,
    batch: RecordBatchBuilder,
    parts: ChunkParts,
}

/// What the chunks of one run share.
pub struct ChunkContext {
    pub runner: Arc<Runner>,
    pub candidates: SampleCandidates,
    pub journal: Journal,
    pub waiting_room: WaitingRoom,
}

pub struct RecordingDigest {
    context: Arc<ChunkContext>,
    recorder: Recorder,
    chunk: ChunkBuilder,
}

impl DigestedChunk {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        const BESIDE_TEXTS: usize = 2048;
        let sampled: usize = self.parts.sampled.iter().map(SampledTranscript::bytes).sum();
        BESIDE_TEXTS + self.batch.bytes() + self.parts.predictions.capacity() + sampled
    }
}

impl ChunkBuilder {
    /// For so many results.
    pub fn new(size: usize) -> Self {
        Self { size, batch: RecordBatchBuilder::default(), parts: ChunkParts::default() }
    }

    pub fn add(
        &mut self,
        setup: &Setup,
        candidates: &SampleCandidates,
        record: &Record,
        measurement: Measurement,
    ) {
        let parts = &mut self.parts;
        self.batch.add(record);
        push_json_line(&mut parts.predictions, &Prediction::of(setup, record));
        if parts.measurements.is_empty() && self.size > 1 {
            // The others are about as long as the first, and growing step by step is slow.
            self.batch.reserve_times(self.size);
            parts.predictions.reserve(parts.predictions.len() * self.size);
        }
        parts.tally.add(record);
        parts.sampled.extend(candidates.transcript(setup, record));
        parts.measurements.push(measurement.with_digest_of(setup, record));
    }

    pub fn finish(self) -> Result<DigestedChunk, Error> {
        Ok(DigestedChunk { batch: self.batch.finish()?, parts: self.parts })
    }
}

impl RecordingDigest {
    pub fn new(context: &Arc<ChunkContext>, size: usize) -> Self {
        Self {
            context: context.clone(),
            recorder: Recorder::default(),
            chunk: ChunkBuilder::new(size),
        }
    }
}

impl OutcomeDigest for RecordingDigest {
    type Digested = Result<WaitingChunk, Error>;

    fn add(&mut self, outcome: Outcome) {
        let Runner { study, kept_failures, troubles, .. } = &*self.context.runner;
        let measurement = Measurement::of(study, &outcome);
        let record = match kept_failures.get(&outcome.trial) {
            Some(record) => record.clone(),
            None => self.recorder.record(study, &outcome, &measurement.values),
        };
        troubles.add(&record);
        self.chunk.add(&study.setup, &self.context.candidates, &record, measurement);
        self.chunk.parts.errors.extend(outcome.result.err());
    }

    fn finish(self) -> Self::Digested {
        let chunk = self.chunk.finish()?;
        let frame = self.context.journal.add(&chunk.batch)?;
        Ok(self.context.waiting_room.admit(chunk, frame))
    }
}
