//! Keeps track of the requests in flight, so that their cost reaches the ledger if the run ends
//! first. A server bills a request even if nobody waits for its reply.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::Broker;
use super::exchange::cost_without_reply;
use super::model_server::ModelServer;
use crate::models::provider::Call;
use crate::models::store::{Ledger, Spend};

/// Shared by all brokers, since Ctrl-C ends the requests of them all.
static IN_FLIGHT: Mutex<OpenAttempts> =
    Mutex::new(OpenAttempts { begun: 0, charges: BTreeMap::new() });

struct OpenAttempts {
    begun: u64,
    charges: BTreeMap<u64, PendingCharge>,
}

/// What is written to the ledger for an attempt whose response never arrives.
struct PendingCharge {
    cost: Spend,
    server: Arc<ModelServer>,
    ledger: Arc<Ledger>,
}

impl PendingCharge {
    fn may_be_billed(&self) -> bool {
        self.server.health.may_be_generating()
    }
}

/// Writes the cost of every request in flight to the ledger, and blocks every later request. The
/// process must then exit.
pub fn abandon_attempts() {
    let attempts = IN_FLIGHT.lock();
    for charge in attempts.charges.values().filter(|charge| charge.may_be_billed()) {
        charge.ledger.record(charge.cost).ok();
    }
    // The lock is never released, so no other thread can begin or end an attempt.
    std::mem::forget(attempts);
}

/// If this is dropped before [`Self::end`], its estimated cost is written to the ledger.
pub struct OpenAttempt<'a> {
    broker: &'a Broker,
    number: u64,
}

impl Broker {
    pub(super) fn begin_attempt(&self, call: &Call, server: &Arc<ModelServer>) -> OpenAttempt<'_> {
        let cost = cost_without_reply(call, &Value::Null);
        let charge = PendingCharge { cost, server: server.clone(), ledger: self.ledger.clone() };
        let mut attempts = IN_FLIGHT.lock();
        attempts.begun += 1;
        let number = attempts.begun;
        attempts.charges.insert(number, charge);
        OpenAttempt { broker: self, number }
    }
}

impl OpenAttempt<'_> {
    /// `record` writes the real cost to the ledger. It runs under the lock, so that Ctrl-C counts
    /// the attempt exactly once.
    pub fn end<T>(self, record: impl FnOnce() -> T) -> T {
        let mut attempts = IN_FLIGHT.lock();
        attempts.charges.remove(&self.number);
        record()
    }
}

impl Drop for OpenAttempt<'_> {
    fn drop(&mut self) {
        let mut attempts = IN_FLIGHT.lock();
        if let Some(charge) =
            attempts.charges.remove(&self.number).filter(PendingCharge::may_be_billed)
        {
            // A failure to write is ignored: the error that cancelled this attempt is the one to
            // report.
            self.broker.record_unanswered(charge.cost).ok();
        }
    }
}
