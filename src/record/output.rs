//! The one way in which a command's files reach the user's folders. Without `--force` it replaces
//! no input, and no file but one that the same command wrote and that nobody has changed since.

mod doubtful;
mod written;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use super::Checksum;
use super::files::DraftFile;
use super::publish::remove_files;
use super::scratch::uninterrupted;
use crate::diagnostic::{Error, cannot};
use written::WrittenFiles;

/// What a command may replace.
#[derive(Clone, Default)]
pub struct Overwrite {
    pub force: bool,
    /// As canonical paths.
    inputs: HashSet<PathBuf>,
}

impl Overwrite {
    pub fn new(force: bool) -> Self {
        Self { force, inputs: HashSet::new() }
    }

    /// The same for a command that reads these files.
    pub fn reading(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut overwrite = self.clone();
        overwrite.inputs.extend(inputs.into_iter().filter_map(|path| fs::canonicalize(path).ok()));
        overwrite
    }

    fn is_input(&self, path: &Path) -> bool {
        fs::canonicalize(path).is_ok_and(|path| self.inputs.contains(&path))
    }
}

/// The files that one command writes into a folder. All are put in place together, or none.
pub struct OutputFolder {
    path: PathBuf,
    /// `None` if it may replace not even what it wrote itself.
    command: Option<&'static str>,
    overwrite: Overwrite,
    /// The files that the command wrote earlier. One without a checksum is its own in any state.
    own: HashSet<(String, Option<Checksum>)>,
    /// Those of them that the user may have edited, though nothing proves it.
    doubtful: Vec<(String, Checksum)>,
    drafts: Vec<(String, DraftFile)>,
}

impl OutputFolder {
    pub fn new(path: &Path, command: &'static str, overwrite: &Overwrite) -> Self {
        let written = WrittenFiles::read(path).by(command);
        let own = written.map(|(name, checksum)| (name, Some(checksum))).collect();
        Self { command: Some(command), own, ..Self::for_new_files(path, overwrite) }
    }

    /// For files that are the user's as soon as they are written, such as a starter experiment.
    pub fn for_new_files(path: &Path, overwrite: &Overwrite) -> Self {
        Self {
            path: path.into(),
            command: None,
            overwrite: overwrite.clone(),
            own: HashSet::new(),
            doubtful: Vec::new(),
            drafts: Vec::new(),
        }
    }

    /// The folder of a single file, and the file's name in it. A symbolic link is followed.
    pub fn split(file: &Path) -> (PathBuf, String) {
        let target = fs::canonicalize(file).ok().filter(|_| file.is_symlink() && file.is_file());
        let file = target.as_deref().unwrap_or(file);
        match (file.parent(), file.file_name()) {
            (Some(folder), Some(name)) => (folder.into(), name.to_string_lossy().into()),
            _ => (PathBuf::new(), file.to_string_lossy().into()),
        }
    }

    /// Counts a file as the command's own, where something else vouches for that.
    pub fn claim(&mut self, name: &str, checksum: Option<Checksum>) {
        self.own.insert((name.into(), checksum));
    }

    /// Fails if writing `name` would lose something. `new` is the file that would take its place.
    pub fn check(&self, name: &str, new: Option<&Path>) -> Result<(), Error> {
        let path = self.path.join(name);
        // A device or a pipe has no content to lose, and writing to a folder fails by itself.
        let Some(existing) = fs::metadata(&path).ok().filter(fs::Metadata::is_file) else {
            return Ok(());
        };
        if self.overwrite.force {
            return Ok(());
        }
        if self.overwrite.is_input(&path) {
            let message = format!("{} is both an input and an output", path.display());
            return Err(Error::usage(message).help("give the output another name"));
        }
        if existing.len() == 0 || self.is_own(name) {
            return Ok(());
        }
        if let Some(new) = new
            && Checksum::of_file(new)? == Checksum::of_file(&path)?
        {
            return Ok(());
        }
        let why = if self.own.iter().any(|(own, _)| own == name) {
            "was changed after cider wrote it"
        } else {
            "already exists"
        };
        Err(Error::wrong(format!("{} {why}, and would be replaced", path.display()))
            .help("move it away or write elsewhere, or replace it with `--force`"))
    }

