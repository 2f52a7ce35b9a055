//! Whether a member's stated confidence follows its being right.

use super::answers::TrialAnswers;
use crate::stats::mean;

const BINS: usize = 10;

/// Conventions, not facts, so an experiment may set them.
pub struct StyleThresholds {
    pub min_answers: usize,
    pub humble_below: f64,
    pub min_gap: f64,
}

pub struct StatedConfidences {
    /// Stated confidences. An unreadable answer, or one that states none, is in neither list.
    pub right: Vec<f64>,
    pub wrong: Vec<f64>,
    seeds: usize,
}

impl StatedConfidences {
    pub fn new(trials: &[&TrialAnswers], member: usize) -> Self {
        let mut right = Vec::new();
        let mut wrong = Vec::new();
        for vote in trials.iter().filter_map(|trial| trial.answered(member)) {
            let Some(confidence) = vote.confidence else { continue };
            if vote.is_right {
                right.push(confidence);
            } else {
                wrong.push(confidence);
            }
        }
        let tasks = trials.chunk_by(|one, other| one.place == other.place);
        let seeds = tasks.map(|seeds| seeds.len()).max().unwrap_or(1);
        Self { right, wrong, seeds }
    }

    pub fn style(&self, thresholds: &StyleThresholds) -> &'static str {
        // Asking one question again is no new evidence, so answers are counted per seed.
        let level = |stated: &[f64]| {
            mean(stated).filter(|_| stated.len() / self.seeds >= thresholds.min_answers)
        };
        // A mean of 0.7s may come out just below 0.7.
        let is_below = |value: f64, threshold: f64| value < threshold - 1e-9;
        match (level(&self.right), level(&self.wrong)) {
            (None, _) => "undetermined: too few right",
            (Some(right), _) if is_below(right, thresholds.humble_below) => "humble",
            (_, None) => "undetermined: too few wrong",
            (Some(right), Some(wrong)) if is_below(right - wrong, thresholds.min_gap) => {
                "assertive"
            }
            _ => "well-calibrated",
        }
    }

    pub fn brier(&self) -> Option<f64> {
        mean(&self.errors().map(|(_, error)| error * error).collect::<Vec<_>>())
    }

    /// The expected calibration error.
    pub fn expected_error(&self) -> Option<f64> {
        let mut bins = [0.0; BINS];
        for (confidence, error) in self.errors() {
            let bin = (confidence * BINS as f64) as usize;
            bins[bin.min(BINS - 1)] += error;
        }
        let count = self.errors().count();
        (count > 0).then(|| bins.iter().map(|bin| bin.abs()).sum::<f64>() / count as f64)
    }

    /// Each confidence, and by how much it exceeds the outcome.
    fn errors(&self) -> impl Iterator<Item = (f64, f64)> {
        let right = self.right.iter().map(|stated| (*stated, stated - 1.0));
        right.chain(self.wrong.iter().map(|stated| (*stated, *stated)))
    }
}
