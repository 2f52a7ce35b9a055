//! Fills the declared fields of a simulated reply.

use serde::Serializer;
use serde_json::{Value as Json, json};

use super::{Opinion, ballot};
use crate::language::eval::{Question, TaskContext};
use crate::language::value::{Bounds, Type, Value};
use crate::stats::Draws;

/// A bounded number is drawn from this many equal steps, so that it is short to write.
const STEPS: usize = 100;
/// In a game, a number without bounds is a whole one from 0 to this.
const LARGEST_NUMBER: usize = 10;
const LONGEST_LIST: usize = 3;
/// How often an optional field is left empty.
const EMPTY_PROBABILITY: f64 = 0.25;
/// How far the players of an episode lean to one end of every range: a draw from 0 to 1 is raised to one
/// of these powers. Even draws alone would hardly ever let a whole table agree, or hold back.
const LEANINGS: [f64; 4] = [1.0, 1.0, 4.0, 24.0];

pub(super) fn in_json(opinion: &Opinion, question: &Question, context: &TaskContext) -> String {
    let fields = question.form.fields(&question.shape);
    let mut writer = FieldWriter { opinion, question, context, draws: None, move_draws: None };
    let mut json = Vec::with_capacity(128);
    let filled = fields.iter().map(|(name, kind)| (name, writer.field(name, kind)));
    // Every key is text, and memory does not refuse a write.
    serde_json::Serializer::new(&mut json).collect_map(filled).ok();
    String::from_utf8(json).unwrap_or_default()
}

struct FieldWriter<'a> {
    opinion: &'a Opinion<'a>,
    question: &'a Question,
    context: &'a TaskContext,
    /// Made when first needed, since most replies have no bounded field.
    draws: Option<Draws>,
    /// For all other fields, so that those shift no draw of a bounded one.
    move_draws: Option<Draws>,
}

impl FieldWriter<'_> {
    /// A bounded `answer` or `confidence` states the agent's opinion, if its bounds allow that.
    fn field(&mut self, name: &str, kind: &Type) -> Json {
        let stated = match (name, kind.bounds()) {
            ("answer", Some(bounds)) => self.answer_within(bounds),
            ("confidence", Some(&Bounds::Range { low, high, is_whole })) => {
                let bottom = Bounds::no_confidence(low);
                let scaled = bottom + self.opinion.confidence * (high - bottom);
                let rounded = if is_whole { scaled.round() } else { scaled };
                Some(number(rounded.clamp(low, high)))
            }
            _ => None,
        };
        // An opinion is never left out or drawn, and a run of an earlier format drew only within bounds.
        let is_fixed = self.context.has_earlier_luck || matches!(name, "answer" | "confidence");
        stated.unwrap_or_else(|| {
            if is_fixed { self.fixed_value(kind) } else { self.drawn_value(kind) }
        })
    }

    fn answer_within(&self, bounds: &Bounds) -> Option<Json> {
        let reader = &self.context.reader;
        let answer = &self.opinion.answer;
        let Bounds::Alternatives(texts) = bounds else {
            return reader.number(answer).filter(|value| bounds.admits_number(*value)).map(number);
        };
        let meant = reader.canonical(answer)?;
        let text = texts.iter().find(|text| reader.canonical(text).as_ref() == Some(&meant))?;
        Some(json!(**text))
    }

    /// Takes each form that its type allows now and then, so that a method's branches are all reached.
    fn drawn_value(&mut self, kind: &Type) -> Json {
        match kind {
            Type::Bool => json!(self.draw_move(2) == 1),
            Type::Number if self.opinion.is_playing => json!(self.draw_move(LARGEST_NUMBER + 1)),
            Type::Bounded(bounds) if self.opinion.is_playing => {
                within(bounds, |choices| self.draw_move(choices))
            }
            Type::Optional(_) if self.move_draws().chance(EMPTY_PROBABILITY) => Json::Null,
            Type::Optional(inner) => self.drawn_value(inner),
            Type::List(item) if self.ballot(item).is_none() => {
                let length = self.move_draws().below(LONGEST_LIST + 1);
                (0..length).map(|_| self.drawn_value(item)).collect()
            }
            Type::Record(fields) => {
                fields.iter().map(|(name, kind)| (&**name, self.field(name, kind))).collect()
            }
            _ => self.fixed_value(kind),
        }
    }

    /// One of so many choices. In a game, all the players of an episode lean the same way.
    fn draw_move(&mut self, choices: usize) -> usize {
        let mut episode = self.context.key("leaning").draws();
        let power =
            if self.opinion.is_playing { LEANINGS[episode.below(LEANINGS.len())] } else { 1.0 };
        let share = libm::pow(self.move_draws().uniform(), power);
        let choice = ((share * choices as f64) as usize).min(choices - 1);
        if episode.chance(0.5) { choice } else { choices - 1 - choice }
    }

    fn move_draws(&mut self) -> &mut Draws {
        let key = || self.question.sampling_key(self.context).text("moves");
        self.move_draws.get_or_insert_with(|| key().draws())
    }

    /// The labels in order, if a list of such items is what the prompt asks it to rank.
    fn ballot(&self, item: &Type) -> Option<Json> {
        let labels = ballot::ranking(self.question, &self.opinion.answer);
        (*item == Type::Text && !labels.is_empty()).then(|| json!(labels))
    }

    fn fixed_value(&mut self, kind: &Type) -> Json {
        let opinion = self.opinion;
        match kind {
            Type::Answer => json!(opinion.answer),
            Type::Number => json!(opinion.confidence),
            Type::Bool => json!(false),
            Type::Bounded(bounds) => self.draw_within(bounds),
            Type::Optional(inner) => self.fixed_value(inner),
            Type::List(item) => {
                self.ballot(item).unwrap_or_else(|| json!([self.fixed_value(item)]))
            }
            Type::Record(fields) => {
                fields.iter().map(|(name, kind)| (&**name, self.fixed_value(kind))).collect()
            }
            _ => json!(opinion.rationale),
        }
    }

    fn draw_within(&mut self, bounds: &Bounds) -> Json {
        let key = || self.question.sampling_key(self.context).text("bounded fields");
        let draws = self.draws.get_or_insert_with(|| key().draws());
        within(bounds, |choices| draws.below(choices))
    }
}

/// The value that `choose` picks, when it is told how many there are.
fn within(bounds: &Bounds, choose: impl FnOnce(usize) -> usize) -> Json {
    match *bounds {
        Bounds::Alternatives(ref texts) => json!(*texts[choose(texts.len())]),
        Bounds::Range { low, high, is_whole: true } => {
            number(low + choose((high - low) as usize + 1) as f64)
        }
        Bounds::Range { low, high, is_whole: false } => {
            let above_low = (high - low) * choose(STEPS + 1) as f64 / STEPS as f64;
            number((low + above_low).min(high))
        }
    }
}

/// A whole number is written without a point.
fn number(value: f64) -> Json {
    Value::from(value).to_json()
}
