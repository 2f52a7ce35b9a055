//! `cider calibrate`: maps a method's confidence to the accuracy that it had in a finished run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;

use super::predictions::{Graded, graded};
use super::{Failure, files, terminal};
use crate::diagnostic::one_of;
use crate::stats::isotonic;

const VERSION: u64 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// A finished run
    #[arg(value_name = "DIR")]
    run: PathBuf,
    /// The method, as the run's table names it
    #[arg(long, value_name = "NAME")]
    method: String,
    /// Where to write the fit [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(Arguments { run, method, out }: Arguments) -> Result<(), Failure> {
    let Graded { predictions, simulated } = graded(&run)?;
    let own: Vec<_> = predictions.iter().filter(|record| record.method == method).collect();
    let Some(first) = own.first() else {
        let known: BTreeSet<_> = predictions.iter().map(|record| &record.method).collect();
        return Err(Failure::wrong(format!("this run has no method `{method}`"))
            .help(one_of(&method, known)));
    };
    if own.iter().any(|record| record.params != first.params) {
        terminal::warning("the cells of the sweep are pooled");
    }
    // An abstention keeps its confidence of 0, so it is no part of the fit.
    let answered = own.iter().filter(|record| record.prediction.is_some());
    let points: Vec<_> =
        answered.filter_map(|r| Some((r.confidence?, f64::from(r.correct?)))).collect();
    let mut fit = isotonic(&points);
    fit.dedup_by_key(|(_, accuracy)| *accuracy);
    if fit.is_empty() {
        return Err(Failure::wrong(format!("`{method}` abstained on every task")));
    }
    let step = |(confidence, accuracy)| json!({ "confidence": confidence, "accuracy": accuracy });
    let file = json!({
        "format": "cider-confidence",
        "version": VERSION,
        "method": method,
        "results": points.len(),
        "simulated": simulated,
        "steps": fit.into_iter().map(step).collect::<Vec<_>>(),
    });
    let text = format!("{file:#}\n");
    out.map_or_else(|| terminal::print(&text), |out| files::write(&out, &text))
}
