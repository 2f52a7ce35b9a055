//! `inputs/manifest.json`: what a run was made from, and by which rules.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Override, Selection, StatedClaim, versioned};
use crate::diagnostic::{Error, cannot};
use crate::run::ExperimentSource;

pub const FOLDER: &str = "inputs";
pub const MANIFEST: &str = "inputs/manifest.json";
/// The version of a run's directory as a whole.
pub const VERSION: u32 = 2;
/// The versions of this build's reader and statistics.
pub const READER: &str = env!("CIDER_READER");
pub const STATISTICS: &str = env!("CIDER_STATISTICS");

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    /// A run that release 1 began keeps that release's records.
    #[serde(default = "first_format")]
    pub began_as_format: u32,
    pub experiment: String,
    /// Equal for runs whose predictions depend on the same things.
    pub identity: String,
    /// The version that made all its readings; empty if no one version did.
    #[serde(default)]
    pub reader: String,
    /// The version that made its intervals.
    #[serde(default)]
    pub statistics: String,
    pub entry: String,
    pub overrides: Vec<Override>,
    pub selection: Selection,
    /// The SHA-256 of each file, by the path that named it.
    pub files: BTreeMap<String, String>,
    /// The same for each standard module.
    pub standard: BTreeMap<String, String>,
    #[serde(default)]
    pub tasks: Vec<StoredTasks>,
    /// The SHA-256 of each file that a program's arguments name, even one too large to keep.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, String>,
    /// The claims as they stood before any result was seen. Release 1 kept none.
    #[serde(default)]
    pub claims: Option<Vec<StatedClaim>>,
}

/// The rows that a `load(...)` gave.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoredTasks {
    pub call: String,
    pub paths: Vec<String>,
    pub sha256: String,
}

fn first_format() -> u32 {
    1
}

impl Manifest {
    pub fn read(directory: &Path) -> Result<Self, Error> {
        let path = directory.join(MANIFEST);
        let bytes = fs::read(&path).map_err(|error| {
            cannot("read", &path)(error).help(match directory.is_file() {
                true => "name a run's directory; `cider unpack` makes one of a bundle",
                false => "name a directory that `cider run` has written",
            })
        })?;
        Ok(versioned("run", &path, &bytes, VERSION)?)
    }

    pub fn source(&self) -> ExperimentSource {
        ExperimentSource {
            file: self.entry.clone(),
            experiment: Some(self.experiment.clone()),
            overrides: self.overrides.clone(),
        }
    }

    pub fn is_same_run(&self, other: &Self) -> bool {
        self.identity == other.identity && self.selection.shard == other.selection.shard
    }

    /// For a run that is read and evaluated wholly by this release.
    pub fn renew(&mut self) {
        (self.began_as_format, self.reader) = (VERSION, READER.into());
    }
}
