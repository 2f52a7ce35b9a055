//! Conformal error attribution: from per-step error probabilities to a set of steps that holds the
//! decisive error with a stated probability. Never calls a model or touches the disk.

mod aggregator;
mod calibration;
mod evaluation;
mod findings;
mod method;
mod node_results;
#[cfg(test)]
mod tests;
mod trace;

pub use aggregator::Aggregator;
pub use calibration::{Alpha, Calibration};
pub use evaluation::{Evaluation, Outcome, Spread, accuracy_csv, removal_csv};
pub use findings::{Curve, Findings};
pub use method::{Method, Scorer};
pub use node_results::{Scored, node_result, read_node_results};
pub use trace::{Trace, read_traces};
