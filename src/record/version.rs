//! Reads a JSON file that states its `format_version`.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::models::store::StoreError;

/// A version above `known` is refused by its number, whatever else the file holds.
pub fn versioned<T: DeserializeOwned>(
    what: &'static str,
    path: &Path,
    bytes: &[u8],
    known: u32,
) -> Result<T, StoreError> {
    #[derive(Deserialize)]
    struct Head {
        format_version: u32,
    }
    let damaged = |error: serde_json::Error| StoreError::Damaged {
        what,
        path: path.into(),
        reason: error.to_string(),
    };
    match serde_json::from_slice::<Head>(bytes).map_err(damaged)?.format_version {
        found if found > known => Err(StoreError::Newer { what, path: path.into(), found, known }),
        _ => serde_json::from_slice(bytes).map_err(damaged),
    }
}
