//! Evaluates the `rewrite` of an exposure, once for a message. What it makes is kept apart from the
//! method's messages, so it has no vote and moves none of their draws.

use std::collections::HashMap;
use std::sync::Arc;

use super::influence::LocalSources;
use super::transcript::{Speakers, speaker_position};
use super::{Evaluated, Evaluator, Interruption, Locals, MAX_MESSAGES, Question, fault};
use crate::diagnostic::{Span, count, with_enough_stack};
use crate::language::compile::Expr;
use crate::language::value::{
    Agent, Content, FieldNames, Message, Name, RewriteStep, Shape, Type, Value,
};

/// The first id of a rewrite's messages, and the first label of those who speak there. No
/// message or speaker of a method gets so far.
const FIRST_NUMBER: usize = 10 * MAX_MESSAGES;
/// The most messages that all the rewrites of one run of a method may make, with their stand-ins.
const MAX_REWRITE_MESSAGES: usize = 10 * MAX_MESSAGES;

#[derive(Default)]
pub struct Rewrites {
    /// What they asked, and the stand-ins that they gave.
    pub messages: Vec<Arc<Message>>,
    pub questions: Vec<Question>,
    speakers: Speakers,
    /// By the id of the message that is rewritten.
    begun: HashMap<usize, Vec<Rewrite>>,
    /// For the id of each stand-in, that of the message that it replaced, which may be a stand-in too.
    replaced: HashMap<usize, usize>,
    pub(super) current: Option<RewriteUnderWay>,
}

/// One exposure's rewrite of one message.
struct Rewrite {
    exposure: Value,
    /// A stand-in that was made from more fields could pass those on, so it serves no narrower reader.
    shown_fields: Option<FieldNames>,
    made: Vec<Arc<Message>>,
    result: Option<Arc<Message>>,
}

pub(super) struct RewriteUnderWay {
    pub message: Arc<Message>,
    pub made: Vec<Arc<Message>>,
    /// How many of them this evaluation has passed.
    pub cursor: usize,
}

impl RewriteUnderWay {
    fn next_step(&self) -> RewriteStep {
        match self.message.rewrite {
            Some(earlier) => RewriteStep { step: earlier.step + 1 + self.made.len(), ..earlier },
            None => RewriteStep { original: self.message.id, step: self.made.len() },
        }
    }
}

impl Rewrites {
    pub fn message(&self, id: usize) -> Option<&Arc<Message>> {
        self.messages.get(id.checked_sub(FIRST_NUMBER)?)
    }

    fn next_id(&self, span: Span) -> Evaluated<usize> {
        if self.messages.len() == MAX_REWRITE_MESSAGES {
            let cause =
                format!("rewrites may make at most {MAX_REWRITE_MESSAGES} messages for one task");
            return Err(fault(span, cause));
        }
        Ok(FIRST_NUMBER + self.messages.len())
    }

    /// An agent is another speaker here than in the method, so even its own message is in its `seen`.
    pub(super) fn draft(
        &mut self,
        agent: &Arc<Agent>,
        kind: &Name,
        span: Span,
    ) -> Evaluated<Message> {
        let place = speaker_position(&mut self.speakers, agent, span)?;
        Ok(Message {
            id: self.next_id(span)?,
            speaker: FIRST_NUMBER + place + 1,
            turn: self.speakers[place].1,
            rewrite: self.current.as_ref().map(RewriteUnderWay::next_step),
            ..Message::blank(agent.clone(), kind.clone())
        })
    }

    pub(super) fn add(&mut self, message: Arc<Message>) -> Arc<Message> {
        self.messages.push(message.clone());
        if let Some(current) = &mut self.current {
            current.made.push(message.clone());
            current.cursor += 1;
        }
        message
    }

    pub(super) fn add_question(&mut self, question: Question) -> Arc<Message> {
        let name = &question.message.agent.name;
        if let Some((_, turns)) = self.speakers.iter_mut().find(|(agent, _)| agent.name == *name) {
            *turns += 1;
        }
        let message = self.add(question.message.clone());
        self.questions.push(question);
        message
    }

    /// Whether a stand-in comes from a message that `exposure` has already been given to rewrite.
    pub(super) fn has_passed(&self, stand_in: usize, exposure: &Value) -> bool {
        let replaced = |id: &usize| self.replaced.get(id).copied();
        let earlier = std::iter::successors(replaced(&stand_in), replaced);
        let mut rewrites = earlier.filter_map(|id| self.begun.get(&id)).flatten();
        rewrites.any(|rewrite| rewrite.exposure == *exposure)
    }

    /// The rewrite of `message` by `exposure`, which is begun if it is new.
    fn of(&mut self, exposure: &Value, message: &Message) -> &mut Rewrite {
        let begun = self.begun.entry(message.id).or_default();
        let is_same = |rewrite: &Rewrite| {
            rewrite.exposure == *exposure && rewrite.shown_fields == message.shown_fields
        };
        let position = begun.iter().position(is_same).unwrap_or_else(|| {
            begun.push(Rewrite {
                exposure: exposure.clone(),
                shown_fields: message.shown_fields.clone(),
                made: Vec::new(),
                result: None,
            });
            begun.len() - 1
        });
        &mut begun[position]
    }

