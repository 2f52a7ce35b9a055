//! Decides which call writes a shared opening to the provider's prompt cache. An entry can be read only
//! once its writer's reply has begun, so the calls that share it wait for that one. Nothing is written
//! unless another call is waiting to read it, or is expected to.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};
use tokio::time::Instant;

use crate::models::provider::{CacheStyle, Call, Opening, Prefix, PrefixKey};
use crate::record::Reply;

/// A little less than providers keep an entry after its last use.
const SHORT_LIFETIME: Duration = Duration::from_secs(280);
const LONG_LIFETIME: Duration = Duration::from_secs(1740);
/// Fewer new tokens than this are not worth a wait.
const MIN_WRITTEN_TOKENS: u64 = 128;
/// A read saves more than three writes cost. With more misses than this for each hit, and a few to
/// begin with, the cache is given up.
const MISSES_PER_HIT: u64 = 3;
const FIRST_MISSES: u64 = 8;

/// What one server is believed to hold.
#[derive(Default)]
pub struct PromptCache {
    state: Mutex<CacheState>,
    write_ended: Notify,
    /// Calls that have nothing to read queue here before they queue for a slot. So those that do have
    /// something go first, before it expires.
    cold_queue: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct CacheState {
    entries: HashMap<PrefixKey, CacheEntry>,
    /// How many entries there may be before the dead ones are removed.
    capacity: usize,
    /// The most tokens that the server did not write when told to. Some models have a higher minimum.
    too_few_tokens: u64,
    hits: u64,
    misses: u64,
}

#[derive(Default)]
struct CacheEntry {
    /// The calls that have this prefix and are not sent yet.
    waiting: usize,
    is_being_written: bool,
    readable_until: Option<Instant>,
}

/// One attempt's use of the cache. If it is dropped without a reply, another call takes over its write.
pub struct CacheUse<'a> {
    cache: &'a PromptCache,
    opening: &'a Opening,
    style: Option<CacheStyle>,
    is_waiting: bool,
    /// How many of its prefixes it reads.
    read: usize,
    /// How many it reads or writes.
    cached: usize,
}

impl PromptCache {
    /// Waits for a slot, and for any call that is writing what this one can read. `held` is a slot that
    /// the call already has. None is held during a wait for a writer.
    pub async fn wait_for_turn<'a>(
        &'a self,
        call: &'a Call,
        slots: &'a Semaphore,
        held: &mut Option<SemaphorePermit<'a>>,
    ) -> CacheUse<'a> {
        let mut cache_use = self.begin_use(call);
        // Lets the calls that were asked together with this one be counted.
        tokio::task::yield_now().await;
        loop {
            let write_ended = self.write_ended.notified();
            if cache_use.has_writer() {
                *held = None;
                write_ended.await;
                continue;
            }
            let must_queue = held.is_none() && cache_use.is_cold();
            let _front = if must_queue { Some(self.cold_queue.lock().await) } else { None };
            if held.is_none() && !cache_use.has_writer() {
                *held = slots.acquire().await.ok();
            }
            if held.is_some() && cache_use.try_to_send() {
                return cache_use;
            }
        }
    }

    fn begin_use<'a>(&'a self, call: &'a Call) -> CacheUse<'a> {
        let mut state = self.state.lock();
        state.remove_dead_entries();
        for prefix in &call.opening.prefixes {
            state.entries.entry(prefix.key).or_default().waiting += 1;
        }
        CacheUse {
            cache: self,
            opening: &call.opening,
            style: call.cache_style(),
            is_waiting: true,
            read: 0,
            cached: 0,
        }
    }
}

impl CacheState {
    fn remove_dead_entries(&mut self) {
        if self.entries.len() > self.capacity {
            self.entries.retain(|_, entry| {
                entry.waiting > 0 || entry.is_being_written || entry.is_readable()
            });
            self.capacity = 2 * self.entries.len();
        }
    }

    /// How many of `prefixes` there are up to the longest whose entry passes `test`.
    fn count_up_to(&self, prefixes: &[Prefix], test: impl Fn(&CacheEntry) -> bool) -> usize {
        let passes = |prefix: &Prefix| self.entries.get(&prefix.key).is_some_and(&test);
        prefixes.iter().rposition(passes).map_or(0, |last| last + 1)
    }

    fn update(&mut self, prefixes: &[Prefix], change: impl Fn(&mut CacheEntry)) {
        for prefix in prefixes {
            change(self.entries.entry(prefix.key).or_default());
        }
    }

