//! A number with its unit, and when two are equal.

use num_rational::BigRational;

use super::memo::Memo;
use super::unit::Units;
use super::vocabulary::APPROXIMATIONS;
use super::wording::{undecorated, words};
use super::{OpenAnswers, latex, number, open, unit};

/// A decimal with this many digits was printed from a floating-point number.
const FLOAT_DIGITS: usize = 15;

#[derive(Clone)]
pub struct Quantity {
    value: BigRational,
    units: Units,
}

impl Quantity {
    pub fn read(text: &str) -> Option<Self> {
        thread_local!(static MEMO: Memo<(), Option<Quantity>> = Memo::new());
        MEMO.with(|memo| memo.get(text, (), || Self::read_afresh(text)))
    }

    fn read_afresh(text: &str) -> Option<Self> {
        let text = undecorated(text);
        let text = APPROXIMATIONS.strip_from_start(text).unwrap_or(text);
        let canonical = open::bare(text, OpenAnswers::Number)?;
        let value = number::parse(&canonical.answer)?;
        let Some(in_full) = canonical.in_full else {
            return Some(Self { value, units: Units::default() });
        };
        let plain = latex::plain(&in_full);
        let units = match number::split_words(&plain) {
            Some((_, rest)) => Units::named_in(rest),
            None => match open::split_symbols(&in_full) {
                Some((_, symbols)) => Units::of_symbols(&symbols),
                None => Units::named_in(&in_full),
            },
        };
        // Without their era or half of the day, these would be other dates and times.
        let is_marked = words(&plain).any(|word| matches!(word, "bc" | "bce"));
        let value = if is_marked { -value } else { value };
        let is_algebra = number::split(&plain).is_some_and(|(_, rest)| {
            rest.len() == 1
                && !unit::can_be_dropped(rest)
                && !text.contains('°')
                && open::split_symbols(text).is_none()
                && !rest.ends_with(['g', 'm', 'l', 'h'])
        });
        (!is_algebra).then_some(Self { value, units })
    }

    /// `tolerance` is a share of the gold.
    pub fn matches(&self, gold: &Self, tolerance: Option<f64>) -> bool {
        let approximate = || number::approximate(&self.value).zip(number::approximate(&gold.value));
        let is_equal = self.value == gold.value
            || is_float_of(&gold.value, &self.value)
            || is_float_of(&self.value, &gold.value)
            || tolerance.is_some_and(|share| {
                approximate().is_some_and(|(value, gold)| number::is_near(value, gold, share))
            });
        is_equal && self.units.agree_with(&gold.units)
    }

    /// Numbers part only over units that are known to differ, since "18 people" and "18 students"
    /// answer a question alike.
    pub fn votes_with(&self, other: &Self) -> bool {
        self.value == other.value && !self.units.contradict(&other.units)
    }
}

/// Whether `noisy` is `exact` as a computer stores it, as 0.30000000000000004 is 0.3.
fn is_float_of(noisy: &BigRational, exact: &BigRational) -> bool {
    let canonical = number::spell(noisy);
    let digits = canonical.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit);
    let is_long = canonical.contains('.') && digits.count() >= FLOAT_DIGITS;
    let pair = number::approximate(noisy).zip(number::approximate(exact));
    is_long
        && pair.is_some_and(|(noisy, exact)| {
            (noisy - exact).abs() <= 1e-14 * exact.abs() || f64::from(exact as f32) == noisy
        })
}
