//! Maps a method's confidence to the accuracy that it had in a finished run.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;

use crate::diagnostic::{Error, count, one_of};
use crate::run::Console;
use crate::run::stored::{Graded, graded};
use crate::stats::isotonic;

const VERSION: u64 = 1;

/// The fit, as the text of its file.
pub fn calibrate(run: &Path, method: &str, console: &impl Console) -> Result<String, Error> {
    let Graded { predictions, simulated, .. } = graded(run, console)?;
    let own: Vec<_> = predictions.iter().filter(|record| record.method == method).collect();
    let Some(first) = own.first() else {
        let known: BTreeSet<_> = predictions.iter().map(|record| &record.method).collect();
        return Err(
            Error::wrong(format!("this run has no method `{method}`")).help(one_of(method, known))
        );
    };
    if own.iter().any(|record| record.params != first.params) {
        console.warning("the cells of the sweep are pooled");
    }
    // An abstention keeps its confidence of 0, so it is no part of the fit.
    let answered = || own.iter().filter(|record| record.prediction.is_some());
    let stated = answered().filter(|record| !record.is_imputed());
    let points: Vec<_> =
        stated.filter_map(|r| Some((r.confidence?, f64::from(r.correct?)))).collect();
    let (abstained, imputed) = (own.len() - answered().count(), answered().count() - points.len());
    if abstained + imputed > 0 {
        console.warning(&format!(
            "left out {} and {} whose confidence was imputed",
            count(abstained, "abstention"),
            count(imputed, "decision")
        ));
    }
    let mut fit = isotonic(&points);
    fit.dedup_by_key(|(_, accuracy)| *accuracy);
    if fit.is_empty() {
        let why = if imputed == 0 { "abstained on every task" } else { "stated no confidence" };
        return Err(Error::wrong(format!("`{method}` {why}")));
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
    Ok(format!("{file:#}\n"))
}
