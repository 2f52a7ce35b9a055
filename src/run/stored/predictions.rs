//! The records of a finished run, as far as `calibrate` and `choose` need them.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Stored;
use crate::diagnostic::{Error, ErrorMessage, count};
use crate::record::Manifest;
use crate::run::Console;

pub const PREDICTIONS: &str = "predictions.jsonl";

#[derive(Deserialize)]
pub struct Prediction {
    pub method: String,
    #[serde(default)]
    dataset: String,
    id: Option<String>,
    #[serde(default)]
    seed: u64,
    #[serde(default)]
    pub params: Map<String, Value>,
    status: String,
    pub prediction: Option<Value>,
    pub correct: Option<bool>,
    pub confidence: Option<f64>,
    pub cost: Option<Cost>,
    #[serde(default)]
    metadata: Metadata,
}

impl Prediction {
    /// Its task and seed.
    pub fn trial(&self) -> Option<(&str, &str, u64)> {
        Some((&self.dataset, self.id.as_ref()?, self.seed))
    }

    pub fn is_imputed(&self) -> bool {
        self.metadata.confidence_is_imputed
    }
}

#[derive(Deserialize)]
pub struct Cost {
    pub calls: f64,
    pub usd: Option<f64>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    #[serde(default)]
    simulated: bool,
    #[serde(default)]
    confidence_is_imputed: bool,
}

pub struct Graded {
    pub predictions: Vec<Prediction>,
    pub failed: Vec<Prediction>,
    pub simulated: bool,
}

/// The records that were graded. Warns of failed tasks and of simulated agents.
pub fn graded(directory: &Path, console: &impl Console) -> Result<Graded, Error> {
    let path = directory.join(PREDICTIONS);
    Stored::require_finished(directory)?;
    let unreadable = |error| Error::io("read", &path, &error);
    let file = File::open(&path).map_err(|e| unreadable(e).help("name the directory of a run"))?;
    let (mut predictions, mut failed) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(BufReader::new(file).lines()) {
        let record: Prediction =
            serde_json::from_str(&line.map_err(unreadable)?).map_err(|error| {
                Error::in_file(
                    &path,
                    [ErrorMessage::new(format!("this is not a record: {error}")).at(number)],
                )
            })?;
        if record.status != "ok" {
            failed.push(record);
        } else if record.correct.is_some() {
            predictions.push(record);
        }
    }
    if predictions.is_empty() {
        return Err(Error::wrong(format!("{} holds no graded result", path.display())));
    }
    if let Some(shard) = Manifest::read(directory).ok().and_then(|it| it.selection.shard) {
        console.warning(&format!("this is only shard {shard} of a run"));
    }
    if !failed.is_empty() {
        console.warning(&format!("left out {}", count(failed.len(), "failed result")));
    }
    let simulated = predictions.iter().any(|record| record.metadata.simulated);
    if simulated {
        console.warning("this run's agents are simulated");
    }
    Ok(Graded { predictions, failed, simulated })
}
