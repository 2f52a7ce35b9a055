//! Tracks at run time whose replies each value comes from (its sources), to tell which asks other
//! agents steered. This is dynamic taint tracking; `check/independence.rs` is its static counterpart.

use std::cell::Cell;

use super::{Evaluated, Evaluator};
use crate::language::compile::Slot;
use crate::language::value::{Contributors, Message, Value};

#[derive(Default)]
pub struct InfluenceTracker {
    /// The sources of the expression being evaluated.
    sources: Cell<Contributors>,
    /// The sources of each local of the method being run. Empty in code that cannot ask.
    locals: Vec<Contributors>,
    /// The sources of the conditions and loops that led here.
    pub steering: Contributors,
    /// The sources of the `until` of each `repeat` that led here.
    pub stopping: Contributors,
    /// The sources of all that decided which messages the method being run makes.
    shaping: Contributors,
}

impl InfluenceTracker {
    pub fn add_sources(&self, sources: Contributors) {
        self.sources.set(self.sources.get().and(sources));
    }

    pub fn read_local(&self, slot: Slot) {
        if let Some(sources) = self.locals.get(slot) {
            self.add_sources(*sources);
        }
    }

    pub fn read_field(&self, base: &Value, name: &str) {
        match base {
            Value::Message(message) if !Message::PLACE.contains(&name) => {
                self.add_sources(Contributors::of(message))
            }
            Value::Decision(decision) if name != "messages" => self.add_sources(decision.sources),
            _ => {}
        }
    }

    pub fn set_local(&mut self, slot: Slot, sources: Contributors) {
        match self.locals.get_mut(slot) {
            Some(local) => *local = sources,
            None => self.add_sources(sources),
        }
    }

    /// Notes that these sources had a part in which messages the method makes.
    pub fn note_shaping(&mut self, sources: Contributors) {
        self.shaping = self.shaping.and(sources);
    }
}

impl Evaluator<'_> {
    /// The result of `evaluate`, and its sources. They are not added to the enclosing expression's.
    pub fn with_sources_apart<T>(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Evaluated<T>,
    ) -> Evaluated<(T, Contributors)> {
        let outer = self.influence.sources.take();
        let result = evaluate(self);
        let sources = self.influence.sources.replace(outer);
        Ok((result?, sources))
    }

    /// As [`Self::with_sources_apart`], but the enclosing expression gets the sources too.
    pub fn with_sources<T>(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Evaluated<T>,
    ) -> Evaluated<(T, Contributors)> {
        let (result, sources) = self.with_sources_apart(evaluate)?;
        self.influence.add_sources(sources);
        Ok((result, sources))
    }

    /// Evaluates a branch that was chosen by a value with these sources. `asks` is whether any branch of
    /// that choice can ask, since skipping an ask is an influence too.
    pub fn chosen_by<T>(
        &mut self,
        sources: Contributors,
        asks: bool,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.influence.steering;
        if asks {
            self.influence.note_shaping(sources);
            self.influence.steering = outer.and(sources);
        }
        let result = evaluate(self);
        self.influence.steering = outer;
        result
    }

    /// Evaluates in the frame of a declaration that cannot ask.
    pub fn in_other_frame<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let locals = std::mem::take(&mut self.influence.locals);
        let result = evaluate(self);
        self.influence.locals = locals;
        result
    }

    /// Evaluates a method's body, and gives all its sources. The caller gets only those that decided
    /// which messages were made; it gets the rest when it reads the decision.
    pub fn in_method(
        &mut self,
        slots: usize,
        evaluate: impl FnOnce(&mut Self) -> Evaluated,
    ) -> Evaluated<(Value, Contributors)> {
        let locals =
            std::mem::replace(&mut self.influence.locals, vec![Contributors::Nobody; slots]);
        let outer = std::mem::take(&mut self.influence.shaping);
        let result = self.with_sources_apart(evaluate);
        let shaping = std::mem::replace(&mut self.influence.shaping, outer);
        self.influence.locals = locals;
        self.influence.note_shaping(shaping);
        self.influence.add_sources(shaping);
        result
    }
}
