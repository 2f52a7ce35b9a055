//! Exact numbers: read from plain text, written in one spelling.

use num_rational::BigRational;

use super::unit::{self, CURRENCIES};
use super::wording::is_word_edge;

/// Longer numbers and larger powers of ten are compared as text.
const MAX_DIGITS: usize = 400;
const MAX_NUMBER_WORDS: usize = 24;

/// Words that multiply the number before them, by the power of ten. Longer spellings come first.
const SCALES: [(&str, i32); 8] = [
    ("trillion", 12),
    ("billion|bn|milliarden|milliarde|milliards|milliard|mil millones|миллиардов|млрд", 9),
    ("亿|億|억", 8),
    (
        "millionen|millions|million|millones|millón|milioni|миллионов|миллиона|миллион|млн|百万|ล้าน",
        6,
    ),
    ("lakhs|lakh|লাখ|লক্ষ|లక్షలు|แสน", 5),
    ("万|萬|만|หมื่น", 4),
    ("thousand|tausend|mille|mil|elfu|тысячи|тысяча|тысяч|тыс|千|천|พัน|হাজার|వేలు", 3),
    ("hundred|hundert|百", 2),
];

const SMALL_NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve \
    thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";

/// The value of lower-case text that is one number, with any currency and units.
pub fn parse(text: &str) -> Option<BigRational> {
    split(text).filter(|(_, rest)| unit::can_be_dropped(rest)).map(|(value, _)| value)
}

/// The number that opens lower-case text, and what follows it.
pub fn split(text: &str) -> Option<(BigRational, &str)> {
    let (negative, text) = signed(text.trim().trim_start_matches(CURRENCIES).trim_start());
    let (mut value, mut rest) = decimal(text.trim_start_matches(CURRENCIES))?;
    if let Some((part, after)) = mixed_part(rest).filter(|_| value.is_integer()) {
        value += part;
        rest = after;
    } else if let Some((divisor, after)) = divisor(rest) {
        value /= divisor;
        rest = after;
    }
    if let Some((power, after)) = power_of_ten(rest) {
        value *= integer(10).pow(power);
        rest = after;
    }
    Some((if negative { -value } else { value }, rest))
}

/// The same for a whole number in English words, such as `two hundred and twenty-one`.
pub fn split_words(text: &str) -> Option<(BigRational, &str)> {
    let position = |list: &str, word| list.split(' ').position(|entry| entry == word);
    // `room` is what the next word must stay below, so that "one two" is not three.
    let mut room = 100;
    let mut total = 0u64;
    let mut group = 0u64;
    let mut rest = None;
    let mut end = 0;
    for piece in text.split_inclusive([' ', '-']).take(MAX_NUMBER_WORDS) {
        let word = piece.trim_end_matches([' ', '-']);
        end += piece.len();
        let small = position(SMALL_NUMBERS, word).or(position(TENS, word).map(|at| 20 + 10 * at));
        match (small, word) {
            (Some(value), _) if value >= room => return None,
            (Some(value), _) => {
                group += value as u64;
                room = if value >= 20 { 10 } else { 0 };
            }
            (None, "hundred") if (1..100).contains(&group) => {
                group *= 100;
                room = 100;
            }
            (None, "thousand") if group > 0 => {
                total += group * 1000;
                group = 0;
                room = 100;
            }
            (None, "million") if group > 0 => {
                total += group * 1_000_000;
                group = 0;
                room = 100;
            }
            (None, "and") if rest.is_some() && room == 100 => continue,
            _ => break,
        }
        rest = Some(&text[end - piece.len() + word.len()..]);
    }
    Some((BigRational::from_integer((total + group).into()), rest?))
}

/// The nearest floating-point number.
pub fn approximate(value: &BigRational) -> Option<f64> {
    let canonical = spell(value);
    let (top, bottom) = canonical.split_once('/').unwrap_or((&canonical, "1"));
    Some(top.parse::<f64>().ok()? / bottom.parse::<f64>().ok()?).filter(|value| value.is_finite())
}

