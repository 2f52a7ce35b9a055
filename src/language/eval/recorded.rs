//! Reads another tool's transcript as a deliberation that has come to its end.

use std::sync::Arc;

use super::rule::candidate;
use super::{Deliberation, EvalError, ReplyForm, read_reply};
use crate::data::{ForeignAnswer, ForeignMessage, ForeignTranscript, ReplyReader};
use crate::language::value::{
    Agent, Closure, Content, Decision, Message, ReplyStyle, Shape, Type, Value,
};
use crate::record::{IMPUTED_CONFIDENCE, Reply};

impl Deliberation {
    /// Takes the messages of `transcript`, whose speakers are among its agents. If the transcript has no
    /// answer, its last round votes by `rule`.
    pub fn recorded(
        mut self,
        transcript: &ForeignTranscript,
        rule: &Closure,
    ) -> Result<Self, EvalError> {
        let known: Vec<_> = self.agents.as_slice().iter().filter_map(Value::as_agent).collect();
        let mut speakers: Vec<_> =
            transcript.messages.iter().map(|message| message.agent).collect();
        speakers.sort_unstable();
        speakers.dedup();
        let panel: Vec<_> = speakers.iter().map(|speaker| known[*speaker].clone()).collect();
        let shape = Arc::new(Shape::Fields(Type::parse_fields(Type::DEFAULT_REPLY)));
        for foreign in &transcript.messages {
            let position = speakers.partition_point(|speaker| *speaker < foreign.agent);
            let message = self.recorded_message(foreign, &panel[position], position + 1, &shape);
            self.transcript.messages.push(Arc::new(message));
        }
        self.agents = panel.into_iter().map(Value::Agent).collect();

        let messages = &self.transcript.messages;
        let mut decision = match &transcript.answer {
            ForeignAnswer::Missing => {
                let votes = transcript.votes().into_iter().map(|position| &messages[position]);
                Arc::unwrap_or_clone(self.apply_rule(rule, votes)?)
            }
            ForeignAnswer::Abstention => Decision::default(),
            ForeignAnswer::Stated(text) => {
                self.has_imputed = true;
                stated_decision(text, &self.context.reader)
            }
        };
        decision.messages = messages.iter().map(Value::from).collect();
        self.recorded_decision = Some(Arc::new(decision));
        Ok(self)
    }

    /// Whether it is another tool's transcript, whose cost is not known.
    pub fn is_recorded(&self) -> bool {
        self.recorded_decision.is_some()
    }

    fn recorded_message(
        &self,
        foreign: &ForeignMessage,
        agent: &Arc<Agent>,
        speaker: usize,
        shape: &Arc<Shape>,
    ) -> Message {
        let earlier = &self.transcript.messages;
        let saw = foreign.saw.clone().unwrap_or_default();
        let shown = || saw.iter().map(|position| &earlier[*position]);
        let load = shown().filter(|message| message.speaker != speaker).count();
        let exposed = load > 0 || shown().any(|message| message.exposed);

        let reader = &self.context.reader;
        let reply = Reply { text: foreign.text.clone(), ..Reply::default() };
        let form = ReplyForm::usual(ReplyStyle::Prose, &self.context.task.kind);
        let content = read_reply(&reply, form.reading(&reply, shape, reader), shape, reader, None);
        Message {
            id: earlier.len(),
            speaker,
            round: foreign.round,
            turn: earlier.iter().rfind(|own| own.speaker == speaker).map_or(0, |own| own.turn + 1),
            shape: Some(shape.clone()),
            saw,
            load,
            independent: foreign.saw.is_some() && !exposed,
            exposed,
            is_recorded: true,
            is_exposure_unknown: foreign.saw.is_none(),
            content: Content { called: false, ..content }.into(),
            ..Message::blank(agent.clone(), "answer")
        }
    }
}

/// The answer is read as that of a JSON reply is. No confidence comes with it.
pub fn stated_decision(text: &str, reader: &ReplyReader) -> Decision {
    let reading = if reader.takes_long_answers() {
        reader.read(text, false)
    } else {
        reader.read(&serde_json::json!({ "answer": text }).to_string(), false)
    };
    // No message need have given it, so it must bring its own unit to be graded with.
    let Some(answer) = reading.in_full.or(reading.answer).map(Arc::from) else {
        return Decision::default();
    };
    Decision {
        ranking: [candidate(&answer, 1.0, 1)].into(),
        answer: Some(answer),
        confidence: IMPUTED_CONFIDENCE,
        ..Decision::default()
    }
}
