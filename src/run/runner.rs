//! Takes one trial from its first question to its grade.

use std::collections::HashMap;
use std::sync::Arc;

use super::grader::TrialGrader;
use super::scan::scan;
use super::trouble_watch::TroubleWatch;
use super::vote_sizing::VoteSizing;
use crate::language::eval::Deliberation;
use crate::language::plan::Study;
use crate::language::value::Decision;
use crate::measure::analysis::{DecidedTrial, ask_for_analyses};
use crate::measure::{Decided, OVER_BUDGET, Outcome, TrialError};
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
    /// The content of the file of its fits, once they are worked out.
    pub(super) fit_records: Vec<u8>,
    pub(super) votes: VoteSizing,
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
            fit_records: Vec::new(),
            votes: VoteSizing::default(),
        }
    }

    pub fn asker<'a>(&'a self, mode: AskMode<'a>) -> Asker<'a> {
        Asker::new(&self.study, &self.broker, &self.earlier, mode)
    }

    /// An error is one that must stop the whole run.
    pub async fn run_trial(&self, trial: Trial) -> Result<Outcome, CallError> {
        if let Some(record) = self.kept_failures.get(&trial) {
            return Ok(Box::pin(self.failed_again(record)).await);
        }
        if let Some(error) = self.votes.failure_of(trial) {
            // The size of its vote was found without it, so it must not succeed now.
            let mut asker = self.asker(AskMode::Look);
            let mut deliberation = None;
            Box::pin(self.decide(trial, &mut asker, &mut deliberation)).await.ok();
            return Ok(Outcome::new(trial, deliberation, Err(error), asker.side_work));
        }
        let mode = if self.votes.is_under_way() { AskMode::Prefetch } else { AskMode::Call };
        self.run_in_mode(trial, mode).await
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
        Ok(Outcome::new(trial, deliberation, result, asker.side_work))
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
        // Its method is only a stand-in, so not even its first calls are known.
        if arm.awaits_fit() {
            return Err(AskError::Missing(Vec::new()));
        }
        let deliberation = begun.insert(asker.begin(cell, arm, row, cell.seeds[trial.seed])?);
        let decision = asker.deliberate(deliberation, &row.gold).await?;
        let mut grader = TrialGrader::new(&self.study, trial);
        let mut decided = grader.grade(deliberation, decision, asker).await?;
        if let Some((plan, size)) = arm.vote.as_deref().zip(self.votes.size_of(trial)) {
            let vote = self.vote(trial, (plan, size), deliberation, &mut grader, asker);
            decided.vote = Box::pin(vote).await?.map(Arc::new);
        }
        if let Some(position) = cell.inject {
            decided = Box::pin(self.inject(trial, position, asker, deliberation, decided)).await?;
        }
        if !cell.scans.is_empty() {
            decided.scans = Box::pin(scan(cell, row, deliberation, &decided, asker)).await?;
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
        TrialGrader::new(&self.study, trial).grade(deliberation, decision, asker).await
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
