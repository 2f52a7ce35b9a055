//! How a model's server has been doing, which tells a bad request from a bad server.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use super::lock;
use crate::models::provider::Call;
use crate::record::CallKey;

/// So many calls that are turned away alike show that the others would be too.
pub const PROOF: u32 = 32;
/// More calls than one task has in flight. If so many fail in a row, the server is to blame.
const MANY_CALLS: u32 = 8;
/// Far more than are needed to find the first few that should hold an answer.
const MAX_UNREAD: usize = 4096;

#[derive(Default)]
pub struct Health(Mutex<State>);

#[derive(Default)]
struct State {
    has_answered: bool,
    has_stored_replies: bool,
    has_stopped_the_run: bool,
    replies: u64,
    /// When the newest request that got a reply was sent.
    last_good_request: Option<Instant>,
    /// Since the last reply.
    failing_since: Option<Instant>,
    failing_calls: u32,
    in_flight: u32,
    calls: u32,
    first_calls_lost: u32,
    /// How many calls were lost for each piece of advice.
    objections: HashMap<&'static str, u32>,
    /// Replies that this process paid for, until their reading is noted.
    unread: HashSet<CallKey>,
    /// By `max_tokens`: how many paid replies held no answer, or `None` once any reply has.
    barren: HashMap<u32, Option<u32>>,
}

/// When a call last failed.
#[derive(Clone, Copy)]
pub struct Mark {
    at: Instant,
    replies: u64,
}

/// The server's health as one failed attempt finds it.
pub struct Standing {
    /// Whether it has ever given an HTTP response.
    pub has_answered: bool,
    pub has_replied: bool,
    /// Whether it replied to a request that was sent after this call last failed.
    pub serves_others: bool,
    /// Since its last reply.
    pub failing_for: Duration,
    pub failing_calls: u32,
    /// Whether it has a request in hand, and so may be slow rather than broken.
    pub is_working: bool,
}

impl Standing {
    pub fn fails_many(&self) -> bool {
        self.failing_calls >= MANY_CALLS
    }
}

/// Counts a request until it is dropped.
pub struct InFlight<'a>(&'a Health);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        lock(&self.0.0).in_flight -= 1;
    }
}

impl Health {
    /// Gives the call's number, from 1.
    pub fn note_call(&self) -> u32 {
        let mut state = lock(&self.0);
        state.calls = state.calls.saturating_add(1);
        state.calls
    }

    pub fn note_request(&self) -> InFlight<'_> {
        lock(&self.0).in_flight += 1;
        InFlight(self)
    }

    pub fn note_answer(&self) {
        lock(&self.0).has_answered = true;
    }

    pub fn note_fatal_error(&self) {
        lock(&self.0).has_stopped_the_run = true;
    }

    pub fn note_stored_reply(&self) {
        lock(&self.0).has_stored_replies = true;
    }

    pub fn note_reply(&self, sent: Instant) {
        let mut state = lock(&self.0);
        state.replies += 1;
        state.last_good_request = state.last_good_request.max(Some(sent));
        (state.failing_since, state.failing_calls) = (None, 0);
    }

    pub fn note_payment(&self, call: &Call) {
        let mut state = lock(&self.0);
        if state.unread.len() < MAX_UNREAD {
            state.unread.insert(call.key);
        }
    }

    /// Tells whether enough was paid for with no answer. `None` is for a reply that should hold none.
    pub fn note_reading(&self, call: &Call, holds_answer: Option<bool>) -> bool {
        let mut state = lock(&self.0);
        let was_paid = state.unread.remove(&call.key);
        let Some(holds_answer) = holds_answer else { return false };
        let barren = state.barren.entry(call.model.max_tokens).or_insert(Some(0));
        *barren = barren.filter(|_| !holds_answer).map(|replies| replies + u32::from(was_paid));
        *barren >= Some(PROOF)
    }

    /// A passing fault of one request says nothing of the others.
    pub fn may_be_generating(&self) -> bool {
        let state = lock(&self.0);
        let is_out_of_reach = !state.has_answered && state.failing_since.is_some();
        state.replies > 0 || !(is_out_of_reach || state.has_stopped_the_run)
    }

    pub fn fails_many(&self) -> bool {
        lock(&self.0).failing_calls >= MANY_CALLS
    }

    /// `mark` is the call's own, and is brought up to date.
    pub fn note_failure(&self, mark: &mut Option<Mark>) -> Standing {
        let (mut state, now) = (lock(&self.0), Instant::now());
        let earlier = mark.replace(Mark { at: now, replies: state.replies });
        if earlier.is_none_or(|earlier| earlier.replies != state.replies) {
            state.failing_calls = state.failing_calls.saturating_add(1);
        }
        Standing {
            has_answered: state.has_answered,
            has_replied: state.replies > 0,
            serves_others: earlier
                .is_some_and(|earlier| state.last_good_request > Some(earlier.at)),
            failing_for: now - *state.failing_since.get_or_insert(now),
            failing_calls: state.failing_calls,
            is_working: state.in_flight > 0,
        }
    }

    /// Notes a call that failed for good, and tells whether going on is waste. A resumed run begins
    /// with the calls that failed before, which prove nothing.
    pub fn note_loss(&self, call_number: u32, advice: Option<&'static str>) -> bool {
        let mut state = lock(&self.0);
        state.first_calls_lost += u32::from(call_number <= PROOF);
        let alike = advice.map_or(0, |advice| {
            *state.objections.entry(advice).and_modify(|calls| *calls += 1).or_insert(1)
        });
        // One agent's setting may be refused while the others are served.
        let is_usual = alike >= PROOF && u64::from(alike) * u64::from(PROOF) >= state.replies;
        !state.has_stored_replies && (state.first_calls_lost == PROOF || is_usual)
    }
}
