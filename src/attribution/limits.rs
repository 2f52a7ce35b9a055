//! What scoring and rolling back may spend, and how they end when a call has failed.

use crate::diagnostic::{Console, Error, ExitStatus, count, sort_and_dedup};
use crate::language::plan::Study;
use crate::measure::{OVER_BUDGET, TrialError};
use crate::models::CallOptions;
use crate::models::broker::Broker;

/// More failures than this are counted, not listed.
const MAX_LISTED: usize = 10;

pub struct SpendingLimits {
    pub call_options: CallOptions,
    pub max_calls: Option<u64>,
    pub max_usd: Option<f64>,
}

impl SpendingLimits {
    /// The study's own budget holds, afresh, wherever no option replaces it.
    pub fn broker(&self, study: &mut Study) -> Result<Broker, Error> {
        study.budget.calls = self.max_calls.or(study.budget.calls);
        study.budget.usd = self.max_usd.or(study.budget.usd);
        self.call_options.broker(study, None)
    }
}

/// Fails, naming them, if any of `total` traces were left out.
pub fn fail_if_incomplete(
    study: &Study,
    failed: &[(String, TrialError)],
    total: usize,
    console: &impl Console,
) -> Result<(), Error> {
    if failed.is_empty() {
        return Ok(());
    }
    let mut faults =
        failed.iter().filter_map(|(_, error)| error.fault.as_deref().cloned()).collect();
    sort_and_dedup(&mut faults);
    console.diagnostics(&study.program.sources, &faults);
    for (name, failed) in failed.iter().take(MAX_LISTED) {
        console.warning(&format!("{name}: {}", failed.error));
    }
    let is_over_budget = failed.iter().any(|(_, failed)| failed.error == OVER_BUDGET);
    let help = if is_over_budget {
        "run the same command to go on, or raise `--max-calls` or `--max-usd`"
    } else {
        "fix the cause and run the same command; no cached reply is paid for twice"
    };
    let message = format!("incomplete: {} of {} failed", failed.len(), count(total, "trace"));
    Err(Error::new(ExitStatus::Incomplete, message).help(help))
}
