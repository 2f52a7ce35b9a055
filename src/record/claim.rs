//! A hypothesis about two methods, and the form in which a run remembers it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::CellSetup;

/// How a claim names the vote that spends as much as a row.
pub const SAME_COST_VOTE: &str = "same_cost_vote";

/// The side `larger` is claimed to stand in `relation` to the side `smaller`, on a metric.
#[derive(Clone, Serialize, Deserialize)]
pub struct Claim {
    pub name: Arc<str>,
    pub larger: Side,
    pub smaller: Side,
    pub metric: usize,
    pub relation: Relation,
    /// 0 if it is claimed to exceed.
    pub margin: f64,
}

/// One of the two things that a claim compares. Each holds the position of an arm.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    SameCostVote(usize),
    #[serde(untagged)]
    Row(usize),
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
    /// The larger first.
    pub fn sides(&self) -> [Side; 2] {
        [self.larger, self.smaller]
    }

    /// As it could be written.
    pub fn statement(&self, cell: &CellSetup) -> String {
        let larger = self.larger.name(cell);
        let smaller = self.smaller.name(cell);
        let metric = &cell.metrics[self.metric].name;
        let margin = self.margin;
        match self.relation {
            Relation::Exceeds => format!("{larger} > {smaller} on {metric}"),
            Relation::AtLeast => format!("{larger} >= {smaller} on {metric} within {margin}"),
            Relation::Alike => format!("{larger} == {smaller} on {metric} within {margin}"),
        }
    }
}

impl Side {
    pub fn arm(self) -> usize {
        let (Self::Row(arm) | Self::SameCostVote(arm)) = self;
        arm
    }

    pub fn is_vote(self) -> bool {
        matches!(self, Self::SameCostVote(_))
    }

    /// The same kind of side, of the arm at another position.
    pub fn of_arm(self, arm: usize) -> Self {
        if self.is_vote() { Self::SameCostVote(arm) } else { Self::Row(arm) }
    }

    /// As a claim writes it.
    pub fn name(self, cell: &CellSetup) -> String {
        self.named(&cell.arms[self.arm()].name)
    }

    /// The same, given the name of its row.
    pub fn named(self, row: &str) -> String {
        if self.is_vote() { format!("{SAME_COST_VOTE}({row})") } else { row.into() }
    }
}
