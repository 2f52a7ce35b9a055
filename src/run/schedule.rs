//! Runs many trials at once, and hands their results over in the study's order.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::stream::{self, StreamExt};
use tokio::sync::{Semaphore, mpsc};

use super::early_abort::Faults;
use super::{Outcome, Runner};
use crate::language::plan::Start;
use crate::language::value::Behaviour;
use crate::models::broker::CallError;
use crate::record::Trial;

/// Trials that may be finished and waiting in memory behind a slow one: ten minutes of a fast run.
const WINDOW: usize = 500_000;
/// Trials under way for each request that may be in flight: enough that no slot stands idle.
const TRIALS_PER_SLOT: usize = 4;
/// Trials that never wait are run in chunks, which costs less than a task for each.
const CHUNK: usize = 64;
/// A chunk is in memory whole, so long transcripts make short chunks.
const CALLS_PER_CHUNK: f64 = 2048.0;

struct Pace {
    chunk: usize,
    window: usize,
    at_once: usize,
}

impl Runner {
    /// `digest` runs on any thread, as each trial ends; `keep` gets what it made, in order.
    pub async fn run<T: Send + 'static, E: From<CallError>>(
        self: &Arc<Self>,
        done: &Arc<AtomicU64>,
        digest: impl Fn(Outcome) -> T + Send + Sync + 'static,
        keep: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.run_these(|| self.study.trials(), done, Arc::new(digest), keep).await
    }

    /// The same, for some of the study's trials.
    pub async fn run_these<T: Send + 'static, E: From<CallError>, I: Iterator<Item = Trial>>(
        self: &Arc<Self>,
        trials: impl Fn() -> I,
        done: &Arc<AtomicU64>,
        digest: Arc<impl Fn(Outcome) -> T + Send + Sync + 'static>,
        mut keep: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        self.study.models().into_iter().try_for_each(|model| self.broker.preflight(model))?;
        self.check_starts(trials()).await?;
        let pace = self.pace();
        let seats = Arc::new(Semaphore::new(pace.at_once));
        let faults = Arc::new(Faults::default());
        let (started, mut in_order) = mpsc::channel(pace.window);
        let start = async move {
            let mut chunks = stream::iter(trials()).chunks(pace.chunk);
            while let Some(trials) = chunks.next().await {
                let Ok(place) = started.reserve().await else { break };
                let seat = seats.clone().acquire_owned().await;
                let (runner, digest, done) = (self.clone(), digest.clone(), done.clone());
                let faults = faults.clone();
                place.send(tokio::spawn(async move {
                    let (_seat, mut results) = (seat, Vec::with_capacity(trials.len()));
                    for trial in trials {
                        let outcome = runner.run_trial(trial, false).await?;
                        faults.check(&runner, &outcome)?;
                        results.push(digest(outcome));
                        done.fetch_add(1, Ordering::Relaxed);
                    }
                    Ok::<_, CallError>(results)
                }));
            }
            Ok::<_, E>(())
        };
        let finish = async {
            while let Some(work) = in_order.recv().await {
                let results = work
                    .await
                    .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
                results?.into_iter().try_for_each(&mut keep)?;
            }
            Ok(())
        };
        tokio::try_join!(start, finish).map(drop)
    }

    fn pace(&self) -> Pace {
        let slots = self.study.models().into_iter().map(|model| match &model.behaviour {
            Behaviour::Remote(endpoint) => self.broker.concurrency_for(endpoint),
            _ => 0,
        });
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let seats = self.study.starts().into_iter().map(|start| match start {
            Start::Program(program) => program.concurrency,
            Start::Sandbox => cores,
        });
        let at_once = slots.chain(seats).sum::<usize>() * TRIALS_PER_SLOT;
        if at_once > 0 {
            return Pace { chunk: 1, window: WINDOW.max(2 * at_once), at_once };
        }
        // One chunk at a time makes the place where a budget stops the run the same every time.
        let window = if self.study.may_reach_budget() { 1 } else { 4 * cores };
        let arms = self.study.cells.iter().flat_map(|cell| &cell.arms);
        let longest = arms.map(|arm| arm.calls_per_task).fold(1.0, f64::max);
        let chunk = ((CALLS_PER_CHUNK / longest) as usize).clamp(1, CHUNK);
        Pace { chunk, window, at_once: window }
    }
}
