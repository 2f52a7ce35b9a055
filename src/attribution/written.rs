//! The list of the files that `evaluate` wrote in a folder, so that the next can remove just those.

use std::fs;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use crate::diagnostic::Error;
use crate::record::files;

const FILE: &str = ".cider-written.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Written {
    version: u32,
    files: Vec<String>,
}

/// Removes the files of the last list that are not among `names`, which become the list.
pub fn replace(out: &Path, names: Vec<String>) -> Result<(), Error> {
    let (list, current) = (out.join(FILE), Written { version: VERSION, files: names });
    let last = fs::read(&list).ok().and_then(|it| serde_json::from_slice::<Written>(&it).ok());
    let last = last.into_iter().filter(|it| it.version == VERSION).flat_map(|it| it.files);
    for name in last.filter(|name| !current.files.contains(name)) {
        let (name, path) = (Path::new(&name), out.join(&name));
        let is_inside = name.components().all(|part| matches!(part, Component::Normal(_)))
            && !name
                .ancestors()
                .take_while(|it| !it.as_os_str().is_empty())
                .any(|it| out.join(it).is_symlink());
        if is_inside && path.is_file() {
            fs::remove_file(&path).map_err(|error| Error::io("remove", &path, &error))?;
            // This removes only the folders that are now empty.
            for folder in name.ancestors().skip(1).take_while(|it| !it.as_os_str().is_empty()) {
                fs::remove_dir(out.join(folder)).ok();
            }
        }
    }
    files::write(&list, serde_json::json!(current).to_string())
}
