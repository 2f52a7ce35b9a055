//! A bundle as a project, with its replies in the cache.

use std::ffi::OsStr;
use std::fs::{self, DirEntry};
use std::io;
use std::path::Path;

use super::layout::ProjectLayout;
use super::{ExperimentSource, ORIGINAL, SecondRun};
use crate::diagnostic::{Console, Error, cannot};
use crate::models::DEFAULT_CACHE;
use crate::models::store::Cache;
use crate::record::scratch::{Scratch, uninterrupted};
use crate::record::{Bundle, OpenRun, Overwrite, Shard, files};

struct UnpackedProject {
    /// The words of the command that runs it.
    command: Vec<String>,
    shard: Option<Shard>,
    /// Why today's checker refuses its source, if it does.
    objection: Option<String>,
}

/// Gives the words of the command that runs the project. It is made aside and moved in whole, so a
/// failure has nothing to remove from `out`.
pub fn unpack(
    bundle: &Bundle,
    out: &Path,
    overwrite: &Overwrite,
    open_run: OpenRun,
    console: &impl Console,
) -> Result<Vec<String>, Error> {
    if !overwrite.force {
        refuse_if_taken(out, None)?;
    }
    let nearest = out.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let scratch = Scratch::folder_in(nearest)?;
    // A cache that is already there gains the replies, and loses none.
    let home_of_cache = if out.join(DEFAULT_CACHE).exists() { out } else { scratch.path() };
    let cache = home_of_cache.join(DEFAULT_CACHE);
    let project = write_project(bundle, scratch.path(), &cache, open_run)?;
    if let Some(cause) = &project.objection {
        console.warning(&format!("its source must be fixed before it runs again: {cause}"));
    }
    uninterrupted(|| {
        fs::create_dir_all(out).map_err(cannot("create", out))?;
        // Until its parents exist, a path such as `new/../old` hides what it names.
        if !overwrite.force {
            refuse_if_taken(out, scratch.path().file_name())?;
        }
        move_entries(scratch.path(), out).map_err(cannot("write to", out))
    })?;
    if let Some(shard) = project.shard {
        let cache = out.join(DEFAULT_CACHE);
        console.warning(&format!("{} holds only the replies of shard {shard}", cache.display()));
    }
    Ok(project.command)
}

fn refuse_if_taken(out: &Path, own: Option<&OsStr>) -> Result<(), Error> {
    let is_own =
        |entry: io::Result<DirEntry>| entry.is_ok_and(|entry| Some(&*entry.file_name()) == own);
    if !out.exists() || fs::read_dir(out).is_ok_and(|mut entries| entries.all(is_own)) {
        return Ok(());
    }
    Err(Error::wrong(format!("{} is not an empty directory", out.display()))
        .help("name another with `--out`, or write over its files with `--force`"))
}

/// A folder that both have is merged.
fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    let entries: Vec<_> = fs::read_dir(from)?.collect::<Result<_, _>>()?;
    for entry in entries {
        let target = to.join(entry.file_name());
        if target.is_dir() && entry.path().is_dir() {
            move_entries(&entry.path(), &target)?;
        } else {
            fs::rename(entry.path(), target)?;
        }
    }
    Ok(())
}

fn write_project(
    bundle: &Bundle,
    out: &Path,
    cache: &Path,
    open_run: OpenRun,
) -> Result<UnpackedProject, Error> {
    let original = out.join(ORIGINAL);
    bundle.extract(&original)?;
    let run = open_run(&original)?;
    let ProjectLayout { entry, overrides, files } = ProjectLayout::new(&run.inputs()?)?;
    for (name, content) in files {
        if out.join(&name).exists() {
            return Err(Error::wrong(format!("two files of this bundle would both be {name}")));
        }
        files::write(&out.join(name), content)?;
    }
    let cache = uninterrupted(|| Cache::open(cache))?;
    cache.put_all(run.replies())?;

    let selection = &run.manifest.selection;
    let source =
        ExperimentSource { file: entry, overrides, ..ExperimentSource::of_run(&run.manifest) };
    let mut command = vec!["cider".into(), "run".into()];
    command.extend(source.words());
    command.push("--offline".into());
    command.extend(selection.words());
    // The tasks that a call failed have no replies, nor have prompts that differ from another release's.
    let is_whole =
        run.failed() == 0 && selection.shard.is_none() && run.manifest.is_of_this_release();
    if !is_whole && run.setup.models.iter().any(|model| model.origin.is_real()) {
        command.push("--allow-missing".into());
    }
    let objection =
        SecondRun::without_replies(&run, selection.clone()).err().map(|error| error.first_cause());
    Ok(UnpackedProject { command, shard: selection.shard, objection })
}
