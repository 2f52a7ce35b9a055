//! How often every member is wrong at once. Pairwise statistics cannot tell, so it is counted.

use super::survey::{Poll, PrivateAnswer};
use crate::measure::MetricSheet;
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::{clopper_pearson, mean, pearson};

/// The graded tasks of one seed on which the call of every member seated came back.
pub struct Errors<'a> {
    tasks: Vec<&'a [Option<PrivateAnswer>]>,
    /// Their places in the sheet.
    places: Vec<usize>,
    /// Tasks with a failed call.
    pub left_out: usize,
}

impl<'a> Errors<'a> {
    pub fn new(polls: &[&'a Poll], seed: u64) -> Self {
        let polls = || polls.iter().filter(|poll| poll.seed == seed);
        let is_whole = |poll: &&&Poll| {
            poll.seated.contains(&true)
                && poll.votes.iter().map(Option::is_some).eq(poll.seated.iter().copied())
        };
        let tasks: Vec<_> = polls().filter(is_whole).map(|poll| &poll.votes[..]).collect();
        let places = polls().filter(is_whole).map(|poll| poll.task).collect();
        Self { left_out: polls().count() - tasks.len(), tasks, places }
    }

    pub fn tasks(&self) -> usize {
        self.tasks.len()
    }

    pub fn all_wrong(&self) -> usize {
        self.tasks.iter().filter(|votes| is_lost(votes)).count()
    }

    /// The share of tasks on which all are wrong. Its interval is exact if they are independent.
    pub fn beta(&self, sheet: &MetricSheet) -> Option<Estimate> {
        let (scope, tasks) = (TaskSample::new(sheet, self.places.clone()), self.tasks());
        let lost: Vec<_> = self.tasks.iter().map(|votes| is_lost(votes)).enumerate().collect();
        let share = (tasks > 0).then(|| scope.share(&lost))?;
        let exact =
            || Estimate::with_interval(share.value, Some(clopper_pearson(self.all_wrong(), tasks)));
        Some(if scope.unit_count() == tasks { exact() } else { share })
    }

    pub fn rate(&self, member: usize) -> Option<f64> {
        self.both_wrong(member, member)
    }

    /// The mean over tasks of the product of the error rates of those seated.
    pub fn if_independent(&self) -> Option<f64> {
        let rates: Vec<_> = (0..self.tasks.first()?.len()).map(|it| self.rate(it)).collect();
        let product = |votes: &&[Option<PrivateAnswer>]| {
            votes.iter().zip(&rates).filter_map(|(vote, rate)| vote.as_ref().and(*rate)).product()
        };
        mean(&self.tasks.iter().map(product).collect::<Vec<f64>>())
    }

    pub fn both_wrong(&self, one: usize, other: usize) -> Option<f64> {
        mean(&self.of(one, other).map(|(one, other)| one * other).collect::<Vec<_>>())
    }

    pub fn one_wrong(&self, one: usize, other: usize) -> Option<f64> {
        mean(&self.of(one, other).map(|(one, other)| (one - other).abs()).collect::<Vec<_>>())
    }

    pub fn correlation(&self, one: usize, other: usize) -> Option<f64> {
        let (one, other): (Vec<_>, Vec<_>) = self.of(one, other).unzip();
        pearson(&one, &other).map(|found| found.r)
    }

    /// The accuracy of the most frequent answer. A tie goes to the answer given first.
    pub fn majority(&self) -> Option<f64> {
        let score = |votes: &&[Option<PrivateAnswer>]| {
            let readable = || votes.iter().flatten().filter(|vote| vote.answer.is_some());
            let support =
                |vote: &&PrivateAnswer| readable().filter(|it| it.answer == vote.answer).count();
            f64::from(readable().rev().max_by_key(support).is_some_and(|vote| vote.is_right))
        };
        mean(&self.tasks.iter().map(score).collect::<Vec<_>>())
    }

    /// 1 for an error and 0 for none, on each task for which both were seated.
    fn of(&self, one: usize, other: usize) -> impl Iterator<Item = (f64, f64)> {
        let error =
            |vote: &Option<PrivateAnswer>| vote.as_ref().map(|vote| f64::from(!vote.is_right));
        self.tasks.iter().filter_map(move |votes| error(&votes[one]).zip(error(&votes[other])))
    }
}

fn is_lost(votes: &[Option<PrivateAnswer>]) -> bool {
    votes.iter().flatten().all(|vote| !vote.is_right)
}
