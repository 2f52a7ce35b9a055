//! A small language for experiments in which LLM agents deliberate.
#![allow(dead_code, unused_imports)]

mod answer;
mod attribute;
mod broker;
mod data;
mod document;
mod model;
mod stats;
mod store;
mod value;
