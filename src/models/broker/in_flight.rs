//! Lets identical calls that overlap in time share one request.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::CallError;
use crate::record::{CallKey, Reply};

type SharedResult = Result<Arc<Reply>, CallError>;

/// Holds a call only while someone waits for it.
#[derive(Default)]
pub struct SharedRequests(Mutex<HashMap<CallKey, SharedRequest>>);

#[derive(Default)]
struct SharedRequest {
    outcome: Arc<OnceCell<SharedResult>>,
    waiting: usize,
}

impl SharedRequests {
    /// Runs `fetch`, unless another caller is already fetching the same key. If that caller is
    /// cancelled, the next one takes over.
    pub async fn share(
        &self,
        key: CallKey,
        fetch: impl Future<Output = SharedResult>,
    ) -> SharedResult {
        let outcome = {
            let mut shared_requests = self.0.lock();
            let request = shared_requests.entry(key).or_default();
            request.waiting += 1;
            Arc::clone(&request.outcome)
        };
        let _waiter = Waiter { shared_requests: self, key };
        let shared = outcome.get_or_try_init(|| async {
            match fetch.await {
                // This error is not shared, since the next caller may have another budget.
                Err(refusal @ CallError::Budget(_)) => Err(refusal),
                outcome => Ok(outcome),
            }
        });
        shared.await?.clone()
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }
}

/// Counts one caller as waiting until it is dropped.
struct Waiter<'a> {
    shared_requests: &'a SharedRequests,
    key: CallKey,
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut shared_requests = self.shared_requests.0.lock();
        let Some(request) = shared_requests.get_mut(&self.key) else { return };
        request.waiting -= 1;
        if request.waiting == 0 {
            shared_requests.remove(&self.key);
        }
    }
}
