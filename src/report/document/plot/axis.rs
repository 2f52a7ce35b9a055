//! Choosing an axis's range and its ticks.

use crate::report::document::number::rounded;

/// Positive values that span this ratio are better read on a logarithmic axis.
const LOG_RATIO: f64 = 30.0;
const TARGET_TICKS: f64 = 7.0;
/// Keeps differences of values finite.
const LARGEST: f64 = 1e100;

pub struct Axis {
    low: f64,
    high: f64,
    pub is_log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    pub fn linear(values: impl Iterator<Item = f64>) -> Self {
        let (mut low, mut high) = range(values).unwrap_or((0.0, 1.0));
        if high - low <= high.abs().max(1e-3) * 1e-9 {
            let padding = if high == 0.0 { 1.0 } else { high.abs().max(1e-6) / 10.0 };
            low -= padding;
            high += padding;
        }
        let rough = (high - low) / TARGET_TICKS;
        let power = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let step = steps.find(|step| *step >= rough).unwrap_or(10.0 * power);
        let first = (low / step + 1e-9).floor();
        let last = (high / step - 1e-9).ceil();
        let tick = |index: i64| (index as f64 * step, rounded(index as f64 * step, decimals(step)));
        let ticks = (first as i64..=last as i64).map(tick).collect();
        Self { low: first * step, high: last * step, is_log: false, ticks }
    }

    /// For a setting or a cost: logarithmic if widely spread, and whole if the values are.
    pub fn horizontal(values: &[f64]) -> Self {
        if let Some((low, high)) = range(values.iter().copied())
            && low > 0.0
            && high / low >= LOG_RATIO
        {
            return Self::logarithmic(low.max(1.0 / LARGEST), high.max(1.0 / LARGEST));
        }
        let mut axis = Self::linear(values.iter().copied());
        if values.iter().all(|value| value.fract() == 0.0) {
            axis.ticks.retain(|(value, _)| (value - value.round()).abs() < 1e-9);
            for (value, label) in &mut axis.ticks {
                *label = rounded(*value, 0);
            }
        }
        axis
    }

    fn logarithmic(low: f64, high: f64) -> Self {
        let low = low / 1.2;
        let high = high * 1.2;
        let first = low.log10().floor() as i32;
        let last = high.log10().ceil() as i32;
        let factors: &[f64] = if last - first <= 4 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let powers = (first..=last).step_by(1 + (last - first) as usize / 10);
        let ticks = powers
            .flat_map(|power| factors.iter().map(move |factor| factor * 10f64.powi(power)))
            .filter(|value| (low..=high).contains(value))
            .map(|value| (value, rounded(value, decimals(value))));
        Self { low, high, is_log: true, ticks: ticks.collect() }
    }

    pub fn categorical(labels: &[String]) -> Self {
        let ticks = labels.iter().enumerate().map(|(index, label)| (index as f64, label.clone()));
        Self { low: -0.5, high: labels.len() as f64 - 0.5, is_log: false, ticks: ticks.collect() }
    }

    /// How far along the axis a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.is_log { value.ln() } else { value };
        let share = (scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low));
        if share.is_nan() { 0.0 } else { share.clamp(0.0, 1.0) }
    }
}

pub fn range(values: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    let mut range: Option<(f64, f64)> = None;
    for value in values.filter(|value| value.is_finite()) {
        let value = value.clamp(-LARGEST, LARGEST);
        let (low, high) = range.unwrap_or((value, value));
        range = Some((low.min(value), high.max(value)));
    }
    range
}

fn decimals(step: f64) -> usize {
    (-(step.log10() + 1e-9).floor()).clamp(0.0, 12.0) as usize
}
