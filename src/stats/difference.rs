//! The mean difference between two sets of scores on the same tasks.

use super::paired::sign_flip;
use super::{
    Interval, Sample, UnitKind, Withheld, differing_units, mcnemar, paired_proportions,
    round_to_end,
};

/// Two scores on one task.
#[derive(Clone, Copy)]
pub struct PairedScores {
    /// The number, from 0, of the independent unit that the task belongs to: itself, or its
    /// cluster.
    pub unit: usize,
    pub first: f64,
    pub second: f64,
}

/// The first scores minus the second.
pub struct Difference {
    /// The differences. Their `mean` is the estimate.
    pub sample: Sample,
    pub interval: Result<Interval, Withheld>,
    /// Two-sided, against no difference.
    pub p: f64,
    pub test: &'static str,
    /// How often the first is larger, and how often the second.
    pub wins: (usize, usize),
}

impl Difference {
    /// `range` is where a score can lie. `None` without scores.
    pub fn new(scores: &[PairedScores], range: Option<Interval>, kind: UnitKind) -> Option<Self> {
        let terms: Vec<_> =
            scores.iter().map(|pair| (pair.unit, pair.first - pair.second, 1.0)).collect();
        let differing = differing_units(scores.iter().map(|pair| {
            (pair.unit, round_to_end(pair.first, range) - round_to_end(pair.second, range))
        }));
        let mut sample =
            Sample::with_differing(&terms, range.map(Interval::of_differences), kind, differing)?;
        let won = scores.iter().filter(|pair| pair.first > pair.second).count();
        let lost = scores.iter().filter(|pair| pair.first < pair.second).count();
        let is_zero_or_one = |score: f64| score == 0.0 || score == 1.0;
        let is_binary = range == Some(Interval::SHARE)
            && scores.iter().all(|pair| is_zero_or_one(pair.first) && is_zero_or_one(pair.second));
        // One result to a task, or seeds that repeat it, make a plain proportion with its score test.
        if is_binary && kind == UnitKind::Task && sample.is_all_or_nothing() {
            sample = sample.guarded();
        }
        let (interval, p, test) = match sample.interval() {
            _ if is_binary && sample.counts.units == scores.len() => {
                let interval = paired_proportions(won as f64, lost as f64, scores.len() as f64);
                (Ok(interval), mcnemar(won, lost), "exact McNemar")
            }
            // The sign-flip test assumes that the leads are symmetric, which equal means do not
            // imply. So the larger of its p-value and the sample's is taken.
            interval if is_binary && !sample.uses_t() => {
                (interval, sign_flip(&leads(scores)).max(sample.p_at(0.0)), "sign-flip")
            }
            Err(Withheld::NeverVaried) => {
                let ahead = if sample.mean == 0.0 { 0 } else { sample.counts.units };
                (Err(Withheld::NeverVaried), mcnemar(ahead, 0), "sign")
            }
            interval => (interval, sample.p_at(0.0), "paired t"),
        };
        Some(Self { sample, interval, p, test, wins: (won, lost) })
    }
}

/// Each unit's wins minus its losses.
fn leads(scores: &[PairedScores]) -> Vec<i64> {
    let mut leads = vec![0; scores.iter().map(|pair| pair.unit + 1).max().unwrap_or(0)];
    for pair in scores {
        leads[pair.unit] += (pair.first - pair.second) as i64;
    }
    leads
}
