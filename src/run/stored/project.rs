//! The user's files, with what an earlier run lends them: its standard library, and the tasks of a
//! file that was too large for it to keep.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Loader, Stream, file_name};
use crate::language::plan::Study;
use crate::models::store::Disk;
use crate::record::{Inputs, MANIFEST};

/// Where an unpacked bundle keeps the run that it was made from.
pub const ORIGINAL: &str = "runs/original";
/// Of a larger data file, a run keeps only the tasks that it loaded.
const MAX_KEPT_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub struct Project<'a> {
    disk: Disk,
    lender: Option<&'a Inputs>,
}

impl<'a> Project<'a> {
    pub fn borrowing_from(lender: Option<&'a Inputs>) -> Self {
        Self { disk: Disk::default(), lender }
    }

    /// The original run of the unpacked bundle that `file` belongs to.
    pub fn original_of(file: &str) -> Option<PathBuf> {
        let folders = Path::new(file).ancestors().skip(1).chain([Path::new("")]);
        folders.map(|folder| folder.join(ORIGINAL)).find(|run| run.join(MANIFEST).exists())
    }

    /// The files that a run of `study` keeps.
    pub fn files(self, study: &Study) -> HashMap<String, Arc<[u8]>> {
        let data = study.datasets.iter().flat_map(|dataset| &dataset.paths);
        let is_small = |path: &&String| {
            Path::new(path).metadata().is_ok_and(|file| file.len() <= MAX_KEPT_BYTES)
        };
        let (small, large): (Vec<_>, Vec<_>) = data.partition(is_small);
        let kept =
            small.into_iter().filter_map(|path| Some((path.clone(), self.disk.read(path).ok()?)));
        let mut files: HashMap<_, _> = kept.collect();
        files.extend(self.disk.files().into_iter().filter(|(path, _)| !large.contains(&path)));
        files
    }
}

impl Loader for Project<'_> {
    fn read(&self, path: &str) -> Result<Arc<[u8]>, String> {
        self.disk.read(path)
    }

    fn open(&self, path: &str) -> Result<Box<dyn Stream>, String> {
        self.disk.open(path)
    }

    fn digest(&self, path: &str, source: &str) -> Option<String> {
        let lent = || {
            let mut files = self.lender?.manifest.programs.iter();
            files
                .find(|(held, _)| file_name(held) == file_name(path))
                .map(|(_, digest)| digest.clone())
        };
        self.disk.digest(path, source).or_else(lent)
    }

    fn standard(&self, name: &str, built_in: Option<&str>) -> Option<String> {
        let lent = self.lender.and_then(|lender| lender.standard(name, None));
        lent.or_else(|| built_in.map(str::to_owned))
    }

    fn tasks(&self, call: &str, paths: &[String]) -> Option<Arc<[u8]>> {
        let lacks_a_file = paths.iter().any(|path| !Path::new(path).exists());
        self.lender.filter(|_| lacks_a_file)?.moved_tasks(call, paths)
    }
}
