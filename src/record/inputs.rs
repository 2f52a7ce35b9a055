//! `inputs/`: every file that a run read, the tasks that it loaded and its set-up, each under its
//! SHA-256.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::manifest::{INPUTS, LoadedTasks};
use super::{FORMAT_VERSION, MANIFEST, Manifest, Setup, damaged, files, push_json_line};
use crate::data::{Shuffler, TaskRow};
use crate::diagnostic::{DataNotes, Error, Loader, ProgramCode, StoredTasks, cannot, file_name};
use crate::stats::hex;

/// What it takes to evaluate a run again. As a loader, it reads nothing but what it holds.
#[derive(Clone)]
pub struct Inputs {
    pub manifest: Manifest,
    /// By SHA-256.
    contents: BTreeMap<String, Arc<[u8]>>,
}

/// The tasks that one `data` of an experiment gave.
#[derive(Clone)]
pub struct Dataset {
    /// Its `load(...)`s as text, which names it in a stored run.
    pub call: String,
    pub paths: Vec<String>,
    pub rows: Arc<[TaskRow]>,
    pub notes: DataNotes,
}

impl Inputs {
    /// The manifest's files are added with [`Self::add_file`] and [`Self::add_standard_module`].
    pub fn new(manifest: Manifest) -> Self {
        Self { manifest, contents: BTreeMap::new() }
    }

    pub fn add_file(&mut self, path: String, bytes: Arc<[u8]>) {
        let digest = self.keep(bytes);
        self.manifest.files.insert(path, digest);
    }

    /// Keeps nothing of the file's earlier content, unless another input has it too.
    pub fn replace_file(&mut self, path: String, bytes: Arc<[u8]>) {
        self.add_file(path, bytes);
        let names = self.manifest.input_names();
        self.contents.retain(|digest, _| names.contains(&format!("{INPUTS}/{digest}")));
    }

    pub fn add_standard_module(&mut self, name: String, text: &str) {
        let digest = self.keep(text.as_bytes().into());
        self.manifest.standard.insert(name, digest);
    }

    fn keep(&mut self, bytes: Arc<[u8]>) -> String {
        let digest = hex(&Sha256::digest(&bytes));
        self.contents.insert(digest.clone(), bytes);
        digest
    }

    pub fn read(directory: &Path) -> Result<Self, Error> {
        let manifest = Manifest::read(directory)?;
        let mut contents = BTreeMap::new();
        let tasks = manifest.tasks.iter().map(|tasks| (&tasks.call, &tasks.sha256));
        for (name, digest) in manifest.files.iter().chain(&manifest.standard).chain(tasks) {
            contents.insert(digest.clone(), read_input(directory, name, digest)?.into());
        }
        Ok(Self { manifest, contents })
    }

    /// Each file that the run read and kept, by the path that named it.
    pub fn files(&self) -> impl Iterator<Item = (String, Arc<[u8]>)> {
        self.manifest
            .files
            .iter()
            .filter_map(|(path, digest)| Some((path.clone(), self.contents.get(digest)?.clone())))
    }

    /// The text of a standard module as the run used it.
    pub fn standard_module(&self, name: &str) -> Option<String> {
        let bytes = self.contents.get(self.manifest.standard.get(name)?)?;
        String::from_utf8(bytes.to_vec()).ok()
    }

    /// Writes all but the manifest, and gives the manifest that names what it wrote. `datasets` are
    /// needed only if the inputs were not read from a run.
    pub fn write(
        &self,
        setup: &Setup,
        datasets: &[Dataset],
        directory: &Path,
    ) -> Result<Manifest, Error> {
        let folder = directory.join(INPUTS);
        for (digest, bytes) in &self.contents {
            files::write(&folder.join(digest), bytes)?;
        }
        let mut manifest = Manifest { format_version: FORMAT_VERSION, ..self.manifest.clone() };
        let mut digests_by_list = HashMap::new();
        let mut digest_of = |tasks: &Arc<[TaskRow]>| {
            if let Some(digest) = digests_by_list.get(&tasks.as_ptr()) {
                return Ok(String::clone(digest));
            }
            let digest = write_tasks(tasks, &folder).map_err(cannot("write to", &folder))?;
            digests_by_list.insert(tasks.as_ptr(), digest.clone());
            Ok::<_, Error>(digest)
        };
        if manifest.tasks.is_empty() {
            for Dataset { call, paths, rows, notes } in datasets {
                let sha256 = digest_of(rows)?;
                manifest.tasks.push(LoadedTasks {
                    call: call.clone(),
                    paths: paths.clone(),
                    sha256,
                    notes: notes.clone(),
                });
            }
        }
        manifest.cell_tasks =
            setup.cells.iter().map(|cell| digest_of(&cell.tasks)).collect::<Result<_, _>>()?;
        let mut setup_json = Vec::new();
        push_json_line(&mut setup_json, setup);
        manifest.setup = hex(&Sha256::digest(&setup_json));
        files::write(&folder.join(&manifest.setup), setup_json)?;
        Ok(manifest)
    }

