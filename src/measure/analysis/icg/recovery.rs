//! Scores the rows of one cell against each other: accuracy, change, and recovery of the gap.

use super::{DealtResult, DealtResults};
use crate::data::{Board, Spread};
use crate::language::plan::Cell;
use crate::measure::analysis::Observed;
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::Interval;

pub type ArmResults<'a> = Vec<&'a Observed<'a, DealtResult>>;

pub struct ProtocolScores<'a> {
    pub dealt: &'a DealtResults<'a>,
    /// The row whose recovery is 0.
    pub floor: usize,
    /// The row whose recovery is 1.
    pub ceiling: usize,
    sample: TaskSample,
}

impl<'a> ProtocolScores<'a> {
    pub fn new(dealt: &'a DealtResults<'a>) -> Option<Self> {
        Some(Self {
            sample: TaskSample::all(dealt.listing.sheet),
            floor: dealt.row("floor").or(dealt.row("isolated"))?,
            ceiling: dealt.row("ceiling").or(dealt.row("centralized"))?,
            dealt,
        })
    }

    pub fn cell(&self) -> &'a Cell {
        self.dealt.listing.cell
    }

    pub fn name(&self, row: usize) -> &'a str {
        &self.cell().arms[row].name
    }

    pub fn board(&self, row: usize) -> Option<Board> {
        let Spread::Board(board) = self.cell().arms[row].deal.as_ref()?.spread else { return None };
        Some(board)
    }

    /// The rows that are not dealt a board.
    pub fn protocols(&self) -> impl Iterator<Item = usize> {
        (0..self.cell().arms.len()).filter(|row| self.board(*row).is_none())
    }

    /// On the tasks that all rows finished.
    pub fn results(&self, row: usize) -> ArmResults<'a> {
        let listing = self.dealt.listing;
        let finished_by_all = listing.sheet.common();
        let of_row = listing.observed.iter().filter(|result| result.trial.arm == row);
        of_row.filter(|result| finished_by_all[result.seed][result.place]).collect()
    }

    pub fn failed(&self, row: usize) -> usize {
        let mut failed = 0;
        for seed in 0..self.dealt.listing.sheet.seed_count() {
            let places = 0..self.dealt.listing.sheet.cases.len();
            failed += places.filter(|place| self.dealt.has_failed(seed, row, *place)).count();
        }
        failed
    }

    /// What `row` scored on the task and under the seed of another row's result.
    pub fn score_of(&self, row: usize, result: &Observed<DealtResult>) -> Option<f64> {
        self.dealt.get(result.seed, row, result.place)?.score()
    }

    pub fn accuracy(&self, results: &ArmResults) -> Estimate {
        let terms =
            results.iter().filter_map(|result| Some((result.place, result.value.score()?, 1.0)));
        self.sample.ratio(terms, Some(Interval::SHARE))
    }

    pub fn change(&self, results: &ArmResults, baseline: usize) -> Estimate {
        let terms = results.iter().filter_map(|result| {
            let change = result.value.score()? - self.score_of(baseline, result)?;
            Some((result.place, change, 1.0))
        });
        self.sample.ratio(terms, Some(Interval::CHANGE))
    }

    pub fn recovery(&self, results: &ArmResults) -> Option<Estimate> {
        let mut terms = Vec::new();
        for result in results {
            let Some(score) = result.value.score() else { continue };
            let Some(floor) = self.score_of(self.floor, result) else { continue };
            let Some(ceiling) = self.score_of(self.ceiling, result) else { continue };
            terms.push((result.place, score - floor, ceiling - floor));
        }
        let gaps = terms.iter().map(|(place, _, gap)| (*place, *gap, 1.0));
        let gap = self.sample.ratio(gaps, Some(Interval::CHANGE));
        let has_gap = gap.value > 1e-12;
        if !has_gap {
            return None;
        }
        let recovery = self.sample.ratio(terms, None);
        // A ratio has no bounded interval while its divisor may be 0.
        Some(if gap.low > Some(0.0) { recovery } else { recovery.value.into() })
    }
}
