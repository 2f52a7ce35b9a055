//! One run that is open in the viewer.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;

use super::LinkQuery;
use super::filter::ResultsPage;
use super::snapshot::RunSnapshot;
use crate::diagnostic::Error;
use crate::record::scratch::Scratch;
use crate::record::{Bundle, OpenRun, Outline, StoredRun, files};
use crate::report::listed::{ListedResult, trial_at_address};
use crate::report::transcript::ShownTranscript;

/// The most results that are offered to stand beside another.
const MAX_ON_ONE_TASK: usize = 1000;

pub struct ViewedRun {
    directory: PathBuf,
    open: OpenRun,
    bundle: Option<ExtractedBundle>,
    snapshot: Mutex<Option<RunSnapshot>>,
}

struct ExtractedBundle {
    path: PathBuf,
    modified: Option<SystemTime>,
    _folder: Scratch,
}

pub fn time_modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

impl ViewedRun {
    pub fn at(directory: PathBuf, open: OpenRun) -> Self {
        Self { directory, open, bundle: None, snapshot: Mutex::default() }
    }

    pub fn in_bundle(bundle: Bundle, open: OpenRun) -> Result<Self, Error> {
        let folder = Scratch::folder_in(&std::env::temp_dir())?;
        let modified = time_modified(&bundle.path);
        bundle.extract(folder.path())?;
        let run = Self::at(folder.path().into(), open);
        Ok(Self {
            bundle: Some(ExtractedBundle { path: bundle.path, modified, _folder: folder }),
            ..run
        })
    }

    pub fn is_of_a_replaced_bundle(&self) -> bool {
        self.bundle.as_ref().is_some_and(|bundle| bundle.modified != time_modified(&bundle.path))
    }

    pub(super) fn results(&self, query: &LinkQuery) -> Result<ResultsPage, Error> {
        self.with_snapshot(|snapshot| {
            if let Some(text) = query.get("text") {
                snapshot.search.go_on(text, &snapshot.run)?;
            }
            ResultsPage::new(snapshot, query)
        })
    }

    pub fn transcript(&self, address: &str) -> Result<ShownTranscript, Error> {
        let run = self.stored()?;
        let trial = trial_at_address(&run.setup, address)
            .ok_or(format!("this run has no result `{address}`"))?;
        let record = run
            .record(trial)?
            .ok_or_else(|| Error::wrong("the run has not finished this result yet"))?;
        Ok(ShownTranscript::of(&run.setup, &record))
    }

    /// Every result on one task.
    pub(super) fn on_task(&self, query: &LinkQuery) -> Result<Vec<ListedResult>, Error> {
        let dataset = query.get("dataset").unwrap_or("");
        let id = query.require("id")?;
        let run = self.stored()?;
        let is_on_task = |outline: &&Outline| {
            let (_, _, row) = run.setup.locate(outline.trial);
            row.task.id == id && row.task.dataset == dataset
        };
        let mut found: Vec<_> = run.outlines().filter(is_on_task).collect();
        // Where there are too many, those under the seed of the open result matter most.
        found.sort_by_cached_key(|Outline { trial, .. }| {
            query.get("seed") != Some(&run.setup.cells[trial.cell].seeds[trial.seed].to_string())
        });
        found.truncate(MAX_ON_ONE_TASK);
        found.sort_by_key(|outline| outline.trial);
        Ok(found.into_iter().map(|outline| ListedResult::new(&run.setup, outline)).collect())
    }

    pub fn report(&self) -> Result<Vec<u8>, Error> {
        files::read(&self.directory.join("report.html"))
    }

    /// The lock is let go at once, so that a list need not wait while records are read.
    fn stored(&self) -> Result<Arc<StoredRun>, Error> {
        self.with_snapshot(|snapshot| Ok(snapshot.run.clone()))
    }

    fn with_snapshot<T>(
        &self,
        work: impl FnOnce(&mut RunSnapshot) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut held = self.snapshot.lock();
        let snapshot = match held.take() {
            Some(snapshot) if !snapshot.is_stale() => snapshot,
            earlier => RunSnapshot::take(&self.directory, self.open, earlier)?,
        };
        work(held.insert(snapshot))
    }
}
