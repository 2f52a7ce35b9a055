//! `cider attribute`: which steps of a failed trace hold its decisive error.

mod evaluate;
mod predict;

use std::path::Path;

use super::{Failure, terminal};
use crate::attribute::{Scored, read_node_results};
use crate::diagnostic::count;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Measure coverage and removal over repeated splits of labelled traces
    Evaluate(evaluate::Arguments),
    /// Calibrate, and name the steps that hold each new trace's error
    Predict(predict::Arguments),
}

pub fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Evaluate(arguments) => evaluate::run(arguments),
        Command::Predict(arguments) => predict::run(arguments),
    }
}

fn scored_traces(path: &Path, bytes: &[u8], seed: u64) -> Result<Vec<Scored>, Failure> {
    read_node_results(bytes, seed).map_err(|problems| Failure::in_file(path, problems))
}

/// The traces that have a `true_fail`. Warns of the others.
fn labelled_traces(path: &Path, bytes: &[u8], seed: u64) -> Result<Vec<Scored>, Failure> {
    let traces = scored_traces(path, bytes, seed)?.into_iter();
    let (labelled, others): (Vec<_>, Vec<_>) = traces.partition(|trace| trace.mistake.is_some());
    if labelled.is_empty() {
        return Err(Failure::wrong(format!("{}: no trace is labelled", path.display()))
            .help("give each trace a `true_fail`: the step of its decisive error, from 0"));
    }
    if !others.is_empty() {
        let left_out = count(others.len(), "trace");
        terminal::warning(&format!("{}: left out {left_out} with no `true_fail`", path.display()));
    }
    Ok(labelled)
}
