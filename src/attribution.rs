//! The work of `cider attribute`: from files of traces to the steps that hold their decisive errors.

mod aggregator;
mod calibration;
mod calibration_request;
mod evaluate;
mod evaluation;
mod evaluator;
mod findings;
mod input;
mod limits;
mod method;
mod node_results;
mod output;
mod predict;
mod repairs;
mod retry;
mod rollback;
mod score;
mod scoring_run;
mod sources;
#[cfg(test)]
mod tests;
mod trace;
mod wrong_answers;

pub use aggregator::Aggregator;
pub use calibration::Alpha;
pub use calibration_request::CalibrationRequest;
pub use evaluate::{EvaluateRequest, evaluate};
pub use evaluator::StepEvaluator;
pub use limits::SpendingLimits;
pub use method::ConformalMethod;
pub use predict::{PredictRequest, predict};
pub use rollback::{RollbackRequest, roll_back};
pub use score::{ScoreRequest, score};

/// The notice on whatever a simulated judge or agent has touched.
pub const SIMULATED_NOTICE: &str =
    "The judge or the agents are simulated: these figures say nothing about any real model.";
