//! Picks the messages that a reader sees. Never reads gold or the clock.

use std::sync::Arc;

use super::expression::probability;
use super::{Evaluated, Evaluator, Interruption, Locals, mismatch};
use crate::diagnostic::{Span, with_enough_stack};
use crate::language::compile::{Body, Exposure, Expr, Mentions, Slot};
use crate::language::value::{Message, Value};
use crate::stats::Draws;

/// The places of `message` and `admitted` in [`crate::language::compile::EXPOSURE_SCOPE`].
const MESSAGE_OFFSET: usize = 1;
const ADMITTED_OFFSET: usize = 6;

type Messages = Vec<Arc<Message>>;

/// What one reader is offered.
struct OfferedMessages<'m> {
    reader: &'m Message,
    own: Value,
    others: Messages,
}

/// A message on offer, with the draws that belong to it.
struct RankedMessage {
    message: Arc<Message>,
    tie_break: f64,
    /// It is admitted only if this is below the exposure's `chance`.
    coin: f64,
    /// `None` if it fails the exposure's `where`.
    preference: Option<f64>,
}

impl Evaluator<'_> {
    /// The messages given to the prompt of `reader`, in the order shown.
    pub fn show(
        &mut self,
        reader: &Message,
        offered: &[Arc<Message>],
        mentions: Mentions,
        exposure: &Value,
        span: Span,
    ) -> Evaluated<Messages> {
        let mut own = Messages::new();
        let mut others = Messages::with_capacity(offered.len());
        for message in offered {
            let part = if message.speaker == reader.speaker { &mut own } else { &mut others };
            part.push(message.clone());
        }
        let (mut shown, shuffled) = match exposure {
            _ if !mentions.seen => (Vec::new(), false),
            _ if self.admits_all(exposure) => (others, false),
            _ => {
                self.is_exposing = true;
                let offer = OfferedMessages { reader, own: own.iter().collect(), others };
                let admitted =
                    self.in_other_frame(|evaluator| evaluator.expose(exposure, &offer, span));
                self.is_exposing = false;
                admitted?
            }
        };
        if mentions.own {
            shown.extend(own);
        }
        shown.sort_by_key(|message| message.id);
        if shuffled {
            self.reader_draws("order", reader, span)?.shuffle(&mut shown);
        }
        Ok(shown)
    }

    fn admits_all(&self, exposure: &Value) -> bool {
        match exposure.as_closure().map(|closure| &self.program.item(closure.item).body) {
            Some(Body::Exposure(fields)) => fields.admits_all(),
            _ => exposure.is_none(),
        }
    }

    // Keyed by agent and turn, not by call order, so that concurrency cannot change a draw.
    fn reader_draws(&self, purpose: &str, reader: &Message, span: Span) -> Evaluated<Draws> {
        Ok(self
            .context(span)?
            .key(purpose)
            .text(&reader.agent.name)
            .number(reader.turn as u64)
            .draws())
    }

    /// The messages admitted, and whether they are to be shuffled.
    fn expose(
        &mut self,
        exposure: &Value,
        offer: &OfferedMessages,
        span: Span,
    ) -> Evaluated<(Messages, bool)> {
        let closure =
            exposure.as_closure().ok_or_else(|| mismatch(span, "an exposure", exposure))?;
        let (item, mut frame) = self.enter(closure, span)?;
        let Body::Exposure(fields) = &item.body else {
            return Err(mismatch(span, "an exposure", exposure));
        };
        let locals = [
            Value::Agent(offer.reader.agent.clone()),
            Value::None,
            Value::List(self.panel.clone()),
            offer.reader.round.into(),
            offer.own.clone(),
            offer.others.iter().collect(),
            Value::List(Arc::default()),
        ];
        frame[item.scope()..][..locals.len()].clone_from_slice(&locals);
        let reachable = match self.optional(fields.topology.as_ref(), &mut frame)? {
            topology if self.admits_all(&topology) => offer.others.clone(),
            topology => with_enough_stack(|| self.expose(&topology, offer, span))?.0,
        };
        let is_budgeted =
            fields.chance.is_some() || fields.max_messages.is_some() || fields.max_tokens.is_some();
        let mut draws = if is_budgeted || fields.is_adaptive {
            Some(self.reader_draws("exposure", offer.reader, span)?)
        } else {
            None
        };
        let mut draw = || draws.as_mut().map_or(0.0, |draws| draws.uniform());
        let ranked =
            |message| RankedMessage { message, tie_break: draw(), coin: draw(), preference: None };
        let admitted = self.admit(
            fields,
            item.scope(),
            reachable.into_iter().map(ranked).collect(),
            &mut frame,
        )?;
        let shuffled = self.optional(fields.shuffled.as_ref(), &mut frame)?;
        Ok((admitted, shuffled.as_bool().unwrap_or(false)))
    }

    fn admit(
        &mut self,
        fields: &Exposure,
        scope: Slot,
        mut waiting: Vec<RankedMessage>,
        frame: &mut Locals,
    ) -> Evaluated<Messages> {
        let chance = match (&fields.chance, self.optional(fields.chance.as_ref(), frame)?) {
            (Some(written), chance) if !chance.is_none() => {
                probability("chance", &chance, written.span)?
            }
            _ => 1.0,
        };
        let most = self.limit(fields.max_messages.as_ref(), frame)?.unwrap_or(usize::MAX);
        let mut tokens_left = self.limit(fields.max_tokens.as_ref(), frame)?;
        let mut admitted = Messages::new();
        let ((), sources) = self
            .with_sources_apart(|evaluator| evaluator.rank(fields, scope, &mut waiting, frame))?;
        if most > 0 && chance > 0.0 && tokens_left != Some(0) {
            self.influence.add_sources(sources);
        }
        while admitted.len() < most
            && let Some(best) = waiting.pop_if(|best| best.preference.is_some())
        {
            if best.coin >= chance {
                continue;
            }
            if let Some(left) = &mut tokens_left {
                let content = best.message.content.get().ok_or(Interruption::Pending)?;
                let Some(rest) = left.checked_sub(content.exposure_tokens()) else { break };
                *left = rest;
            }
            admitted.push(best.message);
            if fields.is_adaptive {
                let mut so_far: Vec<_> = admitted.iter().collect();
                so_far.sort_by_key(|message| message.id);
                frame[scope + ADMITTED_OFFSET] = so_far.into_iter().collect();
                self.rank(fields, scope, &mut waiting, frame)?;
            }
        }
        admitted.sort_by_key(|message| message.id);
        Ok(admitted)
    }

    /// Puts the best last. A message that fails `where` has no preference, and goes first.
    fn rank(
        &mut self,
        fields: &Exposure,
        scope: Slot,
        waiting: &mut [RankedMessage],
        frame: &mut Locals,
    ) -> Evaluated<()> {
        for ranked in waiting.iter_mut() {
            frame[scope + MESSAGE_OFFSET] = (&ranked.message).into();
            let passes = fields
                .condition
                .as_ref()
                .map_or(Ok(true), |condition| self.test(condition, frame))?;
            // What `prefer` reads does not count as an influence: the reader learns of a message only by
            // getting it, and that is recorded.
            ranked.preference = match (passes, &fields.prefer) {
                (false, _) => None,
                (true, None) => Some(0.0),
                (true, Some(prefer)) => {
                    Some(self.with_sources_apart(|evaluator| evaluator.number(prefer, frame))?.0)
                }
            };
        }
        let rank = |ranked: &RankedMessage| (ranked.preference, ranked.tie_break);
        waiting.sort_by(|left, right| {
            rank(left).partial_cmp(&rank(right)).unwrap_or(std::cmp::Ordering::Equal)
        });
        Ok(())
    }

    fn limit(&mut self, limit: Option<&Expr>, frame: &mut Locals) -> Evaluated<Option<usize>> {
        let Some(limit) = limit else { return Ok(None) };
        if self.value(limit, frame)?.is_none() {
            Ok(None)
        } else {
            self.count(limit, frame).map(Some)
        }
    }
}
