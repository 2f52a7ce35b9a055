//! `cider attribute predict`: calibrates, and prints the suspect steps of new traces.

use std::path::PathBuf;

use serde_json::json;

use super::input::scored_traces;
use super::{CalibrationRequest, ConformalMethod};
use crate::diagnostic::{Console, Error};
use crate::record::{Overwrite, files, write_output};

pub struct PredictRequest {
    pub calibrating: CalibrationRequest,
    pub traces: Option<PathBuf>,
    pub save: Option<PathBuf>,
    pub overwrite: Overwrite,
}

pub fn predict(
    request: PredictRequest,
    as_json: bool,
    console: &impl Console,
) -> Result<(), Error> {
    let calibrating = &request.calibrating;
    let alpha = calibrating.alpha;
    let traces = match &request.traces {
        Some(path) => scored_traces(path, &files::read(path)?, calibrating.seed, console)?,
        None => Vec::new(),
    };
    // This method is the default because its set is a range, and is never empty.
    let calibration =
        calibrating.calibrate(ConformalMethod::AdvancedTwoWayFilter, &traces, console)?;
    if let Some(path) = &request.save {
        let inputs = request.traces.iter().chain([&calibrating.calibration]);
        let overwrite = request.overwrite.reading(inputs);
        write_output(path, calibration.save(), "attribute predict", &overwrite)?;
        console.note(&format!("saved the calibration to {}", path.display()));
    }

    let sets: Vec<_> = traces.iter().map(|trace| calibration.predict(trace, alpha)).collect();
    if as_json {
        let json = json!({ "threshold": calibration.threshold(alpha), "sets": sets });
        console.print(&format!("{json}\n"))?;
    } else {
        let mut text = calibrating.describe(&calibration) + "\n";
        for (number, (trace, set)) in traces.iter().zip(&sets).enumerate() {
            let kept = format!("{} of {}", set.len(), trace.probabilities.len());
            let line =
                format!("trace {number}: {} ({kept})  {}", in_words(set), trace.origin.source);
            text.extend([line.trim_end(), "\n"]);
        }
        console.print(&text)?;
    }
    if sets.iter().any(Vec::is_empty) {
        console.note(
            "an empty set means that no step scored within the threshold, not that the trace is \
             sound: it is one of the misses that alpha allows. Lower `--alpha`, or use \
             adv_2way_filter or tree_crsvp, which always name a step",
        );
    }
    Ok(())
}

fn in_words(set: &[usize]) -> String {
    match set {
        [] => "empty set".into(),
        [step] => format!("step {step}"),
        [first, .., last] if last - first + 1 == set.len() => format!("steps {first} to {last}"),
        _ => format!("steps {}", set.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")),
    }
}