/// Whether a value differs from the gold by no more than a share of the gold.
pub fn is_near(value: f64, gold: f64, share: f64) -> bool {
    // Without the margin, rounding would put 1.01 outside 1% of 1.
    (value - gold).abs() <= share * gold.abs() * (1.0 + 1e-9)
}

/// Bare digits, a terminating decimal, or else a fraction in lowest terms.
pub fn spell(value: &BigRational) -> String {
    if value.is_integer() {
        return value.numer().to_string();
    }
    // A terminating decimal has no more places than its denominator has bits.
    let places = value.denom().bits() as usize;
    let scaled = value * integer(10).pow(places as i32);
    if !scaled.is_integer() {
        return value.to_string();
    }
    let digits = format!("{:0>1$}", scaled.numer().magnitude().to_string(), places + 1);
    let (whole, fraction) = digits.split_at(digits.len() - places);
    let sign = if *value < integer(0) { "-" } else { "" };
    format!("{sign}{whole}.{}", fraction.trim_end_matches('0'))
}

pub fn integer(value: i32) -> BigRational {
    BigRational::from_integer(value.into())
}

fn signed(text: &str) -> (bool, &str) {
    let rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    (text.starts_with('-'), rest.trim_start())
}

fn digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

pub fn decimal(text: &str) -> Option<(BigRational, &str)> {
    let (first, mut rest) = digits(text);
    let mut all = first.to_owned();
    if (1..=3).contains(&first.len()) && !first.starts_with('0') {
        while let Some((group, after)) = rest.strip_prefix([',', ' ']).map(digits) {
            // In `2 100/300` the group is the top of a fraction.
            if group.len() != 3 || rest.starts_with(' ') && after.starts_with('/') {
                break;
            }
            all.push_str(group);
            rest = after;
        }
    }
    let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), digits);
    all.push_str(fraction);
    if all.len() > MAX_DIGITS {
        return None;
    }
    let value = BigRational::from_integer(all.parse().ok()?);
    if fraction.is_empty() {
        // Even a division by 1 reduces the fraction, which is slow.
        return Some((value, rest));
    }
    Some((value / integer(10).pow(fraction.len() as i32), rest))
}

fn divisor(text: &str) -> Option<(BigRational, &str)> {
    let text = text.trim_start().strip_prefix('/')?.trim_start();
    let (value, rest) = decimal(text).filter(|(value, _)| *value != integer(0))?;
    Some((value, rest))
}

/// The ` 1/2` of `2 1/2`.
fn mixed_part(text: &str) -> Option<(BigRational, &str)> {
    let (top, rest) = decimal(text.strip_prefix(' ')?)?;
    let (bottom, rest) = divisor(rest)?;
    (top < bottom).then(|| (top / bottom, rest))
}

/// `e6`, `* 10^6` or ` million`.
fn power_of_ten(text: &str) -> Option<(i32, &str)> {
    let trimmed = text.trim_start();
    if trimmed.is_empty() {
        return None;
    }
    let scale = SCALES.iter().find_map(|(names, power)| {
        let mut named = names.split('|').filter(|name| trimmed.starts_with(name));
        // "Miles" does not open with the Spanish "mil", nor kilograms with the Chinese thousand.
        let is_word = |name: &&str| is_word_edge(trimmed, name.len()) && !unit::is_known(trimmed);
        Some((*power, &trimmed[named.find(is_word)?.len()..]))
    });
    if scale.is_some() {
        return scale;
    }
    let times_ten = || trimmed.strip_prefix(['*', 'x'])?.trim_start().strip_prefix("10^");
    let exponent = text.strip_prefix('e').or_else(times_ten)?;
    let inner = exponent.strip_prefix('(');
    let (negative, unsigned) = signed(inner.unwrap_or(exponent));
    let (power, rest) = digits(unsigned);
    let rest = if inner.is_some() { rest.strip_prefix(')')? } else { rest };
    let power = power.parse::<i32>().ok().filter(|power| *power as usize <= MAX_DIGITS)?;
    Some((if negative { -power } else { power }, rest))
}
