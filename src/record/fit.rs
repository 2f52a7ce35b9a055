//! What a run stores of its fits: their values and trials in the set-up, and their messages in
//! `fits.jsonl.zst`.
//!
//! These types are the stored format, so a new field needs a default that means "not recorded".

use std::io::{self, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::result::{calls_in, messages_in};
use super::{
    Cost, RecordedCall, RecordedMessage, RecordedTranscript, RunBill, Setup, SideCalls,
    TroubleCounts, push_json_line,
};

pub const FITS: &str = "fits.jsonl.zst";

#[derive(Clone, Serialize, Deserialize)]
pub struct FitSetup {
    pub name: String,
    pub description: String,
    /// The positions of the cells that use this value.
    pub cells: Vec<usize>,
    /// The number of its tasks, and the datasets that they are of.
    pub tasks: usize,
    pub datasets: Vec<String>,
    /// As it would be written in a program.
    pub written: String,
    /// As data, in which a declaration is text.
    pub value: Json,
    pub trials: Vec<FitTrial>,
    pub figures: Vec<FitFigure>,
    /// That of all its asks, trials and grading, as if nothing were shared or cached.
    pub cost: Cost,
    /// Its calls to servers, without those that an earlier fit has made.
    pub bill: RunBill,
    pub is_simulated: bool,
    /// Of the replies in its asks and its trials.
    pub trouble: TroubleCounts,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FitTrial {
    /// With its arguments.
    pub method: String,
    pub agents: usize,
    pub tasks: usize,
    /// `None` if no result has a grade.
    pub accuracy: Option<f64>,
    /// That of the method alone.
    pub cost: Cost,
}

/// One call of `figure`.
#[derive(Clone, Serialize, Deserialize)]
pub struct FitFigure {
    /// With its arguments.
    pub metric: String,
    /// The positions of the trials that its results came from.
    pub trials: Vec<usize>,
    /// The results that had a value.
    pub results: usize,
    /// A number, or a list for a series.
    pub value: Json,
}

/// A line of the file: one result of a trial, or all of a fit's own asks.
#[derive(Default, Serialize)]
pub struct FitRecord {
    /// Its position among the fits of the set-up.
    pub fit: usize,
    /// Its position among that fit's trials; `None` for the fit's own asks.
    pub trial: Option<usize>,
    pub dataset: String,
    pub id: String,
    pub answer: Option<Arc<str>>,
    pub correct: Option<bool>,
    pub messages: Vec<RecordedMessage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<RecordedMessage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub side_calls: Vec<SideCalls>,
}

impl FitRecord {
    pub fn transcript(&self) -> RecordedTranscript<'_> {
        RecordedTranscript { messages: &self.messages, rewrites: &self.rewrites }
    }

    /// Every call to a server or a program, for whatever purpose.
    pub fn calls(&self) -> impl Iterator<Item = &RecordedCall> {
        calls_in(self.transcript(), &self.side_calls)
    }

    pub fn cost(&self) -> Cost {
        let messages = messages_in(self.transcript(), &self.side_calls);
        Cost::sum(messages.filter_map(|message| message.cost))
    }
}

/// The content of the file, as it grows.
pub struct FitRecords(zstd::Encoder<'static, Vec<u8>>);

impl FitRecords {
    pub fn new() -> io::Result<Self> {
        let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        Ok(Self(encoder))
    }

    pub fn add(&mut self, record: &FitRecord) {
        let mut line = Vec::new();
        push_json_line(&mut line, record);
        // Memory does not refuse a write.
        self.0.write_all(&line).ok();
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.0.finish()
    }
}

impl Setup {
    pub fn bill_of_fits(&self) -> RunBill {
        self.fits.iter().fold(RunBill::default(), |sum, fit| sum.and(fit.bill))
    }

    /// The name of the file of its fits, if it has any.
    pub fn file_of_fits(&self) -> Option<&'static str> {
        (!self.fits.is_empty()).then_some(FITS)
    }
}
