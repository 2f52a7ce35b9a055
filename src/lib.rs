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
