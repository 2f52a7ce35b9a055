//! The one door to a run on disk, of any format, finished or not. Its inputs, replies and readings
//! are enough to make every other file again.

mod log;
mod predictions;
mod project;
mod replies;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use log::{Entries, Log};
pub use predictions::{Graded, PREDICTIONS, Prediction, graded};
pub use project::{ORIGINAL, Project};
pub use replies::Replies;

use super::Runner;
use super::release1::Release1;
use super::source::LoadedStudy;
use crate::diagnostic::{Diagnostic, Error};
use crate::models::broker::Broker;
use crate::record::{Inputs, MANIFEST, Manifest};

/// Where a run that is under way keeps its inputs and its journals.
pub const UNDER_WAY: &str = ".partial";

pub struct Stored {
    pub inputs: Inputs,
    pub replies: Replies,
    /// Whether it holds more than its directory has published.
    pub is_partial: bool,
}

/// A stored run, ready to be played again with no cache, key or connection.
pub struct Replay {
    pub runner: Arc<Runner>,
    pub inputs: Inputs,
    pub is_partial: bool,
    /// What this release has to say against its source.
    pub warnings: Vec<Diagnostic>,
}

impl Stored {
    /// Whether `directory` holds a run, finished or not.
    pub fn exists(directory: &Path) -> bool {
        directory.join(MANIFEST).exists() || directory.join(UNDER_WAY).join(MANIFEST).exists()
    }

    /// The run as far as it has come.
    pub fn open(directory: &Path) -> Result<Self, Error> {
        let under_way = directory.join(UNDER_WAY);
        if !under_way.join(MANIFEST).exists() {
            return Self::published(directory);
        }
        if !directory.join(MANIFEST).exists() {
            let mut stored = Self::of(Inputs::read(&under_way)?);
            stored.replies.expect_journals();
            stored.replies.add_journals(&under_way)?;
            return Ok(Self { is_partial: true, ..stored });
        }
        let mut stored = Self::published(directory)?;
        let (failures, begun) = (stored.replies.failures(), Manifest::read(&under_way)?);
        if failures > 0 && begun.is_same_run(&stored.inputs.manifest) {
            stored.replies.add_journals(&under_way)?;
            stored.is_partial = stored.replies.failures() < failures;
        }
        Ok(stored)
    }

    fn require_finished(directory: &Path) -> Result<(), Error> {
        if !directory.join(MANIFEST).exists() && Self::exists(directory) {
            let message = format!("the run in {} is not finished", directory.display());
            return Err(Error::wrong(message).help("wait for it, or resume it with `cider run`"));
        }
        Ok(())
    }

    /// The run as it last came to its end.
    pub fn published(directory: &Path) -> Result<Self, Error> {
        Self::require_finished(directory)?;
        let mut stored = Self::of(Inputs::read(directory)?);
        stored.replies.add(directory)?;
        Ok(stored)
    }

    /// The whole run that these are the shards of.
    pub fn of_shards(first: &Path, others: &[&Path]) -> Result<Self, Error> {
        let mut stored = Self::published(first)?;
        let manifest = &mut stored.inputs.manifest;
        manifest.selection.shard = None;
        for shard in others {
            let other = Manifest::read(shard)?;
            if (other.format_version, &other.reader) != (manifest.format_version, &manifest.reader)
            {
                manifest.reader.clear();
            }
            if other.format_version == 1 {
                stored.replies.readings.rules = &Release1;
            }
            stored.replies.add(shard)?;
        }
        Ok(stored)
    }

    /// With no replies, which is enough to load its study.
    pub fn of(inputs: Inputs) -> Self {
        let mut replies = Replies::default();
        replies.is_of_release_1 = inputs.manifest.began_as_format == 1;
        if inputs.manifest.format_version == 1 {
            replies.readings.rules = &Release1;
        }
        Self { inputs, replies, is_partial: false }
    }

    /// The study that its inputs describe, read from them alone.
    pub fn load(&self) -> Result<LoadedStudy, Error> {
        let manifest = &self.inputs.manifest;
        let mut loaded = manifest.source().study(manifest.selection.clone(), &self.inputs)?;
        loaded.study.first_claims.clone_from(&manifest.claims);
        Ok(loaded)
    }

    pub fn replay(self) -> Result<Replay, Error> {
        let LoadedStudy { study, warnings } = self.load()?;
        let Self { inputs, replies, is_partial } = self;
        let runner = Runner::new(study, Broker::offline(None), replies);
        Ok(Replay { runner: Arc::new(runner), inputs, is_partial, warnings })
    }
}

impl Replay {
    /// What a reader of an unfinished run must be told.
    pub fn caveat(&self) -> Option<String> {
        self.is_partial.then(|| {
            let Runner { study, stored, .. } = &*self.runner;
            let finished = study.trials().filter(|trial| stored.failure(*trial).is_none()).count();
            format!(
                "This run is partial: {finished} of {} results are finished. The others count as \
                 failed until it ends.",
                study.trial_count()
            )
        })
    }
}

/// The journals in `folder`, oldest first. Each attempt at a run starts another.
fn journals(folder: &Path) -> impl Iterator<Item = PathBuf> {
    (1..).map(|attempt| folder.join(format!("journal-{attempt}.jsonl")))
}
