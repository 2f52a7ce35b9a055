//! `cider attribute evaluate`: coverage and removal for a grid of methods, aggregators and alphas.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::evaluation::{Evaluation, accuracy_csv, removal_csv};
use super::findings::{Curve, EvaluationFindings};
use super::method::Scorer;
use super::{
    Aggregator, Alpha, ConformalMethod, labelled_traces, refuse_run_directory, write_report,
    written,
};
use crate::diagnostic::{Console, Error, count};
use crate::record::files;
use crate::report::document::unique_stem;

pub struct EvaluateRequest {
    pub files: Vec<PathBuf>,
    pub out: PathBuf,
    pub methods: Vec<ConformalMethod>,
    pub aggregators: Vec<Aggregator>,
    pub alphas: Vec<Alpha>,
    pub trials: u32,
    pub seed: u64,
}

pub fn evaluate(arguments: EvaluateRequest, console: &impl Console) -> Result<(), Error> {
    let EvaluateRequest { out, trials, seed, .. } = arguments;
    refuse_run_directory(&out)?;
    let alphas = chosen(arguments.alphas, &Alpha::grid());
    let evaluation = Evaluation { alphas, trials: trials as usize, seed };
    let methods = chosen(arguments.methods, &ConformalMethod::ALL);
    let with_methods =
        |aggregator| methods.iter().map(move |&method| Scorer { method, aggregator });
    let aggregators = chosen(arguments.aggregators, &Aggregator::ALL);
    let scorers: Vec<_> = aggregators.into_iter().flat_map(with_methods).collect();

    let mut names = HashSet::new();
    let evaluate_file = |path: &PathBuf| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = unique_stem(stem.trim_start_matches("node_results-"), &mut names);
        findings(path, name, &evaluation, &scorers, console)
    };
    let all = arguments.files.iter().map(evaluate_file).collect::<Result<Vec<_>, _>>()?;

    let mut results = Vec::new();
    for findings in &all {
        for Curve { scorer: Scorer { method, aggregator }, outcomes } in &findings.curves {
            let directory = match all.len() * scorers.len() {
                1 => String::new(),
                _ => format!("{}/{method}-{aggregator}/", findings.name),
            };
            let tables = [("accuracy", accuracy_csv(outcomes)), ("removal", removal_csv(outcomes))];
            for (figure, table) in tables {
                let name = format!("{directory}{figure}_results.csv");
                files::write(&out.join(&name), table)?;
                results.push(name);
            }
        }
    }
    let report = EvaluationFindings::report(&all, evaluation.trials, seed);
    let lines =
        report.notices.iter().cloned().chain([EvaluationFindings::summary(&all).terminal()]);
    console.print(&lines.map(|line| line + "\n").collect::<String>())?;
    results.extend(write_report(&report, &out, console)?);
    written::replace(&out, results)
}

fn findings(
    path: &Path,
    name: String,
    evaluation: &Evaluation,
    scorers: &[Scorer],
    console: &impl Console,
) -> Result<EvaluationFindings, Error> {
    let traces = labelled_traces(path, &files::read(path)?, evaluation.seed, console)?;
    let curve =
        |&scorer| evaluation.run(scorer, &traces).map(|outcomes| Curve { scorer, outcomes });
    let curves = scorers.iter().map(curve).collect::<Result<_, _>>();
    let curves = curves.map_err(|cause| format!("{}: {cause}", path.display()))?;
    let calibrating = traces.len() / 2;
    let starved = evaluation.alphas.iter().filter(|alpha| alpha.traces_needed() > calibrating);
    if let Some(alpha) = starved.map(|alpha| alpha.value()).reduce(f64::max) {
        console.warning(&format!(
            "{}: with only {} to calibrate on, every set is the whole trace for alpha up to {alpha}",
            path.display(),
            count(calibrating, "trace")
        ));
    }
    let is_simulated = traces.iter().any(|trace| trace.origin.simulated);
    Ok(EvaluationFindings { name, traces: traces.len(), is_simulated, curves })
}

/// What the user named, once each, or else all.
fn chosen<T: Copy + PartialEq>(named: Vec<T>, all: &[T]) -> Vec<T> {
    let mut distinct = Vec::new();
    for item in named {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    if distinct.is_empty() { all.to_vec() } else { distinct }
}
