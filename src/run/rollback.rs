//! Runs a finished trial again from one of its steps, with fresh samples and no injection.

use std::sync::Arc;

use super::{Decided, Outcome, Runner};
use crate::language::eval::Deliberation;
use crate::language::value::Message;
use crate::models::broker::CallError;
use crate::models::{AskError, AskMode};
use crate::record::Trial;

/// Above the draws of the run itself and of its counterfactuals.
const FIRST_DRAW: u64 = 1 << 16;

impl Runner {
    /// A stored trial as it went. Nothing is called or charged.
    pub async fn recall(&self, trial: Trial) -> Result<Outcome, CallError> {
        let (mut asker, mut begun) = (self.asker(AskMode::Look), None);
        let result = self.decide(trial, &mut asker, &mut begun, false).await;
        self.outcome(trial, begun, result, asker)
    }

    /// Keeps `kept`, the start of the trial's transcript. `seed` picks the fresh samples.
    pub async fn roll_back(
        &self,
        trial: Trial,
        kept: &[Arc<Message>],
        seed: u64,
    ) -> Result<Outcome, CallError> {
        let (mut asker, mut begun) = (self.asker(AskMode::Call), None::<Deliberation>);
        let redo = async {
            let (cell, arm, row) = self.study.locate(trial);
            let again = begun.insert(asker.begin(cell, arm, row, cell.seeds[trial.seed])?);
            let kept: Vec<_> = kept.iter().filter_map(|it| it.content.get().cloned()).collect();
            let draw = FIRST_DRAW.saturating_add(seed);
            let decision = asker.resume(again, &kept, draw, &row.gold).await?;
            self.grade(trial, &mut asker, again, decision).await
        };
        let result: Result<Decided, AskError> = redo.await;
        self.outcome(trial, begun, result, asker)
    }
}
