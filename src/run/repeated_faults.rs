//! Stops a run whose first results show that the rest would be paid for in vain.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::Runner;
use crate::measure::{Outcome, TrialError};
use crate::models::KEEP_GOING;
use crate::models::broker::CallError;
use crate::record::Shard;

/// A fault that hits so many first tasks alike is the method's, not the data's.
const FAULTY_TASKS: usize = 16;

/// How many of a method's first tasks each fault has hit.
#[derive(Default)]
pub struct RepeatedFaults(Mutex<HashMap<FaultSite, usize>>);

#[derive(PartialEq, Eq, Hash)]
struct FaultSite {
    cell: usize,
    arm: usize,
    place: String,
}

impl RepeatedFaults {
    pub fn check(&self, runner: &Runner, outcome: &Outcome) -> Result<(), CallError> {
        let Err(TrialError { error, fault: Some(fault), .. }) = &outcome.result else {
            return Ok(());
        };
        let Runner { study, broker, .. } = runner;
        let trial = outcome.trial;
        let (cell, arm, _) = study.locate(trial);
        let setup = &study.setup.cells[trial.cell];
        let position = Shard::position(study.setup.shard, setup.case_of(trial));
        let is_early = setup.repeat_of(trial) == 0 && position < FAULTY_TASKS;
        // A method that fails before it calls costs nothing, and a short run is soon over.
        let mut contents = outcome.messages().iter().filter_map(|message| message.content.get());
        let has_called = contents.any(|content| !content.recorded_calls.is_empty());
        let is_long = cell.grid(study.setup.shard).size() > 2 * FAULTY_TASKS;
        if !(is_early && has_called && is_long && broker.stops_early()) {
            return Ok(());
        }
        let site =
            FaultSite { cell: trial.cell, arm: trial.arm, place: format!("{:?}", fault.place) };
        let mut tasks_by_site = self.0.lock();
        let tasks = tasks_by_site.entry(site).or_default();
        *tasks += 1;
        if *tasks < FAULTY_TASKS {
            return Ok(());
        }
        Err(broker.stop_all(CallError::Fatal {
            message: format!(
                "`{}` fails in the same way on its first {FAULTY_TASKS} {}s: {error}",
                cell.qualify(&arm.name),
                study.setup.case_noun()
            ),
            help: format!("fix it and run again; no cached reply is paid for twice; {KEEP_GOING}"),
        }))
    }
}
