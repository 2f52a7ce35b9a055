//! A figure with its interval.

use serde::{Deserialize, Deserializer, Serialize};

use crate::stats::{Interval, wilson};

/// A figure and its interval. A figure that is not finite is shown as missing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    #[serde(deserialize_with = "nullable")]
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    pub fn new(value: f64, low: f64, high: f64) -> Self {
        Self { value, low: Some(low), high: Some(high) }
    }
}

/// A figure with no interval.
impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self { value, low: None, high: None }
    }
}

/// JSON writes a number that is not finite as `null`, which must be readable again.
pub fn nullable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

impl Estimate {
    pub fn with_interval(value: f64, interval: Option<Interval>) -> Self {
        let low = interval.map(|interval| interval.low);
        let high = interval.map(|interval| interval.high);
        Self { value, low, high }
    }

    /// A share with Wilson's interval. Its sample is the tasks, however many seeds repeat them.
    pub fn proportion(share: f64, tasks: f64) -> Self {
        Self::with_interval(share, Some(wilson(share * tasks, tasks)))
    }
}
