//! Takes one trial from its first question to its grade.

use std::collections::HashMap;
use std::sync::Arc;

use super::grader::DecisionGrader;
use super::trouble_watch::TroubleWatch;
use crate::language::eval::Deliberation;
use crate::language::plan::Study;
use crate::language::value::Decision;
use crate::measure::analysis::{DecidedTrial, ask_for_analyses};
use crate::measure::{Decided, OVER_BUDGET, Outcome, TrialError, cost_of};
use crate::models::broker::{Broker, CallError};
use crate::models::{AskError, AskMode, Asker, EarlierReplies};
use crate::record::{Record, StoredReplies, Trial};

pub struct Runner {
    pub study: Study,
    pub broker: Broker,
    pub earlier: EarlierReplies,
    /// The results that a call failed in the run being gone over again. They stay as they are.
    pub kept_failures: HashMap<Trial, Record>,
    /// Whether a reply that is nowhere to be had fails only its trial.
    pub allows_missing: bool,
    pub troubles: TroubleWatch,
}

impl Runner {
    pub fn new(study: Study, broker: Broker, stored: StoredReplies) -> Self {
        Self {
            study,
            broker,
            earlier: EarlierReplies { stored, ..EarlierReplies::default() },
            kept_failures: HashMap::new(),
            allows_missing: false,
            troubles: TroubleWatch::default(),
        }
    }

    pub fn asker<'a>(&'a self, mode: AskMode<'a>) -> Asker<'a> {
        Asker::new(&self.study, &self.broker, &self.earlier, mode)
    }

    /// An error is one that must stop the whole run.
    pub async fn run_trial(&self, trial: Trial) -> Result<Outcome, CallError> {
        match self.kept_failures.get(&trial) {
            Some(record) => Ok(Box::pin(self.failed_again(record)).await),
            None => self.run_in_mode(trial, AskMode::Call).await,
        }
    }

    pub async fn run_in_mode(&self, trial: Trial, mode: AskMode<'_>) -> Result<Outcome, CallError> {
        let mut asker = self.asker(mode);
        let mut deliberation = None;
        let result = self.decide(trial, &mut asker, &mut deliberation).await;
        self.outcome(trial, deliberation, result, asker)
    }

    /// Goes as far as the record's own replies reach, since analyses read those too.
    pub async fn failed_again(&self, record: &Record) -> Outcome {
        let calls: Vec<_> = record.calls().cloned().collect();
        let mut deliberation = None;
        self.decide(record.trial, &mut self.asker(AskMode::Recall(&calls)), &mut deliberation)
            .await
            .ok();
        let error = record.failure().map(|failure| failure.error.clone()).unwrap_or_default();
        let result = Err(TrialError { error, fault: None, is_transient: true });
        Outcome {
            trial: record.trial,
            deliberation,
            result,
            cost: record.cost.unwrap_or_default(),
            side_work: Vec::new(),
        }
    }

    pub fn outcome(
        &self,
        trial: Trial,
        deliberation: Option<Deliberation>,
        result: Result<Decided, AskError>,
        asker: Asker<'_>,
    ) -> Result<Outcome, CallError> {
        let result = match result {
            Ok(decided) => Ok(decided),
            Err(error) => Err(self.trial_error(trial, error)?),
        };
        let cost = cost_of(
            deliberation.as_ref().map_or(&[], |deliberation| &deliberation.transcript.messages),
        );
        Ok(Outcome { trial, deliberation, result, cost, side_work: asker.side_work })
    }

    /// Fails if the error is not the trial's alone.
    fn trial_error(&self, trial: Trial, error: AskError) -> Result<TrialError, CallError> {
        let transient = |error: String| Ok(TrialError { error, fault: None, is_transient: true });
        match error {
            AskError::Fault(fault) => {
                let error = self.study.program.sources.one_line(&fault);
                Ok(TrialError { error, fault: Some(fault), is_transient: false })
            }
            AskError::Unscripted(error) => {
                Ok(TrialError { error, fault: None, is_transient: false })
            }
            AskError::Call(CallError::Failed(error)) => transient(error),
            AskError::Call(CallError::Budget(_)) => transient(OVER_BUDGET.into()),
            AskError::Call(CallError::Offline) | AskError::Missing(_) if self.allows_missing => {
                transient(CallError::Offline.to_string())
            }
            AskError::Call(CallError::Offline) | AskError::Missing(_) => {
                Err(self.missing_reply(trial))
            }
            AskError::Call(fatal) => Err(fatal),
        }
    }

    /// Leaves in `begun` how far the method came.
    pub(super) async fn decide(
        &self,
        trial: Trial,
        asker: &mut Asker<'_>,
        begun: &mut Option<Deliberation>,
    ) -> Result<Decided, AskError> {
        let (cell, arm, row) = self.study.locate(trial);
        let deliberation = begun.insert(asker.begin(cell, arm, row, cell.seeds[trial.seed])?);
        let decision = asker.deliberate(deliberation, &row.gold).await?;
        let mut decided = self.grade(trial, asker, deliberation, decision).await?;
        if let Some(position) = cell.inject {
            decided = Box::pin(self.inject(trial, position, asker, deliberation, decided)).await?;
        }
        decided.asked = ask_for_analyses(DecidedTrial { trial, cell, deliberation }, asker).await?;
        Ok(decided)
    }

    pub async fn grade(
        &self,
        trial: Trial,
        asker: &mut Asker<'_>,
        deliberation: &Deliberation,
        decision: Arc<Decision>,
    ) -> Result<Decided, AskError> {
        let (cell, _, row) = self.study.locate(trial);
        let grader = DecisionGrader { study: &self.study, row, deliberation, decision: &decision };
        asker.purpose = Some("grader");
        let graded = grader.grade(cell.grader.as_ref(), asker).await?;
        asker.purpose = None;
        Ok(Decided {
            decision,
            correct: graded.correct,
            verdict: graded.verdict,
            grade: graded.details,
            injection: None,
            asked: Vec::new(),
        })
    }

    fn missing_reply(&self, trial: Trial) -> CallError {
        let (_, arm, row) = self.study.locate(trial);
        CallError::Fatal {
            message: format!(
                "`{}` on task `{}` needs a reply that is not in the cache, and the run is offline",
                arm.name, row.task.id
            ),
            help:
                "run once without `--offline`, name the right `--cache`, or add `--allow-missing`"
                    .into(),
        }
    }
}
