//! The life of one batch: recorded, submitted, awaited, collected, forgotten.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tokio::time::sleep;

use super::api::{BatchApi, BatchApiResponse};
use crate::models::broker::budget::worst_cost;
use crate::models::broker::exchange::cost_without_reply;
use crate::models::broker::retry::AttemptError;
use crate::models::broker::{Broker, CallError};
use crate::models::provider::{Call, ProviderError, plain_id};
use crate::models::store::{Cache, PendingBatch, Spend};
use crate::record::{CallKey, Reply};
use crate::stats::Key;

const FIRST_POLL: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_secs(60);
/// A wait of hours should outlast a short outage.
const MAX_FAILED_POLLS: u32 = 3;

enum SubmitOutcome {
    /// Holds the batch's id. If the response was lost, holds the id of every batch that could be
    /// it.
    Accepted(Vec<String>),
    NoApi,
    Refused(String),
}

/// How often a request is submitted before its task fails.
const SUBMISSIONS: u32 = 3;
const OVER_QUEUE_LIMIT: [&str; 3] = ["token_limit_exceeded", "enqueued", "too large"];

/// What batches left without a reply.
#[derive(Default)]
pub struct Unanswered {
    /// Calls to a server that turns out to have no batch API.
    pub direct: HashSet<CallKey>,
    pub failed: HashMap<CallKey, String>,
}

/// What was collected from a finished batch.
#[derive(Default)]
struct BatchResults {
    replies: usize,
    /// The requests that the batch answered with an error.
    failures: HashMap<CallKey, ProviderError>,
    /// The provider's status and error message for the whole batch.
    status_text: String,
}

