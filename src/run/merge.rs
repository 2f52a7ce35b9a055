//! Joins the shards of one run. Analyses need more than the records hold, so the whole study is run
//! again on the shards' replies, and must come to their results.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::again::for_each_pair;
use super::concealment::conceal_inherited_headers;
use super::invocation::Invocation;
use super::join::join_as_stored;
use super::launch::run_into;
use super::shards::shards_in_order;
use super::{EndedRun, Progress, SecondRun};
use crate::diagnostic::Error;
use crate::models::broker::raise_open_file_limit;
use crate::models::store::{Cache, StoreError};
use crate::record::{OpenRun, Overwrite, RunDirectory, RunMetadata, Selection, StoredRun};

pub fn merge(
    directories: &[PathBuf],
    out: &Path,
    cache: &Path,
    overwrite: &Overwrite,
    open_run: OpenRun,
    progress: &impl Progress,
) -> Result<EndedRun, Error> {
    let paths = shards_in_order(directories, open_run)?;
    let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    let invocation = Invocation::now(json!({ "merged": names }));
    // Each shard holds a file open.
    raise_open_file_limit();
    let shards = paths.into_iter().map(open_run).collect::<Result<Vec<_>, _>>()?;
    let directory = RunDirectory::lock(out, overwrite)?;
    refuse_to_replace_a_whole_run(out, directories, overwrite)?;
    let first = &shards[0].manifest;
    let is_of_one_earlier_release = !first.is_of_this_release()
        && shards.iter().all(|shard| shard.manifest.release == first.release);
    let ended = match merge_by_running(&shards, &directory, &invocation, progress) {
        Err(_) if is_of_one_earlier_release => join_as_stored(&shards, &directory, &invocation)?,
        ended => ended?,
    };
    directory.publish(ended.staged.files.clone(), progress)?;
    if let Err(error) = add_to_cache(&shards, cache) {
        progress.warning(&format!("the shards' replies were not added to the cache: {error}"));
    }
    Ok(ended)
}

/// They are taken from the shards' runs, which may have come from other hosts without their caches.
fn add_to_cache(shards: &[StoredRun], cache: &Path) -> Result<(), StoreError> {
    let has_real_models = shards[0].setup.models.iter().any(|model| model.origin.is_real());
    if !has_real_models {
        return Ok(());
    }
    Cache::open(cache)?.put_all(shards.iter().flat_map(StoredRun::replies))
}

/// A complete run of the same experiment has replies of its own, unless it came from these shards.
pub fn refuse_to_replace_a_whole_run(
    out: &Path,
    shards: &[PathBuf],
    overwrite: &Overwrite,
) -> Result<(), Error> {
    let metadata = RunMetadata::read_or_empty(out);
    let is_finished = metadata.is_complete() || metadata.is_of_a_regrading();
    if is_finished && !metadata.was_made_from("merged", shards) && !overwrite.force {
        return Err(RunDirectory::taken(out, "a finished run"));
    }
    Ok(())
}

fn merge_by_running(
    shards: &[StoredRun],
    directory: &RunDirectory,
    invocation: &Invocation,
    progress: &impl Progress,
) -> Result<EndedRun, Error> {
    let selection = Selection { shard: None, ..shards[0].manifest.selection.clone() };
    let mut whole = SecondRun::without_replies(&shards[0], selection)?;
    RunDirectory::check_free_for(&directory.path, &whole.inputs.manifest, &directory.overwrite)?;
    for shard in shards {
        whole.take_over(shard)?;
    }
    conceal_inherited_headers(&shards[0], &whole.runner.study, &mut whole.inputs)?;
    whole.runner.fit_from_stored(&whole.inputs)?;
    whole.runner.allows_missing = true;
    let merged = run_into(directory, Arc::new(whole.runner), &whole.inputs, invocation, progress)
        .and_then(|ended| {
            let merged = StoredRun::open(&directory.under_way())?;
            shards.iter().try_for_each(|shard| check_results(shard, &merged))?;
            Ok(ended)
        });
    merged.inspect_err(|_| directory.discard_unfinished())
}

fn check_results(shard: &StoredRun, merged: &StoredRun) -> Result<(), Error> {
    let name = shard.directory.display();
    let refusal = || {
        if shard.manifest.is_of_this_release() {
            return Error::wrong(format!("the results in {name} are not what its replies give"))
                .help("run that shard again to restore them");
        }
        Error::wrong(format!(
            "an earlier release made {name}, and this release decides its results differently"
        ))
        .help(
            "make that shard again with `cider regrade`, so that one release has decided them all",
        )
    };
    if !merged.setup.has_the_cells_of(&shard.setup) {
        return Err(refusal());
    }
    for_each_pair(shard, merged, |stored, fresh| {
        if fresh.changes_from(stored).is_empty() { Ok(()) } else { Err(refusal()) }
    })
}
