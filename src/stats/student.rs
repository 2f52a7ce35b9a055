//! Student's t interval and test, for a sample that is large enough.
//!
//! On skewed values the plain interval misses too often on the side of the long tail. So that side
//! is lengthened in proportion to the skewness, within a limit on the whole width.

use super::interval::{critical_t, student_p};
use super::{Interval, UnitCounts};

/// Skewness never makes the interval more than this many times as wide as the plain one.
const MAX_WIDTH: f64 = 1.14;
/// The Cornish-Fisher expansion gives 0.75. The samples that miss are those that understate their
/// skewness, so it is more.
const LENGTH_PER_SKEWNESS: f64 = 1.25;

#[derive(Clone, Copy)]
pub struct StudentT {
    /// The standard error that holds below the estimate, and that above it.
    errors: [f64; 2],
    degrees_of_freedom: f64,
}

/// How an estimate varies from sample to sample.
pub struct Spread {
    /// The standard error.
    pub error: f64,
    /// That of the plain interval, whose width sets the limit.
    pub plain_error: f64,
    /// Of the estimate, not of single values.
    pub skewness: f64,
}

impl StudentT {
    /// `None` if the sample is too small, or rests on rare events.
    pub fn new(spread: &Spread, counts: &UnitCounts) -> Option<Self> {
        if !counts.allow_t() || spread.error <= 0.0 {
            return None;
        }
        let degrees_of_freedom = counts.degrees_of_freedom_of_t();
        // Among units of very unequal size the plain interval is too short to be a yardstick.
        let mut room = MAX_WIDTH;
        if counts.are_of_similar_size() {
            let plain = critical_t(counts.units as f64 - 1.0) * spread.plain_error;
            room *= plain / (critical_t(degrees_of_freedom) * spread.error);
        }
        let most = 2.0 * (room - 1.0).max(0.0);
        let error_towards = |sign: f64| {
            let extra = sign * LENGTH_PER_SKEWNESS * spread.skewness;
            spread.error * (1.0 + extra.max(0.0).min(most))
        };
        Some(Self { errors: [error_towards(-1.0), error_towards(1.0)], degrees_of_freedom })
    }

    pub fn interval(&self, estimate: f64) -> Interval {
        let critical = critical_t(self.degrees_of_freedom);
        let [below, above] = self.errors;
        Interval { low: estimate - critical * below, high: estimate + critical * above }
    }

    /// The two-sided p-value of a truth that lies `offset` above the estimate.
    pub fn p_at(&self, offset: f64) -> f64 {
        let [below, above] = self.errors;
        let error = if offset > 0.0 { above } else { below };
        student_p(offset / error, self.degrees_of_freedom)
    }
}
