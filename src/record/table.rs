//! Tables of typed cells.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Estimate;
use super::estimate::nullable;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The stem of its files.
    pub name: String,
    pub caption: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<TableCell>>,
    /// Written as CSV and LaTeX, and only linked from the report.
    pub files_only: bool,
    pub emphasis: Emphasis,
}

/// What guides a reader's eye. A CSV file and a terminal have none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Emphasis {
    /// Whether higher is better, by column.
    pub better: BTreeMap<usize, bool>,
    /// By row and column.
    pub bold: BTreeSet<(usize, usize)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableCell {
    Empty,
    Text(String),
    Integer(i64),
    Number(#[serde(deserialize_with = "nullable")] f64),
    PValue(#[serde(deserialize_with = "nullable")] f64),
    Estimate(Estimate),
}

impl TableCell {
    pub fn number(&self) -> Option<f64> {
        let number = match self {
            Self::Empty | Self::Text(_) => return None,
            Self::Integer(integer) => *integer as f64,
            Self::Number(value) | Self::PValue(value) | Self::Estimate(Estimate { value, .. }) => {
                *value
            }
        };
        number.is_finite().then_some(number)
    }
}

macro_rules! conversions {
    ($($from:ty => $convert:expr,)*) => {$(
        impl From<$from> for TableCell {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    &str => |text: &str| TableCell::Text(text.into()),
    String => TableCell::Text,
    usize => |count| TableCell::Integer(count as i64),
    f64 => TableCell::Number,
    Estimate => TableCell::Estimate,
}

impl<T: Into<TableCell>> From<Option<T>> for TableCell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

impl Table {
    /// With no rows yet.
    pub fn new(
        name: &str,
        caption: &str,
        columns: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        let columns = columns.into_iter().map(|title| title.to_string()).collect();
        Self { name: name.into(), caption: caption.into(), columns, ..Self::default() }
    }
}
