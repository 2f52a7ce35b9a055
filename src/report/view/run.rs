//! One run that is open in the viewer.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::Query;
use super::filter::Found;
use super::listing::Listing;
use super::search::Needle;
use crate::diagnostic::Error;
use crate::record::scratch::Scratch;
use crate::record::{Bundle, Trial, files};
use crate::report::sections::{Listed, Transcript, find};

/// The most results that are offered to stand beside another.
const MAX_ALIKE: usize = 1000;

pub struct Run {
    directory: PathBuf,
    bundle: Option<Extracted>,
    listing: Mutex<Option<Listing>>,
}

struct Extracted {
    from: PathBuf,
    modified: Option<SystemTime>,
    _folder: Scratch,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

impl Run {
    pub fn at(directory: PathBuf) -> Self {
        Self { directory, bundle: None, listing: Mutex::default() }
    }

    pub fn in_bundle(bundle: Bundle) -> Result<Self, Error> {
        let (folder, modified) =
            (Scratch::folder_in(&std::env::temp_dir())?, modified(&bundle.path));
        bundle.extract(folder.path())?;
        let run = Self::at(folder.path().into());
        Ok(Self { bundle: Some(Extracted { from: bundle.path, modified, _folder: folder }), ..run })
    }

    pub fn is_of_an_earlier_bundle(&self) -> bool {
        self.bundle.as_ref().is_some_and(|bundle| bundle.modified != modified(&bundle.from))
    }

    pub fn results(&self, query: &Query) -> Result<Found, Error> {
        let needle = query.get("text").map(Needle::new).transpose()?;
        self.with_listing(|listing| {
            listing.read_on()?;
            if let Some(needle) = &needle {
                listing.search.go_on(
                    needle,
                    &listing.snapshot,
                    listing.outlines.keys().copied(),
                )?;
            }
            Found::new(listing, query)
        })
    }

    pub fn transcript(&self, address: &str) -> Result<Transcript, Error> {
        // The lock is let go before the replies are read, which a list need not wait for.
        let snapshot = self.with_listing(|listing| Ok(listing.snapshot.clone()))?;
        let study = &snapshot.runner()?.study;
        let trial = find(study, address).ok_or(format!("this run has no result `{address}`"))?;
        if !snapshot.runner()?.stored.has_ended(trial) {
            return Err(Error::wrong("the run has not finished this result yet"));
        }
        Ok(Transcript::of(study, &snapshot.outcome(trial)?))
    }

    /// Every result on one task.
    pub fn on_task(&self, query: &Query) -> Result<Vec<Listed>, Error> {
        let (dataset, id) = (query.get("dataset").unwrap_or(""), query.require("id")?);
        self.with_listing(|listing| {
            let snapshot = listing.snapshot.clone();
            let study = snapshot.study()?;
            let is_on_task = |trial: &Trial| {
                let task = &study.locate(*trial).2.task;
                task.id == id && task.dataset == dataset
            };
            let mut rows = Vec::new();
            for trial in study.trials().filter(is_on_task).take(MAX_ALIKE) {
                rows.extend(listing.outline(trial)?.map(|outline| Listed::new(study, &outline)));
            }
            Ok(rows)
        })
    }

    pub fn report(&self) -> Result<Vec<u8>, Error> {
        files::read(&self.directory.join("report.html"))
    }

    fn with_listing<T>(
        &self,
        work: impl FnOnce(&mut Listing) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut held = self.listing.lock().unwrap_or_else(PoisonError::into_inner);
        let listing = match held.take() {
            Some(listing) if !listing.is_stale() => listing,
            earlier => Listing::new(&self.directory, earlier)?,
        };
        work(held.insert(listing))
    }
}