impl Broker {
    /// The batch API for calls that can share a batch. `None` without calls, or without such an API.
    fn api<'a>(&self, calls: &[&'a Call]) -> Result<Option<BatchApi<'a>>, CallError> {
        let Some(&sample) = calls.first() else { return Ok(None) };
        let route = self.route_of(sample)?;
        Ok(sample.dialect().batches().map(|dialect| BatchApi { sample, route, dialect }))
    }

    /// Collects a batch that an earlier process left.
    pub(super) async fn resume(
        &self,
        cache: &Cache,
        pending: PendingBatch,
        calls: Vec<&Call>,
    ) -> Result<(), CallError> {
        if let Some(api) = self.api(&calls)? {
            let ids = match &pending.id {
                Some(id) => vec![id.clone()],
                None => api.candidates(&pending).await.map_err(fatal_if_unreachable)?,
            };
            self.collect(&api, &ids, &calls).await?;
        }
        let pending = without_calls(cache, pending, &calls);
        // Its replies are in the ledger one by one, so what was entered for the whole is taken back.
        if pending.keys.is_empty()
            && let Some(entry) = self.ledger.take_unsettled(&pending.tag)
        {
            self.allowance.refund(entry.worst);
            self.ledger.settle(entry, Spend::default())?;
        }
        Ok(cache.save_batch(&pending)?)
    }

    /// Submits as many calls as the budget can reserve and the provider will queue, and more as
    /// those end. Calls that never fit the budget are left out of the result, and of the cache.
    pub(super) async fn submit_all(
        &self,
        cache: &Cache,
        calls: &[&Call],
    ) -> Result<Unanswered, CallError> {
        let mut unanswered = Unanswered::default();
        let Some(api) = self.api(calls)? else { return Ok(unanswered) };
        let mut queue = VecDeque::from_iter(calls.iter().copied());
        let mut largest = calls.len();
        let mut submissions = HashMap::new();
        while let Some(first) = queue.front() {
            let Ok(first) = self.allowance.reserve(worst_batched_cost(first)).await else { break };
            let mut reserved = vec![first];
            for call in queue.iter().take(largest).skip(1) {
                let Ok(Some(reservation)) = self.allowance.try_reserve(worst_batched_cost(call))
                else {
                    break;
                };
                reserved.push(reservation);
            }
            let chunk: Vec<_> = queue.drain(..reserved.len()).collect();
            let Some(BatchResults { replies, mut failures, status_text }) =
                self.run_batch(cache, &api, &chunk).await?
            else {
                self.warn_of_direct_calls(api.sample, "its server has no batch API");
                unanswered.direct.extend(chunk.iter().chain(&queue).map(|call| call.key));
                break;
            };
            if replies == 0 && failures.is_empty() && !submissions.contains_key(&chunk[0].key) {
                let lower = status_text.to_lowercase();
                if chunk.len() == 1 || !OVER_QUEUE_LIMIT.iter().any(|words| lower.contains(words)) {
                    return Err(api.retries().fatal(
                        &format!("its batch gave no results ({status_text})"),
                        "run the same command to submit it again, or drop `--batch` to pay the full price",
                    ));
                }
                // The provider's queue has no room for so many, so they go in smaller batches.
                largest = chunk.len().div_ceil(2);
                queue.extend(chunk);
                continue;
            }
            for call in self.uncached(chunk)? {
                let submission_count = submissions.entry(call.key).or_insert(0);
                *submission_count += 1;
                let reason = match failures.remove(&call.key) {
                    Some(ProviderError::Fatal { message, help }) => {
                        return Err(api.retries().fatal(&message, &help));
                    }
                    Some(ProviderError::Rejected(reason)) => reason,
                    _ if *submission_count < SUBMISSIONS => {
                        queue.push_back(call);
                        continue;
                    }
                    failure => format!(
                        "no reply in {SUBMISSIONS} batches ({}); drop `--batch` to call it at the full price",
                        failure.as_ref().map_or(&*status_text, ProviderError::reason)
                    ),
                };
                unanswered
                    .failed
                    .insert(call.key, format!("model `{}`: {reason}", call.model.name));
            }
        }
        Ok(unanswered)
    }

    /// `None` if the server has no batch API.
    async fn run_batch(
        &self,
        cache: &Cache,
        api: &BatchApi<'_>,
        calls: &[&Call],
    ) -> Result<Option<BatchResults>, CallError> {
        let mut pending = new_pending_batch(api, calls).await?;
        cache.save_batch(&pending)?;
        let worst =
            calls.iter().map(|call| worst_batched_cost(call)).fold(Spend::default(), Spend::plus);
        let entry = self.ledger.enter(pending.tag.clone(), worst)?;
        let collected = match submit(api, &pending, calls).await? {
            SubmitOutcome::Accepted(ids) => {
                if let [id] = &ids[..] {
                    pending.id = Some(id.clone());
                    cache.save_batch(&pending)?;
                }
                Some(self.collect(api, &ids, calls).await?)
            }
            SubmitOutcome::Refused(status_text) => {
                Some(BatchResults { status_text, ..BatchResults::default() })
            }
            SubmitOutcome::NoApi => None,
        };
        self.ledger.settle(entry, Spend::default())?;
        cache.save_batch(&without_calls(cache, pending, calls))?;
        Ok(collected)
    }

    /// Charges and caches the replies to `calls`. Results are matched by call key, so reading a
    /// batch that turns out to be someone else's does no harm.
    async fn collect(
        &self,
        api: &BatchApi<'_>,
        ids: &[String],
        calls: &[&Call],
    ) -> Result<BatchResults, CallError> {
        let mut missing: HashMap<_, _> = calls.iter().map(|call| (call.key, *call)).collect();
        let mut collected = BatchResults {
            status_text: "the provider does not know it".into(),
            ..BatchResults::default()
        };
        for id in ids {
            if missing.is_empty() {
                break;
            }
            let Some(batch) = await_end(api, id).await.map_err(fatal_if_unreachable)? else {
                continue;
            };
            collected.status_text = status_text(&batch);
            for result in api.results(id, batch).await.map_err(fatal_if_unreachable)? {
                let key = result["custom_id"].as_str().and_then(CallKey::from_hex);
                let Some(&call) = key.and_then(|key| missing.get(&key)) else { continue };
                let Some((status, body)) = api.dialect.response(&result) else { continue };
                match call.read(status, body) {
                    Ok(reply) => {
                        let reply = Reply { is_batched: true, ..reply };
                        self.allowance.charge(self.record(call, &reply)?);
                        self.commit(call, reply).await?;
                        missing.remove(&call.key);
                        collected.replies += 1;
                    }
                    Err(failure) => {
                        if let ProviderError::BrokenReply(_) = failure {
                            self.record_unanswered(cost_without_reply(call, body))?;
                            self.allowance.charge(cost_without_reply(call, body));
                        }
                        collected.failures.insert(call.key, failure);
                    }
                }
            }
        }
        Ok(collected)
    }
}

fn worst_batched_cost(call: &Call) -> Spend {
    let worst = worst_cost(call);
    let factor = call.model.price.and_then(|price| price.batch);
    Spend { usd: worst.usd * factor.unwrap_or(1.0), ..worst }
}

