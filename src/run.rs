//! Carries out a study: gets a reply for each question, and takes each trial to its decision.
//! Never lets the order in which replies arrive reach a result.

pub mod check;
mod console;
mod difference;
pub mod early_abort;
mod ending;
mod forecast;
mod grader;
mod injection;
mod launch;
mod layout;
mod look_ahead;
mod merge;
mod opening;
mod outcome;
pub mod plan;
mod prepare;
pub mod probe;
mod regrade;
pub mod release1;
mod responder;
mod rewrite;
mod rollback;
mod runner;
mod schedule;
mod source;
mod stage;
pub mod stored;
#[cfg(test)]
mod tests;
mod trouble;
mod unpack;
mod verify;

pub use console::Console;
pub use ending::Ended;
pub use forecast::Forecast;
pub use launch::Launch;
pub use merge::merge;
pub use outcome::{Charge, Cost, Decided, Outcome, TrialError, leader};
pub use prepare::{Prepared, RunRequest, to_go_on_from};
pub use regrade::regrade;
pub use responder::{Completion, CompletionError, Query, Responder};
pub use rewrite::rewrite_report;
pub use runner::{OVER_BUDGET, Runner};
pub use source::ExperimentSource;
pub use stage::{Staged, Staging, readings_of};
pub use trouble::{TROUBLES, Troubles};
pub use unpack::unpack;
pub use verify::verify;
