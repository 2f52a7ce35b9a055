//! The runs and bundles under a path. A request can name only what is found here.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde_json::Value as Json;

use super::run::Run;
use super::snapshot::{Stamp, is_under_way};
use crate::diagnostic::{Error, cannot, count};
use crate::record::{Bundle, METADATA, is_bundle};
use crate::run::stored::Stored;

/// Folders below the path in which runs are looked for.
const MAX_DEPTH: usize = 3;
/// Runs held in memory.
const MAX_OPEN: usize = 4;

/// How far a bundle is trusted.
pub struct Trust {
    pub max_bytes: u64,
    pub encoder: Option<PathBuf>,
}

pub struct RunCatalog {
    root: PathBuf,
    trust: Trust,
    /// The one used last is at the front.
    open: Mutex<VecDeque<(String, Arc<Run>)>>,
}

struct Found {
    name: String,
    path: PathBuf,
}

/// `Run` in `runs.js`.
#[derive(Serialize)]
pub struct Summary {
    name: String,
    status: String,
    /// Seconds since 1970.
    changed: u64,
    results: Json,
    failed: Json,
    simulated: bool,
    models: Vec<String>,
    methods: Vec<String>,
}

impl RunCatalog {
    /// `root` is a run, a bundle, or a folder that holds some or soon will.
    pub fn new(root: PathBuf, trust: Trust) -> Result<Self, Error> {
        let found = fs::metadata(&root).map_err(|error| {
            cannot("read", &root)(error).help("name a run, a bundle, or a folder of them")
        })?;
        let catalog = Self { root, trust, open: Mutex::default() };
        if !found.is_dir() {
            catalog.open(&own_name(&catalog.root))?;
        }
        Ok(catalog)
    }

    /// What it holds, in words.
    pub fn contents(&self) -> String {
        format!("{} in {}", count(self.find().len(), "run"), self.root.display())
    }

    /// The newest first.
    pub(super) fn runs(&self) -> Vec<Summary> {
        let mut runs: Vec<_> = self.find().into_iter().map(Found::summary).collect();
        runs.sort_by(|one, other| (other.changed, &one.name).cmp(&(one.changed, &other.name)));
        runs
    }

    pub(super) fn open(&self, name: &str) -> Result<Arc<Run>, Error> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let held = open.iter().position(|(held, _)| held == name).and_then(|at| open.remove(at));
        let run = match held.filter(|(_, run)| !run.is_of_an_earlier_bundle()) {
            Some((_, run)) => run,
            None => Arc::new(self.load(name)?),
        };
        open.push_front((name.into(), run.clone()));
        open.truncate(MAX_OPEN);
        Ok(run)
    }

    fn load(&self, name: &str) -> Result<Run, Error> {
        let Found { path, .. } = (self.find().into_iter().find(|found| found.name == name))
            .ok_or_else(|| format!("{} holds no run `{name}`", self.root.display()))?;
        if path.is_dir() {
            return Ok(Run::at(path));
        }
        let (max_bytes, encoder) = (self.trust.max_bytes, self.trust.encoder.clone());
        Run::in_bundle(Bundle { path, max_bytes, encoder })
    }

    fn find(&self) -> Vec<Found> {
        if !self.root.is_dir() || Stored::exists(&self.root) {
            return vec![Found { name: own_name(&self.root), path: self.root.clone() }];
        }
        let mut found = Vec::new();
        search(&self.root, "", MAX_DEPTH, &mut found);
        found
    }
}

fn own_name(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

fn search(folder: &Path, prefix: &str, depth: usize, found: &mut Vec<Found>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, own) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let name = format!("{prefix}{own}");
        if own.starts_with('.') {
            continue;
        }
        if Stored::exists(&path) || path.is_file() && is_bundle(&path) {
            found.push(Found { name: name.clone(), path: path.clone() });
        }
        if depth > 1 && path.is_dir() {
            search(&path, &format!("{name}/"), depth - 1, found);
        }
    }
}

impl Found {
    fn summary(self) -> Summary {
        let Self { name, path } = self;
        let (status, changed) = match path.is_dir() {
            true => (is_under_way(&path).then_some("unfinished"), Stamp::of(&path).changed()),
            false => (Some("bundle"), path.metadata().and_then(|file| file.modified()).ok()),
        };
        // A run without readable metadata is still listed, by its name.
        let metadata = fs::read(path.join(METADATA)).ok().filter(|_| status.is_none());
        let metadata: Json =
            metadata.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or(Json::Null);
        let settings = &metadata["settings"];
        let mut models: Vec<_> = (settings["models"].as_array().into_iter().flatten())
            .filter_map(|model| Some(model["name"].as_str()?.to_owned()))
            .collect();
        models.sort();
        models.dedup();
        let methods = settings["cells"][0]["methods"].as_object();
        let seconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).ok();
        Summary {
            name,
            status: status.or(metadata["status"].as_str()).unwrap_or("unknown").into(),
            changed: changed.and_then(seconds).map_or(0, |since| since.as_secs()),
            results: metadata["results"].clone(),
            failed: metadata["failed"].clone(),
            simulated: metadata["simulated"] == true,
            models,
            methods: methods.into_iter().flat_map(|methods| methods.keys().cloned()).collect(),
        }
    }
}
