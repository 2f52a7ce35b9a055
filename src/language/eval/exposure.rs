//! Picks the messages that a reader sees. Never reads gold or the clock.

use std::sync::Arc;

use super::expression::probability;
use super::{Evaluated, Evaluator, Interruption, Locals, mismatch};
use crate::diagnostic::{Span, with_enough_stack};
use crate::language::compile::{Body, Exposure, Expr, Mentions, Slot};
use crate::language::value::{Message, Name, Value};
use crate::stats::Draws;

/// The places of `message` and `admitted` in [`crate::language::compile::EXPOSURE_SCOPE`].
const MESSAGE_OFFSET: usize = 1;
const ADMITTED_OFFSET: usize = 6;

type Messages = Vec<Arc<Message>>;

/// An exposure, and the agents among whom it applies.
#[derive(Clone)]
pub struct AppliedExposure {
    pub exposure: Value,
    pub panel: Arc<[Value]>,
}

/// What one reader gets.
pub struct Shown {
    /// In the order shown.
    pub messages: Messages,
    /// The depths of the outer exposures that only took out fields, which its prompt may never print.
    pub trimmed_by: Vec<usize>,
}

/// What one reader is offered.
struct OfferedMessages<'m> {
    reader: &'m Message,
    own: Value,
    others: Messages,
    /// All that `seeing` offered, before any exposure.
    at_first: &'m [Arc<Message>],
    /// How many exposures they have passed already. Each has draws of its own.
    passed: usize,
}

/// A message on offer, with the draws that belong to it.
struct RankedMessage {
    message: Arc<Message>,
    tie_break: f64,
    /// It is admitted only if this is below the exposure's `chance`.
    coin: f64,
    chance: f64,
    /// `None` if it fails the exposure's `where`.
    preference: Option<f64>,
}

