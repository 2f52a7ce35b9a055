//! The terminal, as the console of a piece of work.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::runtime::Runtime;

use super::{program, progress, terminal};
use crate::diagnostic::{Console, Diagnostic, Error, Sources};
use crate::run::{Progress, Runner};

pub struct Terminal {
    pub runtime: Runtime,
}

impl Terminal {
    pub fn new() -> Result<Self, Error> {
        Ok(Self { runtime: progress::runtime()? })
    }
}

impl Console for Terminal {
    fn print(&self, text: &str) -> Result<(), Error> {
        terminal::print(&terminal::printable(text))
    }

    fn note(&self, message: &str) {
        terminal::note(message);
    }

    fn warning(&self, message: &str) {
        terminal::warning(message);
    }

    fn diagnostics(&self, sources: &Sources, diagnostics: &[Diagnostic]) {
        program::show(sources, diagnostics);
    }
}

impl Progress for Terminal {
    fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    fn watch<T>(
        &self,
        runner: &Arc<Runner>,
        total: usize,
        work: impl AsyncFnOnce(&Arc<AtomicU64>) -> T,
    ) -> T {
        let result = progress::watch(&self.runtime, runner, total, work);
        for warning in runner.broker.warnings() {
            terminal::warning(&warning);
        }
        result
    }

    fn spending(&self, runner: &Runner) {
        terminal::note(&progress::spending(runner));
    }
}
