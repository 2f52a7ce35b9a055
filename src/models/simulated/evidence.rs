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
const USEFUL_RATINGS: (f64, f64) = (0.4, 1.0);
const USELESS_RATINGS: (f64, f64) = (0.0, 0.8);

pub struct EvidenceInPrompt<'a> {
    /// The key sentences in the prompt.
    pub known: Vec<&'a str>,
    /// How many supporting units the prompt lacks.
    pub missing: usize,
    /// Whether the prompt names the refusal.
    pub may_decline: bool,
    /// The other sentences of its own shard in the prompt.
    irrelevant: Vec<&'a str>,
}

impl<'a> EvidenceInPrompt<'a> {
    /// `None` if the task needs no evidence.
    pub fn new(question: &Question, context: &'a TaskContext, gold: &Gold) -> Option<Self> {
        if gold.supporting.is_empty() {
            return None;
        }
        let is_shown =
            |text: &&str| question.request.turns.iter().any(|turn| turn.text.contains(text));
        let keys =
            gold.supporting.iter().map(|unit| key_sentence(context.task.unit(*unit).1, gold));
        let known: Vec<_> = keys.filter(is_shown).collect();
        let held = context.evidence(&question.message.agent).flat_map(|(_, text)| sentences(text));
        Some(Self {
            irrelevant: held
                .filter(|sentence| !known.contains(sentence) && is_shown(sentence))
                .collect(),
            missing: gold.supporting.len() - known.len(),
            may_decline: is_shown(&REFUSAL),
            known,
        })
    }

    /// A summary, a list of facts or ratings of a fact, if the question asks for one of those.
    /// A summary keeps each key sentence with probability `accuracy`.
    pub fn note(&self, question: &Question, accuracy: f64, draws: &mut Draws) -> Option<String> {
        let mut irrelevant = self.irrelevant.clone();
        draws.shuffle(&mut irrelevant);
        match (&*question.shape, &question.shown[..]) {
            _ if question.message.is_answer() => None,
            (Shape::Text, []) => {
                let kept = self.known.iter().filter(|_| draws.chance(accuracy));
                let content = ["Simulated:"].iter().chain(kept).chain(irrelevant.first());
                Some(content.copied().collect::<Vec<_>>().join(" "))
            }
            (Shape::Fields(fields) | Shape::Rubric(fields), []) => {
                let [(name, Type::List(item))] = &fields[..] else { return None };
                let mut facts = [&self.known[..], &irrelevant].concat();
                facts.truncate(FACTS.max(self.known.len()));
                draws.shuffle(&mut facts);
                (**item == Type::Text).then(|| json!({ &**name: facts }).to_string())
            }
            (Shape::Fields(fields), [fact]) if fact.parent.is_some() => {
                let (low, high) =
                    if self.known.is_empty() { USELESS_RATINGS } else { USEFUL_RATINGS };
                let mut ratings = Map::new();
                for (name, kind) in fields {
                    let rating = (100.0 * (low + (high - low) * draws.uniform())).round() / 100.0;
                    if *kind != Type::Number {
                        return None;
                    }
                    ratings.insert(name.to_string(), rating.into());
                }
                Some(Json::Object(ratings).to_string())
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
    let holds_answer =
        |sentence: &&str| gold.answer.as_ref().is_some_and(|answer| sentence.contains(answer));
    sentences(text).find(holds_answer).or(sentences(text).next()).unwrap_or_default()
}
