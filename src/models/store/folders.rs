//! Where caches lie: the main one, that of each shard, and a run's own.

use std::fs;
use std::path::{Path, PathBuf};

use crate::record::Shard;

const SHARD_PREFIX: &str = "shard-";

/// Shards may run on different hosts, which cannot write to one database.
pub fn shard_cache(main: &Path, Shard { index, count }: Shard) -> PathBuf {
    main.join(format!("{SHARD_PREFIX}{index}-of-{count}"))
}

/// The main cache, and then those of its shards.
pub fn all_caches(main: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(main).into_iter().flatten().flatten();
    let of_shards =
        entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(SHARD_PREFIX));
    let mut folders: Vec<_> = of_shards.map(|entry| entry.path()).collect();
    folders.sort();
    folders.insert(0, main.into());
    folders
}

/// For the results of programs that only the run in `directory` may reuse.
pub fn run_cache(directory: &Path) -> PathBuf {
    directory.join(".program-cache")
}
