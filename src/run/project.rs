//! The user's files. In an unpacked bundle, the original run stands in for a file that was too
//! large for it to keep.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Loader, ProgramCode, StoredTasks, Stream, file_name};
use crate::language::plan::Study;
use crate::models::store::Disk;
use crate::record::{Inputs, MANIFEST};

/// Where an unpacked bundle keeps the run that it was made from.
pub const ORIGINAL: &str = "runs/original";
/// Of a larger data file, a run keeps only the tasks that it loaded.
const MAX_KEPT_BYTES: u64 = 4 << 20;

pub struct Project {
    disk: Disk,
    original: Option<Inputs>,
}

impl Project {
    pub fn new(original: Option<Inputs>) -> Self {
        Self { disk: Disk::default(), original }
    }

    /// The original run of the unpacked bundle that `file` belongs to.
    pub fn original_of(file: &str) -> Option<PathBuf> {
        let folders = Path::new(file).ancestors().skip(1).chain([Path::new("")]);
        folders.map(|folder| folder.join(ORIGINAL)).find(|run| run.join(MANIFEST).exists())
    }

    pub fn files_read(self) -> HashMap<String, Arc<[u8]>> {
        self.disk.files()
    }

    /// The files that a run of `study` keeps.
    pub fn files(self, study: &Study) -> HashMap<String, Arc<[u8]>> {
        let data_paths = study.datasets.iter().flat_map(|dataset| &dataset.paths);
        let is_small = |path: &&String| {
            Path::new(path).metadata().is_ok_and(|file| file.len() <= MAX_KEPT_BYTES)
        };
        let (small, large): (Vec<_>, Vec<_>) = data_paths.partition(is_small);
        let mut files = HashMap::new();
        for path in small {
            if let Ok(bytes) = self.disk.read(path) {
                files.insert(path.clone(), bytes);
            }
        }
        files.extend(self.disk.files().into_iter().filter(|(path, _)| !large.contains(&path)));
        files
    }

    fn digest_in_original(&self, path: &str) -> Option<String> {
        let mut programs = self.original.as_ref()?.manifest.named_program_files();
        let (_, digest) = programs.find(|(stored, _)| file_name(stored) == file_name(path))?;
        Some(digest.clone())
    }
}

impl Loader for Project {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        self.disk.read(path)
    }

    fn open(&self, path: &str) -> Result<Box<dyn Stream>, String> {
        self.disk.open(path)
    }

    fn digest(&self, path: &str, source: &str) -> Option<String> {
        self.disk.digest(path, source).or_else(|| self.digest_in_original(path))
    }

    fn code(&self, words: &[String], source: &str, key: &str) -> ProgramCode {
        let on_disk = self.disk.code(words, source, key);
        let Some(original) = self.original.as_ref().filter(|_| !on_disk.is_known) else {
            return on_disk;
        };
        // Code from outside the project is not in a bundle. If none of the rest has changed, the
        // program is taken for the one that ran.
        let is_unchanged =
            |digest| original.manifest.programs.values().any(|stored| stored == digest);
        if on_disk.digests.iter().all(is_unchanged) {
            original.code(words, source, key)
        } else {
            on_disk
        }
    }

    fn tasks(&self, call: &str, paths: &[String]) -> Option<StoredTasks> {
        let lacks_a_file = paths.iter().any(|path| !Path::new(path).exists());
        self.original.as_ref().filter(|_| lacks_a_file)?.moved_tasks(call, paths)
    }
}
