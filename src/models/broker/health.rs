//! How a model's server has been doing, which tells a bad request from a bad server.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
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
pub struct ServerHealth {
    counts: Mutex<HealthCounts>,
    request_ended: Notify,
}

#[derive(Default)]
struct HealthCounts {
    has_answered: bool,
    has_stored_replies: bool,
    has_stopped_the_run: bool,
    replies: u64,
    /// When the newest request that got a reply was sent.
    last_good_request: Option<Instant>,
    last_reply: Option<Instant>,
    /// When the first failure since the last reply came.
    failing_since: Option<Instant>,
    failing_calls: u32,
    in_flight: u32,
    /// Whether any request has got a reply. It is set while that request is still in flight.
    has_accepted_a_request: bool,
    /// How many calls failed for good.
    lost_calls: u32,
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
        self.0.counts.lock().in_flight -= 1;
        self.0.request_ended.notify_waiters();
    }
}

impl ServerHealth {
    pub fn note_request(&self) -> InFlightGuard<'_> {
        self.counts.lock().in_flight += 1;
        InFlightGuard(self)
    }

    pub fn note_answer(&self) {
        self.counts.lock().has_answered = true;
    }

    pub fn note_accepted_request(&self) {
        self.counts.lock().has_accepted_a_request = true;
    }

    pub fn note_fatal_error(&self) {
        self.counts.lock().has_stopped_the_run = true;
    }

    pub fn note_stored_reply(&self) {
        self.counts.lock().has_stored_replies = true;
    }

    pub fn note_reply(&self, sent: Instant) {
        let mut state = self.counts.lock();
        state.replies += 1;
        state.last_reply = Some(Instant::now());
        state.last_good_request = state.last_good_request.max(Some(sent));
        state.failing_since = None;
        state.failing_calls = 0;
    }

    pub fn last_reply(&self) -> Option<Instant> {
        self.counts.lock().last_reply
    }

    pub fn note_payment(&self, call: &Call) {
        let mut state = self.counts.lock();
        if state.unread.len() < MAX_UNREAD {
            state.unread.insert(call.key);
        }
    }

    /// Gives whether [`EARLY_STOP_CALLS`] paid replies held no answer while none held one. `holds_answer` is
    /// `None` if no answer was asked for.
    pub fn note_reading(&self, call: &Call, holds_answer: Option<bool>) -> bool {
        let mut state = self.counts.lock();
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
        let state = self.counts.lock();
        let is_out_of_reach = !state.has_answered && state.failing_since.is_some();
        state.replies > 0 || !(is_out_of_reach || state.has_stopped_the_run)
    }

    pub fn fails_many(&self) -> bool {
        self.counts.lock().failing_calls >= MANY_CALLS
    }

    /// Counts a failed attempt. `last_failure` belongs to the call, and is set to this failure.
    pub fn note_failure(&self, last_failure: &mut Option<LastFailure>) -> HealthReport {
        let mut state = self.counts.lock();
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
    ///
    /// Refusals come sooner than replies. So after [`EARLY_STOP_CALLS`] of them and no reply, this
    /// waits for the requests in flight. The caller keeps its slot, so that no new call goes out.
    pub async fn note_failed_call(&self, advice: Option<&'static str>) -> bool {
        {
            let mut state = self.counts.lock();
            if state.has_stored_replies {
                return false;
            }
            state.lost_calls = state.lost_calls.saturating_add(1);
            if advice.is_some_and(|advice| state.note_refused_setting(advice)) {
                return true;
            }
            if state.lost_calls < EARLY_STOP_CALLS {
                return false;
            }
        }
        loop {
            let request_ended = self.request_ended.notified();
            if let Some(refuses_all) = self.refuses_all() {
                return refuses_all;
            }
            request_ended.await;
        }
    }

    /// `None` while a request in flight may yet be accepted.
    fn refuses_all(&self) -> Option<bool> {
        let state = self.counts.lock();
        if state.has_accepted_a_request {
            return Some(false);
        }
        (state.in_flight == 0).then_some(true)
    }
}

impl HealthCounts {
    /// Gives whether the run should stop. One agent's setting may be refused while the others are
    /// served, so these failures are enough once they are a fair share of all replies.
    fn note_refused_setting(&mut self, advice: &'static str) -> bool {
        let failures = self.failures_by_advice.entry(advice).or_default();
        *failures += 1;
        *failures >= EARLY_STOP_CALLS
            && u64::from(*failures) * u64::from(EARLY_STOP_CALLS) >= self.replies
    }
}
