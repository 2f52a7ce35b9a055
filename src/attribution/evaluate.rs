//! `cider attribute evaluate`: coverage and removal for a grid of methods, aggregators and alphas.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::evaluation::{Evaluation, accuracy_csv, removal_csv};
use super::findings::{CoverageCurve, EvaluationFindings};
use super::input::labelled_traces;
use super::method::Scorer;
use super::output::{refuse_run_directory, write_report};
use super::{Aggregator, Alpha, ConformalMethod};
use crate::diagnostic::{Console, Error, count};
use crate::record::{OutputFolder, Overwrite, files};
use crate::report::document::unique_stem;

pub struct EvaluateRequest {
    pub files: Vec<PathBuf>,
    pub out: PathBuf,
    pub methods: Vec<ConformalMethod>,
    pub aggregators: Vec<Aggregator>,
    pub alphas: Vec<Alpha>,
    pub trials: u32,
    pub seed: u64,
    pub overwrite: Overwrite,
}

pub fn evaluate(request: EvaluateRequest, console: &impl Console) -> Result<(), Error> {
    let EvaluateRequest { out, trials, seed, .. } = request;
    refuse_run_directory(&out)?;
    let alphas = named_or_all(request.alphas, &Alpha::grid());
    let evaluation = Evaluation { alphas, trials: trials as usize, seed };
    let methods = named_or_all(request.methods, &ConformalMethod::ALL);
    let mut scorers = Vec::new();
    for aggregator in named_or_all(request.aggregators, &Aggregator::ALL) {
        for &method in &methods {
            scorers.push(Scorer { method, aggregator });
        }
    }

    let mut names = HashSet::new();
    let mut all = Vec::new();
    for path in &request.files {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = unique_stem(stem.trim_start_matches("node_results-"), &mut names);
        all.push(evaluate_file(path, name, &evaluation, &scorers, console)?);
    }

    let overwrite = request.overwrite.reading(&request.files);
    let mut outputs = OutputFolder::new(&out, "attribute evaluate", &overwrite);
    for findings in &all {
        for CoverageCurve { scorer, outcomes } in &findings.curves {
            let directory = if all.len() * scorers.len() == 1 {
                String::new()
            } else {
                format!("{}/{}-{}/", findings.name, scorer.method, scorer.aggregator)
            };
            let tables = [("accuracy", accuracy_csv(outcomes)), ("removal", removal_csv(outcomes))];
            for (figure, table) in tables {
                let name = format!("{directory}{figure}_results.csv");
                outputs.add(&name, table)?;
            }
        }
    }
    let report = EvaluationFindings::report(&all, evaluation.trials, seed);
    let mut lines = report.notices.clone();
    lines.push(EvaluationFindings::summary(&all).for_terminal());
    console.print(&lines.join("\n"))?;
    write_report(&report, outputs, console)
}

fn evaluate_file(
    path: &Path,
    name: String,
    evaluation: &Evaluation,
    scorers: &[Scorer],
    console: &impl Console,
) -> Result<EvaluationFindings, Error> {
    let traces = labelled_traces(path, &files::read(path)?, evaluation.seed, console)?;
    let mut curves = Vec::new();
    for &scorer in scorers {
        let outcomes = evaluation
            .run(scorer, &traces)
            .map_err(|cause| format!("{}: {cause}", path.display()))?;
        curves.push(CoverageCurve { scorer, outcomes });
    }
    let calibration_size = traces.len() / 2;
    let too_small =
        evaluation.alphas.iter().filter(|alpha| alpha.traces_needed() > calibration_size);
    if let Some(alpha) = too_small.map(|alpha| alpha.value()).reduce(f64::max) {
        console.warning(&format!(
            "{}: with only {} to calibrate on, every set is the whole trace for alpha up to {alpha}",
            path.display(),
            count(calibration_size, "trace")
        ));
    }
    let is_simulated = traces.iter().any(|trace| trace.origin.simulated);
    Ok(EvaluationFindings { name, traces: traces.len(), is_simulated, curves })
}

/// What the user named, once each, or else all.
fn named_or_all<T: Copy + PartialEq>(named: Vec<T>, all: &[T]) -> Vec<T> {
    let mut distinct = Vec::new();
    for item in named {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    if distinct.is_empty() { all.to_vec() } else { distinct }
}
