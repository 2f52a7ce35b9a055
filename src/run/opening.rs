//! What is kept of a trial that a call failed: the replies to its first questions that did arrive.

use std::sync::Arc;

use super::Runner;
use crate::language::eval::Deliberation;
use crate::models::AskMode;
use crate::models::broker::CallError;
use crate::record::{CallKey, Reply, Trial};

/// It is for analyses, and is no part of the trial's record.
pub struct Opening {
    /// The first wave alone, in which a message whose call failed has said nothing.
    pub deliberation: Deliberation,
    pub replies: Vec<(CallKey, Arc<Reply>)>,
}

impl Runner {
    /// Puts the first wave again, with no call. Real models say only what is in `arrived`.
    pub(super) async fn opening(
        &self,
        trial: Trial,
        arrived: &[(CallKey, Arc<Reply>)],
    ) -> Option<Opening> {
        let (cell, arm, row) = self.study.locate(trial);
        let mut asker = self.asker(AskMode::Recall(arrived));
        let mut deliberation = asker.begin(cell, arm, row, cell.seeds[trial.seed]).ok()?;
        deliberation.advance().ok()?;
        // It halts for the replies that are missing, having heard the others.
        asker.answer(deliberation.waiting(), &deliberation.context, &row.gold).await.ok();
        Some(Opening { deliberation, replies: asker.replies })
    }

    /// The opening that the stored run kept of a failed trial.
    pub(super) async fn stored_opening(&self, trial: Trial) -> Result<Option<Opening>, CallError> {
        let Some(keys) = self.stored.arrived(trial) else { return Ok(None) };
        let mut arrived = Vec::new();
        for key in keys {
            arrived.extend(self.stored.get(key)?.map(|reply| (*key, Arc::new(reply))));
        }
        Ok(self.opening(trial, &arrived).await)
    }
}
