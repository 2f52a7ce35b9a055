//! Joins the shards of one run, by running the whole study on their replies.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::changes::ChangeList;
use super::invocation::Invocation;
use super::launch::run_into;
use super::shards::shards_in_order;
use super::{EndedRun, Progress, SecondRun};
use crate::diagnostic::Error;
use crate::record::{Event, OpenRun, Outline, RunDirectory, Selection, StoredRun};

pub fn merge(
    directories: &[PathBuf],
    out: &Path,
    open_run: OpenRun,
    progress: &impl Progress,
) -> Result<EndedRun, Error> {
    let shards = shards_in_order(directories, open_run)?;
    let names: Vec<_> = shards.iter().map(|shard| shard.to_string_lossy()).collect();
    let invocation = Invocation::now(json!({ "merged": names }));

    // Each is opened anew, since there may be more shards than a process can hold open.
    let first = open_run(shards[0])?;
    let mut whole = SecondRun::without_replies(
        &first,
        Selection { shard: None, ..first.manifest.selection.clone() },
    )?;
    for shard in &shards {
        whole.take_over(&open_run(shard)?)?;
    }
    whole.runner.allows_missing = true;
    let directory = RunDirectory::lock_for(out, &whole.inputs.manifest)?;
    let merged = run_into(&directory, whole.runner, &whole.inputs, &invocation, progress).and_then(
        |ended| {
            let changes =
                compare_with_shards(&StoredRun::open(&directory.under_way())?, &shards, open_run)?;
            Ok((ended, changes))
        },
    );
    let (mut ended, changes) = merged.inspect_err(|_| directory.discard_unfinished())?;
    if changes.results > 0 {
        changes.add_to(&mut ended.staged, &directory.under_way())?;
        progress.warning(
            "another release made these shards, and today's rules decide some results otherwise",
        );
        progress.print(&changes.text_beside(out))?;
    }
    directory.publish(ended.staged.files.clone())?;
    Ok(ended)
}

/// Only the shards of another release may differ from the whole, and none may lose a result.
fn compare_with_shards(
    merged: &StoredRun,
    shards: &[&Path],
    open_run: OpenRun,
) -> Result<ChangeList, Error> {
    let mut changes = ChangeList::new();
    for directory in shards {
        let shard = open_run(directory)?;
        let name = directory.display();
        let changed_before = changes.results;
        let has_its_cells = merged.setup.has_the_cells_of(&shard.setup);
        if has_its_cells {
            changes.add_runs(&shard, merged)?;
        }
        if shard.manifest.is_of_this_release()
            && (changes.results > changed_before || !has_its_cells)
        {
            let error =
                Error::wrong(format!("the results in {name} are not what its replies give"));
            return Err(error.help("run that shard again to restore them"));
        }
        let has_failed = |outline: &Outline| outline.has(Event::Failed);
        let mut decided = shard.outlines().filter(|outline| !has_failed(outline));
        if !has_its_cells
            || decided.any(|outline| merged.outline(outline.trial).is_none_or(has_failed))
        {
            let error = Error::wrong(format!(
                "under today's rules, {name} needs replies that it does not hold"
            ));
            return Err(error.help(
                "make each shard anew with `cider regrade` or `cider run`, and merge those",
            ));
        }
    }
    Ok(changes)
}
