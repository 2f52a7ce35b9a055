//! Holds finished chunks until it is their turn to be written: behind a slow call, or until a run with
//! `stop` ends. Only so many stay in memory. The others are made again from the journal.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::chunk::{ChunkBuilder, ChunkContext, DigestedChunk};
use crate::diagnostic::Error;
use crate::measure::{Measurement, TrialError};
use crate::record::{FramePlace, Trial};

/// For the texts of all waiting chunks.
const BYTES_IN_MEMORY: usize = 32 << 20;

/// The memory that is left for waiting chunks, a permit for each byte.
pub struct WaitingRoom(Arc<Semaphore>);

/// Some results of one method, in order. There is at least one.
pub enum WaitingChunk {
    InMemory {
        chunk: Box<DigestedChunk>,
        _room: OwnedSemaphorePermit,
    },
    /// With what its records do not hold.
    InJournal {
        frame: FramePlace,
        measurements: Vec<Measurement>,
        errors: Vec<TrialError>,
    },
}

impl Default for WaitingRoom {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BYTES_IN_MEMORY)))
    }
}

impl WaitingRoom {
    /// `frame` is where the journal has the chunk's records.
    pub fn admit(&self, chunk: DigestedChunk, frame: FramePlace) -> WaitingChunk {
        let bytes = u32::try_from(chunk.bytes()).unwrap_or(u32::MAX);
        match self.0.clone().try_acquire_many_owned(bytes) {
            Ok(room) => WaitingChunk::InMemory { chunk: Box::new(chunk), _room: room },
            Err(_) => WaitingChunk::InJournal {
                frame,
                measurements: chunk.parts.measurements,
                errors: chunk.parts.errors,
            },
        }
    }
}

impl WaitingChunk {
    pub fn measurements(&self) -> &[Measurement] {
        match self {
            Self::InMemory { chunk, .. } => &chunk.parts.measurements,
            Self::InJournal { measurements, .. } => measurements,
        }
    }

    pub fn first_trial(&self) -> Trial {
        self.measurements()[0].trial
    }

    pub fn into_digested(self, context: &ChunkContext) -> Result<DigestedChunk, Error> {
        match self {
            Self::InMemory { chunk, .. } => Ok(*chunk),
            Self::InJournal { frame, measurements, errors } => {
                let setup = &context.runner.study.setup;
                let mut builder = ChunkBuilder::new(measurements.len());
                for (record, measurement) in context.journal.read(frame)?.iter().zip(measurements) {
                    builder.add(setup, &context.candidates, record, measurement);
                }
                let mut chunk = builder.finish()?;
                chunk.parts.errors = errors;
                Ok(chunk)
            }
        }
    }
}
