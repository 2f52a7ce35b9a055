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

    fn parts(self) -> (&'static str, Option<f64>) {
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
        let (mut sum, mut max, mut value) = (0.0, 0.0_f64, f64::NEG_INFINITY);
        let extend = |(last, probability): (usize, &f64)| {
            (sum, max) = (sum + probability, max.max(*probability));
            let (run, length) = (&probabilities[..=last], (last + 1) as f64);
            let log_sum_exp = |scale: f64| {
                scale * max + run.iter().map(|p| (scale * (p - max)).exp()).sum::<f64>().ln()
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
            value
        };
        probabilities.iter().enumerate().map(extend).collect()
    }
}

impl fmt::Display for Aggregator {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.parts() {
            (name, None) => write!(out, "{name}"),
            (name, Some(parameter)) => write!(out, "{name}_{parameter}"),
        }
    }
}

impl FromStr for Aggregator {
    type Err = String;

    /// A name such as `sum` or `logsumexp_10`. Without a parameter, the default is used.
    fn from_str(text: &str) -> Result<Self, String> {
        let (name, parameter) = text.split_once('_').map_or((text, None), |(n, p)| (n, Some(p)));
        let default =
            Self::ALL.into_iter().find(|known| known.parts().0 == name).ok_or_else(|| {
                let known = Self::ALL.map(|known| known.to_string()).join(", ");
                format!("unknown aggregator `{text}`; the aggregators are {known}")
            })?;
        let Some(parameter) = parameter else { return Ok(default) };
        let at_least = |lowest: f64| {
            let number = parameter.parse().ok().filter(|x| (lowest..=MAX_PARAMETER).contains(x));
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
