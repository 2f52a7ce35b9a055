//! Runs many trials at once, and hands their results over in the study's order.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::poll_immediate;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::Runner;
use super::repeated_faults::RepeatedFaults;
use crate::diagnostic::Error;
use crate::language::plan::ProgramToStart;
use crate::language::value::Behaviour;
use crate::measure::Outcome;
use crate::models::broker::CallError;
use crate::record::Trial;

/// Trials that may be finished and waiting behind a slow one: ten minutes of a fast run.
const WINDOW: usize = 500_000;
/// Trials under way for each request that may be in flight: enough that no slot stands idle.
const TRIALS_PER_SLOT: usize = 4;
/// Trials that ask many questions at once need be fewer. None begins while so many wait for each slot.
const QUESTIONS_PER_SLOT: usize = 2;
/// Trials that never wait are run in chunks, which costs less than a task for each.
const CHUNK: usize = 64;
/// A chunk is in memory whole, so long transcripts make short chunks.
const CALLS_PER_CHUNK: f64 = 512.0;

/// Makes something small of one chunk of trials, on whatever thread runs them. It is given each
/// outcome at once, since memory that is freed soon is much faster to use again.
pub trait OutcomeDigest: Send + 'static {
    type Digested: Send + 'static;

    fn add(&mut self, outcome: Outcome);

    fn finish(self) -> Self::Digested;
}

struct Pace {
    trials_per_chunk: usize,
    /// Chunks that may be under way or waiting to be kept.
    window: usize,
    chunks_at_once: usize,
    /// Chunks that may have begun without having come to their first wait.
    chunks_beginning: usize,
    questions_at_once: usize,
}

impl Runner {
    /// Runs `trials` in chunks, each of one method under one seed. `new_digest` is given the size of
    /// each, and `keep` what the digests made, in order. `done` counts the trials that ended.
    pub async fn run_trials<D: OutcomeDigest, Trials: Iterator<Item = Trial>>(
        self: &Arc<Self>,
        trials: impl Fn() -> Trials,
        done: &Arc<AtomicU64>,
        new_digest: impl Fn(usize) -> D,
        mut keep: impl FnMut(D::Digested) -> Result<(), Error>,
    ) -> Result<(), Error> {
        for model in self.study.models() {
            self.broker.preflight_for_run(model)?;
        }
        self.check_starts(trials()).await?;
        let pace = self.pace();
        let seats = Arc::new(Semaphore::new(pace.chunks_at_once));
        let beginnings = Arc::new(Semaphore::new(pace.chunks_beginning));
        let faults = Arc::new(RepeatedFaults::default());
        let (started, mut in_order) = mpsc::channel(pace.window);
        let start = async move {
            for chunk in chunks(trials(), pace.trials_per_chunk) {
                let Ok(place) = started.reserve().await else { break };
                let seat = seats.clone().acquire_owned().await;
                let beginning = beginnings.clone().acquire_owned().await.ok();
                self.broker.demand.fall_below(pace.questions_at_once).await;
                let runner = self.clone();
                let digest = new_digest(chunk.len());
                let done = done.clone();
                let faults = faults.clone();
                place.send(tokio::spawn(async move {
                    let work = runner.run_chunk(&chunk, digest, &faults);
                    let digested = release_at_first_wait(beginning, work).await?;
                    if !runner.was_counted_ahead(chunk[0]) {
                        done.fetch_add(chunk.len() as u64, Ordering::Relaxed);
                    }
                    drop(seat);
                    Ok::<_, CallError>(digested)
                }));
            }
            Ok::<_, Error>(())
        };
        let finish = async {
            while let Some(work) = in_order.recv().await {
                match work.await {
                    Ok(digested) => keep(digested?)?,
                    Err(error) => std::panic::resume_unwind(error.into_panic()),
                }
            }
            Ok(())
        };
        tokio::try_join!(start, finish).map(drop)
    }

    async fn run_chunk<D: OutcomeDigest>(
        &self,
        trials: &[Trial],
        mut digest: D,
        faults: &RepeatedFaults,
    ) -> Result<D::Digested, CallError> {
        for trial in trials {
            let outcome = self.run_trial(*trial).await?;
            faults.check(self, &outcome)?;
            digest.add(outcome);
        }
        Ok(digest.finish())
    }

    /// How many trials must be under way to keep every server and program busy.
    pub(super) fn trials_at_once(&self) -> usize {
        self.pace().chunks_at_once
    }

    fn pace(&self) -> Pace {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut slots = 0;
        for model in self.study.models() {
            if let Behaviour::Remote(endpoint) = &model.behaviour {
                slots += self.broker.concurrency_for(endpoint);
            }
        }
        for start in self.study.starts() {
            slots += match start {
                ProgramToStart::Program(program) => program.concurrency,
                ProgramToStart::Sandbox => cores,
            };
        }
        if slots > 0 {
            let chunks_at_once = slots * TRIALS_PER_SLOT;
            return Pace {
                trials_per_chunk: 1,
                window: WINDOW.max(2 * chunks_at_once),
                chunks_at_once,
                chunks_beginning: 2 * cores,
                questions_at_once: slots * QUESTIONS_PER_SLOT,
            };
        }
        // One chunk at a time makes the place where a budget stops the run the same every time.
        let window = if self.study.may_reach_budget() { 1 } else { 4 * cores };
        let most_calls = self.study.arms().map(|arm| arm.calls_per_task).fold(1.0, f64::max);
        let trials_per_chunk = ((CALLS_PER_CHUNK / most_calls) as usize).clamp(1, CHUNK);
        Pace {
            trials_per_chunk,
            window,
            chunks_at_once: window,
            chunks_beginning: window,
            questions_at_once: usize::MAX,
        }
    }
}

/// Only once a trial has asked its first questions is it known how much room is left for others.
async fn release_at_first_wait<T>(
    permit: Option<OwnedSemaphorePermit>,
    work: impl Future<Output = T>,
) -> T {
    let mut work = pin!(work);
    let at_once = poll_immediate(&mut work).await;
    drop(permit);
    match at_once {
        Some(output) => output,
        None => work.await,
    }
}

/// Runs of up to `size` trials that differ only in their task.
pub fn chunks(
    trials: impl Iterator<Item = Trial>,
    size: usize,
) -> impl Iterator<Item = Vec<Trial>> {
    let mut trials = trials.peekable();
    std::iter::from_fn(move || {
        let first = trials.next()?;
        let mut chunk = vec![first];
        while let Some(next) = trials
            .next_if(|next| chunk.len() < size && Trial { task: first.task, ..*next } == first)
        {
            chunk.push(next);
        }
        Some(chunk)
    })
}
