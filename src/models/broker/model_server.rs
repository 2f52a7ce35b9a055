//! The state that all models with one provider, URL and name share: concurrency, rate limits and
//! the server's health.

use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use super::health::ServerHealth;
use super::prompt_cache::PromptCache;
use super::rate_limiter::RateLimiter;
use crate::models::provider::Delivery;
use crate::models::store::Spend;

pub struct ModelServer {
    pub slots: Semaphore,
    pub rate_limiter: RateLimiter,
    pub health: ServerHealth,
    pub prompt_cache: PromptCache,
    /// Set once the server has been asked for its version.
    pub version_warning: OnceCell<Option<String>>,
    /// The ways of delivering a call that the server has not refused.
    pub delivery: Mutex<Delivery>,
    /// The highest cost of any call that cost more than it had reserved. Later calls reserve at
    /// least this much.
    pub overrun: Mutex<Spend>,
    limit: Mutex<SlotLimit>,
}

struct SlotLimit {
    slots: usize,
    is_explicit: bool,
}

impl ModelServer {
    pub fn new(slots: usize) -> Self {
        Self {
            slots: Semaphore::new(slots),
            rate_limiter: RateLimiter::default(),
            version_warning: OnceCell::new(),
            delivery: Mutex::new(Delivery::USUAL),
            overrun: Mutex::default(),
            limit: Mutex::new(SlotLimit { slots, is_explicit: false }),
            health: ServerHealth::default(),
            prompt_cache: PromptCache::default(),
        }
    }

    /// Applies a model's own `concurrency`. If several models state one, the smallest holds.
    pub fn limit_to(&self, slots: usize) {
        let mut limit = self.limit.lock();
        if slots < limit.slots {
            limit.slots -= self.slots.forget_permits(limit.slots - slots);
        } else if !limit.is_explicit {
            self.slots.add_permits(slots - limit.slots);
            limit.slots = slots;
        }
        limit.is_explicit = true;
    }
}
