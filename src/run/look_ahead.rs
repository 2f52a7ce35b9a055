//! Finds out what a study still needs, by running it as far as the stored replies reach.

use std::collections::HashSet;

use futures_util::FutureExt;
use rayon::prelude::*;

use super::Runner;
use super::schedule::chunks;
use crate::language::plan::PlannedCost;
use crate::models::broker::CallError;
use crate::models::provider::Call;
use crate::models::{AskError, AskMode};
use crate::record::{CallKey, Shard, Trial};

/// So many trials are looked at side by side, on all cores.
const TRIALS_AT_ONCE: usize = 64;

/// How far one trial gets on stored replies.
struct LookAhead {
    /// Calls answered from the cache.
    cached: usize,
    /// What the plan counts for those calls.
    cached_cost: PlannedCost,
    /// Calls answered without a server.
    local: usize,
    /// The calls to servers that it needs next; `None` if the trial came to its end.
    missing: Option<Vec<Call>>,
}

impl LookAhead {
    /// What is left of the trial's `worst` cost. `wanted` has the calls that earlier trials pay for.
    fn remaining(self, worst: PlannedCost, wanted: &mut HashSet<CallKey>) -> PlannedCost {
        let Some(missing) = self.missing else { return worst.scaled_to(self.local as f64) };
        // Each is taken off at its own cost, since first rounds are cheaper than later ones.
        let mut paid = self.cached_cost;
        paid.calls = self.cached as f64;
        for call in missing.iter().filter(|call| !wanted.insert(call.key)) {
            paid = paid + call.planned_cost();
        }
        worst.without(paid)
    }
}

impl Runner {
    fn look_ahead(&self, trial: Trial) -> Result<LookAhead, CallError> {
        let mut asker = self.asker(AskMode::Look);
        // Nothing is sent in this mode, so the future is ready at once.
        let missing = match self.decide(trial, &mut asker, &mut None).now_or_never() {
            Some(Err(AskError::Missing(calls))) => Some(calls),
            Some(Err(AskError::Call(fatal @ CallError::Fatal { .. }))) => return Err(fatal),
            _ => None,
        };
        Ok(LookAhead {
            cached: asker.real_calls,
            cached_cost: asker.planned_cost,
            local: asker.local_calls,
            missing,
        })
    }

    pub(super) fn needs_calls(&self, trial: Trial) -> Result<bool, CallError> {
        Ok(self.look_ahead(trial)?.missing.is_some())
    }

    /// The most that running the study can cost, given what is cached and what its trials are
    /// known to share.
    pub fn remaining_cost(&self) -> Result<PlannedCost, CallError> {
        self.size_votes_for_plan();
        let mut total = PlannedCost::default();
        let mut wanted = HashSet::new();
        for trials in chunks(self.study.setup.trials(), TRIALS_AT_ONCE) {
            let (cell, arm, _) = self.study.locate(trials[0]);
            let of_arm = arm.worst + arm.worst_extra;
            let worst =
                trials.iter().map(|trial| of_arm.scaled_to(self.most_calls_uncached(*trial)));
            if !cell.calls_out(arm) {
                total = worst.fold(total, |sum, cost| sum + cost);
                continue;
            }
            let looks: Vec<_> = trials.par_iter().map(|trial| self.look_ahead(*trial)).collect();
            for (look, worst) in looks.into_iter().zip(worst) {
                total = total + look?.remaining(worst, &mut wanted);
            }
        }
        Ok(total)
    }

    fn most_calls_uncached(&self, trial: Trial) -> f64 {
        let (_, arm, _) = self.study.locate(trial);
        let shard = self.study.setup.shard;
        let setup = &self.study.setup.cells[trial.cell];
        let position = Shard::position(shard, setup.case_of(trial));
        let cases = Shard::positions(shard, setup.case_count()).len();
        arm.most_calls(setup.repeat_of(trial), position, cases)
    }

    /// Refuses, before anything is paid for, a run that needs a program and cannot start it.
    pub(super) async fn check_starts(
        &self,
        trials: impl Iterator<Item = Trial>,
    ) -> Result<(), CallError> {
        let starts = self.study.starts();
        if starts.is_empty() {
            return Ok(());
        }
        let Err(refusal) = self.broker.check_starts(&starts).await else { return Ok(()) };
        for trial in trials.filter(|trial| !self.kept_failures.contains_key(trial)) {
            let (cell, arm, _) = self.study.locate(trial);
            if cell.starts(arm).next().is_some() && self.needs_calls(trial)? {
                return Err(refusal);
            }
        }
        Ok(())
    }

    /// The calls that all trials need next, each once.
    fn next_calls(&self) -> Result<Vec<Call>, CallError> {
        let mut calls = Vec::new();
        let mut wanted = HashSet::new();
        for trial in self.study.setup.trials() {
            for call in self.look_ahead(trial)?.missing.unwrap_or_default() {
                if wanted.insert(call.key) {
                    calls.push(call);
                }
            }
        }
        Ok(calls)
    }

    /// Whether an earlier run left a batch that holds a call which this one needs.
    pub fn has_pending_batch(&self) -> Result<bool, CallError> {
        self.broker.is_awaited_in_a_batch(|| {
            self.size_votes_for_plan();
            self.next_calls()
        })
    }

    /// Fills the cache through the providers' batch APIs. Each batch holds the calls that all
    /// trials need next.
    pub async fn batch(&mut self, mut announce: impl FnMut(usize)) -> Result<(), CallError> {
        let mut arms = self.study.cells.iter().flat_map(|cell| &cell.arms);
        if let Some(arm) = arms.find(|arm| arm.starts().next().is_some()) {
            return Err(CallError::Fatal {
                message: format!(
                    "`{}` runs programs between its calls, which a batch cannot wait for",
                    arm.name
                ),
                help: "run it without `--batch`".into(),
            });
        }
        self.check_starts(self.study.setup.trials()).await?;
        let mut tried = HashSet::new();
        self.start_votes(|_| 1);
        loop {
            let mut calls = self.next_calls()?;
            calls.retain(|call| tried.insert(call.key));
            if calls.is_empty() {
                if self.grow_votes(&self.stored_votes().0) {
                    continue;
                }
                break;
            }
            announce(calls.len());
            match self.broker.batch(calls).await {
                Err(CallError::Offline) => break,
                outcome => self.earlier.refusals.extend(outcome?.failed),
            }
        }
        self.broker.mark_prefetched();
        Ok(())
    }
}
