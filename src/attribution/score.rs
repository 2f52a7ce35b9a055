//! `cider attribute score`: an evaluator gives each step of each trace an error probability.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::evaluator::step_values;
use super::limits::conclude;
use super::node_results::{Origin, Scored, node_result, read_node_results};
use super::{SIMULATED, SpendingLimits, StepEvaluator, sources};
use crate::diagnostic::{Error, count};
use crate::language::plan::Study;
use crate::language::value::{Content, Value};
use crate::measure::{Outcome, TrialError};
use crate::record::{StoredReplies, files};
use crate::report::document::unique_stem;
use crate::run::{Progress, Runner};

pub struct ScoreRequest {
    pub sources: Vec<PathBuf>,
    pub evaluator: StepEvaluator,
    pub temperature: f64,
    pub task: Option<String>,
    pub out: PathBuf,
    pub limit: Option<usize>,
    pub dry_run: bool,
    pub limits: SpendingLimits,
}

/// What an evaluator made of one trace.
struct Verdict {
    values: Vec<f64>,
    /// How many steps had no readable reply.
    unreadable: usize,
}

pub fn score(arguments: ScoreRequest, console: &impl Progress) -> Result<(), Error> {
    let mut traces = Vec::new();
    for path in &arguments.sources {
        traces.extend(sources::gather(path, console)?);
    }
    sources::warn_of_repeats(&traces, console);
    let offered = traces.len();
    traces.truncate(arguments.limit.unwrap_or(usize::MAX));
    let mut study = arguments.evaluator.study(traces.iter().map(|(trace, _)| trace))?;
    let [whole, partial] = ["", "_partial"].map(|suffix| arguments.output(&study, suffix));
    files::refuse_to_overwrite(&whole, &arguments.sources)?;
    files::refuse_to_overwrite(&partial, &arguments.sources)?;
    let steps = traces.iter().map(|(trace, _)| trace.steps.len()).sum();
    let worst = study.worst_case();
    let (size, calls) = (count(traces.len(), "trace"), worst.calls as usize);
    let plan = format!("{size}, {}, at most {}", count(steps, "step"), count(calls, "call"));
    if arguments.dry_run {
        let (tokens, usd) = (worst.tokens(), worst.dollars_in_words());
        return console.print(&format!("{plan}, about {tokens:.0} tokens, {usd}\n"));
    }
    console.note(&format!("scoring {plan}"));

    let broker = arguments.limits.broker(&mut study)?;
    let runner = Arc::new(Runner::new(study, broker, StoredReplies::default()));
    let (study, shared, mut verdicts) = (&runner.study, runner.clone(), Vec::new());
    let ended = console.watch(&runner, traces.len(), async |done| {
        let keep = |chunk: Vec<(Option<String>, Result<_, _>)>| {
            for (lacking, verdict) in chunk {
                if let Some(model) = lacking.filter(|_| verdicts.iter().all(Result::is_err)) {
                    return Err(without_logprobs(&model, arguments.evaluator.name()));
                }
                verdicts.push(verdict);
            }
            Ok(())
        };
        let digest = Arc::new(move |outcomes: Vec<Outcome>| {
            outcomes
                .into_iter()
                .map(|outcome| (lacking_logprobs(&outcome), verdict(&shared.study, outcome)))
                .collect()
        });
        runner.run_trials(|| study.setup.trials(), done, &digest, keep).await
    });
    ended?;
    console.spending(&runner);

    let (mut lines, mut failed, mut unreadable) = (String::new(), Vec::new(), 0);
    let ScoreRequest { temperature, evaluator: StepEvaluator { seed, .. }, .. } = arguments;
    let left_out = offered - verdicts.iter().flatten().count();
    let scoring = format!("{} at temperature {temperature}", arguments.scoring(study));
    for (id, ((trace, origin), verdict)) in traces.iter().zip(verdicts).enumerate() {
        match verdict {
            Ok(Verdict { values, unreadable: steps }) => {
                let simulated = origin.simulated || study.is_simulated();
                let origin = Origin {
                    simulated,
                    scoring: Some(scoring.clone()),
                    left_out,
                    ..origin.clone()
                };
                let scored = Scored::new(id, trace, &values, temperature, seed.into())?;
                lines +=
                    &format!("{}\n", node_result(id, trace, &values, &Scored { origin, ..scored }));
                unreadable += steps;
            }
            Err(error) => failed.push((origin.source.clone(), error)),
        }
    }
    if unreadable > 0 {
        console.warning(&format!(
            "the judge's replies on {unreadable} of {} were unreadable, and those got the \
             evaluator's default score",
            count(steps, "step")
        ));
    }
    if study.is_simulated() || traces.iter().any(|(_, origin)| origin.simulated) {
        console.warning(SIMULATED);
    }
    if !lines.is_empty() {
        let path = if left_out > 0 && is_complete(&whole)? {
            console.note(&format!("keeping the complete scores in {}", whole.display()));
            partial
        } else {
            whole
        };
        if path.is_file() && files::read(&path)? != lines.as_bytes() {
            let path = path.display();
            console.note(&format!("replacing other scores in {path}; `--task` keeps them apart"));
        }
        files::write(&path, lines)?;
        console.print(&format!("{}\n", path.display()))?;
    }
    conclude(study, &failed, traces.len(), console)
}

