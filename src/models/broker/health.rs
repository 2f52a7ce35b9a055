//! How a model's server has been doing, which tells a bad request from a bad server.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::models::provider::Call;
use crate::record::CallKey;

/// If this many calls are refused in the same way, the rest are assumed to be refused too.
pub const EARLY_STOP_CALLS: u32 = 32;
/// More calls than one task has in flight. If so many fail in a row, the server is to blame.
const MANY_CALLS: u32 = 8;
/// Bounds the memory for `unread`. Only the first few replies that should hold an answer matter.
const MAX_UNREAD: usize = 4096;

#[derive(Default)]
pub struct ServerHealth(Mutex<HealthCounts>);

#[derive(Default)]
struct HealthCounts {
    has_answered: bool,
    has_stored_replies: bool,
    has_stopped_the_run: bool,
    replies: u64,
    /// When the newest request that got a reply was sent.
    last_good_request: Option<Instant>,
    /// When the first failure since the last reply came.
    failing_since: Option<Instant>,
    failing_calls: u32,
    in_flight: u32,
    calls: u32,
    /// How many of the first [`EARLY_STOP_CALLS`] calls failed for good.
    first_calls_lost: u32,
    /// How many calls failed for good, by the advice that their error gave.
    failures_by_advice: HashMap<&'static str, u32>,
    /// The replies that this process paid for, until [`ServerHealth::note_reading`] is told of them.
    unread: HashSet<CallKey>,
    /// For each `max_tokens`, how many paid replies held no answer. `None` once any reply has held
    /// one.
    replies_without_answer: HashMap<u32, Option<u32>>,
}

/// When a call last failed, and how many replies the server had given by then.
#[derive(Clone, Copy)]
pub struct LastFailure {
    at: Instant,
    replies: u64,
}

/// The server's health as one failed attempt finds it.
pub struct HealthReport {
    /// Whether it has ever given an HTTP response.
    pub has_answered: bool,
    pub has_replied: bool,
    /// Whether it replied to a request that was sent after this call last failed.
    pub serves_others: bool,
    /// How long ago the first failure since its last reply came.
    pub failing_for: Duration,
    pub failing_calls: u32,
    /// Whether another request to it is in flight, so that it may be slow rather than broken.
    pub is_working: bool,
}

impl HealthReport {
    pub fn fails_many(&self) -> bool {
        self.failing_calls >= MANY_CALLS
    }
}

/// Counts a request until it is dropped.
pub struct InFlightGuard<'a>(&'a ServerHealth);

impl Drop for InFlightGuard<'_> {
    fn drop(&mut self) {
        self.0.0.lock().in_flight -= 1;
    }
}

impl ServerHealth {
    /// Gives the call's number, from 1.
    pub fn note_call(&self) -> u32 {
        let mut state = self.0.lock();
        state.calls = state.calls.saturating_add(1);
        state.calls
    }

    pub fn note_request(&self) -> InFlightGuard<'_> {
        self.0.lock().in_flight += 1;
        InFlightGuard(self)
    }

    pub fn note_answer(&self) {
        self.0.lock().has_answered = true;
    }

    pub fn note_fatal_error(&self) {
        self.0.lock().has_stopped_the_run = true;
    }

    pub fn note_stored_reply(&self) {
        self.0.lock().has_stored_replies = true;
    }

    pub fn note_reply(&self, sent: Instant) {
        let mut state = self.0.lock();
        state.replies += 1;
        state.last_good_request = state.last_good_request.max(Some(sent));
        state.failing_since = None;
        state.failing_calls = 0;
    }

    pub fn note_payment(&self, call: &Call) {
        let mut state = self.0.lock();
        if state.unread.len() < MAX_UNREAD {
            state.unread.insert(call.key);
        }
    }

    /// Gives whether [`EARLY_STOP_CALLS`] paid replies held no answer while none held one. `holds_answer` is
    /// `None` if no answer was asked for.
    pub fn note_reading(&self, call: &Call, holds_answer: Option<bool>) -> bool {
        let mut state = self.0.lock();
        let was_paid = state.unread.remove(&call.key);
        let Some(holds_answer) = holds_answer else { return false };
        let replies_without_answer =
            state.replies_without_answer.entry(call.model.max_tokens).or_insert(Some(0));
        if holds_answer {
            *replies_without_answer = None;
        }
        let Some(count) = replies_without_answer else { return false };
        *count += u32::from(was_paid);
        *count >= EARLY_STOP_CALLS
    }

    /// Whether the server may be working on the requests in flight, and so may bill them. That is
    /// assumed unless it has never replied, and either cannot be reached or gave a fatal error.
    pub fn may_be_generating(&self) -> bool {
        let state = self.0.lock();
        let is_out_of_reach = !state.has_answered && state.failing_since.is_some();
        state.replies > 0 || !(is_out_of_reach || state.has_stopped_the_run)
    }

    pub fn fails_many(&self) -> bool {
        self.0.lock().failing_calls >= MANY_CALLS
    }

    /// Counts a failed attempt. `last_failure` belongs to the call, and is set to this failure.
    pub fn note_failure(&self, last_failure: &mut Option<LastFailure>) -> HealthReport {
        let mut state = self.0.lock();
        let now = Instant::now();
        let earlier = last_failure.replace(LastFailure { at: now, replies: state.replies });
        if earlier.is_none_or(|earlier| earlier.replies != state.replies) {
            state.failing_calls = state.failing_calls.saturating_add(1);
        }
        HealthReport {
            has_answered: state.has_answered,
            has_replied: state.replies > 0,
            serves_others: earlier
                .is_some_and(|earlier| state.last_good_request > Some(earlier.at)),
            failing_for: now - *state.failing_since.get_or_insert(now),
            failing_calls: state.failing_calls,
            is_working: state.in_flight > 0,
        }
    }

    /// Counts a call that failed for good, and gives whether the run should stop. A resumed run
    /// never stops for this, since it begins with the very calls that failed before.
    pub fn note_failed_call(&self, call_number: u32, advice: Option<&'static str>) -> bool {
        let mut state = self.0.lock();
        state.first_calls_lost += u32::from(call_number <= EARLY_STOP_CALLS);
        let mut same_failures = 0;
        if let Some(advice) = advice {
            let calls = state.failures_by_advice.entry(advice).or_default();
            *calls += 1;
            same_failures = *calls;
        }
        // One agent's setting may be refused while the others are served, so these failures are
        // enough once they are a fair share of all replies.
        let is_common = same_failures >= EARLY_STOP_CALLS
            && u64::from(same_failures) * u64::from(EARLY_STOP_CALLS) >= state.replies;
        !state.has_stored_replies && (state.first_calls_lost == EARLY_STOP_CALLS || is_common)
    }
}
