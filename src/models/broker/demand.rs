//! Counts the questions that wait for a real model, so that a run begins no more work than it needs to
//! keep the servers busy. Each waiting question holds its prompt, and its trial holds all its messages.

use tokio::sync::watch;

#[derive(Default)]
pub struct Demand(watch::Sender<usize>);

/// A question is counted for as long as this lives.
pub struct WaitingQuestion<'a>(&'a Demand);

impl Demand {
    pub fn add_question(&self) -> WaitingQuestion<'_> {
        self.0.send_modify(|waiting| *waiting += 1);
        WaitingQuestion(self)
    }

    /// Returns once fewer than `limit` questions wait.
    pub async fn fall_below(&self, limit: usize) {
        // It fails only without a sender, and this is one.
        self.0.subscribe().wait_for(|waiting| *waiting < limit).await.ok();
    }
}

impl Drop for WaitingQuestion<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|waiting| *waiting -= 1);
    }
}
