//! Comparisons of two methods on the same tasks.

use statrs::function::factorial::ln_binomial;

use super::interval::{LEVEL, boundary, normal_quantile};
use super::{Interval, mean};

const POWER: f64 = 0.8;
const MAX_EXACT_STEPS: usize = 20_000_000;

/// The exact two-sided p-value when `b` tasks favour one method and `c` the other.
pub fn mcnemar(b: usize, c: usize) -> f64 {
    let n = b + c;
    let fewer = b.min(c);
    if fewer * 2 + 1 >= n {
        return 1.0;
    }
    // The tail is summed relative to its largest term, which may be too small for a double.
    let mut term = 1.0;
    let mut tail = 1.0;
    for k in (1..=fewer).rev() {
        term *= k as f64 / (n - k + 1) as f64;
        tail += term;
    }
    let largest = ln_binomial(n as u64, fewer as u64) - n as f64 * std::f64::consts::LN_2;
    (largest + (2.0 * tail).ln()).exp().min(1.0)
}

/// The two-sided p-value of the sum of `leads`, if each is as likely to have the other sign. With
/// leads of one size it is McNemar's. It is exact up to [`MAX_EXACT_STEPS`], and normal beyond.
pub fn sign_flip(leads: &[i64]) -> f64 {
    let sizes: Vec<usize> =
        leads.iter().filter(|lead| **lead != 0).map(|lead| lead.unsigned_abs() as usize).collect();
    if sizes.iter().all(|size| *size == sizes[0]) {
        let ahead = leads.iter().filter(|lead| **lead > 0).count();
        return mcnemar(ahead, sizes.len() - ahead);
    }
    let lead = leads.iter().sum::<i64>().unsigned_abs() as usize;
    let behind = (sizes.iter().sum::<usize>() - lead) / 2;
    if sizes.len().saturating_mul(behind) > MAX_EXACT_STEPS {
        let spread = sizes.iter().map(|size| (*size as f64).powi(2)).sum::<f64>().sqrt();
        return normal_p(lead.saturating_sub(1) as f64 / spread);
    }
    // Each size falls to either side by a coin toss. `chances[sum]` is the probability that one
    // side gets that sum, for the sums up to what the losing side really got.
    let mut chances = vec![0.0; behind + 1];
    chances[0] = 1.0;
    for size in sizes {
        for sum in (0..=behind).rev() {
            let with_this_size = if sum >= size { chances[sum - size] } else { 0.0 };
            chances[sum] = (chances[sum] + with_this_size) / 2.0;
        }
    }
    (2.0 * chances.iter().sum::<f64>()).min(1.0)
}

/// The two-sided p-value of a standard normal statistic.
pub fn normal_p(z: f64) -> f64 {
    libm::erfc(z.abs() / std::f64::consts::SQRT_2)
}

/// Holm's adjusted p-values, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|one, other| p_values[*one].total_cmp(&p_values[*other]));
    let mut adjusted = vec![0.0; order.len()];
    let mut highest = 0.0_f64;
    for (rank, &index) in order.iter().enumerate() {
        highest = highest.max(p_values[index] * (order.len() - rank) as f64);
        adjusted[index] = highest.min(1.0);
    }
    adjusted
}

/// Tango's score interval for (b − c) / n, where of `n` tasks only the first method gets `b` right
/// and only the second `c`. It has width even when the methods never differ.
pub fn paired_proportions(b: f64, c: f64, n: f64) -> Interval {
    if n <= 0.0 {
        return Interval { low: -1.0, high: 1.0 };
    }
    let z = normal_quantile((1.0 + LEVEL) / 2.0);
    let is_plausible = |difference: f64| {
        let linear = (2.0 * n - b + c) * difference - b - c;
        let discriminant = linear * linear + 8.0 * n * c * difference * (1.0 - difference);
        let only_second = (discriminant.max(0.0).sqrt() - linear) / (4.0 * n);
        let variance = n * (2.0 * only_second + difference * (1.0 - difference));
        (b - c - n * difference).powi(2) <= z * z * variance
    };
    let estimate = (b - c) / n;
    Interval {
        low: boundary(estimate, -1.0, is_plausible),
        high: boundary(estimate, 1.0, is_plausible),
    }
}

/// How many tasks would show these per-task differences' mean with 80% power, in a two-sided test
/// at `alpha`. `None` if the mean is 0, since then no number would. For differences of −1, 0 and 1
/// this is Connor's formula for McNemar's test.
pub fn tasks_to_settle(differences: &[f64], alpha: f64) -> Option<usize> {
    let effect = mean(differences).filter(|effect| *effect != 0.0 && alpha > 0.0 && alpha < 1.0)?;
    let squares = differences.iter().map(|difference| difference * difference);
    let mean_square = squares.sum::<f64>() / differences.len() as f64;
    let under_null = normal_quantile(1.0 - alpha / 2.0) * mean_square.sqrt();
    let under_effect = normal_quantile(POWER) * (mean_square - effect * effect).max(0.0).sqrt();
    whole_tasks(((under_null + under_effect) / effect).powi(2), alpha)
}

/// Rounds up, to no fewer tasks than an exact test needs to reach `alpha` when all of them agree.
fn whole_tasks(tasks: f64, alpha: f64) -> Option<usize> {
    tasks.is_finite().then(|| tasks.max((2.0 / alpha).log2()).ceil() as usize)
}

/// As [`tasks_to_settle`], for an `effect` that had this standard `error` on so many `tasks`.
pub fn tasks_to_settle_error(effect: f64, error: f64, tasks: usize, alpha: f64) -> Option<usize> {
    let needed = normal_quantile(1.0 - alpha / 2.0) + normal_quantile(POWER);
    whole_tasks(tasks as f64 * (needed * error / effect).powi(2), alpha)
}

/// The smallest mean, in standard deviations, that a test at `alpha` detects with 80% power.
/// `sides` is 2 if it must be told from a bound on either side.
fn smallest_effect(units: f64, alpha: f64, sides: usize) -> f64 {
    let power = 1.0 - (1.0 - POWER) / sides as f64;
    (normal_quantile(1.0 - alpha / 2.0) + normal_quantile(power)) / units.sqrt()
}

/// As [`smallest_effect`], for Student's t, which must also estimate the spread. That costs as many
/// units as Guenther's rule says.
pub fn smallest_effect_for_t(units: f64, alpha: f64, sides: usize) -> f64 {
    let spent_on_spread = normal_quantile(1.0 - alpha / 2.0).powi(2) / 2.0;
    smallest_effect((units - spent_on_spread).max(1.0), alpha, sides)
}

/// As [`smallest_effect`], for two shares whose methods disagree on the share `apart` of the units.
/// `None` if even winning all of those would not be detected.
pub fn smallest_change(units: f64, apart: f64, alpha: f64, sides: usize) -> Option<f64> {
    // An exact test needs about one win more.
    let change = smallest_effect(units, alpha, sides) * apart.sqrt() + 1.0 / units;
    (change <= apart).then_some(change)
}
