//! Which replies a value was computed from.

use super::Message;
use crate::record::MessageSet;

#[derive(Debug, Clone, Default)]
pub struct Sources {
    pub authors: Contributors,
    /// The messages themselves. They are followed only where a `knowing` may have to name them.
    pub messages: MessageSet,
}

impl Sources {
    pub fn and(&self, other: &Self) -> Self {
        Self {
            authors: self.authors.and(other.authors),
            messages: self.messages.union(&other.messages),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.authors == Contributors::Nobody
    }
}

/// Whose replies a value was computed from.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Contributors {
    #[default]
    Nobody,
    /// One speaker, whom nobody had influenced.
    Only(usize),
    Several,
}

impl Contributors {
    pub fn of(message: &Message) -> Self {
        if message.independent { Self::Only(message.speaker) } else { Self::Several }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nobody, sources) | (sources, Self::Nobody) => sources,
            _ if self == other => self,
            _ => Self::Several,
        }
    }

    pub fn has_other_than(self, speaker: usize) -> bool {
        self != Self::Nobody && self != Self::Only(speaker)
    }
}
