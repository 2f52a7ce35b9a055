//! Lets identical calls that overlap in time share one request.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

use super::{CallError, lock};
use crate::record::{CallKey, Reply};

type Outcome = Result<Arc<Reply>, CallError>;

/// Holds a call only while someone waits for it.
#[derive(Default)]
pub struct Flights(Mutex<HashMap<CallKey, Flight>>);

#[derive(Default)]
struct Flight {
    outcome: Arc<OnceCell<Outcome>>,
    waiting: usize,
}

impl Flights {
    /// Runs `fetch` unless another caller is at it. If that one is cancelled, the next takes over.
    pub async fn share(&self, key: CallKey, fetch: impl Future<Output = Outcome>) -> Outcome {
        let outcome = {
            let mut flights = lock(&self.0);
            let flight = flights.entry(key).or_default();
            flight.waiting += 1;
            Arc::clone(&flight.outcome)
        };
        let _seat = Seat { flights: self, key };
        let shared = outcome.get_or_try_init(|| async {
            match fetch.await {
                // The next caller may draw on another allowance.
                Err(refusal @ CallError::Budget(_)) => Err(refusal),
                outcome => Ok(outcome),
            }
        });
        shared.await?.clone()
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }
}

struct Seat<'a> {
    flights: &'a Flights,
    key: CallKey,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut flights = lock(&self.flights.0);
        let Some(flight) = flights.get_mut(&self.key) else { return };
        flight.waiting -= 1;
        if flight.waiting == 0 {
            flights.remove(&self.key);
        }
    }
}
