//! Names, figures and money as they stand in a sentence.

use super::number::{decimals_for, decimals_to_show, rounded};
use crate::diagnostic::count;
use crate::record::{ArmSetup, CellSetup, Estimate, LabelledEstimate};
use crate::stats::are_close;

/// The most things that one sentence names.
pub const MAX_NAMED: usize = 5;
/// Of more figures than this, a sentence gives only the lowest and the highest.
const MAX_FIGURES: usize = 3;

impl ArmSetup {
    /// Its label, or else its name.
    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }
}

impl CellSetup {
    /// The title of a row, followed by the swept values if there are any.
    pub fn row_title(&self, arm: usize) -> String {
        self.qualify(self.arms[arm].title())
    }
}

impl Estimate {
    /// As in `0.750 (95% interval 0.612 to 0.851)`.
    pub fn in_words(self) -> String {
        let decimals = decimals_for([self.value].into_iter());
        let value = rounded(self.value, decimals);
        match self.bounds() {
            Some((low, high)) => {
                let low = rounded(low, decimals);
                format!("{value} (95% confidence interval {low} to {})", rounded(high, decimals))
            }
            None => value,
        }
    }

    /// The same with its sign, for a difference.
    pub fn change_in_words(self) -> String {
        let sign = if self.value >= SMALLEST_CHANGE { "+" } else { "" };
        let value = if self.value.abs() < SMALLEST_CHANGE { 0.0 } else { self.value };
        format!("{sign}{}", Self { value, ..self }.in_words())
    }

    /// Without the interval.
    pub fn value_in_words(self) -> String {
        Self::from(self.value).in_words()
    }

    fn excludes_zero(self) -> bool {
        self.bounds().is_some_and(|(low, high)| low > 0.0 || high < 0.0)
    }

    /// Whether it shows a change that its interval cannot tell from none.
    fn may_be_noise(self) -> bool {
        self.value.abs() >= SMALLEST_CHANGE
            && self.bounds().is_some_and(|(low, high)| low <= 0.0 && 0.0 <= high)
    }
}

/// Anything less is left over from rounding.
const SMALLEST_CHANGE: f64 = 1e-9;

/// As in "a, b and c".
pub fn in_words(names: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    if names.len() > MAX_NAMED {
        let others = names.split_off(MAX_NAMED - 1).len();
        names.push(format!("{others} more"));
    }
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// An amount above zero never reads as zero.
pub fn dollars(usd: f64) -> String {
    let decimals = if usd >= 1.0 { 2 } else { decimals_to_show(usd).max(4) };
    format!("${usd:.decimals$}")
}

/// `opening`, and then what each figure is. `None` if none of them is known.
pub fn figures_sentence(opening: &str, figures: &[LabelledEstimate]) -> Option<String> {
    Some(format!("{opening} {}.", listed(&known(figures), Estimate::in_words)?))
}

/// The same for differences, with a word on those that cannot be told from none.
pub fn changes_sentence(opening: &str, changes: &[LabelledEstimate]) -> Option<String> {
    let changes = known(changes);
    let sentence = format!("{opening} {}.", listed(&changes, Estimate::change_in_words)?);
    if !changes.iter().any(|change| change.estimate.may_be_noise()) {
        return Some(sentence);
    }
    let clear: Vec<_> = changes.iter().filter(|change| change.estimate.excludes_zero()).collect();
    let names = in_words(clear.iter().map(|change| &change.label));
    Some(match changes.len() {
        1 => format!("{sentence} That could be noise."),
        _ if clear.is_empty() => format!("{sentence} Each could be noise."),
        _ => format!(
            "{sentence} The confidence interval excludes 0 for {names}; the rest could be noise."
        ),
    })
}

fn known(figures: &[LabelledEstimate]) -> Vec<&LabelledEstimate> {
    figures.iter().filter(|figure| figure.estimate.value.is_finite()).collect()
}

fn listed(figures: &[&LabelledEstimate], word: fn(Estimate) -> String) -> Option<String> {
    let phrase = |figure: &&LabelledEstimate| match figure.label.as_str() {
        "" => word(figure.estimate),
        label => format!("{} for {label}", word(figure.estimate)),
    };
    let by_value = |one: &&&LabelledEstimate, other: &&&LabelledEstimate| {
        one.estimate.value.total_cmp(&other.estimate.value)
    };
    let lowest = figures.iter().min_by(by_value)?;
    let highest = figures.iter().max_by(by_value)?;
    if figures.len() <= MAX_FIGURES {
        return Some(in_words(figures.iter().map(phrase)));
    }
    let size = count(figures.len(), "case");
    if are_close(lowest.estimate.value, highest.estimate.value) {
        return Some(format!("{} in all {size}", word(lowest.estimate.value.into())));
    }
    Some(format!("between {} and {}, the extremes of {size}", phrase(lowest), phrase(highest)))
}
