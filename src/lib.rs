//! A small language for experiments in which LLM agents deliberate.
#![allow(dead_code, unused_imports)]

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
mod stats;
mod store;
mod syntax;
mod value;