    /// Adds the message that readers get in the place of `current.message`: what `given` says, under
    /// the original's speaker and round.
    fn add_stand_in(
        &mut self,
        current: &RewriteUnderWay,
        given: &Message,
        span: Span,
    ) -> Evaluated<Arc<Message>> {
        let original = &current.message;
        let content = given.content.get().ok_or(Interruption::Pending)?;
        let mut stand_in = Message {
            id: self.next_id(span)?,
            speaker: original.speaker,
            round: original.round,
            turn: original.turn,
            shape: original.shape.clone(),
            saw: vec![given.id],
            load: original.load,
            independent: false,
            exposed: true,
            rewrite: Some(current.next_step()),
            stands_for: Some(original.place()),
            content: fitted(content, original).into(),
            ..Message::blank(original.agent.clone(), original.kind.clone())
        };
        if let Some(names) = &original.shown_fields {
            stand_in = stand_in.with_only(names).ok_or(Interruption::Pending)?;
        }
        self.replaced.insert(stand_in.id, original.id);
        let stand_in = Arc::new(stand_in);
        self.messages.push(stand_in.clone());
        Ok(stand_in)
    }
}

impl Evaluator<'_> {
    /// What readers get for `message`. `frame` is the exposure's, and holds the message.
    pub fn rewritten(
        &mut self,
        exposure: &Value,
        rewrite: &Expr,
        message: &Arc<Message>,
        frame: &mut Locals,
    ) -> Evaluated<Arc<Message>> {
        if message.content.get().is_none() {
            return Err(Interruption::Pending);
        }
        let rewrites = &mut self.transcript.rewrites;
        let begun = rewrites.of(exposure, message);
        if let Some(result) = &begun.result {
            return Ok(result.clone());
        }
        let made = std::mem::take(&mut begun.made);
        let outer =
            rewrites.current.replace(RewriteUnderWay { message: message.clone(), made, cursor: 0 });
        let given = self.apart_from_method(rewrite, frame);
        let rewrites = &mut self.transcript.rewrites;
        let Some(current) = std::mem::replace(&mut rewrites.current, outer) else {
            return Err(Interruption::Pending);
        };
        let result = given.and_then(|given| match given.as_slice() {
            [Value::Message(given)] if given.id == message.id => Ok(message.clone()),
            [Value::Message(given)] => rewrites.add_stand_in(&current, given, rewrite.span),
            others => Err(fault(rewrite.span, not_one_message(others.len()))),
        });
        let begun = rewrites.of(exposure, message);
        begun.made = current.made;
        begun.result = result.as_ref().ok().cloned();
        result
    }

    /// Evaluates code that may ask as a method does, under no outer exposure, and leaves no trace in the
    /// method around it.
    fn apart_from_method(&mut self, expression: &Expr, frame: &mut Locals) -> Evaluated {
        let fresh = self.influence.apart();
        let influence = std::mem::replace(&mut self.influence, fresh);
        let outer_exposures = std::mem::take(&mut self.outer_exposures);
        let was_exposing = std::mem::take(&mut self.is_exposing);
        let has_imputed = self.has_imputed.get();
        let mut locals = vec![LocalSources::default(); frame.len()];
        let given = self.in_method(&mut locals, |evaluator| {
            with_enough_stack(|| evaluator.value(expression, frame))
        });
        self.has_imputed.set(has_imputed);
        self.is_exposing = was_exposing;
        self.outer_exposures = outer_exposures;
        self.influence = influence;
        Ok(given?.0)
    }

    /// The shape and the kind that a prompt without a shape of its own is asked for in a rewrite: those of
    /// the message. `None` if the usual ones serve.
    pub fn shape_to_imitate(&self) -> Option<(Arc<Shape>, Name)> {
        let message = &self.transcript.rewrites.current.as_ref()?.message;
        let shape = match &message.shape {
            Some(shape) if shape.is_plain() => return None,
            Some(shape) if !shape.fields().is_empty() => shape.clone(),
            _ => Arc::new(Shape::Text),
        };
        let can_answer = shape.answer_field().is_some() || !message.hides("answer");
        let kind = if message.is_answer() && can_answer { "answer" } else { "note" };
        Some((shape, kind.into()))
    }
}

pub fn not_one_message(given: usize) -> String {
    format!("a `rewrite` gives one message, but this gives {}", count(given, "message"))
}

/// What `given` says, with the fields that `original` declares, so that every prompt which can show the
/// original can show it too. The calls stay with the message that made them.
fn fitted(given: &Content, original: &Message) -> Content {
    let mut content = Content {
        answer: given.answer.clone(),
        in_full: given.in_full.clone(),
        written: given.written.clone(),
        stated_confidence: given.stated_confidence,
        rationale: given.rationale.clone(),
        text: given.text.clone(),
        valid: given.valid,
        finish: given.finish,
        output_tokens: given.output_tokens,
        ..Content::default()
    };
    let declared = original.content.get().map_or(&[][..], |content| &content.fields);
    let shape = original.shape.as_deref().unwrap_or(&Shape::Text);
    // A reply that declares no field has one text, which goes into the first field that takes text.
    let mut spare_text = given.fields.is_empty().then(|| given.rationale.clone());
    for (name, _) in declared {
        let own = given.fields.iter().find(|(own, _)| own == name);
        let takes_text = shape.fields().contains(&(name.clone(), Type::Text));
        let value = match own {
            Some((_, value)) => value.clone(),
            None if Some(name) == shape.answer_field() => given.answer.clone().into(),
            None if &**name == "confidence" => given.stated_confidence.into(),
            None if takes_text => spare_text.take().into(),
            None => Value::None,
        };
        content.fields.push((name.clone(), value));
    }
    content
}
