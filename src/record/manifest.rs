//! `inputs/manifest.json`: what a run was made from, and by which release. Every format has one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{
    Override, Selection, StatedClaim, UNDER_WAY, finish_publishing, is_default, is_under_way,
    versioned,
};
use crate::diagnostic::{DataNotes, Error};

pub const INPUTS: &str = "inputs";
pub const MANIFEST: &str = "inputs/manifest.json";
/// The version of a run's directory as a whole.
pub const FORMAT_VERSION: u32 = 3;
/// Whatever changes how results are decided needs a new version of the package.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    /// The release whose rules decided the results. Empty for one that did not say.
    #[serde(default)]
    pub release: String,
    pub experiment: String,
    /// Within a release, equal for runs whose results depend on the same things.
    pub identity: String,
    pub entry: String,
    pub overrides: Vec<Override>,
    pub selection: Selection,
    /// The SHA-256 of each file that was read, by the path that named it.
    pub files: BTreeMap<String, String>,
    /// The same for each standard module.
    pub standard: BTreeMap<String, String>,
    #[serde(default)]
    pub tasks: Vec<LoadedTasks>,
    /// The SHA-256 of each file that a program names or imports, even one too large to keep.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, String>,
    /// Which of those each program imports, by the key of its words.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub imports: BTreeMap<String, BTreeSet<String>>,
    /// The files of its programs that it did not keep, each with the line that holds a key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub withheld: BTreeMap<String, usize>,
    /// The files for its prompts that were hidden or outside the project.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub private_files: Vec<String>,
    /// The SHA-256 of the set-up.
    #[serde(default)]
    pub setup: String,
    /// The SHA-256 of each cell's tasks, in the order in which they are run.
    #[serde(default)]
    pub cell_tasks: Vec<String>,
    /// The claims as they stood before any result was seen.
    #[serde(default)]
    pub claims: Option<Vec<StatedClaim>>,
}

/// The rows that a `load(...)` gave.
#[derive(Clone, Serialize, Deserialize)]
pub struct LoadedTasks {
    pub call: String,
    pub paths: Vec<String>,
    pub sha256: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: DataNotes,
}

impl Manifest {
    pub fn read(directory: &Path) -> Result<Self, Error> {
        let path = directory.join(MANIFEST);
        let help = if directory.is_file() {
            "name a run's directory; `cider unpack` makes one of a bundle"
        } else {
            "name a directory that `cider run` has written"
        };
        let bytes = fs::read(&path).map_err(|error| Error::io("read", &path, &error).help(help))?;
        versioned("run", &path, &bytes, FORMAT_VERSION)
    }

    /// That of the finished run in `directory`, or else of the one under way there.
    pub fn of_any_run(directory: &Path) -> Result<Self, Error> {
        finish_publishing(directory)?;
        if is_under_way(directory) && !directory.join(MANIFEST).exists() {
            return Self::read(&directory.join(UNDER_WAY));
        }
        Self::read(directory)
    }

    pub fn is_same_run(&self, other: &Self) -> bool {
        self.release == other.release
            && self.identity == other.identity
            && self.selection.shard == other.selection.shard
    }

    /// Each file of the project that a program's words name, with its SHA-256. The others in
    /// `programs` count only as code that a program runs.
    pub fn named_program_files(&self) -> impl Iterator<Item = (&String, &String)> {
        self.programs.iter().filter(|(path, digest)| {
            let is_imported = self.imports.values().any(|digests| digests.contains(*digest));
            self.files.contains_key(*path) || !is_imported
        })
    }

    /// Whether one of its files is a program's text.
    pub fn is_source(&self, path: &str) -> bool {
        path == self.entry || path.ends_with(".cider")
    }

    pub fn is_of_this_release(&self) -> bool {
        self.format_version == FORMAT_VERSION && self.release == RELEASE
    }

    /// The path within the run's directory of each input, and last of the manifest itself.
    pub fn input_names(&self) -> Vec<String> {
        let mut digests: BTreeSet<_> = self.files.values().chain(self.standard.values()).collect();
        digests.extend(self.tasks.iter().map(|tasks| &tasks.sha256));
        digests.extend(&self.cell_tasks);
        digests.insert(&self.setup);
        let stored = digests.into_iter().filter(|digest| !digest.is_empty());
        stored.map(|digest| format!("{INPUTS}/{digest}")).chain([MANIFEST.into()]).collect()
    }
}
