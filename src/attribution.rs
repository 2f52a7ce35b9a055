//! The work of `cider attribute`: from files of traces to the steps that hold their decisive errors.

mod aggregator;
mod calibrating;
mod calibration;
mod evaluate;
mod evaluation;
mod evaluator;
mod failures;
mod findings;
mod limits;
mod method;
mod node_results;
mod predict;
mod repairs;
mod rollback;
mod score;
mod sources;
#[cfg(test)]
mod tests;
mod trace;
mod written;

use std::path::Path;

pub use aggregator::Aggregator;
pub use calibrating::CalibrationRequest;
pub use calibration::Alpha;
pub use evaluate::{EvaluateRequest, evaluate};
pub use evaluator::StepEvaluator;
pub use limits::SpendingLimits;
pub use method::ConformalMethod;
pub use predict::{PredictRequest, predict};
pub use rollback::{RollbackRequest, roll_back};
pub use score::{ScoreRequest, score};

use crate::diagnostic::{Console, Error, count};
use crate::record::{PREDICTIONS, files};
use crate::report::document::Document;
use node_results::{Scored, read_node_results};

/// The notice on whatever a simulated judge or agent has touched.
pub const SIMULATED: &str =
    "The judge or the agents are simulated: these figures say nothing about any real model.";

fn scored_traces(
    path: &Path,
    bytes: &[u8],
    seed: u64,
    console: &impl Console,
) -> Result<Vec<Scored>, Error> {
    let traces = read_node_results(bytes, seed).map_err(|it| Error::in_file(path, it))?;
    warn_if_incomplete(path, Scored::left_out(&traces), console);
    Ok(traces)
}

fn warn_if_incomplete(path: &Path, left_out: usize, console: &impl Console) {
    if left_out > 0 {
        console.warning(&format!(
            "{} is incomplete: its scoring left out {}, so the rest may not stand for all",
            path.display(),
            count(left_out, "trace")
        ));
    }
}

/// The traces that have a `true_fail`. Warns of the others.
fn labelled_traces(
    path: &Path,
    bytes: &[u8],
    seed: u64,
    console: &impl Console,
) -> Result<Vec<Scored>, Error> {
    let traces = scored_traces(path, bytes, seed, console)?.into_iter();
    let (labelled, others): (Vec<_>, Vec<_>) = traces.partition(|trace| trace.mistake.is_some());
    if labelled.is_empty() {
        return Err(Error::wrong(format!("{}: no trace is labelled", path.display()))
            .help("give each trace a `true_fail`: the step of its decisive error, from 0"));
    }
    if !others.is_empty() {
        let left_out = count(others.len(), "trace");
        console.warning(&format!("{}: left out {left_out} with no `true_fail`", path.display()));
    }
    let mut scorings = labelled.iter().filter_map(|trace| trace.origin.scoring.as_ref());
    if let Some(first) = scorings.next()
        && let Some(other) = scorings.find(|scoring| *scoring != first)
    {
        console.warning(&format!("{} mixes scores by {first} and by {other}", path.display()));
    }
    Ok(labelled)
}

/// A run's own report would be lost under another.
fn refuse_run_directory(out: &Path) -> Result<(), Error> {
    if out.join(PREDICTIONS).exists() {
        return Err(Error::usage(format!("{} holds the results of a run", out.display()))
            .help("name another `--out`"));
    }
    Ok(())
}

/// Gives the names of its files.
fn write_report(
    report: &Document,
    out: &Path,
    console: &impl Console,
) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for (name, content) in report.files().map_err(|error| error.to_string())? {
        files::write(&out.join(&name), content)?;
        names.push(name);
    }
    console.note(&format!("wrote {}", out.join("report.html").display()));
    Ok(names)
}
