//! The list of what today's rules make otherwise of a run's replies.

use crate::models::broker::CallError;

use std::path::Path;

use serde_json::Value as Json;

use super::again::for_each_pair;
use crate::data::plain_text;
use crate::diagnostic::{Error, count, shortened};
use crate::record::{REGRADED, Record, Setup, StoredRun, Table};

const MAX_LISTED: usize = 40;
const SHOWN_CHARS: usize = 40;

pub struct ChangeList {
    pub table: Table,
    pub results: usize,
    /// Those among them that could not be decided, since a prompt differs and its reply is not stored.
    lacking_replies: usize,
    now_right: usize,
    now_wrong: usize,
}

impl ChangeList {
    /// The two must have the same cells.
    pub fn between(before: &StoredRun, after: &StoredRun) -> Result<Self, Error> {
        let columns = ["method", "params", "dataset", "id", "seed", "what", "before", "after"];
        let mut changes = Self {
            table: Table::new("", "", columns),
            results: 0,
            lacking_replies: 0,
            now_right: 0,
            now_wrong: 0,
        };
        for_each_pair(before, after, |earlier, later| {
            changes.add(&after.setup, earlier, later);
            Ok(())
        })?;
        Ok(changes)
    }

    fn add(&mut self, setup: &Setup, before: &Record, after: &Record) {
        let changes = after.changes_from(before);
        self.results += usize::from(!changes.is_empty());
        let lacks_a_reply =
            after.failure().is_some_and(|failure| failure.error == CallError::Offline.to_string());
        self.lacking_replies += usize::from(lacks_a_reply && before.decision().is_some());
        self.now_right +=
            usize::from(before.correct() == Some(false) && after.correct() == Some(true));
        self.now_wrong +=
            usize::from(before.correct() == Some(true) && after.correct() == Some(false));
        let (cell, arm, row) = setup.locate(after.trial);
        for change in changes {
            let texts = [
                arm.name.clone(),
                cell.label(),
                row.task.dataset.clone(),
                row.task.id.clone(),
                cell.seeds[after.trial.seed].to_string(),
                change.what,
                in_brief(&change.before),
                in_brief(&change.after),
            ];
            self.table.rows.push(texts.map(Into::into).into());
        }
    }

    /// The first changes, and how many there are.
    pub fn text(&self) -> String {
        let mut listed = self.table.clone();
        listed.rows.truncate(MAX_LISTED);
        let Self { now_right, now_wrong, lacking_replies, .. } = self;
        let results = count(self.results, "result");
        let mut text = format!(
            "{}{results} changed: {now_right} became right, and {now_wrong} wrong.",
            listed.for_terminal()
        );
        if *lacking_replies > 0 {
            text += &format!(
                " For {lacking_replies}, a prompt now differs and its reply is not stored, so they show as failed."
            );
        }
        text
    }

    /// The same, with the file that has them all.
    pub fn text_beside(&self, directory: &Path) -> String {
        if self.results == 0 {
            return "No reading or grade changed.\n\n".into();
        }
        let changes = count(self.table.rows.len(), "change");
        format!("{} All {changes} are in {}.\n\n", self.text(), directory.join(REGRADED).display())
    }
}

fn in_brief(value: &Json) -> String {
    if value.is_null() {
        "none".into()
    } else {
        shortened(&plain_text(value).replace('\n', " "), SHOWN_CHARS)
    }
}
