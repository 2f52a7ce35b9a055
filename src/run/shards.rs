//! Checks that some directories are the shards of one run, each once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::SecondRun;
use crate::diagnostic::{Error, ErrorMessage};
use crate::record::{MANIFEST, Manifest, OpenRun, RELEASE, Shard, finish_publishing};

/// More missing shards than this are counted, not listed.
const MAX_LISTED: usize = 30;

struct ShardDirectory<'a> {
    path: &'a Path,
    shard: Shard,
    release: String,
    identity: String,
}

/// The directories in the order of their shards, or all that is wrong with them.
pub fn shards_in_order(directories: &[PathBuf], open_run: OpenRun) -> Result<Vec<&Path>, Error> {
    let mut errors = Vec::new();
    let mut shards = Vec::new();
    for path in directories {
        match ShardDirectory::read(path) {
            Ok(shard) => shards.push(shard),

            Err(error) => errors.extend(error.errors),
        }
    }
    // Each release spells identities in its own way.
    if shards.iter().any(|shard| shard.release != shards[0].release) {
        for shard in shards.iter_mut().filter(|shard| shard.release != RELEASE) {
            let run = open_run(shard.path)?;
            shard.identity = SecondRun::without_replies(&run, run.manifest.selection.clone())?
                .inputs
                .manifest
                .identity;
        }
    }
    // The run that most of them belong to is taken as the one that was meant.
    let followers = |shard: &&ShardDirectory| {
        shards.iter().filter(|other| other.why_foreign_to(shard).is_none()).count()
    };
    let Some(meant) = shards.iter().rev().max_by_key(followers) else { return Err(errors.into()) };
    let mut by_index = BTreeMap::<usize, &Path>::new();
    for directory in &shards {
        let ShardDirectory { path, shard, .. } = directory;
        if let Some(why) = directory.why_foreign_to(meant) {
            errors.push(ErrorMessage::new(why));
        } else if let Some(earlier) = by_index.insert(shard.index, path) {
            let message = format!(
                "shard {shard} is repeated, in {} and {}",
                earlier.display(),
                path.display()
            );
            errors.push(ErrorMessage::new(message));
        }
    }
    errors.extend(missing_shards(&by_index, meant.shard.count));
    if errors.is_empty() { Ok(by_index.into_values().collect()) } else { Err(errors.into()) }
}

impl<'a> ShardDirectory<'a> {
    fn read(path: &'a Path) -> Result<Self, Error> {
        let refusal = |why: &str| Error::wrong(format!("{} {why}", path.display()));
        finish_publishing(path)?;
        if !path.join(MANIFEST).exists() {
            return Err(refusal("holds no finished run"));
        }
        let manifest = Manifest::read(path)?;
        let shard = manifest.selection.shard.filter(|shard| shard.index < shard.count);
        let shard = shard.ok_or_else(|| refusal("is a whole run, not a shard"))?;
        Ok(Self { path, shard, release: manifest.release, identity: manifest.identity })
    }

    /// `None` if the two are of one run.
    fn why_foreign_to(&self, other: &Self) -> Option<String> {
        let name = self.path.display();
        let other_name = other.path.display();
        if self.identity != other.identity {
            Some(format!(
                "{name} does not belong to this run: its experiment differs from that of {other_name}"
            ))
        } else if self.shard.count != other.shard.count {
            Some(format!(
                "{name} does not belong to this run: it is one of {} shards, and {other_name} one \
                 of {}",
                self.shard.count, other.shard.count
            ))
        } else {
            None
        }
    }
}

fn missing_shards(by_index: &BTreeMap<usize, &Path>, count: usize) -> Option<ErrorMessage> {
    let missing = (0..count).filter(|index| !by_index.contains_key(index));
    let listed: Vec<_> = missing.take(MAX_LISTED).map(|index| format!("{index}/{count}")).collect();
    if listed.is_empty() {
        return None;
    }
    let mut message = format!("missing: shard {}", listed.join(", "));
    let unlisted = count - by_index.len() - listed.len();
    if unlisted > 0 {
        message += &format!(" and {unlisted} more");
    }
    Some(
        ErrorMessage::new(message)
            .help("run each with `cider run FILE --shard I/N`, or `cider submit` again"),
    )
}
