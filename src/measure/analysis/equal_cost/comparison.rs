//! One row beside its vote, and that vote's accuracy at each size.

use std::collections::HashMap;

use crate::measure::SameCostVote;
use crate::measure::analysis::Listing;
use crate::measure::same_cost::VoteSummary;
use crate::measure::task_sample::TaskSample;
use crate::record::{Estimate, Point};
use crate::stats::{Difference, Interval, PairedScores, mean};

/// The graded results of one row, on the tasks that all rows finished.
pub struct VoteComparison<'a> {
    pub arm: usize,
    pub results: Vec<ComparedResult<'a>>,
    pub summary: VoteSummary,
}

pub struct ComparedResult<'a> {
    place: usize,
    is_right: bool,
    pub vote: &'a SameCostVote,
}

impl<'a> VoteComparison<'a> {
    /// `None` if the row has no such result.
    pub fn new(listing: &Listing<'a, bool>, arm: usize) -> Option<Self> {
        let votes: HashMap<_, _> =
            listing.sheet.votes(arm).map(|(seed, place, vote)| ((seed, place), vote)).collect();
        let mut results = Vec::new();
        for result in listing.observed.iter().filter(|result| result.trial.arm == arm) {
            if let Some(vote) = votes.get(&(result.seed, result.place)) {
                results.push(ComparedResult { place: result.place, is_right: *result.value, vote });
            }
        }
        let summary = VoteSummary::of(results.iter().map(|result| result.vote))?;
        Some(Self { arm, results, summary })
    }

    pub fn accuracy(&self, sample: &TaskSample) -> Estimate {
        let hits: Vec<_> =
            self.results.iter().map(|result| (result.place, result.is_right)).collect();
        sample.share(&hits)
    }

    /// The vote's accuracy, and the row's minus that. `None` if too few answers were drawn.
    pub fn against_vote(&self, sample: &TaskSample) -> Option<(f64, Estimate)> {
        let mut scores = Vec::new();
        for result in &self.results {
            scores.push(PairedScores {
                unit: sample.units[result.place],
                first: result.is_right.into(),
                second: result.vote.accuracy()?,
            });
        }
        let of_vote = mean(&scores.iter().map(|pair| pair.second).collect::<Vec<_>>())?;
        let difference = Difference::new(&scores, Some(Interval::SHARE), sample.kind)?;
        Some((of_vote, Estimate::with_interval(difference.sample.mean, difference.interval.ok())))
    }

    /// The vote's cost and accuracy at each size from 1 that was drawn for every task. `sample_costs`
    /// has the mean cost of each answer.
    pub fn curve(&self, sample_costs: &[f64], sample: &TaskSample) -> Vec<Point> {
        let mut points = Vec::new();
        let mut spent = 0.0;
        for (position, cost) in sample_costs.iter().enumerate() {
            let hit = |result: &ComparedResult| {
                Some((result.place, (*result.vote.is_right.get(position)?)?))
            };
            let Some(hits) = self.results.iter().map(hit).collect::<Option<Vec<_>>>() else {
                break;
            };
            spent += cost;
            points.push(Point { x: spent, y: sample.share(&hits) });
        }
        points
    }
}
