//! The runs and bundles under a path. A request can name only what is found here.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use parking_lot::Mutex;
use serde::Serialize;

use super::progress::RunState;
use super::run::{ViewedRun, time_modified};
use super::snapshot::ChangeStamp;
use crate::diagnostic::{Error, count};
use crate::record::{Bundle, FIGURES, Manifest, OpenRun, RunMetadata, holds_a_run, is_bundle};
use crate::report::sections::ReportInput;

/// Folders below the path in which runs are looked for.
const MAX_DEPTH: usize = 3;
/// Runs held in memory.
const MAX_OPEN: usize = 4;

/// How far a bundle is trusted.
pub struct BundleTrust {
    pub max_bytes: u64,
    pub encoder: Option<PathBuf>,
}

pub struct RunCatalog {
    root: PathBuf,
    trust: BundleTrust,
    open_run: OpenRun,
    /// By name. The one used last is at the front.
    viewed: Mutex<VecDeque<(String, Arc<ViewedRun>)>>,
    /// By path, so that a run's figures are read again only when it has changed.
    headlines: Mutex<HashMap<PathBuf, (ChangeStamp, Option<String>)>>,
}

/// A run's directory, or a bundle.
struct CatalogEntry {
    name: String,
    path: PathBuf,
}

/// `Run` in `runs.js`.
#[derive(Serialize)]
pub struct ListedRun {
    name: String,
    status: String,
    /// Seconds since 1970.
    changed: u64,
    results: Option<usize>,
    failed: Option<usize>,
    simulated: bool,
    models: BTreeSet<String>,
    methods: Vec<String>,
    /// The best row and the bill.
    headline: Option<String>,
}

impl RunCatalog {
    /// `root` is a run, a bundle, or a folder that holds some or soon will.
    pub fn new(root: PathBuf, trust: BundleTrust, open_run: OpenRun) -> Result<Self, Error> {
        let unreadable = |error| {
            Error::io("read", &root, &error).help("name a run, a bundle, or a folder of them")
        };
        let is_folder = fs::metadata(&root).map_err(unreadable)?.is_dir();
        let catalog =
            Self { root, trust, open_run, viewed: Mutex::default(), headlines: Mutex::default() };
        if !is_folder {
            catalog.open(&own_name(&catalog.root))?;
        }
        Ok(catalog)
    }

    /// What it holds, in words.
    pub fn contents(&self) -> String {
        format!("{} in {}", count(self.entries().len(), "run"), self.root.display())
    }

    /// The newest first.
    pub(super) fn runs(&self) -> Vec<ListedRun> {
        let mut runs: Vec<_> = self.entries().into_iter().map(|entry| self.listed(entry)).collect();
        runs.sort_by(|one, other| other.changed.cmp(&one.changed).then(one.name.cmp(&other.name)));
        runs
    }

    pub(super) fn open(&self, name: &str) -> Result<Arc<ViewedRun>, Error> {
        let mut viewed = self.viewed.lock();
        let position = viewed.iter().position(|(known, _)| known == name);
        let run = match position.and_then(|position| viewed.remove(position)) {
            Some((_, run)) if !run.is_of_a_replaced_bundle() => run,
            _ => Arc::new(self.load(name)?),
        };
        viewed.push_front((name.into(), run.clone()));
        viewed.truncate(MAX_OPEN);
        Ok(run)
    }

    fn load(&self, name: &str) -> Result<ViewedRun, Error> {
        let Some(CatalogEntry { path, .. }) =
            self.entries().into_iter().find(|entry| entry.name == name)
        else {
            return Err(format!("{} holds no run `{name}`", self.root.display()).into());
        };
        if path.is_dir() {
            return Ok(ViewedRun::at(path, self.open_run));
        }
        let bundle =
            Bundle { path, max_bytes: self.trust.max_bytes, encoder: self.trust.encoder.clone() };
        ViewedRun::in_bundle(bundle, self.open_run)
    }

    fn entries(&self) -> Vec<CatalogEntry> {
        if !self.root.is_dir() || holds_a_run(&self.root) {
            return vec![CatalogEntry { name: own_name(&self.root), path: self.root.clone() }];
        }
        let mut entries = Vec::new();
        find_entries(&self.root, "", MAX_DEPTH, &mut entries);
        entries
    }
}

fn own_name(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

fn find_entries(folder: &Path, prefix: &str, depth: usize, entries: &mut Vec<CatalogEntry>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let file_name = entry.file_name().to_string_lossy().into_owned();
        if file_name.starts_with('.') {
            continue;
        }
        let path = entry.path();
        let name = format!("{prefix}{file_name}");
        if holds_a_run(&path) || path.is_file() && may_be_a_bundle(&path) {
            entries.push(CatalogEntry { name: name.clone(), path: path.clone() });
        }
        if depth > 1 && path.is_dir() {
            find_entries(&path, &format!("{name}/"), depth - 1, entries);
        }
    }
}

/// One that was cut short has lost the mark at its end, and must not vanish from the list.
fn may_be_a_bundle(path: &Path) -> bool {
    is_bundle(path) || path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip"))
}

/// `None` for a run of an earlier format, whose figures take long to rebuild, and for a damaged one.
fn read_headline(directory: &Path, metadata: &RunMetadata) -> Option<String> {
    metadata.check_files(directory, &[FIGURES]).ok()?;
    let manifest = Manifest::read(directory).ok()?;
    let (setup, figures) = manifest.read_setup_and_figures(directory).ok()?;
    Some(ReportInput::of_finished(&setup, &figures, &manifest).headline())
}

impl RunCatalog {
    fn headline(&self, directory: &Path, metadata: &RunMetadata) -> Option<String> {
        let stamp = ChangeStamp::of(directory);
        let mut known = self.headlines.lock();
        if known.get(directory).is_none_or(|(earlier, _)| *earlier != stamp) {
            known.insert(directory.into(), (stamp, read_headline(directory, metadata)));
        }
        known.get(directory)?.1.clone()
    }

    /// A run without readable metadata is still listed, by its name.
    fn listed(&self, CatalogEntry { name, path }: CatalogEntry) -> ListedRun {
        let mut metadata = RunMetadata::default();
        let mut headline = None;
        let changed =
            if path.is_dir() { ChangeStamp::of(&path).last_change() } else { time_modified(&path) };
        match RunState::of(&path) {
            _ if is_bundle(&path) => metadata.status = "bundle".into(),
            _ if !path.is_dir() => metadata.status = "cut short, or not a bundle".into(),
            RunState::Running => metadata.status = "running".into(),
            RunState::Stopped => metadata.status = "stopped".into(),
            RunState::Unfinished => metadata.status = "unfinished".into(),
            RunState::Finished => {
                metadata = RunMetadata::read_or_empty(&path);
                headline = self.headline(&path, &metadata);
            }
        }
        let models = metadata.settings["models"].as_array().into_iter().flatten();
        let methods = metadata.settings["cells"][0]["methods"].as_object().into_iter().flatten();
        let since_1970 = changed.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        ListedRun {
            name,
            headline,
            changed: since_1970.map_or(0, |since| since.as_secs()),
            results: metadata.results,
            failed: metadata.failed,
            simulated: metadata.simulated,
            models: models.filter_map(|model| model["name"].as_str()).map(String::from).collect(),
            methods: methods.map(|(name, _)| name.clone()).collect(),
            status: if metadata.status.is_empty() { "unknown".into() } else { metadata.status },
        }
    }
}
