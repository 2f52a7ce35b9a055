//! Resolves an experiment into cells and trials, and bounds what it can cost. Never calls a model;
//! files arrive through a loader.

mod arm;
mod bound;
mod cases;
mod choose;
mod claim;
mod cost;
mod dataset;
mod datasets;
mod difference;
mod grader;
#[cfg(test)]
mod guarantees;
mod identity;
mod programs;
mod resolve;
mod sequence;
mod stand_ins;
mod study;
#[cfg(test)]
mod tests;
mod units;
mod worst_case;

pub use arm::Arm;
pub use choose::choose;
pub use claim::Claim;
pub use cost::PlannedCost;
pub use dataset::Dataset;
pub use grader::Grader;
pub use programs::Start;
pub use resolve::{resolve, resolve_for_questions};
pub use sequence::Sequence;
pub use stand_ins::{on_stand_ins, unbounded_methods};
pub use study::{Cell, CellMetric, Study, StudyBudget};
pub use units::{first_askings, numbered, units};
