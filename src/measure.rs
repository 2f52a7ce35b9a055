//! Turns results into figures with intervals, paired tests and verdicts on claims. Seeds are
//! repeats of the same tasks, and only tasks, or clusters of them, are counted or resampled. A cell
//! with one scenario is the exception: there each seed is an episode, and those are counted.

pub mod analysis;
mod best_cells;
mod breakdown;
mod claims;
mod comparison;
mod figures;
mod grading;
mod metrics;
mod outcome;
mod power;
mod same_cost;
mod sequential;
mod sheet;
mod stopping;
mod summary;
mod swaps;
mod task_sample;
#[cfg(test)]
mod tests;

pub use figures::{FigureMaker, Measurement, figures_from_records};
pub use grading::TranscriptGrades;
pub use metrics::{MetricValues, metric_values, result_value, values_to_record};
pub use outcome::{Decided, OVER_BUDGET, Outcome, TrialError, cost_of};
pub use power::detectable;
pub use same_cost::{CellVotes, SameCostVote, Spending, VoteCosts, VoteSize};
pub use sheet::MetricSheet;
pub use stopping::Stopping;
