//! Evaluates formulas in canonical spelling, to tell whether two have the same value.

use num_rational::BigRational;

use super::canonical;
use super::number::{approximate, decimal, integer};

const MAX_BYTES: usize = 400;
const MAX_NESTING: usize = 32;
/// Larger powers are not worked out exactly.
const MAX_POWER_BITS: u64 = 4096;
/// The error that rounding leaves in a formula of this size.
const TOLERANCE: f64 = 1e-12;
/// A longer run of letters is a word, and not a product of variables.
const MAX_PRODUCT_LETTERS: usize = 3;

type MathFunction = fn(f64) -> f64;

const FUNCTIONS: [(&str, MathFunction); 9] = [
    ("sqrt", f64::sqrt),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("sec", |angle| 1.0 / angle.cos()),
    ("csc", |angle| 1.0 / angle.sin()),
    ("cot", |angle| 1.0 / angle.tan()),
    ("ln", f64::ln),
    ("exp", f64::exp),
];

/// Whether both are formulas, and agree for every trial value of their variables.
pub fn agree(one: &str, other: &str) -> bool {
    // One trial is negative, so that `sqrt(x^2)` is not `x`.
    let trials = [37, 211, -89].map(|trial| (evaluate(one, trial), evaluate(other, trial)));
    trials.iter().any(|(one, _)| one.is_some())
        && trials.iter().all(|pair| match pair {
            (Some(one), Some(other)) => one.equals(other),
            (one, other) => one.is_none() && other.is_none(),
        })
}

/// The value of a formula without variables.
pub fn constant(text: &str) -> Option<f64> {
    let [one, other] = [37, 211].map(|trial| evaluate(text, trial)?.as_float());
    one.filter(|_| one == other)
}

