//! What a run stores of its scans: the questions that a model was asked about each finished result.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{CellSetup, Record};

/// The purpose of the side calls that scans make.
pub const SCAN_PURPOSE: &str = "scan";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ScanSetup {
    pub name: String,
    /// That of its prompt.
    pub description: String,
    /// The name of the model that is asked.
    pub model: String,
    pub is_simulated: bool,
    pub fields: Vec<ScanField>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ScanField {
    pub name: String,
    pub kind: ScanFieldKind,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScanFieldKind {
    Bool,
    Number,
    /// One of some declared texts.
    Choice,
    Text,
    /// A list or a record.
    Nested,
}

impl CellSetup {
    /// Each field of each scan, in order.
    pub fn scan_fields(&self) -> impl Iterator<Item = (&ScanSetup, &ScanField)> {
        self.scans.iter().flat_map(|scan| scan.fields.iter().map(move |field| (scan, field)))
    }
}

impl Record {
    pub fn scan_value(&self, scan: &str, field: &str) -> Option<&Json> {
        self.scans.get(scan)?.get(field)
    }
}
