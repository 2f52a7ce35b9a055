//! The values that a program computes.

mod model;

pub use model::{Behaviour, Endpoint, Model, Price, Provider, Reasoning, Simulated, Style};
