//! Reads and writes whole files, with errors that name the path. Writing here asks no questions, so
//! it is for folders that the program made itself; an `OutputFolder` writes to the user's.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::scratch::Scratch;
use crate::diagnostic::{Error, cannot};

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    if path.is_dir() {
        let folder = path.display();
        return Err(Error::wrong(format!("{folder} is a folder, and a file is needed"))
            .help(format!("name the files in it, as in `{}`", path.join("*.jsonl").display())));
    }
    fs::read(path).map_err(|error| Error::io("read", path, &error))
}

/// Creates missing directories. A crash leaves the old file or the new one, never half of either.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let unwritable = cannot("write", path);
    let (draft, mut file) = DraftFile::of(path).map_err(&unwritable)?;
    file.write_all(content.as_ref()).map_err(&unwritable)?;
    draft.put_in_place().map_err(&unwritable)
}

/// A file under a name of its own, which takes another's place once it is whole.
pub struct DraftFile {
    scratch: Scratch,
    /// What the path really names: a symbolic link stays a link.
    target: PathBuf,
}

impl DraftFile {
    pub fn of(path: &Path) -> io::Result<(Self, File)> {
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let directory = target.parent().unwrap_or(&target);
        let (scratch, file) = Scratch::file_in(directory)?;
        if let Ok(existing) = fs::metadata(&target) {
            file.set_permissions(existing.permissions())?;
        }
        Ok((Self { scratch, target }, file))
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    pub fn put_in_place(&self) -> io::Result<()> {
        fs::rename(self.scratch.path(), &self.target)
    }
}