impl Evaluator<'_> {
    /// The messages given to the prompt of `reader`.
    pub fn show(
        &mut self,
        reader: &Message,
        offered: &[Arc<Message>],
        mentions: Mentions,
        exposure: &Value,
        span: Span,
    ) -> Evaluated<Shown> {
        let mut own = Messages::new();
        let mut others = Messages::with_capacity(offered.len());
        for message in offered {
            if message.speaker != reader.speaker {
                others.push(message.clone());
                continue;
            }
            // An author never gets a stand-in for its own message.
            let original = message.stands_for.and_then(|id| self.transcript.message(id));
            own.push(original.unwrap_or(message).clone());
        }
        let mut shown = if mentions.seen { others } else { Vec::new() };
        let mut shuffled = false;
        let mut trimmed_by = Vec::new();
        let innermost = AppliedExposure { exposure: exposure.clone(), panel: self.panel.clone() };
        let outer = self.outer_exposures.clone();
        for (passed, applied) in [&innermost].into_iter().chain(outer.iter().rev()).enumerate() {
            let has_nothing_to_do = if passed == 0 { !mentions.seen } else { shown.is_empty() };
            if has_nothing_to_do || self.admits_all(&applied.exposure) {
                continue;
            }
            let offer = OfferedMessages {
                reader,
                own: own.iter().collect(),
                others: shown,
                at_first: offered,
                passed,
            };
            let (admitted, shuffles) = self.pass_through(applied, &offer, span)?;
            if passed > 0 && !self.transcript.is_rewriting() {
                let depth = outer.len() - passed;
                let ids = |messages: &[Arc<Message>]| {
                    messages.iter().map(|message| message.id).collect::<Vec<_>>()
                };
                if shuffles || ids(&offer.others) != ids(&admitted) {
                    self.transcript.active_exposures.insert(depth);
                } else if offer.others.iter().zip(&admitted).any(is_trimmed) {
                    trimmed_by.push(depth);
                }
            }
            shown = admitted;
            shuffled |= shuffles;
        }
        if mentions.own {
            shown.extend(own);
        }
        shown.sort_by_key(|message| message.place());
        if shuffled {
            self.reader_draws("order", reader, span)?.shuffle(&mut shown);
        }
        Ok(Shown { messages: shown, trimmed_by })
    }

    fn pass_through(
        &mut self,
        applied: &AppliedExposure,
        offer: &OfferedMessages,
        span: Span,
    ) -> Evaluated<(Messages, bool)> {
        let panel = std::mem::replace(&mut self.panel, applied.panel.clone());
        self.is_exposing = true;
        let admitted =
            self.in_other_frame(|evaluator| evaluator.expose(&applied.exposure, offer, span));
        self.is_exposing = false;
        self.panel = panel;
        admitted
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
            let purpose = match offer.passed {
                0 => "exposure".to_owned(),
                passed => format!("outer exposure {passed}"),
            };
            Some(self.reader_draws(&purpose, offer.reader, span)?)
        } else {
            None
        };
        let mut draw = || draws.as_mut().map_or(0.0, |draws| draws.uniform());
        let ranked = |message| RankedMessage {
            message,
            tie_break: draw(),
            coin: draw(),
            chance: 1.0,
            preference: None,
        };
        let mut admitted = self.admit(
            fields,
            item.scope(),
            reachable.into_iter().map(ranked).collect(),
            &mut frame,
        )?;
        if let Some(rewrite) = &fields.rewrite {
            // All are begun before any is waited for, so that their calls go out together.
            let mut stand_ins = Vec::with_capacity(admitted.len());
            for message in &admitted {
                // A method can offer a stand-in again, from the `saw` of its reader.
                let is_offered_again = message.stands_for.is_some()
                    && offer.at_first.iter().any(|offered| offered.id == message.id);
                if is_offered_again && self.transcript.rewrites.has_passed(message.id, exposure) {
                    stand_ins.push(Ok(message.clone()));
                    continue;
                }
                frame[item.scope() + MESSAGE_OFFSET] = message.into();
                match self.rewritten(exposure, rewrite, message, &mut frame) {
                    Err(fault @ Interruption::Fault(_)) => return Err(fault),
                    stand_in => stand_ins.push(stand_in),
                }
            }
            admitted = stand_ins.into_iter().collect::<Evaluated<_>>()?;
        }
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
        let most = self.limit(fields.max_messages.as_ref(), frame)?.unwrap_or(usize::MAX);
        let mut tokens_left = self.limit(fields.max_tokens.as_ref(), frame)?;
        let mut admitted = Messages::new();
        let ((), sources) = self
            .with_sources_apart(|evaluator| evaluator.rank(fields, scope, &mut waiting, frame))?;
        self.set_chances(fields, scope, &mut waiting, frame)?;
        let has_a_chance = waiting.iter().any(|ranked| ranked.chance > 0.0);
        if most > 0 && has_a_chance && tokens_left != Some(0) {
            self.influence.add_sources(&sources);
        }
        while admitted.len() < most
            && let Some(best) = waiting.pop_if(|best| best.preference.is_some())
        {
            if best.coin >= best.chance {
                continue;
            }
            let message = self.shown_part(fields, scope, best.message, frame)?;
            if let Some(left) = &mut tokens_left {
                let content = message.content.get().ok_or(Interruption::Pending)?;
                let Some(rest) = left.checked_sub(content.exposure_tokens()) else { break };
                *left = rest;
            }
            admitted.push(message);
            if fields.is_adaptive {
                let mut so_far: Vec<_> = admitted.iter().collect();
                so_far.sort_by_key(|message| message.place());
                frame[scope + ADMITTED_OFFSET] = so_far.into_iter().collect();
                self.rank(fields, scope, &mut waiting, frame)?;
            }
        }
        admitted.sort_by_key(|message| message.place());
        Ok(admitted)
    }

    fn set_chances(
        &mut self,
        fields: &Exposure,
        scope: Slot,
        waiting: &mut [RankedMessage],
        frame: &mut Locals,
    ) -> Evaluated<()> {
        let Some(written) = &fields.chance else { return Ok(()) };
        // Under an adaptive `where`, a message that fails now may pass later.
        for ranked in
            waiting.iter_mut().filter(|ranked| fields.is_adaptive || ranked.preference.is_some())
        {
            frame[scope + MESSAGE_OFFSET] = (&ranked.message).into();
            let chance = self.value(written, frame)?;
            if !chance.is_none() {
                ranked.chance = probability("chance", &chance, written.span)?;
            }
        }
        Ok(())
    }

    /// The message with only the exposure's `fields`.
    fn shown_part(
        &mut self,
        fields: &Exposure,
        scope: Slot,
        message: Arc<Message>,
        frame: &mut Locals,
    ) -> Evaluated<Arc<Message>> {
        let Some(written) = &fields.fields else { return Ok(message) };
        frame[scope + MESSAGE_OFFSET] = (&message).into();
        let names = self.value(written, frame)?;
        if names.is_none() {
            return Ok(message);
        }
        let names: Vec<Name> = names.texts().into_iter().map(Name::from).collect();
        message.with_only(&names).map(Arc::new).ok_or(Interruption::Pending)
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

fn is_trimmed((before, after): (&Arc<Message>, &Arc<Message>)) -> bool {
    !Arc::ptr_eq(before, after) && before.reply_fields().len() != after.reply_fields().len()
}
