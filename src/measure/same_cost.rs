//! The vote of the same cost: a plain vote of a row's agents that spends what the row spends.

mod size;
mod summary;

use std::sync::Arc;

pub use size::{CellVotes, VoteSize};
pub use summary::{VoteSummary, claimed_votes};

use crate::language::value::{Message, Name, Value};

/// A row's vote on one task.
pub struct SameCostVote {
    /// How many answers spend the row's mean cost. A fraction mixes the two sizes next to it.
    pub size: f64,
    /// The most answers that it may draw.
    pub ceiling: usize,
    pub costs: VoteCosts,
    /// The grade of the vote of the first answer, of the first two, and so on.
    pub is_right: Vec<Option<bool>>,
    /// The answers, of those up to its size, that repeat an earlier one word for word.
    pub copies: usize,
    /// Its value, at its size, for each metric that a claim compares it on. Empty if too few were drawn.
    pub values: Vec<(usize, Value)>,
}

/// What a row and each answer of its vote cost on one task.
pub struct VoteCosts {
    pub prompt: Name,
    pub row: Spending,
    pub samples: Vec<Spending>,
}

#[derive(Clone, Copy)]
pub struct Spending {
    pub tokens: f64,
    /// `None` unless every call had a price above zero.
    pub dollars: Option<f64>,
}

/// What costs are compared in.
#[derive(Clone, Copy, PartialEq)]
pub enum CostUnit {
    Dollars,
    Tokens,
}

impl SameCostVote {
    /// The whole sizes below and above a size. No vote has fewer than one answer.
    pub fn nearest_sizes(size: f64) -> [usize; 2] {
        [size.floor(), size.ceil()].map(|whole| whole.max(1.0) as usize)
    }

    /// A figure at a size, from those at its nearest sizes.
    pub fn between(below: f64, above: f64, size: f64) -> f64 {
        below + size.fract() * (above - below)
    }

    /// `None` if the task has no grade, or too few answers were drawn.
    pub fn accuracy(&self) -> Option<f64> {
        let [below, above] =
            Self::nearest_sizes(self.size).map(|size| *self.is_right.get(size - 1)?);
        Some(Self::between(below?.into(), above?.into(), self.size))
    }

    pub fn is_above_ceiling(&self) -> bool {
        self.size > self.ceiling as f64
    }
}

impl Spending {
    pub fn on(messages: &[Arc<Message>]) -> Self {
        let mut spending = Self { tokens: 0.0, dollars: Some(0.0) };
        let contents = messages.iter().filter_map(|message| message.content.get());
        for content in contents.filter(|content| content.called) {
            spending.tokens += content.cost().tokens() as f64;
            let price = content.list_usd.filter(|usd| *usd > 0.0);
            spending.dollars = spending.dollars.zip(price).map(|(sum, price)| sum + price);
        }
        spending
    }

    pub fn in_unit(self, unit: CostUnit) -> f64 {
        match unit {
            CostUnit::Dollars => self.dollars.unwrap_or(f64::NAN),
            CostUnit::Tokens => self.tokens,
        }
    }
}

impl CostUnit {
    /// Dollars if all of these have them.
    pub fn of<'a>(costs: impl IntoIterator<Item = &'a VoteCosts>) -> Self {
        let mut spendings =
            costs.into_iter().flat_map(|costs| costs.samples.iter().chain([&costs.row]));
        if spendings.all(|spending| spending.dollars.is_some()) {
            Self::Dollars
        } else {
            Self::Tokens
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Dollars => "dollars",
            Self::Tokens => "tokens",
        }
    }
}
