//! Sends one uncached call until it has a reply, and commits that reply.

use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep};

use super::budget::{one_call, worst_cost};
use super::dispatch::Route;
use super::exchange::FailedAttempt;
use super::keys::REDACTED;
use super::prompt_cache::CacheUse;
use super::rate_limiter::check_fits_token_limit;
use super::retry::{AttemptError, DEFAULT_PATIENCE, Retries};
use super::{Allowance, Broker, CallError, EARLY_STOP_CALLS};
use crate::models::provider::{Call, Delivery, ProviderError};
use crate::models::store::{CallLock, Spend};
use crate::record::{Finish, Reply};

const LOCK_POLL: Duration = Duration::from_millis(20);
/// The patience for a call that has an allowance of its own, since a client is waiting for it.
const SHORT_PATIENCE: Duration = Duration::from_secs(4);
const FLEX_PATIENCE: Duration = Duration::from_secs(3600);

/// The state of one call over its attempts.
struct OutgoingCall<'a> {
    call: &'a Call,
    route: &'a Route,
    within: Option<&'a Allowance>,
    /// One of the model's slots. It is given up during most pauses, so that other calls go on.
    slot: Option<SemaphorePermit<'a>>,
    wants_stream: bool,
    /// How the last attempt was delivered.
    delivery: Delivery,
}

impl Broker {
    pub(super) async fn send(
        &self,
        call: &Call,
        within: Option<&Allowance>,
    ) -> Result<Reply, CallError> {
        let route = &self.route_of(call)?;
        if let Some(allowance) = within {
            allowance.check_price(&call.model)?;
        }
        check_fits_token_limit(call)?;
        let patience = match within {
            // Whoever chose the flex tier expects to wait.
            _ if call.asks_for_flex() => FLEX_PATIENCE,
            Some(_) => SHORT_PATIENCE,
            None => DEFAULT_PATIENCE,
        };
        let mut retries = Retries::new(call, route, patience);
        let mut outgoing = OutgoingCall {
            call,
            route,
            within,
            slot: None,
            wants_stream: call.is_long(),
            delivery: Delivery::USUAL,
        };
        loop {
            let FailedAttempt { error, was_idle, .. } = match self.attempt(&mut outgoing).await? {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            outgoing.wants_stream |= was_idle && !call.is_embedding;
            if outgoing.switch_delivery(&error) {
                continue;
            }
            let pause = match retries.after(&error) {
                Err(CallError::Failed(message)) => {
                    let reason = error.to_string();
                    let advice = advice(&error);
                    if within.is_none()
                        && self.stops_early()
                        && route.server.health.note_failed_call(advice).await
                    {
                        let help =
                            advice.unwrap_or("change the setting that the server objects to");
                        // Raised while this call has its slot, so that no other can take it.
                        return Err(self.stop_all(retries.fatal(
                            &format!(
                                "{EARLY_STOP_CALLS} calls were rejected, so the rest would be too \
                                 ({reason})"
                            ),
                            &format!("{help}; `cider probe` tries a model with one call"),
                        )));
                    }
                    return Err(CallError::Failed(match advice {
                        Some(advice) => format!("{message}; {advice}"),
                        None => message,
                    }));
                }
                pause => pause?,
            };
            *self.wait_reason.lock() =
                Some(format!("waiting for `{}` after {error}", call.model.name));
            if !pause.keeps_slot {
                outgoing.slot = None;
            }
            sleep(pause.wait).await;
            self.counts.lock().retries += 1;
        }
    }

    async fn attempt(
        &self,
        outgoing: &mut OutgoingCall<'_>,
    ) -> Result<Result<Reply, FailedAttempt>, CallError> {
        let OutgoingCall { call, route, within, .. } = *outgoing;
        let server = &route.server;
        // Slots, locks and reservations are always taken in this order, so that no two calls can
        // wait for each other.
        let mut cache_use = None;
        if !call.opening.prefixes.is_empty() && server.delivery.lock().manages_prompt_cache {
            let turn = server.prompt_cache.wait_for_turn(call, &server.slots, &mut outgoing.slot);
            cache_use = Some(turn.await);
        }
        if outgoing.slot.is_none() {
            outgoing.slot = server.slots.acquire().await.ok();
        }
        // Another process may be paying for this call, or have paid while it queued.
        let _call_lock = self.lock_call(call).await;
        if let Some(reply) = self.cached(&call.key)? {
            self.counts.lock().reused += 1;
            return Ok(Ok(reply));
        }
        let worst = worst_cost(call).max(*server.overrun.lock());
        let mut reservations = Vec::new();
        for allowance in within.into_iter().chain([&self.allowance]) {
            reservations.push(allowance.reserve(worst).await?);
        }
        server.version_warning.get_or_init(|| self.version_warning(call, route)).await;
        let tokens = server.rate_limiter.wait_for_stated_limits(call).await;
        let request = server.rate_limiter.wait_for_throttle().await;
        let _overall_slot = self.slots.acquire().await;

        let origin = self.origin_now(&call.model, &call.endpoint).await;
        let accepted = *server.delivery.lock();
        outgoing.delivery =
            Delivery { streams: accepted.streams && outgoing.wants_stream, ..accepted };
        let sent = Instant::now();
        let attempt = self.begin_attempt(&call.key, worst, Some(server))?;
        let cached = cache_use.as_ref().map_or(&[][..], CacheUse::cached);
        let exchanged = self.exchange(call, route, outgoing.delivery, cached).await;
        attempt.settle(match &exchanged {
            Ok(Ok(reply)) => self.count_reply(call, reply),
            Ok(Err(FailedAttempt { possible_cost: Some(cost), .. })) => {
                self.count_unanswered(*cost);
                *cost
            }
            _ => Spend::default(),
        })?;
        let reply = match exchanged? {
            Ok(reply) => reply,
            Err(failed) => {
                tokens.correct(failed.possible_cost.map_or(0, |cost| cost.tokens));
                if failed.error.may_be_restart() {
                    self.note_possible_restart(call);
                }
                if failed.error.is_rate_limit() {
                    server.rate_limiter.slow_down(request, failed.error.retry_after());
                }
                if let Some(possible_cost) = failed.possible_cost {
                    for reservation in reservations {
                        reservation.settle(possible_cost);
                    }
                }
                return Ok(Err(failed));
            }
        };
        server.health.note_reply(sent);
        if let Some(cache_use) = cache_use {
            cache_use.note_reply(&reply, sent);
        }
        if call.asks_for_flex() && !reply.is_flex && reply.finish != Finish::Refusal {
            self.warn(format!(
                "model `{}` asks for the flex tier, but some replies do not say that they were served at it; they count at the full price",
                call.model.name
            ));
        }
        *self.wait_reason.lock() = None;
        tokens.correct(reply.usage().total());
        let cost = one_call(reply.usage(), reply.dollars(call.model.price));
        if cost.max(worst) != worst {
            let mut overrun = server.overrun.lock();
            *overrun = overrun.max(cost);
        }
        for reservation in reservations {
            reservation.settle(cost);
        }
        self.confirm_origin(call, &origin).await?;
        // Committed while the slots are held, so a kill repeats at most the calls in flight.
        Ok(Ok(self.commit(call, reply).await?))
    }

    /// Waits until no other process that shares the cache has this call in flight.
    async fn lock_call(&self, call: &Call) -> Option<CallLock<'_>> {
        let cache = self.cache.as_ref()?;
        loop {
            if let Some(call_lock) = cache.call_locks.try_lock(&call.key) {
                return Some(call_lock);
            }
            sleep(LOCK_POLL).await;
        }
    }

