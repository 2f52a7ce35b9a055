//! The labels and colours of a document's methods, which are the same in every table and plot.

use serde::{Deserialize, Serialize};

use crate::record::{Table, TableCell};

/// The columns of a table that hold the names of methods.
pub const METHOD_COLUMNS: [&str; 8] =
    ["method", "method_a", "method_b", "loses_to", "treated", "control", "larger", "smaller"];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Methods(pub Vec<DescribedMethod>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DescribedMethod {
    pub name: String,
    pub label: Option<String>,
}

impl Methods {
    /// The position of the method that `text` names, alone or as in `debate (rounds=2)`.
    pub(super) fn place(&self, text: &str) -> Option<usize> {
        let name = text.split_once(" (").map_or(text, |(name, _)| name);
        self.0.iter().position(|method| method.name == name)
    }

    /// `text`, with a method's label for its name.
    pub fn label(&self, text: &str) -> String {
        match self.place(text).map(|place| &self.0[place]) {
            Some(DescribedMethod { name, label: Some(label) }) => {
                format!("{label}{}", &text[name.len()..])
            }
            _ => text.into(),
        }
    }

    pub(super) fn labelled(&self, table: &Table) -> Table {
        let mut labelled = table.clone();
        for row in &mut labelled.rows {
            for (cell, title) in row.iter_mut().zip(&table.columns) {
                if let TableCell::Text(text) = cell
                    && METHOD_COLUMNS.contains(&title.as_str())
                {
                    *text = self.label(text);
                }
            }
        }
        labelled
    }
}