    /// The rows of the one stored `load(...)` that differs from `call` only in its files' folders.
    pub fn moved_tasks(&self, call: &str, paths: &[String]) -> Option<StoredTasks> {
        let wanted = without_folders(call, paths);
        let stored = self.manifest.tasks.iter();
        let mut alike: Vec<_> =
            stored.filter(|tasks| without_folders(&tasks.call, &tasks.paths) == wanted).collect();
        // Files of one name in several folders are told apart by the folder that holds each.
        if alike.len() > 1 {
            let folder = |path: &String| Some(Path::new(path).parent()?.file_name()?.to_owned());
            alike.retain(|tasks| tasks.paths.iter().map(folder).eq(paths.iter().map(folder)));
        }
        let [only] = alike[..] else { return None };
        self.stored_tasks(only)
    }

    fn stored_tasks(&self, loaded: &LoadedTasks) -> Option<StoredTasks> {
        let lines = self.contents.get(&loaded.sha256)?.clone();
        Some(StoredTasks { lines, notes: loaded.notes.clone() })
    }
}

impl Manifest {
    pub fn write(&self, directory: &Path) -> Result<(), Error> {
        files::write(&directory.join(MANIFEST), format!("{:#}\n", json!(self)))
    }

    /// The set-up with its tasks. No source is read.
    pub fn read_setup(&self, directory: &Path) -> Result<Setup, Error> {
        let path = directory.join(INPUTS).join(&self.setup);
        let bytes = read_input(directory, "the set-up", &self.setup)?;
        let mut setup: Setup =
            serde_json::from_slice(&bytes).map_err(|error| damaged(&path, error))?;
        let mut lists = HashMap::<&String, Arc<[TaskRow]>>::new();
        let mut shuffler = Shuffler::default();
        for (cell, digest) in setup.cells.iter_mut().zip(&self.cell_tasks) {
            if !lists.contains_key(digest) {
                let lines = read_input(directory, "the tasks", digest)?;
                let tasks = parse_tasks(&lines).map_err(|error| damaged(&path, error))?;
                lists.insert(digest, tasks.into());
            }
            let cell = Arc::make_mut(cell);
            cell.tasks = lists[digest].clone();
            cell.tasks_by_seed = shuffler.tasks_by_seed(&cell.tasks, &cell.seeds);
        }
        if !setup.is_consistent() {
            return Err(damaged(&path, "its parts do not fit together"));
        }
        Ok(setup)
    }
}

/// Reads the tasks that a run stored, a JSON line each.
pub fn parse_tasks(lines: &[u8]) -> serde_json::Result<Vec<TaskRow>> {
    serde_json::Deserializer::from_slice(lines).into_iter().collect()
}

fn read_input(directory: &Path, name: &str, digest: &str) -> Result<Vec<u8>, Error> {
    let changed = || {
        let message =
            format!("the copy of `{name}` in {} is not the one that was run", directory.display());
        Error::wrong(message)
    };
    // Anything else could name a file outside the directory.
    if digest.is_empty() || !digest.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(changed());
    }
    let bytes = files::read(&directory.join(INPUTS).join(digest))?;
    if hex(&Sha256::digest(&bytes)) != digest {
        return Err(changed());
    }
    Ok(bytes)
}

fn without_folders(call: &str, paths: &[String]) -> String {
    let mut call = call.to_owned();
    for path in paths {
        call = call.replace(path, file_name(path));
    }
    call
}

/// Gives the SHA-256, which is the file's name. The lines are not held in memory.
fn write_tasks(tasks: &[TaskRow], folder: &Path) -> io::Result<String> {
    let draft = folder.join("tasks");
    let mut file = BufWriter::new(File::create(&draft)?);
    let mut hasher = Sha256::new();
    let mut line = Vec::new();
    for task in tasks {
        line.clear();
        push_json_line(&mut line, task);
        hasher.update(&line);
        file.write_all(&line)?;
    }
    file.flush()?;
    let digest = hex(&hasher.finalize());
    fs::rename(draft, folder.join(&digest))?;
    Ok(digest)
}

impl Loader for Inputs {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        let stored = self.manifest.files.get(path).and_then(|digest| self.contents.get(digest));
        stored.cloned().ok_or_else(|| "the run did not store it".into())
    }

    fn tasks(&self, call: &str, _paths: &[String]) -> Option<StoredTasks> {
        let stored = self.manifest.tasks.iter().find(|tasks| tasks.call == call)?;
        self.stored_tasks(stored)
    }

    fn digest(&self, path: &str, _source: &str) -> Option<String> {
        let (_, digest) = self.manifest.named_program_files().find(|(named, _)| *named == path)?;
        Some(digest.clone())
    }

    /// It is never known, since what would start is the code on disk, which may have changed.
    fn code(&self, _words: &[String], _source: &str, key: &str) -> ProgramCode {
        let digests = self.manifest.imports.get(key).cloned().unwrap_or_default();
        let mut files = self.manifest.programs.clone();
        files.retain(|_, digest| digests.contains(digest));
        ProgramCode { digests, files, is_known: false }
    }
}