    fn is_own(&self, name: &str) -> bool {
        let has = |checksum| self.own.contains(&(name.to_owned(), checksum));
        has(None) || Checksum::of_file(&self.path.join(name)).is_ok_and(|found| has(Some(found)))
    }

    /// The files that the command wrote earlier, and that may be removed.
    pub fn own_files(&self) -> Vec<String> {
        let names: HashSet<_> = self.own.iter().map(|(name, _)| name).collect();
        let is_removable = |name: &&String| {
            let path = self.path.join(name);
            path.is_file() && !self.overwrite.is_input(&path) && self.is_own(name)
        };
        names.into_iter().filter(is_removable).cloned().collect()
    }

    /// A file to fill, which takes its place at [`Self::finish`].
    pub fn create(&mut self, name: &str) -> Result<File, Error> {
        let path = self.path.join(name);
        // Renaming over a device or a pipe would remove it.
        if fs::metadata(&path).is_ok_and(|existing| !existing.is_file()) {
            return File::create(&path).map_err(cannot("write", &path));
        }
        let (draft, file) = DraftFile::of(&path).map_err(cannot("write", &path))?;
        self.drafts.push((name.into(), draft));
        Ok(file)
    }

    pub fn add(&mut self, name: &str, content: impl AsRef<[u8]>) -> Result<(), Error> {
        self.create(name)?.write_all(content.as_ref()).map_err(cannot("write", &self.path_of(name)))
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Puts the files in place, if every one of them may be.
    pub fn finish(self) -> Result<(), Error> {
        self.finish_removing(Vec::new())
    }

    /// Also removes what the command wrote earlier, and has not written again.
    pub fn finish_and_remove_stale(self) -> Result<(), Error> {
        let mut stale = self.own_files();
        stale.retain(|name| self.drafts.iter().all(|(new, _)| new != name));
        self.finish_removing(stale)
    }

    fn finish_removing(self, stale: Vec<String>) -> Result<(), Error> {
        let mut unlisted = Vec::new();
        for (name, draft) in &self.drafts {
            self.check(name, Some(draft.path()))?;
            let checksum = Checksum::of_file(draft.path())?;
            let is_known = |checksum| self.own.contains(&(name.clone(), checksum));
            if !is_known(None) && !is_known(Some(checksum)) {
                unlisted.push((name.clone(), checksum));
            }
        }
        // Ctrl-C between two of them would leave the files of two commands side by side.
        uninterrupted(|| {
            remove_files(&self.path, &stale);
            for (name, draft) in &self.drafts {
                draft.put_in_place().map_err(cannot("write", &self.path_of(name)))?;
            }
            match self.command {
                Some(command) => WrittenFiles::update(&self.path, command, unlisted, &stale),
                None => Ok(()),
            }
        })
    }

    /// Strikes the command's files from the folder's list, once something else vouches for them.
    pub fn forget(self) -> Result<(), Error> {
        let Some(command) = self.command else { return Ok(()) };
        let names: Vec<_> = self.own.into_iter().map(|(name, _)| name).collect();
        uninterrupted(|| WrittenFiles::update(&self.path, command, Vec::new(), &names))
    }
}

/// Writes a command's only file.
pub fn write_output(
    path: &Path,
    content: impl AsRef<[u8]>,
    command: &'static str,
    overwrite: &Overwrite,
) -> Result<(), Error> {
    let (folder, name) = OutputFolder::split(path);
    let mut outputs = OutputFolder::new(&folder, command, overwrite);
    outputs.add(&name, content)?;
    outputs.finish()
}
