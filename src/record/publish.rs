//! Replaces a run's files all at once.
//!
//! The new files are made in `.partial/`. One rename of that folder, to `.publishing/`, is the
//! moment at which the directory changes from the old run to the new. The old files are then
//! removed, and only after that the new ones moved in, so the two never stand side by side. If the
//! process is killed on the way, the next command that opens the directory finishes the move.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::scratch::uninterrupted;
use super::{MANIFEST, damaged, files};
use crate::diagnostic::{Error, cannot};

/// Where a run that is under way keeps its inputs, its journals and its unfinished files.
pub const UNDER_WAY: &str = ".partial";
const PUBLISHING: &str = ".publishing";
const PLAN: &str = "publish.json";

/// By their paths within the run's directory.
#[derive(Serialize, Deserialize)]
struct PublishPlan {
    new_files: Vec<String>,
    /// Those of the earlier run that the new one lacks.
    stale_files: Vec<String>,
}

/// Whether `directory` holds a run, finished or not.
pub fn holds_a_run(directory: &Path) -> bool {
    directory.join(MANIFEST).exists()
        || is_under_way(directory)
        || directory.join(PUBLISHING).exists()
}

/// Whether a run was started in `directory`, and has not come to its end.
pub fn is_under_way(directory: &Path) -> bool {
    directory.join(UNDER_WAY).join(MANIFEST).exists()
}

/// Puts `new_files`, which lie in the folder of the run under way, in the place of `old_files`.
pub fn publish(
    directory: &Path,
    new_files: Vec<String>,
    old_files: Vec<String>,
) -> Result<(), Error> {
    make_room(&new_files, directory)?;
    let replaced: HashSet<_> = new_files.iter().collect();
    let stale_files = old_files.into_iter().filter(|name| !replaced.contains(name)).collect();
    let plan = PublishPlan { new_files, stale_files };
    let staged = directory.join(UNDER_WAY);
    files::write(&staged.join(PLAN), json!(plan).to_string())?;
    uninterrupted(|| {
        fs::rename(&staged, directory.join(PUBLISHING)).map_err(cannot("write to", directory))?;
        finish_publishing(directory)
    })
}

/// Does nothing unless a run is being moved in. It can be stopped and repeated at any point.
pub fn finish_publishing(directory: &Path) -> Result<(), Error> {
    let folder = directory.join(PUBLISHING);
    let plan_path = folder.join(PLAN);
    if let Ok(plan_file) = File::options().read(true).write(true).open(&plan_path) {
        // Waits for a process that is at it. Some network file systems have no locks.
        plan_file.lock().ok();
        if let Ok(bytes) = fs::read(&plan_path) {
            let plan =
                serde_json::from_slice(&bytes).map_err(|error| damaged(&plan_path, error))?;
            carry_out(&plan, &folder, directory)?;
            fs::remove_file(&plan_path).map_err(cannot("remove", &plan_path))?;
        }
    } else if plan_path.exists() {
        let message =
            format!("the run in {} was killed while its files were moved in", directory.display());
        return Err(Error::wrong(message)
            .help("open it once as a user who may write there, or open a copy"));
    }
    fs::remove_dir_all(&folder).ok();
    Ok(())
}

fn carry_out(plan: &PublishPlan, folder: &Path, directory: &Path) -> Result<(), Error> {
    let unmoved =
        plan.new_files.iter().filter(|name| is_inside(name) && folder.join(name).exists());
    let unmoved: Vec<_> = unmoved.cloned().collect();
    remove_files(directory, plan.stale_files.iter().chain(&unmoved));
    move_files(&unmoved, folder, directory)
}

/// Also removes a folder that this leaves empty.
pub fn remove_files<'a>(directory: &Path, names: impl IntoIterator<Item = &'a String>) {
    let mut folders = BTreeSet::new();
    for name in names.into_iter().filter(|name| is_inside(name)) {
        let parents = Path::new(name).ancestors().skip(1).filter(|folder| *folder != Path::new(""));
        // A link may lead anywhere.
        if parents.clone().all(|folder| !directory.join(folder).is_symlink()) {
            fs::remove_file(directory.join(name)).ok();
            folders.extend(parents);
        }
    }
    for folder in folders.into_iter().rev() {
        fs::remove_dir(directory.join(folder)).ok();
    }
}

/// Moves these files from one folder to another. If something is in the way of one, none is moved.
fn move_files(names: &[String], from: &Path, to: &Path) -> Result<(), Error> {
    make_room(names, to)?;
    for name in names {
        let target = to.join(name);
        fs::rename(from.join(name), &target).map_err(cannot("write", &target))?;
    }
    Ok(())
}

fn make_room(names: &[String], directory: &Path) -> Result<(), Error> {
    for name in names {
        let target = directory.join(name);
        fs::create_dir_all(target.parent().unwrap_or(directory))
            .map_err(cannot("write", &target))?;
        if target.is_dir() {
            return Err(Error::io("write", &target, &io::ErrorKind::IsADirectory.into()));
        }
    }
    Ok(())
}

/// A list of files may come from a stranger.
pub(super) fn is_inside(name: &str) -> bool {
    Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
}
