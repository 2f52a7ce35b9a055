//! Sends one uncached call until it has a reply, and commits that reply.

use std::time::Duration;

use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep};

use super::budget::{one_call, worst_cost};
use super::dispatch::Route;
use super::exchange::Miss;
use super::keys::REDACTED;
use super::retry::{DEFAULT_PATIENCE, Retries, Setback};
use super::{Allowance, Broker, CallError, PROOF, lock};
use crate::models::provider::{Call, Manner, ProviderError};
use crate::record::Reply;

const LOCK_POLL: Duration = Duration::from_millis(20);
/// For a call that has an allowance of its own, because someone is waiting for it.
const SHORT_PATIENCE: Duration = Duration::from_secs(4);

/// One call on its way.
struct Sending<'a> {
    call: &'a Call,
    route: &'a Route,
    within: Option<&'a Allowance>,
    /// One of the model's. It is given up during most pauses, so that other calls go on.
    slot: Option<SemaphorePermit<'a>>,
    wants_stream: bool,
    /// That of the last attempt.
    manner: Manner,
}

impl Broker {
    pub(super) async fn send(
        &self,
        call: &Call,
        within: Option<&Allowance>,
    ) -> Result<Reply, CallError> {
        let route = &self.route_of(call)?;
        within.map_or(Ok(()), |allowance| allowance.check_price(&call.model))?;
        let number = route.lane.health.note_call();
        let patience = if within.is_some() { SHORT_PATIENCE } else { DEFAULT_PATIENCE };
        let mut retries = Retries::new(call, route, patience);
        let mut sending = Sending {
            call,
            route,
            within,
            slot: None,
            wants_stream: call.is_long(),
            manner: Manner::USUAL,
        };
        loop {
            let Miss { setback, was_silent, .. } = match self.attempt(&mut sending).await? {
                Ok(reply) => return Ok(reply),
                Err(miss) => miss,
            };
            sending.wants_stream |= was_silent && !call.is_embedding;
            if sending.changes_manner(&setback) {
                continue;
            }
            let pause = match retries.after(&setback) {
                Err(CallError::Failed(error)) => {
                    let (reason, advice) = (setback.to_string(), advice(&setback));
                    if within.is_none()
                        && self.minds_waste()
                        && route.lane.health.note_loss(number, advice)
                    {
                        let help =
                            advice.unwrap_or("change the setting that the server objects to");
                        return Err(retries.fatal(
                            &format!("{PROOF} calls were turned away, so the rest would be too ({reason})"),
                            &format!("{help}; `cider probe` tries a model with one call"),
                        ));
                    }
                    let advice = advice.map_or(String::new(), |advice| format!("; {advice}"));
                    return Err(CallError::Failed(error + &advice));
                }
                pause => pause?,
            };
            *lock(&self.trouble) =
                Some(format!("waiting for `{}` after {setback}", call.model.name));
            sending.slot.take_if(|_| !pause.keeps_slot);
            sleep(pause.wait).await;
            lock(&self.counts).retries += 1;
        }
    }

    async fn attempt(&self, sending: &mut Sending<'_>) -> Result<Result<Reply, Miss>, CallError> {
        let Sending { call, route, within, .. } = *sending;
        let lane = &route.lane;
        // Always taken in this order, so no two calls can wait for each other.
        if sending.slot.is_none() {
            sending.slot = lane.slots.acquire().await.ok();
        }
        // Another process may be paying for this call, or have paid while it queued.
        let _claim = loop {
            match self.cache.as_ref().map(|cache| cache.claims.claim(&call.key)) {
                Some(None) => sleep(LOCK_POLL).await,
                claim => break claim,
            }
        };
        if let Some(reply) = self.cached(&call.key)? {
            lock(&self.counts).reused += 1;
            return Ok(Ok(reply));
        }
        let worst = worst_cost(call).max(*lock(&lane.overrun));
        let mut reservations = Vec::new();
        for allowance in within.into_iter().chain([&self.allowance]) {
            reservations.push(allowance.reserve(worst).await?);
        }
        lane.introduced.get_or_init(|| self.introduce(call, route)).await;
        let tokens = lane.pace.admit(call).await;
        let ticket = lane.pace.take_turn().await;
        let _overall_slot = self.slots.acquire().await;

        let accepted = *lock(&lane.manner);
        sending.manner = Manner { streams: accepted.streams && sending.wants_stream, ..accepted };
        let (sent, attempt) = (Instant::now(), self.begin_attempt(call, lane));
        let exchanged = self.exchange(call, route, sending.manner).await;
        attempt.end(|| match &exchanged {
            Ok(Ok(reply)) => self.record(call, reply).map(drop),
            Ok(Err(Miss { waste: Some(waste), .. })) => self.record_waste(*waste),
            _ => Ok(()),
        })?;
        let reply = match exchanged? {
            Ok(reply) => reply,
            Err(miss) => {
                tokens.correct(miss.waste.map_or(0, |waste| waste.tokens));
                if miss.setback.is_rate_limit() {
                    lane.pace.slow_down(ticket, miss.setback.asked());
                }
                if let Some(waste) = miss.waste {
                    reservations.into_iter().for_each(|reservation| reservation.settle(waste));
                }
                return Ok(Err(miss));
            }
        };
        lane.health.note_reply(sent);
        *lock(&self.trouble) = None;
        tokens.correct(reply.usage().total());
        let cost = one_call(reply.usage(), reply.dollars(call.model.price));
        if cost.max(worst) != worst {
            let mut overrun = lock(&lane.overrun);
            *overrun = overrun.max(cost);
        }
        reservations.into_iter().for_each(|reservation| reservation.settle(cost));
        // Committed while the slots are held, so a kill repeats at most the calls in flight.
        Ok(Ok(self.commit(call, reply).await?))
    }

    /// The reply is paid for, so it waits for the cache however long another process holds that.
    pub(super) async fn commit(&self, call: &Call, mut reply: Reply) -> Result<Reply, CallError> {
        // The tokens would spell out a key that the text no longer shows.
        if reply.text.contains(REDACTED) || reply.reasoning.contains(REDACTED) {
            reply.logprobs.clear();
        }
        let Some(cache) = &self.cache else { return Ok(reply) };
        loop {
            if let Some(stored) = cache.try_put(&call.key, &reply)? {
                return Ok(stored);
            }
            *lock(&self.trouble) = Some("waiting for another process to unlock the cache".into());
            sleep(LOCK_POLL * 10).await;
        }
    }
}

impl Sending<'_> {
    /// Whether the server objected only to how the call was delivered, which is then done otherwise.
    fn changes_manner(&self, setback: &Setback) -> bool {
        let Setback::Answered {
            failure: failure @ (ProviderError::Rejected(_) | ProviderError::Fatal { .. }),
            ..
        } = setback
        else {
            return false;
        };
        let Some(next) = self.manner.after(failure.reason()) else { return false };
        let mut accepted = lock(&self.route.lane.manner);
        accepted.streams &= next.streams == self.manner.streams;
        accepted.asks_for_usage &= next.asks_for_usage;
        accepted.renames_limit |= next.renames_limit;
        true
    }
}

fn advice(setback: &Setback) -> Option<&'static str> {
    match setback {
        // What is said of a prompt's size already holds its own advice.
        Setback::Answered { failure: ProviderError::Rejected(reason), .. }
            if reason.starts_with("HTTP") =>
        {
            ProviderError::advice(reason)
        }
        _ => None,
    }
}
