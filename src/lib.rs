//! A small language for experiments in which LLM agents deliberate.
#![allow(dead_code, unused_imports)]

mod answer;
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
mod model;
mod plan;
mod reference;
mod stats;
mod store;
mod syntax;
mod value;
