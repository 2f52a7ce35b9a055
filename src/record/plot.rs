//! Plots as data.

use serde::{Deserialize, Serialize};

use super::Estimate;
use super::estimate::nullable;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    /// The stem of its file.
    pub name: String,
    pub title: String,
    /// The swept values that it is about. The page shows the plots of one cell at a time.
    pub cell: String,
    /// Printed inside the picture. Its files add the document's notices.
    pub note: String,
    pub x_label: String,
    pub y_label: String,
    pub kind: PlotKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlotKind {
    /// A dot and whiskers per row, in the order given, and perhaps a line to compare them with.
    Intervals {
        rows: Vec<LabelledEstimate>,
        reference: Option<f64>,
    },
    Scatter {
        points: Vec<LabelledPoint>,
    },
    /// Points against named `curves`, with a line through those of `frontier`.
    Frontier {
        points: Vec<LabelledPoint>,
        curves: Vec<Series>,
        frontier: Vec<Point>,
    },
    /// If there are `categories`, each point's `x` is a position in that list.
    Lines {
        series: Vec<Series>,
        categories: Vec<String>,
        diagonal: bool,
    },
    /// `values[row][column]`.
    HeatMap {
        rows: Vec<String>,
        columns: Vec<String>,
        values: Vec<Vec<Option<f64>>>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LabelledEstimate {
    pub label: String,
    pub estimate: Estimate,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LabelledPoint {
    pub label: String,
    #[serde(deserialize_with = "nullable")]
    pub x: f64,
    pub y: Estimate,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub label: String,
    pub points: Vec<Point>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Point {
    #[serde(deserialize_with = "nullable")]
    pub x: f64,
    pub y: Estimate,
}

impl Plot {
    pub fn new(name: &str, title: &str, axes: [&str; 2], kind: PlotKind) -> Self {
        let [name, title, x_label, y_label] = [name, title, axes[0], axes[1]].map(String::from);
        Self { name, title, cell: String::new(), note: String::new(), x_label, y_label, kind }
    }
}
