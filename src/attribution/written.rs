//! The list of the files that `evaluate` wrote in a folder, so that the next can remove just those.

use std::fs;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use crate::diagnostic::Error;
use crate::record::files;

const FILE: &str = ".cider-written.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct WrittenFiles {
    version: u32,
    files: Vec<String>,
}

/// Removes the files of the last list that are not among `names`, which become the list.
pub fn replace(out: &Path, names: Vec<String>) -> Result<(), Error> {
    let list = out.join(FILE);
    for name in read_list(&list).unwrap_or_default() {
        if !names.contains(&name) {
            remove_inside(out, Path::new(&name))?;
        }
    }
    let current = WrittenFiles { version: VERSION, files: names };
    files::write(&list, serde_json::json!(current).to_string())
}

fn read_list(path: &Path) -> Option<Vec<String>> {
    let bytes = fs::read(path).ok()?;
    let list: WrittenFiles = serde_json::from_slice(&bytes).ok()?;
    (list.version == VERSION).then_some(list.files)
}

/// Leaves alone a name that leads out of `out`, since anyone may have written the list.
fn remove_inside(out: &Path, name: &Path) -> Result<(), Error> {
    let ancestors = || name.ancestors().take_while(|ancestor| !ancestor.as_os_str().is_empty());
    let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)))
        && !ancestors().any(|ancestor| out.join(ancestor).is_symlink());
    let path = out.join(name);
    if !is_inside || !path.is_file() {
        return Ok(());
    }
    fs::remove_file(&path).map_err(|error| Error::io("remove", &path, &error))?;
    // This removes only the folders that are now empty.
    for folder in ancestors().skip(1) {
        fs::remove_dir(out.join(folder)).ok();
    }
    Ok(())
}
