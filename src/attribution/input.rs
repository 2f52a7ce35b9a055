//! Reads files of scored traces for a command, and warns of what weakens them.

use std::path::Path;

use super::node_results::{ScoredTrace, read_node_results};
use crate::diagnostic::{Console, Error, count};

pub fn scored_traces(
    path: &Path,
    bytes: &[u8],
    seed: u64,
    console: &impl Console,
) -> Result<Vec<ScoredTrace>, Error> {
    let traces = read_node_results(bytes, seed).map_err(|errors| Error::in_file(path, errors))?;
    warn_if_incomplete(path, ScoredTrace::left_out(&traces), console);
    Ok(traces)
}

pub fn warn_if_incomplete(path: &Path, left_out: usize, console: &impl Console) {
    if left_out > 0 {
        console.warning(&format!(
            "{} is incomplete: its scoring left out {}, so the rest may not be representative",
            path.display(),
            count(left_out, "trace")
        ));
    }
}

/// The traces that have a `true_fail`. Warns of the others.
pub fn labelled_traces(
    path: &Path,
    bytes: &[u8],
    seed: u64,
    console: &impl Console,
) -> Result<Vec<ScoredTrace>, Error> {
    let traces = scored_traces(path, bytes, seed, console)?.into_iter();
    let (labelled, others): (Vec<_>, Vec<_>) = traces.partition(|trace| trace.mistake.is_some());
    if labelled.is_empty() {
        return Err(Error::wrong(format!("{}: no trace is labelled", path.display()))
            .help("give each trace a `true_fail`: the step of its decisive error, from 0"));
    }
    if !others.is_empty() {
        let left_out = count(others.len(), "trace");
        console.warning(&format!(
            "{}: left out {left_out} whose wrong step is not known (no `true_fail`)",
            path.display()
        ));
    }
    let mut scorings = labelled.iter().filter_map(|trace| trace.origin.scoring.as_ref());
    if let Some(first) = scorings.next()
        && let Some(other) = scorings.find(|scoring| *scoring != first)
    {
        console.warning(&format!("{} mixes scores by {first} and by {other}", path.display()));
    }
    Ok(labelled)
}
