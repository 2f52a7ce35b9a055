//! Finds a record's messages by number.

use super::{Record, RecordedMessage};

/// The messages of a method, and after them those that rewrites made. A number is a position in that
/// whole list.
#[derive(Clone, Copy)]
pub struct RecordedTranscript<'a> {
    pub messages: &'a [RecordedMessage],
    pub rewrites: &'a [RecordedMessage],
}

impl Record {
    pub fn transcript(&self) -> RecordedTranscript<'_> {
        RecordedTranscript { messages: &self.messages, rewrites: &self.rewrites }
    }
}

impl<'a> RecordedTranscript<'a> {
    pub fn get(self, number: usize) -> Option<&'a RecordedMessage> {
        match number.checked_sub(self.messages.len()) {
            Some(position) => self.rewrites.get(position),
            None => self.messages.get(number),
        }
    }

    /// In the order of their numbers.
    pub fn iter(self) -> impl Iterator<Item = &'a RecordedMessage> {
        self.messages.iter().chain(self.rewrites)
    }

    /// The method's messages, and those of the rewrites that a model was asked for. A stand-in only
    /// repeats one of these.
    pub fn without_copies(self) -> impl Iterator<Item = &'a RecordedMessage> {
        self.messages.iter().chain(self.rewrites.iter().filter(|message| !message.is_unasked))
    }

    /// The other agents' messages that `reader` saw.
    pub fn seen_by(self, reader: &'a RecordedMessage) -> impl Iterator<Item = &'a RecordedMessage> {
        let shown = reader.saw.iter().filter_map(move |number| self.get(*number));
        shown.filter(|shown| shown.speaker != reader.speaker)
    }

    /// The number of the message that a stand-in stands for. Any other message keeps its own.
    pub fn original_of(self, number: usize) -> usize {
        self.get(number).and_then(|message| message.stands_for).unwrap_or(number)
    }

    /// Whether every number in a message names one.
    pub fn is_consistent(self) -> bool {
        let count = self.messages.len() + self.rewrites.len();
        self.iter().all(|message| {
            let cut = message.saw_fields.iter().map(|(number, _)| number);
            let mut originals = message.rewrite_of.iter().chain(&message.stands_for);
            message.saw.iter().chain(cut).all(|number| *number < count)
                && originals.all(|number| *number < count)
                && message.knew_from.lies_within(0..count)
        })
    }
}
