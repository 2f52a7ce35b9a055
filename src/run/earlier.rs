//! A run that is already on disk, seen from a new one: its replies, its claims, and whether the new
//! one may take its place.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;

use super::fit::StoredFits;
use super::invocation::build_stamp;
use super::{Recorder, Runner};
use crate::data::TaskRow;
use crate::diagnostic::{Error, count};
use crate::measure::{Measurement, Stopping, metric_values};
use crate::models::AskMode;
use crate::record::{
    CallKey, Claim, Event, FITS, FORMAT_VERSION, Inputs, MANIFEST, Manifest, OpenRun, Record,
    Reply, RunMetadata, STANDARD_SETTING, SettingSummary, Setup, Side, StatedClaim, StoredRun,
    Trial, holds_a_run, salvage_calls, salvage_replies,
};

pub struct EarlierRun {
    pub manifest: Manifest,
    directory: PathBuf,
    open_run: OpenRun,
    /// Opened only if need be, since merely resuming does not.
    opened: OnceCell<Result<StoredRun, Error>>,
}

impl EarlierRun {
    pub fn find(directory: &Path, open_run: OpenRun) -> Result<Option<Self>, Error> {
        if !holds_a_run(directory) {
            return Ok(None);
        }
        let manifest = Manifest::of_any_run(directory)?;
        Ok(Some(Self { manifest, directory: directory.into(), open_run, opened: OnceCell::new() }))
    }

    fn open(&self) -> &Result<StoredRun, Error> {
        self.opened.get_or_init(|| (self.open_run)(&self.directory))
    }

    /// `None` if it is damaged.
    fn opened(&self) -> Option<&StoredRun> {
        self.open().as_ref().ok()
    }

    /// Whether it has come to its end at some time.
    pub fn is_published(&self) -> bool {
        self.directory.join(MANIFEST).exists()
    }

    /// Whether any of its results was decided.
    pub fn has_results(&self) -> bool {
        self.opened().is_some_and(|run| run.failed() < run.outlines().len())
    }

    /// The trials whose results did not fail.
    pub fn decided_trials(&self) -> impl Iterator<Item = Trial> {
        let outlines = self.opened().into_iter().flat_map(StoredRun::outlines);
        outlines.filter(|outline| !outline.has(Event::Failed)).map(|outline| outline.trial)
    }

    pub fn replies(&self) -> Box<dyn Iterator<Item = (CallKey, Arc<Reply>)> + '_> {
        if self.manifest.format_version < FORMAT_VERSION
            && let Some(run) = self.opened()
        {
            return run.replies();
        }
        Box::new(salvage_replies(&self.directory))
    }

    pub fn replies_of_fits(&self) -> impl Iterator<Item = (CallKey, Arc<Reply>)> {
        salvage_calls(&self.directory.join(FITS)).map(|call| (call.key, call.reply))
    }

    /// Its claims, if they differ from those of `manifest` and it had a result on any of these tasks.
    pub fn claims_before_results(
        &self,
        setup: &Setup,
        manifest: &Manifest,
    ) -> Option<Vec<StatedClaim>> {
        fn task_name(row: &TaskRow) -> [&str; 3] {
            [&row.task.dataset, &row.task.id, &row.task.question]
        }
        if self.manifest.claims == manifest.claims {
            return None;
        }
        let run = self.opened()?;
        // A rehearsal on simulated agents shows nothing of real ones.
        if run.setup.is_simulated() && !setup.is_simulated() {
            return None;
        }
        let tasks: HashSet<_> = setup.all_tasks().map(task_name).collect();
        let has_seen_results = self
            .decided_trials()
            .any(|trial| tasks.contains(&task_name(run.setup.locate(trial).2)));
        has_seen_results
            .then(|| self.manifest.claims.clone().unwrap_or_else(|| run.setup.claims.clone()))
    }

    /// How a set-up differs from its own, in words.
    pub fn changes_in(&self, setup: &Setup) -> Vec<String> {
        self.opened().map(|run| setup.changes_from(&run.setup)).unwrap_or_default()
    }

    pub fn has_the_headers_of(&self, setup: &Setup) -> bool {
        fn headers(setup: &Setup) -> impl Iterator<Item = (&String, &SettingSummary)> {
            setup.settings.iter().filter(|(name, _)| name.ends_with("headers"))
        }
        self.opened().is_some_and(|run| headers(&run.setup).eq(headers(setup)))
    }

    /// Whether another release finished it, with errors of tools that this one would try again.
    pub fn has_earlier_tool_errors(&self) -> bool {
        self.is_published()
            && !self.manifest.is_of_this_release()
            && self
                .opened()
                .is_some_and(|run| run.outlines().any(|outline| outline.has(Event::ToolError)))
    }

    /// `None` if the new run is this one, and so may take its place. Otherwise how it differs.
    pub fn differences(
        &self,
        runner: &mut Runner,
        inputs: &Inputs,
    ) -> Result<Option<Vec<String>>, Error> {
        let manifest = &inputs.manifest;
        if RunMetadata::read_or_empty(&self.directory).is_of_a_regrading() {
            return Ok(Some(vec!["made by `cider regrade`".into()]));
        }
        let setup = &runner.study.setup;
        let is_same_run = self.manifest.is_same_run(manifest);
        if self.manifest.is_of_this_release() && !is_same_run {
            return Ok(Some(self.changes_in(setup)));
        }
        if is_same_run && RunMetadata::read_or_empty(&self.directory).build == build_stamp() {
            return Ok(None);
        }
        // Another release spells identities otherwise, and has other rules. Only trying can tell.
        let run = match self.open() {
            Ok(run) => run,
            Err(_) if is_same_run => return Ok(None),
            Err(error) => {
                return Ok(Some(vec![format!(
                    "as far as can be told, since {}",
                    error.first_cause()
                )]));
            }
        };
        let mut changes = self.changes_in(setup);
        let has_own_changes = changes.iter().any(|change| !change.starts_with(STANDARD_SETTING));
        if has_own_changes || !setup.has_the_trials_of(&run.setup) {
            return Ok(Some(changes));
        }
        if !self.is_published() {
            return Ok(None);
        }
        let Some(what) = what_would_change_after_fitting(run, runner, inputs)? else {
            return Ok(None);
        };
        changes.insert(0, format!("made by another release, and {what} would change"));
        Ok(Some(changes))
    }
}

