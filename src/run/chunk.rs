//! Turns a chunk of trials into all that the run's files and figures need of it. This is most of the
//! work of storing, so it is done on every core, as soon as the chunk ends.

use std::sync::Arc;

use super::{Recorder, Runner};
use crate::diagnostic::Error;
use crate::measure::{Measurement, Outcome, TrialError};
use crate::record::{
    BatchTally, Journal, Prediction, RecordBatch, RecordBatchBuilder, push_json_line,
};
use crate::report::sections::{SampleCandidates, SampledTranscript};

pub struct ChunkDigester {
    pub runner: Arc<Runner>,
    pub candidates: SampleCandidates,
    pub journal: Option<Journal>,
}

pub struct DigestedChunk {
    pub batch: RecordBatch,
    /// Its lines of `predictions.jsonl`.
    pub predictions: Vec<u8>,
    pub measurements: Vec<Measurement>,
    pub tally: BatchTally,
    pub sampled: Vec<SampledTranscript>,
    pub errors: Vec<TrialError>,
}

impl ChunkDigester {
    pub fn digest(&self, outcomes: Vec<Outcome>) -> Result<DigestedChunk, Error> {
        let Runner { study, kept_failures, troubles, .. } = &*self.runner;
        let mut recorder = Recorder::new(study);
        let mut batch = RecordBatchBuilder::default();
        let mut predictions = Vec::new();
        let mut measurements = Vec::with_capacity(outcomes.len());
        let mut tally = BatchTally::default();
        let mut sampled = Vec::new();
        let mut errors = Vec::new();
        for outcome in outcomes {
            let measurement = Measurement::of(study, &outcome);
            let record = match kept_failures.get(&outcome.trial) {
                Some(record) => record.clone(),
                None => recorder.record(&outcome, &measurement.values),
            };
            batch.add(&record);
            push_json_line(&mut predictions, &Prediction::of(&study.setup, &record));
            tally.add(&record);
            troubles.add(&record);
            sampled.extend(self.candidates.transcript(&study.setup, &record));
            measurements.push(measurement);
            errors.extend(outcome.result.err());
        }
        let batch = batch.finish()?;
        if let Some(journal) = &self.journal {
            journal.add(&batch)?;
        }
        Ok(DigestedChunk { batch, predictions, measurements, tally, sampled, errors })
    }
}
