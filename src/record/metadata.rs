//! `run_metadata.json`: how a run went, which files it wrote, and their checksums. It is the only
//! file with clock times.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Checksum, damaged, files};
use crate::diagnostic::Error;

pub const METADATA: &str = "run_metadata.json";

/// The parts of the file that the program itself reads again. Every format has the first five.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RunMetadata {
    /// `complete`, or `incomplete` if results failed.
    pub status: String,
    pub results: Option<usize>,
    pub failed: Option<usize>,
    pub simulated: bool,
    pub settings: Json,
    /// The other files that the run wrote.
    pub outputs: Vec<String>,
    /// By the file's name.
    pub checksums: BTreeMap<String, Checksum>,
    /// Tells the very program that made the run from any other, even one of the same release.
    pub build: String,
    pub finished: String,
}

impl RunMetadata {
    pub fn read(directory: &Path) -> Result<Self, Error> {
        let path = directory.join(METADATA);
        serde_json::from_slice(&files::read(&path)?).map_err(|error| damaged(&path, error))
    }

    /// Empty if the directory has none that can be read.
    pub fn read_or_empty(directory: &Path) -> Self {
        Self::read(directory).unwrap_or_default()
    }

    /// Whether it is that of a finished run with no failed result.
    pub fn is_complete(&self) -> bool {
        self.status == "complete"
    }

    pub fn is_of_a_regrading(&self) -> bool {
        !self.settings["options"]["regraded"].is_null()
    }

    /// When the run wrote this file, which is its last. `None` for a copy, whose times say nothing.
    pub fn written_at(&self, directory: &Path) -> Option<SystemTime> {
        // `finished` is rounded down to a second, and was read just before the file was written.
        const LONGEST_DELAY: Duration = Duration::from_secs(2);
        let modified = directory.join(METADATA).metadata().ok()?.modified().ok()?;
        let finished = humantime::parse_rfc3339(&self.finished).ok()?;
        let delay = modified.duration_since(finished).unwrap_or_else(|early| early.duration());
        (delay <= LONGEST_DELAY).then_some(modified)
    }

    /// Whether its command was given just these runs under `option`, which is `merged` or `regraded`.
    pub fn was_made_from(&self, option: &str, directories: &[impl AsRef<Path>]) -> bool {
        let named = &self.settings["options"][option];
        let named = named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice);
        let place = |path: &Path| path.canonicalize().unwrap_or(path.into());
        let earlier: BTreeSet<_> =
            named.iter().filter_map(Json::as_str).map(|path| place(Path::new(path))).collect();
        earlier == directories.iter().map(|path| place(path.as_ref())).collect()
    }

    /// Fails unless each of these files is as the run wrote it.
    pub fn check_files(&self, directory: &Path, names: &[&str]) -> Result<(), Error> {
        for name in names {
            let Some(checksum) = self.checksums.get(*name) else {
                return Err(damaged(
                    &directory.join(METADATA),
                    format!("it has no checksum of {name}"),
                ));
            };
            checksum.check(&directory.join(name))?;
        }
        Ok(())
    }
}
