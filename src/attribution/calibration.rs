//! The scores of labelled traces' errors, and the sets that they give for new traces.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::method::Scorer;
use super::node_results::ScoredTrace;
use crate::data::read_objects;
use crate::diagnostic::ErrorMessage;

const FORMAT: &str = "cider-calibration";
const VERSION: u64 = 1;
/// Keeps a product that should be whole, such as 10 × 0.3, from being rounded up.
const ROUNDING: f64 = 1e-9;

/// The share of traces whose set may miss the error: above 0 and below 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Alpha(f64);

impl Alpha {
    pub fn new(alpha: f64) -> Result<Self, String> {
        if alpha > 0.0 && alpha < 1.0 {
            Ok(Self(alpha))
        } else {
            Err(format!("alpha must lie between 0 and 1, not {alpha}"))
        }
    }

    /// 0.05, 0.10 and so on to 0.95.
    pub fn grid() -> Vec<Self> {
        (1..20).map(|twentieths| Self(f64::from(twentieths) / 20.0)).collect()
    }

    pub fn value(self) -> f64 {
        self.0
    }

    /// With fewer calibration traces than this, the set is the whole trace.
    pub fn traces_needed(self) -> usize {
        (((1.0 - ROUNDING) / self.0 - 1.0).ceil() as usize).max(1)
    }

    /// The conformal quantile of ascending scores, or infinity if there are too few.
    pub(super) fn threshold(self, sorted_scores: &[f64]) -> f64 {
        let rank = ((sorted_scores.len() + 1) as f64 * (1.0 - self.0) - ROUNDING).ceil() as usize;
        sorted_scores.get(rank.saturating_sub(1)).copied().unwrap_or(f64::INFINITY)
    }
}

impl FromStr for Alpha {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::new(text.trim().parse().map_err(|_| format!("alpha must be a number, not `{text}`"))?)
    }
}

/// Serves every alpha, since it keeps all its scores.
#[derive(Clone, Debug, PartialEq)]
pub struct ConformalCalibration {
    pub scorer: Scorer,
    /// How its traces were scored, if they say.
    pub scoring: Option<String>,
    pub is_simulated: bool,
    /// How many traces their scoring left out.
    pub left_out: usize,
    sorted_scores: Vec<f64>,
}

/// The stored form, apart from [`ConformalCalibration`] so that a refactor cannot change a file.
#[derive(Serialize, Deserialize)]
struct SavedCalibration {
    format: String,
    version: u64,
    method: String,
    aggregator: String,
    scoring: Option<String>,
    #[serde(default)]
    simulated: bool,
    #[serde(default)]
    left_out: usize,
    scores: Vec<f64>,
}

impl ConformalCalibration {
    /// Calibrates on the labelled ones among `traces`.
    pub fn new(scorer: Scorer, traces: &[ScoredTrace]) -> Self {
        let of_error =
            |trace: &ScoredTrace| scorer.scores(trace).steps.get(trace.mistake?).copied();
        Self {
            scoring: traces.iter().find_map(|trace| trace.origin.scoring.clone()),
            is_simulated: traces.iter().any(|trace| trace.origin.simulated),
            left_out: ScoredTrace::left_out(traces),
            ..Self::of_scores(scorer, traces.iter().filter_map(of_error).collect())
        }
    }

    fn of_scores(scorer: Scorer, mut sorted_scores: Vec<f64>) -> Self {
        sorted_scores.sort_by(f64::total_cmp);
        Self { scorer, scoring: None, is_simulated: false, left_out: 0, sorted_scores }
    }

    /// How many labelled traces it rests on.
    pub fn traces(&self) -> usize {
        self.sorted_scores.len()
    }

    /// `None` if there are too few traces for this alpha, so that every set is the whole trace.
    pub fn threshold(&self, alpha: Alpha) -> Option<f64> {
        Some(alpha.threshold(&self.sorted_scores)).filter(|threshold| threshold.is_finite())
    }

    /// The steps, ascending, that hold the error with probability at least 1 − alpha.
    pub fn predict(&self, trace: &ScoredTrace, alpha: Alpha) -> Vec<usize> {
        let threshold = alpha.threshold(&self.sorted_scores);
        let scores = self.scorer.scores(trace);
        let kept = scores.entry_thresholds().enumerate().filter(|(_, entry)| *entry <= threshold);
        kept.map(|(step, _)| step).collect()
    }

    /// The text of a calibration file.
    pub fn save(&self) -> String {
        let saved = SavedCalibration {
            format: FORMAT.into(),
            version: VERSION,
            method: self.scorer.method.to_string(),
            aggregator: self.scorer.aggregator.to_string(),
            scoring: self.scoring.clone(),
            simulated: self.is_simulated,
            left_out: self.left_out,
            scores: self.sorted_scores.clone(),
        };
        format!("{:#}\n", serde_json::json!(saved))
    }

    /// Reads what `save` wrote. `Ok(None)` if the file is something else, such as `node_results`.
    pub fn load(bytes: &[u8]) -> Result<Option<Self>, ErrorMessage> {
        let first = read_objects(bytes).into_iter().next().and_then(Result::ok);
        let Some((_, fields)) = first else { return Ok(None) };
        if fields.get("format").is_none_or(|format| format != FORMAT) {
            return Ok(None);
        }
        if let Some(version) = fields.get("version").filter(|version| **version != VERSION) {
            let message =
                format!("this calibration has version {version}, and only {VERSION} is read");
            return Err(ErrorMessage::new(message).help("upgrade cider, or calibrate again"));
        }
        let damaged =
            |cause: String| ErrorMessage::new(format!("this calibration is damaged: {cause}"));
        let saved: SavedCalibration =
            serde_json::from_value(fields.into()).map_err(|error| damaged(error.to_string()))?;
        let method = saved.method.parse().map_err(damaged)?;
        let aggregator = saved.aggregator.parse().map_err(damaged)?;
        let plain = Self::of_scores(Scorer { method, aggregator }, saved.scores);
        Ok(Some(Self {
            scoring: saved.scoring,
            is_simulated: saved.simulated,
            left_out: saved.left_out,
            ..plain
        }))
    }
}
