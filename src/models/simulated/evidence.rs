//! What a simulated agent makes of a task's evidence. It knows a unit only if the unit's key
//! sentence stands in its prompt, so a protocol helps exactly as far as it carries those sentences.

use serde_json::{Map, Value as Json, json};

use crate::data::Gold;
use crate::language::compile::Shape;
use crate::language::eval::{Question, TaskContext};
use crate::language::value::Type;
use crate::stats::Draws;

pub const REFUSAL: &str = "insufficient information";
/// A list of facts is filled up to this length with sentences that do not help.
const FACTS: usize = 6;
/// The ranges of ratings. They overlap, so that no single rating settles a choice.
const USEFUL: (f64, f64) = (0.4, 1.0);
const USELESS: (f64, f64) = (0.0, 0.8);

pub struct EvidenceInPrompt<'a> {
    /// The key sentences in the prompt.
    pub known: Vec<&'a str>,
    /// How many supporting units the prompt lacks.
    pub missing: usize,
    /// Whether the prompt names the refusal.
    pub may_decline: bool,
    /// The other sentences of its own shard in the prompt.
    idle: Vec<&'a str>,
}

impl<'a> EvidenceInPrompt<'a> {
    /// `None` if the task needs no evidence.
    pub fn new(question: &Question, context: &'a TaskContext, gold: &Gold) -> Option<Self> {
        gold.supporting.first()?;
        let is_shown = |text: &&str| question.request.turns.iter().any(|it| it.text.contains(text));
        let keys =
            gold.supporting.iter().map(|unit| key_sentence(context.task.unit(*unit).1, gold));
        let known: Vec<_> = keys.filter(is_shown).collect();
        let held = context.evidence(&question.message.agent).flat_map(|(_, text)| sentences(text));
        Some(Self {
            idle: held.filter(|it| !known.contains(it) && is_shown(it)).collect(),
            missing: gold.supporting.len() - known.len(),
            may_decline: is_shown(&REFUSAL),
            known,
        })
    }

    /// A summary, a list of facts or ratings of a fact, if the question asks for one of those.
    /// A summary keeps each key sentence with probability `accuracy`.
    pub fn note(&self, question: &Question, accuracy: f64, draws: &mut Draws) -> Option<String> {
        let mut idle = self.idle.clone();
        draws.shuffle(&mut idle);
        match (&*question.shape, &question.shown[..]) {
            _ if question.message.is_answer() => None,
            (Shape::Text, []) => {
                let kept = self.known.iter().filter(|_| draws.chance(accuracy));
                let content = ["Simulated:"].iter().chain(kept).chain(idle.first());
                Some(content.copied().collect::<Vec<_>>().join(" "))
            }
            (Shape::Fields(fields), []) => {
                let [(name, Type::List(item))] = &fields[..] else { return None };
                let mut facts = [&self.known[..], &idle].concat();
                facts.truncate(FACTS.max(self.known.len()));
                draws.shuffle(&mut facts);
                (**item == Type::Text).then(|| json!({ &**name: facts }).to_string())
            }
            (Shape::Fields(fields), [fact]) if fact.parent.is_some() => {
                let (low, high) = if self.known.is_empty() { USELESS } else { USEFUL };
                let ratings = fields.iter().map(|(name, kind)| {
                    let rating = (100.0 * (low + (high - low) * draws.uniform())).round() / 100.0;
                    (*kind == Type::Number).then(|| (name.to_string(), rating.into()))
                });
                Some(Json::Object(ratings.collect::<Option<Map<_, _>>>()?).to_string())
            }
            _ => None,
        }
    }
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(". ").map(str::trim).filter(|sentence| !sentence.is_empty())
}

/// The first sentence that holds the right answer, or else the first of all.
fn key_sentence<'a>(text: &'a str, gold: &Gold) -> &'a str {
    let holds_answer = |it: &&str| gold.answer.as_ref().is_some_and(|answer| it.contains(answer));
    sentences(text).find(holds_answer).or(sentences(text).next()).unwrap_or_default()
}
