//! `inputs/`: every file that a run read and the tasks that it loaded, by content.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::manifest::{FOLDER, StoredTasks, VERSION};
use super::{MANIFEST, Manifest, READER, STATISTICS, Selection, files};
use crate::diagnostic::{Error, Loader, cannot, file_name};
use crate::language::plan::{Dataset, Study};
use crate::run::{ExperimentSource, release1};
use crate::stats::hex;

/// As a loader, it reads nothing but what it holds.
#[derive(Clone)]
pub struct Inputs {
    pub manifest: Manifest,
    /// By SHA-256.
    contents: BTreeMap<String, Arc<[u8]>>,
}

impl Inputs {
    /// `read` is each file that went into `study`.
    pub fn new(
        study: &Study,
        source: &ExperimentSource,
        selection: Selection,
        read: impl IntoIterator<Item = (String, Arc<[u8]>)>,
    ) -> Self {
        let mut contents = BTreeMap::new();
        let mut keep = |(name, bytes): (String, Arc<[u8]>)| {
            let digest = hex(&Sha256::digest(&bytes));
            contents.insert(digest.clone(), bytes);
            (name, digest)
        };
        let standard = study.program.sources.iter().filter(|module| module.is_standard);
        let standard = standard.map(|module| (module.name.clone(), module.text.as_bytes().into()));
        let manifest = Manifest {
            format_version: VERSION,
            began_as_format: VERSION,
            experiment: study.name.to_string(),
            identity: study.identity(),
            reader: READER.into(),
            statistics: STATISTICS.into(),
            entry: source.file.clone(),
            overrides: source.overrides.clone(),
            selection,
            files: read.into_iter().map(&mut keep).collect(),
            standard: standard.map(&mut keep).collect(),
            tasks: Vec::new(),
            programs: study.fingerprints.files.clone(),
            claims: None,
        };
        Self { manifest, contents }
    }

    pub fn read(directory: &Path) -> Result<Self, Error> {
        let (manifest, mut contents) = (Manifest::read(directory)?, BTreeMap::new());
        let tasks = manifest.tasks.iter().map(|tasks| (&tasks.call, &tasks.sha256));
        for (name, digest) in manifest.files.iter().chain(&manifest.standard).chain(tasks) {
            let changed = || {
                let directory = directory.display();
                format!("the copy of `{name}` in {directory} is not the one that was run")
            };
            // Anything else could name a file outside the directory.
            if !digest.bytes().all(|digit| digit.is_ascii_hexdigit()) {
                return Err(changed().into());
            }
            let bytes = files::read(&directory.join(FOLDER).join(digest))?;
            if hex(&Sha256::digest(&bytes)) != *digest {
                return Err(changed().into());
            }
            contents.insert(digest.clone(), bytes.into());
        }
        Ok(Self { manifest, contents })
    }

    /// The path of each of its files within the run's directory, the manifest last.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.contents.keys().map(|digest| format!("{FOLDER}/{digest}")).chain([MANIFEST.into()])
    }

    /// Writes them in the current format, with the tasks of `study`. Gives the files' names.
    pub fn write(&self, study: &Study, directory: &Path) -> Result<Vec<String>, Error> {
        let folder = directory.join(FOLDER);
        let unwritable = |error| cannot("write to", &folder)(error);
        fs::create_dir_all(&folder).map_err(unwritable)?;
        for (digest, bytes) in &self.contents {
            // The manifest of a run that is being resumed still names it.
            files::write(&folder.join(digest), bytes)?;
        }
        let statistics = STATISTICS.into();
        let mut manifest =
            Manifest { format_version: VERSION, statistics, ..self.manifest.clone() };
        let mut names: BTreeSet<_> = self.names().filter(|name| name != MANIFEST).collect();
        if manifest.tasks.is_empty() {
            for dataset in &study.datasets {
                let tasks = write_tasks(dataset, &folder).map_err(unwritable)?;
                names.insert(format!("{FOLDER}/{}", tasks.sha256));
                manifest.tasks.push(tasks);
            }
        }
        files::write(&directory.join(MANIFEST), format!("{:#}\n", serde_json::json!(manifest)))?;
        Ok(names.into_iter().chain([MANIFEST.into()]).collect())
    }

    /// The rows of the one stored `load(...)` that differs from `call` only in its files' folders.
    pub fn moved_tasks(&self, call: &str, paths: &[String]) -> Option<Arc<[u8]>> {
        let bare = |call: &str, paths: &[String]| {
            paths.iter().fold(call.to_owned(), |call, path| call.replace(path, file_name(path)))
        };
        let stored = self.manifest.tasks.iter();
        let mut alike = stored.filter(|tasks| bare(&tasks.call, &tasks.paths) == bare(call, paths));
        let only = alike.next().filter(|_| alike.next().is_none())?;
        self.contents.get(&only.sha256).cloned()
    }
}

fn write_tasks(dataset: &Dataset, folder: &Path) -> io::Result<StoredTasks> {
    let draft = folder.join("tasks");
    let mut file = BufWriter::new(File::create(&draft)?);
    let (mut hasher, mut line) = (Sha256::new(), Vec::new());
    for row in dataset.rows.iter() {
        line.clear();
        serde_json::to_writer(&mut line, row)?;
        line.push(b'\n');
        hasher.update(&line);
        file.write_all(&line)?;
    }
    file.flush()?;
    let sha256 = hex(&hasher.finalize());
    fs::rename(draft, folder.join(&sha256))?;
    Ok(StoredTasks { call: dataset.call.clone(), paths: dataset.paths.clone(), sha256 })
}

impl Loader for Inputs {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        let stored = self.manifest.files.get(path).and_then(|digest| self.contents.get(digest));
        stored.cloned().ok_or_else(|| "the run did not store it".into())
    }

    fn standard(&self, name: &str, _built_in: Option<&str>) -> Option<String> {
        let bytes = self.contents.get(self.manifest.standard.get(name)?)?;
        Some(release1::with_defaults(name, String::from_utf8(bytes.to_vec()).ok()?))
    }

    fn tasks(&self, call: &str, _paths: &[String]) -> Option<Arc<[u8]>> {
        let stored = self.manifest.tasks.iter().find(|tasks| tasks.call == call)?;
        self.contents.get(&stored.sha256).cloned()
    }

    fn digest(&self, path: &str, _source: &str) -> Option<String> {
        self.manifest.programs.get(path).cloned()
    }
}
