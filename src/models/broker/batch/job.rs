//! The life of one batch: recorded, submitted, awaited, collected, forgotten.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tokio::time::sleep;

use super::api::{Answer, Api};
use crate::models::broker::budget::worst_cost;
use crate::models::broker::exchange::waste;
use crate::models::broker::retry::Setback;
use crate::models::broker::{Broker, CallError};
use crate::models::provider::{Call, ProviderError, plain_id};
use crate::models::store::{Cache, PendingBatch, Spend};
use crate::record::{CallKey, Reply};
use crate::stats::Key;

const FIRST_POLL: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_secs(60);
/// A wait of hours should outlast a short outage.
const MAX_FAILED_POLLS: u32 = 3;

enum Submitted {
    /// The batch's id, or every id that could be its.
    As(Vec<String>),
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

/// What came of a batch.
#[derive(Default)]
struct Harvest {
    replies: usize,
    /// The requests that the batch answered with an error.
    failures: HashMap<CallKey, ProviderError>,
    /// The provider's word on the batch as a whole.
    verdict: String,
}

impl Broker {
    fn api<'a>(&self, sample: &'a Call) -> Result<Option<Api<'a>>, CallError> {
        let route = self.route_of(sample)?;
        Ok(sample.dialect().batches().map(|shapes| Api { sample, route, shapes }))
    }

    /// Collects a batch that an earlier process left.
    pub(super) async fn resume(
        &self,
        cache: &Cache,
        pending: PendingBatch,
        calls: Vec<&Call>,
    ) -> Result<(), CallError> {
        let Some(api) = calls.first().map(|sample| self.api(sample)).transpose()?.flatten() else {
            return Ok(());
        };
        let ids = match &pending.id {
            Some(id) => vec![id.clone()],
            None => api.candidates(&pending).await.map_err(out_of_reach)?,
        };
        self.collect(&api, &ids, &calls).await?;
        close(cache, pending, &calls)
    }

    /// Submits as many calls as the budget can reserve and the provider will queue, and more as
    /// those end. Calls that never fit the budget are left out of the result, and of the cache.
    pub(super) async fn submit_all(
        &self,
        cache: &Cache,
        calls: &[&Call],
    ) -> Result<Unanswered, CallError> {
        let mut unanswered = Unanswered::default();
        let Some(api) = calls.first().map(|sample| self.api(sample)).transpose()?.flatten() else {
            return Ok(unanswered);
        };
        let (mut queue, mut largest) = (VecDeque::from_iter(calls.iter().copied()), calls.len());
        let mut submissions = HashMap::new();
        while let Some(first) = queue.front() {
            let Ok(first) = self.allowance.reserve(worst_in_batch(first)).await else { break };
            let reserve =
                |call: &&Call| self.allowance.try_reserve(worst_in_batch(call)).ok().flatten();
            let others = queue.iter().take(largest).skip(1).map_while(reserve);
            let reserved: Vec<_> = std::iter::once(first).chain(others).collect();
            let now: Vec<_> = queue.drain(..reserved.len()).collect();
            let Some(Harvest { replies, mut failures, verdict }) =
                self.run_batch(cache, &api, &now).await?
            else {
                self.warn_of_direct_calls(api.sample, "its server has no batch API");
                unanswered.direct.extend(now.iter().chain(&queue).map(|call| call.key));
                break;
            };
            if replies == 0 && failures.is_empty() && !submissions.contains_key(&now[0].key) {
                let lower = verdict.to_lowercase();
                if now.len() == 1 || !OVER_QUEUE_LIMIT.iter().any(|words| lower.contains(words)) {
                    return Err(api.retries().fatal(
                        &format!("its batch gave no results ({verdict})"),
                        "run the same command to submit it again, or drop `--batch` to pay the full price",
                    ));
                }
                largest = now.len().div_ceil(2);
                queue.extend(now);
                continue;
            }
            for call in self.uncached(now)? {
                let times =
                    *submissions.entry(call.key).and_modify(|times| *times += 1).or_insert(1);
                let reason = match failures.remove(&call.key) {
                    Some(ProviderError::Fatal { message, help }) => {
                        return Err(api.retries().fatal(&message, &help));
                    }
                    Some(ProviderError::Rejected(reason)) => reason,
                    _ if times < SUBMISSIONS => {
                        queue.push_back(call);
                        continue;
                    }
                    failure => format!(
                        "no reply in {SUBMISSIONS} batches ({}); drop `--batch` to call it at the full price",
                        failure.as_ref().map_or(&*verdict, ProviderError::reason)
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
        api: &Api<'_>,
        calls: &[&Call],
    ) -> Result<Option<Harvest>, CallError> {
        let mut pending = intent(api, calls).await?;
        cache.save_batch(&pending)?;
        let harvest = match submit(api, &pending, calls).await? {
            Submitted::As(ids) => {
                if let [id] = &ids[..] {
                    pending.id = Some(id.clone());
                    cache.save_batch(&pending)?;
                }
                Some(self.collect(api, &ids, calls).await?)
            }
            Submitted::Refused(verdict) => Some(Harvest { verdict, ..Harvest::default() }),
            Submitted::NoApi => None,
        };
        close(cache, pending, calls)?;
        Ok(harvest)
    }

    /// Charges and caches the replies to `calls`. Results are matched by call key, so reading a
    /// batch that turns out to be someone else's does no harm.
    async fn collect(
        &self,
        api: &Api<'_>,
        ids: &[String],
        calls: &[&Call],
    ) -> Result<Harvest, CallError> {
        let mut missing: HashMap<_, _> = calls.iter().map(|call| (call.key, *call)).collect();
        let mut harvest =
            Harvest { verdict: "the provider does not know it".into(), ..Harvest::default() };
        for id in ids {
            if missing.is_empty() {
                break;
            }
            let Some(batch) = await_end(api, id).await.map_err(out_of_reach)? else { continue };
            harvest.verdict = verdict(&batch);
            for result in api.results(id, batch).await.map_err(out_of_reach)? {
                let key = result["custom_id"].as_str().and_then(CallKey::from_hex);
                let Some(&call) = key.and_then(|key| missing.get(&key)) else { continue };
                let Some((status, body)) = api.shapes.response(&result) else { continue };
                match call.read(status, body) {
                    Ok(reply) => {
                        let reply = Reply { is_batched: true, ..reply };
                        self.allowance.charge(self.record(call, &reply)?);
                        self.commit(call, reply).await?;
                        missing.remove(&call.key);
                        harvest.replies += 1;
                    }
                    Err(failure) => {
                        if let ProviderError::Spoiled(_) = failure {
                            self.record_waste(waste(call, body))?;
                            self.allowance.charge(waste(call, body));
                        }
                        harvest.failures.insert(call.key, failure);
                    }
                }
            }
        }
        Ok(harvest)
    }
}

fn worst_in_batch(call: &Call) -> Spend {
    let (worst, factor) = (worst_cost(call), call.model.price.and_then(|price| price.batch));
    Spend { usd: worst.usd * factor.unwrap_or(1.0), ..worst }
}

/// A finished batch's state and errors.
fn verdict(batch: &Value) -> String {
    let code = &batch["errors"]["data"][0]["code"];
    let parts =
        [&batch["status"], &batch["processing_status"], code, &batch["errors"], &batch["error"]];
    ProviderError::words(&parts.into_iter().cloned().collect())
}

/// Forgets `calls`. Any others in the batch stay on record for the run that wants them.
fn close(cache: &Cache, mut pending: PendingBatch, calls: &[&Call]) -> Result<(), CallError> {
    let done: HashSet<_> = calls.iter().map(|call| call.key).collect();
    pending.keys.retain(|key| !done.contains(key) && !matches!(cache.get(key), Ok(Some(_))));
    Ok(cache.save_batch(&pending)?)
}

async fn intent(api: &Api<'_>, calls: &[&Call]) -> Result<PendingBatch, CallError> {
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
    api: &Api<'_>,
    pending: &PendingBatch,
    calls: &[&Call],
) -> Result<Submitted, CallError> {
    let refused = |reason: &str| Submitted::Refused(reason.into());
    let body = match api.submission(calls, &pending.tag).await {
        Ok(Some(body)) => body,
        Ok(None) => return Ok(Submitted::NoApi),
        Err(CallError::Failed(reason)) => return Ok(refused(&reason)),
        Err(error) => return Err(error),
    };
    let mut retries = api.retries();
    loop {
        let setback = match api.create(body.clone()).await? {
            Ok(Answer::NotFound) => return Ok(Submitted::NoApi),
            Ok(Answer::Found(batch)) => {
                match batch.first().and_then(|batch| plain_id(&batch["id"])) {
                    Some(id) => return Ok(Submitted::As(vec![id])),
                    None => Setback::Answered {
                        failure: ProviderError::incomplete(),
                        retry_after: None,
                    },
                }
            }

            Err(Setback::Answered {
                failure:
                    ProviderError::Rejected(reason) | ProviderError::Fatal { message: reason, .. },
                ..
            }) => return Ok(refused(&reason)),
            Err(setback) => setback,
        };
        let wait = retries.after(&setback).map(|pause| pause.wait);
        sleep(*wait.as_ref().unwrap_or(&FIRST_POLL)).await;
        // The request may have arrived though its answer did not.
        let candidates = api.candidates(pending).await.map_err(out_of_reach)?;
        match wait {
            _ if !candidates.is_empty() => return Ok(Submitted::As(candidates)),
            Ok(_) => {}
            Err(CallError::Failed(reason)) => return Ok(refused(&reason)),
            Err(error) => return Err(error),
        }
    }
}

/// The finished batch, or `None` if the provider no longer knows it.
async fn await_end(api: &Api<'_>, id: &str) -> Result<Option<Value>, CallError> {
    let (mut wait, mut failures) = (FIRST_POLL, 0);
    loop {
        match api.status(id).await {
            Ok(Some(batch)) if api.shapes.has_ended(&batch) => return Ok(Some(batch)),
            Ok(Some(_)) => failures = 0,
            // Even "not found" is asked again: a new batch may take a moment to appear.
            other if failures == MAX_FAILED_POLLS => return other,
            _ => failures += 1,
        }
        sleep(wait).await;
        wait = wait.mul_f64(1.5).min(LONGEST_POLL);
    }
}

/// Submitting again would pay twice, so losing sight of a batch stops the run.
fn out_of_reach(error: CallError) -> CallError {
    match error {
        CallError::Failed(reason) => CallError::fatal(
            format!("cannot follow a submitted batch: {reason}"),
            "run the same command later; it collects the batch without paying again",
        ),
        error => error,
    }
}
