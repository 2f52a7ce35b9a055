//! The outlines of a run's results: from its index, or else from a replay, a little at a time.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::search::Search;
use super::snapshot::{Snapshot, Stamp};
use crate::diagnostic::Error;
use crate::record::Trial;
use crate::report::sections::{Event, Outline};

/// How long one request may spend on replays before it answers with what there is.
pub const SLICE: Duration = Duration::from_millis(500);
/// Following a run takes at most about one part in so many of a core.
const REST: u32 = 5;

pub struct Listing {
    pub snapshot: Arc<Snapshot>,
    pub outlines: BTreeMap<Trial, Outline>,
    /// Trials that have ended, and have no outline yet.
    pub unread: VecDeque<Trial>,
    pub search: Search,
    /// That of the run, where outlines come from a replay.
    identity: Option<String>,
    fresh_until: Instant,
}

impl Listing {
    /// Takes over what `earlier` has read of the same run.
    pub fn new(directory: &Path, earlier: Option<Self>) -> Result<Self, Error> {
        let started = Instant::now();
        let (snapshot, indexed) = Snapshot::take(directory)?;
        let (mut outlines, mut search) = (BTreeMap::new(), Search::default());
        let (mut unread, mut identity) = (VecDeque::new(), None);
        if let Some(indexed) = indexed {
            outlines = indexed.into_iter().map(|outline| (outline.trial, outline)).collect();
        } else {
            let (runner, manifest) = (snapshot.runner()?, &snapshot.replay()?.inputs.manifest);
            snapshot.check_size()?;
            identity = Some(format!("{} {:?}", manifest.identity, manifest.selection.shard));
            let goes_on = |earlier: &Self| snapshot.is_under_way && earlier.identity == identity;
            if let Some(earlier) = earlier.filter(goes_on) {
                (outlines, search) = (earlier.outlines, earlier.search);
                // A failed trial may have been tried again.
                outlines.retain(|trial, outline| {
                    !outline.has(Event::Failed) && runner.stored.has_ended(*trial)
                });
                search.retain(|trial| outlines.contains_key(trial));
            }
            let ended = runner.study.trials().filter(|trial| runner.stored.has_ended(*trial));
            unread = ended.filter(|trial| !outlines.contains_key(trial)).collect();
        }
        let fresh_until = started + REST * started.elapsed();
        Ok(Self { snapshot: Arc::new(snapshot), outlines, unread, search, identity, fresh_until })
    }

    pub fn is_stale(&self) -> bool {
        let Snapshot { directory, stamp, is_under_way, .. } = &*self.snapshot;
        // The journals go when a run ends, and nothing more can be read from them.
        let may_wait = *is_under_way && super::snapshot::is_under_way(directory);
        !(may_wait && Instant::now() < self.fresh_until) && *stamp != Stamp::of(directory)
    }

    /// `None` if the trial has not ended.
    pub fn outline(&self, trial: Trial) -> Result<Option<Outline>, Error> {
        if self.unread.binary_search(&trial).is_err() {
            return Ok(self.outlines.get(&trial).cloned());
        }
        Ok(Some(Outline::of(self.snapshot.study()?, &self.snapshot.outcome(trial)?)))
    }

    pub fn read_on(&mut self) -> Result<(), Error> {
        let (deadline, study) = (Instant::now() + SLICE, self.snapshot.study()?);
        while let Some(&trial) = self.unread.front().filter(|_| Instant::now() < deadline) {
            self.outlines.insert(trial, Outline::of(study, &self.snapshot.outcome(trial)?));
            self.unread.pop_front();
        }
        Ok(())
    }
}
