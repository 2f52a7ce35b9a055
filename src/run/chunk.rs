//! Turns a chunk of trials into all that the run's files and figures need of it. This is most of the
//! work of storing, so it is done on every core, as soon as the chunk ends.

use std::sync::Arc;

use super::{Recorder, Runner};
use crate::diagnostic::Error;
use crate::measure::{Measurement, Outcome, TrialError};
use crate::record::{
    BatchTally, Journal, Prediction, Record, RecordBatch, RecordBatchBuilder, Setup, push_json_line,
};
use crate::report::sections::{SampleCandidates, SampledTranscript};

/// Some results of one method, in order.
pub struct DigestedChunk {
    pub batch: RecordBatch,
    /// Its lines of `predictions.jsonl`.
    pub predictions: Vec<u8>,
    pub measurements: Vec<Measurement>,
    pub tally: BatchTally,
    pub sampled: Vec<SampledTranscript>,
    pub errors: Vec<TrialError>,
}

pub struct ChunkDigester {
    pub runner: Arc<Runner>,
    pub candidates: SampleCandidates,
    pub journal: Option<Journal>,
}

impl DigestedChunk {
    pub fn of(
        setup: &Setup,
        candidates: &SampleCandidates,
        results: impl Iterator<Item = (Record, Measurement)>,
    ) -> Result<Self, Error> {
        let mut batch = RecordBatchBuilder::default();
        let mut predictions = Vec::new();
        let mut measurements = Vec::new();
        let mut tally = BatchTally::default();
        let mut sampled = Vec::new();
        for (record, measurement) in results {
            batch.add(&record);
            push_json_line(&mut predictions, &Prediction::of(setup, &record));
            tally.add(&record);
            sampled.extend(candidates.transcript(setup, &record));
            measurements.push(measurement);
        }
        Ok(Self {
            batch: batch.finish()?,
            predictions,
            measurements,
            tally,
            sampled,
            errors: Vec::new(),
        })
    }
}

impl ChunkDigester {
    pub fn digest(&self, outcomes: Vec<Outcome>) -> Result<DigestedChunk, Error> {
        let Runner { study, kept_failures, troubles, .. } = &*self.runner;
        let mut recorder = Recorder::new(study);
        let mut errors = Vec::new();
        let results = outcomes.into_iter().map(|outcome| {
            let measurement = Measurement::of(study, &outcome);
            let record = match kept_failures.get(&outcome.trial) {
                Some(record) => record.clone(),
                None => recorder.record(&outcome, &measurement.values),
            };
            troubles.add(&record);
            errors.extend(outcome.result.err());
            (record, measurement)
        });
        let chunk = DigestedChunk::of(&study.setup, &self.candidates, results)?;
        if let Some(journal) = &self.journal {
            journal.add(&chunk.batch)?;
        }
        Ok(DigestedChunk { errors, ..chunk })
    }
}