enum FreshResult<'a> {
    Same,
    Changed,
    ChangedMetric(&'a str),
}

/// Leaves `runner` as it was, so that the run itself still works out its fits and counts their calls.
fn what_would_change_after_fitting(
    run: &StoredRun,
    runner: &mut Runner,
    inputs: &Inputs,
) -> Result<Option<String>, Error> {
    if !runner.study.awaits_fits() {
        return what_would_change(run, runner);
    }
    let StoredFits::Whole(fitted) = runner.stored_fits(inputs)? else {
        return Ok(Some("its fits".into()));
    };
    let unfitted = std::mem::replace(&mut runner.study, fitted.study);
    let changed = what_would_change(run, runner);
    runner.study = unfitted;
    changed
}

/// Decides each result again from the stored replies, with no call. `None` if all stay as they are.
fn what_would_change(run: &StoredRun, runner: &Runner) -> Result<Option<String>, Error> {
    let study = &runner.study;
    let decide_again = |stored: Record| {
        if stored.failure().is_some_and(|failure| failure.is_transient) {
            return FreshResult::Same;
        }
        // A look never waits.
        let Some(Ok(outcome)) = runner.run_in_mode(stored.trial, AskMode::Look).now_or_never()
        else {
            return FreshResult::Changed;
        };
        let fresh = Recorder::default().record(study, &outcome, &metric_values(study, &outcome));
        if !fresh.changes_from(&stored).is_empty() {
            return FreshResult::Changed;
        }
        fresh
            .changed_metric(&study.setup, &stored, &run.setup)
            .map_or(FreshResult::Same, FreshResult::ChangedMetric)
    };
    let mut changed_results = 0;
    let mut changed_metric = None;
    run.read_records(run.outlines().map(|outline| outline.trial), decide_again, |fresh| {
        match fresh {
            FreshResult::Same => {}
            FreshResult::Changed => changed_results += 1,
            FreshResult::ChangedMetric(name) => changed_metric = Some(name),
        }
        Ok(())
    })?;
    if changed_results > 0 {
        return Ok(Some(count(changed_results, "result")));
    }
    if let Some(name) = changed_metric {
        return Ok(Some(format!("the values of its metric `{name}`")));
    }
    Ok(would_stop_elsewhere(run)?.then(|| "the point at which it stops".into()))
}

/// Goes through the blocks again, with the stored results. Records do not hold the values of a vote of
/// the same cost, so a run whose claims name one is taken to stop where it did.
fn would_stop_elsewhere(run: &StoredRun) -> Result<bool, Error> {
    let setup = &run.setup;
    let mut sides = setup.first_cell().claims.iter().flat_map(Claim::sides);
    if !setup.may_stop_early() || sides.any(Side::is_vote) {
        return Ok(false);
    }
    let mut stopping = Stopping::new(setup);
    let mut measurements: Vec<Vec<_>> = setup.cells.iter().map(|_| Vec::new()).collect();
    while !stopping.has_ended() {
        if !stopping.trials().all(|trial| setup.has_trial(trial)) {
            return Ok(true);
        }
        let measure = |record| Measurement::of_record(&record).with_digest_of(setup, &record);
        run.read_records(stopping.trials(), measure, |measurement| {
            measurements[measurement.trial.cell].push(measurement);
            Ok(())
        })?;
        stopping.end_block(|cell, sheet| {
            measurements[cell].iter().for_each(|measurement| measurement.copy_to(sheet));
        });
    }
    Ok(Some(stopping.cases_taken()) != setup.cases_taken())
}
