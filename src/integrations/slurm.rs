//! A study as a Slurm job array, and a merge that waits for it.

mod jobs;

use std::path::{Path, PathBuf};

pub use jobs::Resources;

use super::shell;
use crate::diagnostic::{Error, count};
use crate::language::plan::Study;
use crate::models::CallOptions;
use crate::models::broker::{Broker, HEADER_VARIABLE, Settings};
use crate::record::{
    Manifest, OutputFolder, Overwrite, RunDirectory, RunMetadata, Selection, Shard,
};
use crate::report::sections::fits_for_terminal;
use crate::run::{
    ExperimentSource, Launch, PreparedRun, Progress, RunRequest, another_experiment,
    refuse_to_replace_a_whole_run,
};
use jobs::Jobs;

/// Slurm's usual limit on the size of an array.
const MAX_SHARDS: usize = 1000;

pub struct Submission {
    pub request: RunRequest,
    pub call_options: CallOptions,
    /// The options of each shard's `run`, without those of the source, `--out` and `--shard`.
    pub words: Vec<String>,
    /// As last time, or 4, unless given.
    pub shards: Option<usize>,
    pub resources: Resources,
    pub dry_run: bool,
    pub overwrite: Overwrite,
}

pub fn submit(submission: Submission, console: &impl Progress) -> Result<(), Error> {
    let Submission { request, call_options, words, shards, mut resources, dry_run, overwrite } =
        submission;
    if request.selection.shard.is_some() {
        return Err(Error::usage("`submit` runs every shard; say how many with `--shards N`"));
    }
    if shards > Some(MAX_SHARDS) {
        return Err(Error::usage(format!("Slurm takes at most {MAX_SHARDS} shards")));
    }
    let prepared = request.prepare(console)?;
    let PreparedRun { study, inputs, directory: out, occupant, .. } = &prepared;
    if study.setup.may_stop_early() {
        return Err(Error::wrong("a shard cannot tell when the claims are settled")
            .help("use `cider run`, or remove `stop`"));
    }
    let overwrite = overwrite.reading(study.files_read());
    let manifest = inputs.manifest.clone();
    let out = out.clone();
    let name = study.setup.name.clone();
    // The scripts get the placeholders of header values, and the jobs' environment gets the values.
    let stored_words = ExperimentSource::of_run(&manifest).words();
    let words = [stored_words, words].concat();
    for (number, value) in study.header_values().into_iter().enumerate() {
        resources.variables.push((format!("{HEADER_VARIABLE}_OF_JOB_{number}"), value));
    }
    let folder = out.join("slurm");
    let earlier = Jobs::read(&folder)?;
    let shards =
        shards.or(earlier.as_ref().map(|jobs| jobs.shards)).unwrap_or(4).clamp(1, MAX_SHARDS);
    let directories: Vec<_> =
        (0..shards).map(|index| out.join(format!("shards/{index}-of-{shards}"))).collect();
    let unfinished = unfinished(&directories, &manifest, &overwrite)?;
    let [array, merge] = scripts(&words, &directories, &out, overwrite.force)?;
    if dry_run {
        return console
            .print(&format!("# For shards {unfinished:?}:\n{array}\n# After them:\n{merge}"));
    }
    preflight(&call_options, study)?;
    if let Some(occupant) = occupant
        && !overwrite.force
        && !occupant.manifest.is_same_run(&manifest)
    {
        let reason = another_experiment(&occupant.changes_in(&study.setup));
        return Err(RunDirectory::taken(&out, &reason));
    }
    let lock = RunDirectory::lock_for(&out, &manifest, &overwrite)?;
    refuse_to_replace_a_whole_run(&out, &directories, &overwrite)?;
    if let Some(jobs) = &earlier {
        jobs.refuse_if_queued(console)?;
    }
    let is_merged = Manifest::read(&out).is_ok_and(|merged| merged.is_same_run(&manifest))
        && RunMetadata::read_or_empty(&out).is_complete();
    if unfinished.is_empty() && is_merged {
        return console.print(&format!("Nothing to do: {} is complete.\n", out.display()));
    }
    // The shards take the fitted values from the cache. Simulated ones they can work out for nothing.
    if !unfinished.is_empty() && study.fits.iter().any(|fit| fit.calls_out()) {
        let setup = Launch { call_options, ..Launch::default() }.fit(prepared, &lock, console)?;
        console.print(&fits_for_terminal(&setup))?;
    }
    let mut outputs = OutputFolder::new(&folder, "submit", &overwrite);
    outputs.add("shard.sh", array)?;
    outputs.add("merge.sh", merge)?;
    outputs.finish()?;
    // The merge may start at once, and needs the directory.
    drop(lock);
    let mut jobs = Jobs::new(shards);
    if !unfinished.is_empty() {
        jobs.array = Some(resources.submit_array(&folder, &name, &unfinished)?);
        jobs.write(&folder)?;
    }
    jobs.merge = Some(resources.submit_merge(&folder, &name, jobs.array)?);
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
    let offline = call_options.offline;
    let trusted_hosts = call_options.trusted_hosts.clone();
    let broker = Broker::new(Settings { offline, trusted_hosts, ..Settings::online(study) });
    for model in study.models() {
        broker.preflight(model)?;
    }
    Ok(())
}

fn unfinished(
    directories: &[PathBuf],
    whole: &Manifest,
    overwrite: &Overwrite,
) -> Result<Vec<usize>, Error> {
    let mut unfinished = Vec::new();
    for (index, directory) in directories.iter().enumerate() {
        let selection = Selection {
            shard: Some(Shard { index, count: directories.len() }),
            ..whole.selection.clone()
        };
        let shard = Manifest { selection, ..whole.clone() };
        let finished = Manifest::read(directory).ok();
        // The shard's own run finds out whether it may replace an unfinished one, or another release's.
        if finished.as_ref().is_some_and(Manifest::is_of_this_release) {
            RunDirectory::check_free_for(directory, &shard, overwrite)?;
        }
        let is_same_run = finished.is_some_and(|finished| finished.is_same_run(&shard));
        if !is_same_run || !RunMetadata::read_or_empty(directory).is_complete() {
            unfinished.push(index);
        }
    }
    Ok(unfinished)
}

/// The array's script and the merge's. Keys reach them through the environment, never the text.
fn scripts(
    words: &[String],
    directories: &[PathBuf],
    out: &Path,
    force: bool,
) -> Result<[String; 2], Error> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let not_found = |error| format!("cannot find this program: {error}");
    let here = text(&std::env::current_dir().map_err(not_found)?);
    let cider = text(&std::env::current_exe().map_err(not_found)?);
    let start =
        format!("#!/bin/sh\ncd {} || exit\nexec {}", shell::line([here])?, shell::line([cider])?);
    let run = shell::line(words)?;
    let force = if force { " --force" } else { "" };
    let shards = directories.len();
    let parent = shell::line([format!("--out={}/shards/", text(out))])?;
    let index = "\"$SLURM_ARRAY_TASK_ID\"";
    let mut merge_arguments = vec![format!("--out={}", text(out))];
    merge_arguments.extend(words.iter().filter(|word| word.starts_with("--cache=")).cloned());
    merge_arguments.push("--".into());
    merge_arguments.extend(directories.iter().map(|directory| text(directory)));
    Ok([
        format!(
            "{start} run{force} --divide-budget --shard={index}/{shards} {parent}{index}-of-{shards} {run}\n"
        ),
        format!("{start} merge{force} {}\n", shell::line(merge_arguments)?),
    ])
}