fn is_complete(path: &Path) -> Result<bool, Error> {
    let is_whole = |traces: Vec<Scored>| Scored::left_out(&traces) == 0;
    Ok(path.is_file() && read_node_results(&files::read(path)?, 0).is_ok_and(is_whole))
}

/// In a failed trace, a model that was asked for log-probabilities and replied without them.
fn lacking_logprobs(outcome: &Outcome) -> Option<String> {
    outcome.result.as_ref().err()?;
    let questions = outcome.deliberation.as_ref()?.transcript.questions.iter();
    let mut asked = questions.filter(|it| it.request.logprobs.is_some()).map(|it| &it.message);
    let offers = |token: &Value| token.get("top").is_some_and(|top| !top.as_slice().is_empty());
    let lacks = |content: &Content| {
        !content.text.is_empty() && !content.logprobs.as_slice().iter().any(offers)
    };
    asked.find(|it| it.content.get().is_some_and(lacks)).map(|it| it.agent.model.name.clone())
}

fn without_logprobs(model: &str, evaluator: &str) -> Error {
    Error::wrong(format!("`{model}` gave no log-probabilities, which `{evaluator}` needs"))
        .help("use `--evaluator llm_naive` or `llm_echo`, or a `--model` whose server gives them")
}

fn verdict(study: &Study, outcome: Outcome) -> Result<Verdict, TrialError> {
    let steps = study.locate(outcome.trial).2.task.steps.len();
    let decision = outcome.result?.decision;
    let values = step_values(&decision, steps).map_err(|error| TrialError {
        error,
        fault: None,
        is_transient: false,
    })?;
    let noted = decision.notes.iter().find(|(name, _)| &**name == "unreadable");
    Ok(Verdict { values, unreadable: noted.and_then(|(_, it)| it.as_count()).unwrap_or(0) })
}

impl ScoreRequest {
    /// Only the backbone keeps its hyphens, so that the name splits into its three parts.
    fn output(&self, study: &Study, suffix: &str) -> PathBuf {
        let safe = |name: &str| unique_stem(name, &mut HashSet::new());
        let first = self.sources.first().and_then(|path| path.file_stem()).unwrap_or_default();
        let task = safe(self.task.as_deref().unwrap_or(&first.to_string_lossy())).replace('-', "_");
        let judge = study.cells.iter().flat_map(|cell| &cell.arms);
        let judge = judge.flat_map(|it| it.agents.as_slice()).find_map(|it| it.as_agent());
        let backbone = match judge.map(|judge| &judge.model) {
            Some(model) if !model.is_simulated() => safe(&model.name),
            _ => "simulated".into(),
        };
        self.out
            .join(format!("node_results-{task}{suffix}-{backbone}-{}.jsonl", self.evaluator.name()))
    }

    /// The evaluator with its plain arguments, and its models by name: no address or key.
    fn scoring(&self, study: &Study) -> String {
        let arms = study.cells.iter().flat_map(|cell| &cell.arms);
        let method: String = arms.map(|arm| arm.method.to_string()).collect();
        let models: Vec<_> = study.models().iter().map(|model| &*model.name).collect();
        format!("{method} on {}", models.join(" and "))
    }
}
