//! A small language for experiments in which LLM agents deliberate.
//!
//! The `cider` command does most of the work. As a library, [`Deliberator`] lets a program use a
//! method of a `.cider` file as if it were one model.

mod answer;
mod attribution;
#[doc(hidden)]
pub mod cli;
mod data;
mod diagnostic;
mod integrations;
mod language;
mod measure;
mod migrate;
mod models;
mod record;
mod report;
mod run;
mod stats;

pub use integrations::deliberator::{Deliberator, DeliberatorError as Error};
pub use record::Cost;
pub use run::Completion;

/// Set for the one test that shows that no stored run depends on the reader, the tie rule or the checker.
#[cfg(test)]
const OTHER_RULES: &str = "CIDER_TEST_OTHER_RULES";

#[cfg(test)]
fn has_other_rules() -> bool {
    static IS_SET: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| std::env::var_os(OTHER_RULES).is_some());
    *IS_SET
}
