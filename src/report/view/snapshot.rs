//! A run's directory as it was at one moment.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use tokio::runtime::Handle;

use crate::diagnostic::{Error, cannot};
use crate::language::plan::Study;
use crate::record::{Inputs, MANIFEST, METADATA, Trial};
use crate::report::sections::{Outline, index};
use crate::run::stored::{PREDICTIONS, Replay, Stored, UNDER_WAY};
use crate::run::{Outcome, Runner};

pub fn is_under_way(directory: &Path) -> bool {
    directory.join(UNDER_WAY).join(MANIFEST).exists()
}

/// Differs after anything is added to a run.
#[derive(PartialEq)]
pub struct Stamp(Vec<(SystemTime, u64)>);

impl Stamp {
    pub fn of(directory: &Path) -> Self {
        let growing = fs::read_dir(directory.join(UNDER_WAY)).into_iter().flatten().flatten();
        let paths = growing.map(|entry| entry.path()).chain([directory.join(METADATA)]);
        let files = paths.filter_map(|path| path.metadata().ok());
        Self(files.filter_map(|file| Some((file.modified().ok()?, file.len()))).collect())
    }

    pub fn changed(&self) -> Option<SystemTime> {
        self.0.iter().map(|(time, _)| *time).max()
    }
}

pub struct Snapshot {
    pub directory: PathBuf,
    pub stamp: Stamp,
    pub is_under_way: bool,
    /// Spares a listing the wait for `replay`, which reads every reply.
    study: Option<Study>,
    replay: OnceLock<Result<Replay, String>>,
}

impl Snapshot {
    /// With the outline of every result, if the run is finished and has a sound index.
    pub fn take(directory: &Path) -> Result<(Self, Option<Vec<Outline>>), Error> {
        let mut snapshot = Self {
            directory: directory.into(),
            stamp: Stamp::of(directory),
            is_under_way: is_under_way(directory),
            study: None,
            replay: OnceLock::new(),
        };
        if snapshot.is_under_way || !directory.join(index::FILE).exists() {
            return Ok((snapshot, None));
        }
        let study = Stored::of(Inputs::read(directory)?).load()?.study;
        let file = fs::read_to_string(directory.join(index::FILE)).ok();
        let outlines = file.and_then(|file| index::read(&file, &study));
        snapshot.study = outlines.is_some().then_some(study);
        Ok((snapshot, outlines))
    }

    pub fn study(&self) -> Result<&Study, Error> {
        self.study.as_ref().map_or_else(|| Ok(&self.runner()?.study), Ok)
    }

    pub fn replay(&self) -> Result<&Replay, Error> {
        let open = || Stored::open(&self.directory)?.replay();
        let replay = self.replay.get_or_init(|| open().map_err(|failure| failure.to_string()));
        replay.as_ref().map_err(Error::wrong)
    }

    pub fn runner(&self) -> Result<&Runner, Error> {
        Ok(&self.replay()?.runner)
    }

    /// So that a small bundle cannot ask for a huge replay.
    pub fn check_size(&self) -> Result<(), Error> {
        const LEAST_RECORD_BYTES: u64 = 100;
        if self.is_under_way {
            return Ok(());
        }
        let (path, results) = (self.directory.join(PREDICTIONS), self.study()?.trial_count());
        let held = path.metadata().map_err(cannot("read", &path))?.len() / LEAST_RECORD_BYTES;
        let too_few =
            || format!("{PREDICTIONS} is too short for the {results} results of this run");
        (results as u64 <= held).then_some(()).ok_or_else(|| too_few().into())
    }

    /// Plays one trial again, from the stored replies.
    pub fn outcome(&self, trial: Trial) -> Result<Outcome, Error> {
        Ok(Handle::current().block_on(self.runner()?.run_trial(trial, true))?)
    }
}
