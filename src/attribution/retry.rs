//! Tries one failed task again, from the predicted step and from the start.

use serde_json::{Value, json};

use super::node_results::ScoredTrace;
use super::repairs::{RetriedTask, RetryAttempt};
use crate::diagnostic::Error;
use crate::measure::{Outcome, TrialError, cost_of};
use crate::models::AskMode;
use crate::record::{Prediction, StoredRun, Trial};
use crate::run::{Recorder, Runner};

const VERSION: u32 = 1;

pub enum RetryOutcome {
    /// `line` is the task's line of `rollback.jsonl`.
    Finished {
        repair: Box<RetriedTask>,
        line: Value,
    },
    Failed {
        name: String,
        error: TrialError,
    },
}

/// Both strategies draw the same fresh samples, so that chance favours neither.
pub async fn retry(
    runner: &Runner,
    run: &StoredRun,
    trial: Trial,
    trace: &ScoredTrace,
    set: &[usize],
    seed: u64,
) -> Result<RetryOutcome, Error> {
    let study = &runner.study;
    let name = run.setup.result_name(trial);
    let stored = run.record(trial)?.filter(|record| record.correct() == Some(false));
    let Some(stored) = stored.filter(|record| record.messages.len() == trace.probabilities.len())
    else {
        return Err(Error::wrong(format!("{name} is no longer the trace that was scored"))
            .help("score the run again"));
    };
    let recalled = if study.setup.has_trial(trial) {
        runner.run_in_mode(trial, AskMode::Look).await.ok()
    } else {
        None
    };
    let is_as_stored = |outcome: &Outcome| {
        Recorder::default().record(study, outcome, &None).changes_from(&stored).is_empty()
    };
    let Some(recalled) = recalled.filter(is_as_stored) else {
        let error = Error::wrong(format!(
            "this release of cider decides {name} differently than its run did"
        ));
        return Err(error.help("make the run again with `cider regrade`, and score that"));
    };
    let steps = recalled.messages();
    let from = set.first().copied().unwrap_or(0);
    let rollback = runner.roll_back(trial, &steps[..from], seed).await?;
    // A rollback to the first step is itself a restart.
    let restart = if from == 0 { None } else { Some(runner.roll_back(trial, &[], seed).await?) };
    let restart = restart.as_ref().unwrap_or(&rollback);
    let (rollback, rollback_line) = match attempt(runner, &rollback, from) {
        Ok(attempt) => attempt,
        Err(error) => return Ok(RetryOutcome::Failed { name, error }),
    };
    let (restart, restart_line) = match attempt(runner, restart, 0) {
        Ok(attempt) => attempt,
        Err(error) => return Ok(RetryOutcome::Failed { name, error }),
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
    let repair = RetriedTask {
        method: cell.qualify(&arm.name),
        steps: steps.len(),
        mistake: trace.mistake,
        rollback,
        restart,
    };
    Ok(RetryOutcome::Finished { repair: Box::new(repair), line })
}

fn attempt(
    runner: &Runner,
    outcome: &Outcome,
    from: usize,
) -> Result<(RetryAttempt, Value), TrialError> {
    let is_repaired = outcome.result.as_ref().map_err(TrialError::clone)?.correct == Some(true);
    let spent = cost_of(outcome.messages().get(from..).unwrap_or_default());
    let record = Recorder::default().record(&runner.study, outcome, &None);
    let record = Prediction::of(&runner.study.setup, &record);
    let line = json!({ "from": from, "repaired": is_repaired, "cost": spent, "record": record });
    Ok((RetryAttempt { from, is_repaired, spent }, line))
}
