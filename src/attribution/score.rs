//! `cider attribute score`: an evaluator gives each step of each trace an error probability.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::limits::fail_if_incomplete;
use super::node_results::{ScoredTrace, TraceOrigin, node_result, read_node_results};
use super::scoring_run::run_evaluator;
use super::{SIMULATED_NOTICE, SpendingLimits, StepEvaluator, sources};
use crate::diagnostic::{Error, count};
use crate::language::plan::Study;
use crate::language::value::Value;
use crate::record::{Overwrite, StoredReplies, files, write_output};
use crate::report::document::unique_stem;
use crate::run::{Progress, Runner, private_files};

pub struct ScoreRequest {
    pub sources: Vec<PathBuf>,
    pub evaluator: StepEvaluator,
    pub temperature: f64,
    pub task: Option<String>,
    pub out: PathBuf,
    pub limit: Option<usize>,
    pub dry_run: bool,
    pub limits: SpendingLimits,
    pub overwrite: Overwrite,
}

pub fn score(request: ScoreRequest, console: &impl Progress) -> Result<(), Error> {
    let mut traces = Vec::new();
    for path in &request.sources {
        traces.extend(sources::gather(path, console)?);
    }
    sources::warn_of_repeats(&traces, console);
    let offered = traces.len();
    traces.truncate(request.limit.unwrap_or(usize::MAX));
    let mut study = request.evaluator.study(traces.iter().map(|(trace, _)| trace))?;
    study.private_files.extend(private_files("", &request.sources));
    let whole = request.output_path(&study, "");
    let partial = request.output_path(&study, "_partial");
    let steps = traces.iter().map(|(trace, _)| trace.steps.len()).sum();
    let worst = study.worst_case();
    let size = count(traces.len(), "trace");
    let calls = worst.calls as usize;
    let plan = format!("{size}, {}, at most {}", count(steps, "step"), count(calls, "call"));
    if request.dry_run {
        let tokens = worst.tokens();
        let usd = worst.dollars_in_words();
        return console.print(&format!("{plan}, about {tokens:.0} tokens, {usd}\n"));
    }
    console.note(&format!("scoring {plan}"));

    let broker = request.limits.broker(&mut study)?;
    let runner = Arc::new(Runner::new(study, broker, StoredReplies::default()));
    let study = &runner.study;
    let verdicts = run_evaluator(&runner, request.evaluator.name(), traces.len(), console)?;
    console.spending(&runner);

    let mut lines = String::new();
    let mut failed = Vec::new();
    let mut unreadable = 0;
    let temperature = request.temperature;
    let seed = u64::from(request.evaluator.seed);
    let left_out = offered - verdicts.iter().flatten().count();
    let scoring = format!("{} at temperature {temperature}", request.scoring(study));
    for (id, ((trace, origin), verdict)) in traces.iter().zip(verdicts).enumerate() {
        let verdict = match verdict {
            Ok(verdict) => verdict,
            Err(error) => {
                failed.push((origin.source.clone(), error));
                continue;
            }
        };
        let mut scored = ScoredTrace::new(id, trace, &verdict.values, temperature, seed)?;
        scored.origin = TraceOrigin {
            simulated: origin.simulated || study.is_simulated(),
            scoring: Some(scoring.clone()),
            left_out,
            ..origin.clone()
        };
        lines += &format!("{}\n", node_result(id, trace, &verdict.values, &scored));
        unreadable += verdict.unreadable;
    }
    if unreadable > 0 {
        console.warning(&format!(
            "the judge's replies on {unreadable} of {} were unreadable, and those got the \
             evaluator's default score",
            count(steps, "step")
        ));
    }
    if study.is_simulated() || traces.iter().any(|(_, origin)| origin.simulated) {
        console.warning(SIMULATED_NOTICE);
    }
    if !lines.is_empty() {
        let path = if left_out > 0 && is_complete(&whole)? {
            console.note(&format!("keeping the complete scores in {}", whole.display()));
            partial
        } else {
            whole
        };
        let had_other_scores = path.is_file() && files::read(&path)? != lines.as_bytes();
        let overwrite = request.overwrite.reading(&request.sources);
        write_output(&path, lines, "attribute score", &overwrite)?;
        if had_other_scores {
            let path = path.display();
            console.note(&format!("replacing other scores in {path}; `--task` keeps them apart"));
        }
        console.print(&format!("{}\n", path.display()))?;
    }
    fail_if_incomplete(study, &failed, traces.len(), console)
}

fn is_complete(path: &Path) -> Result<bool, Error> {
    let is_whole = |traces: Vec<ScoredTrace>| ScoredTrace::left_out(&traces) == 0;
    Ok(path.is_file() && read_node_results(&files::read(path)?, 0).is_ok_and(is_whole))
}

impl ScoreRequest {
    /// Only the backbone keeps its hyphens, so that the name splits into its three parts.
    fn output_path(&self, study: &Study, suffix: &str) -> PathBuf {
        let safe = |name: &str| unique_stem(name, &mut HashSet::new());
        let first = self.sources.first().and_then(|path| path.file_stem()).unwrap_or_default();
        let task = safe(self.task.as_deref().unwrap_or(&first.to_string_lossy())).replace('-', "_");
        let arms = study.cells.iter().flat_map(|cell| &cell.arms);
        let judge = arms.flat_map(|arm| arm.agents.as_slice()).find_map(Value::as_agent);
        let backbone = match judge.map(|judge| &judge.model) {
            Some(model) if !model.is_simulated() => safe(&model.name),
            _ => "simulated".into(),
        };
        let evaluator = self.evaluator.name();
        self.out.join(format!("node_results-{task}{suffix}-{backbone}-{evaluator}.jsonl"))
    }

    /// The evaluator with its plain arguments, and its models by name: no address or key.
    fn scoring(&self, study: &Study) -> String {
        let arms = study.cells.iter().flat_map(|cell| &cell.arms);
        let method: String = arms.map(|arm| arm.method.to_string()).collect();
        let models: Vec<_> = study.models().iter().map(|model| &*model.name).collect();
        format!("{method} on {}", models.join(" and "))
    }
}