/// Where two texts write one value, as `1/6` and `16.67%` do, the one that is not rounded.
pub fn more_exact<'a>(one: &'a str, other: &'a str) -> Option<&'a str> {
    let [first, second] = [one, other].map(canonical::open);
    if first == second || agree(&first?, &second?) {
        return Some(one);
    }
    let value = |text: &str| {
        let scale = if text.contains('%') { 100.0 } else { 1.0 };
        Some(constant(&canonical::open(text)?)? / scale)
    };
    // One in the last decimal place, since a model may cut where it should round.
    let precision = |text: &str| {
        let decimals = text
            .split_once('.')
            .map(|(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
        let places = if text.contains('%') { decimals.unwrap_or(0) + 2 } else { decimals? };
        Some(0.1f64.powi(i32::try_from(places).ok()?))
    };
    let gap = (value(one)? - value(other)?).abs();
    match (precision(one), precision(other)) {
        (None, Some(rounding)) if gap < rounding => Some(one),
        (Some(rounding), None) if gap < rounding => Some(other),
        (Some(rounding), Some(_)) if gap < rounding && one.contains('%') != other.contains('%') => {
            Some(one)
        }
        // "0.033, or about 0.03" rounds as the question asked.
        (Some(finer), Some(rounding)) if gap < rounding && finer < rounding => Some(other),
        _ => None,
    }
}

/// Exact while it can be, so that `2^60` and `2^60 + 1` differ.
enum Amount {
    Exact(BigRational),
    Approximate(f64),
}

impl Amount {
    fn as_float(&self) -> Option<f64> {
        match self {
            Self::Exact(value) => approximate(value),
            Self::Approximate(value) => Some(*value).filter(|value| value.is_finite()),
        }
    }

    fn equals(&self, other: &Self) -> bool {
        if let (Self::Exact(one), Self::Exact(other)) = (self, other) {
            return one == other;
        }
        let pair = self.as_float().zip(other.as_float());
        pair.is_some_and(|(one, other)| {
            (one - other).abs() <= TOLERANCE * one.abs().max(other.abs())
        })
    }

    fn combine(self, operator: char, other: Self) -> Option<Self> {
        if let (Self::Exact(left), Self::Exact(right)) = (&self, &other) {
            let bits = left.numer().bits() + left.denom().bits();
            let power = i32::try_from(right.numer()).ok().filter(|power| {
                right.is_integer() && bits * u64::from(power.unsigned_abs()) <= MAX_POWER_BITS
            });
            match (operator, power) {
                ('+', _) => return Some(Self::Exact(left + right)),
                ('-', _) => return Some(Self::Exact(left - right)),
                ('*', _) => return Some(Self::Exact(left * right)),
                ('/', _) => return (*right != integer(0)).then(|| Self::Exact(left / right)),
                (_, Some(power)) if *left != integer(0) => {
                    return Some(Self::Exact(left.pow(power)));
                }
                // Rounded, a huge or tiny power would equal its neighbours.
                _ if right.is_integer() => return None,
                _ => {}
            }
        }
        let left = self.as_float()?;
        let right = other.as_float()?;
        Some(Self::Approximate(match operator {
            '+' => left + right,
            '-' => left - right,
            '*' => left * right,
            '/' => left / right,
            _ => left.powf(right),
        }))
    }
}

fn evaluate(text: &str, trial: i32) -> Option<Amount> {
    let mut parser = FormulaParser { rest: text, trial, depth: 0 };
    let amount = (text.len() <= MAX_BYTES).then(|| parser.sum()).flatten()?;
    let is_defined = matches!(amount, Amount::Exact(_)) || amount.as_float().is_some();
    (parser.rest.is_empty() && is_defined).then_some(amount)
}

struct FormulaParser<'a> {
    rest: &'a str,
    /// Decides the value of each variable.
    trial: i32,
    depth: usize,
}

impl FormulaParser<'_> {
    fn eat(&mut self, symbols: &[char]) -> Option<char> {
        let rest = self.rest.trim_start();
        let symbol = rest.chars().next().filter(|symbol| symbols.contains(symbol))?;
        self.rest = &rest[1..];
        Some(symbol)
    }

    fn sum(&mut self) -> Option<Amount> {
        let mut total = self.product()?;
        while let Some(operator) = self.eat(&['+', '-']) {
            total = total.combine(operator, self.product()?)?;
        }
        Some(total)
    }

    fn product(&mut self) -> Option<Amount> {
        let mut total = self.power()?;
        loop {
            let adjoins = self
                .rest
                .trim_start()
                .starts_with(|symbol: char| symbol.is_ascii_lowercase() || symbol == '(');
            match self.eat(&['*', '/']).or(adjoins.then_some('*')) {
                Some(operator) => total = total.combine(operator, self.power()?)?,
                None => return Some(total),
            }
        }
    }

    fn power(&mut self) -> Option<Amount> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return None;
        }
        let amount = if let Some(sign) = self.eat(&['+', '-']) {
            Amount::Exact(integer(0)).combine(sign, self.power()?)?
        } else {
            let base = self.atom()?;
            if self.eat(&['^']).is_some() { base.combine('^', self.power()?)? } else { base }
        };
        self.depth -= 1;
        Some(amount)
    }

    fn group(&mut self) -> Option<Amount> {
        self.eat(&['('])?;
        let inner = self.sum()?;
        self.eat(&[')']).map(|_| inner)
    }

    fn atom(&mut self) -> Option<Amount> {
        self.rest = self.rest.trim_start();
        if let Some((value, rest)) = decimal(self.rest) {
            self.rest = rest;
            return Some(Amount::Exact(value));
        }
        if let Some(rest) = self.rest.strip_prefix("pi") {
            self.rest = rest;
            return Some(Amount::Approximate(std::f64::consts::PI));
        }
        if let Some((name, function)) =
            FUNCTIONS.iter().find(|(name, _)| self.rest.starts_with(name))
        {
            self.rest = &self.rest[name.len()..];
            // `sin x` needs no brackets, unless more letters follow, as in `sin xy`.
            let argument = self.rest.trim_start();
            let is_letter = argument.bytes().take_while(u8::is_ascii_lowercase).count() == 1
                && !argument[1..].starts_with('^');
            let argument = if is_letter { self.atom()? } else { self.group()? };
            return Some(Amount::Approximate(function(argument.as_float()?)));
        }
        let letters = self.rest.bytes().take_while(u8::is_ascii_lowercase).count();
        let is_product = letters <= MAX_PRODUCT_LETTERS || self.rest[1..].starts_with("sqrt");
        let Some(letter) = self.rest.bytes().next().filter(|_| letters > 0 && is_product) else {
            return self.group();
        };
        // `f(x)` and `log(2)` are functions that are not known here.
        if self.rest.starts_with("log") || self.rest.starts_with("f(") {
            return None;
        }
        self.rest = &self.rest[1..];
        if letter == b'e' {
            return Some(Amount::Approximate(std::f64::consts::E));
        }
        let place = i32::from(letter - b'a');
        let value = integer(self.trial * (place * place + 29) + place) / integer(997 + 6 * place);
        Some(Amount::Exact(value))
    }
}
