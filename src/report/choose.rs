//! The most accurate method of a finished run that fits a budget per task, on the tasks that all
//! methods finished.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::graded_outlines;
use crate::diagnostic::{Console, Error, count};
use crate::record::{Event, Outline, Params, Setup, StoredRun};

/// Keeps a mean that equals the budget from being rounded over it.
const ROUNDING: f64 = 1e-9;

/// One method in one cell. Costs are means per task.
#[derive(Clone, Serialize)]
pub struct MethodChoice<'a> {
    method: &'a str,
    params: &'a Params,
    results: usize,
    accuracy: f64,
    calls: f64,
    usd: Option<f64>,
    simulated: bool,
}

pub fn choose<'a>(
    run: &'a StoredRun,
    max_usd: Option<f64>,
    max_calls: Option<f64>,
    console: &impl Console,
) -> Result<MethodChoice<'a>, Error> {
    let setup = &run.setup;
    let mut results_by_method = BTreeMap::<_, Vec<_>>::new();
    let method_of = |outline: &Outline| (&setup.locate(outline.trial).1.name, outline.trial.cell);
    for outline in graded_outlines(run, console)? {
        results_by_method.entry(method_of(outline)).or_default().push(outline);
    }
    let task_and_seed = |outline: &Outline| {
        let (cell, _, row) = setup.locate(outline.trial);
        (&row.task.dataset, &row.task.id, cell.seeds[outline.trial.seed])
    };
    // A method that fails on hard tasks would win on the easy ones that it has left.
    let failed = run.outlines().filter(|outline| outline.has(Event::Failed));
    let failed = failed.filter(|outline| results_by_method.contains_key(&method_of(outline)));
    let left_out: HashSet<_> = failed.map(task_and_seed).collect();
    let mut choices = Vec::new();
    for mut results in results_by_method.into_values() {
        results.retain(|outline| !left_out.contains(&task_and_seed(outline)));
        choices.extend(MethodChoice::of(setup, &results));
    }
    if choices.is_empty() {
        return Err(Error::wrong("no task was finished by every method")
            .help("run the experiment again, to retry those that failed"));
    }
    let fits = |choice: &&MethodChoice| {
        is_within(choice.usd, max_usd) && is_within(Some(choice.calls), max_calls)
    };
    let fitting = choices.iter().filter(fits);
    let best =
        fitting.reduce(|best, choice| if choice.rank() < best.rank() { choice } else { best });
    best.cloned().ok_or_else(|| {
        let costs: Vec<_> = choices.iter().map(MethodChoice::describe).collect();
        Error::wrong("no method fits this budget")
            .help(format!("the run has\n{}", costs.join("\n")))
    })
}

/// An unknown cost fits no budget.
fn is_within(cost: Option<f64>, budget: Option<f64>) -> bool {
    budget.is_none_or(|budget| cost.is_some_and(|cost| cost <= budget * (1.0 + ROUNDING)))
}

impl<'a> MethodChoice<'a> {
    fn of(setup: &'a Setup, results: &[&Outline]) -> Option<Self> {
        let (cell, arm, _) = setup.locate(results.first()?.trial);
        let total = results.len() as f64;
        let right = results.iter().filter(|result| result.has(Event::Right)).count();
        let calls: f64 = results.iter().map(|result| result.calls as f64).sum();
        let usd: Option<f64> = results.iter().map(|result| result.usd).sum();
        Some(Self {
            method: &arm.name,
            params: &cell.params,
            results: results.len(),
            accuracy: right as f64 / total,
            calls: calls / total,
            usd: usd.map(|usd| usd / total),
            simulated: setup.is_simulated(),
        })
    }

    /// Lower is better: by accuracy, then by cost.
    fn rank(&self) -> [f64; 3] {
        [-self.accuracy, self.usd.unwrap_or(f64::INFINITY), self.calls]
    }

    pub fn describe(&self) -> String {
        let Self { method, accuracy, calls, .. } = self;
        let cell: String =
            self.params.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        let usd = self.usd.map_or("an unknown price".into(), |usd| format!("${usd:.6}"));
        let results =
            count(self.results, if self.simulated { "simulated result" } else { "result" });
        format!(
            "{method}{cell}: accuracy {accuracy:.3} over {results}; {calls:.1} calls and {usd} per task"
        )
    }
}
