//! How many answers spend a given cost, from the mean costs of those drawn so far.

use super::{CostUnit, VoteCosts};
use crate::language::plan::Cell;
use crate::stats::{are_close, mean};

/// The cost of answers that are not drawn yet is taken to be known to within this share.
const ESTIMATE_ERROR: f64 = 0.1;
/// Far above any ceiling. It only bounds the search.
const LARGEST_SIZE: usize = 100_000;

#[derive(Clone, Copy)]
pub struct VoteSize {
    /// How many answers spend the row's mean cost.
    pub size: f64,
    /// How many are drawn for each task.
    pub draws: usize,
}

/// The costs of the rows of one cell that have votes, on the tasks so far.
pub struct CellVotes<'a> {
    cell: &'a Cell,
    by_arm: Vec<Vec<&'a VoteCosts>>,
}

impl<'a> CellVotes<'a> {
    pub fn new(cell: &'a Cell) -> Self {
        Self { cell, by_arm: vec![Vec::new(); cell.arms.len()] }
    }

    pub fn add(&mut self, arm: usize, costs: &'a VoteCosts) {
        self.by_arm[arm].push(costs);
    }

    /// The next step towards the size that suits these very tasks. It draws only what is sure to be
    /// needed, and no more than before once that is enough. `None` without any task.
    pub fn for_the_same_tasks(&self, arm: usize) -> Option<VoteSize> {
        let drawn = self.drawn(arm);
        let surely_needed =
            |size: f64| (size - ESTIMATE_ERROR * (size - drawn as f64)).ceil() as usize;
        let size = self.own_size(arm)?;
        let draws =
            self.draws(arm, surely_needed(size), self.frontier_size(arm).map(surely_needed));
        Some(VoteSize { size, draws: draws.max(drawn) })
    }

    /// The size for tasks that are still to come.
    pub fn for_later_tasks(&self, arm: usize) -> Option<VoteSize> {
        let size = self.own_size(arm)?;
        let whole = |size: f64| size.ceil() as usize;
        Some(VoteSize {
            size,
            draws: self.draws(arm, whole(size), self.frontier_size(arm).map(whole)),
        })
    }

    /// A vote that could not match its row is not worth drawing, but a part of a curve is.
    fn draws(&self, arm: usize, for_row: usize, for_frontier: Option<usize>) -> usize {
        let ceiling = self.cell.arms[arm].vote.as_ref().map_or(1, |plan| plan.samples);
        let for_row = if for_row > ceiling { 1 } else { for_row };
        for_row.max(for_frontier.unwrap_or(1)).clamp(1, ceiling)
    }

    /// The dearest arm whose vote has the same agents, evidence and prompt. Its curve stands for them all.
    pub fn curve_owner(&self, arm: usize) -> usize {
        let vote_of = |arm: usize| {
            let row = &self.cell.arms[arm];
            (row.agents.as_slice(), &row.deal, self.by_arm[arm].first().map(|costs| &costs.prompt))
        };
        let alike = (0..self.by_arm.len()).filter(|other| vote_of(*other) == vote_of(arm));
        let tokens = |arm: &usize| self.row_cost(*arm, CostUnit::Tokens).unwrap_or(0.0);
        alike.max_by(|one, other| tokens(one).total_cmp(&tokens(other))).unwrap_or(arm)
    }

    /// The unit in which all rows can be compared.
    pub fn common_unit(&self) -> CostUnit {
        CostUnit::of(self.by_arm.iter().flatten().copied())
    }

    pub fn row_cost(&self, arm: usize, unit: CostUnit) -> Option<f64> {
        mean(&self.by_arm[arm].iter().map(|costs| costs.row.in_unit(unit)).collect::<Vec<_>>())
    }

    /// The mean cost of the first answer, of the second, and so on.
    pub fn sample_costs(&self, arm: usize, unit: CostUnit) -> Vec<f64> {
        let mean_at = |position: usize| {
            let samples = self.by_arm[arm].iter().filter_map(|costs| costs.samples.get(position));
            mean(&samples.map(|sample| sample.in_unit(unit)).collect::<Vec<_>>())
        };
        (0..self.drawn(arm)).filter_map(mean_at).collect()
    }

    fn own_size(&self, arm: usize) -> Option<f64> {
        let unit = CostUnit::of(self.by_arm[arm].iter().copied());
        self.size_at(arm, self.row_cost(arm, unit)?, unit)
    }

    /// The size that spends as much as the dearest row. One of the rows that share a vote draws that far.
    fn frontier_size(&self, arm: usize) -> Option<f64> {
        if !self.cell.arms[arm].vote.as_ref()?.is_for_an_analysis || self.curve_owner(arm) != arm {
            return None;
        }
        let unit = self.common_unit();
        let costs = (0..self.by_arm.len()).filter_map(|arm| self.row_cost(arm, unit));
        self.size_at(arm, costs.reduce(f64::max)?, unit)
    }

    fn size_at(&self, arm: usize, target: f64, unit: CostUnit) -> Option<f64> {
        let known = self.sample_costs(arm, unit);
        // An answer that is not drawn yet is taken to cost the mean of the last round of the panel.
        let agents = self.cell.arms[arm].agents.as_slice().len();
        let estimate = mean(&known[known.len().saturating_sub(agents)..])?;
        // Until each agent has answered, that mean may be far too low.
        let largest = if known.len() < agents { agents } else { LARGEST_SIZE };
        let mut spent = 0.0;
        for position in 0..largest {
            let cost = known.get(position).copied().unwrap_or(estimate);
            // Sums in another order round otherwise, and a plain vote must come out at its own size.
            if are_close((spent + cost) / target, 1.0) {
                return Some(position as f64 + 1.0);
            }
            if spent + cost > target {
                return Some(position as f64 + (target - spent) / cost);
            }
            spent += cost;
        }
        Some(largest as f64)
    }

    fn drawn(&self, arm: usize) -> usize {
        self.by_arm[arm].iter().map(|costs| costs.samples.len()).max().unwrap_or(0)
    }
}
