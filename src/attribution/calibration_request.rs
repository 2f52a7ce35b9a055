//! What names a calibration, which `predict` and `rollback` share.

use std::collections::HashSet;
use std::path::PathBuf;

use super::calibration::ConformalCalibration;
use super::input::{labelled_traces, warn_if_incomplete};
use super::method::Scorer;
use super::node_results::ScoredTrace;
use super::{Aggregator, Alpha, ConformalMethod, SIMULATED_NOTICE};
use crate::diagnostic::{Console, Error, count};
use crate::record::files;

pub struct CalibrationRequest {
    pub calibration: PathBuf,
    pub method: Option<ConformalMethod>,
    pub aggregator: Option<Aggregator>,
    pub alpha: Alpha,
    pub seed: u64,
}

impl CalibrationRequest {
    /// Warns of whatever weakens the guarantee for `traces`.
    pub fn calibrate(
        &self,
        default_method: ConformalMethod,
        traces: &[ScoredTrace],
        console: &impl Console,
    ) -> Result<ConformalCalibration, Error> {
        let calibration = self.read(default_method, traces, console)?;
        if calibration.threshold(self.alpha).is_none() {
            let needed = self.alpha.traces_needed();
            let alpha = self.alpha.value();
            let size = count(calibration.traces(), "trace");
            console.warning(&format!(
                "too few calibration traces: alpha {alpha} needs {needed} and this calibration has \
                 {size}, so every set is the whole trace"
            ));
        }
        let mut scorings = traces.iter().filter_map(|trace| trace.origin.scoring.as_ref());
        if let Some(calibrated) = &calibration.scoring
            && let Some(other) = scorings.find(|scoring| *scoring != calibrated)
        {
            console.warning(&format!(
                "the coverage guarantee does not apply: the calibration was scored by \
                 {calibrated}, but these traces by {other}"
            ));
        }
        if calibration.is_simulated || traces.iter().any(|trace| trace.origin.simulated) {
            console.warning(SIMULATED_NOTICE);
        }
        Ok(calibration)
    }

    pub fn describe(&self, calibration: &ConformalCalibration) -> String {
        let Scorer { method, aggregator } = calibration.scorer;
        let alpha = self.alpha.value();
        let size = count(calibration.traces(), "trace");
        let simulated = if calibration.is_simulated { " (simulated)" } else { "" };
        format!("{method} with {aggregator}, calibrated on {size}{simulated}, alpha {alpha}")
    }

    fn read(
        &self,
        default_method: ConformalMethod,
        traces: &[ScoredTrace],
        console: &impl Console,
    ) -> Result<ConformalCalibration, Error> {
        let path = &self.calibration;
        let bytes = files::read(path)?;
        let saved =
            ConformalCalibration::load(&bytes).map_err(|error| Error::in_file(path, [error]))?;
        let default = Scorer { method: default_method, aggregator: Aggregator::Sum };
        let Scorer { method, aggregator } = saved.as_ref().map_or(default, |saved| saved.scorer);
        let scorer = Scorer {
            method: self.method.unwrap_or(method),
            aggregator: self.aggregator.unwrap_or(aggregator),
        };
        match saved {
            None => {
                let labelled = labelled_traces(path, &bytes, self.seed, console)?;
                let known: HashSet<_> = labelled.iter().map(fingerprint).collect();
                if traces.iter().any(|trace| known.contains(&fingerprint(trace))) {
                    console.warning(
                        "some of these traces are also in the calibration; the guarantee is for \
                         new ones",
                    );
                }
                Ok(ConformalCalibration::new(scorer, &labelled))
            }
            Some(saved) if saved.scorer == scorer => {
                warn_if_incomplete(path, saved.left_out, console);
                Ok(saved)
            }
            Some(_) => {
                let message =
                    format!("{} was calibrated for {method} with {aggregator}", path.display());
                Err(Error::wrong(message).help(
                    "leave out `--method` and `--aggregator`, or calibrate again from the traces",
                ))
            }
        }
    }
}

fn fingerprint(trace: &ScoredTrace) -> Vec<u64> {
    trace
        .probabilities
        .iter()
        .chain([&trace.noise, &trace.tree_draw])
        .map(|number| number.to_bits())
        .collect()
}
