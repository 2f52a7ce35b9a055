//! Finds how many answers each vote of the same cost needs. That follows from mean costs, so the rows
//! concerned are run ahead, with more samples each time, until their votes spend enough. The run proper
//! then finds all those replies in the cache.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use futures_util::FutureExt;
use parking_lot::RwLock;

use super::{OutcomeDigest, Runner};
use crate::diagnostic::Error;
use crate::measure::{CellVotes, Outcome, SameCostVote, TrialError, VoteSize};
use crate::models::{AskError, AskMode};
use crate::record::Trial;

#[derive(Default)]
pub struct VoteSizing {
    /// By cell and arm. A row without a size draws no vote.
    sizes: RwLock<HashMap<(usize, usize), VoteSize>>,
    failures: RwLock<HashMap<Trial, TrialError>>,
    is_under_way: AtomicBool,
}

/// The vote of each trial that was decided, in the study's order.
type DrawnVotes = Vec<(Trial, Arc<SameCostVote>)>;

#[derive(Default)]
struct SizingDigest {
    votes: DrawnVotes,
    failures: Vec<(Trial, TrialError)>,
}

impl VoteSizing {
    pub fn size_of(&self, trial: Trial) -> Option<VoteSize> {
        self.sizes.read().get(&(trial.cell, trial.arm)).copied()
    }

    /// How a trial failed while votes were sized.
    pub fn failure_of(&self, trial: Trial) -> Option<TrialError> {
        self.failures.read().get(&trial).cloned()
    }

    pub fn is_under_way(&self) -> bool {
        self.is_under_way.load(Ordering::Relaxed)
    }
}

impl Runner {
    /// Sizes the votes by the costs of these trials. `done` counts those that it runs ahead.
    pub(super) async fn size_votes<Trials: Iterator<Item = Trial>>(
        self: &Arc<Self>,
        trials: impl Fn() -> Trials,
        done: &Arc<AtomicU64>,
    ) -> Result<(), Error> {
        if !self.start_votes(|_| 1) {
            return Ok(());
        }
        let with_votes = || trials().filter(|trial| self.has_vote(*trial));
        self.votes.is_under_way.store(true, Ordering::Relaxed);
        let mut counter = done.clone();
        loop {
            let mut votes = DrawnVotes::new();
            let keep = |digest: SizingDigest| {
                votes.extend(digest.votes);
                self.votes.failures.write().extend(digest.failures);
                Ok(())
            };
            self.run_trials(with_votes, &counter, |_| SizingDigest::default(), keep).await?;
            // A trial counts as done only once.
            counter = Arc::default();
            if !self.grow_votes(&votes) {
                break;
            }
        }
        self.votes.is_under_way.store(false, Ordering::Relaxed);
        self.broker.mark_prefetched();
        Ok(())
    }

    /// Sizes the votes of the next block of a run with `stop`, by the costs of all blocks before it.
    pub(super) fn size_votes_by(&self, earlier: &DrawnVotes) {
        self.resize_votes(earlier, |votes, arm| votes.for_later_tasks(arm));
    }

    /// Draws no more of the votes that only claims asked for, unless they are still needed.
    pub(super) fn end_votes_unless(&self, is_needed: impl Fn(usize, usize) -> bool) {
        self.votes.sizes.write().retain(|(cell, arm), _| {
            let plan = self.study.cells[*cell].arms[*arm].vote.as_ref();
            is_needed(*cell, *arm) || plan.is_some_and(|plan| plan.is_for_an_analysis)
        });
    }

    /// Lets the votes draw as many answers as they may, as a plan must suppose, unless the stored
    /// replies tell their sizes.
    pub(super) fn size_votes_for_plan(&self) {
        let mut is_growing = self.start_votes(|_| 1) && self.study.calls_out();
        while is_growing {
            match self.stored_votes() {
                (votes, true) if !self.study.setup.may_stop_early() => {
                    is_growing = self.grow_votes(&votes)
                }
                _ => {
                    self.start_votes(|ceiling| ceiling);
                    return;
                }
            }
        }
    }

    /// Gives each vote its first number of draws, from its ceiling. Gives whether there is any vote.
    pub(super) fn start_votes(&self, draws: impl Fn(usize) -> usize) -> bool {
        let mut sizes = self.votes.sizes.write();
        for (cell, arms) in self.study.cells.iter().map(|cell| &cell.arms).enumerate() {
            for (arm, plan) in
                arms.iter().enumerate().filter_map(|(arm, row)| Some((arm, row.vote.as_ref()?)))
            {
                // Only the whole run knows its mean cost, and `merge` makes no call.
                let draws = if self.study.setup.shard.is_some() {
                    plan.samples
                } else {
                    draws(plan.samples)
                };
                sizes.insert((cell, arm), VoteSize { size: 1.0, draws });
            }
        }
        !sizes.is_empty()
    }

    /// The votes that stored replies give, and whether no reply was missing.
    pub(super) fn stored_votes(&self) -> (DrawnVotes, bool) {
        let mut votes = DrawnVotes::new();
        let mut is_whole = true;
        for trial in self.study.setup.trials().filter(|trial| self.has_vote(*trial)) {
            // Nothing is sent in this mode, so the future is ready at once.
            match self.decide(trial, &mut self.asker(AskMode::Look), &mut None).now_or_never() {
                Some(Ok(decided)) => votes.extend(decided.vote.map(|vote| (trial, vote))),
                Some(Err(AskError::Missing(_))) => is_whole = false,
                _ => {}
            }
        }
        (votes, is_whole)
    }

    /// Gives whether any vote now draws more.
    pub(super) fn grow_votes(&self, drawn: &DrawnVotes) -> bool {
        let all_draws = || self.votes.sizes.read().values().map(|size| size.draws).sum::<usize>();
        let before = all_draws();
        self.resize_votes(drawn, |votes, arm| votes.for_the_same_tasks(arm));
        all_draws() > before
    }

    fn resize_votes(
        &self,
        drawn: &DrawnVotes,
        size_of: impl Fn(&CellVotes, usize) -> Option<VoteSize>,
    ) {
        let mut by_cell: Vec<_> = self.study.cells.iter().map(CellVotes::new).collect();
        for (trial, vote) in drawn {
            by_cell[trial.cell].add(trial.arm, &vote.costs);
        }
        for ((cell, arm), size) in self.votes.sizes.write().iter_mut() {
            *size = size_of(&by_cell[*cell], *arm).unwrap_or(*size);
        }
    }

    pub(super) fn has_vote(&self, trial: Trial) -> bool {
        self.study.locate(trial).1.vote.is_some()
    }

    /// Whether the trial was counted as done while votes were sized.
    pub(super) fn was_counted_ahead(&self, trial: Trial) -> bool {
        self.has_vote(trial) && !self.votes.is_under_way() && !self.study.setup.may_stop_early()
    }
}

impl OutcomeDigest for SizingDigest {
    type Digested = Self;

    fn add(&mut self, outcome: Outcome) {
        match outcome.result {
            Ok(decided) => self.votes.extend(decided.vote.map(|vote| (outcome.trial, vote))),
            Err(error) => self.failures.push((outcome.trial, error)),
        }
    }

    fn finish(self) -> Self {
        self
    }
}
