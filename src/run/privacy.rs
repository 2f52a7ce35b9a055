//! Which files are no ordinary part of a project. A stranger's source can name any file, so the text
//! of these needs the user's consent before it goes to an unknown host.

use std::fs;
use std::path::{Path, PathBuf};

/// Those of `paths` that are hidden or outside the project of the file `entry`, wherever links lead.
pub fn private_files(
    entry: &str,
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Vec<String> {
    let roots = project_folders(entry);
    let is_hidden = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    let is_in_plain_sight = |file: PathBuf| {
        roots.iter().any(|root| file.strip_prefix(root).is_ok_and(|within| !is_hidden(within)))
    };
    let mut private = Vec::new();
    for path in paths {
        let path = path.as_ref();
        if path != Path::new(entry) && !fs::canonicalize(path).ok().is_none_or(is_in_plain_sight) {
            private.push(path.to_string_lossy().into_owned());
        }
    }
    private
}

/// The folder of `entry`, and the working directory unless that holds all of the user's files.
fn project_folders(entry: &str) -> Vec<PathBuf> {
    let home = std::env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    let is_too_wide = |folder: &PathBuf| {
        folder.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(folder))
    };
    let working = fs::canonicalize(".").ok().filter(|folder| !is_too_wide(folder));
    let own = fs::canonicalize(entry).ok().and_then(|file| Some(file.parent()?.to_owned()));
    working.into_iter().chain(own).collect()
}
