//! A hypothesis about two methods, and the form in which a run remembers it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::CellSetup;

/// The arm `larger` is claimed to stand in `relation` to the arm `smaller`, on a metric.
#[derive(Clone, Serialize, Deserialize)]
pub struct Claim {
    pub name: Arc<str>,
    pub larger: usize,
    pub smaller: usize,
    pub metric: usize,
    pub relation: Relation,
    /// 0 if it is claimed to exceed.
    pub margin: f64,
}

/// What a claim says of its first method's figure, beside the second's.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    Exceeds,
    /// It is not lower by the margin or more.
    AtLeast,
    /// They differ by less than the margin.
    Alike,
}

/// A claim in words. A run keeps those that were made before any result was seen.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct StatedClaim {
    pub name: String,
    pub statement: String,
    /// Of all that decides its test: also the metric's definition, and the clusters.
    pub digest: String,
}

impl Claim {
    /// As it could be written.
    pub fn statement(&self, cell: &CellSetup) -> String {
        let larger = &cell.arms[self.larger].name;
        let smaller = &cell.arms[self.smaller].name;
        let metric = &cell.metrics[self.metric].name;
        let margin = self.margin;
        match self.relation {
            Relation::Exceeds => format!("{larger} > {smaller} on {metric}"),
            Relation::AtLeast => format!("{larger} >= {smaller} on {metric} within {margin}"),
            Relation::Alike => format!("{larger} == {smaller} on {metric} within {margin}"),
        }
    }
}
