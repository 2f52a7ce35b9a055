//! How the probabilities of consecutive steps become one number, which never falls as the run grows.

use std::fmt;
use std::str::FromStr;

/// Outside these bounds a parameter overflows the scores.
const MIN_BETA: f64 = 1e-9;
const MAX_PARAMETER: f64 = 1e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregator {
    Sum,
    Max,
    LogSumExp(f64),
    NormalizedLogSumExp(f64),
    LengthPenalized(f64),
    LengthPenalizedWithMax(f64),
}

impl Aggregator {
    /// Every aggregator, with its default parameter.
    pub const ALL: [Self; 6] = [
        Self::Sum,
        Self::Max,
        Self::LogSumExp(1.0),
        Self::NormalizedLogSumExp(1.0),
        Self::LengthPenalized(0.05),
        Self::LengthPenalizedWithMax(0.05),
    ];

    fn name_and_parameter(self) -> (&'static str, Option<f64>) {
        match self {
            Self::Sum => ("sum", None),
            Self::Max => ("max", None),
            Self::LogSumExp(beta) => ("logsumexp", Some(beta)),
            Self::NormalizedLogSumExp(beta) => ("normalizedlogsumexp", Some(beta)),
            Self::LengthPenalized(lambda) => ("lengthpenalized", Some(lambda)),
            Self::LengthPenalizedWithMax(lambda) => ("lengthpenalizedwithmax", Some(lambda)),
        }
    }

    pub(super) fn takes_maximum(self) -> bool {
        matches!(self, Self::Max | Self::LengthPenalizedWithMax(_))
    }

    /// The value of each prefix of a trace.
    pub(super) fn prefixes(self, probabilities: &[f64]) -> Vec<f64> {
        let steps = probabilities.len() as f64;
        let mut sum = 0.0;
        let mut max = 0.0_f64;
        let mut value = f64::NEG_INFINITY;
        let mut values = Vec::with_capacity(probabilities.len());
        for (last, probability) in probabilities.iter().enumerate() {
            sum += probability;
            max = max.max(*probability);
            let prefix = &probabilities[..=last];
            let length = prefix.len() as f64;
            let log_sum_exp = |scale: f64| {
                let terms = prefix.iter().map(|probability| (scale * (probability - max)).exp());
                scale * max + terms.sum::<f64>().ln()
            };
            // The running maximum keeps rounding from leaving a hole in a range.
            value = value.max(match self {
                Self::Sum => sum / steps,
                Self::Max => max / steps,
                Self::LogSumExp(beta) => log_sum_exp(beta) / beta,
                Self::NormalizedLogSumExp(beta) => {
                    (log_sum_exp(beta * length) - length.ln()) / beta
                }
                Self::LengthPenalized(lambda) => sum + lambda * length.ln(),
                Self::LengthPenalizedWithMax(lambda) => max + lambda * length.ln(),
            });
            values.push(value);
        }
        values
    }
}

impl fmt::Display for Aggregator {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.name_and_parameter() {
            (name, None) => write!(out, "{name}"),
            (name, Some(parameter)) => write!(out, "{name}_{parameter}"),
        }
    }
}

impl FromStr for Aggregator {
    type Err = String;

    /// A name such as `sum` or `logsumexp_10`. Without a parameter, the default is used.
    fn from_str(text: &str) -> Result<Self, String> {
        let (name, parameter) = match text.split_once('_') {
            Some((name, parameter)) => (name, Some(parameter)),
            None => (text, None),
        };
        let Some(default) =
            Self::ALL.into_iter().find(|known| known.name_and_parameter().0 == name)
        else {
            let known = Self::ALL.map(|known| known.to_string()).join(", ");
            return Err(format!("unknown aggregator `{text}`; the aggregators are {known}"));
        };
        let Some(parameter) = parameter else { return Ok(default) };
        let at_least = |lowest: f64| {
            let number =
                parameter.parse().ok().filter(|number| (lowest..=MAX_PARAMETER).contains(number));
            number.ok_or_else(|| {
                format!(
                    "`{name}` takes a number from {lowest} to {MAX_PARAMETER}, not `{parameter}`"
                )
            })
        };
        match default {
            Self::Sum | Self::Max => Err(format!("`{name}` takes no parameter")),
            Self::LogSumExp(_) => at_least(MIN_BETA).map(Self::LogSumExp),
            Self::NormalizedLogSumExp(_) => at_least(MIN_BETA).map(Self::NormalizedLogSumExp),
            Self::LengthPenalized(_) => at_least(0.0).map(Self::LengthPenalized),
            Self::LengthPenalizedWithMax(_) => at_least(0.0).map(Self::LengthPenalizedWithMax),
        }
    }
}
