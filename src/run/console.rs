//! Whoever started a piece of work, and hears how it goes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use super::Runner;
use crate::diagnostic::{Diagnostic, Error, Sources};

pub trait Console {
    /// A result, as opposed to a remark.
    fn print(&self, text: &str) -> Result<(), Error>;

    fn note(&self, message: &str);

    fn warning(&self, message: &str);

    fn diagnostics(&self, sources: &Sources, diagnostics: &[Diagnostic]);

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
