//! `cider attribute rollback`: tries a run's failed tasks again, from the predicted step and from
//! the start.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::stream::{self, StreamExt, TryStreamExt};
use serde_json::{Value, json};

use super::limits::conclude;
use super::node_results::Scored;
use super::repairs::{Repair, RetryAttempt};
use super::{
    CalibrationRequest, ConformalMethod, SIMULATED, SpendingLimits, refuse_run_directory,
    scored_traces, write_report,
};
use crate::diagnostic::{Console, Error, count};
use crate::measure::{Outcome, TrialError, cost_of};
use crate::migrate::open_run;
use crate::models::AskMode;
use crate::record::{Prediction, StoredRun, Trial, files};
use crate::report::graded_outlines;
use crate::run::{Progress, Recorder, Runner, SecondRun};

const VERSION: u32 = 1;
/// Tasks under way at once. The broker limits their requests.
const AT_ONCE: usize = 256;

pub struct RollbackRequest {
    pub directory: PathBuf,
    pub traces: PathBuf,
    pub calibrating: CalibrationRequest,
    pub out: PathBuf,
    pub limits: SpendingLimits,
}

/// A task's repair and its line of `rollback.jsonl`, or else its name and what failed.
type Retried = Result<(Repair, Value), (String, TrialError)>;

pub fn roll_back(arguments: RollbackRequest, console: &impl Progress) -> Result<(), Error> {
    let RollbackRequest { directory, calibrating, out, .. } = &arguments;
    refuse_run_directory(out)?;
    let run = open_run(directory)?;
    let mut runner = SecondRun::of(&run)?.runner;
    let traces = scored_traces(
        &arguments.traces,
        &files::read(&arguments.traces)?,
        calibrating.seed,
        console,
    )?;
    let trials = arguments.trials(&run, &traces, console)?;
    let calibration = calibrating.calibrate(ConformalMethod::LeftFilter, &traces, console)?;

    runner.broker = arguments.limits.broker(&mut runner.study)?;
    let runner = Arc::new(runner);
    let study = &runner.study;
    study.models().into_iter().try_for_each(|model| runner.broker.preflight(model))?;
    let retried = console.watch(&runner, traces.len(), async |done| {
        let retries = stream::iter(trials.iter().zip(&traces)).map(async |(trial, trace)| {
            let set = calibration.predict(trace, calibrating.alpha);
            let retried = retry(&runner, &run, *trial, trace, &set, calibrating.seed).await;
            done.fetch_add(1, Ordering::Relaxed);
            retried
        });
        retries.buffered(AT_ONCE).try_collect::<Vec<_>>().await
    });
    let (mut repairs, mut lines, mut failed) = (Vec::new(), String::new(), Vec::new());
    for retried in retried? {
        match retried {
            Ok((repair, line)) => {
                repairs.push(repair);
                lines += &format!("{line}\n");
            }
            Err(failure) => failed.push(failure),
        }
    }
    console.spending(&runner);

    if !repairs.is_empty() {
        let is_simulated = study.is_simulated()
            || calibration.is_simulated
            || traces.iter().any(|it| it.origin.simulated);
        let left_out = count(failed.len(), "task");
        let notices = [
            is_simulated.then(|| SIMULATED.to_owned()),
            (!failed.is_empty()).then(|| {
                format!("Incomplete: the figures leave out {left_out} that could not be redone.")
            }),
        ];
        let (notices, setting) =
            (notices.into_iter().flatten(), calibrating.describe(&calibration));
        let report = Repair::report(&repairs, &setting, notices.collect(), is_simulated);
        let tables = Repair::tables(&repairs).map(|table| table.terminal() + "\n");
        let head = [setting].into_iter().chain(report.notices.clone());
        console.print(&(head.chain(tables).collect::<Vec<_>>().join("\n")))?;
        files::write(&out.join("rollback.jsonl"), lines)?;
        write_report(&report, out, console)?;
    }
    conclude(study, &failed, traces.len(), console)
}

