//! Tables as JSON, with the columns of their CSV files.

use serde_json::{Map, Value as Json, json};

use crate::record::{Table, TableCell};

impl Table {
    /// An object for each row.
    pub fn records(&self) -> Vec<Map<String, Json>> {
        let mut records = vec![Map::new(); self.rows.len()];
        for (index, title) in self.columns.iter().enumerate() {
            for (record, cell) in records.iter_mut().zip(self.column(index)) {
                let value = match cell {
                    TableCell::Text(text) => json!(text),
                    TableCell::Integer(integer) => json!(integer),
                    _ => json!(cell.number()),
                };
                record.insert(title.clone(), value);
                if let TableCell::Estimate(estimate) = cell {
                    record.insert(format!("{title}_low"), json!(estimate.low));
                    record.insert(format!("{title}_high"), json!(estimate.high));
                }
            }
        }
        records
    }
}
