//! Requests and tokens per minute: those that the user allows, and those that the server does.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

use super::lock;
use super::throttle::{Throttle, Ticket};
use crate::models::provider::Call;

const MINUTE: Duration = Duration::from_secs(60);
const MAX_GAP: Duration = Duration::from_secs(86_400);
/// How often a waiting call looks whether finished ones have left room.
const RECHECK: Duration = Duration::from_millis(20);

/// Timers are no finer than this.
const TIMER_SECONDS: f64 = 0.002;

/// The locks are fair and held while waiting, so calls leave in the order in which they came.
pub struct Pace {
    began: Instant,
    queue: Mutex<()>,
    throttle: std::sync::Mutex<Throttle>,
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

impl Default for Pace {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            queue: Mutex::default(),
            throttle: std::sync::Mutex::default(),
            last_request: Mutex::default(),
            last_minute: Mutex::default(),
        }
    }
}

impl Pace {
    /// Waits as long as the server's refusals advise.
    pub async fn take_turn(&self) -> Ticket {
        let _front = self.queue.lock().await;
        loop {
            let now = self.began.elapsed().as_secs_f64();
            let due = lock(&self.throttle).due();
            if due <= now {
                // A timer that was a little late must not lower the rate.
                return lock(&self.throttle).send(due.max(now - TIMER_SECONDS));
            }
            sleep(Duration::from_secs_f64(due - now).min(RECHECK)).await;
        }
    }

    pub fn slow_down(&self, ticket: Ticket, asked: Option<Duration>) {
        let asked = asked.map(|wait| wait.min(MINUTE).as_secs_f64());
        lock(&self.throttle).refuse(ticket, self.began.elapsed().as_secs_f64(), asked);
    }

    pub async fn admit(&self, call: &Call) -> TokenClaim {
        let claim = match call.endpoint.tpm {
            Some(tpm) => Some(self.claim_tokens(call.expected_tokens(), tpm).await),
            None => None,
        };
        // Evenly spaced, because providers enforce a minute's limit over shorter spans too.
        if let Some(rpm) = call.endpoint.rpm.filter(|rpm| *rpm > 0.0) {
            let gap =
                Duration::try_from_secs_f64(60.0 / rpm).map_or(MAX_GAP, |gap| gap.min(MAX_GAP));
            let mut last = self.last_request.lock().await;
            let due = last.map_or_else(Instant::now, |last| (last + gap).max(Instant::now()));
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
            // A call larger than the whole limit goes alone rather than never.
            if used == 0.0 || used + tokens as f64 <= tpm {
                let claim = Arc::new(AtomicU64::new(tokens));
                window.push_back((Instant::now(), Arc::clone(&claim)));
                return claim;
            }
            sleep(RECHECK).await;
        }
    }
}
