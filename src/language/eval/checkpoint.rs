//! Lets a method go on from where it waited, so that a game takes time in step with its length.
//!
//! When a reply is missing, evaluation unwinds, and each method, block and loop on the way out keeps how
//! far it had come. The next evaluation starts from the top again, and each of them jumps to that point.
//! Only the statement that waited is evaluated twice, and its asks give the messages that they made before.

use std::sync::Arc;

use super::influence::{InfluenceSoFar, LocalSources};
use super::loops::{GrowingList, RepeatState};
use super::{Evaluator, Interruption};
use crate::language::value::{Sources, Value};

#[derive(Default)]
pub struct Checkpoints {
    /// Those that this evaluation has yet to reach, the outermost last.
    ahead: Vec<Checkpoint>,
    /// Those that it has kept while unwinding, the outermost last.
    kept: Vec<Checkpoint>,
    /// How many methods, blocks and loops that may ask it has entered.
    entered: usize,
}

/// One run of a method, a block or a loop. Evaluation is deterministic, so counting them tells them apart.
/// It is `None` for one that keeps no checkpoint.
#[derive(Clone, Copy)]
pub struct Visit(Option<usize>);

/// The evaluator's own state at the start of a statement or a pass.
pub struct StepStart {
    visit: usize,
    entered: usize,
    cursor: usize,
    steps: usize,
    influence: InfluenceSoFar,
}

struct Checkpoint {
    start: StepStart,
    progress: Progress,
}

/// How far one construct had come.
pub enum Progress {
    Method { frame: Vec<Value>, sources: Vec<LocalSources> },
    Block { statement: usize },
    Comprehension { items: GrowingList },
    For { list: Arc<[Value]>, sources: Sources, element: usize },
    Repeat(RepeatState),
}

impl Checkpoints {
    /// For the evaluation after this one.
    pub fn into_next(self) -> Self {
        Self { ahead: self.kept, ..Self::default() }
    }
}

impl Evaluator<'_> {
    /// Enters a construct. If it is one that waited, the evaluator is put back to where it was then.
    pub fn visit(&mut self, may_ask: bool) -> (Visit, Option<Progress>) {
        // A rewrite is short, and is evaluated only until it has a result.
        if !may_ask || self.transcript.is_rewriting() {
            return (Visit(None), None);
        }
        let checkpoints = &mut self.checkpoints;
        let visit = checkpoints.entered;
        checkpoints.entered += 1;
        let Some(Checkpoint { start, progress }) =
            checkpoints.ahead.pop_if(|next| next.start.visit == visit)
        else {
            return (Visit(Some(visit)), None);
        };
        checkpoints.entered = start.entered;
        self.transcript.cursor = start.cursor;
        self.steps = start.steps;
        self.influence.go_back_to(start.influence);
        (Visit(Some(visit)), Some(progress))
    }

    pub fn start_step(&self, visit: Visit) -> Option<StepStart> {
        Some(StepStart {
            visit: visit.0?,
            entered: self.checkpoints.entered,
            cursor: self.transcript.cursor,
            steps: self.steps,
            influence: self.influence.so_far(),
        })
    }

    /// Keeps a checkpoint if the step stopped to wait. Gives `stop` back, to be passed on.
    pub fn stopped(
        &mut self,
        stop: Interruption,
        start: Option<StepStart>,
        progress: Progress,
    ) -> Interruption {
        if let (Interruption::Pending, Some(start)) = (&stop, start) {
            self.checkpoints.kept.push(Checkpoint { start, progress });
        }
        stop
    }
}