impl RollbackRequest {
    /// The result of the run that each trace was made from.
    fn trials(
        &self,
        stored: &StoredRun,
        traces: &[Scored],
        console: &impl Console,
    ) -> Result<Vec<Trial>, Error> {
        let (file, run) = (self.traces.display(), self.directory.display());

        let trial = |(number, trace): (usize, &Scored)| {
            let result = trace
                .origin
                .run
                .as_ref()
                .filter(|result| result.identity == stored.manifest.identity);
            result
                .map(|result| result.trial)
                .filter(|trial| stored.outline(*trial).is_some())
                .ok_or_else(|| {
                    Error::wrong(format!("trace {number} of {file} is not from {run}"))
                        .help(format!("score that run alone: `cider attribute score {run}`"))
                })
        };
        let trials = traces.iter().enumerate().map(trial).collect::<Result<Vec<_>, _>>()?;
        let graded = graded_outlines(stored, console)?;
        let wrong = graded.iter().filter(|outline| outline.correct() == Some(false)).count();
        if wrong > trials.len() {
            let left_out = count(wrong - trials.len(), "wrong answer");
            console.warning(&format!("left out {left_out} of {run} that {file} does not score"));
        }
        Ok(trials)
    }
}

/// Both strategies draw the same fresh samples, so they are compared on equal luck.
async fn retry(
    runner: &Runner,
    run: &StoredRun,
    trial: Trial,
    trace: &Scored,
    set: &[usize],
    seed: u64,
) -> Result<Retried, Error> {
    let study = &runner.study;
    let name = run.setup.result_name(trial);
    let stored = run.record(trial)?.filter(|record| record.correct() == Some(false));
    let Some(stored) = stored.filter(|record| record.messages.len() == trace.probabilities.len())
    else {
        return Err(Error::wrong(format!("{name} is no longer the trace that was scored"))
            .help("score the run again"));
    };
    let recalled = match study.setup.has_trial(trial) {
        true => runner.run_in_mode(trial, AskMode::Look).await.ok(),
        false => None,
    };
    let is_as_stored = |outcome: &Outcome| {
        Recorder::new(study).record(outcome, &None).changes_from(&stored).is_empty()
    };
    let Some(recalled) = recalled.filter(is_as_stored) else {
        let error = Error::wrong(format!("today's rules decide {name} otherwise than its run did"));
        return Err(error.help("make the run anew with `cider regrade`, and score that"));
    };
    let steps = recalled.messages();
    let from = set.first().copied().unwrap_or(0);
    let rollback = runner.roll_back(trial, &steps[..from], seed).await?;
    let restart = match from {
        0 => None,
        _ => Some(runner.roll_back(trial, &[], seed).await?),
    };
    let attempts = attempt(runner, &rollback, from)
        .and_then(|first| Ok((first, attempt(runner, restart.as_ref().unwrap_or(&rollback), 0)?)));
    let ((rollback, rollback_line), (restart, restart_line)) = match attempts {
        Ok(attempts) => attempts,
        Err(failed) => return Ok(Err((name, failed))),
    };
    let (cell, arm, row) = study.locate(trial);
    let line = json!({
        "format_version": VERSION,
        "dataset": row.task.dataset,
        "id": row.task.id,
        "method": arm.name,
        "seed": cell.seeds[trial.seed],
        "params": cell.params,
        "simulated": trace.origin.simulated,
        "steps": steps.len(),
        "true_fail": trace.mistake,
        "set": set,
        "rollback": rollback_line,
        "restart": restart_line,
    });
    let (method, steps) = (cell.qualify(&arm.name), steps.len());
    Ok(Ok((Repair { method, steps, mistake: trace.mistake, rollback, restart }, line)))
}

fn attempt(
    runner: &Runner,
    outcome: &Outcome,
    from: usize,
) -> Result<(RetryAttempt, Value), TrialError> {
    let is_repaired = outcome.result.as_ref().map_err(TrialError::clone)?.correct == Some(true);
    let spent = cost_of(outcome.messages().get(from..).unwrap_or_default());
    let record = Recorder::new(&runner.study).record(outcome, &None);
    let record = Prediction::of(&runner.study.setup, &record);
    let line = json!({ "from": from, "repaired": is_repaired, "cost": spent, "record": record });
    Ok((RetryAttempt { from, is_repaired, spent }, line))
}
