//! Reads and writes whole files, with errors that name the path.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::Failure;

pub fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    fs::read(path).map_err(|error| Failure::io("read", path, &error))
}

/// Creates missing directories. A crash leaves the old file or the new one, never half of either.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Failure> {
    replace(path, content.as_ref()).map_err(|error| Failure::io("write", path, &error))
}

/// Fails if writing `out` would destroy one of the command's inputs.
pub fn refuse_to_overwrite(
    out: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Failure> {
    let Ok(target) = fs::canonicalize(out) else { return Ok(()) };
    if inputs.into_iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target)) {
        let message = format!("{} is both an input and an output", out.display());
        return Err(Failure::usage(message).help("give the output another name"));
    }
    Ok(())
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // Renaming over a device or a pipe would remove it.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, content);
    }
    // A symbolic link stays a link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let directory = path.parent().unwrap_or(&path);
    fs::create_dir_all(directory)?;
    // Unlike `tempfile_in`, this leaves the permissions to the umask.
    let mut file =
        tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(content)?;
    file.persist(&path)?;
    Ok(())
}
