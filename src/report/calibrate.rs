//! Maps a method's confidence to the accuracy that it had in a finished run.

use serde_json::json;

use super::graded_outlines;
use crate::diagnostic::{Console, Error, count, one_of};
use crate::record::{Event, StoredRun};
use crate::stats::isotonic;

const VERSION: u64 = 1;

/// The fit, as the text of its file.
pub fn calibrate(run: &StoredRun, method: &str, console: &impl Console) -> Result<String, Error> {
    let mut results = graded_outlines(run, console)?;
    let cell = run.setup.first_cell();
    let Some(arm) = cell.arm_named(method) else {
        let known = cell.arms.iter().map(|arm| &arm.name);
        return Err(
            Error::wrong(format!("this run has no method `{method}`")).help(one_of(method, known))
        );
    };
    results.retain(|result| result.trial.arm == arm);
    let Some(first) = results.first() else {
        return Err(Error::wrong(format!("`{method}` has no graded result")));
    };
    if results.iter().any(|result| result.trial.cell != first.trial.cell) {
        console.warning("the cells of the sweep are pooled");
    }
    let mut points = Vec::new();
    let mut abstained = 0;
    let mut imputed = 0;
    for result in results {
        match result.confidence {
            // An abstention keeps its confidence of 0, so it is no part of the fit.
            _ if result.prediction.is_none() => abstained += 1,
            Some(confidence) if !result.is_imputed => {
                points.push((confidence, f64::from(result.has(Event::Right))))
            }
            _ => imputed += 1,
        }
    }
    if abstained + imputed > 0 {
        console.warning(&format!(
            "left out {} and {} whose confidence was not stated",
            count(abstained, "abstention"),
            count(imputed, "decision")
        ));
    }
    let fit = isotonic(&points);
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
        "simulated": run.setup.is_simulated(),
        "steps": fit.into_iter().map(step).collect::<Vec<_>>(),
    });
    Ok(format!("{file:#}\n"))
}
