//! How often every member is wrong at once. Pairwise statistics cannot tell, so it is counted.

use super::survey::{Poll, Vote};
use crate::stats::{mean, pearson};

/// The graded tasks of one seed on which every member's call came back.
pub struct Errors<'a> {
    tasks: Vec<Vec<&'a Vote>>,
    /// Tasks with a failed call.
    pub left_out: usize,
}

impl<'a> Errors<'a> {
    pub fn new(polls: &[&'a Poll], seed: u64) -> Self {
        let polls = || polls.iter().filter(|poll| poll.seed == seed);
        let tasks: Vec<_> =
            polls().filter_map(|poll| poll.votes.iter().map(Option::as_ref).collect()).collect();
        Self { left_out: polls().count() - tasks.len(), tasks }
    }

    pub fn tasks(&self) -> usize {
        self.tasks.len()
    }

    pub fn all_wrong(&self) -> usize {
        self.tasks.iter().filter(|votes| votes.iter().all(|vote| !vote.is_right)).count()
    }

    pub fn rate(&self, member: usize) -> Option<f64> {
        mean(&self.of(member))
    }

    pub fn both_wrong(&self, one: usize, other: usize) -> Option<f64> {
        self.share(|votes| !votes[one].is_right && !votes[other].is_right)
    }

    pub fn one_wrong(&self, one: usize, other: usize) -> Option<f64> {
        self.share(|votes| votes[one].is_right != votes[other].is_right)
    }

    pub fn correlation(&self, one: usize, other: usize) -> Option<f64> {
        pearson(&self.of(one), &self.of(other)).map(|found| found.r)
    }

    /// The accuracy of the most frequent answer. A tie goes to the answer given first.
    pub fn majority(&self) -> Option<f64> {
        self.share(|votes| {
            let support =
                |vote: &&&Vote| votes.iter().filter(|it| it.answer == vote.answer).count();
            let readable = votes.iter().filter(|vote| vote.answer.is_some());
            readable.rev().max_by_key(support).is_some_and(|vote| vote.is_right)
        })
    }

    fn of(&self, member: usize) -> Vec<f64> {
        self.tasks.iter().map(|votes| f64::from(!votes[member].is_right)).collect()
    }

    fn share(&self, holds: impl Fn(&[&Vote]) -> bool) -> Option<f64> {
        mean(&self.tasks.iter().map(|votes| f64::from(holds(votes))).collect::<Vec<_>>())
    }
}