    fn has_writer(&self, prefixes: &[Prefix]) -> bool {
        let readable = self.count_up_to(prefixes, CacheEntry::is_readable);
        self.count_up_to(prefixes, |entry| entry.is_being_written) > readable
    }

    fn is_worth_writing(&self, read: &[Prefix], shared: &[Prefix]) -> bool {
        let tokens_of = |prefixes: &[Prefix]| prefixes.last().map_or(0, |longest| longest.tokens);
        tokens_of(shared) >= tokens_of(read) + MIN_WRITTEN_TOKENS
            && tokens_of(shared) > self.too_few_tokens
    }

    fn is_given_up(&self) -> bool {
        self.misses >= FIRST_MISSES + MISSES_PER_HIT * self.hits
    }

    /// Gives whether the entries that a call wrote can be read, by what its reply reports.
    fn learn_from(&mut self, reply: &Reply, cache_use: &CacheUse) -> bool {
        if let Some(longest) = cache_use.cached()[..cache_use.read].last() {
            // The size of a prefix is only an estimate.
            let is_hit = reply.cached_tokens >= longest.tokens / 2;
            self.hits += u64::from(is_hit);
            self.misses += u64::from(!is_hit);
        }
        let reports_writes = cache_use.style.is_some_and(CacheStyle::charges_for_writes);
        let was_ignored = reports_writes && reply.cached_tokens == 0 && reply.surcharge_tokens == 0;
        if was_ignored && let Some(longest) = cache_use.cached().last() {
            self.too_few_tokens = self.too_few_tokens.max(longest.tokens);
        }
        !was_ignored
    }
}

impl CacheEntry {
    fn is_readable(&self) -> bool {
        self.readable_until.is_some_and(|end| Instant::now() < end)
    }
}

impl<'a> CacheUse<'a> {
    /// The prefixes that the provider is to read or write.
    pub fn cached(&self) -> &'a [Prefix] {
        &self.opening.prefixes[..self.cached]
    }

    /// `sent` is when the request left, since an entry's life may begin as early as that.
    pub fn note_reply(self, reply: &Reply, sent: Instant) {
        let is_long_lived = self.style == Some(CacheStyle::Breakpoints);
        let end = sent + if is_long_lived { LONG_LIFETIME } else { SHORT_LIFETIME };
        let mut state = self.cache.state.lock();
        if state.learn_from(reply, &self) {
            state.update(self.cached(), |entry| {
                entry.readable_until = entry.readable_until.max(Some(end))
            });
        }
        let has_expired_unread = self.cached > self.read && Instant::now() >= end;
        state.misses += u64::from(has_expired_unread);
    }

    /// Whether it has nothing to read, or shares more than it can read.
    fn is_cold(&self) -> bool {
        let prefixes = &self.opening.prefixes;
        let state = self.cache.state.lock();
        let readable = state.count_up_to(prefixes, CacheEntry::is_readable);
        readable < state.count_up_to(prefixes, |entry| entry.waiting > 1).max(1)
    }

    fn has_writer(&self) -> bool {
        self.cache.state.lock().has_writer(&self.opening.prefixes)
    }

    /// Settles what it reads and writes, unless it should wait for a writer.
    fn try_to_send(&mut self) -> bool {
        let prefixes = &self.opening.prefixes;
        let mut state = self.cache.state.lock();
        if state.has_writer(prefixes) {
            return false;
        }
        self.is_waiting = false;
        state.update(prefixes, |entry| entry.waiting -= 1);
        if state.is_given_up() {
            return true;
        }
        self.read = state.count_up_to(prefixes, CacheEntry::is_readable);
        let shared_now = state.count_up_to(prefixes, |entry| entry.waiting > 0);
        let shared = shared_now.max(self.opening.shared_later);
        let writes = state.is_worth_writing(&prefixes[..self.read], &prefixes[..shared]);
        self.cached = if writes { shared } else { self.read };
        state.update(&prefixes[self.read..self.cached], |entry| entry.is_being_written = true);
        true
    }
}

impl Drop for CacheUse<'_> {
    fn drop(&mut self) {
        let prefixes = &self.opening.prefixes;
        let mut state = self.cache.state.lock();
        if self.is_waiting {
            state.update(prefixes, |entry| entry.waiting -= 1);
        }
        state.update(&prefixes[self.read..self.cached], |entry| entry.is_being_written = false);
        drop(state);
        if self.cached > self.read {
            self.cache.write_ended.notify_waiters();
        }
    }
}
