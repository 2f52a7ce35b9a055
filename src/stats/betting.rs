//! Tests and intervals for a bounded mean that hold whenever one stops, by betting: Waudby-Smith
//! and Ramdas, arXiv:2010.09686.
//!
//! To test a value, a simulated bettor stakes a fixed share of its wealth on each unit exceeding
//! that value. If the true mean is no higher, the bet is at best fair, so the chance of ever
//! multiplying the wealth by k is at most 1/k. The test averages twelve bettors with different
//! stakes.

use super::Interval;
use super::interval::{LEVEL, boundary};
use super::paired::normal_p;

/// For each bettor, the share of its wealth that the worst outcome would lose.
const STAKES: [f64; 12] = [0.03, 0.07, 0.12, 0.17, 0.22, 0.27, 0.32, 0.38, 0.45, 0.55, 0.7, 0.85];

pub struct BettingTest {
    /// Each unit's weighted sum of values and its weight, in the order run. No weight is above 1.
    pub units: Vec<(f64, f64)>,
    pub range: Interval,
}

impl BettingTest {
    /// The one-sided p-values for a mean above `value` and for one below, each doubled.
    pub fn p_beyond(&self, value: f64) -> [f64; 2] {
        [self.range.low, self.range.high]
            .map(|worst| (2.0 / self.peak_wealth(value, worst)).min(1.0))
    }

    /// The weighted mean of all values.
    pub fn mean(&self) -> f64 {
        let sum: f64 = self.units.iter().map(|(sum, _)| sum).sum();
        let weight: f64 = self.units.iter().map(|(_, weight)| weight).sum();
        sum / weight
    }

    /// The interval of the values that the test has not rejected so far, which includes the mean.
    pub fn interval(&self) -> Interval {
        let mean = self.mean();
        let end = |worst| {
            boundary(mean, worst, |value| 2.0 / self.peak_wealth(value, worst) > 1.0 - LEVEL)
        };
        Interval { low: end(self.range.low), high: end(self.range.high) }
    }

    /// The most wealth ever made by betting away from `worst`, at odds that are fair for `value`.
    fn peak_wealth(&self, value: f64, worst: f64) -> f64 {
        let mut wealth = [1.0; STAKES.len()];
        let mut peak_wealth = 1.0_f64;
        for (sum, weight) in &self.units {
            let gain = (sum - value * weight) / (value - worst);
            if gain != 0.0 {
                for (wealth, stake) in wealth.iter_mut().zip(STAKES) {
                    *wealth *= 1.0 + stake * gain;
                }
                peak_wealth = peak_wealth.max(wealth.iter().sum::<f64>() / STAKES.len() as f64);
            }
        }
        peak_wealth
    }
}

/// The level at which a test of fixed size needs about as many tasks as betting does at `alpha`.
/// Averaging over the stakes costs about a factor of e in wealth.
pub fn as_fixed_level(alpha: f64) -> f64 {
    normal_p((2.0 * ((2.0 / alpha).ln() + 1.0)).sqrt())
}
