//! The troubles so far of each method, for showing while a run goes on.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use crate::record::{Event, Record, Setup, TroubleCounts};

/// By arm, over all cells.
#[derive(Default)]
pub struct TroubleWatch(Mutex<BTreeMap<usize, TroubleCounts>>);

impl TroubleWatch {
    pub fn add(&self, record: &Record) {
        if record.troubles().next().is_some() {
            let mut by_arm = self.0.lock();
            by_arm.entry(record.trial.arm).or_default().add_result(record);
        }
    }

    /// A line for each method that has had any, and one for the remedy of the gravest.
    pub fn lines(&self, setup: &Setup) -> Vec<String> {
        let by_arm = self.0.lock().clone();
        let mut lines = Vec::new();
        let mut total = TroubleCounts::default();
        for (arm, troubles) in by_arm {
            let found: Vec<_> =
                troubles.found().map(|(kind, times)| format!("{} {times}", kind.name)).collect();
            if !found.is_empty() {
                lines.push(format!("{}: {}", setup.first_cell().arms[arm].name, found.join(", ")));
            }
            total.add(&troubles);
        }
        // Replies that are cut off are mostly unreadable too, and the limit is the cause.
        let cut_off = total.found().find(|(kind, _)| kind.event == Event::CutOff);
        if let Some((kind, _)) = cut_off.or(total.found().next()) {
            lines.push(format!("{}: {}", kind.name, kind.remedy));
        }
        lines
    }
}
