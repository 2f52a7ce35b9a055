//! Reads a JSON file that states its `format_version`, and words the errors of stored files.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::diagnostic::Error;

/// A version above `known` is refused by its number, whatever else the file holds.
pub fn versioned<T: DeserializeOwned>(
    what: &str,
    path: &Path,
    bytes: &[u8],
    known: u32,
) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct VersionOnly {
        format_version: u32,
    }
    let unreadable = |error: serde_json::Error| {
        Error::wrong(format!("the {what} `{}` is damaged: {error}", path.display()))
            .help("restore the file from a copy, or use another directory")
    };
    let stated: VersionOnly = serde_json::from_slice(bytes).map_err(unreadable)?;
    if stated.format_version > known {
        return Err(too_new(what, path, stated.format_version, known));
    }
    serde_json::from_slice(bytes).map_err(unreadable)
}

pub fn too_new(what: &str, path: &Path, found: u32, known: u32) -> Error {
    let path = path.display();
    let message = format!(
        "the {what} `{path}` has format version {found}, but this cider reads up to {known}"
    );
    Error::wrong(message).help("upgrade cider, or use another directory")
}

/// For a file of a run's directory.
pub fn damaged(path: &Path, cause: impl fmt::Display) -> Error {
    Error::wrong(format!("{} is damaged: {cause}", path.display())).help(
        "restore it from a copy or a bundle, or run the experiment again with a new `--out`; no \
         cached reply is paid for twice",
    )
}
