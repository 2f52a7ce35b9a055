//! What all models with one provider, URL and name share: slots, pace and the server's health.

use std::sync::Mutex;

use tokio::sync::{OnceCell, Semaphore};

use super::health::Health;
use super::lock;
use super::pace::Pace;
use crate::models::provider::Manner;
use crate::models::store::Spend;

pub struct Lane {
    pub slots: Semaphore,
    pub pace: Pace,
    pub health: Health,
    pub introduced: OnceCell<()>,
    /// What the server has not objected to.
    pub manner: Mutex<Manner>,
    /// The most that a call cost which passed its supposed worst case.
    pub overrun: Mutex<Spend>,
    width: Mutex<Width>,
}

struct Width {
    slots: usize,
    is_explicit: bool,
}

impl Lane {
    pub fn new(slots: usize) -> Self {
        Self {
            slots: Semaphore::new(slots),
            pace: Pace::default(),
            introduced: OnceCell::new(),
            manner: Mutex::new(Manner::USUAL),
            overrun: Mutex::default(),
            width: Mutex::new(Width { slots, is_explicit: false }),
            health: Health::default(),
        }
    }

    /// Applies a model's own `concurrency`. If several models state one, the smallest holds.
    pub fn limit_to(&self, slots: usize) {
        let mut width = lock(&self.width);
        if slots < width.slots {
            width.slots -= self.slots.forget_permits(width.slots - slots);
        } else if !width.is_explicit {
            self.slots.add_permits(slots - width.slots);
            width.slots = slots;
        }
        width.is_explicit = true;
    }
}
