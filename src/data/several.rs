//! Decides which datasets of a file have several right options. A prompt says so, and must not give
//! away its own row's gold, so all the tasks of a dataset say the same.

use std::collections::HashMap;
use std::sync::Arc;

use super::choices::{self, Positions};
use super::{MappingSyntax, TaskRow};
use crate::answer::AnswerKind;
use crate::diagnostic::ErrorMessage;

/// This many rows decide, however many are kept, so that a `limit` changes no prompt.
pub const DECIDING_ROWS: usize = 1_000;

/// For each dataset with choices, whether several of them may be right.
#[derive(Default)]
pub struct SeveralRight(HashMap<String, bool>);

impl SeveralRight {
    /// Takes note of one of the deciding rows.
    pub fn note(&mut self, row: &TaskRow) {
        if !row.task.kind.is_open() {
            *self.0.entry(row.task.dataset.clone()).or_default() |= row.allows_several();
        }
    }

    pub fn has_choices(&self) -> bool {
        !self.0.is_empty()
    }

    /// Gives a row the kind of its dataset. A dataset that begins later goes by its first row.
    pub fn apply(&mut self, row: &mut TaskRow, syntax: MappingSyntax) -> Result<(), ErrorMessage> {
        if row.task.kind.is_open() {
            return Ok(());
        }
        if !self.0.contains_key(&row.task.dataset) {
            self.note(row);
        }
        if self.0[&row.task.dataset] {
            row.allow_several();
        } else if row.allows_several() {
            let message =
                "this row has several right options, unlike the first rows of its dataset";
            let setting = syntax.setting("answers", "several");
            return Err(ErrorMessage::new(message).help(format!("if that is meant, add {setting}")));
        }
        Ok(())
    }
}

impl TaskRow {
    pub(super) fn allows_several(&self) -> bool {
        matches!(self.task.kind, AnswerKind::Several(_))
    }

    /// Lets a task with choices have any number of right ones.
    pub(super) fn allow_several(&mut self) {
        if let AnswerKind::Choice(choices) = &self.task.kind {
            Arc::make_mut(&mut self.task).kind = AnswerKind::Several(choices.clone());
            Arc::make_mut(&mut self.gold).answer_index = None;
        }
    }

    /// Empty for a task that is open or has no gold.
    pub(super) fn right_choices(&self) -> Positions {
        match (self.gold.answer_index, &self.gold.answer) {
            (Some(index), _) => Positions::from([index]),
            (None, Some(labels)) => choices::labelled(labels, self.task.kind.choices().len()),
            (None, None) => Positions::new(),
        }
    }
}
