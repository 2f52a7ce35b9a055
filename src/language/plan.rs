//! Resolves an experiment into cells and trials, and bounds what it can cost. Never calls a model;
//! files arrive through a loader.

mod analysis;
mod arm;
mod blocks;
mod bound;
mod cases;
mod choose;
mod claim;
mod cost;
mod dataset;
mod datasets;
mod files;
mod fit;
mod grader;
#[cfg(test)]
mod guarantees;
mod identity;
mod programs;
mod recording;
mod resolve;
mod scan;
mod settings;
mod setup;
mod stand_ins;
mod study;
#[cfg(test)]
mod tests;
mod vote;
mod worst_case;
mod written;

pub use analysis::AnalysisPlan;
pub use arm::Arm;
pub use choose::choose;
pub use cost::PlannedCost;
pub use fit::FitPlan;
pub use grader::Grader;
pub use programs::ProgramToStart;
pub use recording::Recording;
pub use resolve::{StudyPurpose, resolve};
pub use scan::Scan;
pub use setup::agent_names;
pub use stand_ins::{faults_of_methods, on_stand_ins};
pub use study::{Cell, CellMetric, Study, StudyBudget};
pub use vote::VotePlan;
pub use worst_case::WorstCase;
pub use written::as_written;
