//! Runs a stored run again under today's rules, into a new directory, and lists what changed.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::changes::ChangeList;
use super::concealment::conceal_inherited_headers;
use super::invocation::Invocation;
use super::launch::run_into;
use super::{EndedRun, Progress, SecondRun};
use crate::diagnostic::{Error, cannot};
use crate::models::CallOptions;
use crate::models::store::Ledger;
use crate::record::{MANIFEST, Overwrite, REGRADED, RunDirectory, RunMetadata, StoredRun, files};

pub fn regrade(
    run: &StoredRun,
    out: &Path,
    call_options: &CallOptions,
    allow_missing: bool,
    overwrite: &Overwrite,
    progress: &impl Progress,
) -> Result<EndedRun, Error> {
    let invocation = Invocation::now(
        json!({ "regraded": run.directory.to_string_lossy(), "offline": call_options.offline }),
    );
    refuse_to_write_into(&run.directory, out)?;
    refuse_to_write_into(&run.directory, &call_options.cache)?;
    if out.join(MANIFEST).exists() && !is_regraded_from(out, &run.directory) && !overwrite.force {
        return Err(Error::wrong(format!("{} holds a run", out.display()))
            .help("name a new `--out`, or replace it with `--force`"));
    }
    let second = SecondRun::with_todays_graders(run)?;
    if !second.has_the_trials_of(run) {
        let message = format!(
            "with this release, the source of {} gives other tasks or methods than it ran",
            run.directory.display()
        );
        return Err(Error::wrong(message)
            .help("use `cider run` with a new `--out`, and then `cider compare`"));
    }
    let SecondRun { mut runner, mut inputs, warnings } = second;
    conceal_inherited_headers(run, &runner.study, &mut inputs)?;
    progress.diagnostics(&runner.study.program.sources, &warnings);
    let is_new = !out.exists();
    let directory = RunDirectory::lock_for(out, &inputs.manifest, overwrite)?;
    runner.broker = call_options.broker(&runner.study, Some(out))?;
    runner.earlier.are_regraded = !call_options.offline;
    runner.allows_missing = allow_missing;
    let runner = Arc::new(runner.fitted(&inputs, progress)?);
    let ended = run_into(&directory, runner.clone(), &inputs, &invocation, progress);
    if ended.is_err() && is_new && !Ledger::has_entries(out) {
        directory.remove_unused();
    }
    let mut ended = ended?;

    let changes = ChangeList::between(run, &StoredRun::open(&directory.under_way())?)?;
    files::write(&directory.under_way().join(REGRADED), changes.table.csv())?;
    ended.staged.files.push(REGRADED.into());
    directory.publish(ended.staged.files.clone(), progress)?;
    progress.spending(&runner);
    progress.print(&changes.text_beside(out))?;
    Ok(ended)
}

fn is_regraded_from(out: &Path, run: &Path) -> bool {
    RunMetadata::read_or_empty(out).was_made_from("regraded", &[run])
}

fn refuse_to_write_into(run: &Path, target: &Path) -> Result<(), Error> {
    let run = run.canonicalize().map_err(cannot("read", run))?;
    let absolute = std::path::absolute(target).map_err(cannot("write to", target))?;
    let nearest = absolute.ancestors().find_map(|folder| folder.canonicalize().ok());
    if nearest.is_some_and(|folder| folder.starts_with(&run)) {
        let message = format!("{} is within the run, which must stay as it is", target.display());
        return Err(Error::usage(message).help("give `--out` and `--cache` folders outside it"));
    }
    Ok(())
}
