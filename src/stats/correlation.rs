//! Correlation of two series, with a two-sided p-value from Student's t.

use super::interval::student_p;
use super::mean;

/// A coefficient this close to 0 or ±1 differs from it only by rounding.
const ROUNDING: f64 = 1e-14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Correlation {
    pub r: f64,
    /// Needs three points.
    pub p: Option<f64>,
}

/// `None` if a series is constant or the lengths differ.
pub fn pearson(x: &[f64], y: &[f64]) -> Option<Correlation> {
    if x.len() != y.len() {
        return None;
    }
    let x = standardised(x)?;
    let y = standardised(y)?;
    let r: f64 = x.iter().zip(&y).map(|(first, second)| first * second).sum();
    // Adding 0 turns a negative zero into a positive one.
    let r = if (r - r.round()).abs() < ROUNDING { r.round() + 0.0 } else { r.clamp(-1.0, 1.0) };
    let degrees_of_freedom = x.len() as f64 - 2.0;
    let p = (degrees_of_freedom > 0.0)
        .then(|| student_p(r * (degrees_of_freedom / (1.0 - r * r)).sqrt(), degrees_of_freedom));
    r.is_finite().then_some(Correlation { r, p })
}

/// Pearson's correlation of the ranks, where ties share their mean rank.
pub fn spearman(x: &[f64], y: &[f64]) -> Option<Correlation> {
    pearson(&ranks(x), &ranks(y))
}

/// Centred, and scaled to length 1.
fn standardised(values: &[f64]) -> Option<Vec<f64>> {
    let centre = mean(values).filter(|_| values.iter().any(|value| *value != values[0]))?;
    let length = values.iter().fold(0.0_f64, |length, value| length.hypot(value - centre));
    Some(values.iter().map(|value| (value - centre) / length).collect())
}

fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        let below = sorted.partition_point(|other| other < value);
        let at_most = sorted.partition_point(|other| other <= value);
        (below + at_most) as f64 / 2.0
    };
    values.iter().map(rank).collect()
}