    /// Stores a reply. It is paid for, so this waits however long another process holds the cache.
    pub(super) async fn commit(&self, call: &Call, mut reply: Reply) -> Result<Reply, CallError> {
        // A key was removed from the text, and could still be read from the tokens.
        if reply.text.contains(REDACTED) || reply.reasoning.contains(REDACTED) {
            reply.logprobs.clear();
        }
        reply.origin = Some(self.last_known_origin(call));
        let Some(cache) = &self.cache else { return Ok(reply) };
        loop {
            if let Some(stored) = cache.try_put(&call.key, &reply)? {
                return Ok(stored);
            }
            *self.wait_reason.lock() =
                Some("waiting for another process to unlock the cache".into());
            sleep(LOCK_POLL * 10).await;
        }
    }
}

impl OutgoingCall<'_> {
    /// If the server refused only the way in which the call was delivered, this switches to another
    /// way and gives true.
    fn switch_delivery(&self, error: &AttemptError) -> bool {
        let AttemptError::Provider {
            cause: cause @ (ProviderError::Rejected(_) | ProviderError::Fatal { .. }),
            ..
        } = error
        else {
            return false;
        };
        let Some(next) = self.delivery.after(cause.reason()) else { return false };
        let mut accepted = self.route.server.delivery.lock();
        accepted.streams &= next.streams == self.delivery.streams;
        accepted.asks_for_usage &= next.asks_for_usage;
        accepted.manages_prompt_cache &= next.manages_prompt_cache;
        accepted.renames_limit |= next.renames_limit;
        true
    }
}

fn advice(error: &AttemptError) -> Option<&'static str> {
    match error {
        // Other reasons, such as a prompt that is too long, already hold their own advice.
        AttemptError::Provider { cause: ProviderError::Rejected(reason), .. }
            if reason.starts_with("HTTP") =>
        {
            ProviderError::advice(reason)
        }
        _ => None,
    }
}
