//! Sends many calls through a provider's batch API, which is cheaper and slower. Never submits a
//! call while an earlier batch may hold it, and never pays the full price for one that a batch
//! failed.

mod api;
mod job;

use std::collections::{BTreeMap, HashMap, HashSet};

use futures_util::future::try_join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::json;

use super::{Broker, CallError};
use crate::models::provider::Call;
use crate::models::store::Cache;
use crate::record::CallKey;

/// Within every provider's limits, with room for what wraps each request.
const MAX_BATCH_CALLS: usize = 50_000;
const MAX_BATCH_BYTES: usize = 150 << 20;
const MAX_DIRECT_WAITING: usize = 1024;

/// After [`Broker::batch`], each call is either in the cache or in `failed`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct BatchOutcome {
    pub batched: usize,
    pub direct: usize,
    pub failed: HashMap<CallKey, CallError>,
}

impl Broker {
    /// Puts the replies to `calls` in the cache, through batches where the provider has them.
    pub async fn batch(&self, calls: Vec<Call>) -> Result<BatchOutcome, CallError> {
        let cache = self.cache.as_ref().ok_or_else(|| {
            CallError::fatal("batches need a call cache", "give one with `--cache DIR`")
        })?;
        self.allowance.stop_signal.guard(self.fill_cache(cache, calls)).await
    }

    async fn fill_cache(
        &self,
        cache: &Cache,
        mut calls: Vec<Call>,
    ) -> Result<BatchOutcome, CallError> {
        calls.sort_by_key(|call| call.key);
        calls.dedup_by_key(|call| call.key);
        let wanted = self.uncached(&calls)?;
        if self.offline && !wanted.is_empty() {
            return Err(CallError::Offline);
        }
        let mut not_yet_submitted: BTreeMap<_, _> =
            wanted.iter().map(|call| (call.key, *call)).collect();

        // What an earlier process submitted is charged before anything new is reserved.
        let mut resumed = Vec::new();
        let without_headers: HashSet<_> =
            wanted.iter().filter_map(|call| call.key_without_headers).collect();
        for pending in cache.pending_batches()? {
            if pending
                .keys
                .iter()
                .any(|key| without_headers.contains(key) && !not_yet_submitted.contains_key(key))
            {
                return Err(CallError::fatal(
                    "a pending batch holds some of these calls, under keys that lack the model's `headers`",
                    "collect it with the file and the release that submitted it, or pay again with `--abandon-batch` in place of `--batch`",
                ));
            }
            let held: Vec<_> =
                pending.keys.iter().filter_map(|key| not_yet_submitted.remove(key)).collect();
            resumed.push(self.resume(cache, pending, held));
        }
        try_join_all(resumed).await?;

        let groups = self.group(self.uncached(wanted.iter().copied())?.into_iter());
        let submitted =
            try_join_all(groups.iter().map(|calls| self.submit_all(cache, calls))).await?;
        let still_uncached = self.uncached(wanted.iter().copied())?;
        let mut outcome = BatchOutcome {
            batched: wanted.len() - still_uncached.len(),
            ..BatchOutcome::default()
        };
        let mut direct = HashSet::new();
        for unanswered in submitted {
            for (key, reason) in unanswered.failed {
                outcome.failed.insert(key, CallError::Failed(reason));
            }
            direct.extend(unanswered.direct);
        }
        let still_uncached =
            still_uncached.into_iter().filter(|call| !outcome.failed.contains_key(&call.key));
        let (direct, unaffordable): (Vec<_>, Vec<_>) = still_uncached
            .partition(|call| direct.contains(&call.key) || batch_group_key(call).is_none());
        let refusal = CallError::Budget("the budget leaves no room for the next batch".into());
        outcome.failed.extend(unaffordable.iter().map(|call| (call.key, refusal.clone())));
        self.call_directly(direct, outcome).await
    }

    fn uncached<'a>(
        &self,
        calls: impl IntoIterator<Item = &'a Call>,
    ) -> Result<Vec<&'a Call>, CallError> {
        let mut uncached = Vec::new();
        for call in calls {
            if self.cached(&call.key)?.is_none() {
                uncached.push(call);
            }
        }
        Ok(uncached)
    }

    /// The calls that can be batched, divided into those that can share one.
    fn group<'a>(&self, calls: impl Iterator<Item = &'a Call>) -> Vec<Vec<&'a Call>> {
        let mut open = BTreeMap::<_, (Vec<&Call>, usize)>::new();
        let mut full = Vec::new();
        for call in calls {
            let Some(key) = batch_group_key(call) else {
                self.warn_of_direct_calls(call, "its provider offers no batches for these calls");
                continue;
            };
            let (group, bytes) = open.entry(key).or_default();
            if group.len() == MAX_BATCH_CALLS || *bytes + call.body.len() > MAX_BATCH_BYTES {
                full.push(std::mem::take(group));
                *bytes = 0;
            }
            group.push(call);
            *bytes += call.body.len();
        }
        full.into_iter().chain(open.into_values().map(|(group, _)| group)).collect()
    }

    async fn call_directly(
        &self,
        calls: Vec<&Call>,
        mut outcome: BatchOutcome,
    ) -> Result<BatchOutcome, CallError> {
        let mut calls = calls.into_iter();
        let mut waiting = FuturesUnordered::new();
        loop {
            for call in calls.by_ref().take(MAX_DIRECT_WAITING - waiting.len()) {
                waiting.push(async move { (call.key, self.call(call).await) });
            }
            match waiting.next().await {
                Some((_, Ok(_))) => outcome.direct += 1,
                Some((key, Err(error @ (CallError::Failed(_) | CallError::Budget(_))))) => {
                    outcome.failed.insert(key, error);
                }
                Some((_, Err(error))) => return Err(error),
                None => return Ok(outcome),
            }
        }
    }

    fn warn_of_direct_calls(&self, call: &Call, reason: &str) {
        self.warn(format!(
            "model `{}` was called directly, at full price: {reason}",
            call.model.name
        ));
    }
}

/// Calls with the same key can share a batch. `None` if the call cannot be batched.
fn batch_group_key(call: &Call) -> Option<String> {
    let dialect = call.dialect().batches().filter(|_| !call.is_embedding)?;
    let Call { endpoint, url, model, version_header, .. } = call;
    let credentials = json!([endpoint.key_env, endpoint.headers, endpoint.header_envs]);
    let key = json!([
        endpoint.provider,
        url,
        model.name,
        credentials,
        version_header,
        dialect.partition(call)
    ]);
    Some(key.to_string())
}
