//! Turns results into figures with intervals, paired tests and verdicts on claims. Seeds are
//! repeats of the same tasks: only tasks, or clusters of them, are ever counted or resampled.

pub mod analysis;
mod claims;
mod comparison;
mod grading;
mod power;
mod sequential;
mod sheet;
mod summary;
mod swaps;
mod task_sample;
#[cfg(test)]
mod tests;

pub use claims::{ALPHA, Tested, Verdict, are_settled, test_claims};
pub use comparison::{Pair, pairs};
pub use grading::Grading;
pub use power::detectable;
pub use sheet::{MetricSheet, MetricValues, score};
pub use summary::{Line, Summary, lines_about, proportion};
pub use task_sample::TaskSample;
