//! The outline of a document. Every string in it is plain text.

use serde::{Deserialize, Serialize};

use super::Methods;
use crate::record::Section;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub title: String,
    pub subtitle: String,
    /// What no reader may miss, such as that the agents were simulated.
    pub notices: Vec<String>,
    /// The main findings, as headings and their sentences.
    pub summary: Vec<(String, Vec<String>)>,
    pub methods: Methods,
    /// The swept values of each cell, as its plots name them.
    #[serde(default)]
    pub cells: Vec<String>,
    pub sections: Vec<Section>,
    /// If set, each CSV file gains the column `simulated`, since it has no room for a notice.
    #[serde(default)]
    pub is_simulated: bool,
    /// If set, the run was free to stop early, and only these tables allow for that. The CSV file of any
    /// other that has intervals or p-values gains the column `descriptive`.
    #[serde(default)]
    pub sequential_tables: Option<Vec<String>>,
}
