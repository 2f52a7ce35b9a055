//! `cider attribute predict`: calibrates, and prints the suspect steps of new traces.

use std::path::PathBuf;

use serde_json::json;

use super::{labelled_traces, scored_traces};
use crate::attribute::{Aggregator, Alpha, Calibration, Method, Scorer};
use crate::cli::{Failure, Format, files, terminal};
use crate::diagnostic::count;

/// Its set is a range, and is never empty.
const DEFAULT: Scorer =
    Scorer { method: Method::AdvancedTwoWayFilter, aggregator: Aggregator::Sum };

#[derive(clap::Args)]
pub struct Arguments {
    /// A `node_results` file of labelled traces, or a saved calibration
    #[arg(long, value_name = "FILE")]
    calibration: PathBuf,
    /// A `node_results` file of new traces, scored by the same evaluator
    #[arg(long, value_name = "FILE", required_unless_present = "save")]
    traces: Option<PathBuf>,
    /// Save the calibration, which serves every alpha
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// vanilla, right_filter, left_filter, 2way_filter, adv_2way_filter or tree_crsvp
    /// [default: the saved calibration's, or adv_2way_filter]
    #[arg(long, value_name = "M")]
    method: Option<Method>,
    /// sum, max, logsumexp_β, normalizedlogsumexp_β, lengthpenalized_λ or lengthpenalizedwithmax_λ
    /// [default: the saved calibration's, or sum]
    #[arg(long, value_name = "A")]
    aggregator: Option<Aggregator>,
    /// The share of traces whose set may miss the error
    #[arg(long, value_name = "X", default_value = "0.2")]
    alpha: Alpha,
    /// Draws `u` for the traces that have none
    #[arg(long, default_value_t = 42)]
    seed: u64,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let Arguments { alpha, seed, .. } = arguments;
    let calibration = arguments.calibrate()?;
    let read = |path: &PathBuf| scored_traces(path, &files::read(path)?, seed);
    let traces = arguments.traces.as_ref().map(read).transpose()?.unwrap_or_default();
    if let Some(path) = &arguments.save {
        files::refuse_to_overwrite(path, arguments.traces.iter().chain([&arguments.calibration]))?;
        files::write(path, calibration.save())?;
        terminal::note(&format!("saved the calibration to {}", path.display()));
    }

    let (threshold, size) = (calibration.threshold(alpha), count(calibration.traces(), "trace"));
    if threshold.is_none() {
        let (needed, alpha) = (alpha.traces_needed(), alpha.value());
        terminal::warning(&format!(
            "too few calibration traces: alpha {alpha} needs {needed} and this calibration has \
             {size}, so every set is the whole trace"
        ));
    }
    let sets: Vec<_> = traces.iter().map(|trace| calibration.predict(trace, alpha)).collect();
    if arguments.format == Format::Json {
        terminal::print_json(&json!({ "threshold": threshold, "sets": sets }))?;
    } else {
        let Scorer { method, aggregator } = calibration.scorer;
        let mut text =
            format!("{method} with {aggregator}, calibrated on {size}, alpha {}\n", alpha.value());
        for (number, (trace, set)) in traces.iter().zip(&sets).enumerate() {
            let kept = format!("{} of {}", set.len(), trace.probabilities.len());
            text += &format!("trace {number}: {} ({kept})\n", in_words(set));
        }
        terminal::print(&text)?;
    }
    if sets.iter().any(Vec::is_empty) {
        terminal::note(
            "an empty set means that no step scored within the threshold, not that the trace is \
             sound: it is one of the misses that alpha allows",
        );
        terminal::help(
            "lower `--alpha`, or use adv_2way_filter or tree_crsvp, which always name a step",
        );
    }
    Ok(())
}

impl Arguments {
    fn calibrate(&self) -> Result<Calibration, Failure> {
        let path = &self.calibration;
        let bytes = files::read(path)?;
        let saved =
            Calibration::load(&bytes).map_err(|problem| Failure::in_file(path, [problem]))?;
        let Scorer { method, aggregator } = saved.as_ref().map_or(DEFAULT, |saved| saved.scorer);
        let scorer = Scorer {
            method: self.method.unwrap_or(method),
            aggregator: self.aggregator.unwrap_or(aggregator),
        };
        match saved {
            None => Ok(Calibration::new(scorer, &labelled_traces(path, &bytes, self.seed)?)),
            Some(saved) if saved.scorer == scorer => Ok(saved),
            Some(_) => {
                let message =
                    format!("{} was calibrated for {method} with {aggregator}", path.display());
                Err(Failure::wrong(message).help(
                    "leave out `--method` and `--aggregator`, or calibrate again from the traces",
                ))
            }
        }
    }
}

fn in_words(set: &[usize]) -> String {
    match set {
        [] => "empty set".into(),
        [step] => format!("step {step}"),
        [first, .., last] if last - first + 1 == set.len() => format!("steps {first} to {last}"),
        _ => format!("steps {}", set.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")),
    }
}
