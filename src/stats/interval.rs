//! Confidence intervals, and those of a proportion.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::beta::checked_beta_reg;

/// The level of every interval that is reported.
pub const LEVEL: f64 = 0.95;
/// Above any two-sided 95% quantile of Student's t, the largest of which is 12.7.
const MAX_T: f64 = 16.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Where a share can lie.
    pub const SHARE: Self = Self { low: 0.0, high: 1.0 };
    /// Where the difference of two shares can lie.
    pub const CHANGE: Self = Self { low: -1.0, high: 1.0 };

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// Where the difference of two values in this range can lie.
    pub fn of_differences(self) -> Self {
        Self { low: -self.width(), high: self.width() }
    }

    /// Cut to `range`, if there is one.
    pub fn within(self, range: Option<Self>) -> Self {
        let Some(range) = range else { return self };
        Self { low: self.low.max(range.low), high: self.high.min(range.high) }
    }

    /// Widened to hold `value`.
    pub fn holding(self, value: f64) -> Self {
        Self { low: self.low.min(value), high: self.high.max(value) }
    }
}

/// Why a figure has no interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Withheld {
    TooFew,
    NeverVaried,
    TooRare,
    OutOfRange,
}

impl Withheld {
    pub fn reason(self) -> &'static str {
        match self {
            Self::OutOfRange => "a value lies outside the metric's range",
            Self::TooFew => "too few tasks or clusters",
            Self::NeverVaried => "it never varied",
            Self::TooRare => "it rests on a few results, and the metric states no range",
        }
    }
}

/// Wilson's interval for `k` successes of `n`. `k` may be fractional, as when seeds are averaged.
/// With only two or three successes, or failures, Wilson's interval is too short on that side, so
/// the exact one-sided bound is used there.
pub fn wilson(k: f64, n: f64) -> Interval {
    let Interval { low, high } = wilson_at(k, n, LEVEL);
    let few = if n < 40.0 { 2.5 } else { 3.5 };
    let exact = || clopper_pearson_at(k, n, 2.0 * LEVEL - 1.0);
    Interval {
        low: if k < few { low.min(exact().low) } else { low },
        high: if n - k < few { high.max(exact().high) } else { high },
    }
}

/// The exact interval for `k` successes of `n`.
pub fn clopper_pearson(k: usize, n: usize) -> Interval {
    clopper_pearson_at(k as f64, n as f64, LEVEL)
}

pub fn wilson_at(k: f64, n: f64, level: f64) -> Interval {
    let z = normal_quantile((1.0 + level) / 2.0);
    let centre = (k + z * z / 2.0) / (n + z * z);
    let half_width = z * (k * (n - k) / n + z * z / 4.0).sqrt() / (n + z * z);
    Interval {
        low: if k > 0.0 { (centre - half_width).max(0.0) } else { 0.0 },
        high: if k < n { (centre + half_width).min(1.0) } else { 1.0 },
    }
}

pub fn clopper_pearson_at(k: f64, n: f64, level: f64) -> Interval {
    let beta_quantile = |alpha, beta, share| {
        boundary(0.0, 1.0, |value| {
            checked_beta_reg(alpha, beta, value).is_ok_and(|below| below < share)
        })
    };
    Interval {
        low: if k > 0.0 { beta_quantile(k, n - k + 1.0, (1.0 - level) / 2.0) } else { 0.0 },
        high: if k < n { beta_quantile(k + 1.0, n - k, (1.0 + level) / 2.0) } else { 1.0 },
    }
}

pub fn normal_quantile(share: f64) -> f64 {
    Normal::standard().inverse_cdf(share)
}

/// The two-sided p-value of Student's t.
pub fn student_p(t: f64, degrees_of_freedom: f64) -> f64 {
    checked_beta_reg(
        degrees_of_freedom / 2.0,
        0.5,
        degrees_of_freedom / (degrees_of_freedom + t * t),
    )
    .unwrap_or(1.0)
}

/// The two-sided critical value of Student's t at [`LEVEL`].
pub fn critical_t(degrees_of_freedom: f64) -> f64 {
    boundary(0.0, MAX_T, |statistic| student_p(statistic, degrees_of_freedom) > 1.0 - LEVEL)
}

/// Finds by bisection the point between `inside` and `outside` at which `holds` turns false.
pub fn boundary(mut inside: f64, mut outside: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..60 {
        let middle = inside.midpoint(outside);
        if holds(middle) { inside = middle } else { outside = middle }
    }
    inside.midpoint(outside)
}
