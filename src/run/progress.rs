//! Whoever waits for a run, and is shown how far it is.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::Runner;
use crate::diagnostic::Console;

pub trait Progress: Console {
    fn wait<T>(&self, work: impl Future<Output = T>) -> T;

    /// Waits for `work`, which counts up to `total` as it goes.
    fn watch<T>(
        &self,
        runner: &Arc<Runner>,
        total: usize,
        work: impl AsyncFnOnce(&Arc<AtomicU64>) -> T,
    ) -> T;

    /// Tells what the calls have cost.
    fn spending(&self, runner: &Runner);
}
