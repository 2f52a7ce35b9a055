//! The accuracy of a plain vote of each size, and of the one that spends a method's tokens.

use std::collections::HashMap;
use std::sync::Arc;

use super::CostedResult;
use crate::measure::analysis::Listing;
use crate::measure::task_sample::TaskSample;
use crate::record::{Estimate, Point};
use crate::stats::{Interval, mean};

/// Two draws of the same prompts differ by this share of their tokens.
const TOKEN_TOLERANCE: f64 = 0.05;

/// The plain vote in one cell.
pub struct PlainVote {
    /// By seed and place in the sheet, its accuracy at each size from 0.
    curves: HashMap<(usize, usize), Arc<[f64]>>,
    pub pool_size: usize,
    tokens_per_answer: f64,
}

/// One method beside the vote that spends as many tokens.
pub struct VoteComparison<'a> {
    pub method: &'a str,
    pub result_count: usize,
    pub tokens: f64,
    pub accuracy: Estimate,
    pub vote_size: f64,
    /// `None` if the pool is too small.
    pub matched: Option<MatchedVote>,
}

#[derive(Clone, Copy)]
pub struct MatchedVote {
    pub accuracy: f64,
    /// The method's accuracy minus the vote's.
    pub difference: Estimate,
}

impl PlainVote {
    /// `None` if no graded task was finished by every method.
    pub fn new(listing: &Listing<CostedResult>) -> Option<Self> {
        let finished_by_all = listing.sheet.common();
        // A curve is costly, and many tasks have the same ballots.
        let mut curve_by_ballots = HashMap::<_, Arc<[f64]>>::new();
        let mut curves = HashMap::new();
        let mut tokens = Vec::new();
        let mut pool_size = 0;
        for result in &listing.observed {
            if !finished_by_all[result.trial.seed][result.place] {
                continue;
            }
            let Some(pool) = &result.value.pool else { continue };
            let curve = curve_by_ballots
                .entry(&pool.ballots)
                .or_insert_with(|| pool.ballots.accuracies().into());
            curves.insert((result.trial.seed, result.place), curve.clone());
            tokens.push(pool.tokens_per_answer);
            pool_size = pool.ballots.count();
        }
        Some(Self { curves, pool_size, tokens_per_answer: mean(&tokens)? })
    }

    /// Its tokens and accuracy at each size from 1.
    pub fn curve(&self, sample: &TaskSample) -> Vec<Point> {
        let mut curves: Vec<_> = self.curves.iter().collect();
        curves.sort_unstable_by_key(|(trial, _)| **trial);
        let mut points = Vec::new();
        for size in 1..=self.pool_size {
            let terms = curves.iter().map(|((_, place), curve)| (*place, curve[size], 1.0));
            let accuracy = sample.ratio(terms, Some(Interval::SHARE));
            points.push(Point { x: size as f64 * self.tokens_per_answer, y: accuracy });
        }
        points
    }

    pub fn compare<'a>(
        &self,
        listing: &Listing<'a, CostedResult>,
        sample: &TaskSample,
        arm: usize,
    ) -> Option<VoteComparison<'a>> {
        let mut hits = Vec::new();
        let mut curves = Vec::new();
        let mut tokens = Vec::new();
        for result in listing.observed.iter().filter(|result| result.trial.arm == arm) {
            let Some(curve) = self.curves.get(&(result.trial.seed, result.place)) else { continue };
            hits.push((result.place, result.value.is_right));
            curves.push(curve);
            tokens.push(result.value.tokens);
        }
        let tokens = mean(&tokens)?;
        let vote_size = tokens / self.tokens_per_answer;
        let largest_size = self.pool_size as f64;
        let mut matched = None;
        if vote_size <= largest_size * (1.0 + TOKEN_TOLERANCE) {
            let size = vote_size.clamp(1.0, largest_size);
            let scores: Vec<_> = curves.iter().map(|curve| interpolate(curve, size)).collect();
            let differences = hits
                .iter()
                .zip(&scores)
                .map(|(&(place, is_right), score)| (place, f64::from(is_right) - score, 1.0));
            matched = Some(MatchedVote {
                accuracy: mean(&scores).unwrap_or(f64::NAN),
                difference: sample.ratio(differences, Some(Interval::CHANGE)),
            });
        }
        Some(VoteComparison {
            method: &listing.cell.arms[arm].name,
            result_count: hits.len(),
            tokens,
            accuracy: sample.share(&hits),
            vote_size,
            matched,
        })
    }
}

/// A fractional size mixes the two sizes next to it.
fn interpolate(curve: &[f64], size: f64) -> f64 {
    let below = curve[size.floor() as usize];
    let above = curve[size.ceil() as usize];
    below + size.fract() * (above - below)
}

impl VoteComparison<'_> {
    pub fn point(&self) -> Point {
        Point { x: self.tokens, y: self.accuracy }
    }

    /// Why the costs are not equal, if they are not.
    pub fn note(&self, pool_size: usize) -> Option<String> {
        match self.matched {
            None if !self.vote_size.is_finite() => Some("the pool's answers cost no tokens".into()),
            None => {
                let needed = self.vote_size.ceil();
                Some(format!("the pool of {pool_size} is too small; it needs {needed} samples"))
            }
            Some(_) if self.vote_size < 1.0 - TOKEN_TOLERANCE => {
                Some("compared with one answer, which costs more".into())
            }
            Some(_) => None,
        }
    }
}
