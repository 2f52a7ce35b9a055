//! A study as a Slurm job array, and a merge that waits for it.

mod jobs;

use std::path::{Path, PathBuf};

pub use jobs::Resources;

use super::shell;
use crate::diagnostic::{Console, Error, count};
use crate::language::plan::Study;
use crate::models::CallOptions;
use crate::models::broker::{Broker, Settings};
use crate::record::{Manifest, RunDirectory, RunMetadata, Selection, Shard, files};
use crate::run::{PreparedRun, RunRequest, another_experiment};
use jobs::Jobs;

/// Slurm's usual limit on the size of an array.
const MAX_SHARDS: usize = 1000;

pub struct Submission {
    pub order: RunRequest,
    pub call_options: CallOptions,
    /// The arguments of each shard's `run`, without `--out` and `--shard`.
    pub words: Vec<String>,
    /// As last time, or 4, unless given.
    pub shards: Option<usize>,
    pub resources: Resources,
    pub dry_run: bool,
}

pub fn submit(submission: Submission, console: &impl Console) -> Result<(), Error> {
    let Submission { order, call_options, words, shards, resources, dry_run } = submission;
    if order.selection.shard.is_some() {
        return Err(Error::usage("`submit` runs every shard; say how many with `--shards N`"));
    }
    if shards > Some(MAX_SHARDS) {
        return Err(Error::usage(format!("Slurm takes at most {MAX_SHARDS} shards")));
    }
    let PreparedRun { study, inputs, directory: out, occupant, .. } = order.prepare(console)?;
    if study.setup.may_stop_early() {
        return Err(Error::wrong("a shard cannot tell when the claims are settled")
            .help("use `cider run`, or remove `stop`"));
    }
    let manifest = inputs.manifest;
    let (folder, earlier) = (out.join("slurm"), Jobs::read(&out.join("slurm"))?);
    let shards =
        shards.or(earlier.as_ref().map(|jobs| jobs.shards)).unwrap_or(4).clamp(1, MAX_SHARDS);
    let directories: Vec<_> =
        (0..shards).map(|index| out.join(format!("shards/{index}-of-{shards}"))).collect();
    let unfinished = unfinished(&directories, &manifest)?;
    let [array, merge] = scripts(&words, &directories, &out)?;
    if dry_run {
        return console
            .print(&format!("# For shards {unfinished:?}:\n{array}\n# After them:\n{merge}"));
    }
    preflight(&call_options, &study)?;
    if let Some(occupant) = occupant
        .filter(|occupant| occupant.is_published() && !occupant.manifest.is_same_run(&manifest))
    {
        return Err(RunDirectory::taken(
            &out,
            &another_experiment(&occupant.changes_in(&study.setup)),
        ));
    }
    let held = RunDirectory::lock_for(&out, &manifest)?;
    earlier.map_or(Ok(()), |jobs| jobs.refuse_if_queued(console))?;
    if unfinished.is_empty() && RunMetadata::read_or_empty(&out).is_complete() {
        return console.print(&format!("Nothing to do: {} is complete.\n", out.display()));
    }
    files::write(&folder.join("shard.sh"), array)?;
    files::write(&folder.join("merge.sh"), merge)?;
    // The merge may start at once, and needs the directory.
    drop(held);
    let mut jobs = Jobs::new(shards);
    if !unfinished.is_empty() {
        jobs.array = Some(resources.submit_array(&folder, &study.setup.name, &unfinished)?);
        jobs.write(&folder)?;
    }
    jobs.merge = Some(resources.submit_merge(&folder, &study.setup.name, jobs.array)?);
    jobs.write(&folder)?;
    let array = jobs
        .array
        .map(|id| format!("{} of {shards} as job {id}, and ", count(unfinished.len(), "shard")));
    console.print(&format!(
        "Submitted {}the merge as job {}.\nLogs are in {}; the results will be in {}.\n",
        array.unwrap_or_default(),
        jobs.merge.unwrap_or_default(),
        folder.display(),
        out.display(),
    ))
}

/// A missing key should be told now, not after hours in a queue.
fn preflight(call_options: &CallOptions, study: &Study) -> Result<(), Error> {
    let (offline, trusted_hosts) = (call_options.offline, call_options.trusted_hosts.clone());
    let broker = Broker::new(Settings { offline, trusted_hosts, ..Settings::online() });
    Ok(study.models().into_iter().try_for_each(|model| broker.preflight(model))?)
}

fn unfinished(directories: &[PathBuf], whole: &Manifest) -> Result<Vec<usize>, Error> {
    let mut unfinished = Vec::new();
    for (index, directory) in directories.iter().enumerate() {
        let selection = Selection {
            shard: Some(Shard { index, count: directories.len() }),
            ..whole.selection.clone()
        };
        // Whether this release may replace another's shard is for the shard's own run to find out.
        let is_of_another_release =
            Manifest::read(directory).is_ok_and(|held| !held.is_of_this_release());
        if !is_of_another_release {
            RunDirectory::check_free_for(directory, &Manifest { selection, ..whole.clone() })?;
        }
        if is_of_another_release || !RunMetadata::read_or_empty(directory).is_complete() {
            unfinished.push(index);
        }
    }
    Ok(unfinished)
}

/// The array's script and the merge's. Keys reach them through the environment, never the text.
fn scripts(words: &[String], directories: &[PathBuf], out: &Path) -> Result<[String; 2], Error> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let found = std::env::current_dir().and_then(|here| Ok([here, std::env::current_exe()?]));
    let [here, cider] =
        found.map_err(|error| format!("cannot find this program: {error}"))?.map(|it| text(&it));
    let start =
        format!("#!/bin/sh\ncd {} || exit\nexec {}", shell::line([here])?, shell::line([cider])?);
    let (run, shards) = (shell::line(words)?, directories.len());
    let (parent, index) =
        (shell::line([format!("--out={}/shards/", text(out))])?, "\"$SLURM_ARRAY_TASK_ID\"");
    let merged = [format!("--out={}", text(out)), "--".into()]
        .into_iter()
        .chain(directories.iter().map(|it| text(it)));
    Ok([
        format!(
            "{start} run --divide-budget --shard={index}/{shards} {parent}{index}-of-{shards} {run}\n"
        ),
        format!("{start} merge {}\n", shell::line(merged)?),
    ])
}
