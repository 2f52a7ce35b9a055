//! Spending limits. A call reserves its worst case before it is sent, so none is ever passed.

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::CallError;
use super::error::StopSignal;
use crate::language::value::Model;
use crate::models::provider::{CacheStyle, Call, MIN_CACHED_TOKENS, WRITE_SURCHARGE};
use crate::models::store::Spend;
use crate::record::Usage;

/// A sum of prices has rounding errors, for which the last affordable call must not be refused.
const USD_TOLERANCE: f64 = 1e-12;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Budget {
    pub calls: Option<u64>,
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

impl Budget {
    /// The error for the first limit that `total` would pass, if there is one.
    fn exceeded_by(&self, total: Spend, spent: Spend) -> Option<CallError> {
        let (limit, spent) = if let Some(limit) = self.calls.filter(|limit| total.calls > *limit) {
            (format!("calls: {limit}"), spent.calls.to_string())
        } else if let Some(limit) = self.tokens.filter(|limit| total.tokens > *limit) {
            (format!("tokens: {limit}"), spent.tokens.to_string())
        } else {
            let limit = self.usd.filter(|limit| total.usd > limit + USD_TOLERANCE)?;
            (format!("usd: {limit}"), format!("${:.4}", spent.usd))
        };
        Some(CallError::Budget(format!(
            "the budget `{limit}` is reached: {spent} spent, and the next call could exceed it"
        )))
    }
}

/// A budget and what has been drawn from it: a run's, or that of one request to a server.
pub struct Allowance {
    budget: Budget,
    balance: Mutex<Balance>,
    settled: Notify,
    pub(super) stop_signal: StopSignal,
}

struct Balance {
    spent: Spend,
    reserved: Spend,
}

impl Allowance {
    pub fn new(budget: Budget) -> Self {
        Self::resumed(budget, Spend::default())
    }

    pub(super) fn resumed(budget: Budget, spent: Spend) -> Self {
        let balance = Mutex::new(Balance { spent, reserved: Spend::default() });
        Self { budget, balance, settled: Notify::new(), stop_signal: StopSignal::default() }
    }

    /// Charges a simulated call, whose cost is known at once.
    pub fn charge_local(&self, usage: Usage, usd: Option<f64>) -> Result<(), CallError> {
        let cost = one_call(usage, usd);
        let mut balance = self.balance.lock();
        let total = balance.spent.plus(balance.reserved).plus(cost);
        if let Some(error) = self.budget.exceeded_by(total, balance.spent) {
            return Err(error);
        }
        balance.spent = balance.spent.plus(cost);
        Ok(())
    }

    /// Charges what is already paid for, whether or not it fits.
    pub(super) fn charge(&self, cost: Spend) {
        let mut balance = self.balance.lock();
        balance.spent = balance.spent.plus(cost);
    }

    /// Takes back what an earlier process entered for a batch that is now collected.
    pub(super) fn refund(&self, cost: Spend) {
        let mut balance = self.balance.lock();
        balance.spent = balance.spent.minus(cost);
    }

    pub(super) fn is_limited(&self) -> bool {
        self.budget != Budget::default()
    }

    pub fn check_price(&self, model: &Model) -> Result<(), CallError> {
        if self.budget.usd.is_some() && model.price.is_none() {
            return Err(CallError::fatal(
                format!("a budget in dollars needs the price of model `{}`", model.name),
                "add `price: { input: ..., output: ... }`, in USD per million tokens",
            ));
        }
        Ok(())
    }

    /// Reserves the worst cost of a call. If the reservations of other calls leave no room, this
    /// waits for them, since most calls cost far less than they reserve.
    pub(super) async fn reserve(&self, worst: Spend) -> Result<Reservation<'_>, CallError> {
        loop {
            let settled = self.settled.notified();
            if let Some(reservation) = self.try_reserve(worst)? {
                return Ok(reservation);
            }
            settled.await;
        }
    }

    /// `None` if only other reservations stand in the way.
    pub(super) fn try_reserve(&self, worst: Spend) -> Result<Option<Reservation<'_>>, CallError> {
        let mut balance = self.balance.lock();
        let Balance { spent, reserved } = *balance;
        if let Some(error) = self.budget.exceeded_by(spent.plus(worst), spent) {
            return Err(error);
        }
        let total = spent.plus(reserved).plus(worst);
        if reserved.calls > 0 && self.budget.exceeded_by(total, spent).is_some() {
            return Ok(None);
        }
        balance.reserved = reserved.plus(worst);
        Ok(Some(Reservation { allowance: self, worst, cost: Spend::default() }))
    }
}

/// Given back when dropped, so that a failed or cancelled attempt holds nothing.
pub struct Reservation<'a> {
    allowance: &'a Allowance,
    worst: Spend,
    cost: Spend,
}

impl Reservation<'_> {
    pub fn settle(mut self, cost: Spend) {
        self.cost = cost;
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut balance = self.allowance.balance.lock();
        balance.reserved = balance.reserved.minus(self.worst);
        balance.spent = balance.spent.plus(self.cost);
        drop(balance);
        self.allowance.settled.notify_waiters();
    }
}

pub fn one_call(usage: Usage, usd: Option<f64>) -> Spend {
    Spend { calls: 1, tokens: usage.total(), usd: usd.unwrap_or(0.0) }
}

/// At the standard tier, which a provider may serve though another was asked for.
pub fn worst_cost(call: &Call) -> Spend {
    let usage = call.worst_case();
    let may_write = call.cache_style().is_some_and(CacheStyle::charges_for_writes)
        && usage.input_tokens >= MIN_CACHED_TOKENS;
    let surcharge = if may_write { WRITE_SURCHARGE * usage.input_tokens as f64 } else { 0.0 };
    let billed_input = usage.input_tokens + surcharge.ceil() as u64;
    one_call(usage, call.model.price.map(|price| price.of(billed_input, usage.output_tokens)))
}
