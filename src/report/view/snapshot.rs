//! A run's directory as it was at one moment.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use serde::Serialize;

use super::search::TextSearch;
use crate::diagnostic::Error;
use crate::record::{Event, METADATA, OpenRun, StoredRun, UNDER_WAY, is_under_way};
use crate::report::sections::ReportInput;

/// Following a run takes at most about one part in so many of a core.
const REST_FACTOR: u32 = 5;

/// The times and sizes of the files that grow or are replaced when anything is added to a run.
#[derive(PartialEq)]
pub struct ChangeStamp(Vec<(SystemTime, u64)>);

impl ChangeStamp {
    pub fn of(directory: &Path) -> Self {
        let growing = fs::read_dir(directory.join(UNDER_WAY)).into_iter().flatten().flatten();
        let paths = growing.map(|entry| entry.path()).chain([directory.join(METADATA)]);
        let files = paths.filter_map(|path| path.metadata().ok());
        Self(files.filter_map(|file| Some((file.modified().ok()?, file.len()))).collect())
    }

    pub fn last_change(&self) -> Option<SystemTime> {
        self.0.iter().map(|(time, _)| *time).max()
    }
}

/// What the report's first screen says.
#[derive(Clone, Serialize)]
pub struct RunOverview {
    headline: String,
    parts: Vec<(String, Vec<String>)>,
}

pub struct RunSnapshot {
    pub run: Arc<StoredRun>,
    /// `None` until it has figures.
    pub overview: Option<RunOverview>,
    is_under_way: bool,
    pub search: TextSearch,
    pub stamp: ChangeStamp,
    fresh_until: Instant,
}

impl RunSnapshot {
    /// Takes over how far `earlier` has searched the same run.
    pub fn take(directory: &Path, open: OpenRun, earlier: Option<Self>) -> Result<Self, Error> {
        let started = Instant::now();
        let stamp = ChangeStamp::of(directory);
        let is_under_way = is_under_way(directory);
        let run = open(directory)?;
        let mut search = TextSearch::default();
        if let Some(earlier) =
            earlier.filter(|earlier| earlier.run.manifest.is_same_run(&run.manifest))
        {
            search = earlier.search;
            // A failed result may have been tried again.
            for outline in earlier.run.outlines().filter(|outline| outline.has(Event::Failed)) {
                search.forget(outline.trial);
            }
        }
        let overview = run.figures.as_ref().map(|figures| {
            let input = ReportInput::of(&run, figures);
            let mut parts = input.overview();
            parts.extend(
                Some(("Notes".into(), input.notices())).filter(|(_, notes)| !notes.is_empty()),
            );
            RunOverview { headline: input.headline(), parts }
        });
        let fresh_until = started + REST_FACTOR * started.elapsed();
        Ok(Self { run: Arc::new(run), overview, is_under_way, search, stamp, fresh_until })
    }

    pub fn is_stale(&self) -> bool {
        let directory = &self.run.directory;
        let may_rest =
            self.is_under_way && is_under_way(directory) && Instant::now() < self.fresh_until;
        !may_rest && self.stamp != ChangeStamp::of(directory)
    }
}
