//! `.cider-written`: the files that commands wrote in a folder, each with its checksum.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::diagnostic::{Error, cannot};
use crate::record::Checksum;

/// It is JSON, but a search for `*.json` among the user's data must not find it.
const FILE: &str = ".cider-written";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct WrittenFiles {
    version: u32,
    /// By the path within the folder.
    files: BTreeMap<String, WrittenFile>,
}

#[derive(Serialize, Deserialize)]
struct WrittenFile {
    command: String,
    checksum: Checksum,
}

impl WrittenFiles {
    /// A list that cannot be read vouches for nothing, which is the safe side.
    pub fn read(folder: &Path) -> Self {
        let bytes = fs::read(folder.join(FILE)).unwrap_or_default();
        let list = serde_json::from_slice::<Self>(&bytes).ok();
        list.filter(|list| list.version == VERSION)
            .unwrap_or(Self { version: VERSION, files: BTreeMap::new() })
    }

    pub fn by(self, command: &'static str) -> impl Iterator<Item = (String, Checksum)> {
        let own = self.files.into_iter().filter(move |(_, file)| file.command == command);
        own.map(|(name, file)| (name, file.checksum))
    }

    pub fn update(
        folder: &Path,
        command: &str,
        added: Vec<(String, Checksum)>,
        removed: &[String],
    ) -> Result<(), Error> {
        let path = folder.join(FILE);
        if added.is_empty() && (removed.is_empty() || !path.exists()) {
            return Ok(());
        }
        // Two commands may write to one folder at once. Some file systems have no locks.
        let _lock = File::open(folder.join(".")).inspect(|folder| drop(folder.lock()));
        let mut list = Self::read(folder);
        for name in removed {
            list.files.remove(name);
        }
        for (name, checksum) in added {
            list.files.insert(name, WrittenFile { command: command.into(), checksum });
        }
        if list.files.is_empty() {
            return fs::remove_file(&path).map_err(cannot("remove", &path));
        }
        fs::write(&path, json!(list).to_string()).map_err(cannot("write", &path))
    }
}
