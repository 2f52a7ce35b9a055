//! Confidence intervals for a proportion.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::beta::checked_beta_reg;

/// The level of every interval that is reported.
pub const LEVEL: f64 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// Wilson's interval for `k` successes of `n`. `k` may be fractional, as when seeds are averaged.
pub fn wilson(k: f64, n: f64) -> Interval {
    wilson_at(k, n, LEVEL)
}

/// The exact interval for `k` successes of `n`.
pub fn clopper_pearson(k: usize, n: usize) -> Interval {
    clopper_pearson_at(k as f64, n as f64, LEVEL)
}

pub fn wilson_at(k: f64, n: f64, level: f64) -> Interval {
    let z = normal_quantile((1.0 + level) / 2.0);
    let centre = (k + z * z / 2.0) / (n + z * z);
    let half = z * (k * (n - k) / n + z * z / 4.0).sqrt() / (n + z * z);
    Interval {
        low: if k > 0.0 { (centre - half).max(0.0) } else { 0.0 },
        high: if k < n { (centre + half).min(1.0) } else { 1.0 },
    }
}

pub fn clopper_pearson_at(k: f64, n: f64, level: f64) -> Interval {
    let beta_quantile = |a, b, share| {
        boundary(0.0, 1.0, |x| checked_beta_reg(a, b, x).is_ok_and(|below| below < share))
    };
    Interval {
        low: if k > 0.0 { beta_quantile(k, n - k + 1.0, (1.0 - level) / 2.0) } else { 0.0 },
        high: if k < n { beta_quantile(k + 1.0, n - k, (1.0 + level) / 2.0) } else { 1.0 },
    }
}

pub fn normal_quantile(share: f64) -> f64 {
    Normal::standard().inverse_cdf(share)
}

/// Where `holds` stops holding on the way from `inside` to `outside`, by bisection.
pub fn boundary(mut inside: f64, mut outside: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..60 {
        let middle = inside.midpoint(outside);
        if holds(middle) { inside = middle } else { outside = middle }
    }
    inside.midpoint(outside)
}