/// A finished batch's state and errors.
fn status_text(batch: &Value) -> String {
    let code = &batch["errors"]["data"][0]["code"];
    let parts =
        [&batch["status"], &batch["processing_status"], code, &batch["errors"], &batch["error"]];
    ProviderError::words(&parts.into_iter().cloned().collect())
}

/// The batch's other calls stay, for the run that wants them.
fn without_calls(cache: &Cache, mut pending: PendingBatch, calls: &[&Call]) -> PendingBatch {
    let done: HashSet<_> = calls.iter().map(|call| call.key).collect();
    pending.keys.retain(|key| !done.contains(key) && !matches!(cache.get(key), Ok(Some(_))));
    pending
}

async fn new_pending_batch(api: &BatchApi<'_>, calls: &[&Call]) -> Result<PendingBatch, CallError> {
    let earlier_ids = match api.newest_ids().await {
        Err(CallError::Failed(_)) => Vec::new(),
        listed => listed?,
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let tag = Key::new("batch").bytes(&api.sample.key.0).number(now.as_nanos() as u64).hex();
    let keys = calls.iter().map(|call| call.key).collect();
    Ok(PendingBatch { tag, id: None, earlier_ids, size: calls.len(), keys })
}

async fn submit(
    api: &BatchApi<'_>,
    pending: &PendingBatch,
    calls: &[&Call],
) -> Result<SubmitOutcome, CallError> {
    let refused = |reason: &str| SubmitOutcome::Refused(reason.into());
    let body = match api.submission(calls, &pending.tag).await {
        Ok(Some(body)) => body,
        Ok(None) => return Ok(SubmitOutcome::NoApi),
        Err(CallError::Failed(reason)) => return Ok(refused(&reason)),
        Err(error) => return Err(error),
    };
    let mut retries = api.retries();
    loop {
        let error = match api.create(body.clone()).await? {
            Ok(BatchApiResponse::NotFound(reason)) if api.is_absent(&reason) => {
                return Ok(SubmitOutcome::NoApi);
            }
            Ok(BatchApiResponse::NotFound(reason)) => return Ok(refused(&reason)),
            Ok(BatchApiResponse::Found(batch)) => {
                match batch.first().and_then(|batch| plain_id(&batch["id"])) {
                    Some(id) => return Ok(SubmitOutcome::Accepted(vec![id])),
                    None => AttemptError::Provider {
                        cause: ProviderError::incomplete(),
                        retry_after: None,
                    },
                }
            }

            Err(AttemptError::Provider {
                cause:
                    ProviderError::Rejected(reason) | ProviderError::Fatal { message: reason, .. },
                ..
            }) => return Ok(refused(&reason)),
            Err(error) => error,
        };
        let wait = retries.after(&error).map(|pause| pause.wait);
        sleep(*wait.as_ref().unwrap_or(&FIRST_POLL)).await;
        // The request may have arrived though its answer did not.
        let candidates = api.candidates(pending).await.map_err(fatal_if_unreachable)?;
        match wait {
            _ if !candidates.is_empty() => return Ok(SubmitOutcome::Accepted(candidates)),
            Ok(_) => {}
            Err(CallError::Failed(reason)) => return Ok(refused(&reason)),
            Err(error) => return Err(error),
        }
    }
}

/// The finished batch, or `None` if the provider no longer knows it.
async fn await_end(api: &BatchApi<'_>, id: &str) -> Result<Option<Value>, CallError> {
    let mut wait = FIRST_POLL;
    let mut failures = 0;
    loop {
        match api.status(id).await {
            Ok(Some(batch)) if api.dialect.has_ended(&batch) => return Ok(Some(batch)),
            Ok(Some(_)) => failures = 0,
            // Even "not found" is asked again: a new batch may take a moment to appear.
            other if failures == MAX_FAILED_POLLS => return other,
            _ => failures += 1,
        }
        sleep(wait).await;
        wait = wait.mul_f64(1.5).min(LONGEST_POLL);
    }
}

/// Stops the run if a submitted batch cannot be reached, since submitting it again would pay twice.
fn fatal_if_unreachable(error: CallError) -> CallError {
    match error {
        CallError::Failed(reason) => CallError::fatal(
            format!("cannot follow a submitted batch: {reason}"),
            "run the same command later; it collects the batch without paying again",
        ),
        error => error,
    }
}
