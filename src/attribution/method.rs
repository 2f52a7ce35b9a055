//! The score of each step. Calibration and prediction share it, which is what makes sets cover.

use std::fmt;
use std::str::FromStr;

use super::Aggregator;
use super::node_results::ScoredTrace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConformalMethod {
    Vanilla,
    RightFilter,
    LeftFilter,
    TwoWayFilter,
    AdvancedTwoWayFilter,
    Tree,
}

impl ConformalMethod {
    pub const ALL: [Self; 6] = [
        Self::Vanilla,
        Self::RightFilter,
        Self::LeftFilter,
        Self::TwoWayFilter,
        Self::AdvancedTwoWayFilter,
        Self::Tree,
    ];
}

impl fmt::Display for ConformalMethod {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Vanilla => "vanilla",
            Self::RightFilter => "right_filter",
            Self::LeftFilter => "left_filter",
            Self::TwoWayFilter => "2way_filter",
            Self::AdvancedTwoWayFilter => "adv_2way_filter",
            Self::Tree => "tree_crsvp",
        })
    }
}

impl FromStr for ConformalMethod {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|method| method.to_string() == text).ok_or_else(|| {
            let known = Self::ALL.map(|method| method.to_string()).join(", ");
            format!("unknown method `{text}`; the methods are {known}")
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scorer {
    pub method: ConformalMethod,
    pub aggregator: Aggregator,
}

/// Lower is more suspect.
pub(super) struct NonconformityScores {
    pub steps: Vec<f64>,
    /// The step that is in the set whatever the threshold.
    pub anchor: Option<usize>,
}

impl NonconformityScores {
    /// For each step, the lowest threshold at which it is in the set.
    pub fn entry_thresholds(&self) -> impl Iterator<Item = f64> {
        let entry = |(step, score): (usize, &f64)| {
            if self.anchor == Some(step) { f64::NEG_INFINITY } else { *score }
        };
        self.steps.iter().enumerate().map(entry)
    }
}

impl Scorer {
    pub(super) fn scores(self, trace: &ScoredTrace) -> NonconformityScores {
        let probabilities = &trace.probabilities;
        let noisy = || {
            probabilities
                .iter()
                .map(|probability| (probability + trace.noise).clamp(0.0, 1.0))
                .collect::<Vec<_>>()
        };
        let prefixes = || self.aggregator.prefixes(probabilities).into_iter();
        let suffixes = || {
            let reversed: Vec<f64> = probabilities.iter().rev().copied().collect();
            self.aggregator.prefixes(&reversed).into_iter().rev()
        };
        let plain: Vec<f64> = match self.method {
            ConformalMethod::Vanilla => {
                probabilities.iter().map(|probability| 1.0 - probability).collect()
            }
            ConformalMethod::RightFilter => prefixes().collect(),
            ConformalMethod::LeftFilter => suffixes().collect(),
            ConformalMethod::TwoWayFilter => {
                prefixes().zip(suffixes()).map(|(prefix, suffix)| prefix.max(suffix)).collect()
            }
            ConformalMethod::AdvancedTwoWayFilter => return shrinking_window(&noisy()),
            ConformalMethod::Tree => {
                return growing_block(&noisy(), self.aggregator.takes_maximum(), trace.tree_draw);
            }
        };
        NonconformityScores {
            steps: plain.iter().map(|score| score + trace.noise).collect(),
            anchor: None,
        }
    }
}

/// Drops a step from the lighter end until one is left. A step scores the window it leaves.
fn shrinking_window(weights: &[f64]) -> NonconformityScores {
    let mut steps = weights.to_vec();
    let mut start = 0;
    let mut end = weights.len();
    while end - start > 1 {
        // Summed afresh, because differences of running sums would break exact ties.
        let (left, right) = weights[start..end].split_at((end - start).div_ceil(2));
        let left: f64 = left.iter().sum();
        let right: f64 = right.iter().sum();
        if left < right {
            steps[start] = left + right;
            start += 1;
        } else {
            end -= 1;
            steps[end] = left + right;
        }
    }
    NonconformityScores { steps, anchor: Some(start) }
}

/// Doubles an aligned block around the likeliest step. A step scores the block that it joins.
fn growing_block(weights: &[f64], takes_maximum: bool, tree_draw: f64) -> NonconformityScores {
    let highest = weights.iter().copied().fold(0.0, f64::max);
    let anchor = weights.iter().position(|weight| *weight == highest).unwrap_or(0);
    let mut steps = vec![0.0; weights.len()];
    let mut inner = 0..0;
    let mut inner_value = 0.0;
    let mut size = 1;
    while inner.len() < weights.len() {
        let start = anchor / size * size;
        let block = start..weights.len().min(start + size);
        let value = if takes_maximum { highest } else { weights[block.clone()].iter().sum() };
        for step in block.clone().filter(|step| !inner.contains(step)) {
            steps[step] = value - tree_draw * (value - inner_value);
        }
        inner = block;
        inner_value = value;
        size *= 2;
    }
    NonconformityScores { steps, anchor: Some(anchor) }
}
