//! A prompt that shows only some of the messages that it is given.

use crate::diagnostic::{Code, Diagnostic, Span};

/// The record lists every message that a prompt is given, so a slice must hold them all.
#[derive(Debug, Clone, Copy)]
pub struct MessageSlice {
    /// Whether it is taken from `shown`, and not from `seen`.
    pub counts_own: bool,
    /// The most messages that it holds.
    pub size: usize,
    pub span: Span,
}

impl MessageSlice {
    /// What several slices of one prompt hold together.
    pub fn together(slices: impl IntoIterator<Item = Self>) -> Option<Self> {
        slices.into_iter().reduce(|all, next| Self {
            counts_own: all.counts_own || next.counts_own,
            size: all.size.saturating_add(next.size),
            span: all.span,
        })
    }

    /// An error if `ask` gives its reader more than it holds, of others' messages and of its own.
    pub fn check(&self, others: usize, own: usize, ask: Span) -> Result<(), Box<Diagnostic>> {
        let given = others + if self.counts_own { own } else { 0 };
        if given <= self.size || others == 0 {
            return Ok(());
        }
        let list = if self.counts_own { "shown" } else { "seen" };
        let message = format!("the record would show all of `{list}`, but the model reads a slice");
        let error = Diagnostic::new(Code::SlicedSeen, self.span, message)
            .label("only this part is shown")
            .related(ask, format!("this can give it {given}"))
            .help(
                "loop over the whole list, and ask `through` an exposure that sets `max_messages`",
            );
        Err(Box::new(error))
    }
}
