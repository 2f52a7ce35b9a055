//! Tells answers from notes. Votes and metrics count only answers, so a mistake here would change a
//! figure without a word.

use super::Checker;
use super::inferred::{Inferred, InferredType, MessageOrigin};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::language::compile::{Ask, Prompt, Shape};

impl Checker<'_> {
    /// Notes in `origin` what kind of messages an ask makes with any of these prompts.
    pub fn find_kind(&mut self, ask: &Ask, prompts: &[&Prompt], origin: &mut MessageOrigin) {
        if prompts.iter().any(|prompt| prompt.shape.answer_field().is_some()) {
            return;
        }
        let is_plain_text = prompts.iter().any(|prompt| prompt.shape == Shape::Text);
        match ask.kind.as_deref() {
            None => {
                origin.only_notes = Some(ask.span);
                // The standard library labels each ask that is meant as an answer.
                if is_plain_text && !self.program.sources.get(ask.span.file).is_standard {
                    origin.plain_texts.insert(ask.span);
                }
            }
            Some("answer") if !is_plain_text => {
                let cause =
                    "this prompt is asked for an answer, but its reply format has no answer field";
                let error = Diagnostic::new(Code::NoAnswers, ask.prompt.span, cause)
                    .label("every reply would be unreadable")
                    .help("give its reply format a field of type `Answer`, or write `-> Text`");
                self.report(error);
            }
            Some(_) => {}
        }
    }

    /// Plain text is an answer once the program reads its answer, unless it stands among others that
    /// are answers by their shape.
    pub fn take_as_answers(&mut self, message: &Inferred) {
        if let InferredType::Message(origin) = &message.value_type
            && origin.only_notes.is_some()
        {
            self.usage.answering_asks.extend(&origin.plain_texts);
        }
    }

    /// Plain text that a rule scores has a vote, even among other answers.
    pub fn note_votes(&mut self, message: &Inferred) {
        if let InferredType::Message(origin) = &message.value_type {
            self.usage.voting_texts.extend(&origin.plain_texts);
        }
    }

    /// Makes answers of the texts that vote. If the program tells messages apart by their `kind`, it may
    /// be keeping them out of the vote as notes, so it must say which they are.
    pub fn settle_voting_texts(&mut self) {
        for ask in &self.usage.voting_texts - &self.usage.answering_asks {
            if !self.usage.reads_kind {
                self.usage.answering_asks.insert(ask);
                continue;
            }
            let cause =
                "a rule may score this text, but it is not marked as an answer or as a note";
            let error = Diagnostic::new(Code::NoAnswers, ask, cause)
                .label("its prompt asks for plain text")
                .help("end the ask with `as \"answer\"` or `as \"note\"`");
            self.diagnostics.push(error);
        }
    }

    /// Refuses messages that the built-in `name`, which takes only answers, might wrongly pass over.
    pub fn require_answers(&mut self, message: &Inferred, name: &str, call: Span) {
        let InferredType::Message(origin) = &message.value_type else { return };
        let error = match (origin.only_notes, origin.plain_texts.first()) {
            (None, None) => return,
            (Some(_), Some(_)) => return self.take_as_answers(message),
            (Some(ask), None) => {
                let cause =
                    format!("`{name}` takes only answers, and these messages are all notes");
                Diagnostic::new(Code::NoAnswers, call, cause)
                    .label("this is always empty")
                    .related(ask, "its prompt's reply format has no answer field")
                    .help("give that reply format a field of type `Answer`")
            }
            (None, Some(ask)) => {
                let cause =
                    format!("`{name}` takes only answers, and cannot tell if this text is one");
                Diagnostic::new(Code::NoAnswers, *ask, cause)
                    .label("its prompt asks for plain text")
                    .related(call, "it comes here together with answers")
                    .help(
                        "end the ask with `as \"answer\"` to count it, or `as \"note\"` to skip it",
                    )
            }
        };
        self.report(error);
    }
}
