//! What a run is about.

use serde::{Deserialize, Serialize};

/// One method on one task, by position in the study. Their order is that of the results.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Trial {
    pub cell: usize,
    pub seed: usize,
    #[serde(rename = "entrant")]
    pub arm: usize,
    pub task: usize,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StatedClaim {
    pub name: String,
    pub statement: String,
    /// Of all that decides its test: also the metric's definition, and the clusters.
    pub digest: String,
}
