//! Reads and writes whole files, with errors that name the path.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::scratch::{Scratch, uninterrupted};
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
    write_with(path, |file| file.write_all(content.as_ref()).map_err(cannot("write", path)))
}

/// As [`write`], for content that `fill` makes.
pub fn write_with<T>(
    path: &Path,
    fill: impl FnOnce(&mut File) -> Result<T, Error>,
) -> Result<T, Error> {
    let unwritable = |error| Error::io("write", path, &error);
    // Renaming over a device or a pipe would remove it.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fill(&mut File::create(path).map_err(unwritable)?);
    }
    let (draft, mut file) = DraftFile::of(path).map_err(unwritable)?;
    let filled = fill(&mut file)?;
    draft.put_in_place().map_err(unwritable)?;
    Ok(filled)
}

/// Fails if writing `out` would destroy one of the command's inputs.
pub fn refuse_to_overwrite(
    out: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Error> {
    let Ok(target) = fs::canonicalize(out) else { return Ok(()) };
    if inputs.into_iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target)) {
        let message = format!("{} is both an input and an output", out.display());
        return Err(Error::usage(message).help("give the output another name"));
    }
    Ok(())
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

    pub fn put_in_place(&self) -> io::Result<()> {
        fs::rename(self.scratch.path(), &self.target)
    }
}

/// Ctrl-C cannot come between two of them, which would leave the files of two commands side by side.
pub fn put_all_in_place(drafts: &[DraftFile]) -> Result<(), Error> {
    let put_in_place =
        |draft: &DraftFile| draft.put_in_place().map_err(cannot("write", &draft.target));
    uninterrupted(|| drafts.iter().try_for_each(put_in_place))
}
