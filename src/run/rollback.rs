//! Runs a finished trial again from one of its steps, with fresh samples and no injection.

use std::sync::Arc;

use super::Runner;
use crate::language::value::Message;
use crate::measure::Outcome;
use crate::models::AskMode;
use crate::models::broker::CallError;
use crate::record::Trial;

/// Above the draws of the run itself and of its counterfactuals.
const FIRST_DRAW: u64 = 1 << 16;

impl Runner {
    /// Keeps `kept`, the start of the trial's transcript. `seed` picks the fresh samples.
    pub async fn roll_back(
        &self,
        trial: Trial,
        kept: &[Arc<Message>],
        seed: u64,
    ) -> Result<Outcome, CallError> {
        let (_, arm, _) = self.study.locate(trial);
        if arm.recording.is_some() {
            return Err(CallError::Fatal {
                message: format!("`{}` is recorded, so its agents cannot be asked again", arm.name),
                help: "roll back a run that has no recorded method".into(),
            });
        }
        let mut asker = self.asker(AskMode::Call);
        let mut begun = None;
        let redo = async {
            let (cell, arm, row) = self.study.locate(trial);
            let again = begun.insert(asker.begin(cell, arm, row, cell.seeds[trial.seed])?);
            let kept: Vec<_> =
                kept.iter().filter_map(|message| message.content.get().cloned()).collect();
            let decision =
                asker.resume(again, &kept, FIRST_DRAW.saturating_add(seed), &row.gold).await?;
            self.grade(trial, &mut asker, again, decision).await
        };
        let result = redo.await;
        self.outcome(trial, begun, result, asker)
    }
}
