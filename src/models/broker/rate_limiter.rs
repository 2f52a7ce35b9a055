//! Limits requests and tokens per minute, to what the user states and to what the server allows.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use super::CallError;
use super::throttle::{SentRequest, Throttle};
use crate::models::provider::Call;

const MINUTE: Duration = Duration::from_secs(60);
const MAX_GAP: Duration = Duration::from_secs(86_400);
/// How often a waiting call checks whether it may go.
const RECHECK: Duration = Duration::from_millis(20);

/// Timers are no finer than this.
const TIMER_SECONDS: f64 = 0.002;

/// The locks are fair and held while waiting, so calls leave in the order in which they came.
pub struct RateLimiter {
    began: Instant,
    queue: Mutex<()>,
    throttle: parking_lot::Mutex<Throttle>,
    last_request: Mutex<Option<Instant>>,
    last_minute: Mutex<VecDeque<(Instant, Arc<AtomicU64>)>>,
}

/// A request's share of the token limit: an estimate until the reply gives the real count.
pub struct TokenClaim(Option<Arc<AtomicU64>>);

impl TokenClaim {
    pub fn correct(&self, tokens: u64) {
        if let Some(claim) = &self.0 {
            claim.store(tokens, Relaxed);
        }
    }
}

impl Default for RateLimiter {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            queue: Mutex::default(),
            throttle: parking_lot::Mutex::default(),
            last_request: Mutex::default(),
            last_minute: Mutex::default(),
        }
    }
}

impl RateLimiter {
    /// Waits until the throttle, which learns from the server's refusals, lets the next request go.
    pub async fn wait_for_throttle(&self) -> SentRequest {
        let _front = self.queue.lock().await;
        loop {
            let now = self.began.elapsed().as_secs_f64();
            let due = self.throttle.lock().due();
            if due <= now {
                // A timer that was a little late must not lower the rate.
                return self.throttle.lock().send(due.max(now - TIMER_SECONDS));
            }
            sleep(Duration::from_secs_f64(due - now).min(RECHECK)).await;
        }
    }

    /// Reports a request that was refused for its rate. `retry_after` is the wait that the server named.
    pub fn slow_down(&self, request: SentRequest, retry_after: Option<Duration>) {
        let retry_after = retry_after.map(|wait| wait.min(MINUTE).as_secs_f64());
        self.throttle.lock().refuse(request, self.began.elapsed().as_secs_f64(), retry_after);
    }

    /// Waits until the model's `tpm` and `rpm` leave room for the call.
    pub async fn wait_for_stated_limits(&self, call: &Call) -> TokenClaim {
        let claim = match call.endpoint.tpm {
            Some(tpm) => Some(self.claim_tokens(call.expected_tokens(), tpm).await),
            None => None,
        };
        // Evenly spaced, because providers enforce a minute's limit over shorter spans too.
        if let Some(rpm) = call.endpoint.rpm.filter(|rpm| *rpm > 0.0) {
            let gap =
                Duration::try_from_secs_f64(60.0 / rpm).map_or(MAX_GAP, |gap| gap.min(MAX_GAP));
            let mut last = self.last_request.lock().await;
            let now = Instant::now();
            let due = last.map_or(now, |last| now.max(last + gap));
            sleep_until(due).await;
            *last = Some(due);
        }
        TokenClaim(claim)
    }

    async fn claim_tokens(&self, tokens: u64, tpm: f64) -> Arc<AtomicU64> {
        let mut window = self.last_minute.lock().await;
        loop {
            while window.pop_front_if(|(sent, _)| sent.elapsed() >= MINUTE).is_some() {}
            let used: f64 = window.iter().map(|(_, claim)| claim.load(Relaxed) as f64).sum();
            if used + tokens as f64 <= tpm {
                let claim = Arc::new(AtomicU64::new(tokens));
                window.push_back((Instant::now(), Arc::clone(&claim)));
                return claim;
            }
            sleep(RECHECK).await;
        }
    }
}

/// Fails if the call alone is above the model's `tpm`, so that no wait would let it through.
pub fn check_fits_token_limit(call: &Call) -> Result<(), CallError> {
    let tokens = call.expected_tokens();
    match call.endpoint.tpm {
        Some(tpm) if tokens as f64 > tpm => Err(CallError::fatal(
            format!(
                "one call to model `{}` counts {tokens} tokens, which is above its `tpm: {tpm}`",
                call.model.name
            ),
            "raise `tpm`, lower `max_tokens`, or show the agent fewer messages",
        )),
        _ => Ok(()),
    }
}
