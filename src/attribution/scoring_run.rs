//! Runs an evaluator's study, and reads the value of each step from its decisions.

use std::sync::Arc;

use super::evaluator::step_values;
use crate::diagnostic::Error;
use crate::language::plan::Study;
use crate::language::value::Value;
use crate::measure::{Outcome, TrialError};
use crate::run::{OutcomeDigest, Progress, Runner};

/// What an evaluator made of one trace.
pub struct StepValues {
    pub values: Vec<f64>,
    /// How many steps had no readable reply.
    pub unreadable: usize,
}

/// The model that gave no log-probabilities, if one did, and the verdict.
type TraceVerdict = (Option<String>, Result<StepValues, TrialError>);

struct VerdictDigest {
    runner: Arc<Runner>,
    verdicts: Vec<TraceVerdict>,
}

impl OutcomeDigest for VerdictDigest {
    type Digested = Vec<TraceVerdict>;

    fn add(&mut self, outcome: Outcome) {
        self.verdicts.push((lacking_logprobs(&outcome), verdict(&self.runner.study, outcome)));
    }

    fn finish(self) -> Self::Digested {
        self.verdicts
    }
}

/// A verdict or an error for each trace. Stops early if the model lacks the log-probabilities that
/// the evaluator needs, since every other call would be wasted too.
pub fn run_evaluator(
    runner: &Arc<Runner>,
    evaluator: &str,
    trace_count: usize,
    console: &impl Progress,
) -> Result<Vec<Result<StepValues, TrialError>>, Error> {
    let new_digest = |_| VerdictDigest { runner: runner.clone(), verdicts: Vec::new() };
    let mut verdicts = Vec::new();
    let keep = |chunk: Vec<TraceVerdict>| {
        for (model_without_logprobs, verdict) in chunk {
            if let Some(model) = model_without_logprobs
                && verdicts.iter().all(Result::is_err)
            {
                return Err(without_logprobs(&model, evaluator));
            }
            verdicts.push(verdict);
        }
        Ok(())
    };
    console.watch(runner, trace_count, async |done| {
        runner.run_trials(|| runner.study.setup.trials(), done, new_digest, keep).await
    })?;
    Ok(verdicts)
}

/// In a failed trace, a model that was asked for log-probabilities and replied without them.
fn lacking_logprobs(outcome: &Outcome) -> Option<String> {
    if outcome.result.is_ok() {
        return None;
    }
    let has_alternatives =
        |token: &Value| token.get("top").is_some_and(|top| !top.as_slice().is_empty());
    for question in &outcome.deliberation.as_ref()?.transcript.questions {
        let Some(content) = question.message.content.get() else { continue };
        let expects_logprobs = question.request.logprobs.is_some() && !content.text.is_empty();
        if expects_logprobs && !content.logprobs.as_slice().iter().any(has_alternatives) {
            return Some(question.message.agent.model.name.clone());
        }
    }
    None
}

fn without_logprobs(model: &str, evaluator: &str) -> Error {
    Error::wrong(format!("`{model}` gave no log-probabilities, which `{evaluator}` needs"))
        .help("use `--evaluator llm_naive` or `llm_echo`, or a `--model` whose server gives them")
}

fn verdict(study: &Study, outcome: Outcome) -> Result<StepValues, TrialError> {
    let (_, _, row) = study.locate(outcome.trial);
    let steps = row.task.steps.len();
    let decision = outcome.result?.decision;
    let values = step_values(&decision, steps).map_err(|error| TrialError {
        error,
        fault: None,
        is_transient: false,
    })?;
    let noted = decision.notes.iter().find(|(name, _)| &**name == "unreadable");
    Ok(StepValues {
        values,
        unreadable: noted.and_then(|(_, value)| value.as_count()).unwrap_or(0),
    })
}
