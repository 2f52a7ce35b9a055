//! Requests in flight. A working server bills them even if the run ends before they do.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::exchange::waste;
use super::lane::Lane;
use super::{Broker, lock};
use crate::models::provider::Call;
use crate::models::store::{Ledger, Spend};

/// Those of every broker, since Ctrl-C ends them all.
static IN_FLIGHT: Mutex<Attempts> = Mutex::new(Attempts { begun: 0, bills: BTreeMap::new() });

struct Attempts {
    begun: u64,
    bills: BTreeMap<u64, Bill>,
}

/// What an attempt counts as if its end is never seen.
struct Bill {
    cost: Spend,
    lane: Arc<Lane>,
    ledger: Arc<Ledger>,
}

impl Bill {
    fn is_due(&self) -> bool {
        self.lane.health.may_be_generating()
    }
}

/// Bills all that is in flight, and blocks every later request. The process must then exit.
pub fn abandon_attempts() {
    let attempts = lock(&IN_FLIGHT);
    for bill in attempts.bills.values().filter(|bill| bill.is_due()) {
        bill.ledger.record(bill.cost).ok();
    }
    std::mem::forget(attempts);
}

/// Billed when dropped, unless it was ended.
pub struct Attempt<'a> {
    broker: &'a Broker,
    number: u64,
}

impl Broker {
    pub(super) fn begin_attempt(&self, call: &Call, lane: &Arc<Lane>) -> Attempt<'_> {
        let cost = waste(call, &Value::Null);
        let bill = Bill { cost, lane: lane.clone(), ledger: self.ledger.clone() };
        let mut attempts = lock(&IN_FLIGHT);
        attempts.begun += 1;
        let number = attempts.begun;
        attempts.bills.insert(number, bill);
        Attempt { broker: self, number }
    }
}

impl Attempt<'_> {
    /// Ctrl-C finds the attempt either in flight or in the ledger, which `record` writes it to.
    pub fn end<T>(self, record: impl FnOnce() -> T) -> T {
        let mut attempts = lock(&IN_FLIGHT);
        attempts.bills.remove(&self.number);
        record()
    }
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        let mut attempts = lock(&IN_FLIGHT);
        if let Some(bill) = attempts.bills.remove(&self.number).filter(Bill::is_due) {
            // What stopped the run matters more than this error would.
            self.broker.record_waste(bill.cost).ok();
        }
    }
}
