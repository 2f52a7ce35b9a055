//! Unfinished files and folders, and clearing them away at Ctrl-C while work goes on in other
//! threads.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::diagnostic::{Error, ExitStatus, cannot};

/// Held for a step that Ctrl-C must not divide. Always locked before [`LITTER`].
static STEP: Mutex<()> = Mutex::new(());
static LITTER: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Takes a short step wholly before Ctrl-C clears up, or not at all. Steps do not nest.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    let _held = STEP.lock();
    step()
}

/// Creates missing parents too, but never one that Ctrl-C has just cleared away.
pub fn create_folder(path: &Path) -> io::Result<()> {
    uninterrupted(|| fs::create_dir_all(path))
}

/// A file or folder that is removed when dropped, or at Ctrl-C.
pub struct Scratch(PathBuf);

impl Scratch {
    fn at(path: PathBuf) -> Self {
        LITTER.lock().push(path.clone());
        Self(path)
    }

    /// A new, hidden file within `parent`, which is created if need be.
    pub fn file_in(parent: &Path) -> io::Result<(Self, File)> {
        uninterrupted(|| {
            fs::create_dir_all(parent)?;
            // Unlike `tempfile_in`, this leaves the permissions to the umask.
            let made = tempfile::Builder::new().make_in(parent, |path| File::create_new(path))?;
            let (file, path) = made.keep()?;
            Ok((Self::at(path), file))
        })
    }

    /// A new, hidden folder within `parent`.
    pub fn folder_in(parent: &Path) -> Result<Self, Error> {
        uninterrupted(|| {
            let folder = tempfile::tempdir_in(parent).map_err(cannot("write to", parent))?;
            Ok(Self::at(folder.keep()))
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut all = LITTER.lock();
        all.extract_if(.., |path| *path == self.0).for_each(|path| clear(&path));
    }
}

/// Keeps both locks to the end, so that work which loses its files can neither make them again nor
/// leave first, with an error.
pub fn discard_and_exit(status: ExitStatus) -> ! {
    let _held = STEP.lock();
    let all = LITTER.lock();
    all.iter().for_each(|path| clear(path));
    std::process::exit(status as i32)
}

/// Another thread may still be adding files, so it takes several tries.
fn clear(path: &Path) {
    const TRIES: usize = 64;
    for _ in (0..TRIES).take_while(|_| path.exists()) {
        fs::remove_dir_all(path).or_else(|_| fs::remove_file(path)).ok();
    }
}
