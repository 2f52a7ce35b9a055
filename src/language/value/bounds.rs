//! The values that a bounded field of a reply may take.

use std::fmt;

use super::{Name, Type};

#[derive(Debug, Clone, PartialEq)]
pub enum Bounds {
    /// `Number(0, 100)`, or `Count(1, 5)` if it is whole. Both ends belong to it.
    Range { low: f64, high: f64, is_whole: bool },
    /// `"cooperate" | "defect"`.
    Alternatives(Vec<Name>),
}

impl Bounds {
    /// The type of a value within these bounds.
    pub fn base_type(&self) -> Type {
        match self {
            Self::Range { .. } => Type::Number,
            Self::Alternatives(_) => Type::Text,
        }
    }

    /// The value that stands for a confidence of 0, on a range that starts at `low`. It is 0 if it can be,
    /// so that 4 in `Count(1, 5)` is 0.8, as `4/5` is.
    pub fn no_confidence(low: f64) -> f64 {
        low.min(0.0)
    }

    pub fn admits_number(&self, number: f64) -> bool {
        let Self::Range { low, high, is_whole } = *self else { return false };
        (low..=high).contains(&number) && (!is_whole || number.fract() == 0.0)
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range { low, high, is_whole: true } => write!(out, "Count({low}, {high})"),
            Self::Range { low, high, is_whole: false } => write!(out, "Number({low}, {high})"),
            Self::Alternatives(texts) => {
                let quoted: Vec<_> =
                    texts.iter().map(|text| serde_json::json!(**text).to_string()).collect();
                out.write_str(&quoted.join(" | "))
            }
        }
    }
}
