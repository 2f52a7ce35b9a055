//! Takes one trial from its first question to its grade.

use std::sync::Arc;

use super::grader::{Mark, Marking};
use super::stored::Replies;
use super::trouble::TroubleWatch;
use super::{Decided, Outcome, TrialError};
use crate::data::ReplyReader;
use crate::language::eval::Deliberation;
use crate::language::plan::Study;
use crate::language::value::Decision;
use crate::measure::analysis::counterfactual::calls;
use crate::models::broker::{Broker, CallError};
use crate::models::{AskError, AskMode, Asker};
use crate::record::Trial;

/// The same for every trial, since what had been spent by then is a matter of scheduling.
pub const OVER_BUDGET: &str = "the budget was reached before this task was done";

pub struct Runner {
    pub study: Study,
    pub broker: Broker,
    /// What an earlier run of the study was told.
    pub stored: Replies,
    pub troubles: TroubleWatch,
}

impl Runner {
    pub fn new(study: Study, broker: Broker, stored: Replies) -> Self {
        if let Some(blocks) = stored.stopped_after.filter(|blocks| *blocks > 0) {
            study.stopped_after.get_or_init(|| blocks);
        }
        Self { study, broker, stored, troubles: TroubleWatch::default() }
    }

    /// An error is one that must stop the whole run.
    pub async fn run_trial(&self, trial: Trial, keeps_terms: bool) -> Result<Outcome, CallError> {
        let (mut asker, mut begun) = (self.asker(AskMode::Call), None);
        if let Some(error) = self.stored.failure(trial) {
            let failed = Err(CallError::Failed(error.to_owned()).into());
            let opening = self.stored_opening(trial).await?;
            return Ok(self.outcome(trial, None, failed, asker)?.with_opening(opening));
        }
        let result = self.decide(trial, &mut asker, &mut begun, keeps_terms).await;
        // Not after the budget, since what had arrived by then is a matter of scheduling.
        let opening = match result {
            Err(AskError::Call(CallError::Failed(_) | CallError::Offline)) => {
                self.opening(trial, &asker.replies).await
            }
            _ => None,
        };
        let outcome = self.outcome(trial, begun, result, asker)?.with_opening(opening);
        self.troubles.add(&outcome);
        Ok(outcome)
    }

    pub(super) fn outcome(
        &self,
        trial: Trial,
        deliberation: Option<Deliberation>,
        result: Result<Decided, AskError>,
        asker: Asker<'_>,
    ) -> Result<Outcome, CallError> {
        let transient = |error: String| Outcome {
            trial,
            deliberation: None,
            result: Err(TrialError { error, fault: None, is_transient: true }),
            replies: Vec::new(),
            charges: Vec::new(),
            reader: ReplyReader::default(),
            opening: None,
        };
        let result = match result {
            Ok(decided) => Ok(decided),
            Err(AskError::Fault(fault)) => {
                let error = self.study.program.sources.one_line(&fault);
                Err(TrialError { error, fault: Some(fault), is_transient: false })
            }
            Err(AskError::Unscripted(error)) => {
                Err(TrialError { error, fault: None, is_transient: false })
            }
            Err(AskError::Call(CallError::Failed(error))) => return Ok(transient(error)),
            Err(AskError::Call(CallError::Budget(_))) => return Ok(transient(OVER_BUDGET.into())),
            Err(AskError::Call(error @ CallError::Offline)) if self.stored.allows_missing => {
                return Ok(transient(error.to_string()));
            }
            Err(AskError::Call(CallError::Offline) | AskError::Missing(_)) => {
                return Err(self.miss(trial));
            }
            Err(AskError::Call(fatal)) => return Err(fatal),
        };
        Ok(Outcome {
            trial,
            deliberation,
            result,
            replies: asker.replies,
            charges: asker.charges,
            reader: asker.reader,
            opening: None,
        })
    }

    pub(super) fn asker<'a>(&'a self, mode: AskMode<'a>) -> Asker<'a> {
        Asker::new(&self.study, &self.broker, &self.stored, mode)
    }

    /// Leaves in `begun` how far the method came.
    pub(super) async fn decide(
        &self,
        trial: Trial,
        asker: &mut Asker<'_>,
        begun: &mut Option<Deliberation>,
        keeps_terms: bool,
    ) -> Result<Decided, AskError> {
        let (cell, arm, row) = self.study.locate(trial);
        let deliberation = begun.insert(asker.begin(cell, arm, row, cell.seeds[trial.seed])?);
        deliberation.keeps_terms = keeps_terms;
        let decision = asker.deliberate(deliberation, &row.gold).await?;
        let decided = self.grade(trial, asker, deliberation, decision).await?;
        if let Some(position) = cell.inject {
            return self.inject((trial, position), asker, deliberation, decided).await;
        }
        let counterfactuals = calls::ask(asker, cell, trial, deliberation).await?;
        let mut pool = Vec::new();
        if let Some(voters) = cell.pool.as_ref().filter(|_| trial.arm == 0) {
            let mut vote = asker.begin(cell, voters, row, cell.seeds[trial.seed])?;
            asker.deliberate(&mut vote, &row.gold).await?;
            pool = vote.transcript.messages;
        }
        Ok(Decided { counterfactuals, pool, ..decided })
    }

    pub(super) async fn grade(
        &self,
        trial: Trial,
        asker: &mut Asker<'_>,
        deliberation: &Deliberation,
        decision: Arc<Decision>,
    ) -> Result<Decided, AskError> {
        let (cell, _, row) = self.study.locate(trial);
        let marking = Marking { study: &self.study, row, deliberation, decision: &decision };
        let Mark { correct, verdict, grade } = marking.by(cell.grader.as_ref(), asker).await?;
        Ok(Decided {
            decision,
            correct,
            verdict,
            grade,
            counterfactuals: Vec::new(),
            pool: Vec::new(),
            injection: None,
        })
    }

    fn miss(&self, trial: Trial) -> CallError {
        let (_, arm, row) = self.study.locate(trial);
        let (which, help) = match self.stored.is_replay() {
            true => ("the run did not store", "one of its files was changed after it ran"),
            false => (
                "is not in the cache, and the run is offline",
                "run once without `--offline`, name the right `--cache`, or add `--allow-missing`",
            ),
        };
        let message =
            format!("`{}` on task `{}` needs a reply that {which}", arm.name, row.task.id);
        CallError::Fatal { message, help: help.into() }
    }
}
