//! `cider attribute rollback`: tries a run's failed tasks again, from the predicted step and from
//! the start.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::stream::{self, StreamExt, TryStreamExt};

use super::input::scored_traces;
use super::limits::fail_if_incomplete;
use super::node_results::ScoredTrace;
use super::output::{refuse_run_directory, write_report};
use super::repairs::RetriedTask;
use super::retry::{RetryOutcome, retry};
use super::wrong_answers::RunResult;
use super::{CalibrationRequest, ConformalMethod, SIMULATED_NOTICE, SpendingLimits};
use crate::diagnostic::{Console, Error, count};
use crate::migrate::open_run;
use crate::record::{OutputFolder, Overwrite, StoredRun, Trial, files};
use crate::report::graded_outlines;
use crate::run::{Progress, SecondRun};

/// Tasks under way at once. The broker limits their requests.
const CONCURRENT_TASKS: usize = 256;

pub struct RollbackRequest {
    pub directory: PathBuf,
    pub traces: PathBuf,
    pub calibrating: CalibrationRequest,
    pub out: PathBuf,
    pub limits: SpendingLimits,
    pub overwrite: Overwrite,
}

pub fn roll_back(request: RollbackRequest, console: &impl Progress) -> Result<(), Error> {
    let RollbackRequest { directory, calibrating, out, .. } = &request;
    refuse_run_directory(out)?;
    let run = open_run(directory)?;
    let mut runner = SecondRun::of(&run)?.runner;
    let traces =
        scored_traces(&request.traces, &files::read(&request.traces)?, calibrating.seed, console)?;
    let trials = request.trials(&run, &traces, console)?;
    let calibration = calibrating.calibrate(ConformalMethod::LeftFilter, &traces, console)?;

    runner.broker = request.limits.broker(&mut runner.study)?;
    let runner = Arc::new(runner);
    let study = &runner.study;
    for model in study.models() {
        runner.broker.preflight(model)?;
    }
    let retried = console.watch(&runner, traces.len(), async |done| {
        let retries = stream::iter(trials.iter().zip(&traces)).map(async |(trial, trace)| {
            let set = calibration.predict(trace, calibrating.alpha);
            let retried = retry(&runner, &run, *trial, trace, &set, calibrating.seed).await;
            done.fetch_add(1, Ordering::Relaxed);
            retried
        });
        retries.buffered(CONCURRENT_TASKS).try_collect::<Vec<_>>().await
    });
    let mut repairs = Vec::new();
    let mut lines = String::new();
    let mut failed = Vec::new();
    for retried in retried? {
        match retried {
            RetryOutcome::Finished { repair, line } => {
                repairs.push(*repair);
                lines += &format!("{line}\n");
            }
            RetryOutcome::Failed { name, error } => failed.push((name, error)),
        }
    }
    console.spending(&runner);

    if !repairs.is_empty() {
        let is_simulated = study.is_simulated()
            || calibration.is_simulated
            || traces.iter().any(|trace| trace.origin.simulated);
        let mut notices = Vec::new();
        if is_simulated {
            notices.push(SIMULATED_NOTICE.to_owned());
        }
        if !failed.is_empty() {
            let left_out = count(failed.len(), "task");
            notices.push(format!(
                "Incomplete: the figures leave out {left_out} that could not be redone."
            ));
        }
        let setting = calibrating.describe(&calibration);
        let report = RetriedTask::report(&repairs, &setting, notices, is_simulated);
        let mut printed = vec![setting];
        printed.extend(report.notices.clone());
        printed.extend(RetriedTask::tables(&repairs).map(|table| table.for_terminal()));
        console.print(&printed.join("\n"))?;
        let overwrite = request.overwrite.reading([&request.traces, &calibrating.calibration]);
        let mut outputs = OutputFolder::new(out, "attribute rollback", &overwrite);
        outputs.add("rollback.jsonl", lines)?;
        write_report(&report, outputs, console)?;
    }
    fail_if_incomplete(study, &failed, traces.len(), console)
}

impl RollbackRequest {
    /// The result of the run that each trace was made from.
    fn trials(
        &self,
        stored: &StoredRun,
        traces: &[ScoredTrace],
        console: &impl Console,
    ) -> Result<Vec<Trial>, Error> {
        let file = self.traces.display();
        let run = self.directory.display();
        let is_from_run = |result: &&RunResult| {
            result.identity == stored.manifest.identity && stored.outline(result.trial).is_some()
        };
        let mut trials = Vec::new();
        for (number, trace) in traces.iter().enumerate() {
            let Some(result) = trace.origin.run.as_ref().filter(is_from_run) else {
                let error = Error::wrong(format!("trace {number} of {file} is not from {run}"));
                return Err(
                    error.help(format!("score that run alone: `cider attribute score {run}`"))
                );
            };
            trials.push(result.trial);
        }
        let graded = graded_outlines(stored, console)?;
        let wrong = graded.iter().filter(|outline| outline.correct() == Some(false)).count();
        if wrong > trials.len() {
            let left_out = count(wrong - trials.len(), "wrong answer");
            console.warning(&format!("left out {left_out} of {run} that {file} does not score"));
        }
        Ok(trials)
    }
}
