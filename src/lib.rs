//! A small language for experiments in which LLM agents deliberate.
//!
//! The `cider` command does most of the work. As a library, [`Deliberator`] lets a program use a
//! method of a `.cider` file as if it were one model.

mod analysis;
mod answer;
mod archive;
mod attribute;
mod broker;
mod builtin;
mod check;
#[doc(hidden)]
pub mod cli;
mod compile;
mod data;
mod deliberator;
mod diagnostic;
mod document;
mod encoder;
mod eval;
mod import;
mod lsp;
mod measure;
mod model;
mod plan;
mod reference;
mod report;
mod run;
mod serve;
mod stats;
mod store;
mod syntax;
mod value;

pub use deliberator::{Deliberator, Error};
pub use run::{Completion, Spent as Cost};
