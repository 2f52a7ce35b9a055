//! A bundle as a project, with its replies in the cache.

use std::ffi::OsStr;
use std::fs::{self, DirEntry};
use std::io;
use std::path::Path;

use super::layout::Layout;
use super::stored::{ORIGINAL, Replay, Stored};
use super::{Console, ExperimentSource};
use crate::diagnostic::{Error, cannot};
use crate::models::DEFAULT_CACHE;
use crate::models::store::Cache;
use crate::record::scratch::{Scratch, uninterrupted};
use crate::record::{Bundle, Metadata, Shard, files};

/// Gives the words of the command that runs the project. It is made aside and moved in whole, so a
/// failure has nothing to remove from `out`.
pub fn unpack(bundle: &Bundle, out: &Path, console: &impl Console) -> Result<Vec<String>, Error> {
    refuse_if_taken(out, None)?;
    let nearest = out.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let scratch = Scratch::folder_in(nearest)?;
    let Project { words, shard } = write_project(bundle, scratch.path())?;
    uninterrupted(|| {
        fs::create_dir_all(out).map_err(cannot("create", out))?;
        // Until its parents exist, a path such as `new/../old` hides what it names.
        refuse_if_taken(out, scratch.path().file_name())?;
        move_entries(scratch.path(), out).map_err(cannot("write to", out))
    })?;
    if let Some(shard) = shard {
        let cache = out.join(DEFAULT_CACHE);
        console.warning(&format!("{} holds only the replies of shard {shard}", cache.display()));
    }
    Ok(words)
}

fn refuse_if_taken(out: &Path, own: Option<&OsStr>) -> Result<(), Error> {
    let is_own = |entry: io::Result<DirEntry>| entry.is_ok_and(|it| Some(&*it.file_name()) == own);
    if !out.exists() || fs::read_dir(out).is_ok_and(|mut entries| entries.all(is_own)) {
        return Ok(());
    }
    let failure = Error::wrong(format!("{} is not an empty directory", out.display()));
    Err(failure.help("name another with `--out`"))
}

fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    let entries: Vec<_> = fs::read_dir(from)?.collect::<Result<_, _>>()?;
    entries.iter().try_for_each(|entry| fs::rename(entry.path(), to.join(entry.file_name())))
}

struct Project {
    words: Vec<String>,
    shard: Option<Shard>,
}

fn write_project(bundle: &Bundle, out: &Path) -> Result<Project, Error> {
    let original = out.join(ORIGINAL);
    bundle.extract(&original)?;
    let Replay { runner, inputs, .. } = Stored::published(&original)?.replay()?;
    let Layout { entry, overrides, files } = Layout::new(&inputs, &runner.study.program.sources)?;
    for (name, content) in files {
        if out.join(&name).exists() {
            return Err(Error::wrong(format!("two files of this bundle would both be {name}")));
        }
        files::write(&out.join(name), content)?;
    }
    let cache = uninterrupted(|| Cache::open(&out.join(DEFAULT_CACHE)))?;
    for key in runner.stored.keys() {
        runner.stored.get(key)?.map(|reply| cache.put(key, reply)).transpose()?;
    }

    let manifest = inputs.manifest;
    let source = ExperimentSource { file: entry, experiment: Some(manifest.experiment), overrides };
    let mut words =
        [vec!["cider".into(), "run".into()], source.words(), vec!["--offline".into()]].concat();
    words.extend(manifest.selection.words());
    // The tasks that a call failed have no replies, and must fail again.
    let is_whole = Metadata::is_complete(&original) && manifest.selection.shard.is_none();
    words.extend((!is_whole && runner.study.calls_out()).then(|| "--allow-missing".into()));
    Ok(Project { words, shard: manifest.selection.shard })
}
