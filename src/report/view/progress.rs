//! How far a run has come, and whether anything is still working on it.

use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::Serialize;

use super::snapshot::RunSnapshot;
use crate::record::{RunDirectory, is_under_way};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Finished,
    Running,
    /// It was killed or interrupted, and waits to be resumed.
    Stopped,
    /// Running or stopped: its file system has no locks to tell by.
    Unfinished,
}

impl RunState {
    pub fn of(directory: &Path) -> Self {
        if !is_under_way(directory) {
            return Self::Finished;
        }
        match RunDirectory::is_locked(directory) {
            Some(true) => Self::Running,
            // It may have come to its end since it was first looked at.
            Some(false) if !is_under_way(directory) => Self::Finished,
            Some(false) => Self::Stopped,
            None => Self::Unfinished,
        }
    }
}

/// `Progress` in `types.d.ts`.
#[derive(Serialize)]
pub struct RunProgress {
    state: RunState,
    /// The results that ended without failing.
    done: usize,
    failed: usize,
    planned: usize,
    /// Whether it may end before all that are planned.
    may_stop_early: bool,
    /// Whether the results are those of an attempt that came to its end.
    is_published: bool,
    /// Changes whenever the results may have.
    revision: String,
}

impl RunProgress {
    pub fn of(snapshot: &RunSnapshot) -> Self {
        let run = &snapshot.run;
        let failed = run.failed();
        let changed =
            snapshot.stamp.last_change().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self {
            state: RunState::of(&run.directory),
            done: run.outlines().len() - failed,
            failed,
            planned: run.setup.trial_count(),
            may_stop_early: run.setup.may_stop_early() && run.figures.is_none(),
            is_published: run.figures.is_some(),
            revision: format!(
                "{} {}",
                run.outlines().len(),
                changed.unwrap_or_default().as_nanos()
            ),
        }
    }
}
