//! What a run found, for scripts.

use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::results::Results;
use super::{aggregate, limitations, significance};

#[derive(Serialize)]
pub struct Findings {
    /// The rows of `aggregate_metrics.csv`.
    metrics: Vec<Map<String, Json>>,
    /// The rows of `tables/claims.csv`.
    claims: Vec<Map<String, Json>>,
    /// What a reader of these figures must know.
    notices: Vec<String>,
}

impl Results<'_> {
    pub fn findings(&self) -> Findings {
        let mut metrics = aggregate::table(self).records();
        // A table has no booleans, and the text "false" is true in most languages.
        for mark in metrics.iter_mut().filter_map(|row| row.get_mut("simulated")) {
            *mark = (*mark == "true").into();
        }
        Findings {
            metrics,
            claims: significance::claims(self).map(|[_, full]| full.records()).unwrap_or_default(),
            notices: limitations::notices(self),
        }
    }
}
