//! Batches that may have been paid for but are not yet collected.

use serde::{Deserialize, Serialize};

use super::{Cache, StoreError};
use crate::record::CallKey;

/// Written before a batch is submitted, since no provider takes an idempotency key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PendingBatch {
    pub tag: String,
    /// The provider's name for the batch, once it has answered.
    pub id: Option<String>,
    /// The provider's newest batches just before this one was submitted.
    pub earlier_ids: Vec<String>,
    /// How many calls were submitted.
    pub size: usize,
    /// Those not yet collected.
    pub keys: Vec<CallKey>,
}

impl Cache {
    pub fn pending_batches(&self) -> Result<Vec<PendingBatch>, StoreError> {
        let stored: Vec<String> = self.with(|connection| {
            let mut select = connection.prepare("SELECT batch FROM batches ORDER BY tag")?;
            select.query_map([], |row| row.get(0))?.collect()
        })?;
        stored
            .iter()
            .map(|json| serde_json::from_str(json).map_err(|error| self.damaged(&error)))
            .collect()
    }

    /// A batch with nothing left to collect is forgotten.
    pub fn save_batch(&self, batch: &PendingBatch) -> Result<(), StoreError> {
        let json = serde_json::to_string(batch).map_err(|error| self.damaged(&error))?;
        self.with(|connection| {
            if batch.keys.is_empty() {
                connection.execute("DELETE FROM batches WHERE tag = ?", [&batch.tag])
            } else {
                connection.execute("REPLACE INTO batches VALUES (?, ?)", [&batch.tag, &json])
            }
        })?;
        Ok(())
    }
}
