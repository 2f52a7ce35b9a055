//! Estimates, and how numbers are rounded for reading.

use crate::record::Estimate;

/// Stands where there is no number.
pub const MISSING: &str = "–";

impl Estimate {
    /// Rounded for a sentence, as in `0.750 [0.612, 0.851]`.
    pub fn text(self) -> String {
        let decimals = decimals_for([self.value].into_iter());
        let interval = interval(self, decimals).map(|interval| format!(" {interval}"));
        rounded(self.value, decimals) + &interval.unwrap_or_default()
    }

    pub(super) fn bounds(self) -> Option<(f64, f64)> {
        self.low.zip(self.high).filter(|(low, high)| low.is_finite() && high.is_finite())
    }

    /// The figure and its bounds: all that an axis must cover.
    pub(super) fn extent(self) -> impl Iterator<Item = f64> {
        self.bounds().into_iter().flat_map(<[f64; 2]>::from).chain([self.value])
    }
}

/// One number of decimals for figures that are read together, so that they line up.
pub fn decimals_for(values: impl Iterator<Item = f64>) -> usize {
    let finite = values.filter(|value| value.is_finite());
    match finite.fold(0.0, |largest: f64, value| largest.max(value.abs())) {
        1000.0.. => 0,
        100.0.. => 1,
        10.0.. => 2,
        0.01.. | 0.0 => 3,
        largest => (2.0 - largest.log10().floor()).min(9.0) as usize,
    }
}

/// The decimals that give a small figure two digits.
pub fn decimals_to_show(value: f64) -> usize {
    if value > 0.0 { (1.0 - value.log10().floor()).clamp(0.0, 9.0) as usize } else { 0 }
}

/// Those of [`decimals_for`], or more if a small amount, such as a price, would read as nothing beside
/// a large one.
pub fn decimals_for_column(values: &[f64]) -> usize {
    const SMALL: std::ops::Range<f64> = 1e-8..0.005;
    let usual = decimals_for(values.iter().copied());
    let are_amounts = values.iter().all(|value| *value >= 0.0);
    let small = values.iter().filter(|value| are_amounts && SMALL.contains(value));
    small.map(|value| decimals_to_show(*value)).fold(usual, usize::max)
}

pub fn rounded(value: f64, decimals: usize) -> String {
    if !value.is_finite() {
        return MISSING.into();
    }
    if value.abs() >= 1e12 {
        return format!("{value:.2e}");
    }
    let text = format!("{value:.decimals$}");
    let is_zero = !text.contains(|digit| ('1'..='9').contains(&digit));
    if is_zero { text.trim_start_matches('-').into() } else { text }
}

pub fn interval(estimate: Estimate, decimals: usize) -> Option<String> {
    let (low, high) = estimate.bounds()?;
    Some(format!("[{}, {}]", rounded(low, decimals), rounded(high, decimals)))
}

pub fn p_value(value: f64) -> String {
    if value < 0.001 { "<0.001".into() } else { rounded(value, 3) }
}
