//! How often every member is wrong at once. Pairwise statistics cannot tell, so it is counted.

use super::answers::{PrivateAnswer, TrialAnswers};
use crate::measure::MetricSheet;
use crate::measure::task_sample::TaskSample;
use crate::record::Estimate;
use crate::stats::{clopper_pearson, mean, pearson};

/// The graded tasks of one seed on which the call of every member seated came back.
pub struct PanelErrors<'a> {
    tasks: Vec<&'a [Option<PrivateAnswer>]>,
    /// Their places in the sheet.
    places: Vec<usize>,
    /// Tasks with a failed call.
    pub left_out: usize,
}

impl<'a> PanelErrors<'a> {
    /// Episodes are taken together, with no `seed`.
    pub fn new(trials: &[&'a TrialAnswers], seed: Option<u64>) -> Self {
        let mut errors = Self { tasks: Vec::new(), places: Vec::new(), left_out: 0 };
        for trial in trials.iter().filter(|trial| seed.is_none_or(|seed| trial.seed == seed)) {
            let replied = trial.votes.iter().map(Option::is_some);
            if trial.seated.contains(&true) && replied.eq(trial.seated.iter().copied()) {
                errors.tasks.push(&trial.votes);
                errors.places.push(trial.place);
            } else {
                errors.left_out += 1;
            }
        }
        errors
    }

    pub fn task_count(&self) -> usize {
        self.tasks.len()
    }

    pub fn all_wrong(&self) -> usize {
        self.tasks.iter().filter(|votes| are_all_wrong(votes)).count()
    }

    /// The share of tasks on which all are wrong. Its interval is exact if they are independent.
    pub fn beta(&self, sheet: &MetricSheet) -> Option<Estimate> {
        if self.tasks.is_empty() {
            return None;
        }
        let sample = TaskSample::new(sheet, self.places.clone());
        let hits: Vec<_> =
            self.tasks.iter().map(|votes| are_all_wrong(votes)).enumerate().collect();
        let share = sample.share(&hits);
        if sample.unit_count() != self.task_count() {
            return Some(share);
        }
        let interval = clopper_pearson(self.all_wrong(), self.task_count());
        Some(Estimate::with_interval(share.value, Some(interval)))
    }

    pub fn rate(&self, member: usize) -> Option<f64> {
        self.both_wrong(member, member)
    }

    /// The mean over tasks of the product of the error rates of those seated.
    pub fn if_independent(&self) -> Option<f64> {
        let member_count = self.tasks.first()?.len();
        let rates: Vec<_> = (0..member_count).map(|member| self.rate(member)).collect();
        let mut products = Vec::new();
        for votes in &self.tasks {
            let mut product = 1.0;
            for (vote, rate) in votes.iter().zip(&rates) {
                if let Some(rate) = rate
                    && vote.is_some()
                {
                    product *= rate;
                }
            }
            products.push(product);
        }
        mean(&products)
    }

    pub fn both_wrong(&self, one: usize, other: usize) -> Option<f64> {
        mean(&self.paired_errors(one, other).map(|(one, other)| one * other).collect::<Vec<_>>())
    }

    pub fn one_wrong(&self, one: usize, other: usize) -> Option<f64> {
        mean(
            &self
                .paired_errors(one, other)
                .map(|(one, other)| (one - other).abs())
                .collect::<Vec<_>>(),
        )
    }

    pub fn correlation(&self, one: usize, other: usize) -> Option<f64> {
        let (one, other): (Vec<_>, Vec<_>) = self.paired_errors(one, other).unzip();
        pearson(&one, &other).map(|correlation| correlation.r)
    }

    /// The accuracy of the most frequent answer. A tie goes to the answer given first.
    pub fn majority(&self) -> Option<f64> {
        let mut scores = Vec::new();
        for votes in &self.tasks {
            let readable: Vec<_> =
                votes.iter().flatten().filter(|vote| vote.answer.is_some()).collect();
            let support = |vote: &PrivateAnswer| {
                readable.iter().filter(|other| other.answer == vote.answer).count()
            };
            // Of equal counts, `max_by_key` takes the last.
            let winner = readable.iter().rev().max_by_key(|vote| support(vote));
            scores.push(f64::from(winner.is_some_and(|vote| vote.is_right)));
        }
        mean(&scores)
    }

    /// 1 for an error and 0 for none, on each task for which both were seated.
    fn paired_errors(&self, one: usize, other: usize) -> impl Iterator<Item = (f64, f64)> {
        let error =
            |vote: &Option<PrivateAnswer>| vote.as_ref().map(|vote| f64::from(!vote.is_right));
        self.tasks.iter().filter_map(move |votes| error(&votes[one]).zip(error(&votes[other])))
    }
}

fn are_all_wrong(votes: &[Option<PrivateAnswer>]) -> bool {
    votes.iter().flatten().all(|vote| !vote.is_right)
}
